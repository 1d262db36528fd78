//! `state_mismatch` and `unpinned_model`: what a step says of itself does not add up.

use aura_contract::Decimal;
use aura_ir::diagnostic::Basis;
use aura_ir::workflow::{Access, Attestation, Step};
use aura_ir::{Check, Diagnostic};

use super::{Review, attested, guessed_if};
use crate::checks::words::quoted;
use crate::hashing::HashSet;

impl Review<'_, '_> {
    pub(super) fn keys(&mut self) {
        let declared: HashSet<_> = self.workflow.keys.iter().map(|key| &key.name).collect();
        for step in self.steps() {
            step.reads.iter().for_each(|access| self.access(step, access, "reads"));
            step.writes.iter().for_each(|access| self.access(step, access, "writes"));
            for (fact, span) in &step.attestations {
                if let Attestation::Decreasing(key) = fact
                    && !declared.contains(key)
                {
                    let message =
                        format!("{} decreases {}, which is not in the state", self.name(step.node), quoted(key));
                    let found = Diagnostic::finding(Check::StateMismatch, message, *span, "this bounds no loop")
                        .with_help("correct the name, or add the key to `state`");
                    self.report_at(Check::StateMismatch, step.node, Basis::Decided, found);
                }
            }
            self.unpinned_model(step);
        }
    }

    fn access(&mut self, step: &Step, access: &Access, verb: &str) {
        let deed = || format!("{} {verb} {}", self.name(step.node), quoted(&access.name));
        let finding =
            |message: String, label: String| Diagnostic::finding(Check::StateMismatch, message, access.span, label);
        let found = match (access.key, &access.mismatch) {
            (None, _) => finding(format!("{}, which is not in the state", deed()), "no such key".into())
                .with_help("correct the name, or add the key to `state`"),
            (Some(key), Some((own, held))) => {
                finding(format!("{} as another type than the state's", deed()), format!("its signature has {own}"))
                    .with_label(self.workflow.keys[key].span, format!("the state has {held}"))
                    .with_help("give both the same type")
            }
            (Some(_), None) => return,
        };
        self.report_at(Check::StateMismatch, step.node, guessed_if(access.is_inferred), found);
    }

    fn unpinned_model(&mut self, step: &Step) {
        let Some(remote) = attested(step, |fact| *fact == Attestation::Remote) else { return };
        for (fact, span) in &step.attestations {
            let Attestation::Deterministic { seed, temperature } = fact else { continue };
            let label = match (seed, temperature) {
                (Some(_), Some(Decimal::ZERO)) => continue,
                (None, Some(Decimal::ZERO)) => "it has no seed",
                (None, _) => "it has no seed, and no temperature of 0",
                (Some(_), _) => "it has no temperature of 0",
            };
            let message = format!("{} claims to be deterministic, but does not pin its model", self.name(step.node));
            let found = Diagnostic::finding(Check::UnpinnedModel, message, *span, label)
                .with_label(remote, "it calls out")
                .with_note("a provider may not repeat its answers even then")
                .with_help("pin both, as in `attests deterministic seed 1 temperature 0`, or drop the claim");
            self.report_at(Check::UnpinnedModel, step.node, Basis::Heuristic, found);
        }
    }
}
