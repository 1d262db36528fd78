//! Reads a gebra document as a graph.

mod bounds;
mod counter;
mod document;

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail, ensure};
use aura_contract::printing::quoted;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::bounds::Counted;
use self::counter::Counter;
use self::document::{Deterministic, Document, Field, Idempotent, Kind};
use super::writer::BUILT_IN_EFFECTS;
use super::{Determinism, END, Edge, Graph, Key, Node, Route, START, VERSION};

const VERSIONS: [&str; 2] = ["1.0", "1.1"];
/// Finding the body of each loop takes time in proportion to the product of these two.
const MAX_NODES: usize = 10_000;
const MAX_EDGES: usize = 5 * MAX_NODES;
const MAX_ID_BYTES: usize = 1024;
/// The names that mean something else in a policy or a graph.
const RESERVED: [&str; 4] = ["start", "end", START, END];
/// The effects that show a call to a model or service.
const REMOTE: [&str; 2] = ["network", "external"];

/// Reads a document in YAML or JSON. `name` is for the policy.
pub fn read(name: &str, text: &str) -> Result<Graph> {
    #[derive(Deserialize)]
    struct Stamp {
        ir_version: String,
    }
    let Stamp { ir_version } = parse(text)?;
    ensure!(
        VERSIONS.contains(&&*ir_version),
        "its `ir_version` is {}, and Aura reads 1.0 and 1.1",
        quoted(&ir_version)
    );
    let document: Document = parse(text)?;
    ensure!(
        document.nodes.len() <= MAX_NODES && document.edges.len() <= MAX_EDGES,
        "a document can have at most {MAX_NODES} nodes and {MAX_EDGES} edges"
    );

    let mut ids = HashSet::new();
    for document::Node { id, .. } in &document.nodes {
        ensure!(id.len() <= MAX_ID_BYTES, "the id {} has over {MAX_ID_BYTES} bytes", quoted(id));
        ensure!(ids.insert(id.as_str()), "the node {} is declared twice", quoted(id));
        ensure!(id != START && id != END, "a node cannot be called {}", quoted(id));
    }
    ensure!(!ids.is_empty(), "it has no nodes");
    let mut graph = Graph { version: VERSION, name: name.into(), ..Graph::default() };
    graph.state.extend(document.state.iter().flatten().map(|(name, field)| key(name, field)));
    graph.nodes.extend(document.nodes.iter().map(|it| node(it, &ids)));
    for id in RESERVED.into_iter().filter(|id| ids.contains(id)) {
        let name = quoted(&step(id, &ids));
        graph.notes.push(format!("`{id}` is a word of Aura's own, so that node is called {name}. Call it so too."));
    }
    let counted = add_edges(&mut graph, &document, &ids)?;

    let runtime = document.runtime.unwrap_or_default();
    match runtime.recursion_limit {
        Some(limit) if limit.justification.is_empty() => {
            graph.notes.push("The recursion limit has no justification, so it does not count.".into());
        }
        Some(limit) => {
            graph.max_steps = Some(clamped(limit.value).max(1));
            graph.notes.push(format!("The limit of {} steps: {}", limit.value, limit.justification));
        }
        None => {}
    }
    if runtime.interrupts.is_some() {
        graph.notes.push("Interrupts are not imported. To have a person approve a step, give it an `ask`.".into());
    }
    bounds::apply(&mut graph, &counted);
    Ok(graph)
}

/// JSON is YAML too.
fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let options = serde_saphyr::options! { with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| anyhow!("{error}"))
}

fn clamped(number: i64) -> u32 {
    u32::try_from(number.max(0)).unwrap_or(u32::MAX)
}

/// What the policy calls a node, which need not exist.
fn step(id: &str, ids: &HashSet<&str>) -> String {
    let mut name = id.to_owned();
    while RESERVED.contains(&id) && (name == id || ids.contains(name.as_str())) {
        name.push('_');
    }
    name
}

