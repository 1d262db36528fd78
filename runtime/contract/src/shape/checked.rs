//! Checks that read the same text more than once: unions, negations, and shapes that contain themselves.

use foldhash::HashMap;
use jiter::Peek;

use super::decode::{Decoder, Fit, Manner};
use super::misfit::{Cause, Segment, check_count};
use super::reader::Reader;
use super::{Check, Members, Shape};
use crate::limits::MAX_NESTED_CHECKS;
use crate::{Text, Value, json};

/// The definitions in force.
pub(super) struct Scope<'a> {
    definitions: &'a [Shape],
    /// By definition and offset. Without it, a union that contains itself takes time exponential in the nesting.
    outcomes: HashMap<(usize, usize), Fit<Reading<'a>>>,
}

/// A position to go back to.
pub(super) struct Mark<'a> {
    reader: Reader<'a>,
    depth: usize,
    defaulted: usize,
}

/// A value that fitted, and what reading it did.
#[derive(Clone)]
struct Reading<'a> {
    value: Value,
    end: Reader<'a>,
    defaulted: Vec<(usize, &'a Value)>,
}

impl<'a> Decoder<'a> {
    pub(super) fn checked(&mut self, check: &'a Check, peek: Peek) -> Fit<Value> {
        if !self.is_strict() {
            return self.checked_leniently(check, peek);
        }
        if self.checks >= MAX_NESTED_CHECKS {
            return Err(Cause::Undecidable.into());
        }
        self.checks += 1;
        let outcome = match (check, peek) {
            (Check::AnyOf(shapes), _) => self.alternatives(shapes, false, peek),
            (Check::ExactlyOne(shapes), _) => self.alternatives(shapes, true, peek),
            (Check::AllOf(shapes), _) => self.all_of(shapes, peek),
            (Check::Not(shape), _) => self.not(shape, peek),
            (Check::Tuple { leading, rest }, Peek::Array) => self.elements(|index| leading.get(index).unwrap_or(rest)),
            (Check::Contains { item, at_least, at_most }, Peek::Array) => self.contains(item, *at_least, *at_most),
            (Check::Tuple { .. } | Check::Contains { .. }, _) => Err(Cause::Kind("an array").into()),
            (Check::Members(members), Peek::Object) => self.members(members),
            (Check::Members(_), _) => Err(Cause::Kind("an object").into()),
            (Check::Scope { definitions, root }, _) => self.scoped(definitions, root, peek),
            (Check::Defined(definition), _) => self.defined(*definition, peek),
        };
        self.checks -= 1;
        outcome
    }

    fn checked_leniently(&mut self, check: &'a Check, peek: Peek) -> Fit<Value> {
        if self.manner == Manner::Lenient {
            let start = self.mark();
            self.manner = Manner::Strict;
            let outcome = self.checked(check, peek);
            self.manner = Manner::Lenient;
            if outcome.is_ok() {
                return outcome;
            }
            self.rewind(&start);
        }
        self.value(&Shape::Json, peek)
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark<'a> {
        Mark { reader: self.reader, depth: self.depth, defaulted: self.defaulted.len() }
    }

    fn rewind(&mut self, mark: &Mark<'a>) {
        (self.reader, self.depth) = (mark.reader, mark.depth);
        self.defaulted.truncate(mark.defaulted);
    }

    /// Reads the next value without moving on.
    fn look(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Reading<'a>> {
        let start = self.mark();
        let reading = self.value(shape, peek).map(|value| Reading {
            value,
            end: self.reader,
            defaulted: self.defaulted.split_off(start.defaulted),
        });
        self.rewind(&start);
        reading
    }

    fn attempt(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Option<Reading<'a>>> {
        unless_final(self.look(shape, peek))
    }

    fn accept(&mut self, reading: Reading<'a>) -> Value {
        self.reader = reading.end;
        self.defaulted.extend(reading.defaulted);
        reading.value
    }

    /// Checks the value that began at `start`, and has just been read, against further shapes.
    pub(super) fn also(&mut self, shapes: &'a [Shape], start: &Mark<'a>, peek: Peek) -> Fit<()> {
        let end = std::mem::replace(&mut self.reader, start.reader);
        shapes.iter().try_for_each(|shape| self.look(shape, peek).map(drop))?;
        self.reader = end;
        Ok(())
    }

    /// Whether other text fits, under the definitions in force here.
    pub(super) fn fits_text(&mut self, shape: &'a Shape, text: &str) -> Fit<bool> {
        let scope = self.scope.as_ref().map(|scope| Scope::new(scope.definitions));
        let mut decoder =
            Decoder { scope, checks: self.checks, values: self.values, ..Decoder::new(text, Manner::Strict) };
        let outcome = decoder.whole(shape);
        self.values = decoder.values;
        Ok(unless_final(outcome)?.is_some())
    }

