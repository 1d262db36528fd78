//! Other people's text, made safe to print.

use std::borrow::Cow;
use std::io::Write;

/// The start of `text` in backticks, with control characters escaped.
pub fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    format!("`{}`", printable(&shortened(text, MAX_CHARACTERS)))
}

/// The first `limit` characters of `text`, and `…` if there are more.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    text.char_indices().nth(limit).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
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
    let escape = |char: char| match char {
        // In a string these are escapes already, so they stand between the tokens of raw JSON.
        '\t' | '\n' | '\r' => " ".to_owned(),
        _ => char.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    writeln!(out, "{}", escaped(&serde_json::to_string(value)?, escape))
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|char| if is_unprintable(char) { escape(char) } else { char.into() }).collect::<String>().into()
}
