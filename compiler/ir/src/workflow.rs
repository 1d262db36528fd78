//! A workflow: a graph of steps that share a state. [`aura_contract::workflow`] says how its order is enforced.

use aura_contract::selector::{NameSet, NodeId};
use aura_contract::workflow::{self, Machine};
use aura_contract::{Decimal, Shape, Text};

use crate::{Expr, Span, Type};

/// The `workflow` and `state` of a policy.
#[derive(Clone, Debug)]
pub struct Workflow {
    /// Its keyword.
    pub span: Span,
    /// The state's keys, in the order written.
    pub keys: Vec<Key>,
    /// The state as a record, which is what [`Guard::on_state`] reads.
    pub state: Shape,
    /// The nodes that it governs, in order of id. `end` is one only if an edge names it.
    pub steps: Vec<Step>,
    /// One edge for each source and target, or for each target of a join, in the order written.
    pub edges: Vec<Edge>,
    /// The names in edges that no node has.
    pub undefined: Vec<Undefined>,
    /// The longest chain of calls in one run, and where that was written.
    pub max_steps: Option<(u32, Span)>,
}

/// One key of the state.
#[derive(Clone, Debug)]
pub struct Key {
    /// Its name.
    pub name: Text,
    /// Its type.
    pub ty: Type,
    /// Whether it is written before `start`.
    pub is_input: bool,
    /// What merges several writes.
    pub reducer: Option<Text>,
    /// The labels that it has from the start.
    pub labels: NameSet,
    /// Its name in its declaration.
    pub span: Span,
}

/// A node of the workflow.
#[derive(Clone, Debug)]
pub struct Step {
    /// Which.
    pub node: NodeId,
    /// The keys that it reads.
    pub reads: Vec<Access>,
    /// The keys that it writes.
    pub writes: Vec<Access>,
    /// How often a failed call may be made again, and where that was written.
    pub retries: Option<(u32, Span)>,
    /// What its author attests, each with its clause.
    pub attestations: Vec<(Attestation, Span)>,
}

/// One key in a `reads` or `writes`.
#[derive(Clone, Debug)]
pub struct Access {
    /// The key as written.
    pub name: Text,
    /// Its position among the keys, if it is declared.
    pub key: Option<usize>,
    /// Whether this is only a guess.
    pub is_inferred: bool,
    /// If the node's signature gives the key a type that does not agree with the state's: the two, in that order, in
    /// words.
    pub mismatch: Option<(String, String)>,
    /// The name in the clause.
    pub span: Span,
}

/// A fact that Aura takes on the author's word. Its names are as written, and may not be declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attestation {
    /// The step has no effect.
    Pure,
    /// Running it again, with the same value of the key if one is named, has no further effect.
    Idempotent(Option<Text>),
    /// That node undoes it.
    CompensatedBy(Text),
    /// A well-founded measure of that key falls with each call.
    Decreasing(Text),
    /// It calls a model or a service outside the process.
    Remote,
    /// The same input gives the same output.
    Deterministic {
        /// The model's seed.
        seed: Option<Decimal>,
        /// The model's temperature.
        temperature: Option<Decimal>,
    },
}

/// One edge.
#[derive(Clone, Debug)]
pub struct Edge {
    /// None for `start`; several for a join. Never `end`.
    pub from: Vec<NodeId>,
    /// Where it leads.
    pub to: NodeId,
    /// Edges with the same source, outcome and branch are one choice; different choices run side by side. Plain edges
    /// have branch 0. Each edge of a join, or of a `fork` without a name, has a branch of its own.
    pub branch: u32,
    /// Whether it opens on failure instead of success.
    pub on_failure: bool,
    /// Whether its target has `each`.
    pub fans_out: bool,
    /// How many calls may take it in one run.
    pub at_most: Option<u32>,
    /// Its guard.
    pub guard: Option<Guard>,
    /// The line that it came from.
    pub span: Span,
}

/// The condition of an edge, in two forms.
#[derive(Clone, Debug)]
pub struct Guard {
    /// With [`crate::ExprKind::Args`] for `state`, which has the shape [`Workflow::state`].
    pub on_state: Expr,
    /// As it is evaluated on a call of the edge's target: each key is read from the source's latest call.
    pub enforced: Expr,
    /// Where it was written.
    pub span: Span,
}

/// A name in an edge that no node has. The pairs that it is part of are not among the edges.
#[derive(Clone, Debug)]
pub struct Undefined {
    /// The name.
    pub name: Text,
    /// Where it stands.
    pub span: Span,
    /// The line of edges.
    pub edge: Span,
}

impl Workflow {
    /// The step of that node, if the workflow governs it.
    pub fn step(&self, node: NodeId) -> Option<&Step> {
        self.steps.binary_search_by_key(&node, |step| step.node).ok().map(|position| &self.steps[position])
    }

    /// What is enforced of it. `text` spells a guard. Edges keep their positions.
    pub fn machine(&self, text: impl Fn(Span) -> String) -> Machine {
        let edge = |edge: &Edge| workflow::Edge {
            from: edge.from.clone(),
            to: edge.to,
            branch: edge.branch,
            on_failure: edge.on_failure,
            fans_out: edge.fans_out,
            at_most: edge.at_most,
            guard: edge.guard.as_ref().map(|guard| text(guard.span)),
        };
        Machine::new(workflow::Workflow {
            steps: self.steps.iter().map(|step| (step.node, step.retries.map_or(0, |(times, _)| times))).collect(),
            edges: self.edges.iter().map(edge).collect(),
            max_steps: self.max_steps.map(|(limit, _)| limit),
        })
    }
}
