//! Builds terms, and folds what is already known. Every fold is exact.

use std::collections::BTreeMap;
use std::ops::{Add, BitAnd, BitOr, Neg, Not, Sub};
use std::rc::Rc;

use aura_contract::Text;

use super::arena::{Function, Integer, Op, Term, with_arena};
use super::budget::step;
use crate::hashing::{HashMap, HashSet};
use crate::strings::StringTest;

/// The name of the first constant string. The others count down, away from the small numbers that Z3 likes to choose.
const FIRST_TEXT: i128 = -1_000_000;

impl Term {
    pub(crate) fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    pub(crate) fn integer(value: impl Into<Integer>) -> Self {
        Self::raw(Op::Integer(value.into()), &[])
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::integer(FIRST_TEXT - with_arena(|arena| arena.texts.insert_full(text.into()).0) as i128)
    }

    pub(crate) fn as_integer(self) -> Option<Integer> {
        if let (Op::Integer(value), _) = self.parts() { Some(value) } else { None }
    }

    pub(crate) fn as_text(self) -> Option<Text> {
        let position = usize::try_from(Integer::new(FIRST_TEXT).checked_sub(self.as_integer()?)?).ok()?;
        with_arena(|arena| arena.texts.get_index(position).cloned())
    }

    pub(crate) fn as_application(self) -> Option<(Function, Rc<[Self]>)> {
        if let (Op::Apply(function), operands) = self.parts() { Some((function, operands)) } else { None }
    }

    /// The test and the string, if the term asks one of the other.
    pub(crate) fn as_test(self) -> Option<(StringTest, Self)> {
        let (Function::Test(position), text) = self.as_application()? else { return None };
        Some((with_arena(|arena| arena.tests[position].clone()), text[0]))
    }

