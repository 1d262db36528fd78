//! An event that comes again with the same key gets the same answer, and changes nothing.

use aura_contract::EventKind;
use aura_contract::limits::NOTE_SECONDS;
use serde::{Deserialize, Serialize};

use super::Locked;
use crate::desk::{self, Desk, Shelf};
use crate::ledger::Input;
use crate::transition::{Consequence, Request};
use crate::{Decision, EngineError, StoreError};

/// What an idempotency key stands for.
#[derive(Serialize, Deserialize)]
struct Answer {
    event: String,
    decision: Option<Decision>,
    expires: i64,
}

impl Locked<'_> {
    /// Decides the event, unless its key has an answer already.
    #[inline(never)]
    pub(super) fn take_once(
        &mut self,
        desk: &mut dyn Desk,
        request: &Request<'_>,
        event: &EventKind<'_>,
        key: &str,
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        let key = desk::key(&[self.policy().as_bytes(), request.session.as_bytes(), key.as_bytes()]);
        let event = postcard::to_stdvec(&Input::Event(event.clone())).map_err(StoreError::damaged)?;
        let (event, now) = (desk::key(&[&event]), desk::seconds(self.now));
        match desk::read::<Answer>(desk, Shelf::Answers, &key)?.filter(|answer| now <= answer.expires) {
            Some(answer) if answer.event != event => Err(EngineError::KeyReused),
            Some(answer) => {
                let repeat = |decision| Decision { is_repeat: true, is_new_approval: false, ..decision };
                consequence.decision = answer.decision.map(repeat);
                Ok(())
            }
            None => {
                self.decide(desk, request, consequence)?;
                if consequence.is_recorded {
                    let answer = Answer { event, decision: consequence.decision.clone(), expires: now + NOTE_SECONDS };
                    desk::write(desk, Shelf::Answers, &key, &answer, answer.expires)?;
                    desk.sweep(Shelf::Answers, now)?;
                }
                Ok(())
            }
        }
    }
}
