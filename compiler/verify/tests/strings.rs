//! Witnesses for combinations of string tests.

use aura_contract::Pattern;
use aura_verify::strings::StringTest::{self, Contains, EndsWith, Equals, LengthAtLeast, Matches, StartsWith};
use aura_verify::strings::{TooComplexError, witnesses};

#[cfg(test)]
fn regex(source: &str) -> StringTest {
    Matches(Pattern::whole(source).unwrap())
}

fn is_witness(tests: &[(StringTest, bool)], text: &str) -> bool {
    tests.iter().all(|(test, wanted)| test.holds(text) == *wanted)
}

#[test]
fn witnesses_are_short_and_readable() {
    assert_eq!(witnesses(&[], 3).unwrap(), ["a", "b", "c"]);
    assert_eq!(witnesses(&[(regex("[^a-z]"), true)], 1).unwrap(), ["0"]);
    assert_eq!(witnesses(&[(regex(r"v\d+.\d+"), true), (Contains(".".into()), false)], 1).unwrap(), ["v0a0"]);
    let look_alike = [(EndsWith("corp.example".into()), true), (EndsWith("@corp.example".into()), false)];
    assert_eq!(witnesses(&look_alike, 2).unwrap(), ["corp.example", "acorp.example"]);
    let two_lines = [(StartsWith("Release ".into()), true), (regex("Release .*"), false)];
    assert_eq!(witnesses(&two_lines, 1).unwrap(), ["Release \n"]);
}

#[test]
fn the_empty_string_comes_last() {
    assert_eq!(witnesses(&[(regex("a{0,2}"), true)], 9).unwrap(), ["a", "aa", ""]);
    assert_eq!(witnesses(&[(LengthAtLeast(1), false)], 2).unwrap(), [""]);
    assert!(witnesses(&[(LengthAtLeast(0), false)], 2).unwrap().is_empty());
    assert!(witnesses(&[(Equals("a".into()), true)], 0).unwrap().is_empty());
}

#[test]
fn one_regex_lies_inside_another() {
    let outside = [(regex("(feature|fix)/[a-z0-9-]{1,20}"), true), (regex(r"[a-z]+/[\w-]+"), false)];
    assert!(witnesses(&outside, 1).unwrap().is_empty());
}

#[test]
fn only_valid_text_counts_and_lengths_are_code_points() {
    assert!(witnesses(&[(regex("(?s).*"), false)], 1).unwrap().is_empty());
    assert!(witnesses(&[(regex("é😀"), true), (LengthAtLeast(3), true)], 1).unwrap().is_empty());
    let around_surrogates = witnesses(&[(regex(r"[\x{d7ff}-\x{e000}]"), true)], 9).unwrap();
    assert_eq!(around_surrogates, ["\u{d7ff}", "\u{e000}"]);
}

#[test]
fn large_lengths_stay_within_the_budget() {
    let long = [(regex("(abc)+|(de)+"), true), (LengthAtLeast(10_001), true), (LengthAtLeast(10_004), false)];
    assert_eq!(witnesses(&long, 9).unwrap(), ["abc".repeat(3334), "de".repeat(5001)]);
    let odd = [(regex("(ab)+"), true), (LengthAtLeast(1_000_000_001), true), (LengthAtLeast(1_000_000_002), false)];
    assert!(witnesses(&odd, 1).unwrap().is_empty());
    assert!(witnesses(&[(regex("a{1,300}"), true), (LengthAtLeast(usize::MAX), true)], 1).unwrap().is_empty());
    assert_eq!(witnesses(&[(LengthAtLeast(usize::MAX), true)], 1), Err(TooComplexError));
}

#[test]
fn long_lists_stay_within_the_budget() {
    let mut tests: Vec<_> = (0..9999).map(|number| (Equals(format!("{number:04}").into()), false)).collect();
    tests.push((regex(r"\d{4}"), true));
    assert_eq!(witnesses(&tests, 5).unwrap(), ["9999"]);

    let mut tests: Vec<_> = (0..999).map(|number| (EndsWith(format!("@{number:03}").into()), false)).collect();
    tests.push((regex(r".*@\d{3}"), true));
    assert_eq!(witnesses(&tests, 1).unwrap(), ["@999"]);
}

#[test]
fn an_exponential_automaton_is_explored_only_as_far_as_needed() {
    let twentieth_last = regex("[ab]*a[ab]{20}|ab");
    assert_eq!(witnesses(&[(twentieth_last.clone(), true)], 1).unwrap(), ["ab"]);
    assert_eq!(witnesses(&[(twentieth_last, true), (regex("[ab]*"), false)], 1), Err(TooComplexError));
}

#[test]
fn witnesses_agree_with_brute_force() {
    const LETTERS: [&str; 4] = ["a", "b", "é", "\n"];
    const ATOMS: [&str; 12] = ["a", "b", "é", ".", "[^a]", r"\w", r"\b", r"\B", "(?m:^)", "(?m:$)", "(a|bé)", "(?i:A)"];
    let mut universe = vec![String::new()];
    for shorter in 0..85 {
        universe.extend(LETTERS.map(|letter| format!("{}{letter}", universe[shorter])));
    }

    let mut random = fastrand::Rng::with_seed(7);
    let mut satisfiable = 0;
    for _ in 0..400 {
        let mut tests: Vec<_> = (0..random.usize(1..5))
            .map(|_| {
                let text = universe[random.usize(..21)].as_str().into();
                let piece = |_| [ATOMS[random.usize(..12)], ["", "", "*", "?", "{1,2}"][random.usize(..5)]].concat();
                let source: String = (0..3).map(piece).collect();
                let test = match random.usize(..8) {
                    0 => Equals(text),
                    1 => StartsWith(text),
                    2 => EndsWith(text),
                    3 => Contains(text),
                    4 => LengthAtLeast(random.usize(..5)),
                    5 => Matches(Pattern::search(&source).unwrap()),
                    _ => regex(&source),
                };
                (test, random.bool())
            })
            .collect();
        let mut expected: Vec<_> = universe.iter().filter(|text| is_witness(&tests, text)).cloned().collect();

        let first = witnesses(&tests, 3).unwrap();
        assert!(first.iter().all(|text| is_witness(&tests, text)), "{tests:?} {first:?}");
        if let Some(shortest) = expected.iter().find(|text| !text.is_empty()) {
            assert!((1..=shortest.chars().count()).contains(&first[0].chars().count()), "{tests:?} {first:?}");
            satisfiable += 1;
        }

        tests.extend([(regex("[abé\n]*"), true), (LengthAtLeast(5), false)]);
        let mut all = witnesses(&tests, 1000).unwrap();
        all.sort();
        expected.sort();
        assert_eq!(all, expected, "{tests:?}");
    }
    assert!((100..350).contains(&satisfiable), "{satisfiable}");
}
