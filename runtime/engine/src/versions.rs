//! Which versions of a policy a store has seen.

use crate::Contract;
use crate::desk::{self, Desk, Shelf};
use crate::error::Stored;

/// The versions that have decided a policy's events: the digest of each one's sources, and whether it only observed.
pub(crate) fn of(desk: &mut dyn Desk, policy: &str) -> Stored<Vec<(String, bool)>> {
    Ok(desk::read(desk, Shelf::Versions, &desk::key(&[policy.as_bytes()]))?.unwrap_or_default())
}

/// Adds this contract to them.
pub(crate) fn note(desk: &mut dyn Desk, contract: &Contract, observes: bool) -> Stored<()> {
    let manifest = contract.manifest();
    let (mut versions, version) = (of(desk, &manifest.policy)?, (manifest.source_digest.clone(), observes));
    if versions.contains(&version) {
        return Ok(());
    }
    versions.push(version);
    desk::write(desk, Shelf::Versions, &desk::key(&[manifest.policy.as_bytes()]), &versions, desk::NEVER)
}
