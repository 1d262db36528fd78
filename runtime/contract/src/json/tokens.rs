//! Walks JSON once, from left to right, however deep it is.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::offset_in;

/// The rest of some well-formed JSON. A token is a scalar, a key, or the bracket that opens an array or object.
pub struct Tokens<'a> {
    json: &'a str,
    offset: usize,
}

impl<'a> Tokens<'a> {
    /// The first token and the rest, if `json` is well formed. It may repeat keys, and have any depth.
    pub fn of(json: &'a str) -> Option<(&'a str, Self)> {
        serde_json::from_str::<IgnoredAny>(json).ok()?;
        let mut tokens = Self { json, offset: 0 };
        Some((tokens.inner()?, tokens))
    }

    /// The next token of the innermost array or object. `None` closes that.
    pub fn inner(&mut self) -> Option<&'a str> {
        let rest = self.json[self.offset..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let length = match rest.as_bytes().first()? {
            b'[' | b']' | b'{' | b'}' => 1,
            b'"' => {
                let mut is_escaped = true;
                1 + rest.bytes().position(|byte| {
                    let is_end = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    is_end
                })?
            }
            _ => rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len()),
        };
        self.offset = offset_in(self.json, rest) + length;
        Some(&rest[..length]).filter(|token| !matches!(*token, "]" | "}"))
    }

    /// The next key of the innermost object, and the first token of its value. `None` closes the object.
    pub fn member(&mut self) -> Option<(Cow<'a, str>, &'a str)> {
        Some((text(self.inner()?)?, self.inner()?))
    }

    /// Passes the value whose first token has just been read, and gives all its text.
    pub fn whole(&mut self, first: &'a str) -> &'a str {
        let opens = |token: &str| usize::from(matches!(token, "[" | "{"));
        let mut open = opens(first);
        while open > 0 {
            open = self.inner().map_or(open - 1, |token| open + opens(token));
        }
        &self.json[offset_in(self.json, first)..self.offset]
    }
}

/// What a token says, if it is a string. Half a surrogate pair, as in a text that was cut short, is replaced.
pub(crate) fn text(token: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);

    Some(match serde_json::from_str(Some(token).filter(|token| token.starts_with('"'))?).ok()? {
        Bytes(Cow::Borrowed(bytes)) => String::from_utf8_lossy(bytes),
        Bytes(Cow::Owned(bytes)) => String::from_utf8_lossy(&bytes).into_owned().into(),
    })
}

/// Starts the next element or member of the array or object that `json` has left open.
pub fn separate(json: &mut String) {
    if !json.ends_with(['[', '{']) {
        json.push(',');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_quotes_in_a_string_are_text() {
        let (first, mut tokens) = Tokens::of(r#" {"a\\":["]\"", {"":-1e3}] , "\ud83d" : null}"#).unwrap();
        let (key, value) = tokens.member().unwrap();
        assert_eq!([first, &key, tokens.whole(value)], ["{", "a\\", r#"["]\"", {"":-1e3}]"#]);
        assert_eq!(tokens.member().map(|(_, value)| value), Some("null"));
        assert!(tokens.member().is_none() && Tokens::of("[1,]").is_none());
    }
}
