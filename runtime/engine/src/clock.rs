//! What happens when the machine's clock is behind a store's, which never runs back.
//!
//! Time then stands still in the store. That keeps budgets spent, but it also keeps approvals alive and
//! `succeeded login within 5m` true, so it is put up with only briefly.

use aura_contract::{Decimal, EventKind, time};

use crate::EngineError;
use crate::transition::Request;

/// More than replicas' clocks differ by, or a time service steps a healthy one.
const TOLERATED_SECONDS: i64 = 60;

/// Whether the time is too far after `now` to pass for the present.
pub(crate) fn is_ahead(time: Decimal, now: Decimal) -> bool {
    time > now && now.checked_add(TOLERATED_SECONDS.into()).is_some_and(|latest| time > latest)
}

/// Refuses a call or `end` that would count at a time far ahead of the machine's. Other events only report what has
/// happened, so they are still taken.
#[inline(never)]
pub(crate) fn check(request: &Request<'_>, at: Decimal, now: Decimal) -> Result<(), EngineError> {
    let is_refused = is_ahead(at, now)
        && request.submission.circumstances.now.is_none()
        && matches!(request.event, Some(EventKind::Call { .. } | EventKind::End))
        // The event may have waited long since it read the clock.
        && is_ahead(at, time::now());
    if is_refused { Err(EngineError::ClockBehind(at)) } else { Ok(()) }
}
