//! The two terms that range over a finite set: a pick, which is a best member that passes a test, and a sum.
//!
//! They stand in for quantifiers. "Some member passes" is "the pick is not [`Term::NONE`]", so a model names a witness
//! of its own accord, and "none does" is enforced on the witnesses of the other picks.

use super::arena::{Integer, Op, Term, with_arena};
use super::budget::step;
use crate::hashing::HashMap;

/// A list whose length is a constant up to this is written out.
const WRITTEN_OUT: i128 = 32;

/// What a binder ranges over. Members are never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Domain {
    /// The events of a history, of which only finitely many may pass a test or have a weight.
    Events,
    /// The positions in a list of a given size.
    Positions,
}

/// Which of the members that pass is picked.
#[derive(Clone, Copy)]
pub(crate) enum Order<'a> {
    First,
    Last,
    /// Any of those for which this is greatest.
    Greatest(&'a dyn Fn(Term) -> Term),
}

impl Domain {
    pub(super) fn contains(self, member: Term, size: Term) -> Term {
        Term::ZERO.at_most(member) & if self == Self::Events { Term::TRUE } else { member.below(size) }
    }

    fn members(self, size: Term) -> Option<Vec<Term>> {
        let size = size.as_integer().filter(|size| self == Self::Positions && *size <= WRITTEN_OUT)?;
        Some((0..size.max(Integer::ZERO).as_i128()).map(Term::integer).collect())
    }

    /// A member that passes, or [`Term::NONE`]. Events take any `size`.
    pub(crate) fn pick(self, size: Term, test: &dyn Fn(Term) -> Term, order: Order<'_>) -> Term {
        if let Some(members) = self.members(size) {
            return Term::pick_among(&members, test, order);
        }
        let test = bind(&|member| self.contains(member, size) & test(member));
        let rank = bind(&|member| match order {
            Order::First => -member,
            Order::Last => member,
            Order::Greatest(rank) => rank(member),
        });
        Term::rebuild(Op::Pick(self), &[size, test, rank])
    }

    /// Whether some member passes. Its witness is the first, which lets a proof go by induction on it.
    pub(crate) fn exists(self, size: Term, test: &dyn Fn(Term) -> Term) -> Term {
        match self.members(size) {
            Some(members) => Term::any(members.into_iter().map(test)),
            None => self.pick(size, test, Order::First).is_some(),
        }
    }

    pub(crate) fn sum(self, size: Term, weight: &dyn Fn(Term) -> Term) -> Term {
        if let Some(members) = self.members(size) {
            return Term::total(members.into_iter().map(weight));
        }
        let (guard, value) = bind(&|member| self.contains(member, size).choose(weight(member), Term::ZERO)).guarded();
        let (factor, value) = value.as_integer().map_or_else(|| value.factored(), |value| (value, Term::integer(1)));
        Term::rebuild(Op::Sum(self), &[size, guard.choose(value, Term::ZERO)]).scaled(factor)
    }
}

fn bind(body: &dyn Fn(Term) -> Term) -> Term {
    let level = with_arena(|arena| {
        arena.open_binders += 1;
        arena.open_binders - 1
    });
    let built = body(Term::raw(Op::Hole(level), &[]));
    with_arena(|arena| arena.open_binders = level);
    let holds_it = |term: Term, _| term.summary().holes > level;
    built.replace(0, &holds_it, &|depth| Term::raw(Op::Bound(depth), &[]), &mut HashMap::default())
}

impl Term {
    /// Whether a pick found a member.
    pub(crate) fn is_some(self) -> Self {
        Self::ZERO.at_most(self)
    }

    /// Marks a member that no pick chose, so that the solver applies what is known of all members to it.
    pub(crate) fn point(self, domain: Domain) -> Self {
        Self::raw(Op::Point(domain), &[self])
    }

    /// A pick among known members, which are in ascending order.
    pub(crate) fn pick_among(members: &[Self], test: &dyn Fn(Self) -> Self, order: Order<'_>) -> Self {
        let mut members = members.to_vec();
        if matches!(order, Order::Last) {
            members.reverse();
        }
        let mut passing = Vec::new();
        for member in members {
            let passes = test(member);
            passing.extend((passes != Self::FALSE).then_some((member, passes)));
            if passes == Self::TRUE && !matches!(order, Order::Greatest(_)) {
                break;
            }
        }
        let (mut best, mut best_rank, mut found) = (Self::NONE, Self::ZERO, Self::FALSE);
        for (member, mut wins) in passing.into_iter().rev() {
            if let Order::Greatest(rank) = order {
                let (passes, rank) = (wins, rank(member));
                wins = passes & (!found | best_rank.at_most(rank));
                (best_rank, found) = (wins.choose(rank, best_rank), found | passes);
            }
            best = wins.choose(member, best);
        }
        best
    }

    /// Splits a weight into the test for having one and its value.
    pub(crate) fn guarded(self) -> (Self, Self) {
        match self.parts() {
            (Op::If, parts) if parts[2] == Self::ZERO => (parts[0], parts[1]),
            _ => (Self::TRUE, self),
        }
    }

    /// The test, rank or weight of a binder that has no free variable, for this member.
    pub(super) fn at(self, member: Self) -> Self {
        self.replace(0, &|term, depth| term.summary().loose > depth, &|_| member, &mut HashMap::default())
    }

    /// Replaces the variable that `holds_it` leads to.
    fn replace(
        self,
        depth: u32,
        holds_it: &dyn Fn(Self, u32) -> bool,
        with: &dyn Fn(u32) -> Self,
        done: &mut HashMap<(Self, u32), Self>,
    ) -> Self {
        if !holds_it(self, depth) || !step() {
            return self;
        }
        if let Some(known) = done.get(&(self, depth)) {
            return *known;
        }
        let (op, operands) = self.parts();
        let inner = depth + u32::from(matches!(op, Op::Pick(_) | Op::Sum(_)));
        let operands: Vec<_> = operands.iter().map(|operand| operand.replace(inner, holds_it, with, done)).collect();
        let replaced = if operands.is_empty() { with(depth) } else { Self::rebuild(op, &operands) };
        done.insert((self, depth), replaced);
        replaced
    }

    fn rebuild(op: Op, operands: &[Self]) -> Self {
        let each = operands.iter().copied();
        match (op, operands) {
            (Op::Not, [a]) => !*a,
            (Op::And, _) => Self::all(each),
            (Op::Or, _) => Self::any(each),
            (Op::If, [a, b, c]) => a.choose(*b, *c),
            (Op::Equal, [a, b]) => a.equals(*b),
            (Op::AtMost, [a, b]) => a.at_most(*b),
            (Op::Add, _) => Self::total(each),
            (Op::Scale(factor), [a]) => a.scaled(factor),
            (Op::Apply(function), _) => Self::apply(function, operands),
            (Op::Pick(_), [_, Self::FALSE, _]) => Self::NONE,
            (Op::Sum(_), [_, Self::ZERO]) => Self::ZERO,
            _ => Self::raw(op, operands),
        }
    }

    /// That the list of a binder over positions has no more than `size` elements, and what the binder is then.
    pub(super) fn written_out(self, size: u32) -> Self {
        let members: Vec<_> = (0..size).map(Self::integer).collect();
        let (_, parts) = self.parts();
        let value = match parts[..] {
            [_, test, rank] => Self::pick_among(&members, &|at| test.at(at), Order::Greatest(&|at| rank.at(at))),
            _ => Self::total(members.iter().map(|member| parts[1].at(*member))),
        };
        parts[0].at_most(Self::integer(size)) & self.equals(value)
    }
}
