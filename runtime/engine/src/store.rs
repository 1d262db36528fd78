//! Where state lives. A store without a ledger is a set of locked scopes; any other is a [`Journal`].

pub(crate) mod journal;
pub(crate) mod memory;
mod postgres;
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;

pub(crate) use self::journal::Journal;
use self::memory::Memory;
use self::postgres::Postgres;
use self::sqlite::Sqlite;
use crate::StoreError;
use crate::desk::{Desk, Shelf};

/// The sessions of any number of policies, each under its policy's name. Clones are the same store.
#[derive(Clone)]
pub struct Store(pub(crate) Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    Memory(Arc<Memory>),
    Journal(Arc<dyn Journal>),
}

impl Store {
    /// A store that lasts as long as the process, and keeps no ledger. This is the fastest kind.
    pub fn memory() -> Self {
        Self(Backend::Memory(Arc::default()))
    }

    /// A store that lasts as long as the process, and keeps a ledger. Its events are serial. Past a few megabytes it
    /// goes on in a private temporary file that has no name.
    pub fn temporary() -> Result<Self, StoreError> {
        Ok(Self(Backend::Journal(Arc::new(Sqlite::temporary()?))))
    }

    /// The SQLite store in this file, which is created if need be. Several processes may share it, and every event is
    /// synced to disk before it is answered. The file, and any folder made for it, is private to the user.
    pub fn file(path: &Path) -> Result<Self, StoreError> {
        Ok(Self(Backend::Journal(Arc::new(Sqlite::open(path)?))))
    }

    /// The store at an address as users write it: `memory`, a file path, or a PostgreSQL URL as libpq spells it. A URL
    /// without a password takes that in `PGPASSWORD`.
    pub fn open(address: &str) -> Result<Self, StoreError> {
        match address.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self(Backend::Journal(Arc::new(Postgres::open(address)?)))),
            // The rest of a URL may hold a password, so it stays out of the message.
            Some((scheme, _)) if !scheme.contains('/') => Err(StoreError::Unsupported(scheme.to_owned())),
            _ if address == "memory" => Ok(Self::memory()),
            // As a file, each of these would be another store in every working folder, with budgets of its own.
            _ if address.starts_with("~/") => {
                Err(StoreError::Misspelt("only a shell expands `~`; give the whole path"))
            }
            _ if address == ":memory:" => Err(StoreError::Misspelt("write `memory`")),
            _ if is_meant_for_postgres(address) => Err(StoreError::Misspelt("write `postgres://USER@HOST/DATABASE`")),
            _ => Self::file(Path::new(address)),
        }
    }

    /// The file of the default store, in the user's state folder.
    pub fn default_path() -> Result<PathBuf, StoreError> {
        let folders = etcetera::choose_base_strategy().map_err(|_| StoreError::NoHome)?;
        Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("aura").join("store.db"))
    }

    /// Whether it lasts only as long as the process.
    pub fn is_in_memory(&self) -> bool {
        self.journal().is_none_or(Journal::is_in_memory)
    }

    /// How many calls of [`crate::Engine::decide_together`] are worth having under way at once. It is 0 in memory,
    /// where there is no commit to share.
    pub fn lanes(&self) -> usize {
        self.journal().map_or(0, Journal::lanes)
    }

    /// For a process that takes one event and ends. Closing a SQLite store then leaves its write-ahead log beside the
    /// file while that is short, and so saves syncing both again. Every event is as durable as before.
    pub fn close_lightly(&self) {
        self.journal().into_iter().for_each(Journal::close_lightly);
    }

    /// Checks that the store answers.
    pub fn ping(&self) -> Result<(), StoreError> {
        self.at_desk(|desk| desk.notes(Shelf::Answers, i64::MAX, 1).map(drop))
    }

    /// Works on the store's notes, as one transaction.
    pub(crate) fn at_desk<R, E: From<StoreError>>(
        &self,
        work: impl FnOnce(&mut dyn Desk) -> Result<R, E>,
    ) -> Result<R, E> {
        match &self.0 {
            Backend::Memory(memory) => work(&mut *memory.desk.lock().map_err(StoreError::from)?),
            Backend::Journal(journal) => journal.run(|transaction| work(transaction)),
        }
    }

    pub(crate) fn journal(&self) -> Option<&dyn Journal> {
        match &self.0 {
            Backend::Memory(_) => None,
            Backend::Journal(journal) => Some(&**journal),
        }
    }
}

/// Where a store in memory puts what it has no room for. `/tmp` is often in memory itself.
fn temporary_folder() -> PathBuf {
    std::env::var_os("TMPDIR").unwrap_or_else(|| "/var/tmp".into()).into()
}

/// Whether it is a URL that lacks a slash, or a list of a database's settings.
fn is_meant_for_postgres(address: &str) -> bool {
    let beginnings = ["postgres:", "postgresql:", "host=", "dbname=", "user="];
    address.split([' ', ';']).any(|word| beginnings.iter().any(|start| word.to_ascii_lowercase().starts_with(start)))
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Store").field("ledger", &self.journal().is_some()).finish()
    }
}
