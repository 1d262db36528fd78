//! Other people's text, made safe to print and to compare.

use std::borrow::Cow;
use std::io::Write;

use aura_engine::canonical_json;

/// The start of `text` in backticks, with control characters escaped.
pub fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let mut characters = text.chars();
    let start: String = characters.by_ref().take(MAX_CHARACTERS).collect();
    format!("`{}{}`", printable(&start), if characters.next().is_some() { "…" } else { "" })
}

/// Whether a character could move the cursor, break a line, reorder the text around it, or carry hidden text.
pub fn is_unprintable(char: char) -> bool {
    char.is_control()
        || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}' | '\u{61c}')
        || matches!(char, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` with what is unprintable escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, |char| char.escape_default().to_string())
}

/// Writes one line of JSON, in which whatever is unprintable is an escape.
pub fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> std::io::Result<()> {
    let escape = |char: char| char.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    writeln!(out, "{}", escaped(&serde_json::to_string(value)?, escape))
}

/// An error and its causes on one line, without a cause that an outer message already gives.
pub fn with_causes(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    printable(&message).into_owned()
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|char| if is_unprintable(char) { escape(char) } else { char.into() }).collect::<String>().into()
}

/// Whether both texts are JSON without a repeated key, and differ at most in spelling and in the order of keys.
pub fn same_json(left: &str, right: &str) -> bool {
    left == right || canonical_json(left).is_some_and(|text| Some(text) == canonical_json(right))
}

/// A file's name, as [`quoted`] shows it.
pub fn quoted_path(path: &std::path::Path) -> String {
    quoted(&path.to_string_lossy())
}
