//! Notes: what a store keeps apart from any version's state, such as approvals and the answers to idempotency keys.

mod memory;

use aura_contract::Decimal;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::memory::MemoryDesk;
use crate::StoreError;
use crate::error::Stored;

/// The expiry of a note that is kept for good.
pub(crate) const NEVER: i64 = i64::MAX;

/// Each call of [`Desk::sweep`] drops at most this many notes, which is more than any event adds.
pub(crate) const SWEPT: usize = 8;

/// The kinds of note. The numbers are part of a store's format.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shelf {
    /// By session and idempotency key.
    Answers = 0,
    /// By id.
    Approvals = 1,
    /// By session: the approvals that may still apply to its calls.
    Requests = 2,
    /// By policy: the versions that have decided its events.
    Versions = 3,
    /// By policy: what stands in for the entries that were pruned.
    Checkpoints = 4,
    /// By policy: how far the times of its entries have been set back.
    Rewinds = 5,
}

/// A store's notes. Keys are short and ASCII, values are JSON, and expiries are in seconds since 1970.
pub(crate) trait Desk {
    /// The note, even if it has expired. No other transaction can change it until this one ends.
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>>;
    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()>;
    /// Up to `limit` of the notes that expire after that time, those that last longest first.
    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>>;
    /// Drops up to [`SWEPT`] of the notes that expired before `now`, without waiting for any.
    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()>;
}

pub(crate) fn read<T: DeserializeOwned>(desk: &mut dyn Desk, shelf: Shelf, key: &str) -> Stored<Option<T>> {
    desk.note(shelf, key)?.as_deref().map(parse).transpose()
}

pub(crate) fn write(desk: &mut dyn Desk, shelf: Shelf, key: &str, value: &impl Serialize, expires: i64) -> Stored<()> {
    desk.set_note(shelf, key, serde_json::to_string(value).map_err(StoreError::damaged)?, expires)
}

/// The error says nothing of the text, which may hold secrets.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Stored<T> {
    serde_json::from_str(json).map_err(|_| StoreError::damaged("a note cannot be read"))
}

/// A key that stands for these parts and no others.
pub(crate) fn key(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_string()
}

/// The time in whole seconds, rounded down.
pub(crate) fn seconds(time: Decimal) -> i64 {
    // Half the range, so that a lifetime can be added.
    time.units().div_euclid(Decimal::SCALE).clamp(i128::from(i64::MIN / 2), i128::from(i64::MAX / 2)) as i64
}
