//! Describes a policy for the engine and for people.

use std::collections::{BTreeSet, HashMap};

use aura_contract::Text;
use aura_contract::event::rule;
use aura_contract::manifest::{self, Assurance, FORMAT_VERSION, Manifest, Rule, SEMANTICS_VERSION, USER};
use aura_contract::monitor::{Events, Monitor};
use aura_contract::selector::NameSet;
use aura_contract::workflow::Workflow;
use aura_ir::expr::Source;
use aura_ir::policy::{Clause, ClauseKind, Edge, Flow};
use aura_ir::property::Claim;
use aura_ir::{Expr, ExprKind, Node, Policy, SourceFiles};

use crate::tables::Tables;

/// What emitting the code has found out.
pub struct Parts {
    /// By node.
    pub rules: Vec<Vec<Rule>>,
    pub monitors: Vec<Monitor>,
    pub workflow: Option<Workflow>,
    pub tables: Tables,
    pub source_digest: String,
    pub assurance: Assurance,
}

pub fn build(policy: &Policy, sources: &SourceFiles, parts: Parts) -> Manifest {
    let mut guards = vec![Vec::new(); policy.nodes.len()];
    for edge in policy.flows.iter().flat_map(|flow| &flow.edges) {
        guards[edge.to.index()].extend(edge.guard.iter().map(|(guard, _)| guard));
    }
    for edge in policy.workflow.iter().flat_map(|workflow| &workflow.edges) {
        guards[edge.to.index()].extend(edge.guard.iter().map(|guard| &guard.enforced));
    }
    let nodes = || policy.nodes.iter().zip(&guards);
    let is_from_user = |expr: &Expr| matches!(expr.kind, ExprKind::From(_, origins) if origins.contains(USER));
    let tests_user = nodes().flat_map(|(node, guards)| expressions(node, guards)).any(|e| e.mentions(&is_from_user));
    let launders = |clause: &Clause| matches!(&clause.kind, ClauseKind::Vouches { value, .. } if value.reads_result());
    let guards_laundering = policy.nodes.iter().flat_map(|node| &node.clauses).any(launders);
    let said_readers: BTreeSet<_> = nodes().flat_map(|(node, guards)| said_readers(node, guards)).collect();
    Manifest {
        format: FORMAT_VERSION,
        semantics: SEMANTICS_VERSION,
        policy: policy.name.clone(),
        source_digest: parts.source_digest,
        context: policy.context.clone(),
        labels: policy.labels.clone(),
        origins: policy.origins.clone(),
        effects: policy.effects.clone(),
        nodes: nodes().zip(parts.rules).map(|((each, guards), rules)| node(policy, each, guards, rules)).collect(),
        other_tools: policy.other_tools.clone(),
        flows: policy.flows.iter().map(|each| flow(each, sources)).collect(),
        workflow: parts.workflow,
        probes: parts.tables.probes.into_list(),
        calibrations: policy.calibrations.clone(),
        selectors: parts.tables.selectors.into_list(),
        monitors: parts.monitors,
        guards: parts.tables.guards.into_list(),
        constants: parts.tables.constants.into_list(),
        patterns: parts.tables.patterns.into_list(),
        casts: parts.tables.casts.into_list(),
        reads_user_origin: tests_user || guards_laundering,
        guards_laundering,
        said_readers: said_readers.into_iter().collect(),
        history_properties: policy
            .properties
            .iter()
            .filter(|property| matches!(property.claim, Claim::At(_) | Claim::Always(_)))
            .map(|property| property.name.clone())
            .collect(),
        assurance: parts.assurance,
    }
}

