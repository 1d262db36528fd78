//! Turns JSON text into a value in one pass, led by the shape.

use std::mem::discriminant;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use jiter::Peek;

use super::checked::Scope;
use super::misfit::{Cause, MisfitError, Segment, check_count};
use super::reader::Reader;
use super::{ListShape, NumberShape, Shape, StringShape};
use crate::json::{self, JsonError};
use crate::limits::MAX_JSON_VALUES;
use crate::value::Time;
use crate::{Decimal, Pattern, Text, Value, time};

pub(super) type Fit<T> = Result<T, MisfitError>;

/// The work that counts as one value.
pub(super) const WORK_PER_VALUE: u64 = 64;

/// How many of an enum's values a message lists.
const LISTED_VALUES: usize = 20;

impl Shape {
    /// The value of `json`, if it fits.
    pub fn decode(&self, json: &str) -> Result<Value, MisfitError> {
        Decoder::new(json, Manner::Strict).whole(self)
    }

    /// The value of `json` even if it does not fit, for a call that is known to have run. Bounds, enums and closedness
    /// are ignored, a part of the wrong kind is unreadable, a missing one is `null`, and of a repeated key the last counts.
    pub fn decode_leniently(&self, json: &str) -> Value {
        Decoder::new(json, Manner::Lenient).whole(self).unwrap_or(Value::Unreadable)
    }

    /// What the author of `json` wrote: as [`Self::decode_leniently`], but with no defaults and no part lost.
    pub fn decode_written(&self, json: &str) -> Value {
        Decoder::new(json, Manner::Written).whole(self).unwrap_or(Value::Unreadable)
    }

    /// `json` with each explicit `null` that reads as a default replaced by it, so that the tool gets what the rules
    /// saw. `None` if there is no such `null`, or if `json` does not fit.
    pub fn with_defaults(&self, json: &str) -> Option<String> {
        let mut decoder = Decoder::new(json, Manner::Strict);
        decoder.whole(self).ok().filter(|_| !decoder.defaulted.is_empty())?;
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (offset, default) in decoder.defaulted {
            rewritten += json.get(copied..offset)?;
            rewritten += &default.to_json();
            copied = offset + "null".len();
        }
        Some(rewritten + json.get(copied..)?)
    }

    /// Whether `null` fits.
    pub fn admits_null(&self) -> bool {
        matches!(self, Self::Json | Self::Optional(_)) || self.decode("null").is_ok()
    }
}

/// What becomes of JSON that does not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Strict,
    Lenient,
    Written,
}

/// A position in JSON text. Methods take the first byte of the value that they read.
pub(super) struct Decoder<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) manner: Manner,
    /// The arrays and objects that are open.
    pub(super) depth: usize,
    /// The checks that are open. Inside one, records become `json` objects.
    pub(super) checks: usize,
    /// The values that have been read, apart from the parameters of a call.
    pub(super) values: usize,
    pub(super) scope: Option<Box<Scope<'a>>>,
    /// The offset of each explicit `null` that read as a default, in order.
    pub(super) defaulted: Vec<(usize, &'a Value)>,
}

