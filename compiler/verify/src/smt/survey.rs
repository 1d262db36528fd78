//! Walks the part of a formula that a model's truth rests on, and collects the lemmas that bear on it.
//!
//! A lemma can hold picks of its own, whose witnesses have lemmas in turn. The *depth* of a term counts the witnesses
//! that lie between it and the goal, and the walk takes the shallowest first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::arena::{Function, Integer, Op, Term};
use super::binder::{Domain, Order};
use super::budget::step;
use super::model::Model;
use super::solver::{Mode, Theory};
use crate::hashing::{HashMap, HashSet};

/// Lemmas that have been built before.
#[derive(Default)]
pub(super) struct Memory {
    instances: HashMap<(Term, Term), Term>,
    pub(super) comparisons: Vec<Comparison>,
}

/// A lemma about sums: either an inequality holds, or some member explains why not.
#[derive(Clone)]
pub(super) struct Comparison {
    pub(super) sums: Vec<Term>,
    pub(super) inequality: Term,
    pub(super) member: Term,
    pub(super) explains: Term,
}

/// What a walk found.
#[derive(Default)]
pub(super) struct Findings {
    /// The lemmas that the model breaks.
    pub(super) broken: Vec<Term>,
    /// Lemmas that it happens to keep, but that the next model would be likely to break.
    pub(super) kept: Vec<Term>,
    /// The comparisons and tests that the truth rests on, each as the model has it.
    pub(super) literals: Vec<Term>,
    pub(super) applications: Vec<Term>,
    pub(super) picks: Vec<(Term, Domain, u32)>,
    pub(super) sums: Vec<(Term, Domain, u32)>,
    /// One term for each member that the model names.
    pub(super) points: Vec<(Term, Domain, u32)>,
    /// The constants that something is compared with.
    pub(super) landmarks: BTreeSet<Integer>,
    pub(super) is_cut_short: bool,
}

pub(super) struct Survey<'a> {
    pub(super) model: &'a Model,
    pub(super) theory: &'a dyn Theory,
    pub(super) mode: Mode,
    pub(super) memory: &'a mut Memory,
    pub(super) waiting: BTreeMap<u32, VecDeque<Term>>,
    pub(super) seen: HashSet<Term>,
    pub(super) found: Findings,
}

