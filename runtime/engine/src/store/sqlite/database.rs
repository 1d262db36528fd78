//! The connection to a SQLite store, and what its errors mean.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, ffi};

use super::deferred::Deferred;
use crate::StoreError;
use crate::error::Stored;

/// Only the thread whose turn it is uses it; the locks let the scopes that it lends out reach it too.
#[derive(Clone)]
pub(super) struct Database(Arc<(Mutex<Line>, Mutex<Deferred>)>);

struct Line {
    connection: Connection,
    /// Why SQLite has rolled the transaction back by itself, as on a full disk. Any further write would be committed
    /// on its own.
    lost: Option<StoreError>,
    /// The position of the transaction's last entry.
    appended: Option<i64>,
}

impl Database {
    pub fn new(connection: Connection) -> Self {
        Self(Arc::new((Mutex::new(Line { connection, lost: None, appended: None }), Mutex::default())))
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn deferred(&self) -> MutexGuard<'_, Deferred> {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) -> Stored<()> {
        self.line().lost = None;
        self.execute("BEGIN IMMEDIATE", [])
    }

    /// Gives the position of the last entry that this added.
    pub fn commit(&self) -> Stored<Option<i64>> {
        self.execute("COMMIT", [])?;
        Ok(self.line().appended.take())
    }

    /// Runs a `ROLLBACK`, of the transaction or to a savepoint.
    pub fn undo(&self, sql: &str) -> Stored<()> {
        *self.deferred() = Deferred::default();
        self.line().appended = None;
        self.execute(sql, [])
    }

    pub fn note_appended(&self, position: i64) {
        self.line().appended = Some(position);
    }

    pub fn with<R>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<R>) -> Stored<R> {
        let mut line = self.line();
        line.lost.clone().map_or(Ok(()), Err)?;
        let outcome = work(&line.connection).map_err(|error| explain(&error));
        if let Err(error) = &outcome
            && line.connection.is_autocommit()
        {
            line.lost = Some(error.clone());
        }
        outcome
    }

    pub fn execute(&self, sql: &str, params: impl Params) -> Stored<()> {
        self.with(|connection| connection.prepare_cached(sql)?.execute(params).map(drop))
    }

    pub fn one<R>(&self, sql: &str, params: impl Params) -> Stored<Option<R>>
    where
        R: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        self.with(|connection| connection.prepare_cached(sql)?.query_row(params, |row| R::try_from(row)).optional())
    }

    pub fn all<R>(&self, sql: &str, params: impl Params) -> Stored<Vec<R>>
    where
        R: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        self.with(|connection| connection.prepare_cached(sql)?.query_map(params, |row| R::try_from(row))?.collect())
    }
}

pub(super) fn explain(error: &rusqlite::Error) -> StoreError {
    let cause = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => return StoreError::Locked,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => return StoreError::damaged(error),
        Some(ErrorCode::DiskFull) => "the disk is full",
        Some(ErrorCode::SystemIoFailure) => "the disk is full or failing",
        Some(ErrorCode::ReadOnly) => "its files or their folder are read-only",
        // Only the ledger has a key that an event could repeat.
        _ if error.sqlite_error().is_some_and(|error| error.extended_code.get() == ffi::SQLITE_CONSTRAINT_UNIQUE) => {
            return StoreError::damaged("the ledger goes on past the end of a session's chain");
        }
        _ => &error.to_string(),
    };
    StoreError::Failed(cause.to_owned())
}
