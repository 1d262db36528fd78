//! What the start and the finish of a step do to the workflow, and why it refuses a call.

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_contract::workflow::{Machine, Marking, Obstacle, Passage};

use super::Transition;
use crate::contract::plan::Plan;
use crate::error::Stored;
use crate::state::calls::Details;

impl Transition<'_> {
    #[inline(always)]
    pub(super) fn start_step(&mut self, node: NodeId) -> Stored<()> {
        let Some(machine) = self.plan.workflow.as_ref().filter(|_| self.plan.of(node).is_step) else { return Ok(()) };
        let passage = self.host().staged.step.unwrap_or(Passage::Closed);
        self.session().change_marking(|marking| machine.start(marking, node, passage))
    }

    #[inline(always)]
    pub(super) fn finish_step(&mut self, node: NodeId, details: &Details, succeeded: bool) -> Stored<()> {
        let Some(machine) = self.plan.workflow.as_ref().filter(|_| self.plan.of(node).is_step) else { return Ok(()) };
        if details.started.session <= self.session().head.run_began {
            return self.session().change_marking(|marking| machine.finish_earlier(marking, node, succeeded));
        }
        self.session().change_marking(|marking| machine.finish(marking, node, succeeded))
    }
}

/// Why the workflow does not take a call of the node, going by the edge that came nearest.
pub(super) fn refusal(plan: &Plan, machine: &Machine, marking: &Marking, node: NodeId, is_error: bool) -> String {
    let name = |node: Option<NodeId>| node.map_or(Text::new_static("start"), |node| plan.node(node).name.clone());
    let to = name(Some(node));
    let to = to.escape_debug();
    let edges = machine
        .incoming(node)
        .iter()
        .map(|at| (machine.obstacle(marking, *at), &machine.workflow().edges[*at as usize]));
    let Some((obstacle, edge)) = edges.min_by_key(|(obstacle, _)| *obstacle) else {
        return format!("The workflow has no step to `{to}`.");
    };
    let step = format!("The step from `{}` to `{to}`", name(edge.from.first().copied()).escape_debug());
    let guard = edge.guard.as_deref().unwrap_or_default();
    match obstacle {
        None if is_error => format!("{step} needs `{guard}`, which could not be evaluated."),
        None => format!("{step} needs `{guard}`, which is false."),
        Some(Obstacle::Bound) => format!("{step} has been taken as often as it may be."),
        Some(Obstacle::Limit) => "The run has had as many steps as it may.".to_owned(),
        Some(Obstacle::Running(other)) => {
            format!("{step} is not open while a call of `{}` is still running.", name(Some(other)).escape_debug())
        }
        Some(Obstacle::NoOffer(None)) => format!("The run is past `start`, and no other step leads to `{to}` now."),
        Some(Obstacle::NoOffer(source)) => {
            let outcome = if edge.on_failure { "fails" } else { "succeeds" };
            format!("`{to}` can follow once each time that `{}` {outcome}.", name(source).escape_debug())
        }
    }
}
