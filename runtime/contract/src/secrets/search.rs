//! One pass over a text, which puts the mask in place of what some patterns find.
//!
//! The one group of a pattern that takes part in a match is the secret. A group's name sets a further test:
//!
//! | Name | It is a secret if |
//! |---|---|
//! | `card` | Its check digit is right. |
//! | `random` | It is no word, path or address. |
//! | `word` | It is no path or address that stands as a word of its own. |

use std::borrow::Cow;
use std::ops::Range;

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;

use super::MASK;

/// What follows a secret's name in a schema, a setting or a sentence about it.
const NO_SECRETS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "undefined",
    "str",
    "string",
    "required",
    "bearer",
    "authentication",
    "authorization",
];

/// `text` with a mask in place of each secret that the patterns find.
pub fn hide<'a>(patterns: &Regex, text: Cow<'a, str>) -> Cow<'a, str> {
    if !patterns.is_match(&*text) {
        return text;
    }
    let secrets = patterns.captures_iter(&*text).filter_map(|found| secret(&found, &text));
    replace(&text, secrets.map(|secret| (secret, MASK.into()))).map_or(text, Cow::Owned)
}

/// `text` with each stretch that the patterns match as `hider` leaves it, which is told the pattern's position.
pub fn hide_within<'a>(patterns: &Regex, text: Cow<'a, str>, hider: fn(usize, &str) -> Cow<'_, str>) -> Cow<'a, str> {
    let stretches = patterns.find_iter(&*text);
    let hidden = stretches.map(|found| (found.range(), hider(found.pattern().as_usize(), &text[found.range()])));
    replace(&text, hidden).map_or(text, Cow::Owned)
}

/// `text` with all that the patterns do not match as `hider` leaves it.
pub fn hide_between<'a>(patterns: &Regex, text: Cow<'a, str>, hider: fn(&str) -> Cow<'_, str>) -> Cow<'a, str> {
    let spared = patterns.find_iter(&*text).map(|found| found.range()).chain(std::iter::once(text.len()..text.len()));
    let gaps = spared.scan(0, |start, spared| Some(std::mem::replace(start, spared.end)..spared.start));
    replace(&text, gaps.map(|gap| (gap.clone(), hider(&text[gap])))).map_or(text, Cow::Owned)
}

/// `None` if nothing changes.
fn replace<'a>(text: &str, parts: impl Iterator<Item = (Range<usize>, Cow<'a, str>)>) -> Option<String> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (range, part) in parts.filter(|(range, part)| text[range.clone()] != **part) {
        replaced.extend([&text[copied..range.start], &part]);
        copied = range.end;
    }
    (copied > 0).then(|| replaced + &text[copied..])
}

fn secret(found: &Captures, text: &str) -> Option<Range<usize>> {
    let (group, span) = found.iter().enumerate().skip(1).find_map(|(group, span)| Some((group, span?)))?;
    let (before, value) = (&text[..span.start], &text[span]);
    let is_secret = match found.group_info().to_name(found.pattern()?, group) {
        Some("card") => passes_luhn(value),
        Some("random") => is_random(value),
        Some("word") => !is_place(value) || !before.trim_end_matches(['"', '\'', '\\']).ends_with(char::is_whitespace),
        _ => true,
    };
    let is_word =
        NO_SECRETS.iter().any(|word| value.trim_end_matches(['.', ',', ':', ';', ')']).eq_ignore_ascii_case(word));
    let is_in_code = before.ends_with(':') && value.starts_with(':');
    (is_secret && !is_word && !is_in_code).then(|| span.range())
}

/// Whether it is neither a word nor a place.
pub fn is_random(value: &str) -> bool {
    is_no_word(value) && !is_place(value)
}

/// Whether it has a digit, or a capital after a small letter.
fn is_no_word(value: &str) -> bool {
    value.contains(|char: char| char.is_ascii_digit())
        || value.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

/// Base64 can start with a slash too, but goes on as no folder's name does.
fn is_place(value: &str) -> bool {
    let top_folder = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    top_folder.is_some_and(|folder| !is_no_word(folder) && !folder.contains('+'))
        || value.contains('/') && !value.contains('+') && !is_no_word(value)
        || ["~/", "./", "../", "http://", "https://"].iter().any(|start| value.starts_with(start))
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10));
    digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight / 10 + digit * weight % 10).sum::<u32>()
        % 10
        == 0
}
