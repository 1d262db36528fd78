//! Everything that a contract says about itself, stored as JSON in a custom section.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::monitor::Monitor;
use crate::probe::Probe;
use crate::rewrite::Rewrite;
use crate::schema::SchemaDigests;
use crate::selector::{NameSet, NodeId, Selector, Which};
use crate::workflow::Workflow;
use crate::{Pattern, Shape, Text, Value};

/// The version of the manifest's layout.
pub const FORMAT_VERSION: u32 = 1;
/// The version of the language's meaning and of the host ABI. An engine runs only contracts of its own.
pub const SEMANTICS_VERSION: u32 = 1;

/// The custom section that holds the [`Manifest`].
pub const MANIFEST_SECTION: &str = "aura.manifest";
/// The custom section that holds the [`Sources`]. The engine never reads it.
pub const SOURCES_SECTION: &str = "aura.sources";

/// The position of the label `untrusted` in every policy.
pub const UNTRUSTED: usize = 0;
/// The position of the origin `user` in every policy.
pub const USER: usize = 0;

/// A contract's description. Its code refers to the lists here by position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// [`FORMAT_VERSION`], when it was built.
    pub format: u32,
    /// [`SEMANTICS_VERSION`], when it was built.
    pub semantics: u32,
    /// The policy's name, which keys its stored history.
    pub policy: Text,
    /// The digest of the [`Sources`].
    pub source_digest: String,
    /// What a session's context must be.
    pub context: Shape,
    /// The labels' names.
    pub labels: Vec<Text>,
    /// The origins' names.
    pub origins: Vec<Text>,
    /// The effects' names.
    pub effects: Vec<Text>,
    /// The nodes. The first is `end`.
    pub nodes: Vec<Node>,
    /// The signatures that `node *` enforces, by imported tool.
    pub other_tools: BTreeMap<Text, Signature>,
    /// The flows.
    pub flows: Vec<Flow>,
    /// The workflow.
    pub workflow: Option<Workflow>,
    /// The probes that rules call.
    pub probes: Vec<Probe>,
    /// The calibrations that were imported.
    pub calibrations: Vec<Calibration>,
    /// The selectors that monitors use.
    pub selectors: Vec<Selector>,
    /// The monitors.
    pub monitors: Vec<Monitor>,
    /// The tests for a clause that applies to only some calls of its node.
    pub guards: Vec<Which>,
    /// The values that code refers to.
    pub constants: Vec<Value>,
    /// The regular expressions of `matches`.
    pub patterns: Vec<Pattern>,
    /// The shapes that `json` values are read as.
    pub casts: Vec<Shape>,
    /// Whether some rule uses `from user`, or guards against laundering, so that the user's words must be kept.
    pub reads_user_origin: bool,
    /// Whether some `vouches` reads a result, so that what the agent writes while untrusted must be kept.
    pub guards_laundering: bool,
    /// The rules that read `said`; for a clause without a name, its node. Sorted.
    pub said_readers: Vec<Text>,
    /// The properties whose proofs hold only for sessions that ran wholly under this contract.
    pub history_properties: Vec<Text>,
    /// What the compiler proved and what it was told to accept.
    pub assurance: Assurance,
}

/// What a node takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// The end of a turn.
    End,
    /// The tool of its name.
    Tool,
    /// `node *`.
    Other,
}

/// What a call and its result must be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// A [`Shape::Record`], or under `node *` a shape that reads as `json`.
    pub args: Shape,
    /// [`Shape::Json`] where none is declared.
    pub result: Shape,
    /// What it was imported from.
    pub schemas: SchemaDigests,
}

