//! A solver for integers, strings and aggregates over finite sets, which knows nothing of policies.
//!
//! Z3 only ever sees linear integer arithmetic and uninterpreted functions. Everything else (a choice among events, a
//! sum over them, a product, a test on a string) is an unknown to it. [`Solver`] looks at each model, and adds
//! *lemmas*: true statements about those unknowns that the model breaks. So `Unsat` is right as long as every lemma is
//! true, and no heuristic for choosing them can spoil a proof.

mod arena;
mod backend;
mod binder;
mod budget;
mod model;
mod products;
mod solver;
mod survey;
mod term;
mod texts;
mod totals;

pub(crate) use arena::{Function, Integer, Term, scope};
pub(crate) use backend::afresh;
pub(crate) use binder::{Domain, Order};
pub(crate) use budget::{Waste, step};
pub(crate) use model::Model;
pub(crate) use solver::{Answer, Mode, Obstacle, Solver, Theory};
pub(crate) use texts::Speller;
