//! A Python `dict` or `list` as `str` prints it, which is how the OpenAI Agents SDK and others pass one to a model.

use std::str::Chars;

use aura_contract::json::quote;

use super::messages::is_json;

/// The same value as JSON, if it has nothing but strings, numbers, `True`, `False` and `None` in it.
pub(super) fn to_json(text: &str) -> Option<String> {
    let (mut json, mut rest) = (String::new(), text.starts_with(['{', '[']).then_some(text)?);
    loop {
        let (between, quoted) = rest.split_at(rest.find(['\'', '"']).unwrap_or(rest.len()));
        json += &between.replace("True", "true").replace("False", "false").replace("None", "null");
        let mut characters = quoted.chars();
        let Some(mark) = characters.next() else { return is_json(&json).then_some(json) };
        json += &quote(&string(&mut characters, mark)?);
        rest = characters.as_str();
    }
}

/// Reads up to and including the closing `mark`.
fn string(characters: &mut Chars<'_>, mark: char) -> Option<String> {
    let mut text = String::new();
    loop {
        match characters.next()? {
            '\\' => text.push(escape(characters)?),
            character if character == mark => return Some(text),
            character => text.push(character),
        }
    }
}

fn escape(characters: &mut Chars<'_>) -> Option<char> {
    let digits = match characters.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        other => return matches!(other, '\\' | '\'' | '"').then_some(other),
    };
    char::from_u32(u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()?)
}
