//! The way of an event under its session's lock, which every store shares: its idempotency key, the transition, and
//! then a person if it asks.

mod asking;
mod idempotency;

use aura_contract::{Decimal, Verdict};

pub(crate) use self::asking::consent;
use crate::desk::Desk;
use crate::state::Scope;
use crate::transition::{self, Consequence, Request};
use crate::{Asking, Contract, Decision, EngineError, approvals, repeats};

/// The state that an event has locked, and the time at which it did.
pub(crate) struct Locked<'a> {
    pub contract: &'a Contract,
    pub session: &'a mut Box<Scope>,
    pub shared: Option<&'a mut Box<Scope>>,
    pub now: Decimal,
}

impl Locked<'_> {
    /// Decides a live request into a fresh consequence, and does all that goes with it but for the ledger.
    #[inline(always)]
    pub fn take(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        match (request.submission.idempotency_key, request.event) {
            (Some(key), Some(event)) => self.take_once(desk, request, event, key, consequence),
            _ => self.decide(desk, request, consequence),
        }
    }

    #[inline(always)]
    fn decide(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        self.apply(request, consequence)?;
        if request.submission.denies_repeats {
            repeats::mind(desk, self.policy(), request, consequence)?;
        }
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

    /// The transition alone, into a fresh consequence.
    pub fn apply(&mut self, request: &Request<'_>, consequence: &mut Consequence) -> Result<(), EngineError> {
        let (plan, now, shared) = (self.contract.plan(), self.now, self.shared.as_deref_mut());
        self.contract
            .pool()
            .lend(|worker| transition::apply(plan, worker, request, now, self.session, shared, consequence))
    }

    fn policy(&self) -> &str {
        &self.contract.manifest().policy
    }
}
