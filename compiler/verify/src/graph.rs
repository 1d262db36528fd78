//! A flow or a workflow as a directed graph of its edges as written.
//!
//! Everything here is linear in the flow and free of recursion, since generated flows can be very long chains.

use std::collections::{HashMap, VecDeque};

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_ir::policy::{Edge, Flow};
use aura_ir::{Policy, Span};
use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{Bfs, DfsPostOrder, EdgeRef, Reversed, Walker};

use crate::checks::words::flow_name;
use crate::net::Net;

/// How many edges the search for a node's own cycle looks at. Without a limit, a long ring would cost its square.
const CYCLE_EFFORT: usize = 256;

/// A position of a flow: `start`, or a node that it names.
pub(crate) type Place = NodeIndex;

/// An edge between two places.
pub(crate) type Arrow<'g, 'a> = EdgeReference<'g, &'a Edge>;

pub(crate) struct FlowGraph<'a> {
    pub(crate) flow: &'a Flow,
    /// The workflow, if these are its edges.
    pub(crate) net: Option<&'a Net<'a>>,
    policy: &'a Policy,
    /// Each place holds the line of edges that first names it.
    graph: DiGraph<Span, &'a Edge>,
    /// By place, in the order of first mention. `None` is `start`.
    nodes: IndexSet<Option<NodeId>>,
}

impl<'a> FlowGraph<'a> {
    /// The graphs of the flows, and then that of the workflow.
    pub(crate) fn all(policy: &'a Policy, net: Option<&'a Net<'a>>) -> Vec<Self> {
        policy.flows.iter().map(|flow| Self::new(policy, flow)).chain(net.map(Self::of_workflow)).collect()
    }

    pub(crate) fn of_workflow(net: &'a Net<'a>) -> Self {
        Self { net: Some(net), ..Self::new(net.policy, &net.flow) }
    }

    fn new(policy: &'a Policy, flow: &'a Flow) -> Self {
        let mut graph = DiGraph::new();
        let mut nodes = IndexSet::new();
        let mut place = |node, span| match nodes.insert_full(node) {
            (_, true) => graph.add_node(span),
            (known, false) => Place::new(known),
        };
        place(None, flow.span);
        let arrows: Vec<_> = flow
            .edges
            .iter()
            .map(|edge| (place(edge.from, edge.span), place(Some(edge.to), edge.span), edge))
            .collect();
        // petgraph lists a place's newest edge first, and paths should prefer the edge that was written first.
        graph.extend_with_edges(arrows.into_iter().rev());
        Self { flow, net: None, policy, graph, nodes }
    }

    /// What a report calls it.
    pub(crate) fn title(&self) -> String {
        if self.net.is_some() { "the workflow".into() } else { flow_name(self.flow) }
    }

    pub(crate) fn start(&self) -> Place {
        Place::new(0)
    }

    pub(crate) fn places(&self) -> impl ExactSizeIterator<Item = Place> + use<> {
        self.graph.node_indices()
    }

    pub(crate) fn place_of(&self, node: NodeId) -> Option<Place> {
        self.nodes.get_index_of(&Some(node)).map(Place::new)
    }

    /// `None` for `start`.
    pub(crate) fn node(&self, place: Place) -> Option<NodeId> {
        self.nodes[place.index()]
    }

    pub(crate) fn name(&self, place: Place) -> Text {
        self.node(place).map_or("start".into(), |node| self.policy.node(node).name.clone())
    }

    pub(crate) fn first_mention(&self, place: Place) -> Span {
        self.graph[place]
    }

    pub(crate) fn arrows_from(&self, place: Place) -> impl Iterator<Item = Arrow<'_, 'a>> {
        self.graph.edges(place)
    }

    /// One entry per edge.
    pub(crate) fn predecessors(&self, place: Place) -> impl Iterator<Item = Place> {
        self.graph.neighbors_directed(place, petgraph::Incoming)
    }

