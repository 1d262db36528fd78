//! The digest of everything that decides what state a history leaves behind.
//!
//! Rules, messages and the size of a bound are not part of it, so a new cap takes over the old version's state as it
//! is.

use aura_contract::Manifest;
use aura_contract::workflow::{Edge, Workflow};

pub(super) fn digest(manifest: &Manifest) -> serde_json::Result<blake3::Hash> {
    let nodes: Vec<_> = manifest
        .nodes
        .iter()
        .map(|node| {
            let clauses = (&node.once, node.taints, node.has_result_clauses, &node.state_digest);
            (&node.name, node.kind, &node.signature, node.effects, clauses)
        })
        .collect();
    let flows: Vec<Vec<_>> = manifest
        .flows
        .iter()
        .map(|flow| {
            flow.edges.iter().map(|edge| (edge.from, edge.to, edge.on_failure, edge.at_most.is_some())).collect()
        })
        .collect();
    let names = (&manifest.labels, &manifest.origins, &manifest.effects);
    let monitors: Vec<_> = manifest
        .monitors
        .iter()
        .map(|monitor| (&monitor.digest, &monitor.source, monitor.keys, monitor.aggregate))
        .collect();
    let history = (&manifest.selectors, monitors, manifest.reads_user_origin, manifest.guards_laundering);
    let layout = (
        manifest.semantics,
        &manifest.context,
        names,
        nodes,
        &manifest.other_tools,
        flows,
        workflow(manifest),
        history,
    );
    Ok(blake3::hash(&serde_json::to_vec(&layout)?))
}

/// The workflow, less its guards and the sizes of its bounds. Where this is the same, so is the meaning of a marking.
pub(super) fn workflow(manifest: &Manifest) -> Option<Workflow> {
    let workflow = manifest.workflow.as_ref()?;
    let edge = |edge: &Edge| Edge { at_most: edge.at_most.map(|_| 0), guard: None, ..edge.clone() };
    let (edges, max_steps) = (workflow.edges.iter().map(edge).collect(), workflow.max_steps.map(|_| 0));
    Some(Workflow { steps: workflow.steps.clone(), edges, max_steps })
}
