//! Where a memory store keeps its idle sessions: a temporary SQLite database.
//!
//! Its file is made in a private folder, and both are unlinked at once. So no path leads to it, it goes with the process
//! however that ends, and it is never synced.
//!
//! SQLite's own nameless databases will not do. They put writes off, so on a full disk even a read fails.

use std::error::Error;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Mutex, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension};

use crate::StoreError;
use crate::error::Stored;
use crate::state::{Head, Scope};

/// The journal lets a write that finds the disk full leave the others whole.
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -1024;
    CREATE TABLE idle (
        shard INTEGER NOT NULL, name TEXT NOT NULL, is_busy INTEGER NOT NULL, head BLOB NOT NULL, scope BLOB NOT NULL,
        UNIQUE (shard, name));
    CREATE INDEX busy ON idle (shard) WHERE is_busy;";

/// It is opened when it is first needed. It is locked after a shard, and nothing is locked after it.
#[derive(Default)]
pub(super) struct Attic(Mutex<Option<Connection>>);

/// One shard's part of the attic.
#[derive(Clone, Copy)]
pub(super) struct Corner<'a> {
    attic: &'a Attic,
    shard: i64,
}

impl Attic {
    pub fn corner(&self, shard: usize) -> Corner<'_> {
        Corner { attic: self, shard: shard as i64 }
    }

    fn with<R>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<R>) -> Stored<R> {
        let outcome = match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(connection) => work(connection).map_err(Into::into),
            unopened => open().and_then(|connection| Ok(work(unopened.insert(connection))?)),
        };
        outcome.map_err(|error| StoreError::Failed(format!("the file of idle sessions: {error}")))
    }

    #[cfg(test)]
    pub fn run(&self, sql: &str) {
        self.with(|connection| connection.execute_batch(sql)).unwrap();
    }
}

fn open() -> Result<Connection, Box<dyn Error>> {
    let parent = crate::store::temporary_folder();
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
    let connection = Connection::open(folder.path().join("idle.db"))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch(SCHEMA)?;
    Ok(connection)
}

impl Corner<'_> {
    pub fn put(self, name: &str, scope: &Scope) -> Stored<()> {
        let head = postcard::to_stdvec(&scope.head).map_err(StoreError::damaged)?;
        let whole = postcard::to_stdvec(scope).map_err(StoreError::damaged)?;
        let row = (self.shard, name, scope.head.running > 0, head, whole);
        let sql = "INSERT INTO idle VALUES (?, ?, ?, ?, ?)";
        self.attic.with(|connection| connection.prepare_cached(sql)?.execute(row).map(drop))
    }

    pub fn get(self, name: &str) -> Stored<Option<Box<Scope>>> {
        let sql = "SELECT scope FROM idle WHERE shard = ? AND name = ?";
        let whole: Option<Vec<u8>> = self.attic.with(|connection| {
            connection.prepare_cached(sql)?.query_row((self.shard, name), |row| row.get(0)).optional()
        })?;
        whole.map(|whole| postcard::from_bytes(&whole).map_err(StoreError::damaged)).transpose()
    }

    pub fn remove(self, name: &str) -> Stored<()> {
        let sql = "DELETE FROM idle WHERE shard = ? AND name = ?";
        self.attic.with(|connection| connection.prepare_cached(sql)?.execute((self.shard, name)).map(drop))
    }

    pub fn visit(self, only_busy: bool, mut visit: impl FnMut(&str, &Head)) -> Stored<()> {
        let sql = if only_busy {
            "SELECT name, head FROM idle INDEXED BY busy WHERE shard = ? AND is_busy"
        } else {
            "SELECT name, head FROM idle WHERE shard = ?"
        };
        let rows: Vec<(String, Vec<u8>)> = self.attic.with(|connection| {
            connection.prepare_cached(sql)?.query_map([self.shard], |row| row.try_into())?.collect()
        })?;
        for (name, head) in rows {
            visit(&name, &postcard::from_bytes(&head).map_err(StoreError::damaged)?);
        }
        Ok(())
    }
}