    /// By place, whether `start` reaches it.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let mut search = Bfs::new(&self.graph, self.start());
        self.marked(std::iter::from_fn(|| search.next(&self.graph)))
    }

    /// By place, whether it reaches `goal`.
    pub(crate) fn reaching(&self, goal: Place) -> Vec<bool> {
        let mut search = Bfs::new(Reversed(&self.graph), goal);
        self.marked(std::iter::from_fn(|| search.next(Reversed(&self.graph))))
    }

    /// By place, a number that grows along every edge from `start` that closes no cycle.
    pub(crate) fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![0; self.graph.node_count()];
        for (finished, place) in DfsPostOrder::new(&self.graph, self.start()).iter(&self.graph).enumerate() {
            ranks[place.index()] = self.graph.node_count() - finished;
        }
        ranks
    }

    fn marked(&self, places: impl Iterator<Item = Place>) -> Vec<bool> {
        let mut marked = vec![false; self.graph.node_count()];
        places.for_each(|place| marked[place.index()] = true);
        marked
    }

    /// By place, a number that two places share when each reaches the other over the edges that `keep` takes.
    pub(crate) fn components(&self, keep: impl Fn(&Edge) -> bool) -> Vec<usize> {
        let kept: DiGraph<(), ()> = self.graph.filter_map(|_, _| Some(()), |_, edge| keep(edge).then_some(()));
        let mut components = vec![0; self.graph.node_count()];
        for (number, places) in kosaraju_scc(&kept).into_iter().enumerate() {
            places.into_iter().for_each(|place| components[place.index()] = number);
        }
        components
    }

    /// One cycle for each group of places that the edges which `keep` takes tie into cycles.
    pub(crate) fn cycles(&self, keep: impl Fn(&Edge) -> bool) -> Vec<Vec<Arrow<'_, 'a>>> {
        let components = self.components(&keep);
        let mut done = vec![false; components.len()];
        let cycle = |place: Place| {
            let component = components[place.index()];
            if std::mem::replace(&mut done[component], true) {
                return None;
            }
            let inside = |arrow: Arrow| keep(arrow.weight()) && components[arrow.target().index()] == component;
            self.shortest_path(place, inside, |reached| reached == place, usize::MAX)
        };
        self.places().filter_map(cycle).collect()
    }

    /// An edge by which the place leads back to itself.
    pub(crate) fn onward(&self, place: Place, components: &[usize]) -> Option<Arrow<'_, 'a>> {
        self.arrows_from(place).find(|arrow| components[arrow.target().index()] == components[place.index()])
    }

    /// The names along a cycle through the source of such an edge.
    pub(crate) fn cycle_through(&self, onward: Arrow, components: &[usize]) -> Vec<Text> {
        let place = onward.source();
        let returns = |arrow: Arrow| components[arrow.target().index()] == components[place.index()];
        match self.shortest_path(place, returns, |reached| reached == place, CYCLE_EFFORT) {
            Some(cycle) => self.names(&cycle),
            None => vec![self.name(place), self.name(onward.target()), "…".into(), self.name(place)],
        }
    }

    /// A shortest path of one edge or more to a goal, over edges that `follow` takes, if looking at `effort` edges finds
    /// one.
    pub(crate) fn shortest_path<'g>(
        &'g self,
        from: Place,
        follow: impl Fn(Arrow<'g, 'a>) -> bool,
        is_goal: impl Fn(Place) -> bool,
        mut effort: usize,
    ) -> Option<Vec<Arrow<'g, 'a>>> {
        let mut arrived_by = HashMap::new();
        let mut queue = VecDeque::from([from]);
        while let Some(place) = queue.pop_front() {
            for arrow in self.arrows_from(place) {
                effort = effort.checked_sub(1)?;
                let next = arrow.target();
                if !follow(arrow) {
                    continue;
                }
                if is_goal(next) {
                    let back = |arrow: &Arrow| arrived_by.get(&arrow.source()).copied();
                    let mut path: Vec<_> = std::iter::successors(Some(arrow), back).collect();
                    path.reverse();
                    return Some(path);
                }
                if next != from && !arrived_by.contains_key(&next) {
                    arrived_by.insert(next, arrow);
                    queue.push_back(next);
                }
            }
        }
        None
    }

    /// The names of the places that a path visits, its first included.
    pub(crate) fn names(&self, path: &[Arrow]) -> Vec<Text> {
        let first = path.first().map(EdgeRef::source);
        first.into_iter().chain(path.iter().map(EdgeRef::target)).map(|place| self.name(place)).collect()
    }
}