fn key(name: &str, field: &Field) -> Key {
    let (annotation, reducer, optional) = match field {
        Field::Plain(annotation) => (annotation, None, false),
        Field::Full { r#type, reducer, optional } => (r#type, reducer.clone(), *optional == Some(true)),
    };
    // In a policy `T?` counts as written, and to gebra only `optional` does.
    let annotation =
        if optional || !super::types::Type::of_annotation(annotation).is_optional() { annotation } else { "Any" };
    Key { name: name.into(), annotation: annotation.into(), input: optional, optional, reducer, taints: Vec::new() }
}

fn node(document::Node { id, annotations }: &document::Node, ids: &HashSet<&str>) -> Node {
    let part_of = id.match_indices('/').map(|(at, _)| &id[..at]).find(|whole| ids.contains(whole));
    let node = Node { name: step(id, ids), part_of: part_of.map(|whole| step(whole, ids)), ..Node::default() };
    let Some(facts) = annotations else { return node };
    // Declared as a new effect, `Billable` would escape the checks of `billable`.
    let spelt = |effect: &String| {
        let known = BUILT_IN_EFFECTS.iter().chain(&REMOTE).find(|known| known.eq_ignore_ascii_case(effect.trim()));
        known.map_or_else(|| effect.clone(), |known| (*known).to_owned())
    };
    let effects: Vec<_> = facts.effect.iter().flatten().map(spelt).collect();
    Node {
        reads: facts.input.clone().unwrap_or_default(),
        writes: facts.output.clone().unwrap_or_default(),
        remote: effects.iter().any(|effect| REMOTE.contains(&effect.as_str())),
        effects,
        arguments: facts.args_schema.clone(),
        retries: facts.retry_policy.as_ref().map_or(0, |policy| clamped(policy.max_attempts).saturating_sub(1)),
        pure: facts.pure == Some(true),
        idempotent: matches!(facts.idempotent, Some(Idempotent::Claimed(true))),
        idempotent_by: if let Some(Idempotent::Keyed { key }) = &facts.idempotent { Some(key.clone()) } else { None },
        compensated_by: facts.compensation.as_ref().map(|compensation| step(&compensation.hook, ids)),
        decreasing: facts.variant.as_ref().map(|variant| variant.key.clone()),
        deterministic: match facts.deterministic {
            Some(Deterministic::Claimed(true)) => Some(Determinism::default()),
            Some(Deterministic::Pinned { seed, temperature }) => Some(Determinism { seed: Some(seed), temperature }),
            Some(Deterministic::Claimed(false)) | None => None,
        },
        notes: facts.variant.iter().map(|variant| format!("Its measure: {}", variant.measure)).collect(),
        ..node
    }
}

/// Adds the edges, and gives the routes that have a counter.
fn add_edges(graph: &mut Graph, document: &Document, ids: &HashSet<&str>) -> Result<Vec<Counted>> {
    let is_int = |field: &Field| matches!(field, Field::Plain(ty) | Field::Full { r#type: ty, .. } if ty == "int");
    let is_int = |key: &str| document.state.as_ref().and_then(|state| state.get(key)).is_some_and(is_int);
    let route = |to: &String, each| Route { to: step(to, ids), each, at_most: None };
    // Anywhere but in a path map, `END` is a name like any other.
    let path = |to: &String| if to == "END" { Route { to: END.into(), ..Route::default() } } else { route(to, false) };

    // Several entries may be branches or the routes of a router: the document does not say.
    graph.edges.push(match document.entry.all() {
        [only] => Edge::Next { from: START.into(), to: step(only, ids) },
        all => {
            let routes = all.iter().map(|to| route(to, false)).collect();
            Edge::Choice { from: START.into(), routes, condition: None, several: true }
        }
    });
    let mut counted = Vec::new();
    for (position, edge) in document.edges.iter().enumerate() {
        let (from, condition) = (step(&edge.from, ids), edge.condition.clone());
        let edge = match (edge.kind, &edge.to, &edge.path_map) {
            (Kind::Normal, Some(to), None) => Edge::Next { from, to: step(to, ids) },
            (Kind::Send, Some(to), None) => {
                Edge::Choice { from, routes: vec![route(to, true)], condition, several: true }
            }
            (Kind::Dynamic, None, None) => Edge::Unseen { from, condition },
            (Kind::Conditional, None, Some(paths)) => {
                let counter = condition.as_deref().and_then(|condition| Counter::of(condition, is_int));
                counted.extend(counter.and_then(|counter| {
                    Some(Counted { edge: graph.edges.len(), route: paths.get_index_of(&counter.label)?, counter })
                }));
                Edge::Choice { from, routes: paths.values().map(path).collect(), condition, several: false }
            }
            _ => bail!(
                "edge {} (from {}) does not fit its kind: `normal` and `send` take `to`, `conditional` takes \
                 `path_map`, and `dynamic` takes neither",
                position + 1,
                quoted(&from)
            ),
        };
        graph.edges.push(edge);
    }
    graph.edges.extend(document.finish.all().iter().map(|from| Edge::Next { from: step(from, ids), to: END.into() }));
    if !graph.edges.iter().any(|edge| matches!(edge, Edge::Unseen { .. }) || edge.targets().contains(&END)) {
        mark_endless(graph);
    }
    Ok(counted)
}

/// Nothing leads to the end. A step that leads nowhere is then a fault, which shows only if the workflow names `end`.
fn mark_endless(graph: &mut Graph) {
    let leading = graph.edges.iter().filter(|edge| !edge.targets().is_empty()).flat_map(Edge::sources);
    let leading: HashSet<_> = leading.collect();
    if graph.nodes.iter().all(|node| node.part_of.is_some() || leading.contains(&node.name)) {
        graph.notes.push("Nothing leads to the end, so the workflow does not say when a run may finish.".into());
        return;
    }
    let routes = vec![Route { to: END.into(), ..Route::default() }];
    let condition = Some("No step leads to the end.".into());
    graph.edges.push(Edge::Choice { from: START.into(), routes, condition, several: false });
}
