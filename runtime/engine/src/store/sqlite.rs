//! The SQLite store, and how concurrent events share a synced commit.
//!
//! Threads take turns on one connection. Each adds its work to the open transaction, or undoes it. The last in line
//! commits for all of them, and none answers before that. Whoever arrives during the sync makes up the next batch.

mod database;
mod deferred;
mod file;
mod rows;
mod tables;
mod witness;

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use self::database::Database;
use self::witness::Witness;
use super::journal::{Journal, Transaction};
use crate::StoreError;
use crate::error::Stored;

/// A batch this old is committed even if threads are waiting, which bounds latency and lets other processes in.
const LONGEST_BATCH: Duration = Duration::from_millis(5);

pub(super) struct Sqlite {
    database: Database,
    /// A temporary store has none.
    witness: Option<Witness>,
    /// Whoever holds this has the connection.
    batch: Mutex<Option<Batch>>,
    /// The threads that are waiting for `batch`.
    waiting: AtomicUsize,
    /// How often the wait for another process's lock has run out.
    lockouts: AtomicUsize,
    closes_lightly: AtomicBool,
}

/// The open transaction.
struct Batch {
    opened: Instant,
    committed: Arc<OnceLock<Stored<()>>>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Stored<Self> {
        file::open(path).map(|(connection, witness)| Self::new(Database::new(connection), Some(witness)))
    }

    pub fn temporary() -> Stored<Self> {
        let connection = file::temporary().map_err(|error| database::explain(&error))?;
        Ok(Self::new(Database::new(connection), None))
    }

    fn new(database: Database, witness: Option<Witness>) -> Self {
        let (batch, waiting, lockouts, closes_lightly) = Default::default();
        Self { database, witness, batch, waiting, lockouts, closes_lightly }
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        if *self.closes_lightly.get_mut() {
            // If this fails, the store is closed in the usual way.
            _ = self.database.with(file::keep_short_log);
        }
    }
}

impl Journal for Sqlite {
    fn transact(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()> {
        let lockouts = self.lockouts.load(Ordering::Relaxed);
        self.waiting.fetch_add(1, Ordering::SeqCst);
        // A turn that ends in a panic has rolled back, so the lock's poison says nothing.
        let mut batch = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiting.fetch_sub(1, Ordering::SeqCst);
        let is_first = batch.is_none();
        let committed = match &*batch {
            Some(open) => Arc::clone(&open.committed),
            None => {
                self.begin(lockouts)?;
                Arc::clone(&batch.insert(Batch { opened: Instant::now(), committed: Arc::default() }).committed)
            }
        };
        let interrupted = Err(StoreError::Failed("an event was interrupted".to_owned()));
        let mut turn = Turn { store: self, batch: &mut batch, outcome: interrupted };
        turn.outcome = if is_first { self.alone(work) } else { self.in_savepoint(work) };
        drop(turn);
        drop(batch);
        committed.wait().clone()
    }

    fn lanes(&self) -> usize {
        usize::from(!self.is_in_memory())
    }

    fn is_in_memory(&self) -> bool {
        self.witness.is_none()
    }

    fn is_read_only(&self) -> bool {
        self.witness.as_ref().is_some_and(Witness::is_read_only)
    }

    fn close_lightly(&self) {
        self.closes_lightly.store(true, Ordering::Relaxed);
    }
}

impl Sqlite {
    /// Threads that stood in line behind a wait that ran out give up with it, rather than each wait as long in turn.
    fn begin(&self, lockouts_on_arrival: usize) -> Stored<()> {
        if self.lockouts.load(Ordering::Relaxed) != lockouts_on_arrival {
            return Err(StoreError::Locked);
        }
        let begun = self.database.begin();
        if matches!(begun, Err(StoreError::Locked)) {
            self.lockouts.fetch_add(1, Ordering::Relaxed);
        }
        begun
    }

    fn commit(&self) -> Stored<()> {
        self.witness.as_ref().map_or(Ok(()), Witness::check_files)?;
        if let (Some(position), Some(witness)) = (self.database.commit()?, &self.witness) {
            witness.mark(position);
        }
        Ok(())
    }

    /// A savepoint copies each page that changes. The first in a batch needs none: it can give up the whole transaction.
    fn alone(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()> {
        if self.run(work)? { Ok(()) } else { Err(StoreError::Failed("it was undone".to_owned())) }
    }

    /// Whether the work is wanted.
    fn run(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<bool> {
        self.database.begin_work()?;
        let is_wanted = work(&mut self.database.clone());
        if is_wanted {
            self.database.end_work()?;
        }
        Ok(is_wanted)
    }

    /// Fails only if the whole transaction is lost.
    fn in_savepoint(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()> {
        self.database.execute("SAVEPOINT event", [])?;
        if !self.run(work)? {
            self.database.undo("ROLLBACK TO event")?;
        }
        self.database.execute("RELEASE event", [])
    }
}

/// One thread's part in a batch. However it ends, the batch is finished or left to a thread that is sure to come.
struct Turn<'a> {
    store: &'a Sqlite,
    batch: &'a mut Option<Batch>,
    outcome: Stored<()>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let is_followed = self.outcome.is_ok() && self.store.waiting.load(Ordering::SeqCst) > 0;
        let Some(batch) = self.batch.take_if(|batch| !is_followed || batch.opened.elapsed() > LONGEST_BATCH) else {
            return;
        };
        let outcome = self.outcome.clone().and_then(|()| self.store.commit());
        if outcome.is_err() {
            // This fails if SQLite has rolled back already.
            _ = self.store.database.undo("ROLLBACK");
        }
        batch.committed.get_or_init(|| outcome);
    }
}
