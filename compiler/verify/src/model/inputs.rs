//! What signatures say about inputs, and what a cast asks of a `json` value.

use aura_contract::shape::{Check, Extra, FieldShape, NumberShape, StringShape};
use aura_contract::{Builtin, Decimal, Shape, Value};
use aura_ir::Type;

use super::evaluate::Evaluated;
use super::value::{Datum, Kind, Part, Place, Root};
use super::world::Rules;
use crate::smt::{Model, Term};
use crate::strings::StringTest;

/// No date that can be spelt, and no clock, is further from 1970 than this, in the units of a decimal.
pub(super) const TIME_LIMIT: i128 = 400_000_000_000 * Decimal::SCALE;

impl Rules<'_> {
    /// A lemma about a place inside an input that has this shape.
    pub(super) fn conformance(self, place: &Place, part: Part, shape: &Shape, model: &Model) -> Term {
        let world = self.world;
        let (mut shape, mut guards) = (shape, Vec::new());
        let mut here = Place::new(place.root.clone(), place.path[0]);
        for &step in &place.path[1..] {
            if let Shape::Optional(inner) = shape {
                guards.push(!world.is_vacant(&here));
                shape = inner;
            }
            let child = here.child(step);
            shape = match unwrapped(shape) {
                Shape::Json => &Shape::Json,
                Shape::List(list) => {
                    guards.push(step.is_some() & step.below(world.read(&here, Part::Size)));
                    &list.item
                }
                Shape::Map(item) => {
                    guards.push(!world.holds_kind(&child, Kind::Absent));
                    item
                }
                Shape::Record(record) => {
                    let Some(name) = model.text(step) else { return Term::TRUE };
                    guards.push(model.pinned(step));
                    match record.fields.iter().find(|field| field.name == name) {
                        Some(_) if part == Part::Undeclared && child.path.len() == place.path.len() => {
                            return Term::all(guards).implies(!world.read(place, part).is_some());
                        }
                        Some(field) if has_fitting_default(field) => &field.shape,
                        None if record.extra != Extra::Keep => {
                            return Term::all(guards).implies(world.is_vacant(&child));
                        }
                        _ => return Term::TRUE,
                    }
                }
                _ => return Term::TRUE,
            };
            here = child;
        }
        Term::all(guards).implies(self.may_hold(&world.load(&here, &Type::Json), shape))
    }

    /// What an input of the shape satisfies, leaving aside its parts.
    fn may_hold(self, datum: &Datum, shape: &Shape) -> Term {
        match unwrapped(shape) {
            Shape::Optional(inner) => datum.is(Kind::Null) | self.may_hold(datum, inner),
            // A number that is out of range is unreadable, unless its bounds refuse it.
            Shape::Number(NumberShape { minimum, maximum, multiple_of, .. }) => {
                let is_open = multiple_of.is_none() && (minimum.is_none() || maximum.is_none());
                self.fits(datum, shape).unwrap_or(Term::TRUE) | Term::bool(is_open) & datum.is(Kind::Unreadable)
            }
            Shape::Duration => datum.is(Kind::Number) | datum.is(Kind::Unreadable),
            Shape::Time => datum.is(Kind::Time) & datum.number.between(-TIME_LIMIT, TIME_LIMIT),
            Shape::List(list) => datum.is(Kind::List) & self.has_size(datum, list.min_items, list.max_items),
            Shape::Record(_) if !matches!(shape, Shape::Checked(_)) => datum.is(Kind::Object),
            Shape::Map(_) | Shape::Record(_) => self.is_map(datum),
            Shape::Json => !datum.is(Kind::Time) & datum.is(Kind::Object).implies(self.is_map(datum)),
            shape => self.fits(datum, shape).unwrap_or(Term::TRUE),
        }
    }

    fn has_size(self, list: &Datum, least: usize, most: Option<usize>) -> Term {
        let Some(size) = self.size(list).filter(|_| least > 0 || most.is_some()) else { return Term::TRUE };
        size.between(least as u64, most.map_or(u64::MAX, |most| most as u64))
    }

    /// Exactly whether a cast to the shape succeeds, for those shapes that leave all but records as they are.
    fn fits(self, datum: &Datum, shape: &Shape) -> Option<Term> {
        let all_fit = |list: &Datum, item: &Shape| {
            self.fits(&Datum::of_kind(Kind::Null), item)?;
            let misfits = |element: &Datum| !self.fits(element, item).unwrap_or(Term::TRUE);
            Some(if matches!(item, Shape::Json) { Term::TRUE } else { !self.any(list, &misfits) })
        };
        let is_scalar =
            |value: &Value| matches!(value, Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_));
        Some(match shape {
            Shape::Json => !datum.is(Kind::Unreadable),
            Shape::Optional(inner) => datum.is(Kind::Null) | self.fits(datum, inner)?,
            Shape::Bool => datum.is(Kind::Bool),
            Shape::Duration => datum.is(Kind::Number),
            Shape::Number(bounds) => datum.is(Kind::Number) & number_fits(datum, bounds),
            Shape::String(bounds) => {
                datum.is(Kind::String)
                    & Term::all(
                        string_tests(bounds)
                            .into_iter()
                            .map(|(test, wanted)| datum.text.passes(test).equals(Term::bool(wanted))),
                    )
            }
            Shape::OneOf(values) if values.iter().all(is_scalar) => {
                Term::any(values.iter().map(|value| self.equal(datum, &self.world.literal(value))))
            }
            Shape::List(list) if !list.unique => {
                datum.is(Kind::List)
                    & self.has_size(datum, list.min_items, list.max_items)
                    & all_fit(datum, &list.item)?
            }
            Shape::Map(item) if matches!(**item, Shape::Json) => datum.is(Kind::Object),
            _ => return None,
        })
    }

    pub(super) fn cast(self, value: Datum, shape: &Shape, ty: &Type) -> Evaluated {
        let place = Place::new(Root::Opaque(format!("cast {shape:?}").into()), self.world.token(&value));
        if let Some(fits) = self.fits(&value, shape) {
            let value = Datum::either(self.is_recast(&value, shape), self.world.load(&place, ty), value);
            return Evaluated { value, fails: !fits };
        }
        if matches!(shape, Shape::Time) {
            let parsed =
                self.apply(Builtin::ParseTime, &[Datum::string(value.text)], ty).or_failing(!value.is(Kind::String));
            return Evaluated::either(value.is(Kind::Time), Evaluated::sure(value), parsed);
        }
        Evaluated { value: self.world.load(&place, ty), fails: self.world.holds_kind(&place, Kind::Unreadable) }
    }

    /// Whether a cast to a shape that [`Self::fits`] knows turns some record into a map, which has other fields.
    fn is_recast(self, datum: &Datum, shape: &Shape) -> Term {
        match shape {
            Shape::Optional(inner) => self.is_recast(datum, inner),
            Shape::List(list) => datum.is(Kind::List).and(|| self.any(datum, &|item| self.is_recast(item, &list.item))),
            Shape::Map(_) => datum.is(Kind::Object) & !self.is_map(datum),
            _ => Term::FALSE,
        }
    }
}

