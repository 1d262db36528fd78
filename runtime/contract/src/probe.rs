//! Probes: checks that a policy declares and the sidecar runs, so that their answers do not pass through the agent.

use serde::{Deserialize, Serialize};

use crate::json::{self, quote};
use crate::{Shape, Text, Value};

const POSTPONED: &str = "it is not run until a person approves the call";

/// A `probe` declaration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// Its name, by which the operator binds it.
    pub name: Text,
    /// Its parameters, in the order of a call.
    pub parameters: Vec<(Text, Shape)>,
    /// What its answer must be.
    pub result: Shape,
}

/// What came of running a probe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The probe's name.
    pub probe: Text,
    /// The arguments, as a JSON object. In a trace, `None` stands for any.
    pub args: Option<String>,
    /// The answer, as JSON. `None` if the probe was unbound, broken or late.
    pub answer: Option<String>,
    /// Why there is no answer, for the operator. The model never sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Probe {
    /// These arguments as a JSON object, unless one is unreadable.
    pub fn arguments(&self, values: &[Value]) -> Option<String> {
        let member = |((name, _), value): (&(Text, Shape), &Value)| {
            value.is_readable().then(|| format!("{}:{}", quote(name), value.to_json()))
        };
        let members: Option<Vec<_>> = self.parameters.iter().zip(values).map(member).collect();
        Some(format!("{{{}}}", members?.join(",")))
    }

    /// The first of the answers that is about this probe and these arguments.
    pub fn find<'a>(&self, args: &str, answers: &'a [Answer]) -> Option<&'a Answer> {
        // Values are compared, not their spelling, since people write traces.
        let key = |json: &str| {
            let mut key = Vec::new();
            Shape::Json.decode(json).ok()?.write_key(&mut key).ok().map(|()| key)
        };
        let wanted = std::cell::LazyCell::new(|| key(args));
        let is_same = |other: &str| other == args || wanted.is_some() && key(other) == *wanted;
        answers.iter().find(|answer| answer.probe == self.name && answer.args.as_deref().is_none_or(is_same))
    }

    /// The value of an answer, if there is one and it fits.
    pub fn read(&self, answer: &Answer) -> Option<Value> {
        self.result.decode(answer.answer.as_deref()?).ok()
    }
}

impl Answer {
    /// Says that the probe was not run, because a person has to approve the call first.
    pub fn postponed(probe: Text, args: Option<String>) -> Self {
        Self { probe, args, answer: None, error: Some(POSTPONED.to_owned()) }
    }

    /// Whether it is [`Self::postponed`].
    pub fn is_postponed(&self) -> bool {
        self.error.as_deref() == Some(POSTPONED)
    }

    /// Reads the `probes` of an event in a trace.
    pub(crate) fn parse_all(raw: &str) -> Option<Vec<Self>> {
        let parse = |raw| {
            let members = json::members(raw).ok()?;
            let field = |name: &str| members.iter().find(|(key, _)| key == name).map(|(_, raw)| (*raw).to_owned());
            let (probe, args) = (Text::new(json::string(&field("probe")?)?), field("args"));
            let is_known = members.iter().all(|(key, _)| ["probe", "args", "answer", "postponed"].contains(&&**key));
            let is_object = args.as_ref().is_none_or(|args| args.starts_with('{'));
            let answer = match (field("postponed").as_deref(), field("answer")) {
                (None, answer) => Self { probe, args, answer, error: None },
                (Some("true"), None) => Self::postponed(probe, args),
                _ => return None,
            };
            (is_known && is_object).then_some(answer)
        };
        json::elements(raw).ok()?.into_iter().map(parse).collect()
    }

    /// As a trace writes it. An answer that is no JSON is left out, and so fails there too.
    pub(crate) fn to_json(&self) -> String {
        let member = |name, json: &Option<String>| match json {
            Some(json) if json::check(json).is_ok() => format!(",\"{name}\":{}", json.replace(['\n', '\r'], " ")),
            _ => String::new(),
        };
        let answer =
            if self.is_postponed() { r#","postponed":true"#.to_owned() } else { member("answer", &self.answer) };
        format!("{{\"probe\":{}{}{answer}}}", quote(&self.probe), member("args", &self.args))
    }
}
