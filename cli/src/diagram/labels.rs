//! Where labels and origins come from, and whose rules read them. Tools that are alike in that share a box.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::manifest::{Manifest, Node, NodeKind};
use aura_contract::selector::NodeId;

use super::{Diagram, Style, effects};

/// What a tool has to do with a label or an origin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Taints,
    Clears,
    Vouches,
    ReadsLabel,
    ReadsOrigin,
}

/// For each tie and position of a label or origin, the rules that make it.
type Ties<'a> = BTreeMap<(Tie, usize), BTreeSet<&'a str>>;

/// The diagram of all labels and origins that are in use.
pub fn labels(manifest: &Manifest) -> Diagram {
    let mut diagram = Diagram::new("labels and origins");
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for (id, node) in (0..).map(NodeId).zip(&manifest.nodes) {
        let ties = ties(node);
        if !ties.is_empty() {
            diagram.tools.insert(id);
            groups.entry((ties, effects(manifest, node.effects))).or_default().push(&node.name);
        }
    }
    let mut marks = BTreeMap::new();
    for ((ties, effects), names) in groups {
        let tools = diagram.add(&[names.join(", "), effects], Style::Tool);
        for ((tie, position), rules) in ties {
            let is_origin = matches!(tie, Tie::Vouches | Tie::ReadsOrigin);
            let mark = *marks.entry((is_origin, position)).or_insert_with(|| match is_origin {
                true => diagram.add(&[format!("origin {}", manifest.origins[position])], Style::Origin),
                false => diagram.add(&[format!("label {}", manifest.labels[position])], Style::Label),
            });
            let (from, to, words) = match tie {
                Tie::Taints => (tools, mark, "taints".to_owned()),
                Tie::Clears => (tools, mark, "clears".to_owned()),
                Tie::Vouches => (tools, mark, "vouches".to_owned()),
                Tie::ReadsLabel | Tie::ReadsOrigin => (mark, tools, Vec::from_iter(rules).join(", ")),
            };
            diagram.connect(from, to, &[words]).is_dashed = from == mark;
        }
    }
    diagram
}

/// The tools that none of `drawn` names, with their rules.
pub fn other_tools(manifest: &Manifest, drawn: &[Diagram]) -> Diagram {
    let is_alone = drawn.iter().all(|diagram| diagram.nodes.is_empty());
    let mut diagram = Diagram::new(if is_alone { "tools" } else { "other tools" });
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for (id, node) in (0..).map(NodeId).zip(&manifest.nodes) {
        let is_declared = node.kind != NodeKind::End || !node.rules.is_empty();
        if is_declared && !drawn.iter().any(|diagram| diagram.tools.contains(&id)) {
            let rules: Vec<_> = node.rules.iter().map(|rule| rule.name.as_str()).collect();
            groups.entry((effects(manifest, node.effects), rules)).or_default().push(&node.name);
        }
    }
    for ((effects, rules), names) in groups {
        let rules = if rules.is_empty() { String::new() } else { format!("rules: {}", rules.join(", ")) };
        diagram.add(&[names.join(", "), effects, rules], Style::Tool);
    }
    diagram
}

fn ties(node: &Node) -> Ties<'_> {
    let mut ties = Ties::new();
    for (tie, set) in [(Tie::Taints, node.taints), (Tie::Clears, node.clears), (Tie::Vouches, node.vouches)] {
        ties.extend(set.iter().map(|position| ((tie, position), BTreeSet::new())));
    }
    for rule in &node.rules {
        for (tie, set) in [(Tie::ReadsLabel, rule.reads.labels), (Tie::ReadsOrigin, rule.reads.origins)] {
            set.iter().for_each(|position| _ = ties.entry((tie, position)).or_default().insert(&rule.name));
        }
    }
    ties
}
