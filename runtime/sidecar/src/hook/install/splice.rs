//! Changes JSON as text, so that all else in a file stays as it was written.

use anyhow::{Context, Result};
use aura_contract::json;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// How a file breaks and indents its lines. A `depth` counts the arrays and objects around a value.
pub struct Layout {
    line_end: &'static str,
    indent: String,
}

/// The JSON of an object's member, unless it is absent or `null`.
pub fn member<'a>(object: &'a str, key: &str) -> Result<Option<&'a str>> {
    Ok(written(object, key)?.filter(|value| *value != "null"))
}

fn written<'a>(object: &'a str, key: &str) -> Result<Option<&'a str>> {
    Ok(json::members(object)?.into_iter().find(|(name, _)| name == key).map(|(_, value)| value))
}

impl Layout {
    pub fn of(text: &str) -> Self {
        let mut indents =
            text.lines().filter_map(|line| line.strip_suffix(line.trim_start()).filter(|_| line.contains('"')));
        let indent = indents.find(|indent| !indent.is_empty()).unwrap_or("  ").to_owned();
        Self { line_end: if text.contains("\r\n") { "\r\n" } else { "\n" }, indent }
    }

    pub fn value(&self, value: &Value, depth: usize) -> Result<String> {
        let mut writer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(self.indent.as_bytes()));
        value.serialize(&mut writer)?;
        Ok(String::from_utf8(writer.into_inner())?.replace('\n', &self.new_line(depth)))
    }

    pub fn list(&self, elements: &[String], depth: usize) -> String {
        let inner = self.new_line(depth + 1);
        format!("[{inner}{}{}]", elements.join(&format!(",{inner}")), self.new_line(depth))
    }

    /// The object with that member set to some JSON.
    pub fn with_member(&self, object: &str, depth: usize, key: &str, value: &str) -> Result<String> {
        if let Some(old) = written(object, key)? {
            let (start, mut text) = (json::offset_in(object, old), object.to_owned());
            text.replace_range(start..start + old.len(), value);
            return Ok(text);
        }
        let (members, after) = object.rsplit_once('}').context("expected a JSON object")?;
        let members = members.trim_end();
        let comma = if members.ends_with('{') { "" } else { "," };
        let (inner, outer, key) = (self.new_line(depth + 1), self.new_line(depth), json::quote(key));
        Ok(format!("{members}{comma}{inner}{key}: {value}{outer}}}{after}"))
    }

    fn new_line(&self, depth: usize) -> String {
        format!("{}{}", self.line_end, self.indent.repeat(depth))
    }
}
