//! `redundant_rule`: a rule that the others imply, or an `ask` that can never fire.
//!
//! A rule that is reported no longer counts as a cause, so all reported rules can be removed together. A rule that
//! several nodes share has to be redundant on each of them, so those wait until the nodes' own rules are done.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use aura_contract::selector::NodeId;
use aura_ir::policy::{Clause, ClauseKind};
use aura_ir::{Check, Diagnostic, Node, Policy, Span};
use rayon::prelude::*;

use super::calls::{Calls, Condition, Gate, is_timeless};
use super::conflict::Conflict;
use super::contradiction::{HISTORY_NOTE, signature_notes};
use super::words::{listed, quoted};
use super::{Checker, Finding};
use crate::prove::Want;

/// How many of a node's clauses a rule is compared with. Comparing it with all would cost the square of their number.
const COMPARED_CLAUSES: usize = 64;

/// The nodes that each rule is on, by the rule's span.
pub(super) struct Coverage(BTreeMap<Span, Vec<NodeId>>);

impl Coverage {
    pub(super) fn of(policy: &Policy) -> Self {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in policy.nodes() {
            rules(policy, node).for_each(|rule| nodes.entry(rule.span).or_default().push(id));
        }
        Self(nodes)
    }

    fn is_shared(&self, rule: &Clause) -> bool {
        self.0.get(&rule.span).is_some_and(|nodes| nodes.len() > 1)
    }
}

/// A pack's rules are left out: a user cannot remove one, and some lie idle until a setting or another pack wakes them.
fn rules<'a>(policy: &'a Policy, node: &'a Node) -> impl DoubleEndedIterator<Item = &'a Clause> {
    let is_rule =
        |clause: &&Clause| matches!(clause.kind, ClauseKind::Require(_) | ClauseKind::Ask(_) | ClauseKind::Ensure(_));
    node.clauses.iter().filter(is_rule).filter(|rule| !policy.pack_files.contains(&rule.span.file))
}

/// Checks the rules that only this node has, last first, and adds those that it reports to `reported`.
pub(super) fn check_own(checker: &Checker, id: NodeId, reported: &mut HashSet<Span>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in rules(checker.policy, checker.policy.node(id)).rev().filter(|rule| !checker.coverage.is_shared(rule)) {
        if let Some(redundancy) = Redundancy::of(checker, id, rule.span, reported) {
            findings.push(Finding::new(Check::RedundantRule, id, redundancy.describe()));
            reported.insert(rule.span);
        }
    }
    findings
}

/// Checks the rules that several nodes share, narrowest first, but none that is on a node which is `broken`.
pub(super) fn check_shared(checker: &Checker, broken: &HashSet<NodeId>, mut reported: HashSet<Span>) -> Vec<Finding> {
    let is_due = |nodes: &[NodeId]| nodes.len() > 1 && !nodes.iter().any(|node| broken.contains(node));
    let mut shared: Vec<_> = checker.coverage.0.iter().filter(|(_, nodes)| is_due(nodes)).collect();
    shared.sort_by_key(|&(span, nodes)| (nodes.len(), Reverse(span)));

    let mut findings = Vec::new();
    for (&span, nodes) in shared {
        let redundancy = |node| Redundancy::of(checker, node, span, &reported);
        let waives = |node| checker.policy.node(node).waives(Check::RedundantRule);
        let Some(&blamed) = nodes.iter().find(|&&node| !waives(node)) else { continue };
        let Some(first) = redundancy(blamed) else { continue };
        if nodes.par_iter().all(|&node| node == blamed || redundancy(node).is_some()) {
            let others = nodes.iter().filter(|&&node| node != blamed);
            let others = listed(others.map(|&node| quoted(&checker.policy.node(node).name)));
            let diagnostic = first.describe().with_note(format!("it is redundant on {others} too"));
            findings.push(Finding::new(Check::RedundantRule, blamed, diagnostic));
            reported.insert(span);
        }
    }
    findings
}

