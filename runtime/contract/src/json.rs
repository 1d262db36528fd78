//! JSON as text: taking it apart without losing a digit or hiding a repeated key.

pub(crate) mod tokens;

use std::borrow::Cow;
use std::fmt;

use foldhash::{HashSet, HashSetExt};
use jiter::{Jiter, JiterError, Peek};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub use self::tokens::{Tokens, separate};
use crate::Text;
use crate::limits::MAX_JSON_DEPTH;

/// The characters of somebody else's text that a message quotes.
const EXCERPT_LENGTH: usize = 40;

/// Text that is not JSON, or that two parsers could read differently.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct JsonError {
    /// The cause.
    pub message: String,
    /// The byte at which it was noticed.
    pub offset: usize,
}

impl JsonError {
    pub(crate) fn repeated_key(key: &str, offset: usize) -> Self {
        Self { message: format!("the key `{}` occurs twice", excerpt(key)), offset }
    }

    fn malformed(error: &serde_json::Error, json: &str) -> Self {
        let line_start: usize = json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        Self { message: format!("malformed JSON: {cause}"), offset: line_start + error.column().saturating_sub(1) }
    }
}

impl From<JiterError> for JsonError {
    fn from(error: JiterError) -> Self {
        Self { message: format!("malformed JSON: {}", error.error_type), offset: error.index }
    }
}

/// Checks that `json` is well formed, repeats no key at any depth, and is within the depth limit.
pub fn check(json: &str) -> Result<(), JsonError> {
    let mut jiter = Jiter::new(json.as_bytes());
    let peek = jiter.peek()?;
    skip(&mut jiter, peek, 0)?;
    Ok(jiter.finish()?)
}

/// An object's keys with the text of their values, in order. Only a key repeated at this level is refused.
pub fn members(json: &str) -> Result<Vec<(Cow<'_, str>, &str)>, JsonError> {
    let RawMembers(members) = parse(json, '{', "object")?;
    let mut seen = HashSet::with_capacity(members.len());
    if let Some((key, value)) = members.iter().find(move |(key, _)| !seen.insert(key.as_ref())) {
        return Err(JsonError::repeated_key(key, offset_in(json, value)));
    }
    Ok(members)
}

/// The text of an array's elements.
pub fn elements(json: &str) -> Result<Vec<&str>, JsonError> {
    Ok(parse::<Vec<&RawValue>>(json, '[', "array")?.into_iter().map(RawValue::get).collect())
}

/// The string that `raw` denotes, if it is one.
pub fn string(raw: &str) -> Option<Cow<'_, str>> {
    serde_json::from_str(raw).ok().map(|Borrowed(text)| text)
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Where `part`, which [`members`] or [`elements`] cut from `whole`, starts.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr().saturating_sub(whole.as_ptr().addr())
}

/// The start of `text`, escaped, for a message to quote.
pub fn excerpt(text: &str) -> String {
    let (start, rest) = text.split_at(text.char_indices().nth(EXCERPT_LENGTH).map_or(text.len(), |(at, _)| at));
    format!("{}{}", start.escape_debug(), if rest.is_empty() { "" } else { "…" })
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, opening: char, kind: &str) -> Result<T, JsonError> {
    if !json.trim_start().starts_with(opening) {
        return Err(JsonError { message: format!("expected a JSON {kind}"), offset: 0 });
    }
    serde_json::from_str(json).map_err(|error| JsonError::malformed(&error, json))
}

/// The depth inside one more array or object.
pub(crate) fn deeper(depth: usize, offset: usize) -> Result<usize, JsonError> {
    if depth < MAX_JSON_DEPTH {
        return Ok(depth + 1);
    }
    Err(JsonError { message: format!("the JSON is nested more than {MAX_JSON_DEPTH} deep"), offset })
}

/// Checks and passes a value inside `depth` arrays and objects.
pub(crate) fn skip(jiter: &mut Jiter<'_>, peek: Peek, depth: usize) -> Result<(), JsonError> {
    match peek {
        Peek::Array => {
            let depth = deeper(depth, jiter.current_index())?;
            let mut next = jiter.known_array()?;
            while let Some(peek) = next {
                skip(jiter, peek, depth)?;
                next = jiter.array_step()?;
            }
        }
        Peek::Object => {
            let depth = deeper(depth, jiter.current_index())?;
            let mut seen = HashSet::new();
            let mut next = jiter.known_object()?.map(Text::from);
            while let Some(key) = next {
                let peek = jiter.peek()?;
                if let Some(key) = seen.replace(key) {
                    return Err(JsonError::repeated_key(&key, jiter.current_index()));
                }
                skip(jiter, peek, depth)?;
                next = jiter.next_key()?.map(Text::from);
            }
        }
        _ => jiter.known_skip(peek)?,
    }
    Ok(())
}

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// Unlike a map, this keeps a repeated key.
#[derive(Default)]
struct RawMembers<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Deserialize<'a> for RawMembers<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for RawMembers<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Borrowed(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_refuse_a_repeated_key_at_their_own_level_only() {
        let json = r#" {"a\n": {"k":1, "k":2} , "b":[ 1e400,"x" ]}"#;
        assert_eq!(members(json).unwrap(), [("a\n".into(), r#"{"k":1, "k":2}"#), ("b".into(), r#"[ 1e400,"x" ]"#)]);
        assert_eq!(elements(r#"[ 1e400,"x" ]"#).unwrap(), ["1e400", r#""x""#]);
        assert_eq!(check(json), Err(JsonError::repeated_key("k", 21)));
        assert_eq!(members(r#"{"a":1,"\u0061":2}"#), Err(JsonError::repeated_key("a", 16)));
    }

    #[test]
    fn a_syntax_error_has_its_offset() {
        let json = "{\"é\":1,\n \"b\":?}";
        assert_eq!([check(json).unwrap_err().offset, members(json).unwrap_err().offset], [14, 14]);
    }
}
