//! The decision on a result, and what a result or a cancellation changes.

use aura_contract::event::{Mode, rule};
use aura_contract::origin::{Atom, vouched_atoms};
use aura_contract::{Ruling, Value, Verdict};
use aura_ir::policy::ClauseKind;

use crate::evaluate::{Bindings, Evaluator};
use crate::history::{Call, Outcome};
use crate::{Reference, allowed, denied_as, ruling};

/// What the clauses on a result make of it. All of them see the state in which it arrived.
#[derive(Default)]
struct Findings {
    failed: Vec<String>,
    taints: Vec<usize>,
    clears: Vec<usize>,
    vouches: Vec<(usize, Atom)>,
    exhausted: bool,
}

impl Reference<'_> {
    pub(crate) fn cancel(&mut self, session: usize, id: &str) {
        let call = self.history.call_with_id(session, id);
        if let Some(call) = call.filter(|&call| self.history.calls[call].finish.is_none()) {
            self.finish(call, Outcome::Failed);
        }
    }

    pub(crate) fn result(&mut self, session: usize, id: &str, json: &str, error: bool) -> Option<Ruling> {
        let index = self.history.call_with_id(session, id)?;
        if std::mem::replace(&mut self.history.calls[index].answered, true) {
            return None;
        }
        let call = &self.history.calls[index];
        // An audited result of the wrong type goes on as a tool error does: without a value.
        let value = if error { None } else { self.signature(call.node, &call.tool).result.decode(json).ok() };
        let findings = self.examine_result(call, value.clone());
        let ruling = if !error && value.is_none() {
            denied_as(rule::RESULT_TYPE)
        } else if findings.exhausted {
            denied_as(rule::LIMIT)
        } else if findings.failed.is_empty() {
            allowed()
        } else {
            ruling(Verdict::Deny, findings.failed.clone())
        };

        if ruling.verdict == Verdict::Allow || self.mode == Mode::Observe {
            self.deliver(index, value, findings);
        } else {
            self.cancel(session, id);
        }
        Some(ruling)
    }

    /// Evaluates the clauses on a value or, without one, on a tool error.
    fn examine_result(&self, call: &Call, result: Option<Value>) -> Findings {
        let is_error = result.is_none();
        let bindings = Bindings { args: call.args.clone(), folder: call.folder.clone(), result, approved: false };
        let mut evaluator = Evaluator::new(&self.history, call.session, bindings);
        let suspect = &self.history.sessions[call.session].suspect;
        let mut findings = Findings::default();
        let clauses = self.policy.node(call.node).clauses.iter();
        for clause in clauses.filter(|clause| clause.applies.takes(&call.tool, call.effects)) {
            match &clause.kind {
                ClauseKind::Taints { label, condition } => {
                    let condition = if is_error { &condition.on_tool_error() } else { condition };
                    findings.taints.extend(evaluator.truth(condition).unwrap_or(true).then_some(*label));
                }
                _ if is_error => {}
                ClauseKind::Ensure(rule) => match evaluator.truth(&rule.condition) {
                    Ok(true) => {}
                    Ok(false) => findings.failed.push(rule.name.to_string()),
                    Err(failure) => findings.failed.push(failure.reported_as(&rule.name)),
                },
                ClauseKind::Clears { label, condition } => {
                    findings.clears.extend(evaluator.truth(condition).unwrap_or(false).then_some(*label));
                }
                ClauseKind::Vouches { value, origin, condition } if evaluator.truth(condition) == Ok(true) => {
                    let atoms = evaluator.whole_value(value).and_then(|value| Ok(vouched_atoms(&value)?));
                    let mut atoms = atoms.unwrap_or_default();
                    if value.reads_result() {
                        atoms.retain(|atom| !suspect.contains(&atom.folded()));
                    }
                    findings.vouches.extend(atoms.into_iter().map(|atom| (*origin, atom)));
                }
                _ => {}
            }
        }
        Findings { exhausted: evaluator.is_exhausted(), ..findings }
    }

    /// The model reads a value or, without one, a tool error.
    fn deliver(&mut self, index: usize, value: Option<Value>, findings: Findings) {
        let now = self.history.next_moment().order;
        let call = &mut self.history.calls[index];
        let session = &mut self.history.sessions[call.session];
        session.labels.extend(findings.taints.into_iter().map(|label| (label, now)));
        if call.finish.is_some() {
            return;
        }
        if let Some(value) = value {
            session.labels.retain(|label, gained| *gained > call.start.order || !findings.clears.contains(label));
            session.vouched.extend(findings.vouches);
            self.finish(index, Outcome::Succeeded(value));
        } else {
            let clauses = &self.policy.node(call.node).clauses;
            call.spent.retain(|(clause, _)| !matches!(clauses[*clause].kind, ClauseKind::Once { retryable: true, .. }));
            self.finish(index, Outcome::Failed);
        }
    }
}
