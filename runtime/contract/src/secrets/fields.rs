//! Hides the secrets of JSON: each value that a name marks, and whatever a hider finds in the other strings.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::{MASK, names};
use crate::json::{self, Tokens, separate, tokens};
use crate::limits::MAX_JSON_DEPTH;

/// Hides the secrets of a text.
type Hider<'a> = &'a dyn Fn(&str) -> Cow<'_, str>;

/// JSON on one line.
pub struct Hidden {
    pub json: String,
    /// Whether anything was hidden.
    pub is_changed: bool,
}

/// `None` if it is no JSON.
pub fn hide(json: &str, hider: Hider<'_>) -> Option<Hidden> {
    let (first, tokens) = Tokens::of(json)?;
    let mut walk = Walk { tokens, hider, out: Hidden { json: String::with_capacity(json.len()), is_changed: false } };
    walk.value(first, false, MAX_JSON_DEPTH);
    Some(walk.out)
}

struct Walk<'a> {
    tokens: Tokens<'a>,
    hider: Hider<'a>,
    out: Hidden,
}

impl<'a> Walk<'a> {
    fn value(&mut self, first: &'a str, is_secret: bool, depth: usize) {
        match first {
            "[" | "{" if depth == 0 => {
                let unread = self.tokens.whole(first);
                self.string(unread, MASK);
            }
            "[" => self.array(is_secret, depth - 1),
            "{" => self.object(is_secret, depth - 1),
            _ if is_blank(first) => self.out.json.push_str(first),
            _ => match tokens::text(first) {
                text if is_secret => self.string(text.as_deref().unwrap_or(first), MASK),
                Some(text) => self.string(&text, &(self.hider)(&text)),
                None => self.out.json.push_str(first),
            },
        }
    }

    fn array(&mut self, is_secret: bool, depth: usize) {
        self.out.json.push('[');
        // As in `["--password", …]`.
        let mut follows_option = false;
        while let Some(first) = self.tokens.inner() {
            separate(&mut self.out.json);
            let is_option = first.starts_with("\"-");
            self.value(first, is_secret || follows_option && !is_option, depth);
            follows_option = is_option && names::is_secret_option(first.trim_matches('"'));
        }
        self.out.json.push(']');
    }

    fn object(&mut self, is_secret: bool, depth: usize) {
        self.out.json.push('{');
        // As in `{"name": "DB_PASSWORD", "value": …}`, where either may come first.
        let (mut is_secret_pair, mut values) = (false, Vec::new());
        let mut masked_keys = BTreeSet::new();
        while let Some((key, first)) = self.tokens.member() {
            separate(&mut self.out.json);
            self.string(&key, &kept_apart((self.hider)(&key), &mut masked_keys));
            self.out.json.push(':');
            let start = self.out.json.len();
            self.value(first, is_secret || names::marks(&key, first), depth);
            if key.eq_ignore_ascii_case("value") && !is_blank(first) {
                values.push(start..self.out.json.len());
            } else if key.eq_ignore_ascii_case("name") || key.eq_ignore_ascii_case("key") {
                is_secret_pair |= tokens::text(first).is_some_and(|name| names::is_secret(&name));
            }
        }
        if is_secret_pair {
            self.take_back(&values);
        }
        self.out.json.push('}');
    }

    /// Masks values that have been written already.
    fn take_back(&mut self, values: &[Range<usize>]) {
        let Some(start) = values.first().map(|first| first.start) else { return };
        let (written, mask, mut copied) = (self.out.json.split_off(start), json::quote(MASK), 0);
        for value in values {
            self.out.json.extend([&written[copied..value.start - start], &mask]);
            copied = value.end - start;
            self.out.is_changed |= written[value.start - start..copied] != mask;
        }
        self.out.json.push_str(&written[copied..]);
    }

    fn string(&mut self, plain: &str, hidden: &str) {
        self.out.json.push_str(&json::quote(hidden));
        self.out.is_changed |= hidden != plain;
    }
}

/// Keys that differ only in their secrets get numbers, since a parser would keep just one of their members.
fn kept_apart<'a>(key: Cow<'a, str>, taken: &mut BTreeSet<String>) -> Cow<'a, str> {
    if !key.contains(MASK) || taken.insert(key.to_string()) {
        return key;
    }
    let mut numbered = format!("{key} ({})", taken.len() + 1);
    while !taken.insert(numbered.clone()) {
        numbered.push('\'');
    }
    numbered.into()
}

/// Whether the value has nothing to hide.
fn is_blank(token: &str) -> bool {
    matches!(token, "null" | "true" | "false" | "\"\"")
}
