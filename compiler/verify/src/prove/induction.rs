//! Shows that no history of any length leads to a goal.

use std::collections::BTreeSet;

use aura_contract::monitor::Events;
use aura_contract::selector::NodeId;
use aura_ir::expr::Step;
use aura_ir::{Expr, ExprKind};

use crate::model::{Root, Symbol, World};
use crate::search::Effort;
use crate::smt::{Answer, Mode, Model, Obstacle, Solver, Term};

/// How long a chain of earlier calls is followed, attempt by attempt.
const DEPTHS: [u32; 7] = [1, 2, 3, 5, 10, 40, 400];

/// Stands among the names of functions for whatever else is opaque.
pub(super) const WHOLE_VALUES: &str = "an operation on a whole list, map or `json` value";

/// Why a goal was not ruled out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Doubt {
    pub(crate) obstacle: Option<Obstacle>,
    /// The functions that are not modelled, and that the solver's counterexample leant on.
    pub(crate) opaque: BTreeSet<&'static str>,
    /// Whether looking further back could help.
    pub(crate) is_cut_short: bool,
}

/// Proves that the goal cannot hold at the horizon of an open world, following ever longer chains of earlier calls.
pub(crate) fn rule_out(world: &World<'_>, goal: Term, effort: Effort) -> Result<(), Doubt> {
    let (depths, work) = match effort {
        Effort::Slight => (&DEPTHS[..1], 1_000_000),
        Effort::Moderate => (&DEPTHS[..], 2_000_000),
        Effort::Thorough => (&DEPTHS[..], 10_000_000),
    };
    let (mut solver, mut doubt) = (Solver::new(world, goal, work), Doubt::default());
    for &depth in depths {
        match solver.solve(Mode::Prove { depth }, &[]) {
            Answer::Unsat => return Ok(()),
            Answer::Sat(model) => {
                (doubt.opaque, doubt.is_cut_short) = (opaque_functions(world, &model), model.is_cut_short)
            }
            Answer::Unknown => {
                doubt.is_cut_short = true;
                break;
            }
        }
        if !doubt.is_cut_short {
            break;
        }
    }
    Err(Doubt { obstacle: solver.obstacle, ..doubt })
}

pub(super) fn opaque_functions(world: &World<'_>, model: &Model) -> BTreeSet<&'static str> {
    let name = |application: &Term| match world.meaning(*application)?.0 {
        Symbol::Part(Root::Function(builtin), _) => Some(builtin.name()),
        Symbol::Part(Root::Opaque(_), _) | Symbol::Opaque(_) => Some(WHOLE_VALUES),
        _ => None,
    };
    model.applications.iter().filter_map(name).collect()
}

/// The sets of nodes whose calls the expression looks at.
pub(crate) fn selections(expr: &Expr) -> BTreeSet<Vec<NodeId>> {
    let mut found = BTreeSet::new();
    expr.walk(&mut |expr| {
        let ExprKind::Comprehension(list) = &expr.kind else { return };
        for step in &list.steps {
            let Step::History(history) = step else { continue };
            for events in history.source.since.iter().chain([&history.source.events]) {
                if let Events::Calls(_, selector) = events {
                    found.insert(selector.members.iter().map(|(node, _)| *node).collect());
                }
            }
        }
    });
    found
}
