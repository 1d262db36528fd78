//! The ledger: every event with every input of its decision and what came of it, hash-chained per session.
//!
//! It holds arguments and results as they were sent, secrets included. An entry is stored as JSON, and its hash is
//! BLAKE3 of the previous entry's hash (zeros for the first) followed by that JSON.

use std::borrow::Cow;

use aura_contract::event::Mode;
use aura_contract::probe::Answer;
use aura_contract::{Decimal, EventKind, Text, Verdict};
use serde::{Deserialize, Serialize};

use crate::error::Stored;
use crate::store::Journal;
use crate::store::journal::{Link, Page};
use crate::{ApprovalState, SessionSummary, Store, StoreError, UnseenCall};

/// How many entries are read in one transaction, so that a reader never holds up events for long.
pub(crate) const PAGE: usize = 256;

/// One entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// The policy's name.
    pub policy: Cow<'a, str>,
    /// The session's name.
    pub session: Cow<'a, str>,
    /// Its place in the session, from 1.
    pub sequence: u64,
    /// The clock, in seconds since 1970.
    pub at: Decimal,
    /// What happened.
    pub input: Input<'a>,
    /// For a result that reached the model unchecked, where it came from. A later version may give that more labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unseen: Option<UnseenCall<'a>>,
    /// Who owns the call, if it started.
    pub owner: Option<Cow<'a, str>>,
    /// Whether a person had approved it.
    pub approved: bool,
    /// For an `ask`, who was asked and what they had said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Consent>,
    /// Whether its verdict was obeyed.
    pub mode: Mode,
    /// How many calls the session was allowed to run at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_running: Option<usize>,
    /// What it saw of the machine, if its tool ran there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub links: Option<crate::Links>,
    /// What probes answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<Answer>,
    /// The digest of the contract that decided.
    pub contract: Cow<'a, str>,
    /// That contract's semantics version.
    pub semantics: u32,
    /// What came of it.
    pub outcome: Outcome,
}

/// A person's part in a decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    /// The approval's id. There is none if the harness asked the person itself.
    pub id: Option<String>,
    /// How the approval stood after the event.
    pub state: ApprovalState,
}

/// What an entry records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input<'a> {
    /// An event. One that was denied for its size is kept without its arguments or value.
    Event(#[serde(with = "StoredEvent")] EventKind<'a>),
    /// An operator started the session over.
    Reset,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "EventKind", rename_all = "snake_case")]
enum StoredEvent<'a> {
    Open { context: Cow<'a, str>, cwd: Option<Cow<'a, str>> },
    User { text: Cow<'a, str> },
    Call { id: Cow<'a, str>, tool: Cow<'a, str>, args: Cow<'a, str>, cwd: Option<Cow<'a, str>> },
    Result { id: Cow<'a, str>, value: Cow<'a, str>, error: bool },
    Cancel { id: Cow<'a, str> },
    End,
}

/// What came of an entry's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The verdict, if there was a decision.
    pub verdict: Option<Verdict>,
    /// The rules behind it.
    pub rules: Vec<String>,
    /// For a result, the tool that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<Text>,
    /// What became of the call.
    pub fate: Fate,
    /// The labels that it brought, also those that the session held already.
    pub gained: Vec<Text>,
    /// The labels that the session lost.
    pub cleared: Vec<Text>,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// No call started or finished.
    #[default]
    Nothing,
    /// The call or `end` started.
    Started,
    /// Its result reached the model.
    Delivered,
    /// Its tool's error reached the model.
    Errored,
    /// Its result or error did not reach the model.
    Withheld,
    /// It was cancelled.
    Cancelled,
    /// The session, which had had events, started over.
    StartedOver,
}

/// A session whose chain is whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verified {
    /// How many entries were checked.
    pub entries: u64,
    /// How many came before those, and have been pruned.
    pub pruned: u64,
    /// The last entry's hash, in hexadecimal. Whoever can write the store can rebuild a whole chain, so keep this
    /// elsewhere to tell.
    pub head: String,
}