fn node(policy: &Policy, node: &Node, guards: &[&Expr], rules: Vec<Rule>) -> manifest::Node {
    let [mut taints, mut clears, mut vouches] = [NameSet::default(); 3];
    for clause in &node.clauses {
        let (names, name) = match clause.kind {
            ClauseKind::Taints { label, .. } => (&mut taints, label),
            ClauseKind::Clears { label, .. } => (&mut clears, label),
            ClauseKind::Vouches { origin, .. } => (&mut vouches, origin),
            _ => continue,
        };
        *names = names.union(NameSet::of(name));
    }
    let rewrite = |clause: &Clause| match &clause.kind {
        ClauseKind::Rewrite { rewrite, .. } => Some(rewrite.clone()),
        _ => None,
    };
    manifest::Node {
        name: node.name.clone(),
        kind: node.kind,
        signature: node.signature.clone(),
        effects: node.effects,
        rules,
        once: once_clauses(policy, &node.clauses),
        taints,
        clears,
        vouches,
        rewrites: node.clauses.iter().filter_map(rewrite).collect(),
        has_result_clauses: node.clauses.iter().any(|clause| clause.kind.is_on_result()),
        reads_across_sessions: expressions(node, guards)
            .any(|expr| expr.reads_source(&|source| source.across_sessions)),
        state_digest: state_digest(policy, node),
    }
}

fn expressions<'a>(node: &'a Node, guards: &[&'a Expr]) -> impl Iterator<Item = &'a Expr> {
    node.clauses.iter().flat_map(|clause| clause.kind.expressions()).chain(guards.iter().copied())
}

fn said_readers(node: &Node, guards: &[&Expr]) -> Vec<Text> {
    let is_said = |source: &Source| source.events == Events::Said || source.since == Some(Events::Said);
    let reads = |expressions: &[&Expr]| expressions.iter().any(|expr| expr.reads_source(&is_said));
    let name = |clause: &Clause| match &clause.kind {
        ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => rule.name.clone(),
        _ => node.name.clone(),
    };
    let clauses = node.clauses.iter().filter(|clause| reads(&clause.kind.expressions()));
    clauses.map(name).chain(reads(guards).then(|| rule::FLOW.into())).collect()
}

fn state_digest(policy: &Policy, node: &Node) -> String {
    let spell = |expressions: &[&Expr]| expressions.iter().map(|expr| policy.canonical(expr, &[])).collect::<String>();
    let mut hasher = blake3::Hasher::new();
    for clause in &node.clauses {
        let (keyword, name) = match clause.kind {
            ClauseKind::Is { effect, .. } => ("is", &policy.effects[effect]),
            ClauseKind::Taints { label, .. } => ("taints", &policy.labels[label]),
            ClauseKind::Clears { label, .. } => ("clears", &policy.labels[label]),
            ClauseKind::Vouches { origin, .. } => ("vouches", &policy.origins[origin]),
            _ => continue,
        };
        let which = policy.canonical_which(&clause.applies);
        hasher.update(format!("{keyword} {name:?} {which} {};", spell(&clause.kind.expressions())).as_bytes());
    }
    hasher.finalize().to_string()
}

fn once_clauses(policy: &Policy, clauses: &[Clause]) -> Vec<manifest::Once> {
    let (mut found, mut digests) = (Vec::new(), HashMap::new());
    for clause in clauses {
        let ClauseKind::Once { ref value, across_sessions, retryable } = clause.kind else { continue };
        let (value, which) = (policy.canonical(value, &[]), policy.canonical_which(&clause.applies));
        let text = format!("{value} {which} {across_sessions} {retryable}");
        // A clause that is written twice spends from two sets.
        let digest = digests.entry(blake3::hash(text.as_bytes())).or_insert(text);
        *digest = blake3::hash(digest.as_bytes()).to_string();
        found.push(manifest::Once { digest: digest.clone(), across_sessions, retryable });
    }
    found
}

fn flow(flow: &Flow, sources: &SourceFiles) -> manifest::Flow {
    let edge = |edge: &Edge| manifest::Edge {
        from: edge.from,
        to: edge.to,
        on_failure: edge.on_failure,
        at_most: edge.at_most,
        guard: edge.guard.as_ref().map(|(_, span)| sources.one_line(*span)),
    };
    manifest::Flow { name: flow.name.clone(), edges: flow.edges.iter().map(edge).collect() }
}
