//! What code reads of a call's parameters by itself, without the host.

use aura_contract::abi::STRING_BYTES;
use aura_engine::Store;

use crate::support::{Agent, engine};

/// Either side of each word's end, of half a slot and of a whole one.
const LENGTHS: [usize; 12] =
    [0, 1, 3, 7, 8, 15, STRING_BYTES / 2, STRING_BYTES / 2 + 1, STRING_BYTES - 1, STRING_BYTES, STRING_BYTES + 1, 70];

fn letters(length: usize) -> String {
    ('a'..='z').cycle().take(length).collect()
}

#[test]
fn strings_compare_with_constants_of_any_length() {
    type Test = fn(&str, &str) -> bool;
    let tests: [(&str, &str, Test); 5] = [
        ("equal", "args.s == TEXT", |s, text| s == text),
        ("mirrored", "TEXT == args.s", |s, text| s == text),
        ("listed", r#"args.s in ["é", TEXT]"#, |s, text| s == "é" || s == text),
        ("starts", "args.s.starts_with(TEXT)", |s, text| s.starts_with(text)),
        ("ends", "args.s.ends_with(TEXT)", |s, text| s.ends_with(text)),
    ];
    let rules = || LENGTHS.iter().flat_map(|&n| tests.map(|(name, code, test)| (format!("{name}{n}"), code, test, n)));
    let clauses: String = rules()
        .map(|(name, code, _, n)| format!("ask {name}: {}\n", code.replace("TEXT", &format!("{:?}", letters(n)))))
        .collect();
    let engine = engine(&format!("policy p\nnode f(s: string) {{\n{clauses}}}"), &Store::memory());

    let mut subjects = vec!["é".to_owned()];
    for text in LENGTHS.map(letters) {
        let (front, back) = text.split_at(text.len() / 2);
        for filler in ["", "\0", "é", &"-".repeat(100)] {
            subjects.extend([format!("{text}{filler}"), format!("{filler}{text}"), format!("{front}{filler}{back}")]);
        }
        subjects.extend((0..text.len()).map(|at| format!("{}_{}", &text[..at], &text[at + 1..])));
    }
    for (id, subject) in subjects.iter().enumerate() {
        let mut expected: Vec<_> =
            rules().filter(|(_, _, test, n)| test(subject, &letters(*n))).map(|(name, ..)| name).collect();
        expected.sort();
        let args = serde_json::json!({ "s": subject }).to_string();
        assert_eq!(Agent::new(&engine, "s").decide(&id.to_string(), "f", &args).rules(), expected, "{subject:?}");
    }
}

#[test]
fn a_missing_string_is_not_the_one_before() {
    let policy = r#"policy p
        node f(s: string?) { require same: args.s == "yes" }
        node g(s: string) { require prefix: args.s.starts_with("") }
        node h() { require seen: count(c for c in started g if c.args.s == "yes") == 1 }"#;
    let engine = engine(policy, &Store::memory());
    let agent = Agent::new(&engine, "s");
    assert_eq!(agent.call("1", "f", r#"{"s": "yes"}"#), "allow");
    assert_eq!(agent.call("2", "f", "{}"), "deny same");
    assert_eq!(agent.call("3", "g", r#"{"s": "yes"}"#), "allow");
    assert_eq!(agent.observed().call("4", "g", "{}"), "deny arguments");
    assert_eq!(agent.call("5", "h", "{}"), "allow");
    // A value of the wrong kind cannot be compared, so the count fails.
    assert_eq!(agent.observed().call("6", "g", r#"{"s": 1}"#), "deny arguments");
    assert_eq!(agent.call("7", "h", "{}"), "deny seen");
}
