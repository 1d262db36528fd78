//! One answer from those of several servers.

use std::collections::{BTreeMap, HashMap, HashSet};

use aura_contract::json;
use serde_json::json;

use super::resources::Resources;
use crate::mcp::message::{Answer, METHOD_NOT_FOUND};
use crate::mcp::methods::{DISCOVER, INITIALIZE, TOOLS_LIST};
use crate::mcp::object::{FormError, Object};
use crate::mcp::routes::Routes;

type Results = [(usize, Object)];

/// `None` if one of them is malformed. A server without the method is left out, but for a greeting; any other error is
/// the answer, so that a failing server does not pass for one with nothing to offer.
pub fn answers(
    method: &str,
    answers: Vec<(usize, Answer)>,
    routes: &Routes,
    resources: &mut Resources,
) -> Option<Answer> {
    let is_greeting = method == INITIALIZE || method == DISCOVER;
    let is_optional = !is_greeting && answers.iter().any(|(_, answer)| !answer.is_error);
    let counts = |answer: &Answer| answer.is_error && !(is_optional && answer.code() == Some(METHOD_NOT_FOUND));
    if let Some((_, error)) = answers.iter().find(|(_, answer)| counts(answer)) {
        return Some(error.clone());
    }
    let results: Vec<_> = answers
        .into_iter()
        .filter(|(_, answer)| !answer.is_error)
        .map(|(server, answer)| (server, answer.body))
        .collect();
    let mut merged = results.first()?.1.clone();
    let mut publish = |server, key: &str, name: String| match key {
        "name" => routes.publish(server, &name),
        _ => resources.claim(server, name.clone()).then_some(name),
    };
    match method {
        TOOLS_LIST => pages(&results, "tools", "name", &mut publish, &mut merged),
        "prompts/list" => pages(&results, "prompts", "name", &mut publish, &mut merged),
        "resources/list" => pages(&results, "resources", "uri", &mut publish, &mut merged),
        "resources/templates/list" => pages(&results, "resourceTemplates", "uriTemplate", &mut publish, &mut merged),
        _ if is_greeting => greetings(&results, resources, &mut merged),
        _ => Ok(()),
    }
    .ok()?;
    if let Some(shortest) = results.iter().filter_map(|(_, result)| result.get("ttlMs")?.parse::<u64>().ok()).min() {
        merged.set("ttlMs", shortest.to_string());
        merged.set("cacheScope", json::quote("private"));
    }
    Some(Answer::result(merged))
}

/// Joins the lists under `key`, whose entries are known by their `label`.
fn pages(
    results: &Results,
    key: &str,
    label: &str,
    publish: &mut impl FnMut(usize, &str, String) -> Option<String>,
    merged: &mut Object,
) -> Result<(), FormError> {
    let (mut entries, mut cursors) = (Vec::new(), BTreeMap::new());
    for (server, result) in results {
        for mut entry in result.elements(key)?.into_iter().filter_map(|entry| Object::parse(entry, "an entry").ok()) {
            if let Some(public) = entry.string_at(&[label]).and_then(|own| publish(*server, label, own)) {
                entry.set(label, json::quote(&public));
                entries.push(entry.to_string());
            }
        }
        cursors.extend(result.string("nextCursor")?.map(|cursor| (server.to_string(), cursor)));
    }
    merged.set(key, format!("[{}]", entries.join(",")));
    merged.remove(&["nextCursor"]);
    if !cursors.is_empty() {
        merged.set("nextCursor", json::quote(&json!(cursors).to_string()));
    }
    Ok(())
}

/// The proxy offers what any server offers, in a revision that all of them speak.
fn greetings(results: &Results, resources: &mut Resources, merged: &mut Object) -> Result<(), FormError> {
    let (mut capabilities, mut instructions) = (Object::default(), Vec::new());
    let mut versions: Vec<String> = merged.elements("supportedVersions")?.into_iter().map(str::to_owned).collect();
    for (server, result) in results {
        let own = result.object("capabilities")?.unwrap_or_default();
        if own.has("resources") {
            resources.add_provider(*server);
        }
        capabilities = union(&capabilities, &own);
        instructions.extend(result.string("instructions")?);
        let supported: HashSet<_> = result.elements("supportedVersions")?.into_iter().collect();
        versions.retain(|version| supported.contains(version.as_str()));
    }
    merged.set("capabilities", capabilities.to_string());
    if !instructions.is_empty() {
        merged.set("instructions", json::quote(&instructions.join("\n\n")));
    }
    let identity = json!({ "name": "aura", "version": env!("CARGO_PKG_VERSION") }).to_string();
    match results.iter().filter_map(|(_, result)| result.get("protocolVersion")).min() {
        Some(oldest) => {
            merged.set("protocolVersion", oldest);
            merged.set("serverInfo", identity);
        }
        None => {
            merged.set("supportedVersions", format!("[{}]", versions.join(",")));
            merged.set_within("_meta", "io.modelcontextprotocol/serverInfo", identity);
        }
    }
    Ok(())
}

/// All members of both. Objects and lists under one key are joined, and `true` wins over `false`.
pub fn union(left: &Object, right: &Object) -> Object {
    let mut others: HashMap<_, _> = right.members().collect();
    let mut both = Vec::new();
    for (key, value) in left.members() {
        both.push((key.to_owned(), others.remove(key).map_or_else(|| value.to_owned(), |other| join(value, other))));
    }
    let added = right.members().filter(|(key, _)| others.contains_key(key));
    both.into_iter().chain(added.map(|(key, value)| (key.to_owned(), value.to_owned()))).collect()
}

fn join(one: &str, other: &str) -> String {
    if let (Ok(one), Ok(other)) = (Object::parse(one, "it"), Object::parse(other, "it")) {
        union(&one, &other).to_string()
    } else if let (Ok(one), Ok(other)) = (json::elements(one), json::elements(other)) {
        let mut seen = HashSet::new();
        format!(
            "[{}]",
            one.into_iter().chain(other).filter(|element| seen.insert(*element)).collect::<Vec<_>>().join(",")
        )
    } else {
        if one == "null" || other == "true" { other } else { one }.to_owned()
    }
}
