//! `repeatable_effect` and `unsafe_reentry`: a step that can run again, and what makes that harmless.

use aura_contract::Text;
use aura_contract::selector::NameSet;
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::policy::{BILLABLE, BUILT_IN_EFFECTS, ClauseKind, IRREVERSIBLE};
use aura_ir::workflow::{Attestation, Step};
use aura_ir::{Check, Diagnostic, Span};

use super::{Review, attested};
use crate::checks::calls::{Calls, is_literal};
use crate::checks::flows::can_repeat;
use crate::checks::words::quoted;
use crate::graph::Arrow;
use crate::hashing::HashSet;

/// How a step comes to run again.
struct Return<'r, 'a> {
    /// `None` for a retry.
    onward: Option<Arrow<'r, 'a>>,
    span: Span,
    label: &'static str,
}

impl<'r, 'a> Review<'r, 'a> {
    pub(super) fn repeats(&mut self) {
        let names: HashSet<_> = self.net.policy.nodes.iter().map(|node| &node.name).collect();
        for step in self.steps() {
            let again = self.return_to(step);
            self.effects(step, again.as_ref(), &names);
            self.reentry(step, again.as_ref());
        }
    }

    fn return_to(&self, step: &Step) -> Option<Return<'r, 'a>> {
        let by_edges = || {
            let onward = self.graph.onward(self.graph.place_of(step.node)?, &self.components)?;
            Some(Return { onward: Some(onward), span: onward.weight().span, label: "a cycle through it starts here" })
        };
        let by_retry = |(_, span)| Return { onward: None, span, label: "a failure starts it again" };
        step.retries.filter(|(times, _)| *times > 0).map(by_retry).or_else(by_edges)
    }

    fn cycle(&self, step: &Step, again: &Return) -> Witness {
        let retry = || vec![self.node(step.node).name.clone(); 2];
        Witness::Cycle(again.onward.map_or_else(retry, |onward| self.graph.cycle_through(onward, &self.components)))
    }

    fn effects(&mut self, step: &Step, again: Option<&Return>, names: &HashSet<&Text>) {
        let (id, node, name) = (step.node, self.node(step.node), || self.name(step.node));
        let cases = Calls::cases(id, node);
        let has = |effect: &usize| cases.iter().any(|calls| !is_literal(&calls.has_any(NameSet::of(*effect)), false));
        let effects: Vec<_> = [IRREVERSIBLE, BILLABLE].into_iter().filter(has).collect();
        let Some(&first) = effects.first() else { return };
        let (name, subject) = (name(), format!("{} is `@{}`", name(), BUILT_IN_EFFECTS[first]));

        let keyless = attested(step, |fact| *fact == Attestation::Idempotent(None));
        if let Some(span) = keyless.filter(|_| first == IRREVERSIBLE) {
            let message = format!("{subject}, and cannot be idempotent without a key");
            let found = Diagnostic::finding(Check::RepeatableEffect, message, node.span, "nothing tells it a repeat")
                .with_label(span, "this names no key")
                .with_help("name the key that identifies the action, as in `attests idempotent by order_id`");
            return self.report_at(Check::RepeatableEffect, id, Basis::Decided, found);
        }
        let repeats = |effect: &&usize| cases.iter().any(|calls| can_repeat(self.checker, calls, **effect));
        let unspent = effects.iter().find(repeats);
        let protection = step.attestations.iter().find_map(|(fact, span)| match fact {
            Attestation::Idempotent(Some(key)) if reads(step, key) => {
                Some((*span, format!("idempotent by {}", quoted(key))))
            }
            Attestation::CompensatedBy(other) if *other != node.name && names.contains(other) => {
                Some((*span, format!("compensated by {}", quoted(other))))
            }
            _ => None,
        });
        let is_multiplied =
            || self.net.fan_out(id).is_some() || self.net.all_concurrency().is_none_or(|it| it.run_together(id, id));
        let (basis, span, why) = match (unspent, again, protection) {
            (None, ..) => (Basis::Enforced, node.span, "has `once per`".into()),
            (_, None, _) if !is_multiplied() => (Basis::Decided, node.span, "runs at most once in a run".into()),
            (.., Some((span, words))) => (Basis::Attested, span, format!("says that it is {words}")),
            (_, None, None) => (
                Basis::Heuristic,
                node.span,
                "is on no cycle, though a fan-out or two branches may call it again".into(),
            ),
            (Some(effect), Some(again), None) => {
                let message = format!("{name} is `@{}` and can be repeated", BUILT_IN_EFFECTS[*effect]);
                let mut found = Diagnostic::finding(Check::RepeatableEffect, message, node.span, "nothing protects it")
                    .with_label(again.span, again.label)
                    .with_help("add `once per`, or attest `idempotent by` a key that it reads, or `compensated by` another node");
                for (fact, span) in &step.attestations {
                    found = match fact {
                        Attestation::Idempotent(_) => found.with_label(*span, "this names no key that it reads"),
                        Attestation::CompensatedBy(_) => found.with_label(*span, "this names no other node"),
                        _ => found,
                    };
                }
                let witness = self.cycle(step, again);
                return self.report(Check::RepeatableEffect, Some(id), Basis::Decided, witness, found);
            }
        };
        self.pass(Check::RepeatableEffect, basis, span, format!("{subject}, and {why}"));
    }

    fn reentry(&mut self, step: &Step, again: Option<&Return>) {
        let node = self.node(step.node);
        for (fact, span) in &step.attestations {
            if let Attestation::Idempotent(Some(key)) = fact
                && !reads(step, key)
            {
                let message =
                    format!("{} is idempotent by {}, which it does not read", self.name(step.node), quoted(key));
                let found =
                    Diagnostic::finding(Check::UnsafeReentry, message, *span, "it cannot tell a repeat by this")
                        .with_help("name a key that it reads, and that is the same each time");
                self.report_at(Check::UnsafeReentry, step.node, Basis::Decided, found);
            }
        }
        let is_claimed =
            attested(step, |fact| matches!(fact, Attestation::Pure | Attestation::Idempotent(_))).is_some();
        let Some(again) = again.filter(|_| !is_claimed) else { return };
        let gates = Calls::plain(step.node, node).gates();
        if gates.iter().any(|gate| matches!(gate.clause.kind, ClauseKind::Once { .. }) && is_literal(&gate.when, true))
        {
            return;
        }
        let message = format!("{} can run again, and is neither pure nor idempotent", self.name(step.node));
        let found = Diagnostic::finding(Check::UnsafeReentry, message, node.span, "it attests neither")
            .with_label(again.span, again.label)
            .with_help("if it is so, add `attests pure` or `attests idempotent by KEY`; or else add `once per`");
        self.report(Check::UnsafeReentry, Some(step.node), Basis::Decided, self.cycle(step, again), found);
    }
}

fn reads(step: &Step, key: &Text) -> bool {
    step.reads.iter().any(|access| access.name == *key)
}
