//! The tables of a SQLite store, and the queries on its ledger, layouts and notes.

use aura_contract::{Decimal, Text};
use rusqlite::Params;

use super::database::Database;
use super::deferred::{Change, Latest};
use super::rows::ScopeRows;
use crate::desk::{Desk, SWEPT, Shelf};
use crate::error::Stored;
use crate::state::{RUNNING_SPACE, Scope};
use crate::store::journal::{self, Layout, Link, PAGE_BYTES, Page, Record, Transaction, UsedTool};
use crate::{SessionSummary, StoreError};

/// `state` keeps its keys in an index of their own, because a search through a table without row ids reads the whole of
/// each large row that it passes.
pub(super) const SCHEMA: &str = "
    CREATE TABLE ledger (
        position INTEGER PRIMARY KEY AUTOINCREMENT, policy TEXT NOT NULL, session TEXT NOT NULL,
        sequence INTEGER NOT NULL, at TEXT NOT NULL, hash BLOB NOT NULL, entry TEXT NOT NULL,
        UNIQUE (policy, session, sequence));
    CREATE TABLE sessions (
        policy TEXT, session TEXT, length INTEGER NOT NULL, hash BLOB NOT NULL, position INTEGER NOT NULL,
        at TEXT NOT NULL, pruned INTEGER NOT NULL DEFAULT 0, pruned_hash BLOB NOT NULL DEFAULT x'',
        PRIMARY KEY (policy, session)) WITHOUT ROWID;
    CREATE TABLE used_tools (
        policy TEXT, tool TEXT, declared INTEGER, PRIMARY KEY (policy, tool, declared)) WITHOUT ROWID;
    CREATE TABLE layouts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, policy TEXT NOT NULL, digest BLOB NOT NULL, cursor INTEGER NOT NULL,
        UNIQUE (policy, digest));
    CREATE TABLE state (
        layout INTEGER NOT NULL, scope TEXT NOT NULL, space INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
        UNIQUE (layout, scope, space, key));
    CREATE INDEX running_calls ON state (layout, scope) WHERE space = 2;
    CREATE TABLE deferred (number INTEGER PRIMARY KEY, changes BLOB NOT NULL);
    CREATE TABLE notes (
        shelf INTEGER NOT NULL, key TEXT NOT NULL, expires INTEGER NOT NULL, value TEXT NOT NULL, UNIQUE (shelf, key));
    CREATE INDEX expiries ON notes (shelf, expires);";

/// A layout's cursor moves past other policies' entries once there are this many, which each search would read again.
const PASSED_ENTRIES: i64 = 1000;

const _: () = assert!(RUNNING_SPACE == 2, "the index `running_calls` spells this number");

/// A hash of the wrong length is read as one that no entry has, so that verifying names the entry.
fn link(length: i64, hash: &[u8]) -> Link {
    Link { length: length.cast_unsigned(), hash: hash.try_into().unwrap_or_default() }
}

/// As SQLite takes a count or a position. One past its range is as good as no limit.
fn number(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn time(text: &str) -> Stored<Decimal> {
    Decimal::parse(text).map_err(StoreError::damaged)
}

impl Database {
    fn records(&self, clauses: &str, params: impl Params) -> Stored<Vec<Record>> {
        let sql = format!("SELECT position, sequence, CAST(hash AS BLOB), CAST(entry AS BLOB) FROM ledger {clauses}");
        self.with(|connection| {
            let (mut statement, mut page, mut bytes) = (connection.prepare_cached(&sql)?, Vec::new(), 0);
            let mut rows = statement.query(params)?;
            while bytes < PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let (position, sequence, hash, json): (i64, i64, Vec<u8>, Vec<u8>) = row.try_into()?;
                bytes += json.len();
                page.push(Record { position: position.cast_unsigned(), link: link(sequence, &hash), json });
            }
            Ok(page)
        })
    }

    fn link(&self, sql: &str, policy: &str, session: &str) -> Stored<Link> {
        Ok(self
            .one::<(i64, Vec<u8>)>(sql, (policy, session))?
            .map(|(length, hash)| link(length, &hash))
            .unwrap_or_default())
    }

    fn layouts_where(&self, policy: &Text, sql: &str, params: impl Params) -> Stored<Vec<Layout>> {
        Ok(self.all(sql, params)?.into_iter().map(|(id,)| Layout { policy: policy.clone(), id }).collect())
    }
}

