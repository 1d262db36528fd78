//! Workflows, as policies. A reader makes a [`Graph`] of another tool's workflow, and [`policy`] prints it.

mod complete;
pub mod gebra;
mod graph;
mod types;
mod wiring;
mod writer;

use anyhow::{Context, Result, ensure};

pub use graph::{Determinism, END, Edge, Graph, Key, Node, Route, START, VERSION};

/// Prints a graph as a policy, faults included.
pub fn policy(graph: &Graph) -> Result<String> {
    ensure!(graph.version == VERSION, "the graph has version {}, and this Aura reads {VERSION}", graph.version);
    let graph = complete::guess_targets(graph)?;
    let text = writer::write(&graph, &complete::join_branches(&graph))?;
    aura_grammar::format(&text).context("the graph cannot be written as a policy")
}
