//! What each built-in function computes.

use std::cmp::Ordering;
use std::collections::HashSet;

use smol_str::{SmolStrBuilder, StrExt};

use super::{Builtin, EvalError, prose};
use crate::decimal::Total;
use crate::parsed::path::{self, Elsewhere, glob};
use crate::parsed::{email, shell, sql, url};
use crate::value::{REST, Time};
use crate::{Decimal, Text, Value, injection, jackknife, secrets, time};

impl Builtin {
    /// Its value for these operands. Pay [`Self::cost`] first: nothing here limits time or memory.
    pub fn apply(self, operands: &[&Value]) -> Result<Value, EvalError> {
        let value = match operands {
            [a] => self.unary(a),
            [a, b] => self.binary(a, b),
            _ => None,
        };
        value.filter(|value| !matches!(value, Value::Unreadable)).ok_or(EvalError)
    }

    fn unary(self, a: &Value) -> Option<Value> {
        use Value::{List, Map, Number, String};
        Some(match (self, a) {
            (Self::Negate, Number(a)) => Number(-*a),
            (Self::Abs, Number(a)) => Number(a.abs()),
            (Self::Range, Number(a)) if a.is_integer() => {
                let count = u32::try_from((*a).max(Decimal::ZERO).to_i64()?).ok()?;
                Value::list((0..count).map(|index| int(index as usize)))
            }

            (Self::Len, List(list)) => int(list.len()),
            (Self::Any, List(list)) => (count_true(list)? > 0).into(),
            (Self::All, List(list)) => (count_true(list)? == list.len()).into(),
            (Self::Sum, List(list)) => Number(sum(list)?),
            (Self::Min, List(list)) => extreme(list, Ordering::Less)?,
            (Self::Max, List(list)) => extreme(list, Ordering::Greater)?,
            (Self::Last, List(list)) => list.last()?.clone(),
            (Self::Distinct, List(list)) => distinct(list)?,

            (Self::Len, Map(map)) => int(map.len()),
            (Self::Keys, Map(map)) => Value::list(map.iter().map(|(key, _)| String(key.clone()))),
            (Self::Values, Map(map)) => Value::list(map.iter().map(|(_, value)| value.clone())),

            (Self::Len, String(text)) => int(text.chars().count()),
            (Self::ParseNumber, String(text)) => Number(Decimal::parse_padded(text).ok()?),
            (Self::ParseTime, String(text)) => {
                Value::Time(Time { seconds: time::parse(text)?, text: Some(text.clone()) }.into())
            }
            (Self::Lower, String(text)) if text.is_ascii() => String(text.to_ascii_lowercase_smolstr()),
            (Self::Lower, String(text)) => String(text.to_lowercase().into()),
            (Self::Upper, String(text)) => String(text.to_uppercase_smolstr()),
            (Self::Trim, String(text)) => text.trim().into(),

            (Self::PathName, String(text)) => path::name(text).into(),
            (Self::GlobStart, String(text)) => glob::split(text).0.into(),
            (Self::Url, String(text)) => url::parse(text).ok()?,
            (Self::Urls, String(text)) => Value::list(url::find(text).into_iter().map(Value::from)),
            (Self::Email, String(text)) => email::parse(text).ok()?,
            (Self::Shell, String(text)) => shell::parse(text).ok()?,
            (Self::Sql, String(text)) => sql::parse(text).ok()?,

            (Self::Numbers, String(text)) => Value::list(prose::numbers(text).into_iter().map(Number)),
            (Self::HasSecret, String(text)) => secrets::is_in(text).into(),
            (Self::LooksInjected, String(text)) => injection::looks_injected(text).into(),
            _ => return None,
        })
    }

