//! What surrounds a transition under its session's lock: idempotency keys before it, approvals and notes after it.

use aura_contract::limits::NOTE_SECONDS;
use aura_contract::{Decimal, EventKind, Text, Verdict};
use serde::{Deserialize, Serialize};

use crate::approvals::{self, Question};
use crate::desk::{self, Desk, Shelf};
use crate::error::Stored;
use crate::ledger::{Consent, Input};
use crate::state::Scope;
use crate::transition::{self, Consequence, Request};
use crate::{ApprovalState, Asking, Contract, Decision, EngineError, Recording, StoreError};

/// The state that an event has locked, and the time at which it did.
pub(crate) struct Locked<'a> {
    pub contract: &'a Contract,
    pub session: &'a mut Box<Scope>,
    pub shared: Option<&'a mut Box<Scope>>,
    pub now: Decimal,
}

/// What an idempotency key stands for.
#[derive(Serialize, Deserialize)]
struct Answer {
    event: String,
    decision: Option<Decision>,
    expires: i64,
}

impl Locked<'_> {
    /// Applies the request, and nothing that goes with a live one.
    pub fn apply(&mut self, request: &Request<'_>) -> Result<Consequence, EngineError> {
        Consequence::of(|consequence| self.apply_into(request, consequence))
    }

    /// Decides a live request, and does all that goes with it but for the ledger.
    pub fn take(&mut self, desk: &mut dyn Desk, request: &Request<'_>) -> Result<Consequence, EngineError> {
        Consequence::of(|consequence| self.take_into(desk, request, consequence))
    }

    /// As [`Self::take`], into a fresh consequence.
    #[inline(always)]
    pub fn take_into(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        match (request.submission.idempotency_key, request.event) {
            (Some(key), Some(event)) => self.take_once(desk, request, event, key).map(|once| *consequence = once),
            _ => self.decide(desk, request, consequence),
        }
    }

    fn apply_into(&mut self, request: &Request<'_>, consequence: &mut Consequence) -> Result<(), EngineError> {
        let (plan, now, shared) = (self.contract.plan(), self.now, self.shared.as_deref_mut());
        self.contract
            .pool()
            .lend(|worker| transition::apply(plan, worker, request, now, self.session, shared, consequence))
    }

    #[inline(never)]
    fn take_once(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        event: &EventKind<'_>,
        key: &str,
    ) -> Result<Consequence, EngineError> {
        let key = desk::key(&[self.policy().as_bytes(), request.session.as_bytes(), key.as_bytes()]);
        let event = postcard::to_stdvec(&Input::Event(event.clone())).map_err(StoreError::damaged)?;
        let (event, now) = (desk::key(&[&event]), desk::seconds(self.now));
        match desk::read::<Answer>(desk, Shelf::Answers, &key)?.filter(|answer| now <= answer.expires) {
            Some(answer) if answer.event != event => Err(EngineError::KeyReused),
            Some(answer) => {
                let repeat = |decision| Decision { is_repeat: true, is_new_approval: false, ..decision };
                Ok(Consequence { decision: answer.decision.map(repeat), ..Consequence::default() })
            }
            None => {
                let consequence = Consequence::of(|consequence| self.decide(desk, request, consequence))?;
                if consequence.is_recorded {
                    let answer = Answer { event, decision: consequence.decision.clone(), expires: now + NOTE_SECONDS };
                    desk::write(desk, Shelf::Answers, &key, &answer, answer.expires)?;
                    desk.sweep(Shelf::Answers, now)?;
                }
                Ok(consequence)
            }
        }
    }

    #[inline(always)]
    fn decide(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        self.apply_into(request, consequence)?;
        let is_waiting = |decision: &Decision| decision.verdict == Verdict::Ask && !decision.started;
        if let Asking::Queue { ttl_seconds } = request.submission.asking
            && consequence.decision.as_ref().is_some_and(is_waiting)
        {
            self.consult(desk, request, consequence, ttl_seconds)?;
        }
        if consequence.is_recorded {
            self.session.head.events += 1;
        }
        if request.event.is_none() {
            approvals::withdraw_all(desk, self.policy(), request.session, consequence.at)?;
        }
        Ok(())
    }

    /// Starts the call that asks if a person has agreed, and otherwise sees that one is asked.
    #[cold]
    fn consult(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        consequence: &mut Consequence,
        ttl_seconds: u32,
    ) -> Result<(), EngineError> {
        let Some(decision) = &mut consequence.decision else { return Ok(()) };
        let (tool, args, cwd) = match request.event {
            Some(EventKind::Call { tool, args, cwd, .. }) => (&**tool, &**args, cwd.as_deref().map(Text::new)),
            _ => ("end", "{}", None),
        };
        let cwd = cwd.or(self.session.facts()?.and_then(|facts| facts.cwd));
        let (policy, session, now) = (self.contract.manifest().policy.as_str(), request.session, consequence.at);
        let question = Question { policy, session, tool, args, cwd, reasons: &decision.reasons, now };
        let is_dry = request.submission.recording == Recording::Never;
        let Some(mut approval) = question.standing(desk)? else {
            decision.approval = if is_dry { None } else { question.file(desk, ttl_seconds)?.map(Box::new) };
            decision.is_new_approval = decision.approval.is_some();
            return Ok(());
        };
        if let ApprovalState::Granted { by, .. } = &approval.state {
            *consequence = self.apply(&Request { granted: &approval.reasons, ..*request })?;
            if !consequence.decision.as_ref().is_some_and(|decision| decision.started) {
                return Ok(());
            }
            approval.state = ApprovalState::Used { by: by.clone(), at: now };
            if !is_dry {
                approval.save(desk)?;
            }
        }
        if let Some(decision) = &mut consequence.decision {
            decision.approval = Some(Box::new(approval));
        }
        Ok(())
    }

    fn policy(&self) -> &str {
        &self.contract.manifest().policy
    }
}

/// What the ledger records of a person's part in the decision.
pub(crate) fn consent(request: &Request<'_>, consequence: &Consequence) -> Option<Consent> {
    let decision = consequence.decision.as_ref().filter(|decision| decision.verdict == Verdict::Ask)?;
    match (&decision.approval, request.submission.asking) {
        (Some(approval), _) => Some(Consent { id: Some(approval.id.clone()), state: approval.state.clone() }),
        (None, Asking::Delegated { to }) => {
            Some(Consent { id: None, state: ApprovalState::Used { by: to.to_owned(), at: consequence.at } })
        }
        (None, _) => None,
    }
}

/// The versions that have decided a policy's events: the digest of each one's sources, and whether it only observed.
pub(crate) fn versions(desk: &mut dyn Desk, policy: &str) -> Stored<Vec<(String, bool)>> {
    Ok(desk::read(desk, Shelf::Versions, &desk::key(&[policy.as_bytes()]))?.unwrap_or_default())
}

pub(crate) fn note_version(desk: &mut dyn Desk, contract: &Contract, observes: bool) -> Stored<()> {
    let manifest = contract.manifest();
    let (mut versions, version) = (versions(desk, &manifest.policy)?, (manifest.source_digest.clone(), observes));
    if versions.contains(&version) {
        return Ok(());
    }
    versions.push(version);
    desk::write(desk, Shelf::Versions, &desk::key(&[manifest.policy.as_bytes()]), &versions, desk::NEVER)
}
