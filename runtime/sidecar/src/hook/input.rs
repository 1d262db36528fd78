//! The event on standard input. Of one that is malformed or too large, the fields before the fault are kept, since the
//! right way to fail depends on the kind of event and on its session.

use std::io::Read;

use anyhow::{Context, Result, bail};
use aura_contract::json;
use aura_contract::limits::MAX_EVENT_BYTES;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Stands for a value that could not be read, or of which there are two. It is no JSON.
const BROKEN: &str = "";

/// Where the agents have what a tool gave.
pub const RESULT_FIELDS: &[&str] = &["tool_response", "tool_output", "toolResult", "tool_result"];

pub struct Input {
    /// Each key with its JSON.
    fields: Vec<(String, String)>,
    /// Why the event must not be acted on.
    fault: Option<String>,
}

impl Input {
    pub fn read(mut source: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        source.by_ref().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        // An agent whose write fails may not wait for the answer.
        std::io::copy(&mut source, &mut std::io::sink())?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut input = Self { fields: Vec::new(), fault: None };
        let mut reader = serde_json::Deserializer::from_slice(text);
        let read = reader.deserialize_map(&mut input).and_then(|()| reader.end());
        let mut keys = std::collections::HashSet::new();
        let repeated = input.fields.iter().map(|(key, _)| key).find(|key| !keys.insert(*key));
        input.fault = match (read, repeated) {
            _ if bytes.len() > MAX_EVENT_BYTES => {
                Some(format!("the event is larger than {} MB", MAX_EVENT_BYTES >> 20))
            }
            (Err(error), _) if error.is_data() => Some("the event must be a JSON object".to_owned()),
            (Err(error), _) => Some(format!("the event is malformed JSON: {error}")),
            (Ok(()), Some(key)) => Some(format!("the key `{}` occurs twice in the event", json::excerpt(key))),
            (Ok(()), None) => None,
        };
        Ok(input)
    }

    /// Refuses an event that was not read whole.
    pub fn check(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| bail!("{fault}"))
    }

    /// Whether the field is there, and not `null`.
    pub fn has(&self, name: &str) -> bool {
        self.get(&[name]).is_some()
    }

    /// The JSON of the first of these fields that is there, and not `null`.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| {
            let mut values = self.fields.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str());
            let first = values.next()?;
            Some(if values.all(|other| other == first) { first } else { BROKEN }).filter(|value| *value != "null")
        })
    }

    /// As [`Input::get`], for a field that must be a string. An empty one counts as absent.
    pub fn string(&self, names: &[&str]) -> Result<Option<String>> {
        let Some(raw) = self.get(names) else { return Ok(None) };
        let text = json::string(raw).with_context(|| format!("`{}` must be a string", names.join("` or `")))?;
        Ok((!text.is_empty()).then(|| text.into_owned()))
    }

    pub fn first_string_in(&self, name: &str) -> Option<String> {
        json::string(json::elements(self.get(&[name])?).ok()?.first()?).map(String::from)
    }

    pub fn session(&self) -> Result<String> {
        self.string(&["conversation_id", "session_id", "sessionId"])?.context("the event names no session")
    }

    pub fn cwd(&self) -> Result<Option<String>> {
        self.string(&["cwd"])
    }

    pub fn call_id(&self) -> Result<Option<String>> {
        self.string(&["tool_use_id"])
    }

    pub fn tool(&self) -> Result<String> {
        self.string(&["tool_name", "toolName"])?.context("the event names no tool")
    }

    /// A JSON object. Some agents send it inside a string, and a patch as bare text.
    pub fn arguments(&self) -> Result<String> {
        let raw = self.get(&["tool_input", "toolArgs"]).context("the event has no arguments")?;
        match json::string(raw).as_deref().unwrap_or(raw).trim() {
            object if object.starts_with('{') => Ok(object.to_owned()),
            _ if raw.starts_with('"') && self.tool()? == "apply_patch" => Ok(format!(r#"{{"input":{raw}}}"#)),
            _ => bail!("the tool's arguments must be a JSON object"),
        }
    }
}

impl<'de> Visitor<'de> for &mut Input {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            let value = map.next_value::<&RawValue>();
            self.fields.push((key, value.as_ref().map_or(BROKEN, |value| value.get()).to_owned()));
            value?;
        }
        Ok(())
    }
}
