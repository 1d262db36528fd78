//! OpenAI, Anthropic and LangChain message logs, as traces.
//!
//! JSON is only ever cut into pieces and never decoded whole, so arguments keep their digits and any repeated key.

mod conversations;
mod messages;
mod object;
mod python;
mod records;
#[cfg(test)]
mod tests;
mod writer;

use anyhow::{Result, anyhow, ensure};
use aura_contract::json;
use serde_json::value::RawValue;

use self::conversations::Conversations;
use self::object::Fault;

/// The conversations of one or more logs.
#[derive(Default)]
pub struct Logs {
    conversations: Conversations,
}

impl Logs {
    /// Adds a log: one JSON value, or several in a row. `name` names the sessions that it does not name itself.
    ///
    /// Gives a sentence on the records that held no message, if there were any.
    pub fn read(&mut self, name: &str, text: &str) -> Result<Option<String>> {
        let text = text.trim_start_matches('\u{feff}');
        let line =
            |part: &str| text.bytes().take(json::offset_in(text, part)).filter(|byte| *byte == b'\n').count() + 1;
        let mut reader = records::Reader::new(&mut self.conversations, name);
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.map_err(|error| anyhow!("it is neither JSON nor JSON Lines: {error}"))?;
            reader.value(value.get()).map_err(|Fault { at, message }| anyhow!("line {}: {message}", line(at)))?;
        }
        ensure!(reader.has_messages, "it holds no OpenAI, Anthropic or LangChain messages");
        Ok(reader.skipped.first().map(|first| {
            format!("records without a message are left out: {}, from line {}", reader.skipped.len(), line(first))
        }))
    }

    /// The lines of the trace, in order of time. A result's text is parsed if it can be, unless its tool `returns_text`.
    pub fn trace(&self, returns_text: &dyn Fn(&str) -> bool) -> Vec<String> {
        writer::lines(&self.conversations.all, returns_text)
    }
}
