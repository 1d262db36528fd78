//! What happens when the machine's clock is behind a store's, which never runs back.
//!
//! Time then stands still in the store. That keeps budgets spent, but it also keeps approvals alive and
//! `succeeded login within 5m` true, so where time counts it is put up with only briefly.

use aura_contract::manifest::RuleKind;
use aura_contract::{Decimal, EventKind, time};

use crate::transition::Request;
use crate::{Asking, Contract, EngineError};

/// More than replicas' clocks differ by, or a time service steps a healthy one.
const TOLERATED_SECONDS: i64 = 60;

/// Whether the time is too far after `now` to pass for the present.
pub(crate) fn is_ahead(time: Decimal, now: Decimal) -> bool {
    time > now && now.checked_add(TOLERATED_SECONDS.into()).is_some_and(|latest| time > latest)
}

/// Refuses a call or `end` that would count at a time far ahead of the machine's. Other events only report what has
/// happened, so they are still taken.
#[inline(never)]
pub(crate) fn check(contract: &Contract, request: &Request<'_>, at: Decimal, now: Decimal) -> Result<(), EngineError> {
    let is_refused = is_ahead(at, now)
        && request.submission.circumstances.now.is_none()
        && depends_on_time(contract, request)
        // The event may have waited long since it read the clock.
        && is_ahead(at, time::now());
    if is_refused { Err(EngineError::ClockBehind(at)) } else { Ok(()) }
}

fn depends_on_time(contract: &Contract, request: &Request<'_>) -> bool {
    let node = match request.event {
        Some(EventKind::Call { tool, .. }) => contract.route(tool).map(|(node, _)| contract.plan().node(node)),
        Some(EventKind::End) => contract.manifest().nodes.first(),
        _ => return false,
    };
    let may_use_approval = matches!(request.submission.asking, Asking::Queue { .. })
        && node.is_some_and(|node| node.rules.iter().any(|rule| rule.kind == RuleKind::Ask));
    contract.reads_time() || may_use_approval
}
