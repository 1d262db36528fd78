//! Carries rewrites out. All else in a value keeps its order and its digits.

use std::borrow::Cow;

use super::Rewrite;
use crate::json::{self, JsonError, Tokens, separate};
use crate::limits::MAX_JSON_IN_STRINGS;
use crate::{Text, secrets};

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
    /// It is past [`MAX_JSON_IN_STRINGS`].
    #[error(
        "the policy drops a field of the result, but the result has JSON in more than {MAX_JSON_IN_STRINGS} strings"
    )]
    TooDeep,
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
        clean = without(&clean, path, MAX_JSON_IN_STRINGS)?.map_or(clean, Cow::Owned);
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

/// Whether `text` is a JSON object or array that every parser reads alike.
fn is_collection(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && json::check(text).is_ok()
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

/// `json`, which has been checked, less the field at `path`, if it has one. A model reads a key in any letter case, and
/// JSON in a string too, of which `levels` more are read.
fn without(json: &str, path: &[Text], levels: usize) -> Result<Option<String>, RewriteError> {
    let (first, tokens) = Tokens::of(json).ok_or(RewriteError::Malformed)?;
    let mut sieve = Sieve { tokens, levels, kept: String::with_capacity(json.len()), is_changed: false };
    sieve.value(first, path)?;
    Ok(sieve.is_changed.then_some(sieve.kept))
}

struct Sieve<'a> {
    tokens: Tokens<'a>,
    levels: usize,
    kept: String,
    is_changed: bool,
}

impl<'a> Sieve<'a> {
    fn value(&mut self, first: &'a str, path: &[Text]) -> Result<(), RewriteError> {
        match (first, path) {
            ("[", [_, ..]) => {
                self.kept.push('[');
                while let Some(first) = self.tokens.inner() {
                    separate(&mut self.kept);
                    self.value(first, path)?;
                }
                self.kept.push(']');
            }
            ("{", [name, below @ ..]) => self.object(name, below)?,
            (_, [_, ..]) if first.starts_with('"') => self.string(first, path)?,
            _ => self.kept.push_str(self.tokens.whole(first)),
        }
        Ok(())
    }

    fn object(&mut self, name: &str, below: &[Text]) -> Result<(), RewriteError> {
        self.kept.push('{');
        while let Some((key, first)) = self.tokens.member() {
            let is_named = key.eq_ignore_ascii_case(name);
            if is_named && below.is_empty() {
                self.tokens.whole(first);
                self.is_changed = true;
            } else {
                separate(&mut self.kept);
                self.kept.extend([&json::quote(&key), ":"]);
                self.value(first, if is_named { below } else { &[] })?;
            }
        }
        self.kept.push('}');
        Ok(())
    }

    fn string(&mut self, raw: &str, path: &[Text]) -> Result<(), RewriteError> {
        let text = json::string(raw).ok_or(RewriteError::Malformed)?;
        let clean = if is_collection(&text) {
            without(&text, path, self.levels.checked_sub(1).ok_or(RewriteError::TooDeep)?)?
        } else {
            refuse_quotation(&text, path).map(|()| None)?
        };
        self.is_changed |= clean.is_some();
        self.kept.push_str(clean.map(|clean| json::quote(&clean)).as_deref().unwrap_or(raw));
        Ok(())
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
        assert_eq!(clean, r#"{"n":1.10e400,"items":[[{"id":2}],null,{"id":3}],"note":4}"#);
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
    fn json_in_too_many_strings_is_refused() {
        let wrap = |inner: String, _| format!("{}{}{}", "[".repeat(120), json::quote(&inner), "]".repeat(120));
        let clean =
            |levels| apply(&[drop("a")], &(0..levels).fold(r#"{"a":1}"#.to_owned(), wrap), false).map(String::from);
        assert!(!clean(MAX_JSON_IN_STRINGS).unwrap().contains('1'));
        assert_eq!(clean(MAX_JSON_IN_STRINGS + 1), Err(RewriteError::TooDeep));
    }

    #[test]
    fn what_cannot_lose_its_field_is_refused() {
        assert_eq!(apply(&[drop("a")], r#""a is 1""#, false), Err(RewriteError::PlainText));
        assert_eq!(apply(&[drop("a")], r#"{"b":{"a":1},"b":2}"#, true), Err(RewriteError::Malformed));
        assert_eq!(apply(&[drop("a")], r#""not found""#, true).unwrap(), r#""not found""#);
    }
}
