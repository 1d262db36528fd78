//! The requests that the contract decides, from the call to its result.

use std::time::Instant;

use aura_contract::Verdict;
use aura_contract::manifest::RuleKind;
use aura_contract::rewrite::Rewrite;
use aura_engine::{ApprovalState, Contract, Decision};

use super::answers::malformed;
use super::parking::{Attempt, Wait};
use super::{Purpose, Relay};
use crate::gate::{self, CallId};
use crate::limits::{MAX_NAME_BYTES, MAX_OPEN_REQUEST_BYTES};
use crate::mcp::Side;
use crate::mcp::arguments::{Intent, refuse_lookalikes};
use crate::mcp::clean::{self, CleanError};
use crate::mcp::message::{Answer, Id, Invocation};
use crate::mcp::methods::{self, Governed};
use crate::mcp::object::{FormError, Object};
use crate::mcp::refusal::Refusal;
use crate::mcp::result::{Outcome, Stage, stage};
use crate::room::Share;
use crate::service::Version;

/// A call that the contract has let start.
pub struct Call {
    pub id: CallId,
    pub intent: Intent,
    pub is_modern: bool,
    /// Of its caller's room, for as long as the arguments are kept.
    pub share: Option<Share>,
}

/// What came of deciding a call.
enum Start {
    Started(Call),
    /// A result of one of these running calls could turn the denial round. Nothing was recorded.
    Held(Vec<String>),
    Stopped(Intent, Decision),
    Undecided(Refusal),
}

impl Relay {
    pub(super) fn call(
        &mut self,
        from: Side,
        id: &Id,
        kind: Governed,
        mut request: Invocation,
    ) -> Result<(), FormError> {
        let (size, params) = (request.size(), &mut request.params);
        let is_retry = params.get("requestState").is_some() || params.get("inputResponses").is_some();
        let has_asked = is_retry && self.take_answer(kind, params)?;
        if !is_retry || has_asked {
            let (share, hold_until) = (self.share(size)?, self.gate.service().hold_deadline());
            return self.attempt(from, id, Attempt { kind, request, share, hold_until, has_asked, has_catalog: false });
        }
        let is_modern = methods::is_modern(params);
        match self.resume(kind, params)? {
            Ok(call) => self.forward(from, id, request, Purpose::Call(Call { is_modern, ..call })),
            Err(refusal) => self.send_answer(from, id, refusal.answer(kind, is_modern)),
        }
        Ok(())
    }

    /// Room for so many bytes of a call.
    pub(super) fn share(&self, bytes: usize) -> Result<Share, FormError> {
        let crowded = || FormError(format!("unanswered calls may hold at most {} MB", MAX_OPEN_REQUEST_BYTES >> 20));
        self.gate.room.take(bytes).ok_or_else(crowded)
    }

    /// Starts a call, refuses it, or lets it wait. The error is a malformed request.
    pub(super) fn attempt(&mut self, from: Side, id: &Id, mut attempt: Attempt) -> Result<(), FormError> {
        let intent = Intent::read(attempt.kind, &attempt.request.params)?;
        let version = self.gate.service().version();
        if from == Side::Client
            && !attempt.has_catalog
            && self.must_await_catalog(version.contract(), &intent, &attempt.request.params)
        {
            self.park(from, id, attempt, Wait::Catalog);
            return Ok(());
        }
        let may_hold = self.may_wait() && Instant::now() < attempt.hold_until;
        match self.start(&version, intent, &mut attempt.request.params, may_hold)? {
            Start::Started(call) => {
                self.forward(from, id, attempt.request, Purpose::Call(Call { share: Some(attempt.share), ..call }));
            }
            Start::Held(awaited) => self.park(from, id, attempt, Wait::Results(awaited)),
            Start::Undecided(refusal) => self.send_answer(from, id, attempt.refuse(&refusal)),
            Start::Stopped(intent, decision) => {
                let refusal = Refusal::of_call(intent.kind, &intent.node, &decision);
                match decision
                    .approval
                    .filter(|approval| approval.state == ApprovalState::Pending && !attempt.has_asked)
                {
                    Some(approval) => self.seek_approval(from, id, attempt, intent, &approval, refusal),
                    None => self.send_answer(from, id, attempt.refuse(&refusal)),
                }
            }
        }
        Ok(())
    }

    /// Decides a call that is part of another, and so cannot wait.
    pub(super) fn start_at_once(
        &mut self,
        kind: Governed,
        params: &mut Object,
    ) -> Result<Result<Call, Refusal>, FormError> {
        Ok(match self.start(&self.gate.service().version(), Intent::read(kind, params)?, params, false)? {
            Start::Started(call) => Ok(call),
            Start::Stopped(intent, decision) => Err(Refusal::of_call(kind, &intent.node, &decision)),
            Start::Undecided(refusal) => Err(refusal),
            Start::Held(_) => Err(Refusal::of_undecided_call(kind.method(), "a result is still on its way")),
        })
    }