    fn binary(self, a: &Value, b: &Value) -> Option<Value> {
        use Value::{List, Map, Number, Record, String, Time};
        Some(match (self, a, b) {
            (Self::Equal, ..) => occurs(a, std::slice::from_ref(b))?.into(),
            (Self::Less, ..) => compare(a, b)?.is_lt().into(),
            (Self::LessOrEqual, ..) => compare(a, b)?.is_le().into(),
            (Self::In, _, List(list)) => occurs(a, list)?.into(),
            (Self::In, String(key), Map(_)) => b.field(key).is_some().into(),

            (Self::Add, Number(a), Number(b)) => Number(a.checked_add(*b)?),
            (Self::Subtract, Number(a), Number(b)) => Number(a.checked_sub(*b)?),
            (Self::Multiply, Number(a), Number(b)) => Number(a.checked_mul(*b)?),
            (Self::Divide, Number(a), Number(b)) => Number(a.checked_div(*b)?),
            (Self::Remainder, Number(a), Number(b)) if a.is_integer() && b.is_integer() => Number(a.checked_rem(*b)?),
            (Self::Round, Number(a), Number(places)) => {
                // Beyond these bounds, more places change nothing.
                Number(a.round((*places).clamp((-100).into(), 100.into()).to_i64()?)?)
            }

            (Self::Add, Time(time), Number(duration)) | (Self::Add, Number(duration), Time(time)) => {
                Value::time(time.seconds.checked_add(*duration)?)
            }
            (Self::Subtract, Time(time), Number(duration)) => Value::time(time.seconds.checked_sub(*duration)?),
            (Self::Subtract, Time(a), Time(b)) => Number(a.seconds.checked_sub(b.seconds)?),

            (Self::Add, List(a), List(b)) => Value::list(a.iter().chain(b.iter()).cloned()),
            (Self::Zip, List(a), List(b)) if a.len() == b.len() => Value::list(a.iter().zip(b.iter()).map(pair)),
            (Self::Index, List(list), Number(index)) => list.get(usize::try_from(index.to_i64()?).ok()?)?.clone(),
            (Self::Index, Map(_), String(key)) => a.field(key)?.clone(),
            (Self::Field, Record(_), String(name)) => {
                a.field(name).or_else(|| a.field(REST)?.field(name)).cloned().unwrap_or_default()
            }
            (Self::Field | Self::DeclaredField, Map(_) | Record(_), String(name)) => {
                a.field(name).cloned().unwrap_or_default()
            }

            (Self::Add, String(a), String(b)) => String(join(a, b)),
            (Self::Split, String(a), String(b)) if !b.is_empty() => Value::list(a.split(b.as_str()).map(Value::from)),
            (Self::StartsWith, String(a), String(b)) => a.starts_with(b.as_str()).into(),
            (Self::EndsWith, String(a), String(b)) => a.ends_with(b.as_str()).into(),
            (Self::Contains, String(a), String(b)) => a.contains(b.as_str()).into(),

            (Self::Path, String(text), folder) => String(path::resolve(text, folder, &mut Elsewhere).ok()?),
            (Self::Under, String(a), String(b)) => path::below(a, b).is_some().into(),
            (Self::Below, String(a), String(b)) => path::below(a, b).map_or(Value::Null, Value::from),
            (Self::Glob, String(rest), String(pattern)) => glob::matches(Some(rest), pattern).ok()?.into(),
            (Self::Glob, Value::Null, String(pattern)) => glob::matches(None, pattern).ok()?.into(),
            (Self::InDomain, String(host), String(domain)) => url::in_domain(host, domain).ok()?.into(),

            (Self::ContainsWords, String(text), String(quote)) => prose::contains_words(text, quote).into(),
            (Self::Jackknife, List(list), Number(alpha)) => interval(list, *alpha)?,
            _ => return None,
        })
    }
}

fn int(count: usize) -> Value {
    Value::Number((count as i64).into())
}

fn join(a: &str, b: &str) -> Text {
    let mut joined = SmolStrBuilder::new();
    joined.push_str(a);
    joined.push_str(b);
    joined.finish()
}

fn pair((left, right): (&Value, &Value)) -> Value {
    Value::record([("left".into(), left.clone()), ("right".into(), right.clone())])
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => Some(a.cmp(b)),
        (Value::Time(a), Value::Time(b)) => Some(a.seconds.cmp(&b.seconds)),
        _ => None,
    }
}

/// Whether `needle` equals one of the elements, all of which must be readable.
fn occurs(needle: &Value, elements: &[Value]) -> Option<bool> {
    let mut elements = elements.iter();
    match needle {
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {
            elements.try_fold(false, |found, element| element.is_readable().then(|| found || needle == element))
        }
        Value::Time(_) => elements.try_fold(false, |found, element| {
            element.is_readable().then(|| found || compare(needle, element) == Some(Ordering::Equal))
        }),
        _ => {
            let wanted = key(needle)?;
            elements.try_fold(false, |found, element| Some((key(element)? == wanted) || found))
        }
    }
}

fn key(value: &Value) -> Option<Vec<u8>> {
    let mut key = Vec::new();
    value.write_key(&mut key).ok().map(|()| key)
}

fn count_true(list: &[Value]) -> Option<usize> {
    list.iter().map(|element| if let Value::Bool(value) = element { Some(usize::from(*value)) } else { None }).sum()
}

fn sum(list: &[Value]) -> Option<Decimal> {
    let mut total = Total::default();
    for element in list {
        let Value::Number(term) = element else { return None };
        total.add(*term);
    }
    total.get()
}

fn interval(list: &[Value], alpha: Decimal) -> Option<Value> {
    let numbers = list.iter().map(|element| if let Value::Number(number) = element { Some(*number) } else { None });
    let (low, high) = jackknife::interval(&numbers.collect::<Option<Vec<_>>>()?, alpha)?;
    Some(Value::record([("high".into(), high.into()), ("low".into(), low.into())]))
}

fn extreme(list: &[Value], better: Ordering) -> Option<Value> {
    let Some(first) = list.first() else { return Some(Value::Null) };
    list.iter().try_fold(first, |best, next| Some(if compare(next, best)? == better { next } else { best })).cloned()
}

fn distinct(list: &[Value]) -> Option<Value> {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for element in list {
        if seen.insert(key(element)?) {
            kept.push(element.clone());
        }
    }
    Some(Value::list(kept))
}
