//! What the text of a string or duration literal means.

use std::ops::Range;

use crate::ast::DurationUnit;

/// The value of a string literal with both its quotes, and where in the literal its first bad escape is.
///
/// A bad escape stays as it is written, which is what the author of a regex such as `"\d"` meant.
pub(crate) fn unquote(literal: &str) -> (String, Option<Range<usize>>) {
    let mut inside = literal.strip_prefix('r').unwrap_or(literal).chars();
    inside.next();
    inside.next_back();
    let mut rest = inside.as_str();
    if !literal.starts_with('"') {
        return (rest.to_owned(), None);
    }

    let mut value = String::with_capacity(rest.len());
    let mut bad_escape = None;
    while let Some((plain, escaped)) = rest.find('\\').and_then(|at| rest.split_at_checked(at)) {
        value.push_str(plain);
        let (text, after) = unescape(escaped).unwrap_or_else(|| {
            let length = escaped.chars().take(2).map(char::len_utf8).sum();
            let start = literal.len() - 1 - escaped.len();
            bad_escape.get_or_insert(start..start + length);
            let (text, after) = escaped.split_at(length);
            (text.to_owned(), after)
        });
        value.push_str(&text);
        rest = after;
    }
    value.push_str(rest);
    (value, bad_escape)
}

/// Reads the escape that `text` starts with: `\n`, `\u00e9` or a surrogate pair.
fn unescape(text: &str) -> Option<(String, &str)> {
    [2, 6, 12].into_iter().find_map(|length| {
        let (escape, after) = text.split_at_checked(length)?;
        Some((serde_json::from_str(&format!("\"{escape}\"")).ok()?, after))
    })
}

pub(crate) fn duration_unit(suffix: &str) -> Option<DurationUnit> {
    match suffix {
        "ms" => Some(DurationUnit::Milliseconds),
        "s" => Some(DurationUnit::Seconds),
        "m" => Some(DurationUnit::Minutes),
        "h" => Some(DurationUnit::Hours),
        "d" => Some(DurationUnit::Days),
        _ => None,
    }
}

/// The unit for a word such as `hours`.
pub(crate) fn abbreviate_unit(word: &str) -> Option<&'static str> {
    match word.to_ascii_lowercase().as_str() {
        "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => Some("ms"),
        "s" | "sec" | "secs" | "second" | "seconds" => Some("s"),
        // `5M` is as likely to mean months or millions.
        "m" if word == "m" => Some("m"),
        "min" | "mins" | "minute" | "minutes" => Some("m"),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some("h"),
        "d" | "day" | "days" => Some("d"),
        _ => None,
    }
}
