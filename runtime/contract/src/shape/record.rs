//! Objects with declared fields. A call's arguments go straight from the text into one slot per field.

use jiter::Peek;
use smallvec::SmallVec;

use super::decode::{Decoder, Fit, Manner};
use super::misfit::{Cause, MisfitError, Segment};
use super::{Extra, FieldShape, RecordShape, Shape};
use crate::json::JsonError;
use crate::value::REST;
use crate::{Text, Value};

/// Up to this many fields, a scan that compares lengths first beats a binary search.
const SCANNED_FIELDS: usize = 12;

/// By field, whether it was written. It may be longer than there are fields.
type Presence = SmallVec<[bool; 32]>;

impl RecordShape {
    /// Appends one value per field to `slots`, then the map of kept extras or `null`. On a misfit it appends nothing.
    pub fn decode_slots(&self, json: &str, slots: &mut Vec<Value>) -> Result<(), MisfitError> {
        let base = slots.len();
        slots.extend((0..self.fields.len() + 1).map(|_| Value::Null));
        let decoded = Decoder::new(json, Manner::Strict).whole_record(self, &mut slots[base..]);
        decoded.inspect_err(|_| slots.truncate(base))
    }

    /// The record that these slots hold.
    pub fn assemble(&self, slots: &[Value]) -> Value {
        let names = self.fields.iter().map(|field| field.name.clone()).chain([Text::new_static(REST)]);
        Value::record(names.zip(slots.iter().cloned()))
    }

    /// Appends the slots of a record. Every part of what is no record is unreadable.
    pub fn disassemble(&self, record: &Value, slots: &mut Vec<Value>) {
        let names = self.fields.iter().map(|field| field.name.as_str()).chain([REST]);
        slots.extend(names.map(|name| match record {
            Value::Record(_) => record.field(name).cloned().unwrap_or_default(),
            _ => Value::Unreadable,
        }));
    }

    #[inline(always)]
    pub(super) fn position(&self, key: &str) -> Option<usize> {
        if self.fields.len() <= SCANNED_FIELDS {
            self.fields.iter().position(|field| field.name == key)
        } else {
            self.fields.binary_search_by(|field| field.name.as_str().cmp(key)).ok()
        }
    }

    pub(super) fn check_undeclared(&self, key: &str) -> Fit<()> {
        match self.extra {
            Extra::Refuse => Err(Cause::Undeclared(key.into()).into()),
            // A server that folds case would read this key in place of the one that the rules saw.
            Extra::Keep => match self.fields.iter().find(|field| equal_but_for_case(&field.name, key)) {
                Some(field) => Err(Cause::CaseVariant(field.name.clone()).into()),
                None => Ok(()),
            },
            Extra::Drop => Ok(()),
        }
    }
}

fn equal_but_for_case(left: &str, right: &str) -> bool {
    // Upper case first, so that `ſ` meets `s` as it does in Go's decoder.
    fn fold(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
    }
    if left.is_ascii() && right.is_ascii() { left.eq_ignore_ascii_case(right) } else { fold(left).eq(fold(right)) }
}

impl<'a> Decoder<'a> {
    #[inline]
    fn whole_record(&mut self, record: &'a RecordShape, slots: &mut [Value]) -> Fit<()> {
        if self.reader.peek()? != Peek::Object {
            return Err(Cause::Kind("an object").into());
        }
        self.fill(record, slots, &mut Presence::from_buf([false; _]))?;
        self.reader.finish()
    }

    pub(super) fn record(&mut self, record: &'a RecordShape) -> Fit<Value> {
        self.count(record.fields.len())?;
        let (mut slots, mut present) = (vec![Value::Null; record.fields.len() + 1], Presence::new());
        self.fill(record, &mut slots, &mut present)?;
        Ok(if self.checks == 0 { record.assemble(&slots) } else { json_object(record, slots, &present) })
    }

