//! A contract's manifest, in words close to those of its policy.

use aura_contract::calibration::{Bound, Calibration};
use aura_contract::manifest::{Assurance, Edge, Manifest, Node, NodeKind, Rule, RuleKind, Signature};
use aura_contract::probe::Probe;
use aura_contract::rewrite::Rewrite;
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::shape::{Extra, RecordShape};
use aura_contract::workflow::Workflow;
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
    lines.extend((!manifest.probes.is_empty() || !manifest.calibrations.is_empty()).then(String::new));
    lines.extend(manifest.probes.iter().map(describe_probe));
    lines.extend(manifest.calibrations.iter().map(describe_calibration));
    for node in manifest.nodes.iter().filter(|node| node.kind != NodeKind::End || !node.rules.is_empty()) {
        lines.push(String::new());
        describe_node(manifest, node, &mut lines);
    }
    for flow in &manifest.flows {
        lines.extend([String::new(), flow.name.as_ref().map_or("flow".to_owned(), |name| format!("flow {name}"))]);
        lines.extend(flow.edges.iter().map(|edge| describe_edge(manifest, edge)));
    }
    manifest.workflow.iter().for_each(|workflow| describe_workflow(manifest, workflow, &mut lines));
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
    lines.extend(names(node.clears, &manifest.labels).map(|label| format!("  clears {label}")));
    lines.extend(names(node.vouches, &manifest.origins).map(|origin| format!("  vouches as {origin}")));
    lines.extend(node.rewrites.iter().map(|rewrite| match rewrite {
        Rewrite::Drop(path) => format!("  drops result.{}", path.join(".")),
        Rewrite::MaskSecrets => "  masks secrets".to_owned(),
    }));
    if node.kind == NodeKind::Other && !manifest.other_tools.is_empty() {
        let tools: Vec<_> = manifest.other_tools.keys().map(Text::as_str).collect();
        lines.push(format!("  enforces the schemas of {}", tools.join(", ")));
    }
}

fn describe_rule(Rule { name, kind, condition, position, .. }: &Rule) -> String {
    let clause = match kind {
        RuleKind::Effect => format!("has an effect if {condition}"),
        RuleKind::Flow => "follows a flow".to_owned(),
        RuleKind::Workflow => "follows the workflow".to_owned(),
        RuleKind::Once => format!("once per {condition}"),
        RuleKind::Require => format!("require {name}: {condition}"),
        RuleKind::Ask => format!("ask {name}: {condition}"),
        RuleKind::Ensure => format!("ensure {name}: {condition}"),
        RuleKind::Let => format!("let {name} = {condition}"),
    };
    format!("  {clause}  ({}:{})", position.file, position.line)
}

fn describe_probe(Probe { name, parameters, result }: &Probe) -> String {
    let parameters: Vec<_> = parameters.iter().map(|(name, shape)| format!("{name}: {}", type_name(shape))).collect();
    format!("probe {name}({}) -> {}", parameters.join(", "), type_name(result))
}

fn describe_calibration(Calibration { name, bound }: &Calibration) -> String {
    match bound {
        Bound::Threshold(Some(threshold)) => format!("calibration {name} accepts scores from {threshold}"),
        Bound::HalfWidth(Some(width)) => format!("calibration {name} has intervals of ±{width}"),
        Bound::Threshold(None) | Bound::HalfWidth(None) => {
            format!("calibration {name} found no bound, so nothing passes it")
        }
    }
}

fn describe_edge(manifest: &Manifest, edge: &Edge) -> String {
    let from = edge.from.map_or("start", |node| node_name(manifest, node));
    let arrow = format!("  {from} -> {}", node_name(manifest, edge.to));
    [vec![arrow], edge_options(edge.on_failure, edge.at_most, edge.guard.as_deref())].concat().join(" ")
}

fn describe_workflow(manifest: &Manifest, workflow: &Workflow, lines: &mut Vec<String>) {
    let limit = workflow.max_steps.map(|limit| format!(" at most {limit} steps")).unwrap_or_default();
    lines.extend([String::new(), format!("workflow{limit}")]);
    for edge in &workflow.edges {
        let from: Vec<_> = edge.from.iter().map(|&node| node_name(manifest, node)).collect();
        let lead = match edge.branch {
            _ if from.len() > 1 => "join ".to_owned(),
            0 => String::new(),
            branch => format!("fork {branch}: "),
        };
        let from = if from.is_empty() { "start".to_owned() } else { from.join(", ") };
        let arrow =
            format!("  {lead}{from} -> {}{}", if edge.fans_out { "each " } else { "" }, node_name(manifest, edge.to));
        lines
            .push([vec![arrow], edge_options(edge.on_failure, edge.at_most, edge.guard.as_deref())].concat().join(" "));
    }
    let retried = workflow.steps.iter().filter(|(_, retries)| *retries > 0);
    lines.extend(retried.map(|(node, retries)| format!("  {} retries {retries}", node_name(manifest, *node))));
}

/// The options of an edge, as a policy writes them.
pub fn edge_options(on_failure: bool, at_most: Option<u32>, guard: Option<&str>) -> Vec<String> {
    let bound = at_most.map(|bound| format!("at most {bound} times"));
    [on_failure.then(|| "on failure".to_owned()), bound, guard.map(|guard| format!("if {guard}"))]
        .into_iter()
        .flatten()
        .collect()
}

fn node_name(manifest: &Manifest, node: NodeId) -> &str {
    manifest.nodes.get(node.index()).map_or("?", |node| &node.name)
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
