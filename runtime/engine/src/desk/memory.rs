//! The notes of a store in memory.

use std::collections::BTreeSet;
use std::sync::Mutex;

use aura_contract::limits::MAX_NOTES_IN_MEMORY;
use foldhash::HashMap;

use super::{Desk, SWEPT, Shelf};
use crate::error::Stored;

/// A shelf's notes take at most this much together, since each may hold the arguments of a call that asks.
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct MemoryDesk(HashMap<Shelf, Notes>);

#[derive(Default)]
struct Notes {
    by_key: HashMap<String, (i64, String)>,
    by_expiry: BTreeSet<(i64, String)>,
    bytes: usize,
}

impl Notes {
    fn drop_first(&mut self) {
        if let Some((_, key)) = self.by_expiry.pop_first() {
            self.bytes -= self.by_key.remove(&key).map_or(0, |(_, value)| value.len());
        }
    }
}

impl Desk for MemoryDesk {
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>> {
        Ok(self.0.get(&shelf).and_then(|notes| notes.by_key.get(key)).map(|(_, value)| value.clone()))
    }

    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()> {
        let notes = self.0.entry(shelf).or_default();
        if let Some((old, value)) = notes.by_key.remove(key) {
            notes.by_expiry.remove(&(old, key.to_owned()));
            notes.bytes -= value.len();
        }
        while notes.by_key.len() >= MAX_NOTES_IN_MEMORY || notes.bytes > MAX_BYTES {
            notes.drop_first();
        }
        notes.bytes += value.len();
        notes.by_key.insert(key.to_owned(), (expires, value));
        notes.by_expiry.insert((expires, key.to_owned()));
        Ok(())
    }

    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>> {
        let Some(notes) = self.0.get(&shelf) else { return Ok(Vec::new()) };
        let keys = notes.by_expiry.iter().rev().take_while(|(expires, _)| *expires > expiring_after).take(limit);
        Ok(keys.filter_map(|(_, key)| notes.by_key.get(key)).map(|(_, value)| value.clone()).collect())
    }

    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()> {
        let notes = self.0.entry(shelf).or_default();
        let expired = notes.by_expiry.iter().take(SWEPT).take_while(|(expires, _)| *expires < now).count();
        (0..expired).for_each(|_| notes.drop_first());
        Ok(())
    }
}

/// Each operation takes the lock by itself, so that no session waits while another's code runs. A session's notes are
/// guarded by the session's own lock, and a person changes only an approval that is pending, which no event changes.
impl Desk for &Mutex<MemoryDesk> {
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>> {
        self.lock()?.note(shelf, key)
    }

    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()> {
        self.lock()?.set_note(shelf, key, value, expires)
    }

    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>> {
        self.lock()?.notes(shelf, expiring_after, limit)
    }

    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()> {
        self.lock()?.sweep(shelf, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_notes_push_out_those_that_expire_soonest() {
        let (mut desk, large) = (MemoryDesk::default(), "x".repeat(MAX_BYTES / 4));
        for (expires, key) in (0..).zip(["a", "b", "b", "c", "d", "e", "f"]) {
            desk.set_note(Shelf::Answers, key, large.clone(), expires).unwrap();
        }
        let notes = &desk.0[&Shelf::Answers];
        assert_eq!(notes.by_expiry.iter().map(|(_, key)| key.as_str()).collect::<String>(), "bcdef");
        assert_eq!((notes.by_key.len(), notes.bytes), (5, 5 * large.len()));
    }
}