    fn alternatives(&mut self, shapes: &'a [Shape], exclusive: bool, peek: Peek) -> Fit<Value> {
        if let [only] = shapes {
            return self.value(only, peek);
        }
        let mut fitting = None;
        for shape in shapes {
            match self.attempt(shape, peek)? {
                Some(reading) if !exclusive => return Ok(self.accept(reading)),
                Some(_) if fitting.is_some() => return Err(Cause::SeveralAlternatives.into()),
                Some(reading) => fitting = Some(reading),
                None => {}
            }
        }
        fitting.map(|reading| self.accept(reading)).ok_or_else(|| Cause::NoAlternative.into())
    }

    fn all_of(&mut self, shapes: &'a [Shape], peek: Peek) -> Fit<Value> {
        let (first, others) = shapes.split_first().unwrap_or((&Shape::Json, &[]));
        let start = self.mark();
        let value = self.value(first, peek)?;
        self.also(others, &start, peek)?;
        Ok(value)
    }

    fn not(&mut self, shape: &'a Shape, peek: Peek) -> Fit<Value> {
        match self.attempt(shape, peek)? {
            Some(_) => Err(Cause::Forbidden.into()),
            None => self.value(&Shape::Json, peek),
        }
    }

    fn contains(&mut self, item: &'a Shape, at_least: usize, at_most: Option<usize>) -> Fit<Value> {
        self.enter()?;
        let (mut items, mut fitting) = (Vec::new(), 0);
        let mut next = self.reader.first_element()?;
        while let Some(peek) = next {
            fitting += usize::from(self.attempt(item, peek)?.is_some());
            items.push(self.value(&Shape::Json, peek)?);
            next = self.reader.next_element()?;
        }
        self.depth -= 1;
        check_count(fitting, at_least, at_most, "elements of the form that its schema asks for")?;
        Ok(Value::List(items.into()))
    }

    fn members(&mut self, members: &'a Members) -> Fit<Value> {
        self.enter()?;
        let mut entries = Vec::new();
        while let Some(key) = self.reader.key(entries.is_empty())?.map(Text::new) {
            let value = self.member(members, &key)?;
            entries.push((key, value));
        }
        self.depth -= 1;
        self.sort_entries(&mut entries)?;
        check_count(entries.len(), members.at_least, members.at_most, "fields")?;
        Ok(Value::Map(entries.into()))
    }

    fn member(&mut self, members: &'a Members, key: &Text) -> Fit<Value> {
        let mut shapes = Vec::new();
        for (pattern, shape) in &members.patterns {
            self.pay(pattern.cost(key))?;
            if pattern.is_match(key).map_err(|_| Cause::Undecidable)? {
                shapes.push(shape);
            }
        }
        if shapes.is_empty() && members.declared.binary_search(key).is_err() {
            shapes.push(&members.others);
        }
        if !self.fits_text(&members.keys, &json::quote(key))? {
            return Err(Cause::Undeclared(key.clone()).into());
        }
        let peek = self.reader.peek()?;
        let mut first = None;
        for shape in shapes {
            first.get_or_insert(self.look(shape, peek).map_err(|error| error.under(Segment::Member))?);
        }
        match first {
            Some(reading) => Ok(self.accept(reading)),
            None => self.value(&Shape::Json, peek),
        }
    }

    fn scoped(&mut self, definitions: &'a [Shape], root: &'a Shape, peek: Peek) -> Fit<Value> {
        let outer = self.scope.replace(Scope::new(definitions));
        let outcome = self.value(root, peek);
        self.scope = outer;
        outcome
    }

    fn defined(&mut self, definition: usize, peek: Peek) -> Fit<Value> {
        let key = (definition, self.reader.offset);
        let scope = self.scope.as_ref().ok_or(Cause::Undecidable)?;
        let shape = scope.definitions.get(definition).ok_or(Cause::Undecidable)?;
        let outcome = scope.outcomes.get(&key).cloned().unwrap_or_else(|| self.look(shape, peek));
        if let Some(scope) = &mut self.scope {
            scope.outcomes.entry(key).or_insert_with(|| outcome.clone());
        }
        outcome.map(|reading| self.accept(reading))
    }
}

impl<'a> Scope<'a> {
    fn new(definitions: &'a [Shape]) -> Box<Self> {
        Box::new(Self { definitions, outcomes: HashMap::default() })
    }
}

/// `None` for a misfit that leaves other shapes to try.
fn unless_final<T>(outcome: Fit<T>) -> Fit<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_final() => Err(error),
        Err(_) => Ok(None),
    }
}
