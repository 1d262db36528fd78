//! Events that share one commit.

use std::time::Instant;

use aura_contract::Event;
use aura_engine::{Decision, EngineError, Submission};

use super::{Service, Version};

impl Version {
    /// Whether it runs probes, for which an event may block for seconds.
    pub fn probes(&self) -> bool {
        !self.contract().manifest().probes.is_empty()
    }

    /// Whether its events can share commits. A shadow must see each event's history just before that event.
    pub fn batches(&self) -> bool {
        self.engine.store().lanes() > 0 && self.shadow.is_none() && !self.probes()
    }
}

impl Service {
    /// As [`Service::decide_with`] for each event, with its `traceparent`. On an error, deny them all. `None` means that
    /// nothing has happened, and that each must be decided alone.
    pub fn decide_together(
        &self,
        version: &Version,
        events: &[(&Event<'_>, &Submission<'_>, Option<&str>)],
    ) -> Result<Option<Vec<Option<Decision>>>, EngineError> {
        let began = Instant::now();
        if !version.batches() {
            return Ok(None);
        }
        let submitted: Vec<_> = events.iter().map(|(event, submission, _)| (*event, *submission)).collect();
        let outcome = version.engine.decide_together(&submitted);
        let decisions = outcome.inspect_err(|error| events.iter().for_each(|(event, ..)| self.lament(event, error)))?;
        let elapsed = began.elapsed();
        for ((event, submission, traceparent), decision) in events.iter().zip(decisions.iter().flatten()) {
            self.announce(version, event, submission, decision.as_ref(), elapsed, *traceparent);
        }
        Ok(decisions)
    }
}