/// A ledger cannot be read, or is not as it was written.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The chain breaks here.
    #[error("entry {sequence} of session `{}` is missing or has been altered", .session.escape_debug())]
    Broken {
        /// The session's name.
        session: String,
        /// The first entry that is wrong.
        sequence: u64,
    },
}

/// Reads a store's ledger.
#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub(crate) &'a dyn Journal);

impl Store {
    /// The store's ledger, unless it keeps none.
    pub fn ledger(&self) -> Result<Ledger<'_>, StoreError> {
        self.journal().map(Ledger).ok_or(StoreError::NoLedger)
    }
}

impl Ledger<'_> {
    /// The policy and name of every session, sorted.
    pub fn chains(&self) -> Result<Vec<(String, String)>, StoreError> {
        self.0.run(|transaction| transaction.chains())
    }

    /// A page of the sessions of one policy or of all, those with the latest entries first.
    pub fn sessions(&self, policy: Option<&str>, skip: usize, limit: usize) -> Result<Vec<SessionSummary>, StoreError> {
        self.0.run(|transaction| transaction.sessions(policy, skip, limit))
    }

    /// The last of the policy's entries after the position `after`, oldest first, each with its position.
    pub fn recent(&self, policy: &str, after: u64, limit: usize) -> Result<Vec<(u64, Entry<'static>)>, StoreError> {
        let mut entries = self.page(policy, Page::Latest(after), limit)?;
        entries.reverse();
        Ok(entries)
    }

    /// The first of the policy's entries after the position `after`, each with its position. A page of large entries
    /// may be short; only the last is empty.
    pub fn following(&self, policy: &str, after: u64, limit: usize) -> Result<Vec<(u64, Entry<'static>)>, StoreError> {
        self.page(policy, Page::After(after), limit)
    }

    /// The first of the session's entries whose sequence numbers are above `after`.
    pub fn entries(
        &self,
        policy: &str,
        session: &str,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Entry<'static>>, StoreError> {
        Ok(self.page(policy, Page::Session(session, after), limit)?.into_iter().map(|(_, entry)| entry).collect())
    }

    fn page(&self, policy: &str, page: Page<'_>, limit: usize) -> Stored<Vec<(u64, Entry<'static>)>> {
        let records = self.0.run(|transaction| transaction.entries(policy, page, limit))?;
        records.iter().map(|record| Ok((record.position, parse(&record.json)?))).collect()
    }

    /// Checks a session's chain, from the first entry that has not been pruned to the last.
    pub fn verify(&self, policy: &str, session: &str) -> Result<Verified, LedgerError> {
        let (mut link, mut entries) = (Link::default(), 0);
        let broken = |sequence| LedgerError::Broken { session: session.to_owned(), sequence };
        loop {
            let (tail, page, head) = self.0.run(|transaction| -> Stored<_> {
                transaction.lock_policy(policy)?;
                let page = transaction.entries(policy, Page::Session(session, link.length), PAGE)?;
                Ok((transaction.tail(policy, session)?, page, transaction.head(policy, session)?))
            })?;
            if tail.length > link.length {
                (link, entries) = (tail, 0);
            }
            if page.is_empty() && link == head {
                return Ok(Verified {
                    entries,
                    pruned: link.length - entries,
                    head: blake3::Hash::from(link.hash).to_string(),
                });
            }
            if page.is_empty() {
                return Err(broken(if link.length == head.length {
                    link.length
                } else {
                    link.length.min(head.length) + 1
                }));
            }
            for record in page {
                link = link.extend(&record.json);
                let belongs = |entry: Entry<'_>| entry.policy == policy && entry.session == session;
                if record.link != link || !parse(&record.json).is_ok_and(belongs) {
                    return Err(broken(link.length));
                }
                entries += 1;
            }
        }
    }
}

/// The error says nothing of the text, which may hold secrets.
pub(crate) fn parse(json: &[u8]) -> Stored<Entry<'static>> {
    serde_json::from_slice(json).map_err(|_| StoreError::damaged("an entry of the ledger cannot be read"))
}