    pub(crate) fn apply(function: Function, operands: &[Self]) -> Self {
        match (function, operands) {
            (Function::Product, [a, b]) => a.times(*b),
            (Function::Quotient, [a, b]) => a.quotient(*b),
            (Function::Length, [text]) => text.length(),
            (Function::Test(position), [text]) => text.passes(with_arena(|arena| arena.tests[position].clone())),
            _ => Self::raw(Op::Apply(function), operands),
        }
    }

    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::connect(Op::And, Self::TRUE, parts)
    }

    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::connect(Op::Or, Self::FALSE, parts)
    }

    /// Keeps the order of the parts: the first that decides is the one that the solver goes on to reason about.
    fn connect(op: Op, neutral: Self, parts: impl IntoIterator<Item = Self>) -> Self {
        let (decisive, mut kept, mut seen) = (!neutral, Vec::new(), HashSet::default());
        for part in parts {
            if part == decisive {
                return decisive;
            }
            if part != neutral && seen.insert(part) {
                kept.push(part);
            }
        }
        match kept[..] {
            [] => neutral,
            [only] => only,
            _ => Self::raw(op, &kept),
        }
    }

    /// `self and rest`, without building the rest when it cannot matter.
    pub(crate) fn and(self, rest: impl FnOnce() -> Self) -> Self {
        if self == Self::FALSE { self } else { self & rest() }
    }

    pub(crate) fn implies(self, other: Self) -> Self {
        !self | other
    }

    /// `if self then yes else no`.
    pub(crate) fn choose(self, yes: Self, no: Self) -> Self {
        match (self, yes, no) {
            (Self::TRUE, ..) => yes,
            (Self::FALSE, ..) => no,
            _ if yes == no => yes,
            (_, Self::TRUE, _) => self | no,
            (_, _, Self::TRUE) => !self | yes,
            _ if yes.summary().is_bool => (self & yes) | (!self & no),
            _ => match yes.parts() {
                (Op::If, inner) if inner[2] == no => Self::raw(Op::If, &[self & inner[0], inner[1], no]),
                _ => Self::raw(Op::If, &[self, yes, no]),
            },
        }
    }

    /// The same tree of choices, with `change` applied to each of its leaves.
    pub(crate) fn map_choices(self, change: &dyn Fn(Self) -> Self) -> Self {
        fn map(term: Term, change: &dyn Fn(Term) -> Term, done: &mut HashMap<Term, Term>) -> Term {
            let (Op::If, parts) = term.parts() else { return change(term) };
            if let Some(known) = done.get(&term) {
                return *known;
            }
            if !step() {
                return change(Term::ZERO);
            }
            let mapped = parts[0].choose(map(parts[1], change, done), map(parts[2], change, done));
            done.insert(term, mapped);
            mapped
        }
        map(self, change, &mut HashMap::default())
    }

    pub(crate) fn equals(self, other: Self) -> Self {
        if self.summary().is_bool {
            return self.choose(other, !other);
        }
        match (self.as_integer(), other.as_integer()) {
            _ if self == other => Self::TRUE,
            (Some(_), Some(_)) => Self::FALSE,
            (Some(_), None) => other.equals(self),
            (None, Some(_)) if self.summary().is_enumerated => self.map_choices(&|leaf| leaf.equals(other)),
            (None, Some(value)) => match self.factored() {
                (_, inner) if inner.is_length() => self.at_most(other) & other.at_most(self),
                (factor, _) if value % factor != 0 => Self::FALSE,
                (factor, inner) => Self::raw(Op::Equal, &[inner, Self::integer(value / factor)]),
            },
            (None, None) => Self::raw(Op::Equal, &[self.min(other), self.max(other)]),
        }
    }

    pub(crate) fn at_most(self, other: Self) -> Self {
        let ((left_factor, left), (right_factor, right)) = (self.factored(), other.factored());
        match (self.as_integer(), other.as_integer()) {
            _ if self == other => Self::TRUE,
            (Some(a), Some(b)) => Self::bool(a <= b),
            (Some(a), None) if a > Integer::MIN => !other.at_most(Self::integer(a - 1)),
            (None, Some(_)) if self.summary().is_enumerated => self.map_choices(&|leaf| leaf.at_most(other)),
            (None, Some(b)) if left_factor > 1 => left.at_most(Self::integer(b.div_euclid(left_factor))),
            (None, Some(b)) if self.is_length() => {
                let too_long = usize::try_from(b.saturating_add(Integer::ONE).max(Integer::ZERO));
                too_long.map_or(Self::TRUE, |length| !self.parts().1[0].passes(StringTest::LengthAtLeast(length)))
            }
            (None, None) if left_factor == right_factor && left_factor > 1 => left.at_most(right),
            _ => Self::raw(Op::AtMost, &[self, other]),
        }
    }

    pub(crate) fn below(self, other: Self) -> Self {
        !other.at_most(self)
    }

    pub(crate) fn between(self, low: impl Into<Integer>, high: impl Into<Integer>) -> Self {
        Self::integer(low).at_most(self) & self.at_most(Self::integer(high))
    }

    pub(crate) fn abs(self) -> Self {
        self.below(Self::ZERO).choose(-self, self)
    }

    /// Adds like terms up, and draws out their common factor.
    pub(crate) fn total(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        Self::normal_total(&parts).unwrap_or_else(|| Self::raw(Op::Add, &parts))
    }

    fn normal_total(parts: &[Self]) -> Option<Self> {
        let (one, mut factors) = (Self::integer(1), BTreeMap::<Self, Integer>::new());
        for part in parts {
            let (outer, inner) = part.factored();
            let summands = if let (Op::Add, summands) = inner.parts() { summands } else { [inner].into() };
            for summand in summands.iter() {
                let (factor, term) = summand.as_integer().map_or_else(|| summand.factored(), |value| (value, one));
                let known = factors.entry(term).or_default();
                *known = known.checked_add(outer.checked_mul(factor)?)?;
            }
        }
        factors.retain(|_, factor| *factor != 0);
        let common = factors.values().fold(Integer::ZERO, |common, factor| gcd(common, *factor));
        let summands: Vec<_> = factors.iter().map(|(term, factor)| term.scaled(factor / common)).collect();
        Some(match summands[..] {
            [] => Self::ZERO,
            [only] => only.scaled(common),
            _ => Self::raw(Op::Add, &summands).scaled(common),
        })
    }

    pub(crate) fn scaled(self, factor: impl Into<Integer>) -> Self {
        let (factor, (known, inner)) = (factor.into(), self.factored());
        match (self.as_integer().and_then(|value| value.checked_mul(factor)), known.checked_mul(factor)) {
            (Some(value), _) => Self::integer(value),
            (_, Some(Integer::ZERO)) => Self::ZERO,
            (_, Some(Integer::ONE)) => inner,
            (_, Some(both)) => Self::raw(Op::Scale(both), &[inner]),
            (_, None) => Self::raw(Op::Scale(factor), &[self]),
        }
    }

    /// A factor that is not zero, and what it multiplies.
    pub(super) fn factored(self) -> (Integer, Self) {
        if let (Op::Scale(factor), inner) = self.parts() { (factor, inner[0]) } else { (Integer::ONE, self) }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let ((left_factor, left), (right_factor, right)) = (self.factored(), other.factored());
        match (self.as_integer(), other.as_integer()) {
            (Some(factor), _) => other.scaled(factor),
            (_, Some(factor)) => self.scaled(factor),
            _ if self.summary().is_enumerated => self.map_choices(&|leaf| other.times(leaf)),
            _ if other.summary().is_enumerated => other.times(self),
            _ => Self::raw(Op::Apply(Function::Product), &[left.min(right), left.max(right)])
                .scaled(left_factor)
                .scaled(right_factor),
        }
    }

    /// Rounded down. The divisor must be positive wherever the value matters.
    pub(crate) fn quotient(self, divisor: Self) -> Self {
        let (dividend, divisor) = self.cancelled(divisor);
        match (dividend.as_integer(), divisor.as_integer()) {
            (_, Some(Integer::ONE)) => dividend,
            (Some(a), Some(b)) if b > 0 => Self::integer(a.div_euclid(b)),
            _ => Self::raw(Op::Apply(Function::Quotient), &[dividend, divisor]),
        }
    }

    /// What is left by [`Self::quotient`].
    pub(crate) fn remainder(self, divisor: Self) -> Self {
        self - self.quotient(divisor).times(divisor)
    }

    /// As [`Self::quotient`], but to the nearest, and half to even.
    pub(crate) fn rounded_quotient(self, divisor: Self) -> Self {
        let (dividend, divisor) = self.cancelled(divisor);
        let (floor, twice_left) = (dividend.quotient(divisor), dividend.remainder(divisor).scaled(2));
        let is_odd = || !floor.remainder(Self::integer(2)).equals(Self::ZERO);
        (divisor.below(twice_left) | divisor.equals(twice_left).and(is_odd)).choose(floor + Self::integer(1), floor)
    }

    /// Both without the constant factor that they share.
    fn cancelled(self, other: Self) -> (Self, Self) {
        let split = |term: Self| term.as_integer().map_or_else(|| term.factored(), |value| (value, Self::integer(1)));
        let ((left_factor, left), (right_factor, right)) = (split(self), split(other));
        let common = gcd(left_factor, right_factor).max(Integer::ONE);
        (left.scaled(left_factor / common), right.scaled(right_factor / common))
    }

    pub(crate) fn passes(self, test: StringTest) -> Self {
        if test == StringTest::LengthAtLeast(0) {
            return Self::TRUE;
        }
        if let Some(text) = self.as_text() {
            return Self::bool(test.holds(&text));
        }
        let position = with_arena(|arena| {
            arena.tests.iter().position(|known| *known == test).unwrap_or_else(|| {
                arena.tests.push(test);
                arena.tests.len() - 1
            })
        });
        Self::raw(Op::Apply(Function::Test(position)), &[self])
    }

    pub(crate) fn length(self) -> Self {
        let counted = |text: Text| Self::integer(text.chars().count() as u64);
        self.as_text().map_or_else(|| Self::raw(Op::Apply(Function::Length), &[self]), counted)
    }

    fn is_length(self) -> bool {
        self.parts().0 == Op::Apply(Function::Length)
    }
}

fn gcd(a: Integer, b: Integer) -> Integer {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        match self.parts() {
            (Op::Bool(value), _) => Self::bool(!value),
            (Op::Not, inner) => inner[0],
            _ => Self::raw(Op::Not, &[self]),
        }
    }
}

impl BitAnd for Term {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::all([self, other])
    }
}

impl BitOr for Term {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::any([self, other])
    }
}

impl Add for Term {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::total([self, other])
    }
}

impl Sub for Term {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::total([self, -other])
    }
}

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(-1)
    }
}
