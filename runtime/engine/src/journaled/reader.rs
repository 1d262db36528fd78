//! Reading entries to build state from them. State that was built from a broken ledger would have budgets to spare.

use aura_contract::{Decimal, Text};
use foldhash::HashMap;

use super::checkpoint::Checkpoint;
use crate::desk::{self, Shelf};
use crate::error::Stored;
use crate::ledger::{self, Entry, LedgerError, PAGE};
use crate::store::journal::{Journal, Link, Page, Record, Transaction};
use crate::{EngineError, StoreError};

/// Reads one policy's records, in their order.
pub(super) struct Reader<'a> {
    policy: &'a str,
    /// No entry up to each position counts as later than its time.
    rewinds: Vec<(u64, Decimal)>,
    /// By session, the last entry that was checked.
    links: HashMap<String, Link>,
}

impl<'a> Reader<'a> {
    pub fn new(transaction: &mut dyn Transaction, policy: &'a str) -> Stored<Self> {
        let rewinds = desk::read(transaction, Shelf::Rewinds, &desk::key(&[policy.as_bytes()]))?.unwrap_or_default();
        Ok(Self { policy, rewinds, links: HashMap::default() })
    }

    /// The entry, with the time at which it counts.
    pub fn entry(&self, record: &Record) -> Stored<Entry<'static>> {
        let entry = ledger::parse(&record.json)?;
        let limits = self.rewinds.iter().filter(|(position, _)| record.position <= *position).map(|(_, time)| *time);
        Ok(Entry { at: limits.fold(entry.at, Decimal::min), ..entry })
    }

    /// The position of the latest entry, and the time at which it counts.
    pub fn latest(&self, transaction: &mut dyn Transaction) -> Stored<Option<(u64, Decimal)>> {
        let latest = transaction.entries(self.policy, Page::Latest(0), 1)?.pop();
        latest.map(|record| Ok((record.position, self.entry(&record)?.at))).transpose()
    }

    /// From now on, none of the entries so far counts as later than `now`.
    pub fn rewind(mut self, transaction: &mut dyn Transaction, now: Decimal) -> Stored<()> {
        let Some((position, _)) = self.latest(transaction)? else { return Ok(()) };
        self.rewinds.push((position, now));
        desk::write(transaction, Shelf::Rewinds, &desk::key(&[self.policy.as_bytes()]), &self.rewinds, desk::NEVER)
    }

    /// Checks that the record continues its session's chain.
    pub fn check(
        &mut self,
        transaction: &mut dyn Transaction,
        record: &Record,
        session: &str,
    ) -> Result<(), EngineError> {
        let before = record.link.length.saturating_sub(1);
        let previous = match self.links.insert(session.to_owned(), record.link) {
            Some(link) => link,
            None => link_at(transaction, self.policy, session, before)?,
        };
        if previous.extend(&record.json) == record.link {
            return Ok(());
        }
        Err(broken(session, before + u64::from(previous.length == before)))
    }
}

/// Checks that no session has lost its latest entries, which no later entry would give away.
pub(super) fn check_ends(journal: &dyn Journal, policy: &Text) -> Result<(), EngineError> {
    for sessions in journal.run(|transaction| transaction.sessions(Some(policy), 0, usize::MAX))?.chunks(PAGE) {
        journal.run(|transaction| {
            let mut is_pruned = false;
            for session in sessions {
                if link_at(transaction, policy, &session.name, session.events)?.length < session.events {
                    return Err(broken(&session.name, session.events));
                }
                is_pruned = is_pruned || transaction.tail(policy, &session.name)?.length > 0;
            }
            if is_pruned && Checkpoint::read(transaction, policy)?.is_none() {
                return Err(StoreError::damaged("the checkpoint of the pruned events is missing").into());
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The session's chain at its entry of that number or, if the ledger lacks that, at the last that was pruned.
fn link_at(transaction: &mut dyn Transaction, policy: &str, session: &str, sequence: u64) -> Stored<Link> {
    let Some(after) = sequence.checked_sub(1) else { return Ok(Link::default()) };
    match transaction.entries(policy, Page::Session(session, after), 1)?.pop() {
        Some(record) if record.link.length == sequence => Ok(record.link),
        _ => transaction.tail(policy, session),
    }
}

fn broken(session: &str, sequence: u64) -> EngineError {
    LedgerError::Broken { session: session.to_owned(), sequence }.into()
}
