//! `tainted_state`: a label passes from key to key, through the steps that read and write them, to a guarded argument.

use aura_contract::manifest::UNTRUSTED;
use aura_contract::selector::{NameSet, NodeId, Which};
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::policy::{ClauseKind, IRREVERSIBLE, OUTBOUND};
use aura_ir::workflow::Access;
use aura_ir::{Check, Diagnostic, Expr, ExprKind, Severity, Span};

use super::reach::Reach;
use super::{Review, guessed_if};
use crate::checks::calls::{Calls, Gate, is_literal};
use crate::checks::words::{quoted, route};
use crate::hashing::HashSet;

/// A labelled value of one key.
#[derive(Clone, Copy)]
struct Write {
    key: usize,
    /// `None` if it is there from the start.
    writer: Option<NodeId>,
    /// The labelled value that the writer read, by position. `None` if the label begins here.
    cause: Option<usize>,
    /// The key that the label began in, and the clause that put it there.
    source: (usize, Span),
    /// Whether the session got the label too, where a rule can see it.
    is_on_session: bool,
    is_guess: bool,
}

/// Whether a step takes a label off what it writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Clearing {
    Never,
    /// Under a condition. A guard may keep the other case from going on, so a finding is only a guess.
    Sometimes,
    Always,
}

impl<'a> Review<'_, 'a> {
    pub(super) fn labelled_keys(&mut self) {
        for label in 0..self.net.policy.labels.len() {
            let mut writes = self.sources(label);
            if writes.is_empty() {
                continue;
            }
            let (mut reach, mut carriers, mut next) = (Reach::new(self), HashSet::default(), 0);
            while let Some(&write) = writes.get(next) {
                for (reader, read) in reach.readers(write.key, write.writer) {
                    self.sink(label, &writes, next, reader, read);
                    let clearing = self.clearing(reader, label);
                    if clearing != Clearing::Always && carriers.insert(reader) {
                        let is_guess = write.is_guess || read.is_inferred || clearing == Clearing::Sometimes;
                        writes.extend(self.written_by(reader).map(|(key, access)| {
                            let is_guess = is_guess || access.is_inferred;
                            Write { key, writer: Some(reader), cause: Some(next), is_guess, ..write }
                        }));
                    }
                }
                next += 1;
            }
        }
    }

    fn written_by(&self, node: NodeId) -> impl Iterator<Item = (usize, &'a Access)> + use<'a> {
        let writes = self.workflow.step(node).into_iter().flat_map(|step| &step.writes);
        writes.filter_map(|access| Some((access.key?, access)))
    }

    fn clearing(&self, node: NodeId, wanted: usize) -> Clearing {
        let calls = Calls::plain(node, self.node(node));
        let clearing = calls.node.clauses.iter().map(|clause| match &clause.kind {
            ClauseKind::Clears { label, condition } if *label == wanted => {
                if is_literal(condition, true) && is_literal(&calls.when(&clause.applies), true) {
                    Clearing::Always
                } else {
                    Clearing::Sometimes
                }
            }
            _ => Clearing::Never,
        });
        clearing.max().unwrap_or(Clearing::Never)
    }

    /// Where the label begins: in a key that is declared with it, or in whatever a step that `taints` writes. Those that
    /// no rule can see come first, so that they are not hidden by one that a rule guards against.
    fn sources(&self, label: usize) -> Vec<Write> {
        let keys = &self.workflow.keys;
        let begin = |key, writer, span, is_on_session, is_guess| Write {
            key,
            writer,
            cause: None,
            source: (key, span),
            is_on_session,
            is_guess,
        };
        let inputs = keys.iter().enumerate().filter(|(_, key)| key.is_input && key.labels.contains(label));
        let mut writes: Vec<_> = inputs.map(|(at, key)| begin(at, None, key.span, false, false)).collect();
        for node in self.steps().map(|step| step.node).filter(|node| self.net.arrival(*node).is_some()) {
            let mut clauses = self.node(node).clauses.iter();
            let taints =
                clauses.find(|it| matches!(it.kind, ClauseKind::Taints { label: given, .. } if given == label));
            let clearing = self.clearing(node, label);
            for (key, access) in self.written_by(node) {
                let declared =
                    (keys[key].labels.contains(label) && clearing != Clearing::Always).then_some(keys[key].span);
                let is_guess = access.is_inferred || taints.is_none() && clearing == Clearing::Sometimes;
                let span = taints.map(|clause| clause.span).or(declared);
                writes.extend(span.map(|span| begin(key, Some(node), span, taints.is_some(), is_guess)));
            }
        }
        writes.sort_by_key(|write| (write.is_on_session, write.is_guess));
        writes
    }

    fn sink(&mut self, label: usize, writes: &[Write], position: usize, reader: NodeId, read: &Access) {
        let (write, calls) = (writes[position], Calls::plain(reader, self.node(reader)));
        if calls.is_switched_off() {
            return;
        }
        let sees_label = |expr: &Expr| expr.mentions(&|it| matches!(it.kind, ExprKind::Tainted(seen) if seen == label));
        let is_argument = |expr: &Expr| matches!(&expr.kind, ExprKind::Field(base, name) if *name == read.name && matches!(base.kind, ExprKind::Args));
        let demands_origin =
            |expr: &Expr| matches!(&expr.kind, ExprKind::From(value, _) if value.mentions(&is_argument));
        // A rule that waits for a label which the session never gets does not fire.
        let fires = |expr: &Expr| write.is_on_session || !sees_label(expr);
        let gates = calls.call_gates();
        // The finding about the calls that have one effect, if there is one, with the rule that wants an origin.
        let finding = |effect: Option<usize>| {
            let rules =
                || gates.iter().filter(move |gate| gate.is_call_rule() && effect.is_none_or(|it| covers(gate, it)));
            let is_noticed = |rule: &Gate| write.is_on_session && sees_label(rule.expr);
            let is_reviewed = rules().any(|rule| rule.is_ask() && (is_literal(rule.expr, true) || is_noticed(rule)));
            let guard =
                rules().find(|rule| label == UNTRUSTED && rule.expr.mentions(&demands_origin) && fires(rule.expr));
            (!is_reviewed && (guard.is_some() || effect.is_some() && !rules().any(is_noticed))).then_some(guard)
        };
        let effects = [OUTBOUND].into_iter().chain((label == UNTRUSTED).then_some(IRREVERSIBLE));
        let effects = effects.filter(|effect| !is_literal(&calls.has_any(NameSet::of(*effect)), false));
        let findings = effects.map(Some).chain([None]).filter_map(finding);
        let Some(guard) = findings.min_by_key(Option::is_some) else { return };

        let (mut at, mut keys) = (Some(position), Vec::new());
        let path = self.net.path_back(Some(reader), |_| {
            let write = writes[at?];
            keys.push(self.workflow.keys[write.key].name.clone());
            at = write.cause;
            Some(write.writer)
        });
        keys.reverse();
        let (source, label) =
            (quoted(&self.workflow.keys[write.source.0].name), quoted(&self.net.policy.labels[label]));
        let message =
            format!("{label} data in {source} reaches the argument {} of {}", quoted(&read.name), self.name(reader));
        let mut found = Diagnostic::finding(Check::TaintedState, message, read.span, "no sanitizer comes before this")
            .with_label(write.source.1, format!("{source} gets the label here"))
            .with_help("pass it through a step that `clears` the label, or add `ask reviewed: true`");
        if keys.len() > 1 {
            found = found.with_note(format!("it passes through the keys {}", route(&keys)));
        }
        let mut basis = guessed_if(write.is_guess || read.is_inferred);
        if let Some(rule) = guard {
            found = found
                .with_label(rule.clause.span, format!("{} stops the call unless the value has an origin", rule.name()));
            (found.severity, basis) = (Severity::Warning, basis.max(Basis::Enforced));
        }
        self.report(Check::TaintedState, Some(reader), basis, Witness::Path(path), found);
    }
}

/// Whether the gate applies to every call that has the effect.
fn covers(gate: &Gate, effect: usize) -> bool {
    is_literal(&gate.when, true)
        || matches!(&gate.clause.applies, Which::Some { effects, .. } if effects.contains(effect))
}