/// Why a rule changes no verdict.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    AlwaysHolds,
    NeverFires,
    AlreadyAsked,
}

struct Redundancy<'c, 'a> {
    calls: Calls<'a>,
    rule: Gate<'a>,
    others: Vec<Gate<'a>>,
    cause: Cause,
    conflict: Conflict<'c, 'a>,
}

impl<'c, 'a> Redundancy<'c, 'a> {
    /// The proof for the first case of the node that has the rule, if every such case has one.
    fn of(checker: &'c Checker<'a>, id: NodeId, span: Span, reported: &HashSet<Span>) -> Option<Self> {
        let mut first = None;
        for calls in Calls::cases(id, checker.policy.node(id)) {
            let calls = calls.around(span, COMPARED_CLAUSES);
            let Some(rule) = calls.gates().into_iter().find(|gate| gate.clause.span == span) else { continue };
            first.get_or_insert(Self::in_case(checker, calls, rule, reported)?);
        }
        first
    }

    fn in_case(checker: &'c Checker<'a>, calls: Calls<'a>, rule: Gate<'a>, reported: &HashSet<Span>) -> Option<Self> {
        if rule.is_deliberate_stop() || calls.is_switched_off() {
            return None;
        }
        let mut others = if rule.clause.kind.is_on_result() { calls.result_gates() } else { calls.call_gates() };
        // Whether an `ensure` applies was settled at the call, so it can only be assumed if that cannot have changed.
        let position = others.iter().position(|gate| gate.clause.span == rule.clause.span)?;
        others.remove(position);
        others.retain(|gate| !gate.is_deliberate_stop() && !reported.contains(&gate.clause.span));

        let excluded = |want, passes: fn(&Gate<'a>) -> Condition| {
            let given = vec![(rule.when.clone(), Want::True), (rule.expr.clone(), want)];
            Conflict::of(checker, calls.id, given, others.iter().map(passes).collect())
        };
        let (cause, conflict) = if !rule.is_ask() {
            (Cause::AlwaysHolds, excluded(Want::NotTrue, Gate::passes)?)
        } else {
            let unasked = excluded(Want::True, Gate::passes_unasked)?;
            excluded(Want::True, Gate::passes).map_or((Cause::AlreadyAsked, unasked), |all| (Cause::NeverFires, all))
        };
        Some(Self { calls, rule, others, cause, conflict })
    }

    fn describe(&self) -> Diagnostic {
        let culprits: Vec<_> = self.conflict.culprits().into_iter().map(|culprit| &self.others[culprit]).collect();
        let (rule, node) = (self.rule.name(), quoted(&self.calls.node.name));
        let names = listed(culprits.iter().map(|gate| gate.name()));
        let given = if culprits.is_empty() { String::new() } else { format!(", given {names}") };
        let (message, label, culprit, help) = match self.cause {
            Cause::AlwaysHolds => (
                format!("{rule} always holds on {node}{given}"),
                "this never fails",
                "already demands this",
                "remove it, or tighten it if it was meant to stop something",
            ),
            Cause::NeverFires => (
                format!("{rule} can never fire on {node}{given}"),
                "never true of a call that could start",
                "has denied the call by then",
                "widen its condition if a person was meant to see some calls",
            ),
            Cause::AlreadyAsked => (
                format!("{rule} sends no further call of {node} to a person{given}"),
                "only true when another `ask` is",
                "already covers those calls",
                "widen its condition, or fold it into the other `ask`",
            ),
        };
        let mut diagnostic = Diagnostic::finding(Check::RedundantRule, message, self.rule.clause.condition_span, label);
        for gate in &culprits {
            diagnostic = diagnostic.with_label(gate.clause.condition_span, format!("{} {culprit}", gate.name()));
        }
        if culprits.is_empty() {
            diagnostic.notes = signature_notes(&self.calls, std::iter::once(self.rule.expr));
            diagnostic.notes.extend((!is_timeless(self.rule.expr)).then(|| HISTORY_NOTE.into()));
        }
        diagnostic.with_help(help)
    }
}
