//! The nodes whose edges alone answer `unguarded_sink`.

use std::collections::HashSet;

use aura_contract::manifest::UNTRUSTED;
use aura_contract::selector::NodeId;
use aura_ir::policy::{Clause, ClauseKind};
use aura_ir::{Expr, ExprKind, Policy};

use crate::net::Net;

/// Whether it reads the label `untrusted`, or where a value is from.
pub(super) fn is_wary(expr: &Expr) -> bool {
    expr.mentions(&|expr| matches!(expr.kind, ExprKind::Tainted(UNTRUSTED) | ExprKind::From(..)))
}

/// The nodes for which some flow, or the workflow, has a wary guard on every way in that the label can come by.
pub(super) fn shielded(policy: &Policy, net: Option<&Net<'_>>) -> HashSet<NodeId> {
    let mut shielded = HashSet::new();
    for flow in &policy.flows {
        let (safe, open): (Vec<_>, Vec<_>) =
            flow.edges.iter().partition(|edge| edge.guard.as_ref().is_some_and(|(guard, _)| is_wary(guard)));
        let open: HashSet<_> = open.iter().map(|edge| edge.to).collect();
        shielded.extend(safe.iter().map(|edge| edge.to).filter(|node| !open.contains(node)));
    }
    shielded.extend(net.into_iter().flat_map(shielded_steps));
    shielded
}

fn shielded_steps(net: &Net<'_>) -> Vec<NodeId> {
    let taints = |clause: &Clause| matches!(clause.kind, ClauseKind::Taints { label: UNTRUSTED, .. });
    let sources = net.policy.nodes().filter(|(_, node)| node.clauses.iter().any(taints));
    let sources: HashSet<_> = sources.map(|(id, _)| id).collect();
    // In a session that is one row of calls with every source among them, the label can only come along the edges.
    let is_closed = !sources.is_empty()
        && !net.names_end()
        && sources.iter().all(|source| net.governs(*source))
        && net.all_concurrency().is_some_and(|it| it.is_sequential);
    let labelled = is_closed.then(|| net.onward(sources.iter().copied()));

    let is_shielded = |step: &NodeId| {
        // A retry passes no guard. It is as safe as the call before it if the label cannot come in between.
        let may_repeat = is_closed && !sources.contains(step);
        let is_safe = |position| {
            let edge = net.edge(position);
            edge.guard.as_ref().is_some_and(|guard| is_wary(&guard.enforced))
                || may_repeat && edge.from == [*step]
                || labelled.as_ref().is_some_and(|labelled| !edge.from.iter().any(|from| labelled.contains(from)))
        };
        net.arrival(*step).is_some() && net.incoming(*step).all(is_safe) && (may_repeat || net.retries(*step) == 0)
    };
    net.workflow.steps.iter().map(|step| step.node).filter(is_shielded).collect()
}
