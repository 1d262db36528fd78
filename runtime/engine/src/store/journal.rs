//! What the engine asks of a store that keeps a ledger.
//!
//! The ledger is the truth. State is derived from it, separately for each layout of a policy's state, and each layout
//! has a cursor that says how much of the ledger it has taken in.
//!
//! An event's transaction runs, in this order: `missed`, `take_scope` of its session and perhaps of what sessions
//! share, `head`, reads and writes of rows and notes, `set_used` and `append`. A batch of events has
//! `reserve` after `missed`, and then the rest for each in turn.
//!
//! A store may run transactions in parallel as long as the outcome is serial. Events of the layout that appended last
//! have missed nothing, so they need only the locks of their scopes. Any other layout must first wait for all of the
//! policy's transactions, as [`Transaction::lock_policy`] does, so that no entry can appear behind its cursor.

use aura_contract::{Decimal, Text};

use crate::desk::Desk;
use crate::error::Stored;
use crate::state::Scope;
use crate::{SessionSummary, StoreError};

/// A page of entries ends early once it has this many bytes.
pub(crate) const PAGE_BYTES: usize = 16 << 20;

/// A store with a ledger.
pub(crate) trait Journal: Send + Sync {
    /// Runs `work` once, serially with all other work on the same state. If it gives `true`, its changes are durable by
    /// the time this succeeds; if it gives `false`, or this fails, there are none.
    fn transact(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()>;

    /// How many batches of events are worth having under way at once. With none, events are not batched.
    fn lanes(&self) -> usize;

    /// Whether it was opened for reading alone, as an archived copy is.
    fn is_read_only(&self) -> bool {
        false
    }

    /// See [`crate::Store::close_lightly`].
    fn close_lightly(&self) {}

    /// Whether it lasts only as long as the process.
    fn is_in_memory(&self) -> bool {
        false
    }
}

impl dyn Journal + '_ {
    /// Runs `work` as one transaction.
    pub fn run<R, E: From<StoreError>>(&self, work: impl FnOnce(&mut dyn Transaction) -> Result<R, E>) -> Result<R, E> {
        let (mut work, mut outcome) = (Some(work), None);
        let committed = self.transact(&mut |transaction| {
            outcome = work.take().map(|work| work(transaction));
            matches!(outcome, Some(Ok(_)))
        });
        match outcome {
            Some(Ok(answer)) => Ok(committed.map(|()| answer)?),
            Some(Err(error)) => Err(error),
            None => Err(committed.err().unwrap_or_else(|| StoreError::Failed("no transaction ran".to_owned())).into()),
        }
    }
}

/// One policy's state in one layout.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Layout {
    pub policy: Text,
    /// Never used again once the layout is dropped.
    pub id: i64,
}

/// A tool that has been called, and whether a node named it outright.
pub(crate) type UsedTool = (Text, bool);

/// A point in a session's chain.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub length: u64,
    pub hash: [u8; blake3::OUT_LEN],
}

impl Link {
    pub fn extend(self, json: &[u8]) -> Self {
        Self { length: self.length + 1, hash: blake3::Hasher::new().update(&self.hash).update(json).finalize().into() }
    }
}

/// An entry as it is stored.
#[derive(Clone)]
pub(crate) struct Record {
    /// Above 0, and above that of every earlier entry that it could depend on. Never used twice.
    pub position: u64,
    pub link: Link,
    pub json: Vec<u8>,
}

/// Which of a policy's entries to read.
#[derive(Clone, Copy)]
pub(crate) enum Page<'a> {
    /// The first of those after this position, oldest first.
    After(u64),
    /// The last of those after this position, latest first.
    Latest(u64),
    /// The first of the session's after this sequence number, oldest first.
    Session(&'a str, u64),
}

/// The reads and writes of one transaction.
pub(crate) trait Transaction: Desk {
    /// Waits for the policy's other transactions, and keeps them out until this one ends.
    fn lock_policy(&mut self, policy: &str) -> Stored<()>;
    fn find_layout(&mut self, policy: &Text, digest: &blake3::Hash) -> Stored<Option<Layout>>;
    /// A layout with no state, whose cursor is where that of `like` is, or else at the start.
    fn create_layout(&mut self, policy: &Text, digest: &blake3::Hash, like: Option<&Layout>) -> Stored<Layout>;
    /// The policy's layouts, those that have taken in most first.
    fn layouts(&mut self, policy: &Text) -> Stored<Vec<Layout>>;
    /// Drops the layout and its state.
    fn drop_layout(&mut self, layout: &Layout) -> Stored<()>;

    /// The first entries, up to `limit`, that the layout has not taken in; `None` if the layout has been dropped.
    fn missed(&mut self, layout: &Layout, limit: usize) -> Stored<Option<Vec<Record>>>;
    /// The layout has taken in the entries up to this position.
    fn advance(&mut self, layout: &Layout, position: u64) -> Stored<()>;
    /// Locks these sessions, in an order that rules out deadlock. Work on several sessions does this before any scope.
    fn reserve(&mut self, layout: &Layout, sessions: &[&str]) -> Stored<()>;
    /// Locks a session's state or, for `None`, the state that sessions share. A session comes first.
    fn take_scope(&mut self, layout: &Layout, session: Option<&str>) -> Stored<Box<Scope>>;
    /// The session and start of each running call, which is a row in the space [`crate::state::RUNNING_SPACE`].
    fn running_calls(&mut self, layout: &Layout) -> Stored<Vec<(String, Decimal)>>;
    /// The time of the latest entry, if that is cheap to know. Each scope also keeps its own clock from running back.
    fn clock(&mut self) -> Stored<Option<Decimal>>;
    /// Adds an entry that the layout has taken in, and that brings the session's chain to `link`.
    fn append(&mut self, layout: &Layout, session: &str, at: Decimal, link: Link, json: String) -> Stored<()>;
    /// Sends the writes that have been put off, so that only the commit is left to fail.
    fn flush(&mut self) -> Stored<()> {
        Ok(())
    }

    /// The end of the session's chain.
    fn head(&mut self, policy: &str, session: &str) -> Stored<Link>;
    /// The last of the session's entries that was pruned.
    fn tail(&mut self, policy: &str, session: &str) -> Stored<Link>;
    /// Up to `limit` entries.
    fn entries(&mut self, policy: &str, page: Page<'_>, limit: usize) -> Stored<Vec<Record>>;
    /// The policy and name of every session that has a head or an entry, sorted.
    fn chains(&mut self) -> Stored<Vec<(String, String)>>;
    /// Sessions of one policy or all, those with the latest entries first.
    fn sessions(&mut self, policy: Option<&str>, skip: usize, limit: usize) -> Stored<Vec<SessionSummary>>;
    /// Deletes the policy's oldest entries, which are at these positions and between, moving their sessions' tails, and
    /// drops the layouts that have not taken them all in.
    fn prune(&mut self, policy: &Text, first: u64, last: u64) -> Stored<()>;

    /// Sorted.
    fn used_tools(&mut self, policy: &Text) -> Stored<Vec<UsedTool>>;
    fn set_used(&mut self, policy: &Text, tool: &UsedTool, is_used: bool) -> Stored<()>;
}

/// A running call's row begins with its start, in at most this many bytes. The rest may be as large as its arguments.
pub(crate) const START_BYTES: i32 = 19;

/// The start of the call whose row begins so.
pub(crate) fn start_of_call(row: &[u8]) -> Stored<Decimal> {
    postcard::from_bytes(row).map_err(StoreError::damaged)
}
