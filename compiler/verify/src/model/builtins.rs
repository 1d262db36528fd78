//! The built-in functions on symbolic values. One that has no case here is opaque: it may give any value or fail, but
//! does the same whenever its operands are the same.

use aura_contract::{Builtin, Decimal, Text};
use aura_ir::Type;

use super::evaluate::Evaluated;
use super::value::{Contents, Datum, Kind, Part, Place, Root};
use super::world::Rules;
use crate::smt::{Integer, Term};
use crate::strings::StringTest;

/// The places of a decimal, and the digits of its units.
const PLACES: i128 = 18;
const DIGITS: i128 = 38;

pub(super) fn is_in_range(number: Term) -> Term {
    number.between(1 - Decimal::LIMIT, Decimal::LIMIT - 1)
}

fn checked(number: Term) -> Evaluated {
    Evaluated { value: Datum::number(number), fails: !is_in_range(number) }
}

fn bool(truth: Term) -> Evaluated {
    Evaluated::sure(Datum::bool(truth))
}

impl Rules<'_> {
    pub(super) fn apply(self, builtin: Builtin, operands: &[Datum], ty: &Type) -> Evaluated {
        let place = || Place {
            root: Root::Function(builtin),
            path: operands.iter().map(|operand| self.world.token(operand)).collect(),
        };
        let list =
            |contents| Evaluated::sure(Datum::compound(Kind::List, self.world.read(&place(), Part::Token), contents));
        let modelled = match operands {
            [a] => self.unary(builtin, a, ty, &list),
            [a, b] => self.arithmetic(builtin, a, b).or_else(|| self.binary(builtin, a, b, ty, &list)),
            _ => None,
        };
        modelled.unwrap_or_else(|| {
            use Builtin::{Add, Contains, EndsWith, Lower, Split, StartsWith, Trim, Upper};
            let (place, on_strings) = (place(), operands.iter().all(|operand| operand.is(Kind::String) == Term::TRUE));
            let value = self.world.load(&place, ty);
            match builtin {
                Add | Lower | Upper | Trim if on_strings => Evaluated::sure(Datum::string(value.text)),
                StartsWith | EndsWith | Contains if on_strings => bool(value.truth),
                Builtin::Glob => Evaluated::sure(Datum { truth: value.truth & !operands[0].is(Kind::Null), ..value }),
                Split if on_strings => Evaluated { value, fails: operands[1].text.equals(Term::text("")) },
                _ => Evaluated::sure(value),
            }
        })
    }

    fn unary(self, builtin: Builtin, a: &Datum, ty: &Type, list: &dyn Fn(Contents) -> Evaluated) -> Option<Evaluated> {
        let is = |kind| a.is(kind) == Term::TRUE;
        let has_other_than = |kind| self.any(a, &|item| !item.is(kind));
        Some(match builtin {
            Builtin::Negate if is(Kind::Number) => Evaluated::sure(Datum::number(-a.number)),
            Builtin::Abs if is(Kind::Number) => Evaluated::sure(Datum::number(a.number.abs())),
            Builtin::Range if is(Kind::Number) => {
                let fails = !a.is_whole() | Term::integer(u32::MAX).below(a.whole());
                list(Contents::Range((fails | a.whole().below(Term::ZERO)).choose(Term::ZERO, a.whole())))
                    .or_failing(fails)
            }
            Builtin::Len => {
                let fails = !(a.is(Kind::String) | a.is(Kind::List) | self.is_map(a));
                let size = if is(Kind::String) { Term::ZERO } else { self.size(a)? };
                Evaluated { value: Datum::int(a.is(Kind::String).choose(a.text.length(), size)), fails }
            }
            Builtin::Any if is(Kind::List) => {
                bool(self.any(a, &|item| item.truth)).or_failing(has_other_than(Kind::Bool))
            }
            Builtin::All if is(Kind::List) => {
                bool(!self.any(a, &|item| !item.truth)).or_failing(has_other_than(Kind::Bool))
            }
            Builtin::Sum if is(Kind::List) => {
                checked(self.total(a, &|item| item.number)).or_failing(has_other_than(Kind::Number))
            }
            Builtin::Min | Builtin::Max if is(Kind::List) => {
                let kind = Kind::of_type(if let Type::Optional(inner) = ty { inner } else { ty })?;
                let rank = |item: &Datum| if builtin == Builtin::Min { -item.number } else { item.number };
                let (found, best) = self.select(a, &|_| Term::TRUE, Some(&rank))?;
                // Equal times can be spelt differently, and the pick does not say which of them it took.
                let text = self.world.opaque(builtin.name(), &[a.text]);
                let best = Datum { number: best.number, text, ..Datum::of_kind(kind) };
                Evaluated { value: Datum::either(found, best, Datum::of_kind(Kind::Null)), fails: has_other_than(kind) }
            }
            Builtin::Last if is(Kind::List) => {
                let (found, value) = self.select(a, &|_| Term::TRUE, None)?;
                Evaluated { value, fails: !found }
            }
            Builtin::Distinct if is(Kind::List) => {
                let is_plain =
                    matches!(Kind::of_type(element_type(ty)), Some(Kind::Bool | Kind::Number | Kind::String));
                list(Contents::Distinct(a.clone(), is_plain)).or_failing(self.has_unreadable(a))
            }
            Builtin::Keys | Builtin::Values if is(Kind::Object) => {
                list(self.parts_of_map(builtin, a)?).or_failing(!self.is_map(a))
            }
            _ => return None,
        })
    }

    /// A map's keys, or its values.
    fn parts_of_map(self, builtin: Builtin, map: &Datum) -> Option<Contents> {
        Some(match map.contents()? {
            Contents::Either(test, yes, no) => {
                let list = |map: &Datum| {
                    let token = self.world.read(&Place::new(Root::Function(builtin), map.text), Part::Token);
                    Some(Datum::compound(Kind::List, token, self.parts_of_map(builtin, map)?))
                };
                Contents::Either(*test, list(yes)?, list(no)?)
            }
            Contents::Stored(place, _) if builtin == Builtin::Keys => Contents::Keys(place.clone()),
            Contents::Stored(place, ty) => Contents::Values(place.clone(), element_type(ty).clone()),
            Contents::Entries(entries) => {
                let mut entries = entries.clone();
                entries.sort_by(|(left, _), (right, _)| left.cmp(right));
                let part = |(key, value): (Text, Datum)| {
                    if builtin == Builtin::Keys { Datum::string(Term::text(&key)) } else { value }
                };
                Contents::Items(entries.into_iter().map(part).collect())
            }
            _ => return None,
        })
    }

    fn arithmetic(self, builtin: Builtin, a: &Datum, b: &Datum) -> Option<Evaluated> {
        let kind = |datum: &Datum| [Kind::Number, Kind::Time].into_iter().find(|kind| datum.is(*kind) == Term::TRUE);
        let (x, y, scale) = (a.number, b.number, Term::integer(Decimal::SCALE));
        let time = |seconds| Evaluated { value: self.world.time(seconds), fails: !is_in_range(seconds) };
        Some(match (builtin, kind(a)?, kind(b)?) {
            (Builtin::Less, left, right) if left == right => bool(x.below(y)),
            (Builtin::LessOrEqual, left, right) if left == right => bool(x.at_most(y)),
            (Builtin::Subtract, left, right) if left == right => checked(x - y),
            (Builtin::Subtract, Kind::Time, _) => time(x - y),
            (Builtin::Add, left, right) if left != right => time(x + y),
            (_, Kind::Time, _) | (_, _, Kind::Time) => return None,
            (Builtin::Add, ..) => checked(x + y),
            (Builtin::Multiply, ..) => checked(x.times(y).rounded_quotient(scale)),
            (Builtin::Divide, ..) => {
                let (dividend, divisor) = (x.scaled(Decimal::SCALE), y.abs());
                let magnitude = dividend.rounded_quotient(divisor);
                checked(y.below(Term::ZERO).choose(-magnitude, magnitude)).or_failing(y.equals(Term::ZERO))
            }
            (Builtin::Remainder, ..) => Evaluated {
                value: Datum::int(a.whole().remainder(b.whole().abs())),
                fails: y.equals(Term::ZERO) | !a.is_whole() | !b.is_whole(),
            },
            (Builtin::Round, ..) if b.is_whole() == Term::TRUE => {
                let dropped = u32::try_from(PLACES - b.whole().as_integer()?)
                    .ok()
                    .filter(|dropped| (1..=DIGITS).contains(&i128::from(*dropped)))?;
                let step = Integer::new(10).pow(dropped);
                let steps = (x.abs() + Term::integer(step / 2)).quotient(Term::integer(step));
                checked(x.below(Term::ZERO).choose(-steps, steps).scaled(step))
            }
            _ => return None,
        })
    }

    fn binary(
        self,
        builtin: Builtin,
        a: &Datum,
        b: &Datum,
        ty: &Type,
        list: &dyn Fn(Contents) -> Evaluated,
    ) -> Option<Evaluated> {
        let both = |left, right| a.is(left) & b.is(right) == Term::TRUE;
        let unreadable = || self.has_unreadable(a) | self.has_unreadable(b);
        let tested = |test: fn(Text) -> StringTest| Some(bool(a.text.passes(test(b.text.as_text()?))));
        Some(match builtin {
            Builtin::Equal => bool(self.equal(a, b)).or_failing(unreadable()),
            Builtin::In if b.is(Kind::List) == Term::TRUE => {
                bool(self.any(b, &|item| self.equal(a, item))).or_failing(unreadable())
            }
            Builtin::In if both(Kind::String, Kind::Object) => {
                bool(!self.entry(b, a.text, &Type::Json)?.fails).or_failing(!self.is_map(b))
            }
            Builtin::Index if both(Kind::Object, Kind::String) => {
                self.entry(a, b.text, ty)?.or_failing(!self.is_map(a))
            }
            Builtin::Index if both(Kind::List, Kind::Number) => {
                let is_inside = b.is_whole() & b.whole().is_some() & b.whole().below(self.size(a)?);
                Evaluated { value: self.item(a, b.whole())?, fails: !is_inside }
            }
            Builtin::Field if b.is(Kind::String) == Term::TRUE => self.field(a, &b.text.as_text()?, ty),
            Builtin::Add if both(Kind::List, Kind::List) => list(Contents::Joined(a.clone(), b.clone())),
            Builtin::Zip if both(Kind::List, Kind::List) => {
                self.item(a, Term::ZERO).and(self.item(b, Term::ZERO))?;
                list(Contents::Zip(a.clone(), b.clone())).or_failing(!self.size(a)?.equals(self.size(b)?))
            }
            Builtin::StartsWith if both(Kind::String, Kind::String) => tested(StringTest::StartsWith)?,
            Builtin::EndsWith if both(Kind::String, Kind::String) => tested(StringTest::EndsWith)?,
            Builtin::Contains if both(Kind::String, Kind::String) => tested(StringTest::Contains)?,
            _ => return None,
        })
    }
}

/// The type of the elements of a list or map.
pub(super) fn element_type(ty: &Type) -> &Type {
    if let Type::List(element) | Type::Map(element) = ty { element } else { &Type::Json }
}