    /// Reads an object into slots that are all `null`, and marks the fields that were written. None is marked yet.
    fn fill(&mut self, record: &'a RecordShape, slots: &mut [Value], present: &mut Presence) -> Fit<()> {
        let start = self.mark();
        self.enter()?;
        if present.len() < record.fields.len() {
            present.resize(record.fields.len(), false);
        }
        let (present, mut extras, mut is_first) = (present.as_mut_slice(), Vec::new(), true);
        while let Some(key) = self.reader.key(std::mem::take(&mut is_first))? {
            let Some(slot) = record.position(&key) else {
                self.extra(record, Text::new(key), &mut extras)?;
                continue;
            };
            let field = &record.fields[slot];
            if std::mem::replace(&mut present[slot], true) && self.is_strict() {
                return Err(JsonError::repeated_key(&field.name, self.reader.offset).into());
            }
            self.field(field, &mut slots[slot]).map_err(|error| error.under(Segment::Field(field.name.clone())))?;
        }
        self.depth -= 1;
        for ((field, slot), _) in record.fields.iter().zip(&mut *slots).zip(present).filter(|(_, present)| !**present) {
            *slot = self.absent(field).map_err(|error| error.under(Segment::Field(field.name.clone())))?;
        }
        if !extras.is_empty() {
            slots[record.fields.len()] = self.rest(extras)?;
        }
        if !record.conditions.is_empty() && self.is_strict() {
            self.also(&record.conditions, &start, Peek::Object)?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field(&mut self, field: &'a FieldShape, slot: &mut Value) -> Fit<()> {
        let peek = self.reader.peek()?;
        if peek != Peek::Null {
            let shape = if let Shape::Optional(inner) = &field.shape { inner } else { &field.shape };
            return self.value_into(shape, peek, slot);
        }
        self.defaulted.extend(field.default.iter().map(|default| (self.reader.offset, default)));
        self.reader.word("null")?;
        self.absent(field).map(|value| *slot = value)
    }

    #[inline(never)]
    fn absent(&mut self, field: &'a FieldShape) -> Fit<Value> {
        match (&field.default, &field.shape) {
            _ if self.manner == Manner::Written => Ok(Value::Null),
            (Some(default), _) if self.checks == 0 => Ok(default.clone()),
            (Some(default), _) => self.pay(default.weight() as u64).map(|()| as_json(default)),
            (None, Shape::Json | Shape::Optional(_)) => Ok(Value::Null),
            (None, shape) if !self.is_strict() || self.fits_text(shape, "null")? => Ok(Value::Null),
            _ => Err(Cause::Missing.into()),
        }
    }

    #[inline(never)]
    fn extra(&mut self, record: &RecordShape, key: Text, extras: &mut Vec<(Text, Value)>) -> Fit<()> {
        if self.is_strict() {
            record.check_undeclared(&key)?;
        }
        let peek = self.reader.peek()?;
        let value = match (record.extra, self.checks, self.manner) {
            (Extra::Drop, 0, Manner::Strict) => self.reader.skip(peek, self.depth).map(|()| Value::Null),
            (Extra::Drop, 0, Manner::Lenient) => self.value(&Shape::Json, peek).map(|_| Value::Null),
            _ => self.value(&Shape::Json, peek),
        };
        extras.push((key, value.map_err(|error| error.under(Segment::Member))?));
        Ok(())
    }

    #[inline(never)]
    fn rest(&self, mut extras: Vec<(Text, Value)>) -> Fit<Value> {
        self.sort_entries(&mut extras)?;
        if self.checks == 0 {
            extras.retain(|(_, value)| *value != Value::Null);
        }
        Ok(if extras.is_empty() { Value::Null } else { Value::Map(extras.into()) })
    }
}

/// The object as it was written, with defaults added.
fn json_object(record: &RecordShape, mut slots: Vec<Value>, present: &[bool]) -> Value {
    let mut entries = match slots.pop() {
        Some(Value::Map(extras)) => extras.to_vec(),
        _ => Vec::new(),
    };
    let fields = record.fields.iter().zip(slots).zip(present);
    let fields = fields.filter(|((_, value), present)| **present || *value != Value::Null);
    entries.extend(fields.map(|((field, value), _)| (field.name.clone(), value)));
    Value::map(entries)
}

/// A decoded value with its records as `json` objects.
pub(super) fn as_json(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(as_json)),
        Value::Map(entries) => Value::map(entries.iter().map(|(key, value)| (key.clone(), as_json(value)))),
        Value::Record(fields) => Value::map(fields.iter().flat_map(|(name, value)| match value {
            Value::Map(extras) if name == REST => extras.to_vec(),
            _ => vec![(name.clone(), as_json(value))],
        })),
        _ => value.clone(),
    }
}
