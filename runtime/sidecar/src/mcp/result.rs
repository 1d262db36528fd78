//! The value that rules see of a result.
//!
//! A result can say the same thing twice, as `structuredContent` and as text, and a client may show its model either.
//! So the two must not differ in a way that hides something from an `ensure`.

use aura_contract::{Shape, json};
use serde::de::IgnoredAny;

use super::blocks::Texts;
use super::methods::Governed;
use super::object::{FormError, Object};
use crate::serve::steps::is_text;
use crate::text::same_json;

const RESULT_KEYS: &[&str] =
    &["content", "contents", "messages", "structuredContent", "isError", "resultType", "task", "inputRequests"];

/// How far an answer takes its request.
#[derive(PartialEq, Eq)]
pub enum Stage {
    Complete,
    InputRequired,
    /// A task, or another result whose output would come by a way that the relay does not follow.
    Deferred,
}

pub fn stage(result: &Object) -> Result<Stage, FormError> {
    result.refuse_lookalikes(RESULT_KEYS)?;
    match result.string("resultType")?.as_deref() {
        Some("input_required") => Ok(Stage::InputRequired),
        None | Some("complete") if result.get("task").is_none() && result.get("inputRequests").is_none() => {
            Ok(Stage::Complete)
        }
        _ => Ok(Stage::Deferred),
    }
}

/// A finished call, as the engine is told of it.
pub struct Outcome {
    /// JSON.
    pub value: String,
    pub is_error: bool,
}

impl Outcome {
    /// Reads a result whose type is `shape`. If it is `ensured`, text that is not the value's is replaced by the value.
    pub fn read(kind: Governed, result: &mut Object, shape: &Shape, ensured: bool) -> Result<Self, FormError> {
        let is_error = match result.get("isError") {
            // Elsewhere the flag means nothing to a client, so it must not exempt a result from its rules.
            Some("true") => kind == Governed::Tool,
            None | Some("false") => false,
            Some(_) => return Err(FormError("`isError` must be true or false".into())),
        };
        let structured = result.get("structuredContent").filter(|_| kind == Governed::Tool);
        let Texts { mut own, blobs, links } = Texts::of(kind, result)?;
        // Beside a value, a link must not change it: `result == "sent"` would no longer hold.
        let asides = if own.is_empty() && blobs.is_empty() && structured.is_none() { links } else { blobs };
        // Where the value is mere text anyway, rules see these too. They would spoil JSON.
        let is_prose = || matches!(shape, Shape::Json) && structured.is_none() && !is_json(&own.join("\n"));
        if !asides.is_empty() && (is_text(shape) || is_prose()) {
            own.extend(asides);
        }
        let text = joined(own);
        let Some(structured) = structured else {
            return Ok(Self { value: value_of_text(text, shape), is_error });
        };
        let wrapped = wrapped(structured);
        let says = |text: &str, raw: &str| json::string(raw).is_some_and(|own| own == text) || same_json(text, raw);
        let other_text = || {
            text.as_deref().filter(|text| !says(text, structured) && !wrapped.is_some_and(|inner| says(text, inner)))
        };
        let value = if is_text(shape) {
            let own = json::string(wrapped.unwrap_or(structured)).unwrap_or(structured.into());
            json::quote(&other_text().map_or_else(|| own.to_string(), |text| format!("{text}\n{own}")))
        } else {
            let value = wrapped.filter(|_| !admits_object(shape)).unwrap_or(structured).to_owned();
            if ensured && !is_error && other_text().is_some() {
                replace_text(result, &value)?;
            }
            value
        };
        Ok(Self { value, is_error })
    }
}

fn value_of_text(text: Option<String>, shape: &Shape) -> String {
    match text {
        None if matches!(shape, Shape::String(_)) => json::quote(""),
        None => "null".to_owned(),
        Some(text) if !is_text(shape) && is_json(&text) => text.trim().to_owned(),
        Some(text) => json::quote(&text),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The only member of an object. Servers wrap what is no object like this, as in `{"result": "…"}`. No rule sees the
/// key, so it must be a mere name: an address, a token or a sentence there is data.
pub(super) fn wrapped(structured: &str) -> Option<&str> {
    let [(key, inner)] = <[_; 1]>::try_from(json::members(structured).ok()?).ok()?;
    is_name(&key).then_some(inner)
}

/// Such as `result`, `exit-code` or `sha256`.
fn is_name(key: &str) -> bool {
    const MAX_BYTES: usize = 32;
    const MAX_DIGITS: usize = 3;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    key.len() <= MAX_BYTES && key.bytes().all(is_plain) && key.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
}

fn admits_object(shape: &Shape) -> bool {
    match shape {
        Shape::Json | Shape::Map(_) | Shape::Record(_) | Shape::Checked(_) => true,
        Shape::Optional(inner) => admits_object(inner),
        _ => false,
    }
}

pub(super) fn replace_text(result: &mut Object, text: &str) -> Result<(), FormError> {
    let mut blocks = vec![text_block(text)];
    for block in result.elements("content")? {
        if Texts::of_block(block)?.own.is_empty() {
            blocks.push(block.to_owned());
        }
    }
    result.set("content", format!("[{}]", blocks.join(",")));
    Ok(())
}

pub fn text_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{}}}"#, json::quote(text))
}

/// The text of all blocks, a line break between each two.
pub fn text(kind: Governed, result: &Object) -> Result<Option<String>, FormError> {
    Ok(joined(Texts::of(kind, result)?.own))
}

fn joined(texts: Vec<String>) -> Option<String> {
    (!texts.is_empty()).then(|| texts.join("\n"))
}
