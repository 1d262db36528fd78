//! Where terms live. Equal terms are one term, so comparing them is cheap and the same question has the same answer.
//!
//! The store belongs to the thread, so that terms are `Copy` and combine with operators. No term outlives its
//! [`scope`].

use std::cell::RefCell;
use std::rc::Rc;

use aura_contract::Text;
use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::binder::Domain;
use super::budget;
use crate::strings::StringTest;

/// Wide enough for the product of two decimals.
pub(crate) type Integer = ethnum::I256;

/// A bool or an integer. A string is the integer that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

/// A function that Z3 takes as uninterpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    /// An integer that the [`super::Theory`] gives meaning to.
    Integer(usize),
    /// A bool that the theory gives meaning to.
    Bool(usize),
    /// A member of some domain, which the solver has made up.
    Member(usize),
    /// The product of two unknowns.
    Product,
    /// A quotient, rounded down. Any number, unless the divisor is positive.
    Quotient,
    /// The test with this position, on a string.
    Test(usize),
    /// The length of a string.
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Bool(bool),
    Integer(Integer),
    Not,
    And,
    Or,
    If,
    Equal,
    AtMost,
    Add,
    Scale(Integer),
    Apply(Function),
    /// Its operand, marked as a member of the domain that is worth reasoning about.
    Point(Domain),
    /// Of a size, a test and a rank: a member of the highest rank among those that pass, or [`Term::NONE`].
    Pick(Domain),
    /// Of a size and a weight: the total weight of all members.
    Sum(Domain),
    /// The variable of an enclosing binder, counted outwards.
    Bound(u32),
    /// The variable of a binder that is still being built, counted inwards.
    Hole(u32),
}

/// What is known of a term without looking inside it.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    pub(super) is_bool: bool,
    /// One more than its greatest unbound [`Op::Bound`].
    pub(super) loose: u32,
    /// One more than its greatest [`Op::Hole`].
    pub(super) holes: u32,
    /// Whether it is a constant, or a choice among constants.
    pub(super) is_enumerated: bool,
}

#[derive(Default)]
pub(super) struct Arena {
    terms: IndexMap<(Op, Rc<[Term]>), Summary, FixedState>,
    pub(super) texts: IndexSet<Text, FixedState>,
    pub(super) tests: Vec<StringTest>,
    pub(super) open_binders: u32,
    /// What it has taken of its budget.
    pub(super) steps: usize,
}

impl Arena {
    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    /// How many of its terms multiply two unknowns.
    pub(super) fn products(&self) -> usize {
        self.terms.keys().filter(|(op, _)| *op == Op::Apply(Function::Product)).count()
    }
}

thread_local! {
    static ARENA: RefCell<Arena> = RefCell::default();
}

pub(super) fn with_arena<T>(action: impl FnOnce(&mut Arena) -> T) -> T {
    ARENA.with_borrow_mut(action)
}

/// Runs `work` with a store and a budget of its own.
pub(crate) fn scope<T>(work: impl FnOnce() -> T) -> T {
    let outer = ARENA.take();
    for op in [Op::Bool(false), Op::Bool(true), Op::Integer(Integer::ZERO), Op::Integer(Integer::MINUS_ONE)] {
        Term::raw(op, &[]);
    }
    let result = work();
    budget::record(ARENA.replace(outer).steps as u64);
    result
}

impl Term {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);
    pub(crate) const ZERO: Self = Self(2);
    /// What a pick gives when nothing passes: -1, which lies before every member.
    pub(crate) const NONE: Self = Self(3);

    /// The term exactly as given, with nothing folded.
    pub(super) fn raw(op: Op, operands: &[Self]) -> Self {
        with_arena(|arena| {
            let of = |term: &Self| arena.terms[term.0 as usize];
            let greatest = |part: fn(Summary) -> u32| operands.iter().map(of).map(part).max().unwrap_or(0);
            let mut summary =
                Summary { loose: greatest(|of| of.loose), holes: greatest(|of| of.holes), ..Summary::default() };
            match op {
                Op::Bool(_) | Op::Not | Op::And | Op::Or | Op::Equal | Op::AtMost => summary.is_bool = true,
                Op::Apply(Function::Bool(_) | Function::Test(_)) => summary.is_bool = true,
                Op::Integer(_) => summary.is_enumerated = true,
                Op::If => summary.is_enumerated = operands[1..].iter().all(|branch| of(branch).is_enumerated),
                Op::Pick(_) | Op::Sum(_) => summary.loose = summary.loose.saturating_sub(1),
                Op::Bound(index) => summary.loose = index + 1,
                Op::Hole(level) => summary.holes = level + 1,
                _ => {}
            }
            arena.steps += 1 + operands.len() / 8;
            Self(arena.terms.insert_full((op, operands.into()), summary).0 as u32)
        })
    }

    pub(super) fn parts(self) -> (Op, Rc<[Self]>) {
        let found = with_arena(|arena| arena.terms.get_index(self.0 as usize).map(|(parts, _)| parts.clone()));
        found.unwrap_or_else(|| (Op::Bool(false), Rc::default()))
    }

    pub(super) fn summary(self) -> Summary {
        with_arena(|arena| arena.terms[self.0 as usize])
    }
}
