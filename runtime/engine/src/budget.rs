//! What one event may spend. Code burns WebAssembly fuel; the host counts its own work in units of about a byte of
//! memory or a nanosecond. Every store charges alike, so that all of them decide alike.

use aura_contract::limits::MAX_HOST_WORK;

use crate::StoreError;

/// Any call of the host.
pub(crate) const CALL: u64 = 16;
/// A value on the event's heap.
pub(crate) const HANDLE: u64 = 32;
/// A row of state, read or written.
pub(crate) const ROW: u64 = 256;

/// The host's units that an event has left.
pub(crate) struct Budget(u64);

impl Budget {
    pub const FULL: Self = Self(MAX_HOST_WORK);

    pub fn new(units: u64) -> Self {
        Self(units)
    }

    #[inline]
    pub fn charge(&mut self, units: u64) -> Result<(), Stop> {
        let left = self.0.checked_sub(units);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Stop::Limit)
    }
}

/// Why a contract's code did not run to its end.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    /// It trapped, misused the host, or spent all that the event may.
    #[error("the contract went past a limit")]
    Limit,
    #[error(transparent)]
    Store(Box<StoreError>),
}

impl From<StoreError> for Stop {
    #[cold]
    fn from(error: StoreError) -> Self {
        Self::Store(Box::new(error))
    }
}

/// Whether the work ran to its end. Only a failure of the store is an error.
pub(crate) fn completed(outcome: Result<(), Stop>) -> Result<bool, StoreError> {
    match outcome {
        Ok(()) => Ok(true),
        Err(Stop::Limit) => Ok(false),
        Err(Stop::Store(error)) => Err(*error),
    }
}
