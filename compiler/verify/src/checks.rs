//! The checks that need no `prove`, and `waive`.

mod budget;
mod calls;
mod conflict;
mod contradiction;
mod destination;
mod flows;
mod redundancy;
mod sample;
mod shields;
mod slow_query;
mod taint;
mod vacuity;
pub(crate) mod words;
mod workflow;

use std::collections::HashSet;
use std::sync::OnceLock;

use aura_contract::selector::NodeId;
use aura_ir::property::Property;
use aura_ir::{Check, Diagnostic, Expr, Policy, Span};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use self::calls::{Calls, Condition};
use self::redundancy::Coverage;
use self::taint::Sources;
use self::words::{listed, quoted};
pub(crate) use self::workflow::measure;
use crate::Ground;
use crate::graph::FlowGraph;
use crate::prove::{Possibility, Prover};

/// What the checks share: the prover, and what would take a pass over the policy to look up.
pub(crate) struct Checker<'a> {
    policy: &'a Policy,
    prover: &'a Prover<'a>,
    graphs: &'a [FlowGraph<'a>],
    /// By node, the guards of the edges that lead to it.
    guards: Vec<Vec<&'a Expr>>,
    /// By node, whether a flow or the workflow governs it.
    is_in_flow: Vec<bool>,
    sources: Sources<'a>,
    /// The nodes that `untrusted` can only come to past a guard that is wary of it.
    shielded: HashSet<NodeId>,
    coverage: Coverage,
    /// The one that samples are evaluated under.
    bare_policy: OnceLock<Policy>,
}

/// A diagnostic, before waivers and merging.
pub(crate) struct Finding {
    check: Check,
    /// The node whose waiver accepts it.
    node: Option<NodeId>,
    diagnostic: Diagnostic,
    /// Whether it is one with another node's finding that has the same labels, as findings in an `each` are.
    merges: bool,
}

/// What the checks of one node found.
pub(crate) struct NodeFindings {
    node: NodeId,
    findings: Vec<Finding>,
    is_contradictory: bool,
    redundant_rules: HashSet<Span>,
}

impl Finding {
    fn new(check: Check, node: NodeId, diagnostic: Diagnostic) -> Self {
        Self { check, node: Some(node), diagnostic, merges: true }
    }

    fn on_its_own(self) -> Self {
        Self { merges: false, ..self }
    }
}

