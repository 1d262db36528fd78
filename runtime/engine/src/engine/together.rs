//! Deciding several events under one commit.

use std::sync::atomic::Ordering;

use aura_contract::event::Mode;
use aura_contract::{Event, time};

use super::{Engine, State};
use crate::desk::Desk;
use crate::transition::Request;
use crate::{Decision, EngineError, Submission, versions};

impl Engine {
    /// As [`Engine::decide`] for each event in turn, but in one transaction, which costs little more than one event's.
    /// On an error, treat all of them as denied.
    ///
    /// `None` means that nothing has happened, and that each event must be decided alone. That is so in memory, if one
    /// of them fails, and if one may run a probe or only observes.
    pub fn decide_together(
        &self,
        events: &[(&Event<'_>, &Submission<'_>)],
    ) -> Result<Option<Vec<Option<Decision>>>, EngineError> {
        let State::Journaled(journaled) = &self.state else { return Ok(None) };
        let live =
            events.iter().map(|(event, submission)| Request::live(&event.session, Some(&event.kind), submission));
        let requests: Vec<_> = live.collect();
        let is_ordinary = |request: &Request<'_>| {
            let may_probe = request.event.is_some_and(|event| self.contract.plan().may_probe(event));
            request.submission.circumstances.mode == Mode::Enforce && !may_probe && !request.is_too_large()
        };
        if self.is_shadow || self.store.lanes() == 0 || !requests.iter().all(is_ordinary) {
            return Ok(None);
        }
        let [is_noted, _] = &self.is_noted;
        let is_first = !is_noted.load(Ordering::Relaxed);
        let note = |desk: &mut dyn Desk| if is_first { versions::note(desk, &self.contract, false) } else { Ok(()) };
        let Some(consequences) = journaled.apply_together(&requests, time::now(), note)? else { return Ok(None) };
        if consequences.iter().any(|consequence| consequence.is_recorded) {
            is_noted.store(true, Ordering::Relaxed);
        }
        Ok(Some(consequences.into_iter().map(|consequence| consequence.decision).collect()))
    }
}
