//! Carries rewrites out. All else in a value keeps its order and its digits.

use std::borrow::Cow;

use super::Rewrite;
use crate::Text;
use crate::json::{self, JsonError};
use crate::secrets::{self, is_collection};

/// A result that cannot be cleaned, and must be withheld. It quotes nothing of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RewriteError {
    /// Any part of it could be the field.
    #[error("the policy drops a field of the result, but the result is plain text")]
    PlainText,
    /// Two parsers could read it differently.
    #[error("the policy drops a field of the result, but the result's JSON is malformed or repeats a key")]
    Malformed,
}

impl From<JsonError> for RewriteError {
    fn from(_: JsonError) -> Self {
        Self::Malformed
    }
}

/// The JSON that a model may see of a result's `value`. It is borrowed if nothing changes. A tool's error is mostly a
/// sentence, which has no field to drop.
pub fn apply<'a>(rewrites: &[Rewrite], value: &'a str, is_error: bool) -> Result<Cow<'a, str>, RewriteError> {
    if rewrites.is_empty() {
        return Ok(value.into());
    }
    if let Some(text) = json::string(value) {
        let clean = apply_to_text(rewrites, &text, is_error)?;
        return Ok(if clean == text { value.into() } else { json::quote(&clean).into() });
    }
    let mut clean = Cow::Borrowed(value);
    for path in paths(rewrites) {
        json::check(&clean)?;
        clean = without(clean.trim(), path)?.map_or(clean, Cow::Owned);
    }
    // Masks come last, since one can change a key.
    let masked = rewrites.contains(&Rewrite::MaskSecrets).then(|| secrets::scrub_json(&clean).into_owned());
    Ok(masked.filter(|masked| *masked != clean).map_or(clean, Cow::Owned))
}

/// As [`apply`], for a result that is text. That may be JSON in turn.
fn apply_to_text<'a>(rewrites: &[Rewrite], text: &'a str, is_error: bool) -> Result<Cow<'a, str>, RewriteError> {
    if is_collection(text) {
        return apply(rewrites, text, is_error);
    }
    if paths(rewrites).next().is_some() && !is_error && !matches!(text.trim(), "" | "null") {
        return Err(RewriteError::PlainText);
    }
    Ok(if rewrites.contains(&Rewrite::MaskSecrets) { secrets::scrub_text(text) } else { text.into() })
}

fn paths(rewrites: &[Rewrite]) -> impl Iterator<Item = &[Text]> {
    rewrites.iter().filter_map(|rewrite| if let Rewrite::Drop(path) = rewrite { Some(&path[..]) } else { None })
}

/// `raw` less the field at `path`, if it has one.
fn without(raw: &str, path: &[Text]) -> Result<Option<String>, JsonError> {
    let Some((name, rest)) = path.split_first() else { return Ok(None) };
    let (mut parts, mut is_changed) = (Vec::new(), false);
    let mut cleaned = |raw: &str, path| {
        let clean = without(raw, path)?;
        is_changed |= clean.is_some();
        Ok::<_, JsonError>(clean.unwrap_or_else(|| raw.to_owned()))
    };
    match raw.as_bytes().first() {
        Some(b'[') => {
            for element in json::elements(raw)? {
                parts.push(cleaned(element, path)?);
            }
            Ok(is_changed.then(|| format!("[{}]", parts.join(","))))
        }
        Some(b'{') => {
            let members = json::members(raw)?;
            for (key, value) in members.iter().filter(|(key, _)| key != name.as_str() || !rest.is_empty()) {
                let below = if key == name.as_str() { rest } else { &[] };
                parts.push(format!("{}:{}", json::quote(key), cleaned(value, below)?));
            }
            Ok((is_changed || parts.len() < members.len()).then(|| format!("{{{}}}", parts.join(","))))
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drop(path: &str) -> Rewrite {
        Rewrite::Drop(path.split('.').map(Text::new).collect())
    }

    #[test]
    fn a_path_goes_through_lists_and_leaves_the_rest() {
        let value = r#" {"n": 1.10e400, "items": [[{"n\u006fte": 1, "id": 2}], null, {"id": 3}], "note": 4} "#;
        let clean = apply(&[drop("items.note")], value, false).unwrap();
        assert_eq!(clean, r#"{"n":1.10e400,"items":[[{"id":2}],null,{"id": 3}],"note":4}"#);
        assert!(matches!(apply(&[drop("id"), Rewrite::MaskSecrets], value, false), Ok(Cow::Borrowed(_))));
    }

    #[test]
    fn json_that_came_as_text_stays_text() {
        let clean = apply(&[Rewrite::MaskSecrets, drop("a")], r#""{\"a\":1,\"pin\":2}""#, false).unwrap();
        assert_eq!(clean, r#""{\"pin\":\"[masked]\"}""#);
    }

    #[test]
    fn what_cannot_lose_its_field_is_refused() {
        assert_eq!(apply(&[drop("a")], r#""a is 1""#, false), Err(RewriteError::PlainText));
        assert_eq!(apply(&[drop("a")], r#"{"b":{"a":1},"b":2}"#, true), Err(RewriteError::Malformed));
        assert_eq!(apply(&[drop("a")], r#""not found""#, true).unwrap(), r#""not found""#);
    }
}