impl<'a> Checker<'a> {
    pub(crate) fn new(policy: &'a Policy, prover: &'a Prover<'a>, graphs: &'a [FlowGraph<'a>]) -> Self {
        let mut guards = vec![Vec::new(); policy.nodes.len()];
        let mut is_in_flow = vec![false; policy.nodes.len()];
        for edge in policy.flows.iter().flat_map(|flow| &flow.edges) {
            guards[edge.to.index()].extend(edge.guard.iter().map(|(guard, _)| guard));
            edge.from.into_iter().chain([edge.to]).for_each(|node| is_in_flow[node.index()] = true);
        }
        if let Some(workflow) = &policy.workflow {
            workflow.steps.iter().for_each(|step| is_in_flow[step.node.index()] = true);
            for edge in &workflow.edges {
                guards[edge.to.index()].extend(edge.guard.iter().map(|guard| &guard.enforced));
            }
        }
        let (sources, coverage) = (Sources::of(policy, &is_in_flow), Coverage::of(policy));
        let shielded = shields::shielded(policy, prover.net());
        Self { policy, prover, graphs, guards, is_in_flow, sources, shielded, coverage, bare_policy: OnceLock::new() }
    }

    /// Runs the checks that one node decides alone.
    pub(crate) fn node(&self, id: NodeId) -> NodeFindings {
        let node = self.policy.node(id);
        let cases = Calls::cases(id, node);
        let mut findings = Vec::from_iter(contradiction::check(self, &Calls::plain(id, node)));
        let is_contradictory = !findings.is_empty();

        let mut redundant_rules = HashSet::new();
        if !is_contradictory && !node.waives(Check::RedundantRule) {
            findings.extend(redundancy::check_own(self, id, &mut redundant_rules));
        }
        if !node.waives(Check::UnguardedSink) {
            findings.extend(cases.iter().find_map(|calls| taint::unguarded_sink(self, calls)));
        }
        if !node.waives(Check::UnsafeSanitizer) {
            let finding = |clause| cases.iter().find_map(|calls| taint::unsafe_sanitizer(self, calls, clause));
            findings.extend(node.clauses.iter().filter_map(finding));
        }
        findings.extend(cases.iter().find_map(|calls| destination::check(self, calls)));
        findings.extend(slow_query::check(self, id));
        NodeFindings { node: id, findings, is_contradictory, redundant_rules }
    }

    /// Checks a property that is proved.
    pub(crate) fn proved(&self, property: &Property) -> Option<Finding> {
        vacuity::check(self, property)
    }

    /// Runs the checks that span nodes, and gives all findings that no waiver accepts, in source order, and
    /// the grounds on which the workflow passed.
    pub(crate) fn finish(
        &self,
        nodes: Vec<NodeFindings>,
        mut findings: Vec<Finding>,
    ) -> (Vec<Diagnostic>, Vec<Ground>) {
        let (mut broken, mut redundant_rules) = (HashSet::new(), HashSet::new());
        for node in nodes {
            findings.extend(node.findings);
            broken.extend(node.is_contradictory.then_some(node.node));
            redundant_rules.extend(node.redundant_rules);
        }
        findings.extend(redundancy::check_shared(self, &broken, redundant_rules));
        findings.par_extend(budget::budgets(self.policy).par_iter().flat_map_iter(|alike| budget::check(self, alike)));
        let (flows, last) = self.graphs.split_at(self.policy.flows.len());
        findings.par_extend(flows.par_iter().flat_map_iter(|graph| flows::check(self, graph)));
        let reviewed = last.first().and_then(|graph| Some(workflow::check(self, graph.net?, graph)));
        let (found, grounds) = reviewed.unwrap_or_default();
        findings.extend(found);
        findings.retain(|finding| !finding.node.is_some_and(|node| self.policy.node(node).waives(finding.check)));

        let mut diagnostics = self.merge(findings);
        diagnostics.sort_by_key(|diagnostic| (diagnostic.primary.span, diagnostic.severity));
        (diagnostics, grounds)
    }

    fn merge(&self, findings: Vec<Finding>) -> Vec<Diagnostic> {
        let mut merged = IndexMap::<_, (Diagnostic, IndexSet<NodeId>)>::new();
        for (position, Finding { check, node, diagnostic, merges }) in findings.into_iter().enumerate() {
            let key = (check, diagnostic.primary.clone(), diagnostic.secondary.clone(), (!merges).then_some(position));
            merged.entry(key).or_insert((diagnostic, IndexSet::new())).1.extend(node);
        }
        let with_nodes = |((check, ..), (diagnostic, nodes)): ((Check, _, _, _), (Diagnostic, IndexSet<NodeId>))| {
            if nodes.len() < 2 || check == Check::SlowQuery {
                return diagnostic;
            }
            let others = listed(nodes.iter().skip(1).map(|&node| quoted(&self.policy.node(node).name)));
            diagnostic.with_note(format!("the same goes for {others}"))
        };
        merged.into_iter().map(with_nodes).collect()
    }

    fn guards(&self, node: NodeId) -> impl Iterator<Item = &'a Expr> {
        self.guards[node.index()].iter().copied()
    }

    /// Whether one call of `node` can give each condition its outcome.
    fn can_hold(&self, node: NodeId, conditions: &[Condition]) -> Possibility {
        let is_sampled = |conditions: &[Condition]| sample::finds_call(self, node, conditions);
        if is_sampled(conditions) || self.sources.once_tainted(conditions).is_some_and(|tainted| is_sampled(&tainted)) {
            return Possibility::Surely;
        }
        self.prover.can_hold(node, conditions)
    }

    fn is_impossible(&self, node: NodeId, conditions: &[Condition]) -> bool {
        self.can_hold(node, conditions) == Possibility::Never
    }
}
