//! Which running calls could turn a denial round by finishing.

use aura_contract::manifest::{Reads, RuleKind};
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::workflow::Obstacle;

use super::standing::Standing;
use crate::contract::plan::Plan;
use crate::error::Stored;
use crate::host::{Finding, Host};
use crate::state::calls::Call;

/// The ids of the session's running calls that bear on a rule that failed. Empty unless every such rule has one.
#[cold]
pub(super) fn calls(plan: &Plan, node: NodeId, host: &Host) -> Stored<Vec<String>> {
    let session = &host.scopes.session;
    if session.head.running == 0 {
        return Ok(Vec::new());
    }
    let running = session.all_running()?;
    let mut is_awaited = vec![false; running.len()];
    for (index, finding) in host.staged.findings.iter().enumerate().filter(|(index, _)| !host.awaits_probe(*index)) {
        let (Finding::False(rule) | Finding::Failed(rule, _)) = *finding else { continue };
        let rule = &plan.node(node).rules[rule];
        let flow = host.staged.flow_of(index).filter(|_| rule.kind == RuleKind::Flow);
        let standing = flow.map(|flow| Standing::new(plan, session, flow)).transpose()?;
        let blocking = if rule.kind == RuleKind::Workflow { blocking_steps(plan, node, host)? } else { Vec::new() };
        let mut could_turn = false;
        for ((_, call), is_awaited) in running.iter().zip(&mut is_awaited) {
            let bears_on = match &standing {
                Some(standing) if standing.is_reached_after(call.node, node) => true,
                Some(standing) if standing.open_edges(node).next().is_none() => false,
                _ if call.node.is_some_and(|node| blocking.contains(&node)) => true,
                _ if rule.kind == RuleKind::Once && may_give_back(call, host) => true,
                _ => changes(plan, call, &rule.reads, session.head.labels),
            };
            could_turn |= bears_on;
            *is_awaited |= bears_on;
        }
        if !could_turn {
            return Ok(Vec::new());
        }
    }
    Ok(running.into_iter().zip(is_awaited).filter(|(_, is_awaited)| *is_awaited).map(|((id, _), _)| id).collect())
}

/// The steps whose running calls keep an edge of the workflow to the node closed.
fn blocking_steps(plan: &Plan, node: NodeId, host: &Host) -> Stored<Vec<NodeId>> {
    let Some(machine) = &plan.workflow else { return Ok(Vec::new()) };
    let marking = host.scopes.session.marking()?;
    let obstacles = machine.incoming(node).iter().filter_map(|edge| machine.obstacle(&marking, *edge));
    Ok(obstacles
        .filter_map(|obstacle| if let Obstacle::Running(step) = obstacle { Some(step) } else { None })
        .collect())
}

fn may_give_back(call: &Call, host: &Host) -> bool {
    let mut held = call.details.iter().flat_map(|details| &details.retryable);
    held.any(|held| host.staged.spendings.iter().any(|(_, wanted)| *wanted == held.key))
}

/// Whether the call's finish can change anything that a rule reads.
fn changes(plan: &Plan, call: &Call, reads: &Reads, held: NameSet) -> bool {
    let (Some(node), Some(details)) = (call.node, &call.details) else { return false };
    let hooks = plan.of(node).on_success.iter().chain(&plan.of(node).on_failure);
    let fed = hooks.filter(|hook| hook.which.takes(call.tool(plan), details.effects)).map(|hook| hook.monitor);
    let mut monitors = fed.chain(details.elements.iter().map(|(monitor, _)| *monitor));
    let node = plan.node(node);
    let labels = NameSet((node.clears.0 & held.0) | (node.taints.0 & !held.0));
    monitors.any(|monitor| reads.monitors.contains(&monitor))
        || reads.origins.intersects(node.vouches)
        || reads.labels.intersects(labels)
}
