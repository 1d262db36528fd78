//! The queries on a PostgreSQL store's ledger, layouts, state and notes.

use std::sync::{Arc, Mutex, MutexGuard};

use aura_contract::{Decimal, Text};
use postgres::Row;

use super::connection::{Params, params};
use super::pool::Lease;
use super::rows::address;
use super::work::{Hold, NewEntry, ROWS_AT_ONCE, ScopeId, Work, column, digest, link, lock, number, only};
use crate::desk::{Desk, Shelf};
use crate::error::Stored;
use crate::state::{Rows, Scope};
use crate::store::journal::{self, Layout, Link, PAGE_BYTES, Page, Record, Transaction, UsedTool};
use crate::{SessionSummary, StoreError};

/// The entries that the clauses pick, up to the one that brings their size to `$1`.
macro_rules! page {
    ($clauses:literal, $order:literal) => {
        concat!(
            "SELECT position, sequence, hash, entry FROM (
                 SELECT *, sum(octet_length(entry)) OVER (ORDER BY ",
            $order,
            ") - octet_length(entry) AS before
                 FROM aura.ledger WHERE ",
            $clauses,
            " ORDER BY ",
            $order,
            " LIMIT $2
             ) AS page WHERE before < $1 ORDER BY ",
            $order
        )
    };
}

/// One transaction. Only one thread uses it; the lock lets the scopes that it lends out reach it too.
#[derive(Clone)]
pub(super) struct Database(Arc<Mutex<Work>>);

fn bytes(text: &str) -> Vec<u8> {
    text.as_bytes().to_vec()
}

fn chain(policy: &str, session: &str) -> Vec<u8> {
    digest(&[policy, session]).to_vec()
}

fn session_lock(layout: &Layout, session: &str) -> i64 {
    lock(&["session", &layout.policy, session])
}

fn utf8(bytes: Vec<u8>) -> Stored<String> {
    String::from_utf8(bytes).map_err(StoreError::damaged)
}

fn text(row: &Row, index: usize) -> Stored<String> {
    utf8(column(row, index)?)
}

impl Database {
    pub fn new(lease: Lease) -> Self {
        Self(Arc::new(Mutex::new(Work::new(lease))))
    }

    pub fn work(&self) -> Stored<MutexGuard<'_, Work>> {
        Ok(self.0.lock()?)
    }

    fn execute(&self, sql: &'static str, params: Params) -> Stored<()> {
        self.work()?.query(sql, params).map(drop)
    }

    fn all<R>(&self, sql: &'static str, params: Params, read: impl Fn(&Row) -> Stored<R>) -> Stored<Vec<R>> {
        self.work()?.query(sql, params)?.iter().map(read).collect()
    }

    fn layouts_where(&self, policy: &Text, sql: &'static str, params: Params) -> Stored<Vec<Layout>> {
        self.all(sql, params, |row| Ok(Layout { policy: policy.clone(), id: column(row, 0)? }))
    }

    fn link(&self, sql: &'static str, policy: &str, session: &str) -> Stored<Link> {
        Ok(self.all(sql, params![chain(policy, session)], |row| link(row, 0))?.pop().unwrap_or_default())
    }

    /// Entries run in parallel, so one may be committed after another with a higher position. Up to here, all are in.
    fn horizon(&self, policy: &str) -> Stored<i64> {
        let params = params![lock(&["ledger", policy]), bytes(policy)];
        column(&only(self.work()?.query("SELECT aura.horizon($1, $2)", params)?)?, 0)
    }
}

impl Desk for Database {
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>> {
        let (mut work, shelf) = (self.work()?, shelf as i16);
        if let Some((_, value)) = work.pending.notes.get(&(shelf, key.to_owned())) {
            return Ok(Some(value.clone()));
        }
        let params = params![lock(&["note", &shelf.to_string(), key]), shelf, key.to_owned()];
        column::<Option<_>>(&only(work.lease.query("SELECT aura.read_note($1, $2, $3)", params)?)?, 0)?
            .map(utf8)
            .transpose()
    }

    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()> {
        self.work()?.pending.notes.insert((shelf as i16, key.to_owned()), (expires, value));
        Ok(())
    }

    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>> {
        let sql = "SELECT value FROM aura.notes WHERE shelf = $1 AND expires > $2 ORDER BY expires DESC LIMIT $3";
        self.all(sql, params![shelf as i16, expiring_after, number(limit)], |row| text(row, 0))
    }

    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()> {
        self.work()?.pending.sweeps.push((shelf, now));
        Ok(())
    }
}

