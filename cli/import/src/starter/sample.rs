//! Made-up values that fit a schema, for the calls of a test.

use aura_contract::shape::{Check, FieldShape, NumberShape, StringShape};
use aura_contract::{Decimal, Shape, json};

/// How deep a value goes, and how long its lists and strings are, however much a schema demands.
const MAX_DEPTH: usize = 8;
const MAX_ITEMS: usize = 3;
const MAX_LENGTH: usize = 200;

/// Strings for a pattern to choose from.
const STRINGS: [&str; 8] =
    ["example", "1", "A1", "ABC", "https://example.com/", "ada@example.com", "2026-01-01", "2026-01-01T09:00:00Z"];

/// The JSON of a small value that fits, if one is found.
pub fn of(shape: &Shape) -> Option<String> {
    fitting(shape, MAX_DEPTH)
}

fn fitting(shape: &Shape, depth: usize) -> Option<String> {
    candidates(shape, depth.checked_sub(1)?).into_iter().find(|json| shape.decode(json).is_ok())
}

fn candidates(shape: &Shape, depth: usize) -> Vec<String> {
    let inner = |shape| fitting(shape, depth);
    match shape {
        Shape::Json => vec![json::quote(STRINGS[0])],
        Shape::Bool => vec!["false".into()],
        Shape::Number(number) => numbers(number),
        Shape::String(string) => strings(string),
        Shape::Time => vec![json::quote("2026-01-01T09:00:00Z")],
        Shape::Duration => vec!["60".into()],
        Shape::OneOf(values) => values.iter().take(1).map(|value| value.to_json()).collect(),
        Shape::List(list) => {
            let repeated = |item| vec![item; list.min_items.clamp(1, MAX_ITEMS)].join(",");
            let full = inner(&list.item).map(repeated).filter(|items: &String| items.len() <= MAX_LENGTH * MAX_ITEMS);
            full.into_iter().chain([String::new()]).map(|items| format!("[{items}]")).collect()
        }
        Shape::Map(_) => vec!["{}".into()],
        Shape::Record(record) => {
            let is_needed = |field: &&FieldShape| field.default.is_none() && !field.shape.admits_null();
            let member =
                |field: &FieldShape| Some(format!("{}:{}", json::quote(&field.name), fitting(&field.shape, depth)?));
            let needed = record.fields.iter().filter(is_needed).map(member).collect::<Option<Vec<_>>>();
            needed.map(|members| format!("{{{}}}", members.join(","))).into_iter().collect()
        }
        Shape::Optional(shape) => inner(shape).into_iter().chain(["null".into()]).collect(),
        Shape::Checked(check) => match &**check {
            Check::AnyOf(shapes) | Check::ExactlyOne(shapes) | Check::AllOf(shapes) => {
                shapes.iter().filter_map(inner).collect()
            }
            _ => vec!["{}".into(), "[]".into()],
        },
    }
}

fn numbers(shape: &NumberShape) -> Vec<String> {
    let (low, high) = (shape.minimum.map(|bound| bound.value), shape.maximum.map(|bound| bound.value));
    let inside = [low.and_then(|low| low.checked_add(Decimal::ONE)), high.and_then(|it| it.checked_sub(Decimal::ONE))];
    let all = [Some(Decimal::ONE), low, high, shape.multiple_of].into_iter().chain(inside);
    all.flatten().map(|number| number.to_string()).collect()
}

fn strings(shape: &StringShape) -> Vec<String> {
    let padded = "a".repeat(shape.min_length.clamp(1, MAX_LENGTH));
    STRINGS.into_iter().chain([padded.as_str()]).map(json::quote).collect()
}
