//! Workflows, as policies.

mod graph;

use anyhow::{Result, bail};

pub use graph::{Determinism, END, Edge, Graph, Key, Node, Route, START, VERSION};

/// Prints a graph as a policy.
pub fn policy(_: &Graph) -> Result<String> {
    bail!("printing a graph is not built yet")
}
