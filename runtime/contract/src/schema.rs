//! Digests of a tool's JSON Schemas, by which an adapter notices that a server has changed one since the build.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Keywords that only explain.
const ANNOTATIONS: &[&str] = &["description", "title", "examples", "$comment", "$schema", "deprecated"];
/// Keywords whose keys are names that the author chose.
const NAME_MAPS: &[&str] = &[
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependentRequired",
    "dependencies",
];
/// Keywords that hold values, in which no key is a keyword.
const VALUES: &[&str] = &["const", "default", "enum"];
/// Keywords whose lists have no order.
const SETS: &[&str] = &["required", "enum", "type"];

/// The digests of the schemas that a tool has. The default, with none, is a signature written by hand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SchemaDigests {
    /// Of the arguments' schema.
    pub input: Option<String>,
    /// Of the result's schema.
    pub output: Option<String>,
}

impl SchemaDigests {
    /// Of these schemas, as JSON. Annotations, the order of keys and the spelling of numbers make no difference.
    pub fn new(input: Option<&str>, output: Option<&str>) -> Self {
        let digest = |schema: &str| {
            let canonical = serde_json::from_str(schema).map(|json| canonical(&json, Role::Schema));
            blake3::hash(canonical.as_deref().unwrap_or(schema).as_bytes()).to_string()
        };
        Self { input: input.map(digest), output: output.map(digest) }
    }

    /// Which of these schemas, `input` or `output`, the `live` tool no longer has.
    pub fn changed_in(&self, live: &Self) -> Option<&'static str> {
        let schemas = [("input", &self.input, &live.input), ("output", &self.output, &live.output)];
        schemas.into_iter().find(|(_, built, live)| built.is_some() && built != live).map(|(name, ..)| name)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Schema,
    Names,
    Value,
}

fn canonical(json: &Json, role: Role) -> String {
    match json {
        Json::Object(members) => {
            let kept = members.iter().filter(|(key, _)| role != Role::Schema || !ANNOTATIONS.contains(&key.as_str()));
            format!("{{{}}}", sorted(kept.map(|(key, value)| format!("{key:?}:{}", member(key, value, role)))))
        }
        Json::Array(items) => {
            format!("[{}]", items.iter().map(|item| canonical(item, role)).collect::<Vec<_>>().join(","))
        }
        Json::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

fn member(key: &str, value: &Json, parent: Role) -> String {
    let role = match parent {
        Role::Schema if NAME_MAPS.contains(&key) => Role::Names,
        Role::Schema if VALUES.contains(&key) => Role::Value,
        Role::Schema | Role::Names => Role::Schema,
        Role::Value => Role::Value,
    };
    match value.as_array().filter(|_| parent == Role::Schema && SETS.contains(&key)) {
        Some(set) => format!("[{}]", sorted(set.iter().map(|item| canonical(item, role)))),
        None => canonical(value, role),
    }
}

fn sorted(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.collect();
    parts.sort();
    parts.join(",")
}

#[cfg(test)]
mod tests {
    use super::SchemaDigests;

    const BUILT: &str = r#"{"properties":{"title":{"maximum":5,"default":{"title":"a"}}},"required":["a","b"]}"#;

    fn change(live: &str) -> Option<&'static str> {
        SchemaDigests::new(Some(BUILT), None).changed_in(&SchemaDigests::new(Some(live), Some("{}")))
    }

    #[test]
    fn only_what_a_schema_means_counts() {
        let respelt = r#"{"required":["b","a"],"description":"d",
            "properties":{"title":{"title":"t","default":{"title":"\u0061"},"maximum":5.0}}}"#;
        assert_eq!(change(respelt), None);
        for (old, new) in
            [("5", "6"), (r#""title":{"max"#, r#""description":{"max"#), (r#":"a""#, r#":"c""#), (r#","b""#, "")]
        {
            assert_eq!(change(&BUILT.replace(old, new)), Some("input"), "{new}");
        }
    }
}
