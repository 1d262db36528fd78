//! Finds the rules that need events which not every adapter can report: the end of a turn, and the user's messages.

use aura_contract::Manifest;
use aura_contract::manifest::RuleKind;
use aura_contract::monitor::Events;
use aura_contract::selector::NodeId;

use crate::text::quoted;

/// Says, one phrase each, what in the contract cannot work without ends of turns or user messages.
pub fn needs_of_conversation(manifest: &Manifest) -> Vec<String> {
    let mut needs = Vec::new();
    let end_rules = manifest.nodes.get(NodeId::END.index()).into_iter().flat_map(|end| &end.rules);
    for rule in end_rules.filter(|rule| rule.kind != RuleKind::Flow) {
        needs.push(format!("the rule {} governs `end`", quoted(&rule.name)));
    }
    for flow in manifest.flows.iter().filter(|flow| flow.edges.iter().any(|edge| edge.to == NodeId::END)) {
        let name = flow.name.as_ref().map_or("the `flow`".into(), |name| format!("the flow {}", quoted(name)));
        needs.push(format!("{name} governs `end`"));
    }
    needs.extend(manifest.said_readers.iter().map(|reader| format!("{} reads `said`", quoted(reader))));
    let takes_end = |selector: u32| {
        manifest.selectors.get(selector as usize).is_some_and(|selector| selector.member(NodeId::END).is_some())
    };
    let sources = manifest.monitors.iter().map(|monitor| &monitor.source);
    let mut events = sources.flat_map(|source| source.since.iter().chain([&source.events]));
    if events.any(|events| matches!(events, Events::Calls(_, selector) if takes_end(*selector))) {
        needs.push("a clause reads the history of `end`".into());
    }
    needs
}
