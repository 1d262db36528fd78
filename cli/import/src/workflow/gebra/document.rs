//! The shape of a gebra document, in versions 1.0 and 1.1 of its format.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    #[serde(rename = "ir_version")]
    _version: IgnoredAny,
    pub entry: Names,
    pub finish: Names,
    pub state: Option<IndexMap<String, Field>>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub runtime: Option<Runtime>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a node's id, or a list of them")]
pub(super) enum Names {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a type, or `type` with `reducer` and `optional`")]
pub(super) enum Field {
    Plain(String),
    Full { r#type: String, reducer: Option<String>, optional: Option<bool> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Node {
    pub id: String,
    pub annotations: Option<Annotations>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Annotations {
    pub pure: Option<bool>,
    pub effect: Option<Vec<String>>,
    pub idempotent: Option<Idempotent>,
    pub deterministic: Option<Deterministic>,
    pub input: Option<Vec<String>>,
    pub output: Option<Vec<String>>,
    pub args_schema: Option<serde_json::Value>,
    pub retry_policy: Option<RetryPolicy>,
    pub variant: Option<Variant>,
    pub compensation: Option<Compensation>,
    #[serde(rename = "source")]
    _source: Option<IgnoredAny>,
    #[serde(rename = "map")]
    _map: Option<IgnoredAny>,
    #[serde(rename = "prompt_digest")]
    _prompt_digest: Option<IgnoredAny>,
    #[serde(rename = "config_digest")]
    _config_digest: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected true, false or a `key`")]
pub(super) enum Idempotent {
    Claimed(bool),
    Keyed { key: String },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected true, false, or a whole `seed` with a `temperature`")]
pub(super) enum Deterministic {
    Claimed(bool),
    Pinned { seed: i64, temperature: Option<f64> },
}

#[derive(Deserialize)]
pub(super) struct RetryPolicy {
    pub max_attempts: i64,
}

#[derive(Deserialize)]
pub(super) struct Variant {
    pub key: String,
    pub measure: String,
}

#[derive(Deserialize)]
pub(super) struct Compensation {
    pub hook: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edge {
    #[serde(default)]
    pub kind: Kind,
    pub from: String,
    pub to: Option<String>,
    pub condition: Option<String>,
    pub path_map: Option<IndexMap<String, String>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    #[default]
    Normal,
    Conditional,
    Send,
    Dynamic,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Runtime {
    pub recursion_limit: Option<RecursionLimit>,
    pub interrupts: Option<IgnoredAny>,
    #[serde(rename = "checkpointer")]
    _checkpointer: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct RecursionLimit {
    pub value: i64,
    pub justification: String,
}

impl Names {
    pub(super) fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}
