//! What each built-in function may take, in time and memory, so that it can be paid for beforehand.

use super::Builtin;
use crate::parsed::path::glob;
use crate::parsed::{shell, sql};
use crate::{Decimal, Value};

/// The cost of a function that touches nothing of any size.
const BASE: u64 = 16;
/// The bytes of one element of a new list.
const ELEMENT: u64 = size_of::<Value>() as u64;

impl Builtin {
    /// A bound on the work of [`Self::apply`], at about one for each byte that it reads or allocates.
    #[inline]
    pub fn cost(self, operands: &[&Value]) -> u64 {
        let total = |measure: fn(&Value) -> u64| operands.iter().map(|a| measure(a)).fold(0, u64::saturating_add);
        let work = match (self, operands) {
            (Self::In, [key, Value::Map(_)]) | (Self::Index | Self::Field | Self::DeclaredField, [_, key]) => {
                bytes(key)
            }
            (Self::Equal | Self::In, _) => total(weight),
            (Self::Distinct, _) => total(weight).saturating_add(3 * total(span)),
            (Self::Range, [Value::Number(count)]) => {
                u64::try_from(count.units().max(0) / Decimal::SCALE).unwrap_or(u64::MAX).saturating_mul(ELEMENT)
            }
            (Self::StartsWith | Self::EndsWith, [_, part]) => bytes(part),
            (Self::Split, [Value::String(text), Value::String(separator)]) if !separator.is_empty() => {
                total(bytes) + ELEMENT * (text.matches(separator.as_str()).count() as u64 + 1)
            }
            (Self::Len | Self::ParseNumber | Self::ParseTime | Self::Trim | Self::Contains, _) => total(bytes),
            // A change of case can triple a string.
            (Self::Lower | Self::Upper, _) => 3 * total(bytes),
            (Self::Add, _) => total(bytes) + total(span),
            (Self::Any | Self::All | Self::Sum | Self::Min | Self::Max | Self::Keys | Self::Values, _) => total(span),
            (Self::Zip, _) => 3 * total(span),
            (Self::PathName | Self::Under | Self::Below | Self::GlobStart, _) => total(bytes),
            (Self::Path | Self::InDomain, _) => 256 + 32 * total(bytes),
            (Self::Url | Self::Email, _) => 2048 + 32 * total(bytes),
            (Self::Urls | Self::HasSecret | Self::LooksInjected, _) => 64 * total(bytes),
            (Self::ContainsWords, _) => 12 * total(bytes),
            (Self::Numbers, _) => ELEMENT * total(bytes),
            (Self::Jackknife, _) => 16 * total(span),
            (Self::Glob, [rest, Value::String(pattern)]) => {
                glob::compile_cost(pattern) + glob::match_cost(bytes(rest) as usize, pattern)
            }
            (Self::Shell, [Value::String(line)]) => shell::cost(line),
            (Self::Sql, [Value::String(text)]) => sql::cost(text),
            _ => 0,
        };
        work.saturating_add(BASE).min(i64::MAX as u64)
    }
}

fn weight(value: &Value) -> u64 {
    value.weight() as u64
}

fn bytes(value: &Value) -> u64 {
    if let Value::String(text) = value { text.len() as u64 } else { 0 }
}

/// The bytes of a collection, without what its elements point to.
fn span(value: &Value) -> u64 {
    match value {
        Value::List(list) => ELEMENT * list.len() as u64,
        Value::Map(map) => ELEMENT * map.len() as u64,
        _ => 0,
    }
}
