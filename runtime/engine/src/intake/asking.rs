//! A person's part in a call that asks.

use aura_contract::{EventKind, Text, Verdict};

use super::Locked;
use crate::approvals::Question;
use crate::desk::Desk;
use crate::ledger::Consent;
use crate::transition::{Consequence, Request};
use crate::{ApprovalState, Asking, EngineError, Recording};

impl Locked<'_> {
    /// Starts the call that asks if a person has agreed, and otherwise sees that one is asked.
    #[cold]
    pub(super) fn consult(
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
        let call = Question { policy, session, tool, args, cwd, reasons: &[], now };
        let question = Question { cwd: call.cwd.clone(), reasons: &decision.reasons, ..call };
        let is_dry = request.submission.recording == Recording::Never;
        let Some(mut approval) = question.standing(desk)? else {
            let filed = (!is_dry).then(|| question.file(desk, ttl_seconds)).transpose()?;
            match (filed, decision.reasons.last_mut()) {
                (Some(Ok(approval)), _) => {
                    (decision.approval, decision.is_new_approval) = (Some(approval.into()), true)
                }
                (Some(Err(limit)), Some(last)) => last.message += &format!("\nNobody has been asked, since {limit}."),
                _ => {}
            }
            return Ok(());
        };
        if let ApprovalState::Granted { by, .. } = &approval.state {
            *consequence = Consequence::default();
            self.apply(&Request { granted: &approval.reasons, ..*request }, consequence)?;
            if !consequence.decision.as_ref().is_some_and(|decision| decision.started) {
                return Ok(());
            }
            approval.state = ApprovalState::Used { by: by.clone(), at: now };
            if !is_dry {
                approval.save(desk)?;
                // It may have been approved in stages, as its probes answered. No stage may let it run again.
                while let Some(mut earlier) = call.standing(desk)?
                    && let ApprovalState::Granted { by, .. } = &earlier.state
                {
                    earlier.state = ApprovalState::Used { by: by.clone(), at: now };
                    earlier.save(desk)?;
                }
            }
        }
        if let Some(decision) = &mut consequence.decision {
            decision.approval = Some(Box::new(approval));
        }
        Ok(())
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
