//! A graph document: what a reader learnt of a workflow, before it is printed as a policy.

use serde::Deserialize;

/// The version of the document that this build reads.
pub const VERSION: u32 = 1;
/// The name of the start in an edge.
pub const START: &str = "__start__";
/// The name of the end in an edge.
pub const END: &str = "__end__";

/// A workflow. Names need not resolve: faults are printed too, for `aura check` to report.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Graph {
    /// Must be [`VERSION`].
    pub version: u32,
    /// The policy's name.
    pub name: String,
    /// The state's keys.
    pub state: Vec<Key>,
    /// The steps.
    pub nodes: Vec<Node>,
    /// What follows what. Several edges out of one node run side by side.
    pub edges: Vec<Edge>,
    /// The longest chain of steps that a run may take.
    pub max_steps: Option<u32>,
    /// What the reader could not see, a sentence each.
    pub notes: Vec<String>,
}

/// A key of the state.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Key {
    /// Its name.
    pub name: String,
    /// A Python annotation, such as `list[str]` or `int | None`. What is not understood is `json`.
    #[serde(rename = "type")]
    pub annotation: String,
    /// The caller supplies it.
    pub input: bool,
    /// It may be read before it is written.
    pub optional: bool,
    /// The name of the function that merges writes.
    pub reducer: Option<String>,
    /// The labels that it carries.
    pub taints: Vec<String>,
}

/// A step.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// The keys that its author says it reads.
    pub reads: Vec<String>,
    /// The keys that its author says it writes.
    pub writes: Vec<String>,
    /// The keys that it seems to read.
    pub inferred_reads: Vec<String>,
    /// The keys that it seems to write.
    pub inferred_writes: Vec<String>,
    /// Such as `billable`. Those that are not built in get declared.
    pub effects: Vec<String>,
    /// The labels that its result gives the session.
    pub taints: Vec<String>,
    /// A JSON Schema of its arguments.
    pub arguments: Option<serde_json::Value>,
    /// How often it may start again after a failure.
    pub retries: u32,
    /// It has no effect.
    pub pure: bool,
    /// Running it twice is the same as running it once.
    pub idempotent: bool,
    /// The key by which it recognises a repeat.
    pub idempotent_by: Option<String>,
    /// The node that undoes it.
    pub compensated_by: Option<String>,
    /// A key that shrinks each time it runs.
    pub decreasing: Option<String>,
    /// It calls a model or a service outside the process.
    pub remote: bool,
    /// It claims that equal input gives equal output.
    pub deterministic: Option<Determinism>,
    /// The node that runs it as a part of itself.
    pub part_of: Option<String>,
    /// What the reader could not see of it, a sentence each.
    pub notes: Vec<String>,
}

/// The settings that back a claim of determinism.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Determinism {
    /// The model's seed.
    pub seed: Option<i64>,
    /// The model's temperature.
    pub temperature: Option<f64>,
}

/// What follows a node.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edge {
    /// Always taken.
    Next {
        /// The source.
        from: String,
        /// The target.
        to: String,
    },
    /// A router, which takes one of its routes.
    Choice {
        /// The source.
        from: String,
        /// What it may choose.
        routes: Vec<Route>,
        /// Its name or condition, for a comment.
        #[serde(default)]
        condition: Option<String>,
        /// It may take several routes at once, or none.
        #[serde(default)]
        several: bool,
    },
    /// Taken once all its sources have succeeded.
    Join {
        /// The sources.
        from: Vec<String>,
        /// The target.
        to: String,
    },
    /// Taken when its source fails.
    Failure {
        /// The source.
        from: String,
        /// The target.
        to: String,
    },
    /// A router whose targets could not be seen.
    Unseen {
        /// The source.
        from: String,
        /// Its name or condition, for a comment.
        #[serde(default)]
        condition: Option<String>,
    },
}

/// One way out of a router.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    /// The target.
    pub to: String,
    /// It fans out: any number of calls to the target.
    pub each: bool,
    /// How often a run may take it.
    pub at_most: Option<u32>,
}

impl Edge {
    /// The names that it leads from.
    pub(super) fn sources(&self) -> &[String] {
        match self {
            Self::Join { from, .. } => from,
            Self::Next { from, .. }
            | Self::Failure { from, .. }
            | Self::Choice { from, .. }
            | Self::Unseen { from, .. } => std::slice::from_ref(from),
        }
    }

    /// The names that it is known to lead to.
    pub(super) fn targets(&self) -> Vec<&str> {
        match self {
            Self::Next { to, .. } | Self::Failure { to, .. } | Self::Join { to, .. } => vec![to],
            Self::Choice { routes, .. } => routes.iter().map(|route| route.to.as_str()).collect(),
            Self::Unseen { .. } => Vec::new(),
        }
    }
}
