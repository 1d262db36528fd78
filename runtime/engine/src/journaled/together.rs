//! Several events in one transaction, so that they share its round trips and its sync.

use std::cell::Cell;

use aura_contract::Decimal;

use super::Journaled;
use crate::EngineError;
use crate::desk::Desk;
use crate::error::Stored;
use crate::transition::{Consequence, Request};

impl Journaled {
    /// Decides the requests in order. `after` runs once, if any of them leaves a trace.
    ///
    /// A failure that may be one request's own gives `None`: nothing has been kept, so each can be tried alone.
    pub fn apply_together(
        &self,
        requests: &[Request<'_>],
        now: Decimal,
        after: impl Fn(&mut dyn Desk) -> Stored<()>,
    ) -> Result<Option<Vec<Consequence>>, EngineError> {
        let sessions: Vec<_> = requests.iter().map(|request| request.session).collect();
        let is_unfinished = Cell::new(false);
        let outcome = self.caught_up(|transaction, layout| {
            is_unfinished.set(true);
            transaction.reserve(layout, &sessions)?;
            let mut clock = transaction.clock()?;
            let mut consequences = Vec::with_capacity(requests.len());
            for request in requests {
                let now = request.submission.circumstances.now.unwrap_or(now);
                let consequence =
                    self.record(transaction, layout, request, clock.map_or(now, |clock| clock.max(now)))?;
                clock = clock.max(consequence.is_recorded.then_some(consequence.at));
                consequences.push(consequence);
            }
            if consequences.iter().any(|consequence| consequence.is_recorded) {
                after(transaction)?;
            }
            // What fails after this is the commit, which may have happened all the same.
            transaction.flush()?;
            is_unfinished.set(false);
            Ok(consequences)
        });
        if is_unfinished.get() { Ok(None) } else { outcome.map(Some) }
    }
}
