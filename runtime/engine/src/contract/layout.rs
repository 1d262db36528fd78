//! The digest of everything that decides what state a history leaves behind.
//!
//! Rules, messages and the size of a bound are not part of it, so a new cap takes over the old version's state as it
//! is.

use aura_contract::Manifest;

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
    let layout = (manifest.semantics, &manifest.context, names, nodes, &manifest.other_tools, flows, history);
    Ok(blake3::hash(&serde_json::to_vec(&layout)?))
}
