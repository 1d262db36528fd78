//! Deleting a policy's oldest entries, once the checkpoint has taken them in.

use aura_contract::Decimal;

use super::checkpoint::Checkpoint;
use super::{CATCH_UP_ENTRIES, CATCH_UP_PAUSE, Journaled, take_in};
use crate::EngineError;
use crate::error::Stored;
use crate::ledger::{self, Entry};
use crate::store::journal::{Page, Transaction};

impl Journaled {
    /// Deletes the entries from before that time, and says how many there were.
    pub fn prune(&self, before: Decimal) -> Result<u64, EngineError> {
        let mut pruned = 0;
        loop {
            // This layout is caught up first, so pruning never leaves it behind.
            let step = self.caught_up(|transaction, layout| {
                if self.oldest(transaction, before, 1)?.is_empty() {
                    return Ok(0);
                }
                transaction.lock_policy(&layout.policy)?;
                let entries = self.oldest(transaction, before, CATCH_UP_ENTRIES)?;
                let Some((position, _)) = entries.last() else { return Ok(0) };
                let mut checkpoint = Checkpoint::of(transaction, &self.contract)?;
                for (_, entry) in &entries {
                    take_in(transaction, &checkpoint.layout, &self.contract, entry)?;
                    checkpoint.pruned.add(entry);
                }
                transaction.advance(&checkpoint.layout, *position)?;
                checkpoint.save(transaction)?;
                transaction.prune(&layout.policy, *position)?;
                Ok(entries.len() as u64)
            })?;
            if step == 0 {
                return Ok(pruned);
            }
            pruned += step;
            std::thread::sleep(CATCH_UP_PAUSE);
        }
    }

    /// The first entries, as far as they are from before that time, with their positions. Pruning one that has been
    /// altered would hide that, so each must continue its session's chain.
    fn oldest(
        &self,
        transaction: &mut dyn Transaction,
        before: Decimal,
        limit: usize,
    ) -> Result<Vec<(u64, Entry<'static>)>, EngineError> {
        let policy = &self.contract.manifest().policy;
        let mut links = foldhash::HashMap::default();
        let mut entries = Vec::new();
        for record in transaction.entries(policy, Page::After(0), limit)? {
            let entry = ledger::parse(&record.json)?;
            if entry.at >= before {
                break;
            }
            let session = entry.session.to_string();
            let previous: Stored<_> = links.remove(&session).map_or_else(|| transaction.tail(policy, &session), Ok);
            let link = previous?.extend(&record.json);
            if link != record.link {
                return Err(ledger::LedgerError::Broken { session, sequence: link.length }.into());
            }
            links.insert(session, link);
            entries.push((record.position, entry));
        }
        Ok(entries)
    }
}