impl Survey<'_> {
    /// Walks from these terms, at their depths, until the first depth at which a lemma is broken.
    pub(super) fn run(mut self, roots: impl IntoIterator<Item = (Term, u32)>) -> Findings {
        roots.into_iter().for_each(|(root, depth)| self.visit(root, depth));
        let mut reached = 0;
        loop {
            while let Some((depth, term)) = self.next() {
                if !step() || (depth > reached && !self.found.broken.is_empty()) {
                    return self.found;
                }
                reached = reached.max(depth);
                self.justify(term, depth);
            }
            self.relate(reached);
            if !self.found.broken.is_empty() || self.waiting.is_empty() {
                return self.found;
            }
        }
    }

    fn next(&mut self) -> Option<(u32, Term)> {
        let mut shallowest = self.waiting.first_entry()?;
        let next = (*shallowest.key(), shallowest.get_mut().pop_front()?);
        if shallowest.get().is_empty() {
            shallowest.remove();
        }
        Some(next)
    }

    /// Adds the lemmas that tie several terms together.
    fn relate(&mut self, depth: u32) {
        for lemma in self.theory.among(&self.found.applications, self.model) {
            self.instance(lemma, depth);
        }
        if let Mode::Prove { depth } = self.mode {
            for Comparison { sums, inequality, member, explains } in self.memory.comparisons.clone() {
                if sums.iter().all(|sum| self.seen.contains(sum)) && !self.model.holds(inequality) {
                    // Beyond the limit, the member is held to what is known of all, but brings no sums of its own.
                    self.visit(explains, depth - 1);
                    self.visit(member, depth + 1);
                }
            }
        }
    }

    fn visit(&mut self, term: Term, depth: u32) {
        if !self.seen.contains(&term) {
            self.waiting.entry(depth).or_default().push_back(term);
        }
    }

    /// A lemma of which there are many, so that only the broken ones are worth Z3's time.
    fn instance(&mut self, lemma: Term, depth: u32) {
        if !self.model.holds(lemma) {
            self.found.broken.push(lemma);
        }
        self.visit(lemma, depth);
    }

    fn definition(&mut self, lemma: Term, depth: u32) {
        self.found.kept.push(lemma);
        self.instance(lemma, depth);
    }

    fn justify(&mut self, term: Term, depth: u32) {
        if !self.seen.insert(term) {
            return;
        }
        let (op, operands) = term.parts();
        let needed = match op {
            Op::And | Op::Or if self.model.holds(term) == (op == Op::Or) => {
                let mut deciding = operands.iter().filter(|part| self.model.holds(**part) == (op == Op::Or));
                deciding
                    .clone()
                    .find(|part| self.seen.contains(part))
                    .or(deciding.next())
                    .into_iter()
                    .copied()
                    .collect()
            }
            Op::If => vec![operands[0], operands[if self.model.holds(operands[0]) { 1 } else { 2 }]],
            Op::Pick(_) | Op::Sum(_) => vec![operands[0]],
            _ => operands.to_vec(),
        };
        needed.into_iter().for_each(|part| self.visit(part, depth));
        if term.summary().is_bool && matches!(op, Op::AtMost | Op::Equal | Op::Apply(_)) {
            self.found.literals.push(self.model.pinned(term));
        }
        match (op, self.mode) {
            (Op::AtMost | Op::Equal, _) => self.found.landmarks.extend(operands[1].as_integer()),
            (Op::Apply(function), _) => self.application(term, function, &operands, depth),
            (Op::Pick(_) | Op::Sum(_), Mode::Search { longest_list }) => {
                let written_out =
                    *self.memory.instances.entry((term, Term::NONE)).or_insert_with(|| term.written_out(longest_list));
                self.definition(written_out, depth);
            }
            (Op::Pick(domain), Mode::Prove { depth: limit }) => self.pick(term, domain, depth, limit),
            (Op::Sum(domain), Mode::Prove { depth: limit }) if depth <= limit => self.sum(term, domain, depth),
            (Op::Point(domain), Mode::Prove { .. }) => self.point(operands[0], domain, depth),
            _ => {}
        }
    }

    fn application(&mut self, term: Term, function: Function, operands: &[Term], depth: u32) {
        self.found.applications.push(term);
        let lemmas = match (function, operands) {
            (Function::Integer(_) | Function::Bool(_), _) => self.theory.about(term, self.model),
            (Function::Quotient, [dividend, divisor]) => {
                let left = *dividend - term.times(*divisor);
                vec![Term::ZERO.below(*divisor).implies(Term::ZERO.at_most(left) & left.below(*divisor))]
            }
            _ => Vec::new(),
        };
        lemmas.into_iter().for_each(|lemma| self.definition(lemma, depth));
    }

    fn pick(&mut self, pick: Term, domain: Domain, depth: u32, limit: u32) {
        self.found.picks.push((pick, domain, depth));
        self.definition(Term::NONE.at_most(pick), depth);
        for (point, _, other) in self.found.points.clone().into_iter().filter(|point| point.1 == domain) {
            self.apply(pick, point, depth.max(other));
        }
        if !self.model.holds(pick.is_some()) {
            return;
        }
        if depth < limit {
            let witness =
                *self.memory.instances.entry((pick, Term::NONE)).or_insert_with(|| pick.parts().1[1].at(pick));
            self.definition(pick.is_some().implies(witness), depth);
            self.visit(pick.point(domain), depth + 1);
        } else {
            self.found.is_cut_short = true;
        }
    }

    fn sum(&mut self, sum: Term, domain: Domain, depth: u32) {
        self.found.sums.push((sum, domain, depth));
        for (point, _, other) in self.found.points.clone().into_iter().filter(|point| point.1 == domain) {
            self.apply(sum, point, depth.max(other));
        }
        let (size, count) = (sum.parts().1[0], sum.count());
        if count != sum {
            self.visit(count, depth);
            return self.definition(count.at_most(Term::ZERO).implies(sum.equals(Term::ZERO)), depth);
        }
        let (guard, _) = sum.parts().1[1].guarded();
        let last = domain.pick(size, &|member| guard.at(member), Order::Last);
        self.definition(count.between(0, i64::MAX) & last.is_some().equals(Term::ZERO.below(count)), depth);
        if domain == Domain::Positions {
            let all = domain.sum(size, &|_| Term::integer(1));
            self.definition(count.at_most(all) & all.equals(size.below(Term::ZERO).choose(Term::ZERO, size)), depth);
        }
    }

    fn point(&mut self, point: Term, domain: Domain, depth: u32) {
        let value = self.model.value(point);
        if value < 0 || self.found.points.iter().any(|known| known.1 == domain && self.model.value(known.0) == value) {
            return;
        }
        self.found.points.push((point, domain, depth));
        if domain == Domain::Events {
            self.definition(self.theory.about_event(point, self.model), depth);
        }
        let binders = self.found.picks.iter().chain(&self.found.sums).filter(|binder| binder.1 == domain);
        for (binder, _, other) in binders.copied().collect::<Vec<_>>() {
            self.apply(binder, point, depth.max(other));
        }
    }

    /// Holds a pick to one member, or takes in that member's weight in a sum.
    fn apply(&mut self, binder: Term, point: Term, depth: u32) {
        let instance = self.memory.instance(binder, point);
        if instance.summary().is_bool { self.instance(instance, depth) } else { self.visit(instance, depth) }
    }
}

impl Memory {
    /// Of a pick, that this member does not beat it. Of a sum, this member's weight.
    pub(super) fn instance(&mut self, binder: Term, member: Term) -> Term {
        *self.instances.entry((binder, member)).or_insert_with(|| {
            let (_, parts) = binder.parts();
            let Some(rank) = parts.get(2) else { return parts[1].at(member) };
            (binder.is_some() & rank.at(member).at_most(rank.at(binder))) | !parts[1].at(member)
        })
    }
}

impl Term {
    /// The sum that counts the members that this sum gives a weight.
    pub(super) fn count(self) -> Self {
        let (op, parts) = self.parts();
        Self::raw(op, &[parts[0], parts[1].guarded().0.choose(Self::integer(1), Self::ZERO)])
    }
}
