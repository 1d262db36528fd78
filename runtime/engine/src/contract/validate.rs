//! Checks that a manifest refers only to what it has, so that the engine can index by it.

use aura_contract::limits::{MAX_NAMES_OF_A_KIND, MAX_PARAMETERS};
use aura_contract::manifest::NodeKind;
use aura_contract::monitor::{Aggregate, CallState, Events, Monitor};
use aura_contract::selector::NodeId;
use aura_contract::{Manifest, Shape};

use crate::LoadError;

pub(super) fn manifest(manifest: &Manifest) -> Result<(), LoadError> {
    let check = |holds: bool, fault| if holds { Ok(()) } else { Err(LoadError::Inconsistent(fault)) };
    let exists = |node: NodeId| node.index() < manifest.nodes.len();

    let mut kinds = manifest.nodes.iter().map(|node| node.kind);
    check(
        kinds.next() == Some(NodeKind::End) && kinds.all(|kind| kind != NodeKind::End),
        "`end` is not the first node",
    )?;
    let names = [&manifest.labels, &manifest.origins, &manifest.effects];
    check(names.iter().all(|names| names.len() <= MAX_NAMES_OF_A_KIND), "it has too many labels, origins or effects")?;
    for node in &manifest.nodes {
        let too_wide = matches!(&node.signature.args, Shape::Record(record) if record.fields.len() > MAX_PARAMETERS);
        check(!too_wide, "a node has too many parameters")?;
        check(node.taints.iter().all(|label| label < manifest.labels.len()), "a node taints with a missing label")?;
    }
    let mut edges = manifest.flows.iter().flat_map(|flow| &flow.edges);
    check(edges.all(|edge| edge.from.is_none_or(exists) && exists(edge.to)), "a flow names a missing node")?;
    if let Some(workflow) = &manifest.workflow {
        let ends = workflow.edges.iter().flat_map(|edge| edge.from.iter().chain([&edge.to]));
        let mut named = workflow.steps.iter().map(|(node, _)| node).chain(ends);
        check(named.all(|node| exists(*node)), "the workflow names a missing node")?;
    }
    let mut members = manifest.selectors.iter().flat_map(|selector| &selector.members);
    check(members.all(|(node, _)| exists(*node)), "a selector names a missing node")?;
    for monitor in &manifest.monitors {
        let selects = |events: &Events<u32>| match events {
            Events::Said => true,
            Events::Calls(_, selector) => (*selector as usize) < manifest.selectors.len(),
        };
        let source = &monitor.source;
        check(selects(&source.events) && source.since.iter().all(selects), "a monitor names a missing selector")?;
        check(is_supported(monitor), "a monitor's plan is impossible")?;
    }
    Ok(())
}

fn is_supported(monitor: &Monitor) -> bool {
    let is_running = |events: &Events<u32>| matches!(events, Events::Calls(CallState::Running, _));
    let is_reversible = matches!(monitor.aggregate, Aggregate::Count | Aggregate::Sum | Aggregate::Rows);
    monitor.unordered_keys <= monitor.keys
        && !monitor.source.since.as_ref().is_some_and(is_running)
        && (is_reversible || !is_running(&monitor.source.events))
}
