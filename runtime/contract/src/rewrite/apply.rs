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
    /// It stands where its path does not lead, as in a message that quotes a record.
    #[error("the policy drops a field of the result, but the result quotes that field")]
    Quoted,
    /// Two parsers could read it differently.
    #[error("the policy drops a field of the result, but the result's JSON is malformed or repeats a key")]
    Malformed,
}

impl From<JsonError> for RewriteError {
    fn from(_: JsonError) -> Self {
        Self::Malformed
    }
}

/// The JSON that a model may see of a result's `value`. It is borrowed if nothing changes. A tool's error has a form
/// of its own, and passes unless it quotes a dropped field.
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
    if is_error {
        paths(rewrites).try_for_each(|path| refuse_quotation(&clean, path))?;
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
    paths(rewrites).try_for_each(|path| refuse_quotation(text, path))?;
    Ok(if rewrites.contains(&Rewrite::MaskSecrets) { secrets::scrub_text(text) } else { text.into() })
}

fn paths(rewrites: &[Rewrite]) -> impl Iterator<Item = &[Text]> {
    rewrites.iter().filter_map(|rewrite| if let Rewrite::Drop(path) = rewrite { Some(&path[..]) } else { None })
}

/// Refuses a text in which the name of the field at `path` stands as a key: `"ssn": …`, `ssn=…` or `<ssn>…`.
fn refuse_quotation(text: &str, path: &[Text]) -> Result<(), RewriteError> {
    let Some(name) = path.last().map(|name| name.to_ascii_lowercase()) else { return Ok(()) };
    let text = text.to_ascii_lowercase().replace("\\n", " ").replace("\\t", " ");
    let is_key = |(at, name): (usize, &str)| {
        !text[..at].ends_with(|char: char| char.is_ascii_alphanumeric())
            && text[at + name.len()..].trim_start_matches(['\\', '"', '\'', ' ']).starts_with([':', '=', '>'])
    };
    if text.match_indices(name.as_str()).any(is_key) { Err(RewriteError::Quoted) } else { Ok(()) }
}

/// `raw` less the field at `path`, if it has one. A model reads a key in any letter case, and JSON in a string too.
fn without(raw: &str, path: &[Text]) -> Result<Option<String>, RewriteError> {
    let Some((name, rest)) = path.split_first() else { return Ok(None) };
    let (mut parts, mut is_changed) = (Vec::new(), false);
    let mut cleaned = |raw: &str, path| {
        let clean = without(raw, path)?;
        is_changed |= clean.is_some();
        Ok::<_, RewriteError>(clean.unwrap_or_else(|| raw.to_owned()))
    };
    match raw.as_bytes().first() {
        Some(b'[') => {
            for element in json::elements(raw)? {
                parts.push(cleaned(element, path)?);
            }
            Ok(is_changed.then(|| format!("[{}]", parts.join(","))))
        }
        Some(b'{') => {
            let (members, is_named) = (json::members(raw)?, |key: &str| key.eq_ignore_ascii_case(name));
            for (key, value) in members.iter().filter(|(key, _)| !is_named(key) || !rest.is_empty()) {
                let below = if is_named(key) { rest } else { &[] };
                parts.push(format!("{}:{}", json::quote(key), cleaned(value, below)?));
            }
            Ok((is_changed || parts.len() < members.len()).then(|| format!("{{{}}}", parts.join(","))))
        }
        _ => match json::string(raw) {
            Some(text) if is_collection(&text) => Ok(without(text.trim(), path)?.map(|clean| json::quote(&clean))),
            Some(text) => refuse_quotation(&text, path).map(|()| None),
            None => Ok(None),
        },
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
    fn a_field_is_dropped_in_any_letter_case_and_from_json_in_a_string() {
        let clean = apply(&[drop("rows.ssn")], r#"{"Rows":[{"SSN":1},"{\"ssn\":2,\"a\":3}","none"]}"#, false).unwrap();
        assert_eq!(clean, r#"{"Rows":[{},"{\"a\":3}","none"]}"#);
        assert_eq!(apply(&[drop("rows.ssn")], r#"{"rows":["ssn: 1"]}"#, false), Err(RewriteError::Quoted));
    }

    #[test]
    fn an_error_that_quotes_the_field_is_refused() {
        for text in ["bad row {'ssn': 1}", "Row(name=a, SSN=1)", "<ssn>1</ssn>", "a: 1\nssn: 2", r#"{"ssn":1,"ssn":2}"#]
        {
            for value in [json::quote(text), format!(r#"{{"detail":{}}}"#, json::quote(text))] {
                assert_eq!(apply(&[drop("ssn")], &value, true), Err(RewriteError::Quoted), "{value}");
            }
        }
        assert_eq!(apply(&[drop("ssn")], r#"{"row":{"ssn":1}}"#, true), Err(RewriteError::Quoted));
        assert_eq!(
            apply(&[drop("ssn")], r#"{"ssn":1,"why":"no ssn, issn: 2"}"#, true).unwrap(),
            r#"{"why":"no ssn, issn: 2"}"#
        );
    }

    #[test]
    fn what_cannot_lose_its_field_is_refused() {
        assert_eq!(apply(&[drop("a")], r#""a is 1""#, false), Err(RewriteError::PlainText));
        assert_eq!(apply(&[drop("a")], r#"{"b":{"a":1},"b":2}"#, true), Err(RewriteError::Malformed));
        assert_eq!(apply(&[drop("a")], r#""not found""#, true).unwrap(), r#""not found""#);
    }
}
