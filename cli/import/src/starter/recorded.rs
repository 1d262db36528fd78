//! The signatures that recorded calls imply. Only the kinds of their values are kept, never the values.

use aura_contract::trace::Step;
use aura_contract::{EventKind, json};
use aura_grammar::statement::is_identifier;
use indexmap::IndexMap;

use super::tools::spelling;

#[derive(Default)]
struct Calls {
    count: usize,
    parameters: IndexMap<String, Parameter>,
}

#[derive(Default)]
struct Parameter {
    /// The calls in which it was not `null`.
    count: usize,
    /// The type of all its values.
    ty: Option<&'static str>,
}

/// Each tool that was called, with a list of parameters that all of its calls fit.
pub fn signatures<'a>(steps: impl IntoIterator<Item = &'a Step<'a>>) -> Vec<(String, String)> {
    let mut tools = IndexMap::<String, Calls>::new();
    for event in steps.into_iter().filter_map(|step| step.event.as_ref()) {
        let EventKind::Call { tool, args, .. } = &event.kind else { continue };
        let calls = tools.entry(tool.to_string()).or_default();
        let Ok(arguments) = json::members(args) else { continue };
        calls.count += 1;
        for (name, value) in arguments {
            let parameter = calls.parameters.entry(name.into_owned()).or_default();
            if value != "null" {
                parameter.count += 1;
                parameter.ty = Some(common(parameter.ty, type_of(value)));
            }
        }
    }
    tools.into_iter().map(|(name, calls)| (name, calls.signature())).collect()
}

impl Calls {
    fn signature(&self) -> String {
        let declare = |(name, parameter): (&String, &Parameter)| {
            let name = if is_identifier(name) { name.clone() } else { spelling(name)? };
            let ty = parameter.ty.map_or("json", |ty| if ty == "[]" { "[json]" } else { ty });
            Some(format!("{name}: {ty}{}", if parameter.count < self.count && ty != "json" { "?" } else { "" }))
        };
        let mut declared: Vec<_> = self.parameters.iter().filter_map(declare).collect();
        declared.extend((declared.len() < self.parameters.len()).then(|| "..".to_owned()));
        format!("({})", declared.join(", "))
    }
}

/// `[]` is a list whose elements are not known yet.
fn type_of(value: &str) -> &'static str {
    match value.as_bytes().first() {
        Some(b'"') => "string",
        Some(b't' | b'f') => "bool",
        Some(b'-' | b'0'..=b'9') => "number",
        Some(b'{') => "map[json]",
        Some(b'[') => {
            let elements = json::elements(value).unwrap_or_default();
            // Looking no deeper keeps this linear.
            let types = elements.into_iter().map(|it| if it.starts_with('[') { "json" } else { type_of(it) });
            match types.reduce(|one, other| common(Some(one), other)) {
                None => "[]",
                Some("string") => "[string]",
                Some("number") => "[number]",
                Some(_) => "[json]",
            }
        }
        _ => "json",
    }
}

fn common(known: Option<&'static str>, other: &'static str) -> &'static str {
    match (known.unwrap_or(other), other) {
        (one, other) if one == other => one,
        ("[]", list) | (list, "[]") if list.starts_with('[') => list,
        (one, other) if one.starts_with('[') && other.starts_with('[') => "[json]",
        _ => "json",
    }
}
