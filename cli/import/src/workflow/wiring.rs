//! The edges of a graph document, indexed by name.

use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Graph, START};

/// One arrow for each source and target of an edge, with the edge's position. Undefined names are places too.
pub(super) struct Wiring<'a> {
    names: IndexSet<&'a str>,
    pub(super) arrows: DiGraph<(), usize>,
}

impl<'a> Wiring<'a> {
    pub(super) fn of(graph: &'a Graph) -> Self {
        let mut names = IndexSet::from([START]);
        names.extend(graph.nodes.iter().map(|node| node.name.as_str()));
        let mut ends = Vec::new();
        for (position, edge) in graph.edges.iter().enumerate() {
            let mut place = |name| NodeIndex::new(names.insert_full(name).0);
            let targets: Vec<_> = edge.targets().into_iter().map(&mut place).collect();
            for source in edge.sources() {
                let source = place(source);
                ends.extend(targets.iter().map(|target| (source, *target, position)));
            }
        }
        let mut arrows = DiGraph::new();
        names.iter().for_each(|_| _ = arrows.add_node(()));
        arrows.extend_with_edges(ends);
        Self { names, arrows }
    }

    /// The place of a name. One that the graph never mentions is taken for the start.
    pub(super) fn place(&self, name: &str) -> NodeIndex {
        NodeIndex::new(self.names.get_index_of(name).unwrap_or_default())
    }

    pub(super) fn name(&self, place: NodeIndex) -> &'a str {
        self.names[place.index()]
    }

    /// The edges that lead to a place, by position.
    pub(super) fn incoming(&self, place: NodeIndex) -> Vec<usize> {
        self.arrows.edges_directed(place, petgraph::Incoming).map(|arrow| *arrow.weight()).collect()
    }
}
