//! A result that is sent again, by a harness that missed the answer to it.
//!
//! Its call no longer runs, so it would get no decision, and the harness might show what the policy had denied or
//! cleaned. Only such results leave a note, so a plain one costs nothing.

use aura_contract::event::rule;
use aura_contract::limits::NOTE_SECONDS;
use aura_contract::{EventKind, Text, Verdict};

use crate::Decision;
use crate::desk::{self, Desk, Shelf};
use crate::error::Stored;
use crate::transition::{Consequence, Request};

/// Notes a result that may not be shown as it is, and denies one that follows such a result.
#[inline]
pub(crate) fn mind(desk: &mut dyn Desk, policy: &str, request: &Request<'_>, done: &mut Consequence) -> Stored<()> {
    let is_plain = |decision: &Decision| decision.verdict == Verdict::Allow && decision.rewrites.is_empty();
    match request.event {
        Some(EventKind::Result { id, .. }) if done.is_recorded && !done.decision.as_ref().is_some_and(is_plain) => {
            // With a part more than an idempotency key's, it is never taken for one.
            let key = desk::key(&[policy.as_bytes(), request.session.as_bytes(), id.as_bytes(), b"result"]);
            note_or_deny(desk, &key, done)
        }
        _ => Ok(()),
    }
}

#[cold]
fn note_or_deny(desk: &mut dyn Desk, key: &str, done: &mut Consequence) -> Stored<()> {
    let now = desk::seconds(done.at);
    if let Some(decision) = &done.decision {
        desk::write(desk, Shelf::Answers, key, &decision.tool, now + NOTE_SECONDS)?;
        return desk.sweep(Shelf::Answers, now);
    }
    done.decision = desk::read::<Option<Text>>(desk, Shelf::Answers, key)?.map(|tool| {
        let message = "This call has had its result, which the policy denied or cleaned.".to_owned();
        Decision { tool, is_repeat: true, ..Decision::denial(rule::DUPLICATE_ID, message) }
    });
    Ok(())
}
