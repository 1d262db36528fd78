//! Bringing a layout's state up to the end of the ledger, by applying what the entries say happened.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::reader::Reader;
use super::{Journaled, attach, lock, state_is_lost};
use crate::ledger::Entry;
use crate::store::journal::{Layout, Record, Transaction};
use crate::transition::{Consequence, Request};
use crate::{EngineError, Options};

/// A longer catch-up is split into transactions of this many entries. Its progress then survives the process, and the
/// version that is still serving gets its turns.
pub(super) const ENTRIES_AT_ONCE: usize = 1000;
pub(super) const PAUSE: Duration = Duration::from_millis(2);

/// What to do about entries that are missing or have been altered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Damage {
    Refuse,
    Accept,
}

impl Journaled {
    /// Runs `work` in a transaction in which this layout has taken in the whole ledger.
    pub(super) fn caught_up<R>(
        &self,
        damage: Damage,
        work: impl Fn(&mut dyn Transaction, &Layout) -> Result<R, EngineError>,
    ) -> Result<R, EngineError> {
        loop {
            let layout = Layout { policy: self.policy().clone(), id: self.layout.load(Ordering::Relaxed) };
            let mut successor = None;
            let answer = self.journal.run(|transaction| {
                let mut taken = 0;
                while taken < ENTRIES_AT_ONCE {
                    let Some(missed) = transaction.missed(&layout, ENTRIES_AT_ONCE)? else {
                        let options = Options { shadow: self.is_shadow, ..Options::default() };
                        successor = Some(attach::layout(transaction, &self.contract, options)?);
                        break;
                    };
                    if missed.is_empty() {
                        return work(transaction, &layout).map(Some);
                    }
                    self.take_in(transaction, &layout, &missed, damage)?;
                    taken += missed.len();
                }
                Ok(None)
            })?;
            match (answer, successor) {
                (Some(answer), _) => return Ok(answer),
                (None, Some(successor)) => self.layout.store(successor.id, Ordering::Relaxed),
                (None, None) => std::thread::sleep(PAUSE),
            }
        }
    }

    /// Applies the records to the layout's state, moves its cursor past them, and gives their entries.
    pub(super) fn take_in(
        &self,
        transaction: &mut dyn Transaction,
        layout: &Layout,
        records: &[Record],
        damage: Damage,
    ) -> Result<Vec<Entry<'static>>, EngineError> {
        let (mut reader, mut entries) = (Reader::new(transaction, &layout.policy)?, Vec::new());
        for record in records {
            match reader.entry(record) {
                Err(_) if damage == Damage::Accept => {}
                Ok(entry) if damage == Damage::Accept => entries.push(entry),
                entry => {
                    let entry = entry?;
                    reader.check(transaction, record, &entry.session)?;
                    entries.push(entry);
                }
            }
        }
        for entry in &entries {
            let request = Request::recorded(entry);
            lock(transaction, layout, &self.contract, &request, entry.at, |_, locked| {
                let events = std::mem::replace(&mut locked.session.head.events, entry.sequence);
                if damage == Damage::Refuse && request.event.is_some() && events + 1 != entry.sequence {
                    return Err(state_is_lost());
                }
                locked.apply(&request, &mut Consequence::default())
            })?;
        }
        records.last().map_or(Ok(()), |last| transaction.advance(layout, last.position))?;
        Ok(entries)
    }
}
