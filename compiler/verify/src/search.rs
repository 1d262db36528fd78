//! Looks for a real session that shows something.
//!
//! A [`Layout`] is a row of slots, each of which may hold one of a few tools. The solver fills it, the model becomes a
//! trace, and the [`Question`] has the last word on whether that trace shows what it should. So nothing here needs to
//! be exact: a mistake costs a witness, never the truth of one.

mod answers;
mod inputs;
mod layout;
mod plan;
mod preferences;
mod runs;
mod shrink;
mod story;
mod timeline;

use aura_contract::trace::Step;

pub(crate) use layout::Layout;
pub(crate) use plan::{Effort, Plan};
pub(crate) use story::{excerpt, tell};

use crate::model::{Catalog, Symbol, Tool, World};
use crate::smt::{self, Answer, Model, Solver, Term};
use timeline::Variety;

/// The solver's budget for a model, and again for a more readable one.
const WORK: u64 = 1_500_000;
/// How many models of one layout are tried.
const ATTEMPTS: usize = 3;

pub(crate) type Trace = Vec<Step<'static>>;

/// What a trace is wanted for.
pub(crate) trait Question {
    /// What is to hold at the horizon, when the event there is of this tool.
    fn goal(&self, world: &World<'_>, tool: Tool) -> Term;

    /// The steps with the decisions that they get, if by the reference evaluator they show it.
    fn confirm(&self, steps: &[Step<'static>]) -> Option<Trace>;
}

/// Why a layout gave no trace.
#[derive(PartialEq, Eq)]
pub(crate) enum Miss {
    /// The solver did not rule the layout out, but no real trace came of it.
    Unconfirmed,
    RuledOut,
}

/// Tries to fill the layout so that it answers the question, with a trace that is as short as it could be made.
pub(crate) fn find(catalog: &Catalog<'_>, layout: &Layout, question: &dyn Question) -> Result<Trace, Miss> {
    smt::scope(|| {
        let world = layout.world(catalog);
        let goal = question.goal(&world, layout.last).and(|| layout.constraints(&world));
        if goal == Term::FALSE {
            return Err(Miss::RuledOut);
        }
        let (mut solver, mut blocked) = (Solver::new(&world, goal, WORK), Vec::new());
        let confirmed = |model: &Model| {
            let varieties = if layout.repeated.is_empty() { &Variety::ALL[..1] } else { &Variety::ALL };
            let mut traces = varieties.iter().filter_map(|variety| timeline::trace(&world, layout, model, *variety));
            traces.find_map(|trace| question.confirm(&trace))
        };
        for _ in 0..ATTEMPTS {
            let first = match solver.solve(layout.mode(), &blocked) {
                Answer::Sat(model) => model,
                Answer::Unsat if blocked.is_empty() => return Err(Miss::RuledOut),
                _ => break,
            };
            // A first model may repeat its stretch thousands of times, and with no two rounds alike.
            let rough = if layout.repeated.is_empty() { confirmed(&first) } else { None };
            let is_promising = rough.is_some() || !layout.repeated.is_empty() || blocked.is_empty();
            solver.allow(if rough.is_some() { WORK } else { WORK / 2 });
            let nicer =
                is_promising.then(|| preferences::improve(&mut solver, &world, layout, &first, &blocked)).flatten();
            let last_resort = || (!layout.repeated.is_empty() && nicer.is_none()).then(|| confirmed(&first)).flatten();
            if let Some(trace) = nicer.as_ref().and_then(confirmed).or(rough).or_else(last_resort) {
                return Ok(shrink::shrink(trace, question));
            }
            let is_input = |term: &&Term| {
                matches!(world.meaning(**term), Some((Symbol::Part(..) | Symbol::Answered(_) | Symbol::Choice(_), _)))
            };
            let same_inputs =
                |model: &Model| Term::all(model.applications.iter().filter(is_input).map(|term| model.pinned(*term)));
            blocked.extend(nicer.iter().chain([&first]).map(|model| !same_inputs(model)));
            solver.allow(WORK / 4);
        }
        Err(Miss::Unconfirmed)
    })
}
