//! Spells out what a graph leaves to LangGraph: which branches meet, and where a router without targets may lead.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use aura_contract::printing::quoted;
use petgraph::visit::{Dfs, DfsPostOrder, Walker};

use super::wiring::Wiring;
use super::{END, Edge, Graph, Route, START};

/// Each router gets every guessed target, so their product is what grows.
const MAX_GUESSES: usize = 100_000;

/// Gives each router without targets the nodes that nothing else leads to, and the end.
pub(super) fn guess_targets(graph: &Graph) -> Result<Graph> {
    let wiring = Wiring::of(graph);
    let mut search = Dfs::new(&wiring.arrows, wiring.place(START));
    let reached: HashSet<_> = (&mut search).iter(&wiring.arrows).collect();
    let mut candidates: Vec<_> = graph.nodes.iter().filter(|node| node.part_of.is_none()).collect();
    candidates
        .sort_by_key(|node| wiring.arrows.edges_directed(wiring.place(&node.name), petgraph::Incoming).count() > 0);
    let mut is_root = |name: &&str| {
        search.move_to(wiring.place(name));
        (&mut search).iter(&wiring.arrows).count() > 0
    };
    let roots: Vec<_> = candidates.iter().map(|node| node.name.as_str()).filter(&mut is_root).collect();

    let routers = graph.edges.iter().filter(|edge| matches!(edge, Edge::Unseen { .. })).count();
    ensure!(
        routers * roots.len() <= MAX_GUESSES,
        "over {MAX_GUESSES} routes would be guesses: give the routers targets"
    );

    let mut guessed = graph.clone();
    for edge in &mut guessed.edges {
        let Edge::Unseen { from, condition } = edge else { continue };
        let targets = roots.iter().filter(|_| reached.contains(&wiring.place(from))).chain([&END]);
        let routes = targets.map(|to| Route { to: (*to).into(), ..Route::default() }).collect();
        let name = condition.as_deref().map(|name| format!(" {}", quoted(name))).unwrap_or_default();
        let remark = format!("A guess: the targets of the router{name} could not be seen. Any other is denied.");
        *edge = Edge::Choice { from: from.clone(), routes, condition: Some(remark), several: true };
    }
    Ok(guessed)
}

/// Makes a join of the plain edges into a node whose sources always run in the same round.
///
/// LangGraph runs such a node once, after all of them. Where the branches differ in length it runs the node as soon as
/// the first arrives, so a join there would deny an honest run.
pub(super) fn join_branches(graph: &Graph) -> Vec<Edge> {
    let wiring = Wiring::of(graph);
    let mut order: Vec<_> = DfsPostOrder::new(&wiring.arrows, wiring.place(START)).iter(&wiring.arrows).collect();
    order.reverse();

    let fallible = graph.edges.iter().filter(|edge| matches!(edge, Edge::Failure { .. })).flat_map(Edge::sources);
    let fallible: HashSet<_> = fallible.collect();
    let sure_source = |at: &usize| match &graph.edges[*at] {
        Edge::Next { from, .. } if !fallible.contains(from) => Some(from.as_str()),
        _ => None,
    };
    // By name: a node that it always follows, and by how many rounds.
    let mut rounds = HashMap::<&str, (&str, usize)>::new();
    let (mut joins, mut joined) = (HashMap::new(), HashSet::new());
    for place in order {
        let (name, incoming) = (wiring.name(place), BTreeSet::from_iter(wiring.incoming(place)));
        let sources: Option<indexmap::IndexSet<_>> = incoming.iter().map(sure_source).collect();
        let sources = sources.filter(|_| name != END).unwrap_or_default();
        let before: HashSet<_> = sources.iter().map(|source| rounds.get(source).copied()).collect();
        let shared = before.iter().next().copied().flatten().filter(|_| before.len() == 1);
        rounds.insert(name, shared.map_or((name, 0), |(anchor, distance)| (anchor, distance + 1)));
        if let Some(last) = incoming.last().filter(|_| shared.is_some() && sources.len() > 1) {
            joins.insert(*last, Edge::Join { from: sources.into_iter().map(Into::into).collect(), to: name.into() });
            joined.extend(incoming);
        }
    }
    let edges = graph.edges.iter().enumerate();
    edges.filter_map(|(at, edge)| if joined.contains(&at) { joins.remove(&at) } else { Some(edge.clone()) }).collect()
}