impl Desk for Database {
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>> {
        Ok(self.one("SELECT value FROM notes WHERE shelf = ? AND key = ?", (shelf as u8, key))?.map(|(value,)| value))
    }

    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()> {
        self.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", (shelf as u8, key, expires, value))
    }

    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>> {
        let sql = "SELECT value FROM notes WHERE shelf = ? AND expires > ? ORDER BY expires DESC LIMIT ?";
        Ok(self.all(sql, (shelf as u8, expiring_after, number(limit)))?.into_iter().map(|(value,)| value).collect())
    }

    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()> {
        let sql = "DELETE FROM notes WHERE rowid IN (SELECT rowid FROM notes WHERE shelf = ? AND expires < ? LIMIT ?)";
        self.execute(sql, (shelf as u8, now, number(SWEPT)))
    }
}

impl Transaction for Database {
    fn lock_policy(&mut self, _: &str) -> Stored<()> {
        Ok(())
    }

    fn find_layout(&mut self, policy: &Text, digest: &blake3::Hash) -> Stored<Option<Layout>> {
        let sql = "SELECT id FROM layouts WHERE policy = ? AND digest = ?";
        Ok(self.layouts_where(policy, sql, (policy.as_str(), digest.as_slice()))?.pop())
    }

    fn create_layout(&mut self, policy: &Text, digest: &blake3::Hash, like: Option<&Layout>) -> Stored<Layout> {
        let sql = "INSERT INTO layouts (policy, digest, cursor) \
                   VALUES (?, ?, coalesce((SELECT cursor FROM layouts WHERE id = ?), 0))";
        self.execute(sql, (policy.as_str(), digest.as_slice(), like.map(|like| like.id)))?;
        Ok(Layout { policy: policy.clone(), id: self.with(|connection| Ok(connection.last_insert_rowid()))? })
    }

    fn layouts(&mut self, policy: &Text) -> Stored<Vec<Layout>> {
        self.layouts_where(
            policy,
            "SELECT id FROM layouts WHERE policy = ? ORDER BY cursor DESC, id DESC",
            [policy.as_str()],
        )
    }

    fn drop_layout(&mut self, layout: &Layout) -> Stored<()> {
        self.settle()?;
        self.execute("DELETE FROM state WHERE layout = ?", [layout.id])?;
        self.execute("DELETE FROM layouts WHERE id = ?", [layout.id])
    }

    fn missed(&mut self, layout: &Layout, limit: usize) -> Stored<Option<Vec<Record>>> {
        let sql = "SELECT cursor, coalesce((SELECT max(position) FROM ledger), 0) FROM layouts WHERE id = ?";
        let Some((cursor, end)) = self.one::<(i64, i64)>(sql, [layout.id])? else { return Ok(None) };
        if cursor >= end {
            return Ok(Some(Vec::new()));
        }
        let missed = self.entries(&layout.policy, Page::After(cursor.cast_unsigned()), limit)?;
        if missed.is_empty() && end - cursor >= PASSED_ENTRIES {
            self.advance(layout, end.cast_unsigned())?;
        }
        Ok(Some(missed))
    }

    fn advance(&mut self, layout: &Layout, position: u64) -> Stored<()> {
        self.execute("UPDATE layouts SET cursor = ? WHERE id = ?", (number(position), layout.id))
    }

    fn running_calls(&mut self, layout: &Layout) -> Stored<Vec<(String, Decimal)>> {
        self.settle()?;
        let sql = "SELECT scope, substr(value, 1, ?) FROM state INDEXED BY running_calls \
                   WHERE layout = ? AND space = 2";
        let rows = self.all::<(String, Vec<u8>)>(sql, (journal::START_BYTES, layout.id))?.into_iter();
        rows.map(|(scope, row)| Ok((scope.get(1..).unwrap_or_default().to_owned(), journal::start_of_call(&row)?)))
            .collect()
    }

    /// Only a batch defers. A process that takes one event at a time is often not the next to write.
    fn reserve(&mut self, _: &Layout, _: &[&str]) -> Stored<()> {
        self.deferred().is_on = true;
        Ok(())
    }

    fn take_scope(&mut self, layout: &Layout, session: Option<&str>) -> Stored<Box<Scope>> {
        let scope = session.map(|session| ["/", session].into_iter().collect()).unwrap_or_default();
        Scope::load(Box::new(ScopeRows { database: self.clone(), layout: layout.id, scope }))
    }

    fn clock(&mut self) -> Stored<Option<Decimal>> {
        let at = self.one::<(String,)>("SELECT at FROM ledger ORDER BY position DESC LIMIT 1", [])?;
        at.map(|(at,)| time(&at)).transpose()
    }

