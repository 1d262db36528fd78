//! One assignment of values, extended to terms that Z3 has not seen.
//!
//! Only the choice of lemmas and witnesses rests on these values, never a proof, so arithmetic may saturate.

use std::cell::RefCell;

use aura_contract::Text;

use super::arena::{Function, Integer, Op, Term};
use crate::hashing::HashMap;

pub(crate) struct Model {
    values: RefCell<HashMap<Term, Integer>>,
    functions: HashMap<(Function, Vec<Integer>), Integer>,
    /// The applications that the goal's truth rests on. All others may take any value.
    pub(crate) applications: Vec<Term>,
    /// Whether the solver stopped short of some witness.
    pub(crate) is_cut_short: bool,
}

impl Model {
    pub(super) fn new(unknowns: &[(Term, Integer)]) -> Self {
        let values = RefCell::new(unknowns.iter().copied().collect());
        let mut model = Self { values, functions: HashMap::default(), applications: Vec::new(), is_cut_short: false };
        for (term, value) in unknowns {
            if let Some((function, operands)) = term.as_application() {
                let operands = model.values(&operands);
                model.functions.insert((function, operands), *value);
            }
        }
        model
    }

    pub(crate) fn holds(&self, term: Term) -> bool {
        self.value(term) != 0
    }

    pub(crate) fn values(&self, terms: &[Term]) -> Vec<Integer> {
        terms.iter().map(|term| self.value(*term)).collect()
    }

    /// The constant that has the term's value.
    pub(crate) fn constant(&self, term: Term) -> Term {
        if term.summary().is_bool { Term::bool(self.holds(term)) } else { Term::integer(self.value(term)) }
    }

    /// That the term has the value that it has here.
    pub(crate) fn pinned(&self, term: Term) -> Term {
        term.equals(self.constant(term))
    }

    /// The string, if it is one of the constants.
    pub(crate) fn text(&self, term: Term) -> Option<Text> {
        self.constant(term).as_text()
    }

    pub(crate) fn value(&self, term: Term) -> Integer {
        if let Some(known) = self.values.borrow().get(&term) {
            return *known;
        }
        let (op, operands) = term.parts();
        let operand = |position: usize| self.value(operands[position]);
        let value = match op {
            Op::Bool(value) => value.into(),
            Op::Integer(value) => value,
            Op::Not => (operand(0) == 0).into(),
            Op::And => operands.iter().all(|part| self.holds(*part)).into(),
            Op::Or => operands.iter().any(|part| self.holds(*part)).into(),
            Op::If => operand(if self.holds(operands[0]) { 1 } else { 2 }),
            Op::Equal => (operand(0) == operand(1)).into(),
            Op::AtMost => (operand(0) <= operand(1)).into(),
            Op::Add => self.values(&operands).into_iter().fold(Integer::ZERO, Integer::saturating_add),
            Op::Scale(factor) => operand(0).saturating_mul(factor),
            Op::Point(_) => operand(0),
            Op::Apply(function) => self.functions.get(&(function, self.values(&operands))).copied().unwrap_or_default(),
            Op::Pick(_) => Integer::MINUS_ONE,
            Op::Sum(_) | Op::Bound(_) | Op::Hole(_) => Integer::ZERO,
        };
        self.values.borrow_mut().insert(term, value);
        value
    }
}
