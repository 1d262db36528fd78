//! Changes of state that are committed, but not yet in their tables.
//!
//! An event changes a few rows, each on a page of its own, and a commit writes whole pages. So a batch commits all its
//! changes of `state` and `sessions` as one row of `deferred`, and the process keeps them at hand. They are *settled*
//! into their tables thousands at a time, when most have overwritten one another or share a page.
//!
//! The store's contents are always those tables with `deferred` on top. What is at hand is only a copy of `deferred`:
//! once another process has written, or anything has been rolled back, it is read again from there.

use std::collections::BTreeMap;

use aura_contract::Text;
use serde::{Deserialize, Serialize};

use super::database::Database;
use crate::StoreError;
use crate::error::Stored;
use crate::state::key::Key;

/// Bounds the memory that the changes take, and how long settling them holds up an event or a restart.
const MOST_BYTES: usize = 512 << 10;

/// A row of `state`: its layout, scope, space and key.
pub(super) type Address = (i64, Text, u64, Key);

/// What a row of `sessions` says of the session's latest entry.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Latest {
    pub length: i64,
    pub hash: [u8; blake3::OUT_LEN],
    pub position: i64,
    pub at: String,
}

/// Part of the store's format.
#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    /// `None` deletes the row.
    Row(Address, Option<Vec<u8>>),
    /// By policy and session.
    Session((Text, Text), Latest),
}

#[derive(Default)]
pub(super) struct Deferred {
    pub rows: BTreeMap<Address, Option<Vec<u8>>>,
    pub sessions: BTreeMap<(Text, Text), Latest>,
    /// Whether the work under way defers its changes.
    pub is_on: bool,
    /// That work's changes, serialised.
    unlogged: Vec<u8>,
    /// The bytes in `deferred`.
    logged: usize,
    /// SQLite's count of others' commits, for as long as this is a true copy.
    version: Option<i64>,
}

impl Deferred {
    fn note(&mut self, change: Change) {
        match change {
            Change::Row(address, value) => _ = self.rows.insert(address, value),
            Change::Session(session, latest) => _ = self.sessions.insert(session, latest),
        }
    }
}

impl Database {
    /// Comes before each piece of work, inside its transaction.
    pub fn begin_work(&self) -> Stored<()> {
        let version = self.one::<(i64,)>("PRAGMA data_version", [])?.map(|(version,)| version);
        let mut deferred = self.deferred();
        if version.is_some() && deferred.version == version {
            return Ok(());
        }
        *deferred = Deferred::default();
        for (changes,) in self.all::<(Vec<u8>,)>("SELECT changes FROM deferred ORDER BY number", [])? {
            let mut rest = changes.as_slice();
            while !rest.is_empty() {
                let change;
                (change, rest) = postcard::take_from_bytes(rest).map_err(StoreError::damaged)?;
                deferred.note(change);
            }
        }
        deferred.version = version;
        drop(deferred);
        // Processes that take turns would otherwise each read a longer list every time.
        self.settle()
    }

    /// Comes after each piece of work that is wanted, before its commit.
    pub fn end_work(&self) -> Stored<()> {
        let mut deferred = self.deferred();
        deferred.is_on = false;
        if deferred.unlogged.is_empty() {
            return Ok(());
        }
        deferred.logged += deferred.unlogged.len();
        if deferred.logged > MOST_BYTES {
            drop(deferred);
            return self.settle();
        }
        self.execute("INSERT INTO deferred (changes) VALUES (?)", [std::mem::take(&mut deferred.unlogged)])
    }

    pub fn change(&self, change: Change) -> Stored<()> {
        let mut deferred = self.deferred();
        if deferred.is_on {
            postcard::to_io(&change, &mut deferred.unlogged).map_err(StoreError::damaged)?;
            deferred.note(change);
            return Ok(());
        }
        drop(deferred);
        self.settle()?;
        match &change {
            Change::Row(address, value) => self.write_row(address, value.as_deref()),
            Change::Session(session, latest) => self.write_session(session, latest),
        }
    }

    /// Brings `state` and `sessions` up to date. Any query of them must come after this, or else look at the copy too.
    pub fn settle(&self) -> Stored<()> {
        let mut deferred = self.deferred();
        if deferred.rows.is_empty() && deferred.sessions.is_empty() {
            return Ok(());
        }
        deferred.rows.iter().try_for_each(|(address, value)| self.write_row(address, value.as_deref()))?;
        deferred.sessions.iter().try_for_each(|(session, latest)| self.write_session(session, latest))?;
        self.execute("DELETE FROM deferred", [])?;
        *deferred = Deferred { is_on: deferred.is_on, version: deferred.version, ..Deferred::default() };
        Ok(())
    }

    fn write_row(&self, (layout, scope, space, key): &Address, value: Option<&[u8]>) -> Stored<()> {
        let (scope, space, key) = (scope.as_str(), space.cast_signed(), key.as_slice());
        let Some(value) = value else {
            let sql = "DELETE FROM state WHERE layout = ? AND scope = ? AND space = ? AND key = ?";
            return self.execute(sql, (layout, scope, space, key));
        };
        let sql = "INSERT INTO state VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
        self.execute(sql, (layout, scope, space, key, value))
    }

    fn write_session(&self, (policy, session): &(Text, Text), latest: &Latest) -> Stored<()> {
        let sql = "INSERT INTO sessions (policy, session, length, hash, position, at) VALUES (?, ?, ?, ?, ?, ?) \
                   ON CONFLICT DO UPDATE SET (length, hash, position, at) = (?3, ?4, ?5, ?6)";
        let Latest { length, hash, position, at } = latest;
        self.execute(sql, (policy.as_str(), session.as_str(), length, hash.as_slice(), position, at))
    }
}