impl Transaction for Database {
    fn lock_policy(&mut self, policy: &str) -> Stored<()> {
        let mut work = self.work()?;
        match work.hold {
            Hold::Exclusive => return Ok(()),
            Hold::Not => {}
            // Two that each kept their share would wait for each other for ever.
            Hold::Shared if work.is_blank() => work.lease.end(true)?,
            Hold::Shared => return Err(StoreError::Failed("the policy was locked after one of its scopes".to_owned())),
        }
        work.lease.script(&format!("SELECT pg_advisory_xact_lock({})", lock(&["policy", policy])))?;
        work.hold = Hold::Exclusive;
        Ok(())
    }

    fn find_layout(&mut self, policy: &Text, digest: &blake3::Hash) -> Stored<Option<Layout>> {
        let sql = "SELECT id FROM aura.layouts WHERE policy = $1 AND digest = $2";
        Ok(self.layouts_where(policy, sql, params![bytes(policy), digest.as_slice().to_vec()])?.pop())
    }

    fn create_layout(&mut self, policy: &Text, digest: &blake3::Hash, like: Option<&Layout>) -> Stored<Layout> {
        let sql = "INSERT INTO aura.layouts (policy, digest, cursor) VALUES ($1, $2, coalesce(
                       (SELECT coalesce(cursor, (SELECT max(position) FROM aura.sessions WHERE policy = $1))
                        FROM aura.layouts WHERE id = $3), 0))
                   RETURNING id";
        let params = params![bytes(policy), digest.as_slice().to_vec(), like.map(|like| like.id)];
        Ok(Layout { policy: policy.clone(), id: column(&only(self.work()?.query(sql, params)?)?, 0)? })
    }

    fn layouts(&mut self, policy: &Text) -> Stored<Vec<Layout>> {
        let sql = "SELECT id FROM aura.layouts WHERE policy = $1 ORDER BY cursor DESC NULLS FIRST, id DESC";
        self.layouts_where(policy, sql, params![bytes(policy)])
    }

    fn drop_layout(&mut self, layout: &Layout) -> Stored<()> {
        let sql = "WITH batch AS (
                       SELECT ctid, scope, address FROM aura.state WHERE layout = $1 AND (scope, address) >= ($2, $3)
                       ORDER BY scope, address LIMIT $4
                   ), deleted AS (DELETE FROM aura.state WHERE ctid = ANY (ARRAY(SELECT ctid FROM batch)))
                   SELECT scope, address FROM batch ORDER BY scope DESC, address DESC LIMIT 1";
        let mut next = Some((Vec::<u8>::new(), Vec::<u8>::new()));
        while let Some((scope, address)) = next {
            let params = params![layout.id, scope, address, number(ROWS_AT_ONCE)];
            next = self.all(sql, params, |row| Ok((column(row, 0)?, column(row, 1)?)))?.pop();
        }
        self.execute("DELETE FROM aura.layouts WHERE id = $1", params![layout.id])
    }

    fn missed(&mut self, layout: &Layout, limit: usize) -> Stored<Option<Vec<Record>>> {
        let mut work = self.work()?;
        if work.hold != Hold::Exclusive {
            work.clock = work.lease.script(&format!(
                "SELECT pg_advisory_xact_lock_shared({});
                 SELECT (SELECT coalesce(clock, '') FROM aura.standing WHERE id = {} AND cursor IS NULL)",
                lock(&["policy", &layout.policy]),
                layout.id
            ))?;
            work.hold = Hold::Shared;
            if work.clock.is_some() {
                return Ok(Some(Vec::new()));
            }
        }
        drop(work);
        self.lock_policy(&layout.policy)?;
        let sql = "SELECT cursor, clock FROM aura.standing WHERE id = $1";
        let Some(standing) = self.work()?.query(sql, params![layout.id])?.pop() else { return Ok(None) };
        self.work()?.clock = column(&standing, 1)?;
        match column::<Option<i64>>(&standing, 0)? {
            Some(cursor) => self.entries(&layout.policy, Page::After(cursor.cast_unsigned()), limit).map(Some),
            None => Ok(Some(Vec::new())),
        }
    }

    fn advance(&mut self, layout: &Layout, position: u64) -> Stored<()> {
        self.execute("UPDATE aura.layouts SET cursor = $1 WHERE id = $2", params![number(position), layout.id])
    }

    fn reserve(&mut self, layout: &Layout, sessions: &[&str]) -> Stored<()> {
        let names = sessions.iter().map(|session| (session_lock(layout, session), chain(&layout.policy, session)));
        self.work()?.take_all(layout.id, names.collect())
    }

    fn take_scope(&mut self, layout: &Layout, session: Option<&str>) -> Stored<Box<Scope>> {
        let id = ScopeId {
            layout: layout.id,
            scope: session.map(|session| chain(&layout.policy, session)).unwrap_or_default(),
        };
        let own = session.map_or_else(|| lock(&["shared", &layout.policy]), |session| session_lock(layout, session));
        let mut work = self.work()?;
        // The server has room for only some thousands of locks, and these are the transactions that visit every session:
        // one that has the policy to itself, and one that reads the checkpoint under the lock of its note.
        let lock = (work.hold == Hold::Shared).then_some(own);
        work.take(&id, lock)?;
        drop(work);
        Scope::load(Box::new(ScopeRows { database: self.clone(), id }))
    }

    fn running_calls(&mut self, layout: &Layout) -> Stored<Vec<(String, Decimal)>> {
        let sql = "SELECT session, substr(value, 1, $1) FROM aura.running WHERE layout = $2";
        let start = |row: &Row| journal::start_of_call(&column::<Vec<u8>>(row, 1)?);
        self.all(sql, params![journal::START_BYTES, layout.id], |row| Ok((text(row, 0)?, start(row)?)))
    }

    fn clock(&mut self) -> Stored<Option<Decimal>> {
        let clock = self.work()?.clock.clone().filter(|clock| !clock.is_empty());
        clock.map(|clock| Decimal::parse(&clock).map_err(StoreError::damaged)).transpose()
    }

    fn append(&mut self, layout: &Layout, session: &str, at: Decimal, link: Link, json: String) -> Stored<()> {
        let mut work = self.work()?;
        if work.hold == Hold::Exclusive {
            // This layout has just caught up, so its cursor is where the one that appended last has got to.
            let sql = "UPDATE aura.layouts
                       SET cursor = CASE WHEN id <> $2 THEN (SELECT cursor FROM aura.layouts WHERE id = $2) END
                       WHERE policy = $1 AND (cursor IS NULL) <> (id = $2)";
            work.lease.query(sql, params![bytes(&layout.policy), layout.id])?;
        }
        work.heads.insert(chain(&layout.policy, session), link);
        let entry = NewEntry { layout: layout.clone(), session: session.to_owned(), at: at.to_string(), link, json };
        work.pending.entries.push(entry);
        Ok(())
    }

    fn flush(&mut self) -> Stored<()> {
        self.work()?.flush()
    }

    fn head(&mut self, policy: &str, session: &str) -> Stored<Link> {
        let known = self.work()?.heads.get(&chain(policy, session)).copied();
        known.map_or_else(|| self.link("SELECT length, hash FROM aura.sessions WHERE chain = $1", policy, session), Ok)
    }

    fn tail(&mut self, policy: &str, session: &str) -> Stored<Link> {
        self.link("SELECT pruned, pruned_hash FROM aura.sessions WHERE chain = $1", policy, session)
    }

    fn entries(&mut self, policy: &str, page: Page<'_>, limit: usize) -> Stored<Vec<Record>> {
        let (sql, bounds) = match page {
            Page::After(after) => (
                page!("policy = $3 AND position > $4 AND position <= $5", "position"),
                params![bytes(policy), number(after), self.horizon(policy)?],
            ),
            Page::Latest(after) => (
                page!("policy = $3 AND position > $4 AND position <= $5", "position DESC"),
                params![bytes(policy), number(after), self.horizon(policy)?],
            ),
            Page::Session(session, after) => {
                (page!("chain = $3 AND sequence > $4", "sequence"), params![chain(policy, session), number(after)])
            }
        };
        let params = params![number(PAGE_BYTES), number(limit)].into_iter().chain(bounds).collect();
        self.all(sql, params, |row| {
            Ok(Record { position: column::<i64>(row, 0)?.cast_unsigned(), link: link(row, 1)?, json: column(row, 3)? })
        })
    }

    fn chains(&mut self) -> Stored<Vec<(String, String)>> {
        // It hops from chain to chain on the ledger's index, and so does not read every entry.
        let sql = "WITH RECURSIVE chains AS (
                       (SELECT chain, policy, session FROM aura.ledger ORDER BY chain LIMIT 1)
                       UNION ALL SELECT next.* FROM chains, LATERAL (
                           SELECT chain, policy, session FROM aura.ledger WHERE chain > chains.chain ORDER BY chain LIMIT 1
                       ) AS next)
                   SELECT policy, session FROM chains UNION SELECT policy, session FROM aura.sessions ORDER BY 1, 2";
        self.all(sql, Vec::new(), |row| Ok((text(row, 0)?, text(row, 1)?)))
    }

    fn sessions(&mut self, policy: Option<&str>, skip: usize, limit: usize) -> Stored<Vec<SessionSummary>> {
        let sql = "SELECT policy, session, length, at FROM aura.sessions WHERE $1::bytea IS NULL OR policy = $1
                   ORDER BY position DESC LIMIT $2 OFFSET $3";
        self.all(sql, params![policy.map(bytes), number(limit), number(skip)], |row| {
            let (events, at): (i64, String) = (column(row, 2)?, column(row, 3)?);
            let latest_at = Decimal::parse(&at).map_err(StoreError::damaged)?;
            Ok(SessionSummary { policy: text(row, 0)?, name: text(row, 1)?, events: events.cast_unsigned(), latest_at })
        })
    }

    fn prune(&mut self, policy: &Text, first: u64, last: u64) -> Stored<()> {
        let sql = "WITH deleted AS (DELETE FROM aura.ledger WHERE policy = $1 AND position BETWEEN $2 AND $3
                                    RETURNING chain, sequence, hash)
                   UPDATE aura.sessions SET pruned = last.sequence, pruned_hash = last.hash
                   FROM (SELECT DISTINCT ON (chain) * FROM deleted ORDER BY chain, sequence DESC) AS last
                   WHERE sessions.chain = last.chain";
        self.execute(sql, params![bytes(policy), number(first), number(last)])?;
        let sql = "SELECT id FROM aura.layouts WHERE policy = $1 AND cursor < $2";
        let behind = self.layouts_where(policy, sql, params![bytes(policy), number(last)])?;
        behind.iter().try_for_each(|layout| self.drop_layout(layout))
    }

    fn used_tools(&mut self, policy: &Text) -> Stored<Vec<UsedTool>> {
        let sql = "SELECT tool, declared FROM aura.used_tools WHERE policy = $1 ORDER BY 1, 2";
        self.all(sql, params![bytes(policy)], |row| Ok((text(row, 0)?.into(), column(row, 1)?)))
    }

    fn set_used(&mut self, policy: &Text, tool: &UsedTool, is_used: bool) -> Stored<()> {
        if !is_used {
            let sql = "DELETE FROM aura.used_tools WHERE policy = $1 AND digest = sha256($2) AND declared = $3";
            return self.execute(sql, params![bytes(policy), bytes(&tool.0), tool.1]);
        }
        self.work()?.pending.tools.insert((policy.clone(), tool.clone()));
        Ok(())
    }
}