/// One node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The tool's name, `end` or `*`.
    pub name: Text,
    /// What it takes.
    pub kind: NodeKind,
    /// Its arguments and result.
    pub signature: Signature,
    /// The effects that every call has.
    pub effects: NameSet,
    /// Whatever a decision on this node can name or quote.
    pub rules: Vec<Rule>,
    /// Its `once per` clauses.
    pub once: Vec<Once>,
    /// The labels that it may taint with.
    pub taints: NameSet,
    /// The labels that it may clear.
    pub clears: NameSet,
    /// The origins that it may vouch for.
    pub vouches: NameSet,
    /// What its `drops` and `masks` may do to a result.
    pub rewrites: Vec<Rewrite>,
    /// Whether it has a clause on its result. If not, that needs no code to run.
    pub has_result_clauses: bool,
    /// Whether one of its clauses, or the guard of an edge to it, reads history `across sessions`.
    pub reads_across_sessions: bool,
    /// Equal, in any two contracts, when its `is`, `taints`, `vouches` and `clears` change the state alike.
    pub state_digest: String,
}

/// A clause that a decision can name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// The name that decisions give.
    pub name: Text,
    /// The kind of clause.
    pub kind: RuleKind,
    /// The text after `else`.
    pub message: Option<String>,
    /// The condition as its author wrote it, on one line.
    pub condition: String,
    /// Where it stands.
    pub position: Position,
    /// The state that it reads. A `let` reads none of its own.
    pub reads: Reads,
}

/// The state that a rule reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reads {
    /// Positions in [`Manifest::monitors`].
    pub monitors: BTreeSet<u32>,
    /// The labels that it tests.
    pub labels: NameSet,
    /// The origins that it tests.
    pub origins: NameSet,
    /// Positions in [`Manifest::probes`].
    pub probes: BTreeSet<u32>,
}

/// The clauses that a decision can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    /// `is @effect if …`, named `effect`.
    Effect,
    /// A flow that names the node, named `flow`.
    Flow,
    /// The workflow, named `flow` too.
    Workflow,
    /// `once per`, named `once`.
    Once,
    /// `require`.
    Require,
    /// `ask`.
    Ask,
    /// `ensure`.
    Ensure,
    /// `let … else`.
    Let,
}

/// A place in the sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The file's name, as in [`Sources`].
    pub file: Text,
    /// From 1.
    pub line: u32,
    /// From 1, in code points.
    pub column: u32,
}

/// A `once per` clause. A value is spent for one tool's name and one digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Once {
    /// Equal, in any two contracts, for clauses that spend the same values. Distinct within a node.
    pub digest: String,
    /// Whether sessions share what is spent.
    pub across_sessions: bool,
    /// Whether a tool error gives the value back.
    pub retryable: bool,
}

/// One flow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    /// Its name, if it has one.
    pub name: Option<Text>,
    /// Its edges, in the order in which they are tried.
    pub edges: Vec<Edge>,
}

/// One edge of a flow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// `None` is `start`.
    pub from: Option<NodeId>,
    /// Where it leads.
    pub to: NodeId,
    /// Whether it opens on failure instead of success.
    pub on_failure: bool,
    /// Its bound.
    pub at_most: Option<u32>,
    /// Its guard as its author wrote it, on one line.
    pub guard: Option<String>,
}

/// The outcome of verification.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assurance {
    /// Every property, with its verdict.
    pub properties: Vec<Claim>,
    /// Whether it was built with `--allow-unknown`.
    pub allow_unknown: bool,
    /// Every `waive` clause.
    pub waivers: Vec<Waiver>,
}

/// A property and its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The property's name.
    pub name: Text,
    /// The declaration as its author wrote it, on one line.
    pub text: String,
    /// The verdict.
    pub verdict: ProofVerdict,
}

/// What the prover made of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofVerdict {
    /// It holds in every session.
    Proved,
    /// It fails in some session.
    Violated,
    /// Neither could be shown.
    Unknown,
}

/// An accepted finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    /// The node's name.
    pub node: Text,
    /// The check's name.
    pub check: Text,
    /// The author's reason.
    pub reason: String,
}

/// The files that a contract was built from, so that two contracts can be compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    /// Each file's name, relative to the root file's folder, and its text. The root file is first.
    pub files: Vec<(Text, String)>,
}
