//! Recognises secrets: by their look, by their name, and by their place in a command, an address or a file.
//!
//! A *mask* is for people. They approve what they see, so in free text it covers no quote, `$`, `;`, `&`, `|` or
//! redirection, and no path or address that stands as a word. A *scrub* is for a model, and covers the whole value.

mod fields;
mod names;
mod search;
#[cfg(test)]
mod tests;
mod text;

use std::borrow::Cow;

use crate::limits::MAX_JSON_IN_STRINGS;

/// What stands in place of a secret.
pub const MASK: &str = "[masked]";

/// `text` with whatever looks like a secret masked.
pub fn mask_text(text: &str) -> String {
    text::mask(text).into_owned()
}

/// JSON with its secrets masked, on one line. Numbers keep every digit. What is no JSON is masked as text, and stays
/// no JSON.
pub fn mask_json(json: &str) -> String {
    match fields::hide(json, &text::mask) {
        Some(hidden) => hidden.json,
        None => text::mask(json.trim()).replace(['\n', '\r'], " "),
    }
}

/// `text` with its secrets scrubbed. If it is a JSON object or array, that goes by its fields too. With none, it is
/// borrowed as it stands.
pub fn scrub_text(text: &str) -> Cow<'_, str> {
    scrub(text, MAX_JSON_IN_STRINGS)
}

/// As [`scrub_text`], for any JSON.
pub fn scrub_json(json: &str) -> Cow<'_, str> {
    scrub_fields(json, MAX_JSON_IN_STRINGS)
}

/// Whether a scrub would change `text`.
pub fn is_in(text: &str) -> bool {
    matches!(scrub_text(text), Cow::Owned(_))
}

/// JSON that lies in more strings than there are `levels` is not read, and so is hidden whole.
fn scrub(text: &str, levels: usize) -> Cow<'_, str> {
    if !text.trim_start().starts_with(['{', '[']) || text == MASK {
        return text::scrub(text);
    }
    levels.checked_sub(1).map_or(MASK.to_owned().into(), |levels| scrub_fields(text, levels))
}

fn scrub_fields(json: &str, levels: usize) -> Cow<'_, str> {
    match fields::hide(json, &|text| scrub(text, levels)) {
        Some(hidden) if hidden.is_changed => hidden.json.into(),
        Some(_) => json.into(),
        None => text::scrub(json),
    }
}
