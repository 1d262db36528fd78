//! A session's state as people and scripts see it, with secrets masked.

use aura_contract::json::quote;
use aura_contract::manifest::Flow;
use aura_contract::monitor::Aggregate;
use aura_contract::secrets::{MASK, mask_json, mask_text};
use aura_contract::selector::NodeId;
use aura_contract::{Manifest, time};
use aura_engine::{BudgetView, FlowView, Snapshot};
use serde_json::json;

use crate::ledger::instant;
use crate::text::{printable, quoted};

/// A budget's keys and values, each as masked JSON. A value is `None` if it cannot be evaluated.
///
/// They have lost the names of their fields, so if the query names a secret field, all but numbers of calls are masked.
pub fn masked_values(budget: &BudgetView) -> Vec<(Vec<String>, Option<String>)> {
    let words = budget.query.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let names_a_secret = words
        .map(|word| mask_json(&format!("{{{}:1}}", quote(word))))
        .any(|field| field.ends_with(&format!(":{}}}", quote(MASK))));
    let hide = |json: &str| if names_a_secret { quote(MASK) } else { mask_json(json) };
    let part = |part: &String| if matches!(part.as_str(), "…" | "*") { quote(part) } else { hide(part) };
    let value = |value: &aura_contract::Value| {
        if budget.aggregate == Aggregate::Count { value.to_json() } else { hide(&value.to_json()) }
    };
    budget.values.iter().map(|(key, answer)| (key.iter().map(part).collect(), answer.as_ref().map(value))).collect()
}

/// The ends, uses and bound of each edge that has a bound.
fn bounds<'a>(
    manifest: &'a Manifest,
    flow: &'a Flow,
    view: &'a FlowView,
) -> impl Iterator<Item = (&'a str, &'a str, u32, u32)> {
    let name = |node: NodeId| manifest.nodes.get(node.index()).map_or("", |node| node.name.as_str());
    let edges = flow.edges.iter().zip(&view.uses);
    edges.filter_map(move |(edge, uses)| Some((edge.from.map_or("start", name), name(edge.to), *uses, edge.at_most?)))
}

/// Lines for a person.
pub fn text(manifest: &Manifest, session: &str, snapshot: &Snapshot) -> String {
    let (session, policy) = (quoted(&mask_text(session)), quoted(&manifest.policy));
    let mut lines = vec![format!(
        "Session {session} of the policy {policy} after event {}, at {}",
        snapshot.events,
        instant(snapshot.at)
    )];
    let mut add = |heading: &str, text: String| lines.push(printable(&format!("{heading:9}{text}")).into_owned());
    add("context", mask_json(&snapshot.context.to_json()));
    if let Some(cwd) = &snapshot.cwd {
        add("folder", mask_text(cwd));
    }
    add("labels", if snapshot.labels.is_empty() { "none".to_owned() } else { snapshot.labels.join(", ") });
    for call in &snapshot.running {
        add("running", format!("{} {} since {}", mask_text(&call.id), mask_text(&call.tool), instant(call.started_at)));
    }
    for (flow, view) in manifest.flows.iter().zip(&snapshot.flows) {
        let name = view.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let status = if view.position == "start" { String::new() } else { format!(" ({})", view.status.name()) };
        let steps = if view.open_steps.is_empty() { "nothing".to_owned() } else { view.open_steps.join(", ") };
        add("flow", format!("{name}at {}{status}; open: {steps}", view.position));
        for (from, to, uses, bound) in bounds(manifest, flow, view) {
            add("", format!("  {from} -> {to}: {uses} of {bound}"));
        }
    }
    for budget in &snapshot.budgets {
        add("history", budget.query.clone());
        for (key, value) in masked_values(budget) {
            let key = if key.is_empty() { String::new() } else { format!("{}: ", key.join(", ")) };
            add("", format!("  {key}{}", value.as_deref().unwrap_or("cannot be evaluated")));
        }
        match budget.keys.saturating_sub(budget.values.len() as u64) {
            0 if budget.values.is_empty() => add("", "  nothing yet".to_owned()),
            0 => {}
            more => add("", format!("  and {more} more")),
        }
    }
    lines.join("\n")
}

/// One JSON object. Values are spliced in as text, so that numbers keep every digit.
pub fn json(manifest: &Manifest, session: &str, snapshot: &Snapshot) -> String {
    let running = snapshot.running.iter().map(|call| {
        json!({"id": mask_text(&call.id), "tool": mask_text(&call.tool), "started_at": time::format(call.started_at)})
    });
    let flows = manifest.flows.iter().zip(&snapshot.flows).map(|(flow, view)| {
        let bounds = bounds(manifest, flow, view).map(|(from, to, uses, at_most)| json!({"from": from, "to": to, "uses": uses, "at_most": at_most}));
        let bounds: Vec<_> = bounds.collect();
        json!({"name": view.name, "position": view.position, "status": view.status.name(), "open_steps": view.open_steps, "bounds": bounds})
    });
    let budgets = snapshot.budgets.iter().map(|budget| {
        let values = masked_values(budget).into_iter().map(|(key, value)| {
            let value = value.map_or(("error", "true".to_owned()), |value| ("value", value));
            object([("key", array(key)), value])
        });
        object([
            ("query", quote(&budget.query)),
            ("aggregate", json!(budget.aggregate).to_string()),
            ("across_sessions", budget.across_sessions.to_string()),
            ("keys", budget.keys.to_string()),
            ("values", array(values)),
        ])
    });
    object([
        ("policy", quote(&manifest.policy)),
        ("session", quote(&mask_text(session))),
        ("events", snapshot.events.to_string()),
        ("at", quote(&time::format(snapshot.at))),
        ("context", mask_json(&snapshot.context.to_json())),
        ("cwd", json!(snapshot.cwd.as_deref().map(mask_text)).to_string()),
        ("labels", json!(snapshot.labels).to_string()),
        ("running", array(running.map(|call| call.to_string()))),
        ("flows", array(flows.map(|flow| flow.to_string()))),
        ("budgets", array(budgets)),
    ])
}

fn object<const N: usize>(members: [(&str, String); N]) -> String {
    format!("{{{}}}", members.map(|(name, json)| format!("\"{name}\":{json}")).join(","))
}

fn array(elements: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", elements.into_iter().collect::<Vec<_>>().join(","))
}
