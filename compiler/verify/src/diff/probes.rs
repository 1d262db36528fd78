//! Edits a trace's JSON by hand, at the places where the solver cannot tell what a signature refuses.

use aura_contract::json::{elements, members, quote};
use aura_contract::shape::Check;
use aura_contract::{Shape, Value};

use super::fitting::{Blind, Segment};
use super::shapes::core;

/// JSON of every kind, and of the sorts that a signature may single out.
const ASSORTED: [&str; 17] = [
    r#""a""#,
    "1",
    "true",
    "1.5",
    "null",
    "[]",
    "{}",
    r#""2026-01-05""#,
    r#"["a"]"#,
    "[1]",
    r#"["a","a"]"#,
    "[1,1]",
    "[{}]",
    r#"{"a":1}"#,
    r#"{"a":"a"}"#,
    "-1",
    r#""""#,
];
/// How many of an enum's values are tried.
const LISTED: usize = 8;

/// Variants of `json` that differ from it at the blind place.
pub(super) fn variants(json: &str, blind: &Blind) -> Vec<String> {
    edited(json, &blind.place, &|present| {
        let mut candidates = samples(&blind.lenient);
        candidates.extend(ASSORTED.map(String::from));
        if present.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            // The second reads as the int that it was, so it passes whatever that did.
            candidates.insert(0, format!("{present}.5"));
            candidates.push(format!("{present}.0000000000000000001"));
        }
        let first = elements(present).ok().and_then(|items| items.first().copied());
        candidates.extend(first.map(|first| format!("[{first},{first}]")));
        candidates
    })
}

fn samples(shape: &Shape) -> Vec<String> {
    match core(shape) {
        Shape::OneOf(values) => values.iter().take(LISTED).map(Value::to_json).collect(),
        Shape::Number(number) => {
            number.minimum.iter().chain(&number.maximum).map(|end| end.value.to_string()).collect()
        }
        Shape::List(list) => {
            samples(&list.item).iter().flat_map(|item| [format!("[{item}]"), format!("[{item},{item}]")]).collect()
        }
        Shape::Checked(check) if let Check::AnyOf(all) | Check::ExactlyOne(all) = &**check => {
            all.iter().flat_map(samples).collect()
        }
        _ => Vec::new(),
    }
}

/// `json` with each candidate in turn at `place`, which is made if it is missing.
fn edited(json: &str, place: &[Segment], candidates: &dyn Fn(&str) -> Vec<String>) -> Vec<String> {
    let Some((step, rest)) = place.split_first() else { return candidates(json) };
    if let Segment::Element = step {
        let items = elements(json).unwrap_or_default();
        let (first, others) = items.split_first().unwrap_or((&"null", &[]));
        let list = |first: String| format!("[{}]", [&[first.as_str()], others].concat().join(","));
        return edited(first, rest, candidates).into_iter().map(list).collect();
    }
    let mut entries = members(json).unwrap_or_default();
    let key = match step {
        Segment::Field(name) => name.to_string(),
        _ => entries.first().map_or("a".into(), |(key, _)| key.to_string()),
    };
    let present = entries.iter().position(|(other, _)| *other == key).map_or("null", |at| entries.remove(at).1);
    let others: String = entries.iter().map(|(key, value)| format!("{}:{value},", quote(key))).collect();
    edited(present, rest, candidates).into_iter().map(|value| format!("{{{others}{}:{value}}}", quote(&key))).collect()
}
