//! Turns the counters that gebra records into bounds that hold for a whole run.

use std::collections::{HashMap, HashSet};

use aura_contract::printing::quoted;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::counter::Counter;
use crate::workflow::wiring::Wiring;
use crate::workflow::{Edge, Graph, START};

/// The bound of a loop whose document does not say how often it can run, unless the run has a limit of its own.
const CEILING: u32 = 10_000;

/// A counter on one route of one edge.
pub(super) struct Counted {
    pub edge: usize,
    pub route: usize,
    pub counter: Counter,
}

/// A counted route that closes a loop with a way out.
struct Loop<'a> {
    counted: &'a Counted,
    ends: (NodeIndex, NodeIndex),
    /// Whether a run can come back to it with its counter reset.
    restarts: bool,
}

/// Gives each counted route that closes a loop its bound, or else a note that says why it has none.
pub(super) fn apply(graph: &mut Graph, counted: &[Counted]) {
    let (bounds, notes) = Loops::of(graph).bounds(counted);
    for (Counted { edge, route, .. }, bound) in bounds {
        if let Edge::Choice { routes, .. } = &mut graph.edges[*edge] {
            routes[*route].at_most = Some(bound);
        }
    }
    graph.notes.extend(notes);
}

struct Loops<'g> {
    graph: &'g Graph,
    wiring: Wiring<'g>,
    groups: Vec<Vec<NodeIndex>>,
    /// By place, its position among the groups.
    group_of: Vec<usize>,
    dominators: Dominators<NodeIndex>,
    reduced: HashSet<&'g str>,
    writers: HashMap<&'g str, Vec<NodeIndex>>,
}

impl<'g> Loops<'g> {
    fn of(graph: &'g Graph) -> Self {
        let wiring = Wiring::of(graph);
        let (groups, mut group_of) = (kosaraju_scc(&wiring.arrows), vec![0; wiring.arrows.node_count()]);
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|place| group_of[place.index()] = number);
        }
        let mut writers = HashMap::<_, Vec<_>>::new();
        for node in &graph.nodes {
            node.writes.iter().for_each(|key| writers.entry(key.as_str()).or_default().push(wiring.place(&node.name)));
        }
        let reduced = graph.state.iter().filter(|key| key.reducer.is_some()).map(|key| key.name.as_str()).collect();
        let dominators = simple_fast(&wiring.arrows, wiring.place(START));
        Self { graph, wiring, groups, group_of, dominators, reduced, writers }
    }

    fn bounds<'a>(&self, counted: &'a [Counted]) -> (Vec<(&'a Counted, u32)>, Vec<String>) {
        let mut notes = Vec::new();
        let loops: Vec<_> = counted.iter().filter_map(|counted| self.closed_by(counted, &mut notes)).collect();
        let laps = self.laps(&loops);
        let ceiling = self.graph.max_steps.unwrap_or(CEILING);
        let bound = |Loop { counted, ends: (source, _), restarts }: &Loop<'a>| {
            let (Counter { key, times, .. }, from) = (&counted.counter, quoted(self.wiring.name(*source)));
            let own_laps = times.map(|times| u64::from(times) + 1);
            let others = laps[self.group_of[source.index()]].zip(own_laps).map(|(all, own)| all / own);
            let total = times.zip(if *restarts { others } else { Some(1) });
            let total = total.and_then(|(times, laps)| u32::try_from(u64::from(times).checked_mul(laps)?).ok());
            if total.is_none() {
                notes.push(format!(
                    "{} does not say how often {from} can loop in one run: lower its bound of {ceiling}.",
                    quoted(key)
                ));
            } else if total != *times {
                notes.push(format!(
                    "{} may be reset by an outer loop, so the bound after {from} covers all its laps.",
                    quoted(key)
                ));
            }
            (*counted, total.unwrap_or(ceiling).max(1))
        };
        (loops.iter().map(bound).collect(), notes)
    }

    fn closed_by<'a>(&self, counted: &'a Counted, notes: &mut Vec<String>) -> Option<Loop<'a>> {
        let edge = &self.graph.edges[counted.edge];
        let targets: Vec<_> = edge.targets().into_iter().map(|name| self.wiring.place(name)).collect();
        let (source, target) = (self.wiring.place(edge.sources().first()?), targets[counted.route]);
        let is_near = |place: &NodeIndex| self.group_of[place.index()] == self.group_of[source.index()];
        if !is_near(&target) {
            return None;
        }
        let others = || targets.iter().enumerate().filter(|(at, _)| *at != counted.route).map(|(_, place)| place);
        if others().next().is_some() && !others().any(is_near) {
            return Some(Loop { counted, ends: (source, target), restarts: false });
        }
        let (body, key) = (self.body(source, target), counted.counter.key.as_str());
        if targets.iter().all(|place| body.contains(place)) {
            let from = quoted(self.wiring.name(source));
            notes.push(format!("{} is no bound: no route out of {from} leaves its loop.", quoted(key)));
            return None;
        }
        // A key with a reducer only adds up, unless a step outside the loop takes something off it.
        let is_reset = !self.reduced.contains(key)
            || self.writers.get(key).into_iter().flatten().any(|writer| is_near(writer) && !body.contains(writer));
        Some(Loop { counted, ends: (source, target), restarts: is_reset })
    }

    /// The places of the loop that an arrow closes. If its target is not the only way in, that is their whole group.
    fn body(&self, source: NodeIndex, target: NodeIndex) -> HashSet<NodeIndex> {
        if !self.dominators.dominators(source).is_some_and(|mut all| all.any(|place| place == target)) {
            return self.groups[self.group_of[source.index()]].iter().copied().collect();
        }
        let (mut body, mut waiting) = (HashSet::from([target]), vec![source]);
        while let Some(place) = waiting.pop() {
            if self.dominators.dominators(place).is_some() && body.insert(place) {
                waiting.extend(self.wiring.arrows.neighbors_directed(place, petgraph::Incoming));
            }
        }
        body
    }

    /// By group, the product of the laps of its loops, if every cycle has a counter that tells.
    fn laps(&self, loops: &[Loop]) -> Vec<Option<u64>> {
        let mut laps = vec![Some(1_u64); self.groups.len()];
        for Loop { counted, ends: (source, _), .. } in loops {
            let product = &mut laps[self.group_of[source.index()]];
            *product = product.zip(counted.counter.times).and_then(|(all, own)| all.checked_mul(u64::from(own) + 1));
        }
        let mut cut: HashSet<_> = loops.iter().map(|it| (it.counted.edge, it.ends)).collect();
        let rest = self.wiring.arrows.edge_references();
        let rest = rest.filter(|arrow| !cut.remove(&(*arrow.weight(), (arrow.source(), arrow.target()))));
        let rest = petgraph::graph::DiGraph::<(), ()>::from_edges(rest.map(|arrow| (arrow.source(), arrow.target())));
        for group in kosaraju_scc(&rest) {
            if group.len() > 1 || rest.contains_edge(group[0], group[0]) {
                laps[self.group_of[group[0].index()]] = None;
            }
        }
        laps
    }
}
