//! What the edges of a flow say by themselves, with guards ignored.

use std::collections::VecDeque;

use aura_contract::selector::NodeId;
use aura_ir::policy::{Edge, Flow};
use petgraph::algo::dominators::{self, Dominators};
use petgraph::graphmap::DiGraphMap;

use super::catalog::{Tool, ToolSet};
use crate::hashing::{HashMap, HashSet};

/// A node, or `start`.
type Position = Option<NodeId>;

pub(crate) struct FlowGraph<'p> {
    pub(crate) edges: &'p [Edge],
    pub(crate) names_end: bool,
    pub(super) governed: ToolSet,
    /// The positions that have an `on failure` edge.
    pub(super) recovering: ToolSet,
    incoming: HashMap<Position, Vec<usize>>,
    outgoing: HashMap<Position, Vec<usize>>,
    arrivals: HashMap<NodeId, usize>,
    dominators: Dominators<Position>,
}

impl<'p> FlowGraph<'p> {
    pub(super) fn new(flow: &'p Flow, tools: &[Vec<Tool>]) -> Self {
        let (mut incoming, mut outgoing) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
        let mut graph = DiGraphMap::<Position, ()>::new();
        graph.add_node(None);
        for (position, edge) in flow.edges.iter().enumerate() {
            incoming.entry(Some(edge.to)).or_default().push(position);
            outgoing.entry(edge.from).or_default().push(position);
            graph.add_edge(edge.from, Some(edge.to), ());
        }
        let tools_of = |node: NodeId| tools[node.index()].iter().copied();
        let recovering = flow.edges.iter().filter(|edge| edge.on_failure).filter_map(|edge| edge.from);
        let mut this = Self {
            edges: &flow.edges,
            names_end: incoming.contains_key(&Some(NodeId::END)),
            governed: flow.governed().into_iter().flat_map(tools_of).collect(),
            recovering: recovering.flat_map(tools_of).collect(),
            incoming,
            outgoing,
            arrivals: HashMap::default(),
            dominators: dominators::simple_fast(&graph, None),
        };
        this.arrivals = this.reached(&[None], &|_| true);
        this
    }

    /// The positions of the edges into a node, in the order in which they are tried.
    pub(crate) fn incoming(&self, node: NodeId) -> &[usize] {
        self.incoming.get(&Some(node)).map_or(&[], Vec::as_slice)
    }

    /// The last edge of a shortest path from `start` to the node.
    pub(crate) fn arrival(&self, node: NodeId) -> Option<&'p Edge> {
        self.arrivals.get(&node).map(|edge| &self.edges[*edge])
    }

    /// The nearest node that every path to this one passes.
    pub(super) fn dominator(&self, node: NodeId) -> Option<NodeId> {
        self.dominators.immediate_dominator(Some(node))?
    }

    /// The nodes that one or more of the usable edges lead to, each with the first edge that did.
    pub(super) fn reached(&self, from: &[Position], usable: &dyn Fn(&Edge) -> bool) -> HashMap<NodeId, usize> {
        let (mut arrivals, mut waiting) = (HashMap::default(), VecDeque::from(from.to_vec()));
        while let Some(position) = waiting.pop_front() {
            for &index in self.outgoing.get(&position).into_iter().flatten() {
                let edge = &self.edges[index];
                if usable(edge) && !arrivals.contains_key(&edge.to) {
                    arrivals.insert(edge.to, index);
                    waiting.push_back(Some(edge.to));
                }
            }
        }
        arrivals
    }

    /// How often the flow can come back to a node in one turn, if bounds limit that.
    pub(super) fn most_returns(&self, node: NodeId) -> Option<u64> {
        let (after, mut before) = (self.reached(&[Some(node)], &|_| true), HashSet::from_iter([node]));
        let mut waiting = vec![node];
        while let Some(next) = waiting.pop() {
            let sources = self.incoming(next).iter().filter_map(|edge| self.edges[*edge].from);
            waiting.extend(sources.filter(|source| before.insert(*source)));
        }
        let on_cycle =
            |edge: &Edge| edge.from.is_some_and(|from| after.contains_key(&from)) && before.contains(&edge.to);
        // Every return uses up one edge of any set whose removal breaks all the cycles through the node.
        let cuts: [&dyn Fn(&Edge) -> bool; 3] = [&|_| true, &|edge| edge.to == node, &|edge| edge.from == Some(node)];
        let uses = cuts.into_iter().filter_map(|cut| {
            let is_cut = |edge: &Edge| edge.at_most.is_some() && cut(edge) && on_cycle(edge);
            let bounds = self.edges.iter().filter(|edge| is_cut(edge)).filter_map(|edge| edge.at_most);
            (!self.reached(&[Some(node)], &|edge| !is_cut(edge)).contains_key(&node))
                .then(|| bounds.map(u64::from).sum())
        });
        uses.min()
    }
}