impl<'a> Decoder<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, manner: Manner) -> Self {
        Self { reader: Reader::new(text), manner, depth: 0, checks: 0, values: 0, scope: None, defaulted: Vec::new() }
    }

    pub(super) fn whole(&mut self, shape: &'a Shape) -> Fit<Value> {
        let peek = self.reader.peek()?;
        let value = self.value(shape, peek)?;
        self.reader.finish()?;
        Ok(value)
    }

    pub(super) fn is_strict(&self) -> bool {
        self.manner == Manner::Strict
    }

    pub(super) fn value(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Value> {
        self.count(1)?;
        let mut value = Value::Null;
        self.value_into(shape, peek, &mut value)?;
        Ok(value)
    }

    /// A value takes many times the memory of its text, so the size of an event is no bound on that.
    #[inline]
    pub(super) fn count(&mut self, values: usize) -> Fit<()> {
        self.values = self.values.saturating_add(values);
        // What was written has no defaults, and none of it may be lost.
        let is_past = self.values > MAX_JSON_VALUES && self.manner != Manner::Written;
        if is_past { Err(Cause::TooManyValues.into()) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn pay(&mut self, work: u64) -> Fit<()> {
        self.count((work / WORK_PER_VALUE) as usize)
    }

    /// Strings and numbers are built where they will lie, since moving a value that has just been written is slow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value_into(&mut self, shape: &'a Shape, peek: Peek, place: &mut Value) -> Fit<()> {
        const UNBOUNDED: &NumberShape =
            &NumberShape { integer: false, minimum: None, maximum: None, multiple_of: None };
        let bounds = match (shape, peek) {
            (Shape::String(_) | Shape::Json, Peek::String) => return self.string(shape, place),
            (Shape::Number(bounds), _) if peek.is_num() => bounds,
            (Shape::Json | Shape::Duration, _) if peek.is_num() => UNBOUNDED,
            _ => return self.other_value(shape, peek).map(|value| *place = value),
        };
        self.number(bounds, peek, place)
    }

    #[inline(never)]
    fn other_value(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Value> {
        match (shape, peek) {
            (Shape::Json | Shape::Optional(_), Peek::Null) => self.reader.word("null").map(|()| Value::Null),
            (Shape::Optional(inner), _) => self.value(inner, peek),
            (Shape::Json | Shape::Bool, Peek::True) => self.reader.word("true").map(|()| true.into()),
            (Shape::Json | Shape::Bool, Peek::False) => self.reader.word("false").map(|()| false.into()),
            (Shape::Time, Peek::String) => self.time(),
            (Shape::List(list), Peek::Array) => self.list(list),
            (Shape::Json, Peek::Array) => self.elements(|_| &Shape::Json),
            (Shape::Map(item), Peek::Object) => self.map(item),
            (Shape::Json, Peek::Object) => self.map(&Shape::Json),
            (Shape::Json, _) => Err(self.reader.malformed()),
            (Shape::Record(record), Peek::Object) => self.record(record),
            (Shape::OneOf(values), _) => self.one_of(values, peek),
            (Shape::Checked(check), _) => self.checked(check, peek),
            _ => self.other_kind(shape, peek),
        }
    }

    #[cold]
    fn other_kind(&mut self, shape: &Shape, peek: Peek) -> Fit<Value> {
        let kind = match shape {
            Shape::Bool => "`true` or `false`",
            Shape::Number(NumberShape { integer: true, .. }) => "an integer",
            Shape::Number(_) => "a number",
            Shape::Duration => "a number of seconds",
            Shape::String(_) | Shape::Time => "a string",
            Shape::List(_) => "an array",
            _ => "an object",
        };
        let written = if self.is_strict() { Value::Null } else { self.value(&Shape::Json, peek)? };
        self.misfit(Cause::Kind(kind), written)
    }

    /// Deals with a value of the wrong kind.
    fn misfit(&self, cause: Cause, written: Value) -> Fit<Value> {
        match self.manner {
            Manner::Strict => Err(cause.into()),
            Manner::Lenient => Ok(Value::Unreadable),
            Manner::Written => Ok(written),
        }
    }

    // Without optimisation, what is inlined only swells each frame of the recursion.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn string(&mut self, shape: &Shape, place: &mut Value) -> Fit<()> {
        let text = self.reader.string()?;
        if let (Shape::String(bounds), Manner::Strict) = (shape, self.manner) {
            bounds.check(&text, |work| self.pay(work))?;
        }
        if text.len() <= Text::INLINE_CAP {
            // Unlike `new`, this is compiled into its caller.
            put(place, Value::String(Text::new_inline(&text)));
        } else {
            put(place, Value::String(Text::new(text)));
        }
        Ok(())
    }

    fn time(&mut self) -> Fit<Value> {
        let text = Text::from(self.reader.string()?);
        match time::parse(&text) {
            Some(seconds) => Ok(Value::Time(Arc::new(Time { seconds, text: Some(text) }))),
            None => self.misfit(Cause::Kind("an ISO 8601 date or date-time"), Value::String(text)),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&mut self, bounds: &NumberShape, peek: Peek, place: &mut Value) -> Fit<()> {
        let spelling = self.reader.number()?;
        let number = spelling.value().ok();
        put(place, number.map_or(Value::Unreadable, Value::Number));
        if bounds.integer && !spelling.is_integer() {
            return self.misfit(Cause::Kind("an integer"), place.clone()).map(|value| *place = value);
        }
        match number {
            _ if !self.is_strict() => Ok(()),
            Some(number) => bounds.check(number),
            None => bounds.check_out_of_range(peek == Peek::Minus),
        }
    }

    fn one_of(&mut self, values: &[Value], peek: Peek) -> Fit<Value> {
        let value = self.value(&Shape::Json, peek)?;
        let has_listed_kind = || values.iter().any(|listed| discriminant(listed) == discriminant(&value));
        if values.contains(&value) || (!self.is_strict() && has_listed_kind()) {
            return Ok(value);
        }
        let mut listed: Vec<_> = values.iter().take(LISTED_VALUES).map(Value::to_json).collect();
        listed.extend((values.len() > LISTED_VALUES).then(|| "…".to_owned()));
        self.misfit(if values.is_empty() { Cause::Forbidden } else { Cause::NotListed(listed.join(", ")) }, value)
    }

    fn list(&mut self, list: &'a ListShape) -> Fit<Value> {
        if list.unique && self.is_strict() {
            self.check_unique()?;
        }
        let value = self.elements(|_| &list.item)?;
        if let (Value::List(items), Manner::Strict) = (&value, self.manner) {
            check_count(items.len(), list.min_items, list.max_items, "elements")?;
        }
        Ok(value)
    }

    /// Compares elements as they were written, since decoding drops fields and adds defaults.
    fn check_unique(&mut self) -> Fit<()> {
        let start = self.reader;
        if let Value::List(items) = self.elements(|_| &Shape::Json)? {
            let mut seen = HashSet::with_capacity(items.len());
            for item in items.iter() {
                let mut key = Vec::new();
                item.write_key(&mut key).map_err(|_| Cause::Undecidable)?;
                if !seen.insert(key) {
                    return Err(Cause::RepeatedElement.into());
                }
            }
        }
        self.reader = start;
        Ok(())
    }

    pub(super) fn elements(&mut self, shape_at: impl Fn(usize) -> &'a Shape) -> Fit<Value> {
        self.enter()?;
        let mut items = Vec::new();
        let mut next = self.reader.first_element()?;
        while let Some(peek) = next {
            let index = items.len();
            items.push(self.value(shape_at(index), peek).map_err(|error| error.under(Segment::Element(index)))?);
            next = self.reader.next_element()?;
        }
        self.depth -= 1;
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, item: &'a Shape) -> Fit<Value> {
        self.enter()?;
        let mut entries = Vec::new();
        while let Some(key) = self.reader.key(entries.is_empty())?.map(Text::new) {
            let peek = self.reader.peek()?;
            entries.push((key, self.value(item, peek).map_err(|error| error.under(Segment::Member))?));
        }
        self.depth -= 1;
        self.sort_entries(&mut entries)?;
        Ok(Value::Map(entries.into()))
    }

    /// Sorts by key, and deals with a repeated one.
    pub(super) fn sort_entries(&self, entries: &mut Vec<(Text, Value)>) -> Fit<()> {
        entries.reverse();
        entries.sort_by(|(left, _), (right, _)| left.cmp(right));
        let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) else { return Ok(()) };
        if self.is_strict() {
            return Err(JsonError::repeated_key(&pair[0].0, self.reader.offset).into());
        }
        entries.dedup_by(|(earlier, _), (later, _)| earlier == later);
        Ok(())
    }

    #[inline]
    pub(super) fn enter(&mut self) -> Fit<()> {
        self.depth = json::deeper(self.depth, self.reader.offset)?;
        Ok(())
    }
}

/// An assignment would drop the old value first, and so have to set the new one aside meanwhile.
#[inline(always)]
fn put(place: &mut Value, value: Value) {
    let old = std::mem::replace(place, value);
    if matches!(old, Value::Null) {
        std::mem::forget(old)
    }
}

impl NumberShape {
    #[inline(always)]
    pub(super) fn check(&self, number: Decimal) -> Fit<()> {
        let cause = match (self.minimum, self.maximum, self.multiple_of) {
            (Some(min), ..) if number < min.value || (min.exclusive && number == min.value) => Cause::Minimum(min),
            (_, Some(max), _) if number > max.value || (max.exclusive && number == max.value) => Cause::Maximum(max),
            (.., Some(step)) if number.units().checked_rem(step.units()) != Some(0) => Cause::Multiple(step),
            _ => return Ok(()),
        };
        Err(cause.into())
    }

    fn check_out_of_range(&self, negative: bool) -> Fit<()> {
        let cause = match (self.minimum, self.maximum, self.multiple_of) {
            (Some(min), ..) if negative => Cause::Minimum(min),
            (_, Some(max), _) if !negative => Cause::Maximum(max),
            (.., Some(_)) => Cause::Undecidable,
            _ => return Ok(()),
        };
        Err(cause.into())
    }
}

impl StringShape {
    /// `pay` is given the work of the pattern, if there is one.
    #[inline]
    pub(super) fn check(&self, text: &str, pay: impl FnOnce(u64) -> Fit<()>) -> Fit<()> {
        if self.min_length > 0 || self.max_length.is_some() {
            check_count(text.chars().count(), self.min_length, self.max_length, "characters")?;
        }
        self.pattern.as_ref().map_or(Ok(()), |pattern| check_match(pattern, text, pay))
    }
}

#[inline(never)]
fn check_match(pattern: &Pattern, text: &str, pay: impl FnOnce(u64) -> Fit<()>) -> Fit<()> {
    pay(pattern.cost(text))?;
    let is_match = pattern.is_match(text).map_err(|_| Cause::Undecidable)?;
    if is_match { Ok(()) } else { Err(Cause::Pattern(pattern.source().to_owned()).into()) }
}