/// One scope's part of `state`.
struct ScopeRows {
    database: Database,
    id: ScopeId,
}

impl Rows for ScopeRows {
    fn get(&self, space: u64, key: &[u8]) -> Stored<Option<Vec<u8>>> {
        let (mut work, address) = (self.database.work()?, address(space, key));
        work.ask(&self.id, |rows| rows.get(&address))?
            .map(|content| work.value(&self.id, &address, content))
            .transpose()
    }

    fn put(&self, space: u64, key: &[u8], value: &[u8]) -> Stored<()> {
        self.database.work().map(|mut work| work.rows(&self.id).set(address(space, key), Some(value)))
    }

    fn delete(&self, space: u64, key: &[u8]) -> Stored<()> {
        self.database.work().map(|mut work| work.rows(&self.id).set(address(space, key), None))
    }

    fn clear(&self, space: u64) -> Stored<()> {
        self.database.work().map(|mut work| work.rows(&self.id).clear(space))
    }

    fn seek(&self, space: u64, key: &[u8]) -> Stored<Option<(Vec<u8>, Vec<u8>)>> {
        let (mut work, start, end) = (self.database.work()?, address(space, key), address(space + 1, &[]));
        let Some((mut found, content)) = work.ask(&self.id, |rows| rows.first(&start, &end))? else { return Ok(None) };
        let value = work.value(&self.id, &found, content)?;
        Ok(Some((found.split_off(size_of::<u64>()), value)))
    }
}