    fn append(&mut self, layout: &Layout, session: &str, at: Decimal, link: Link, json: String) -> Stored<()> {
        let (policy, length, hash, at) =
            (layout.policy.as_str(), number(link.length), link.hash.as_slice(), at.to_string());
        let sql = "INSERT INTO ledger (policy, session, sequence, at, hash, entry) VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(sql, (policy, session, length, &at, hash, json))?;
        let position = self.with(|connection| Ok(connection.last_insert_rowid()))?;
        self.advance(layout, position.cast_unsigned())?;
        self.note_appended(position);
        let latest = Latest { length, hash: link.hash, position, at };
        self.change(Change::Session((layout.policy.clone(), Text::new(session)), latest))
    }

    fn head(&mut self, policy: &str, session: &str) -> Stored<Link> {
        if let Some(latest) = self.deferred().sessions.get(&(Text::new(policy), Text::new(session))) {
            return Ok(link(latest.length, &latest.hash));
        }
        self.link("SELECT length, CAST(hash AS BLOB) FROM sessions WHERE policy = ? AND session = ?", policy, session)
    }

    fn tail(&mut self, policy: &str, session: &str) -> Stored<Link> {
        self.link(
            "SELECT pruned, CAST(pruned_hash AS BLOB) FROM sessions WHERE policy = ? AND session = ?",
            policy,
            session,
        )
    }

    fn entries(&mut self, policy: &str, page: Page<'_>, limit: usize) -> Stored<Vec<Record>> {
        // A `+` keeps the search on the positions, and off the index by policy.
        match page {
            Page::After(after) => self.records(
                "WHERE +policy = ? AND position > ? ORDER BY position LIMIT ?",
                (policy, number(after), number(limit)),
            ),
            Page::Latest(after) => self.records(
                "WHERE +policy = ? AND position > ? ORDER BY position DESC LIMIT ?",
                (policy, number(after), number(limit)),
            ),
            Page::Session(session, after) => {
                let clauses = "WHERE policy = ? AND session = ? AND sequence > ? ORDER BY sequence LIMIT ?";
                self.records(clauses, (policy, session, number(after), number(limit)))
            }
        }
    }

    fn chains(&mut self) -> Stored<Vec<(String, String)>> {
        self.settle()?;
        self.all("SELECT policy, session FROM sessions UNION SELECT policy, session FROM ledger ORDER BY 1, 2", [])
    }

    fn sessions(&mut self, policy: Option<&str>, skip: usize, limit: usize) -> Stored<Vec<SessionSummary>> {
        self.settle()?;
        let sql = "SELECT policy, session, length, at FROM sessions WHERE ?1 IS NULL OR policy = ?1 \
                   ORDER BY position DESC LIMIT ?2 OFFSET ?3";
        let rows = self.all::<(String, String, i64, String)>(sql, (policy, number(limit), number(skip)))?.into_iter();
        rows.map(|(policy, name, events, at)| {
            Ok(SessionSummary { policy, name, events: events.cast_unsigned(), latest_at: time(&at)? })
        })
        .collect()
    }

    fn prune(&mut self, policy: &Text, first: u64, last: u64) -> Stored<()> {
        self.settle()?;
        let params = (policy.as_str(), number(first), number(last));
        // Beside `max`, a bare column comes from the row that has the maximum.
        let sql = "UPDATE sessions SET (pruned, pruned_hash) = (last.sequence, last.hash) \
                   FROM (SELECT session, max(sequence) AS sequence, hash FROM ledger \
                         WHERE +policy = ?1 AND position BETWEEN ?2 AND ?3 GROUP BY +session) AS last \
                   WHERE sessions.policy = ?1 AND sessions.session = last.session";
        self.execute(sql, params)?;
        self.execute("DELETE FROM ledger WHERE +policy = ? AND position BETWEEN ? AND ?", params)?;
        let behind = self.layouts_where(policy, "SELECT id FROM layouts WHERE policy = ?1 AND cursor < ?3", params)?;
        behind.iter().try_for_each(|layout| self.drop_layout(layout))
    }

    fn used_tools(&mut self, policy: &Text) -> Stored<Vec<UsedTool>> {
        let sql = "SELECT tool, declared FROM used_tools WHERE policy = ? ORDER BY 1, 2";
        let rows = self.all::<(String, bool)>(sql, [policy.as_str()])?;
        Ok(rows.into_iter().map(|(tool, declared)| (tool.into(), declared)).collect())
    }

    fn set_used(&mut self, policy: &Text, (tool, declared): &UsedTool, is_used: bool) -> Stored<()> {
        let sql = if is_used {
            "INSERT OR IGNORE INTO used_tools VALUES (?, ?, ?)"
        } else {
            "DELETE FROM used_tools WHERE policy = ? AND tool = ? AND declared = ?"
        };
        self.execute(sql, (policy.as_str(), tool.as_str(), declared))
    }
}
