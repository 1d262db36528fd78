//! Limits on work. They count steps and never time, so that a busy machine gives the same verdicts.

use std::cell::Cell;

use super::arena::with_arena;

/// The steps that one [`super::scope`] may take beside Z3's: building terms, walking values, running automata.
const MOST_STEPS: usize = 10_000_000;
/// The distinct terms that it may hold, which bounds its memory and the size of what Z3 is given.
const MOST_TERMS: usize = 500_000;
/// The work, in steps and in Z3's units, that attempts of one kind may spend on a question and settle nothing.
const MOST_WASTE: u64 = 40_000_000;

thread_local! {
    /// All the work of this thread so far.
    static WORK: Cell<u64> = const { Cell::new(0) };
}

/// Whether the scope's budget is spent. Builders may then return anything, since the solver no longer answers.
pub(crate) fn is_exhausted() -> bool {
    with_arena(|arena| arena.steps > MOST_STEPS || arena.len() > MOST_TERMS)
}

/// Pays for one step of a walk, and tells whether the walk may go on.
pub(crate) fn step() -> bool {
    spend_steps(1);
    !is_exhausted()
}

pub(super) fn spend_steps(steps: usize) {
    with_arena(|arena| arena.steps += steps);
}

/// Records work of Z3's, or the steps of a scope that is over.
pub(super) fn record(work: u64) {
    WORK.set(WORK.get().wrapping_add(work));
}

/// Ends the scope and the attempts of its kind, after work that no count has caught.
pub(super) fn forfeit() {
    spend_steps(MOST_STEPS);
    record(MOST_WASTE);
}

/// What attempts of one kind have spent in vain. Each has a budget of its own, but there can be hundreds of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Waste(u64);

impl Waste {
    /// Makes an attempt, whose work counts if it fails.
    pub(crate) fn attempt<T, E>(&mut self, attempt: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let before = WORK.get();
        attempt().inspect_err(|_| self.0 += WORK.get().wrapping_sub(before))
    }

    /// Whether it is time to give up.
    pub(crate) fn is_too_much(&self) -> bool {
        self.0 >= MOST_WASTE
    }
}

#[cfg(test)]
mod tests {
    use super::{MOST_STEPS, Waste, is_exhausted, spend_steps};
    use crate::model::Catalog;
    use crate::search::{Effort, Plan};
    use crate::smt::scope;

    /// Each would take years to spell out.
    #[test]
    fn building_stops_with_the_budget() {
        let each = |step: &dyn Fn(usize) -> String| String::from_iter((0..40).map(step));
        let over_history = each(&|at| format!(" for c{at} in started t"));
        let doubled = each(&|at| format!(" for v{} in [if args.n > {at} then v{at} else v{at}]", at + 1));
        for rule in [
            format!("count(1 {over_history}) < 9"),
            format!("last(1 {over_history}) < 9"),
            format!("any(len(v40) > 1 for v0 in [args.list] {doubled})"),
        ] {
            let source = format!("policy p node t(n: int, list: [int]) {{ require r: {rule} }}");
            let policy = aura_compiler::compile_text(&source).policy.unwrap();
            let catalog = Catalog::new(&[&policy]);
            let tool = catalog.tool_named("t");
            scope(|| {
                spend_steps(MOST_STEPS - 20_000);
                let world = Plan::new(&catalog, tool, &[]).layouts(Effort::Slight)[4].world(&catalog);
                world.rules(0).admits(tool, world.horizon());
                assert!(is_exhausted(), "{rule}");
            });
        }
    }

    #[test]
    fn only_attempts_that_fail_are_waste() {
        let mut waste = Waste::default();
        for outcome in [Ok(()), Err(())] {
            for _ in 0..10 {
                _ = waste.attempt(|| {
                    scope(|| spend_steps(MOST_STEPS));
                    outcome
                });
            }
            assert_eq!(waste.is_too_much(), outcome.is_err());
        }
    }
}
