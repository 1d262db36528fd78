//! Rules that are always approved or never fire, and probes that have stopped answering. Rules go by their names, as in
//! decisions, so one that `each` adds to many nodes counts once.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::manifest::RuleKind;
use aura_contract::secrets::mask_text;
use aura_contract::{EventKind, Text, Verdict};
use aura_engine::ledger::{Entry, Input};
use aura_engine::{Approval, ApprovalState, Contract};

use super::Finding;
use crate::ledger::count;
use crate::text::{printable, quoted};

pub struct Rules<'a> {
    contract: Option<&'a Contract>,
    fired: BTreeSet<String>,
    /// By node, the calls and the successful results that were decided.
    decided: BTreeMap<usize, [u64; 2]>,
    /// By rule, the ids of the approvals that a person granted.
    granted: BTreeMap<String, BTreeSet<String>>,
    refused: BTreeSet<String>,
    /// By probe, its failures since it last answered, and the latest cause.
    failures: BTreeMap<Text, (u64, String)>,
}

impl<'a> Rules<'a> {
    pub fn new(contract: Option<&'a Contract>) -> Self {
        let (fired, decided, granted, refused, failures) = Default::default();
        Self { contract, fired, decided, granted, refused, failures }
    }

    pub fn note(&mut self, entry: &Entry<'_>) {
        let outcome = &entry.outcome;
        self.fired.extend(outcome.rules.iter().cloned());
        // Where the harness asked, Aura never heard the answer.
        if let Some(consent) = entry.approval.as_ref().filter(|_| outcome.verdict == Some(Verdict::Ask))
            && let Some(id) = &consent.id
        {
            outcome.rules.iter().for_each(|rule| self.note_answer(rule, id, &consent.state));
        }
        for answer in entry.probes.iter().filter(|answer| !answer.is_postponed()) {
            match &answer.error {
                Some(cause) => {
                    let failures = self.failures.entry(answer.probe.clone()).or_default();
                    *failures = (failures.0 + 1, cause.clone());
                }
                None => _ = self.failures.remove(&answer.probe),
            }
        }
        let node = |tool: &str| Some(self.contract?.route(tool)?.0.index());
        let (node, phase) = match &entry.input {
            Input::Event(EventKind::Call { tool, .. }) => (node(tool), 0),
            Input::Event(EventKind::End) => (Some(0), 0),
            Input::Event(EventKind::Result { error: false, .. }) => (outcome.tool.as_deref().and_then(node), 1),
            _ => return,
        };
        if let Some(node) = node.filter(|_| outcome.verdict.is_some()) {
            self.decided.entry(node).or_default()[phase] += 1;
        }
    }

    /// The ledger has an answer only if the agent tried again after it.
    pub fn note_approval(&mut self, approval: &Approval) {
        approval.reasons.iter().for_each(|reason| self.note_answer(&reason.rule, &approval.id, &approval.state));
    }

    fn note_answer(&mut self, rule: &str, id: &str, state: &ApprovalState) {
        match state {
            ApprovalState::Pending => {}
            ApprovalState::Refused { .. } => _ = self.refused.insert(rule.to_owned()),
            ApprovalState::Granted { .. } | ApprovalState::Used { .. } => {
                self.granted.entry(rule.to_owned()).or_default().insert(id.to_owned());
            }
        }
    }

    pub fn findings(&self, repeats: u64, silent_for: u64) -> Vec<Finding> {
        let habits =
            self.granted.iter().filter(|(rule, ids)| ids.len() as u64 >= repeats && !self.refused.contains(*rule));
        let habits = habits.map(|(rule, ids)| {
            let message = format!(
                "The rule {} was approved {} times, and never refused. People stop reading such a question: narrow it.",
                quoted(rule),
                ids.len()
            );
            Finding::new("always_approved", None, rule, message)
        });
        let silent =
            self.chances().into_iter().filter(|(rule, chances)| *chances >= silent_for && !self.fired.contains(*rule));
        let silent = silent.map(|(rule, chances)| {
            let message = format!(
                "The rule {} has neither denied nor asked in {}. Unless a trace tests it, it may not say what was meant.",
                quoted(rule),
                count(chances, "event")
            );
            Finding::new("never_fires", None, rule, message)
        });
        let probes = self.failures.iter().map(|(probe, (times, cause))| {
            let (times, cause) = (count(*times, "time"), mask_text(cause));
            let message =
                format!("The probe {} has failed {times} since it last answered: {}", quoted(probe), printable(&cause));
            Finding::new("failing_probe", None, probe, message)
        });
        habits.chain(silent).chain(probes).collect()
    }

    /// On how many events each rule of the contract could have fired.
    fn chances(&self) -> BTreeMap<&'a str, u64> {
        let mut chances = BTreeMap::new();
        for (index, node) in self.contract.iter().flat_map(|contract| contract.manifest().nodes.iter().enumerate()) {
            let rules = node.rules.iter().filter(|rule| !matches!(rule.kind, RuleKind::Effect | RuleKind::Let));
            let rules: BTreeSet<_> = rules.map(|rule| (rule.name.as_str(), rule.kind == RuleKind::Ensure)).collect();
            for (name, is_on_results) in rules {
                let events = self.decided.get(&index).map_or(0, |decided| decided[usize::from(is_on_results)]);
                *chances.entry(name).or_default() += events;
            }
        }
        chances
    }
}