    /// Decides a call. If it starts, `params` then say what was decided.
    fn start(
        &mut self,
        version: &Version,
        intent: Intent,
        params: &mut Object,
        may_hold: bool,
    ) -> Result<Start, FormError> {
        let mut decided = params.clone();
        if let Some((_, signature)) = version.contract().route(&intent.node) {
            if let Some(schema) = self.catalog.change(&intent.node, signature) {
                return Ok(Start::Undecided(Refusal::of_changed_schema(&intent.node, schema)));
            }
            refuse_lookalikes(&intent.args, &signature.args)?;
            intent.write(&signature.args, &mut decided)?;
        }
        let traceparent = params.string_at(&["_meta", "traceparent"]).filter(|text| text.len() <= MAX_NAME_BYTES);
        let local_files = self.settings.routes.is_local((intent.kind == Governed::Tool).then_some(&intent.node));
        let call = gate::Call { tool: &intent.node, args: &intent.args, local_files, may_hold, traceparent };
        Ok(match self.gate.call(version, call) {
            Ok((id, decision)) if decision.started => {
                *params = decided;
                Start::Started(Call { id, intent, is_modern: methods::is_modern(params), share: None })
            }
            Ok((_, decision)) if !decision.awaited.is_empty() => Start::Held(decision.awaited),
            Ok((_, decision)) => Start::Stopped(intent, decision),
            Err(error) => Start::Undecided(Refusal::of_undecided_call(&intent.node, error)),
        })
    }

    /// The answer that the caller gets in place of `answer`, which came `from` that side.
    pub(super) fn conclude(&mut self, from: Side, call: Call, mut answer: Answer, is_late: bool) -> Answer {
        let (kind, is_modern) = (call.intent.kind, call.is_modern);
        let passed = if answer.is_error {
            let outcome = Outcome { value: answer.body.to_string(), is_error: true };
            self.judge(&self.gate.service().version(), &call, &outcome, |rewrites| {
                clean::error(rewrites, &mut answer.body)
            })
        } else if from == Side::Server && !is_late && matches!(stage(&answer.body), Ok(Stage::InputRequired)) {
            self.pause(call, &mut answer.body)
        } else {
            self.finish(from, &call, &mut answer.body)
        };
        self.next_look = Instant::now();
        passed.map_or_else(|refusal| refusal.answer(kind, is_modern), |()| answer)
    }

    /// Decides a final result. One that cannot be read is withheld, and its call fails.
    pub(super) fn finish(&mut self, from: Side, call: &Call, result: &mut Object) -> Result<(), Refusal> {
        let version = self.gate.service().version();
        let refusal = match Self::outcome(version.contract(), call, result) {
            Ok(Some(outcome)) => {
                return self.judge(&version, call, &outcome, |rewrites| clean::result(rewrites, result, &outcome));
            }
            Ok(None) => Refusal::of_lost_answer(format!(
                "the {from} put off its output with a task or another round, which this proxy does not follow here"
            )),
            Err(error) => malformed(from, &error),
        };
        self.gate.cancel(&call.id);
        Err(refusal)
    }

    /// `None` if the result is not final.
    fn outcome(contract: &Contract, call: &Call, result: &mut Object) -> Result<Option<Outcome>, FormError> {
        let (Stage::Complete, Some((node, signature))) = (stage(result)?, contract.route(&call.intent.node)) else {
            return Ok(None);
        };
        let mut rules = contract.manifest().nodes.get(node.index()).into_iter().flat_map(|node| &node.rules);
        let ensured = rules.any(|rule| rule.kind == RuleKind::Ensure);
        Outcome::read(call.intent.kind, result, &signature.result, ensured).map(Some)
    }

    fn judge(
        &self,
        version: &Version,
        call: &Call,
        outcome: &Outcome,
        clean: impl FnOnce(&[Rewrite]) -> Result<(), CleanError>,
    ) -> Result<(), Refusal> {
        match self.gate.result(version, &call.id, &outcome.value, outcome.is_error) {
            Ok(decision) if decision.verdict == Verdict::Allow => {
                clean(&decision.rewrites).map_err(|error| Refusal::of_unclean_result(&call.intent.node, &error))
            }
            Ok(decision) => Err(Refusal::of_result(&call.intent.node, &decision)),
            Err(error) => Err(Refusal::of_lost_answer(format!("its result could not be decided, since {error}"))),
        }
    }
}
