//! The contract that is serving: its rules and flows, and what was proved or waived.

use std::sync::Arc;

use aura_contract::manifest::{Edge, Flow, Node, NodeKind, RuleKind};
use aura_contract::secrets::mask_text;
use aura_contract::selector::NodeId;
use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde_json::json;

use super::{Console, blocking};

pub async fn show(State(console): State<Arc<Console>>) -> Response {
    blocking(move || {
        let engine = console.service.engine();
        let (contract, inherited) = (engine.contract(), engine.inherited_history()?);
        let manifest = contract.manifest();
        let name = |node: NodeId| manifest.nodes.get(node.index()).map_or("", |node| node.name.as_str());
        let edge = |edge: &Edge| {
            let from = edge.from.map_or("start", name);
            json!({"from": from, "to": name(edge.to), "on_failure": edge.on_failure, "at_most": edge.at_most, "guard": edge.guard})
        };
        let flow = |flow: &Flow| json!({"name": flow.name, "edges": flow.edges.iter().map(edge).collect::<Vec<_>>()});
        let node = |node: &Node| {
            let rules = node.rules.iter().filter(|rule| !matches!(rule.kind, RuleKind::Flow | RuleKind::Let));
            let rules = rules.map(|rule| json!({"kind": rule.kind, "name": rule.name, "condition": mask_text(&rule.condition)}));
            let effects: Vec<_> = node.effects.iter().filter_map(|effect| manifest.effects.get(effect)).collect();
            let taints: Vec<_> = node.taints.iter().filter_map(|label| manifest.labels.get(label)).collect();
            json!({"name": node.name, "effects": effects, "taints": taints, "rules": rules.collect::<Vec<_>>()})
        };
        let nodes = manifest.nodes.iter().filter(|node| node.kind != NodeKind::End || node.rules.iter().any(|rule| rule.kind != RuleKind::Flow));
        Ok(Json(json!({
            "policy": manifest.policy,
            "digest": contract.digest(),
            "has_ledger": engine.store().ledger().is_ok(),
            "properties": manifest.assurance.properties,
            "waivers": manifest.assurance.waivers,
            "inherited": inherited.warning(),
            "nodes": nodes.map(node).collect::<Vec<_>>(),
            "flows": manifest.flows.iter().map(flow).collect::<Vec<_>>(),
        })))
    })
    .await
}
