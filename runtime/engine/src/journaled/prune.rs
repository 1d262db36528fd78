//! Deleting a policy's oldest entries, once the checkpoint has taken them in.

use aura_contract::Decimal;

use super::Journaled;
use super::catch_up::{Damage, ENTRIES_AT_ONCE, PAUSE};
use super::checkpoint::Checkpoint;
use super::reader::Reader;
use crate::EngineError;
use crate::error::Stored;
use crate::store::journal::{Page, Record, Transaction};

impl Journaled {
    /// Deletes the entries from before that time, and says how many there were.
    pub fn prune(&self, before: Decimal) -> Result<u64, EngineError> {
        // Each step goes on from the last, so that it does not pass over other policies' entries again.
        let (mut pruned, mut after) = (0, 0);
        loop {
            // This layout is caught up first, so pruning never leaves it behind.
            let step = self.caught_up(Damage::Refuse, |transaction, layout| {
                if self.oldest(transaction, after, before, 1)?.is_empty() {
                    return Ok(None);
                }
                transaction.lock_policy(&layout.policy)?;
                let records = self.oldest(transaction, after, before, ENTRIES_AT_ONCE)?;
                let Some((first, last)) = records.first().zip(records.last()) else { return Ok(None) };
                let mut checkpoint = Checkpoint::of(transaction, &self.contract)?;
                // Pruning an entry that has been altered would hide that.
                for entry in self.take_in(transaction, &checkpoint.layout, &records, Damage::Refuse)? {
                    checkpoint.pruned.add(&entry);
                }
                checkpoint.save(transaction)?;
                transaction.prune(&layout.policy, first.position, last.position)?;
                Ok(Some((records.len() as u64, last.position)))
            })?;
            let Some((count, last)) = step else { return Ok(pruned) };
            (pruned, after) = (pruned + count, last);
            std::thread::sleep(PAUSE);
        }
    }

    /// The first records after that position, up to `limit`, as far as they are from before that time.
    fn oldest(
        &self,
        transaction: &mut dyn Transaction,
        after: u64,
        before: Decimal,
        limit: usize,
    ) -> Stored<Vec<Record>> {
        let (reader, mut records) = (Reader::new(transaction, self.policy())?, Vec::new());
        for record in transaction.entries(self.policy(), Page::After(after), limit)? {
            if reader.entry(&record)?.at >= before {
                break;
            }
            records.push(record);
        }
        Ok(records)
    }
}
