//! Prints a graph as a policy.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use aura_contract::json::quote;
use aura_contract::printing::{printable, quoted, shortened};
use aura_grammar::statement::spell_name;
use indexmap::{IndexMap, IndexSet};

use super::types::Type;
use super::{END, Edge, Graph, Key, Node, Route, START};

pub(super) const BUILT_IN_EFFECTS: [&str; 3] = ["outbound", "irreversible", "billable"];
const BUILT_IN_LABELS: [&str; 2] = ["untrusted", "private"];
/// Names that would be read as keywords in some of the places where they are printed.
const KEYWORDS: [&str; 5] = ["each", "fork", "join", "input", "merged"];
const LONGEST_COMMENT: usize = 400;

/// The graph with these edges, one declaration or clause to a line.
pub(super) fn write(graph: &Graph, edges: &[Edge]) -> Result<String> {
    let types = graph.state.iter().map(|key| (key.name.as_str(), type_of(key))).collect();
    let mut writer = Writer { text: String::new(), types };
    graph.notes.iter().for_each(|note| writer.comment(note));
    let title: String = graph.name.chars().map(|char| if char.is_ascii_alphanumeric() { char } else { '_' }).collect();
    writer.line(format!("policy {}\n", name(if title.is_empty() { "imported" } else { &title })?));

    let effects: IndexSet<_> = graph.nodes.iter().flat_map(|node| &node.effects).collect();
    for effect in effects.into_iter().filter(|effect| !BUILT_IN_EFFECTS.contains(&effect.as_str())) {
        writer.line(format!("effect {}", name(effect)?));
    }
    let labels = graph.state.iter().flat_map(|key| &key.taints).chain(graph.nodes.iter().flat_map(|node| &node.taints));
    for label in IndexSet::<_>::from_iter(labels).into_iter().filter(|it| !BUILT_IN_LABELS.contains(&it.as_str())) {
        writer.line(format!("label {}", name(label)?));
    }
    writer.state(&graph.state)?;
    graph.nodes.iter().try_for_each(|node| writer.node(node))?;
    writer.workflow(graph, edges)?;
    Ok(writer.text)
}

struct Writer<'a> {
    text: String,
    types: HashMap<&'a str, Type>,
}

impl Writer<'_> {
    fn line(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn comment(&mut self, text: &str) {
        self.line(format!("// {}", printable(&shortened(text, LONGEST_COMMENT))));
    }

    fn state(&mut self, keys: &[Key]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        self.line("state {");
        for key in keys {
            let ty = type_of(key);
            if ty == Type::Json && !matches!(key.annotation.as_str(), "" | "Any" | "typing.Any") {
                self.comment(&format!("Declared as {}, which is not checked.", quoted(&key.annotation)));
            }
            // `json` has no optional form.
            let input = if key.input || (key.optional && ty == Type::Json) { "input " } else { "" };
            let mut line = format!("{input}{}: {ty}", name(&key.name)?);
            if let Some(reducer) = &key.reducer {
                write!(line, " merged by {}", name(reducer).unwrap_or("reducer".into()))?;
            }
            if !key.taints.is_empty() {
                write!(line, " taints {}", names(&key.taints, name)?)?;
            }
            self.line(line + ",");
        }
        self.line("}");
        Ok(())
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        self.line("");
        node.notes.iter().for_each(|note| self.comment(note));
        let mut heading = String::new();
        for effect in IndexSet::<_>::from_iter(&node.effects) {
            write!(heading, "@{} ", name(effect)?)?;
        }
        write!(heading, "node {}{}", step(&node.name)?, self.signature(node)?)?;
        let clauses = clauses(node)?;
        self.line(if clauses.is_empty() { heading } else { format!("{heading} {{\n{}\n}}", clauses.join("\n")) });
        Ok(())
    }

    /// The arguments of its schema that the state does not already describe.
    fn signature(&self, node: &Node) -> Result<String> {
        let mut parameters = Vec::new();
        for (key, schema) in node.arguments.iter().filter_map(|schema| schema["properties"].as_object()).flatten() {
            let wanted = Type::of_schema(schema);
            match self.types.get(key.as_str()).filter(|_| node.reads.contains(key)) {
                Some(held) if held.may_pass_as(&wanted) => {}
                Some(Type::Optional(_)) | None => parameters.push(format!("{}: {}", name(key)?, wanted.optional())),
                Some(_) => parameters.push(format!("{}: {wanted}", name(key)?)),
            }
        }
        let is_open = node.arguments.as_ref().map_or(node.reads.is_empty(), |schema| {
            schema["additionalProperties"] == true || node.reads.is_empty() && parameters.is_empty()
        });
        parameters.extend(is_open.then(|| "..".into()));
        Ok(if parameters.is_empty() { String::new() } else { format!("({})", parameters.join(", ")) })
    }

    fn workflow(&mut self, graph: &Graph, edges: &[Edge]) -> Result<()> {
        let limit = graph.max_steps.map(|limit| format!(" at most {limit} steps")).unwrap_or_default();
        self.line(format!("\nworkflow{limit} {{"));
        let mut by_source = IndexMap::<_, Vec<_>>::new();
        edges.iter().for_each(|edge| by_source.entry(edge.sources()).or_default().push(edge));
        for (sources, edges) in by_source {
            self.edges(&names(sources, step)?, sources.len() > 1, &edges)?;
        }
        self.line("}");
        Ok(())
    }

    /// Everything that leaves one node, or one set of joined nodes.
    fn edges(&mut self, from: &str, is_join: bool, edges: &[&Edge]) -> Result<()> {
        let (mut sure, mut choices, mut handlers) = (Vec::new(), Vec::new(), Vec::new());
        for edge in edges {
            match edge {
                Edge::Next { to, .. } | Edge::Join { to, .. } => sure.push(to.clone()),
                Edge::Choice { routes, condition, several, .. } => choices.push((routes, condition, *several)),
                Edge::Failure { to, .. } => handlers.push(to.clone()),
                Edge::Unseen { .. } => {}
            }
        }
        if !sure.is_empty() {
            let is_alone = choices.is_empty() && sure.iter().all(|to| *to == sure[0]);
            let keyword = if is_join {
                "join "
            } else if is_alone {
                ""
            } else {
                "fork "
            };
            self.line(format!("{keyword}{from} -> {}", names(&sure, step)?));
        }
        for (position, (routes, condition, several)) in choices.into_iter().enumerate() {
            condition.iter().for_each(|condition| self.comment(condition));
            let keyword = match position {
                _ if several && (routes.len() > 1 || edges.len() > 1) => "fork ".into(),
                0 => String::new(),
                _ => format!("fork router{}: ", position + 1),
            };
            for (bound, targets) in by_bound(routes)? {
                let bound = bound.map(|bound| format!(" at most {bound} times")).unwrap_or_default();
                self.line(format!("{keyword}{from} -> {}{bound}", targets.join(", ")));
            }
        }
        if !handlers.is_empty() {
            self.line(format!("{from} -> {} on failure", names(&handlers, step)?));
        }
        Ok(())
    }
}

