//! Reads the counter in a condition such as `'retry' if it failed and tries < 3 else 'done'`.

use crate::workflow::types::{plain_string, split};

/// The test of an `int` key that one of a router's labels depends on.
#[derive(Debug, PartialEq)]
pub(super) struct Counter {
    pub label: String,
    pub key: String,
    /// How often the test can hold while the key counts up from 0. `None` if it counts down, from wherever it began.
    pub times: Option<u32>,
}

impl Counter {
    /// Only the label before `if` is limited, and only by a comparison that the whole test depends on.
    pub(super) fn of(condition: &str, is_int: impl Fn(&str) -> bool) -> Option<Self> {
        let spaced = condition.replace(char::is_whitespace, " ");
        let words: Vec<_> = split(&spaced, ' ').into_iter().filter(|word| !word.is_empty()).collect();
        let [label, "if", test @ .., "else", otherwise] = &words[..] else { return None };
        let (label, otherwise) = (plain_string(label)?, plain_string(otherwise)?);
        if label == otherwise || test.iter().any(|word| matches!(*word, "if" | "else" | "or")) {
            return None;
        }
        let tests = test.split(|word| *word == "and").filter_map(|part| comparison(&part.join(" ")));
        // Any of them may be the counter, so the loosest limit is the one that denies no honest run.
        let (key, times) = tests.filter(|(key, _)| is_int(key)).max_by_key(|(_, times)| *times)?;
        Some(Self { label, key, times })
    }
}

fn comparison(text: &str) -> Option<(String, Option<u32>)> {
    let (left, rest) = text.split_at(text.find(['<', '>'])?);
    let (is_less, right) = (rest.starts_with('<'), &rest[1..]);
    let (is_inclusive, left, right) =
        (right.starts_with('='), left.trim(), right.strip_prefix('=').unwrap_or(right).trim());
    let number = |text: &str| {
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().unwrap_or(u32::MAX))
    };
    let (key, limit, counts_up): (_, u32, _) = match (number(left), number(right)) {
        (None, Some(limit)) => (left, limit, is_less),
        (Some(limit), None) => (right, limit, !is_less),
        _ => return None,
    };
    Some((key.into(), counts_up.then(|| limit.saturating_add(is_inclusive.into()))))
}

#[cfg(test)]
mod tests {
    use super::Counter;

    #[test]
    fn a_counter_limits_its_label_only_if_the_whole_test_needs_it() {
        for (test, expected) in [
            ("n < 3", Some(Some(3))),
            ("n<=3", Some(Some(4))),
            ("it's stale and 3 > n", Some(Some(3))),
            ("status == 'a or b' and (x or y) and n < 2", Some(Some(2))),
            ("m < 2 and n < 9", Some(Some(9))),
            ("m > 0 and n < 9", Some(Some(9))),
            ("n > 0", Some(None)),
            ("failed or n < 3", None),
            ("not n < 3", None),
            ("n != 3", None),
            ("n < -3", None),
            ("n < 2.5", None),
            ("n - 1 < 3", None),
            ("score < 3", None),
            ("len(n) > 0", None),
            ("'x and n < 3 and y'", None),
        ] {
            let counter = Counter::of(&format!("'again' if {test} else 'done'"), |key| ["n", "m"].contains(&key));
            assert_eq!(counter.map(|counter| counter.times), expected, "{test}");
        }
    }
}
