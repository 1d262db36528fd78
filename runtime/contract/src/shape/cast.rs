//! Reads a `json` value as a shape, where a rule needs a type.

use std::sync::Arc;

use super::decode::{Decoder, Manner, WORK_PER_VALUE};
use super::record::as_json;
use super::{Extra, RecordShape, Shape};
use crate::builtin::EvalError;
use crate::limits::MAX_HOST_WORK;
use crate::value::Time;
use crate::{Text, Value, time};

impl Shape {
    /// What decoding would have made of a `json` value under this shape.
    pub fn cast(&self, value: &Value) -> Result<Value, EvalError> {
        self.cast_counting(value, &mut 0)
    }

    /// As [`Self::cast`], and adds to `work` what the shape costs beyond the value's own size. Once that is past
    /// [`MAX_HOST_WORK`] it fails, which then says nothing of whether the value fits.
    pub fn cast_counting(&self, value: &Value, work: &mut u64) -> Result<Value, EvalError> {
        let as_it_is = |fits: bool| if fits { Ok(value.clone()) } else { Err(EvalError) };
        match (self, value) {
            (_, Value::Unreadable) => Err(EvalError),
            (Self::Json, _)
            | (Self::Optional(_), Value::Null)
            | (Self::Bool, Value::Bool(_))
            | (Self::Duration, Value::Number(_))
            | (Self::Time, Value::Time(_)) => Ok(value.clone()),
            (Self::Optional(inner), _) => inner.cast_counting(value, work),
            (Self::Number(bounds), Value::Number(number)) => {
                as_it_is((!bounds.integer || number.is_integer()) && bounds.check(*number).is_ok())
            }
            (Self::String(bounds), Value::String(text)) if bounds.pattern.is_none() => {
                as_it_is(bounds.check(text, |_| Ok(())).is_ok())
            }
            (Self::Time, Value::String(text)) => {
                let seconds = time::parse(text).ok_or(EvalError)?;
                Ok(Value::Time(Arc::new(Time { seconds, text: Some(text.clone()) })))
            }
            (Self::OneOf(values), _) => as_it_is(values.contains(value)),
            (Self::List(list), Value::List(items)) if !list.unique => {
                as_it_is((list.min_items..=list.max_items.unwrap_or(usize::MAX)).contains(&items.len()))?;
                items.iter().map(|item| list.item.cast_part(item, work)).collect::<Result<_, _>>().map(Value::List)
            }
            (Self::Map(item), Value::Map(entries)) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), item.cast_part(value, work)?)));
                entries.collect::<Result<_, _>>().map(Value::Map)
            }
            (Self::Record(record), Value::Map(entries)) if record.conditions.is_empty() => record.cast(entries, work),
            (Self::Map(_) | Self::Record(_), Value::Record(_)) => self.cast_counting(&as_json(value), work),
            (Self::String(_), Value::String(_)) | (Self::List(_) | Self::Record(_) | Self::Checked(_), _)
                if value.is_readable() =>
            {
                let json = value.to_json();
                let mut decoder = Decoder::new(&json, Manner::Strict);
                let decoded = decoder.whole(self);
                pay(work, decoder.values)?;
                decoded.map_err(|_| EvalError)
            }
            _ => Err(EvalError),
        }
    }

    /// A part that stays `json` is not read yet, so it may be unreadable.
    fn cast_part(&self, value: &Value, work: &mut u64) -> Result<Value, EvalError> {
        if matches!(self, Self::Json) { Ok(value.clone()) } else { self.cast_counting(value, work) }
    }
}

impl RecordShape {
    fn cast(&self, entries: &[(Text, Value)], work: &mut u64) -> Result<Value, EvalError> {
        pay(work, self.fields.len().saturating_sub(entries.len()))?;
        let mut slots = vec![Value::Null; self.fields.len()];
        let mut extras = Vec::new();
        for (key, value) in entries {
            if let Some(slot) = self.position(key) {
                slots[slot] = value.clone();
                continue;
            }
            self.check_undeclared(key).map_err(|_| EvalError)?;
            if self.extra == Extra::Keep && *value != Value::Null {
                extras.push((key.clone(), value.clone()));
            }
        }
        for (field, slot) in self.fields.iter().zip(&mut slots) {
            *slot = match (&field.default, &*slot) {
                (Some(default), Value::Null) => default.clone(),
                (_, value) => field.shape.cast_part(value, work)?,
            };
        }
        slots.push(if extras.is_empty() { Value::Null } else { Value::Map(extras.into()) });
        Ok(self.assemble(&slots))
    }
}

fn pay(work: &mut u64, values: usize) -> Result<(), EvalError> {
    *work = work.saturating_add(WORK_PER_VALUE.saturating_mul(values as u64));
    if *work > MAX_HOST_WORK { Err(EvalError) } else { Ok(()) }
}
