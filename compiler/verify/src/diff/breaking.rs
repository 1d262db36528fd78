//! The edits of a workflow that break what its steps rely on, whatever they do to verdicts.

use std::collections::BTreeSet;

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_ir::Policy;
use aura_ir::policy::{ClauseKind, Edge};
use aura_ir::workflow::{Access, Step};
use indexmap::IndexMap;

use super::{Change, ChangeKind};
use crate::checks::measure;
use crate::checks::words::{listed, quoted, route};
use crate::graph::FlowGraph;
use crate::hashing::{HashMap, HashSet};
use crate::net::Net;

pub(super) fn between(old: &Net<'_>, new: &Net<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |subject, objection| {
        changes.push(Change { kind: ChangeKind::Breaking, subject, old: None, new: None, objection: Some(objection) });
    };
    let keys: HashMap<_, _> = new.workflow.keys.iter().map(|key| (&key.name, key)).collect();
    let (readers, writers) = (users(new, |step| &step.reads), users(new, |step| &step.writes));
    let old_writers = users(old, |step| &step.writes);
    for key in &old.workflow.keys {
        let names =
            |users: &IndexMap<&Text, Vec<&Text>>| Some(listed(users.get(&key.name)?.iter().map(|it| quoted(it))));
        let was_written = names(&old_writers).or(key.is_input.then(|| "the caller".into()));
        match (keys.get(&key.name), names(&readers), was_written) {
            (None, Some(readers), _) => {
                add(format!("key {}, read by {readers}", quoted(&key.name)), "a key that is still read was removed");
            }
            (Some(kept), _, Some(writer)) if !kept.is_input && !writers.contains_key(&key.name) => {
                add(format!("key {}, once written by {writer}", quoted(&key.name)), "a key lost its only writer");
            }
            _ => {}
        }
    }
    for cycle in unbounded_anew(old, new) {
        add(format!("loop {}", route(&cycle)), "a loop lost its bound");
    }
    let before: HashMap<_, _> = old.policy.nodes().map(|(id, node)| (&node.name, id)).collect();
    for step in &new.workflow.steps {
        let name = &new.policy.node(step.node).name;
        let Some(had) = before.get(name).map(|id| effects(old.policy, *id)) else { continue };
        for effect in effects(new.policy, step.node).difference(&had) {
            add(format!("effect {} of {}", quoted(&format!("@{effect}")), quoted(name)), "a node gained an effect");
        }
    }
    changes
}

/// By key, the names of the steps that have such an access to it.
fn users<'p>(net: &Net<'p>, accesses: fn(&Step) -> &[Access]) -> IndexMap<&'p Text, Vec<&'p Text>> {
    let mut users = IndexMap::<_, Vec<_>>::new();
    for step in &net.workflow.steps {
        accesses(step).iter().for_each(|it| users.entry(&it.name).or_default().push(&net.policy.node(step.node).name));
    }
    users
}

/// The effects that a call of the node may have.
fn effects(policy: &Policy, id: NodeId) -> BTreeSet<&Text> {
    let node = policy.node(id);
    let sometimes = node
        .clauses
        .iter()
        .filter_map(|it| if let ClauseKind::Is { effect, .. } = it.kind { Some(effect) } else { None });
    node.effects.iter().chain(sometimes).map(|effect| &policy.effects[effect]).collect()
}

/// One cycle for each loop without a bound that has an edge whose cycles all had one.
fn unbounded_anew(old: &Net<'_>, new: &Net<'_>) -> Vec<Vec<Text>> {
    let [old_graph, new_graph] = [old, new].map(FlowGraph::of_workflow);
    let ends = |net: &Net, edge: &Edge| [edge.from, Some(edge.to)].map(|node| net.name(node));
    let on_cycles = |net: &Net, graph: &FlowGraph, only_free: bool| -> Vec<[Text; 2]> {
        let keep = |edge: &Edge| !only_free || is_free(net, edge);
        let components = graph.components(keep);
        let component = |node: Option<NodeId>| Some(components[graph.place_of(node?)?.index()]);
        let edges = net.flow.edges.iter().filter(|edge| keep(edge) && component(edge.from) == component(Some(edge.to)));
        edges.map(|edge| ends(net, edge)).collect()
    };
    let was_free = HashSet::from_iter(on_cycles(old, &old_graph, true));
    let was_bounded = on_cycles(old, &old_graph, false).into_iter().filter(|edge| !was_free.contains(edge));
    let was_bounded: HashSet<_> = was_bounded.collect();

    let (components, mut done) = (new_graph.components(|edge| is_free(new, edge)), HashSet::default());
    let lost = new.flow.edges.iter().filter(|edge| is_free(new, edge) && was_bounded.contains(&ends(new, edge)));
    let cycle = |edge: &Edge| {
        let [from, to] = [new_graph.place_of(edge.from?)?, new_graph.place_of(edge.to)?];
        let component = components[from.index()];
        (component == components[to.index()] && done.insert(component)).then_some(())?;
        let back = (from != to)
            .then(|| new_graph.shortest_path(to, |it| is_free(new, it.weight()), |it| it == from, usize::MAX));
        let rest = back.flatten().map_or_else(|| vec![new_graph.name(to)], |path| new_graph.names(&path));
        Some([vec![new_graph.name(from)], rest].concat())
    };
    lost.filter_map(cycle).collect()
}

fn is_free(net: &Net, edge: &Edge) -> bool {
    net.workflow.max_steps.is_none() && edge.at_most.is_none() && measure(net.workflow, edge.to).is_none()
}