/// The record inside a shape that does nothing but have it read as `json`.
pub(crate) fn unwrapped(shape: &Shape) -> &Shape {
    match shape {
        Shape::Checked(check) => match &**check {
            Check::AnyOf(only) if matches!(&only[..], [Shape::Record(record)] if record.extra != Extra::Drop) => {
                &only[0]
            }
            _ => shape,
        },
        _ => shape,
    }
}

/// A schema's default is used as it is, even if it breaks the schema.
fn has_fitting_default(field: &FieldShape) -> bool {
    field
        .default
        .as_ref()
        .is_none_or(|default| field.shape.decode(&default.to_json()).is_ok_and(|read| read == *default))
}

fn number_fits(datum: &Datum, bounds: &NumberShape) -> Term {
    let units = |number: Decimal| Term::integer(number.units());
    let ordered = |low: Term, high, strictly| if strictly { low.below(high) } else { low.at_most(high) };
    let is_multiple = |step: Decimal| {
        Term::bool(step != Decimal::ZERO) & datum.number.remainder(units(step.abs())).equals(Term::ZERO)
    };
    let tests = [
        bounds.integer.then(|| datum.is_whole()),
        bounds.minimum.map(|bound| ordered(units(bound.value), datum.number, bound.exclusive)),
        bounds.maximum.map(|bound| ordered(datum.number, units(bound.value), bound.exclusive)),
        bounds.multiple_of.map(is_multiple),
    ];
    Term::all(tests.into_iter().flatten())
}

/// The tests that a string within the bounds passes or fails.
pub(crate) fn string_tests(bounds: &StringShape) -> Vec<(StringTest, bool)> {
    let mut tests = vec![(StringTest::LengthAtLeast(bounds.min_length), true)];
    tests.extend(bounds.max_length.map(|most| (StringTest::LengthAtLeast(most.saturating_add(1)), false)));
    tests.extend(bounds.pattern.clone().map(|pattern| (StringTest::Matches(pattern), true)));
    tests
}

/// The type of what the shape decodes to, as far as telling its scalars apart needs it.
pub(super) fn outline(shape: &Shape) -> Type {
    match unwrapped(shape) {
        Shape::Optional(inner) => Type::Optional(outline(inner).into()),
        Shape::List(list) => Type::List(outline(&list.item).into()),
        Shape::Map(item) => Type::Map(outline(item).into()),
        Shape::Record(record) => {
            Type::Record(record.fields.iter().map(|field| (field.name.clone(), outline(&field.shape))).collect())
        }
        Shape::String(_) => Type::String,
        Shape::Number(_) | Shape::Duration => Type::Number,
        _ => Type::Json,
    }
}
