//! Turns JSON text into a value in one pass, led by the shape.

use std::mem::discriminant;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use jiter::{Jiter, Peek};

use super::checked::Scope;
use super::misfit::{Cause, MisfitError, Segment, check_count};
use super::{ListShape, NumberShape, Shape, StringShape};
use crate::decimal::is_integer_text;
use crate::json::{self, JsonError};
use crate::value::Time;
use crate::{Decimal, Text, Value, time};

pub(super) type Fit<T> = Result<T, MisfitError>;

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
    pub(super) text: &'a str,
    pub(super) jiter: Jiter<'a>,
    pub(super) manner: Manner,
    /// The arrays and objects that are open.
    pub(super) depth: usize,
    /// The checks that are open. Inside one, records become `json` objects.
    pub(super) checks: usize,
    pub(super) scope: Option<Box<Scope<'a>>>,
    /// The offset of each explicit `null` that read as a default, in order.
    pub(super) defaulted: Vec<(usize, &'a Value)>,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(text: &'a str, manner: Manner) -> Self {
        let jiter = Jiter::new(text.as_bytes());
        Self { text, jiter, manner, depth: 0, checks: 0, scope: None, defaulted: Vec::new() }
    }

    pub(super) fn whole(&mut self, shape: &'a Shape) -> Fit<Value> {
        let peek = self.jiter.peek()?;
        let value = self.value(shape, peek)?;
        self.jiter.finish()?;
        Ok(value)
    }

    pub(super) fn is_strict(&self) -> bool {
        self.manner == Manner::Strict
    }

    pub(super) fn value(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Value> {
        match (shape, peek) {
            (Shape::Json | Shape::Optional(_), Peek::Null) => self.null(),
            (Shape::Optional(inner), _) => self.value(inner, peek),
            (Shape::String(bounds), Peek::String) => self.string(Some(bounds)),
            (Shape::Json, Peek::String) => self.string(None),
            (Shape::Json | Shape::Bool, Peek::True | Peek::False) => self.bool(peek),
            (Shape::Number(bounds), _) if peek.is_num() => self.number(bounds, peek),
            (Shape::Duration, _) if peek.is_num() => self.number(&NumberShape::default(), peek),
            (Shape::Time, Peek::String) => self.time(),
            (Shape::List(list), Peek::Array) => self.list(list),
            (Shape::Json, Peek::Array) => self.elements(|_| &Shape::Json),
            (Shape::Map(item), Peek::Object) => self.map(item),
            (Shape::Json, Peek::Object) => self.map(&Shape::Json),
            (Shape::Json, _) => self.number(&NumberShape::default(), peek),
            (Shape::Record(record), Peek::Object) => self.record(record),
            (Shape::OneOf(values), _) => self.one_of(values, peek),
            (Shape::Checked(check), _) => self.checked(check, peek),
            _ => self.other_kind(shape, peek),
        }
    }

    pub(super) fn null(&mut self) -> Fit<Value> {
        self.jiter.known_null()?;
        Ok(Value::Null)
    }

    fn bool(&mut self, peek: Peek) -> Fit<Value> {
        Ok(Value::Bool(self.jiter.known_bool(peek)?))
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

    fn string(&mut self, bounds: Option<&StringShape>) -> Fit<Value> {
        let bounds = bounds.filter(|_| self.is_strict());
        let text = self.jiter.known_str()?;
        bounds.map_or(Ok(()), |bounds| bounds.check(text))?;
        Ok(Value::String(text.into()))
    }

    fn time(&mut self) -> Fit<Value> {
        let text = Text::from(self.jiter.known_str()?);
        match time::parse(&text) {
            Some(seconds) => Ok(Value::Time(Arc::new(Time { seconds, text: Some(text) }))),
            None => self.misfit(Cause::Kind("an ISO 8601 date or date-time"), Value::String(text)),
        }
    }

    fn number(&mut self, bounds: &NumberShape, peek: Peek) -> Fit<Value> {
        let start = self.jiter.current_index();
        self.jiter.known_number_bytes(peek)?;
        let text = &self.text[start..self.jiter.current_index()];
        let number = Decimal::parse(text).ok();
        let value = number.map_or(Value::Unreadable, Value::Number);
        if bounds.integer && !is_integer_text(text) {
            return self.misfit(Cause::Kind("an integer"), value);
        }
        match number {
            _ if !self.is_strict() => {}
            Some(number) => bounds.check(number)?,
            None => bounds.check_out_of_range(peek == Peek::Minus)?,
        }
        Ok(value)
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
        let start = self.jiter.clone();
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
        self.jiter = start;
        Ok(())
    }

    pub(super) fn elements(&mut self, shape_at: impl Fn(usize) -> &'a Shape) -> Fit<Value> {
        self.enter()?;
        let mut items = Vec::new();
        let mut next = self.jiter.known_array()?;
        while let Some(peek) = next {
            let index = items.len();
            items.push(self.value(shape_at(index), peek).map_err(|error| error.under(Segment::Element(index)))?);
            next = self.jiter.array_step()?;
        }
        self.depth -= 1;
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, item: &'a Shape) -> Fit<Value> {
        self.enter()?;
        let mut entries = Vec::new();
        let mut next = self.jiter.known_object()?.map(Text::from);
        while let Some(key) = next {
            let peek = self.jiter.peek()?;
            entries.push((key, self.value(item, peek).map_err(|error| error.under(Segment::Member))?));
            next = self.jiter.next_key()?.map(Text::from);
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
            return Err(JsonError::repeated_key(&pair[0].0, self.jiter.current_index()).into());
        }
        entries.dedup_by(|(earlier, _), (later, _)| earlier == later);
        Ok(())
    }

    pub(super) fn enter(&mut self) -> Fit<()> {
        self.depth = json::deeper(self.depth, self.jiter.current_index())?;
        Ok(())
    }
}

impl NumberShape {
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
    pub(super) fn check(&self, text: &str) -> Fit<()> {
        if self.min_length > 0 || self.max_length.is_some() {
            check_count(text.chars().count(), self.min_length, self.max_length, "characters")?;
        }
        match &self.pattern {
            Some(pattern) if !pattern.is_match(text).map_err(|_| Cause::Undecidable)? => {
                Err(Cause::Pattern(pattern.source().to_owned()).into())
            }
            _ => Ok(()),
        }
    }
}