fn type_of(key: &Key) -> Type {
    let ty = Type::of_annotation(&key.annotation);
    if key.optional { ty.optional() } else { ty }
}

fn clauses(node: &Node) -> Result<Vec<String>> {
    let guessed = |keys: &[String], declared: &[String]| {
        Vec::from_iter(keys.iter().filter(|key| !declared.contains(key)).cloned())
    };
    let accesses = [
        ("reads", node.reads.clone()),
        ("writes", node.writes.clone()),
        ("inferred reads", guessed(&node.inferred_reads, &node.reads)),
        ("inferred writes", guessed(&node.inferred_writes, &node.writes)),
    ];
    let mut clauses = Vec::new();
    for (keyword, keys) in accesses.iter().filter(|(_, keys)| !keys.is_empty()) {
        clauses.push(format!("{keyword} {}", names(keys, name)?));
    }
    clauses.extend((node.retries > 0).then(|| format!("retries {}", node.retries)));
    for label in &node.taints {
        clauses.push(format!("taints {}", name(label)?));
    }
    let facts =
        [(node.pure, "pure"), (node.idempotent && node.idempotent_by.is_none(), "idempotent"), (node.remote, "remote")];
    clauses.extend(facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| format!("attests {fact}")));
    for (fact, key) in [("idempotent by", &node.idempotent_by), ("decreasing", &node.decreasing)] {
        clauses.extend(key.as_deref().map(name).transpose()?.map(|key| format!("attests {fact} {key}")));
    }
    clauses
        .extend(node.compensated_by.as_deref().map(step).transpose()?.map(|by| format!("attests compensated by {by}")));
    if let Some(settings) = &node.deterministic {
        let seed = settings.seed.map(|seed| format!(" seed {seed}")).unwrap_or_default();
        let temperature = settings.temperature.map(|value| format!(" temperature {value}")).unwrap_or_default();
        clauses.push(format!("attests deterministic{seed}{temperature}"));
    }
    if let Some(whole) = &node.part_of {
        let reason = quote(&format!("It runs as a part of {}.", quoted(whole)));
        clauses.extend(["unreachable", "dead_end"].map(|check| format!("waive {check} {reason}")));
    }
    Ok(clauses)
}

/// The targets of a router, by their bound. Routes to one target share their uses.
fn by_bound(routes: &[Route]) -> Result<IndexMap<Option<u32>, Vec<String>>> {
    let mut bounds = IndexMap::<_, Option<u32>>::new();
    for route in routes {
        let bound = bounds.entry((&route.to, route.each)).or_insert(Some(0));
        *bound = bound.zip(route.at_most).map(|(a, b)| a.saturating_add(b));
    }
    let mut lines = IndexMap::<_, Vec<_>>::new();
    for ((to, each), bound) in bounds {
        lines.entry(bound).or_default().push(format!("{}{}", if each { "each " } else { "" }, step(to)?));
    }
    Ok(lines)
}

fn names(all: &[String], spell: fn(&str) -> Result<String>) -> Result<String> {
    let spelt: Result<Vec<_>> = IndexSet::<_>::from_iter(all).into_iter().map(|one| spell(one)).collect();
    Ok(spelt?.join(", "))
}

fn name(text: &str) -> Result<String> {
    ensure!(
        !text.is_empty() && !text.contains('`') && crate::is_plain(text),
        "{} cannot be a name in a policy: it is empty, or holds a backtick, or a character that hides or passes for another",
        quoted(text)
    );
    Ok(if KEYWORDS.contains(&text) { format!("`{text}`") } else { spell_name(text) })
}

/// A node's name, or the start or end.
fn step(text: &str) -> Result<String> {
    ensure!(
        !matches!(text, "start" | "end"),
        "a node cannot be called `{text}`, which is a word of Aura's own: rename it"
    );
    name(match text {
        START => "start",
        END => "end",
        _ => text,
    })
}
