//! The order that a workflow puts on its steps.
//!
//! The edges out of a step fall into *choices*, which run side by side. When a call finishes, it makes one *offer* to
//! each choice for that outcome, and a later call starts by taking an offer along one of the choice's edges. So steps
//! can run in parallel, and still no call starts that an earlier one did not lead to.

mod course;
mod marking;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::marking::{Marking, Obstacle, Passage};
use crate::selector::NodeId;

/// A workflow, as far as it is enforced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    /// The nodes that it governs, in order of id, each with how often a failed call may be made again.
    pub steps: Vec<(NodeId, u32)>,
    /// Its edges, in the order written.
    pub edges: Vec<Edge>,
    /// The longest chain of calls in one run.
    pub max_steps: Option<u32>,
}

/// One edge of a workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// None for `start`; several for a join.
    pub from: Vec<NodeId>,
    /// Where it leads.
    pub to: NodeId,
    /// Edges with the same source, outcome and branch are one choice.
    pub branch: u32,
    /// Whether it opens on failure instead of success.
    pub on_failure: bool,
    /// Whether one offer lets any number of calls start.
    pub fans_out: bool,
    /// How many calls may take it in one run.
    pub at_most: Option<u32>,
    /// Its guard as its author wrote it, on one line.
    pub guard: Option<String>,
}

/// A workflow, indexed so that a call costs no more than its own edges.
#[derive(Clone, Debug)]
pub struct Machine {
    workflow: Workflow,
    steps: BTreeMap<NodeId, Links>,
    choices: Vec<Choice>,
    /// By edge: one choice for each source.
    needs: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, Default)]
struct Links {
    retries: u32,
    incoming: Vec<u32>,
    /// The choices that leave it.
    choices: Vec<u32>,
    is_fanned_out: bool,
}

#[derive(Clone, Debug)]
struct Choice {
    /// `None` is `start`.
    source: Option<NodeId>,
    on_failure: bool,
    edges: Vec<u32>,
}

impl Machine {
    /// Indexes the workflow.
    pub fn new(workflow: Workflow) -> Self {
        let links = |&(node, retries)| (node, Links { retries, ..Links::default() });
        let mut steps: BTreeMap<_, _> = workflow.steps.iter().map(links).collect();
        let (mut choices, mut positions, mut needs) = (Vec::<Choice>::new(), BTreeMap::new(), Vec::new());
        for (index, edge) in (0..).zip(&workflow.edges) {
            let sources = edge.from.iter().copied().map(Some).chain(edge.from.is_empty().then_some(None));
            let need = sources.map(|source| {
                let position = *positions.entry((source, edge.on_failure, edge.branch)).or_insert_with(|| {
                    let position = choices.len() as u32;
                    choices.push(Choice { source, on_failure: edge.on_failure, edges: Vec::new() });
                    source.into_iter().for_each(|source| steps.entry(source).or_default().choices.push(position));
                    position
                });
                choices[position as usize].edges.push(index);
                position
            });
            needs.push(need.collect::<Vec<_>>());
            let target = steps.entry(edge.to).or_default();
            target.incoming.push(index);
            target.is_fanned_out |= edge.fans_out;
        }
        // Of the guarded edges, a call takes the first that holds. One whose offer has no other use leaves the most open.
        let alternatives = |edge: &u32| needs[*edge as usize].iter().map(|at| choices[*at as usize].edges.len()).max();
        steps.values_mut().for_each(|links| links.incoming.sort_by_key(alternatives));
        Self { workflow, steps, choices, needs }
    }

    /// What it was made from.
    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    /// Whether the workflow has a say in calls of the node.
    pub fn governs(&self, node: NodeId) -> bool {
        self.steps.contains_key(&node)
    }

    /// The positions of the edges that lead to the node, in the order in which a call tries them.
    pub fn incoming(&self, node: NodeId) -> &[u32] {
        self.steps.get(&node).map_or(&[], |links| &links.incoming)
    }

    fn choices_of(&self, node: NodeId, on_failure: bool) -> impl Iterator<Item = u32> {
        let choices = self.steps.get(&node).into_iter().flat_map(|links| &links.choices).copied();
        choices.filter(move |choice| self.choices[*choice as usize].on_failure == on_failure)
    }

    fn is_fanned_out(&self, node: NodeId) -> bool {
        self.steps.get(&node).is_some_and(|links| links.is_fanned_out)
    }
}
