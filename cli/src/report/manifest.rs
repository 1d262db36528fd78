//! A contract's manifest, in words close to those of its policy.

use aura_contract::manifest::{Assurance, Edge, Manifest, Node, NodeKind, Rule, RuleKind, Signature};
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::shape::{Extra, RecordShape};
use aura_contract::{Shape, Text, Value};

use super::verdict_name;

/// The description. Its text is not yet safe for a terminal.
pub fn lines(manifest: &Manifest) -> Vec<String> {
    let mut lines = vec![
        format!("policy {}", manifest.policy),
        format!("  format {}, semantics {}", manifest.format, manifest.semantics),
        format!("  sources {}", manifest.source_digest),
        format!("  context {}", type_name(&manifest.context)),
        format!("  labels {}", manifest.labels.join(", ")),
        format!("  origins {}", manifest.origins.join(", ")),
        format!("  history monitors {}", manifest.monitors.len()),
    ];
    for node in manifest.nodes.iter().filter(|node| node.kind != NodeKind::End || !node.rules.is_empty()) {
        lines.push(String::new());
        describe_node(manifest, node, &mut lines);
    }
    for flow in &manifest.flows {
        lines.extend([String::new(), flow.name.as_ref().map_or("flow".to_owned(), |name| format!("flow {name}"))]);
        lines.extend(flow.edges.iter().map(|edge| describe_edge(manifest, edge)));
    }
    lines.push(String::new());
    describe_assurance(&manifest.assurance, &mut lines);
    lines
}

fn describe_node(manifest: &Manifest, node: &Node, lines: &mut Vec<String>) {
    let effects: String = names(node.effects, &manifest.effects).map(|effect| format!("@{effect} ")).collect();
    let signature = if node.kind == NodeKind::Tool { describe_signature(&node.signature) } else { String::new() };
    lines.push(format!("{effects}node {}{signature}", node.name));
    lines.extend(node.rules.iter().map(describe_rule));
    lines.extend(names(node.taints, &manifest.labels).map(|label| format!("  taints {label}")));
    if node.kind == NodeKind::Other && !manifest.other_tools.is_empty() {
        let tools: Vec<_> = manifest.other_tools.keys().map(Text::as_str).collect();
        lines.push(format!("  enforces the schemas of {}", tools.join(", ")));
    }
}

fn describe_rule(Rule { name, kind, condition, position, .. }: &Rule) -> String {
    let clause = match kind {
        RuleKind::Effect => format!("has an effect if {condition}"),
        RuleKind::Flow | RuleKind::Workflow => "follows a flow".to_owned(),
        RuleKind::Once => format!("once per {condition}"),
        RuleKind::Require => format!("require {name}: {condition}"),
        RuleKind::Ask => format!("ask {name}: {condition}"),
        RuleKind::Ensure => format!("ensure {name}: {condition}"),
        RuleKind::Let => format!("let {name} = {condition}"),
    };
    format!("  {clause}  ({}:{})", position.file, position.line)
}

fn describe_edge(manifest: &Manifest, edge: &Edge) -> String {
    let name = |node: NodeId| manifest.nodes.get(node.index()).map_or("?", |node| &node.name);
    let mut words = vec![format!("  {} -> {}", edge.from.map_or("start", name), name(edge.to))];
    words.extend(edge.on_failure.then(|| "on failure".to_owned()));
    words.extend(edge.at_most.map(|bound| format!("at most {bound} times")));
    words.extend(edge.guard.as_ref().map(|guard| format!("if {guard}")));
    words.join(" ")
}

fn describe_assurance(assurance: &Assurance, lines: &mut Vec<String>) {
    lines.extend(assurance.properties.iter().map(|claim| format!("{:8} {}", verdict_name(claim.verdict), claim.text)));
    lines.extend(assurance.properties.is_empty().then(|| "no properties".to_owned()));
    lines.extend(assurance.allow_unknown.then(|| "built with --allow-unknown".to_owned()));
    let waivers = assurance.waivers.iter();
    lines.extend(waivers.map(|waiver| format!("waived   {} on {}: {}", waiver.check, waiver.node, waiver.reason)));
}

fn names(set: NameSet, names: &[Text]) -> impl Iterator<Item = &Text> {
    set.iter().filter_map(|position| names.get(position))
}

fn describe_signature(Signature { args, result, .. }: &Signature) -> String {
    let parameters = if let Shape::Record(record) = args { fields(record) } else { "..".to_owned() };
    if *result == Shape::Json { format!("({parameters})") } else { format!("({parameters}) -> {}", type_name(result)) }
}

fn fields(record: &RecordShape) -> String {
    let fields = record.fields.iter().map(|field| {
        let default = field.default.as_ref().map(|default| format!(" = {}", default.to_json()));
        format!("{}: {}{}", field.name, type_name(&field.shape), default.unwrap_or_default())
    });
    fields.chain((record.extra == Extra::Keep).then(|| "..".to_owned())).collect::<Vec<_>>().join(", ")
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::Json | Shape::Checked(_) => "json".to_owned(),
        Shape::Bool => "bool".to_owned(),
        Shape::Number(number) => if number.integer { "int" } else { "number" }.to_owned(),
        Shape::String(_) => "string".to_owned(),
        Shape::Time => "time".to_owned(),
        Shape::Duration => "duration".to_owned(),
        Shape::OneOf(values) if values.is_empty() => "nothing".to_owned(),
        Shape::OneOf(values) => values.iter().map(Value::to_json).collect::<Vec<_>>().join(" | "),
        Shape::List(list) => format!("[{}]", type_name(&list.item)),
        Shape::Map(item) => format!("map[{}]", type_name(item)),
        Shape::Record(record) if record.fields.is_empty() && record.extra != Extra::Keep => "{}".to_owned(),
        Shape::Record(record) => format!("{{ {} }}", fields(record)),
        Shape::Optional(inner) if matches!(**inner, Shape::Checked(_)) => type_name(inner),
        Shape::Optional(inner) => format!("{}?", type_name(inner)),
    }
}
