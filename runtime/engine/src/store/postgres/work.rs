//! A transaction under way: the locks that it holds, what it has read, and the writes that wait to go in one statement.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::Text;
use foldhash::HashMap;
use postgres::Row;
use postgres::types::FromSqlOwned;

use super::connection::{Params, params};
use super::pool::Lease;
use super::rows::{self, Address, Content, Gap, KnownRows};
use crate::StoreError;
use crate::desk::{SWEPT, Shelf};
use crate::error::Stored;
use crate::store::journal::{Layout, Link, PAGE_BYTES, UsedTool};

/// The first read of a scope takes this many rows, which is all that most sessions have.
const FIRST_RUN: usize = 64;
/// Later reads grow from the shortest run to the longest, so that neither a few nor very many lookups cost much.
const SHORTEST_RUN: usize = 8;
const LONGEST_RUN: usize = 2048;
/// One statement writes or deletes at most this many rows, to stay well within its time.
pub(super) const ROWS_AT_ONCE: usize = 5000;
/// Work on more scopes than this writes as it goes.
const SCOPES_AT_ONCE: usize = 1000;

/// A digest that stands for these names and no others.
pub(super) fn digest(names: &[&str]) -> [u8; blake3::OUT_LEN] {
    let mut hasher = blake3::Hasher::new();
    for name in names {
        hasher.update(&(name.len() as u64).to_le_bytes()).update(name.as_bytes());
    }
    hasher.finalize().into()
}

/// The advisory lock of these names.
pub(super) fn lock(names: &[&str]) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = digest(names);
    i64::from_le_bytes([a, b, c, d, e, f, g, h])
}

/// As the database takes a count or a position. One past its range is as good as no limit.
pub(super) fn number(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn column<T: FromSqlOwned>(row: &Row, index: usize) -> Stored<T> {
    row.try_get(index).map_err(StoreError::damaged)
}

/// A hash of the wrong length is read as one that no entry has, so that verifying names the entry.
pub(super) fn link(row: &Row, index: usize) -> Stored<Link> {
    let (length, hash): (Option<i64>, Option<Vec<u8>>) = (column(row, index)?, column(row, index + 1)?);
    Ok(Link {
        length: length.unwrap_or(0).cast_unsigned(),
        hash: hash.and_then(|hash| hash.try_into().ok()).unwrap_or_default(),
    })
}

/// One scope in one layout.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ScopeId {
    pub layout: i64,
    /// A session's chain, or nothing for what sessions share.
    pub scope: Vec<u8>,
}

/// How a transaction holds its policy's lock.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hold {
    Not,
    /// With the other events of the layout that appended last.
    Shared,
    Exclusive,
}

/// An entry that waits to be written.
pub(super) struct NewEntry {
    pub layout: Layout,
    pub session: String,
    pub at: String,
    pub link: Link,
    pub json: String,
}

/// The writes that wait, but for those of rows.
#[derive(Default)]
pub(super) struct Pending {
    /// By shelf and key, with the expiry.
    pub notes: BTreeMap<(i16, String), (i64, String)>,
    pub sweeps: Vec<(Shelf, i64)>,
    /// With their policy. Sorted, since inserting one waits for whoever else is inserting it.
    pub tools: BTreeSet<(Text, UsedTool)>,
    pub entries: Vec<NewEntry>,
}

pub(super) struct Work {
    pub lease: Lease,
    pub hold: Hold,
    /// The time of the policy's latest entry when the transaction got its lock. It is absent or empty if there is none.
    pub clock: Option<String>,
    pub pending: Pending,
    /// By chain, for the sessions in `scopes`.
    pub heads: HashMap<Vec<u8>, Link>,
    scopes: HashMap<ScopeId, KnownRows>,
}

/// Changes of rows, a column to each list.
#[derive(Default)]
struct Changes {
    layouts: Vec<i64>,
    scopes: Vec<Vec<u8>>,
    addresses: Vec<Address>,
    values: Vec<Option<Vec<u8>>>,
    bytes: usize,
}

impl Changes {
    fn params(self) -> Params {
        params![self.layouts, self.scopes, self.addresses, self.values]
    }
}

impl Work {
    pub fn new(lease: Lease) -> Self {
        Self {
            lease,
            hold: Hold::Not,
            clock: None,
            pending: Pending::default(),
            heads: HashMap::default(),
            scopes: HashMap::default(),
        }
    }

    /// Runs a statement that sees all of the transaction's writes.
    pub fn query(&mut self, sql: &'static str, params: Params) -> Stored<Vec<Row>> {
        self.flush()?;
        self.lease.query(sql, params)
    }

    pub fn finish(&mut self, is_wanted: bool) -> Stored<()> {
        if is_wanted {
            self.flush()?;
        }
        self.lease.end(is_wanted)
    }

    /// Whether it has neither taken a scope nor put off a write.
    pub fn is_blank(&self) -> bool {
        self.scopes.is_empty() && self.pending.is_empty()
    }

    /// Takes the scope's lock, if it needs one, and reads its first rows.
    pub fn take(&mut self, id: &ScopeId, lock: Option<i64>) -> Stored<()> {
        if self.scopes.contains_key(id) {
            return Ok(());
        }
        if self.scopes.len() >= SCOPES_AT_ONCE {
            self.flush()?;
        }
        self.read_run(id, lock, Vec::new(), FIRST_RUN)
    }

    /// As [`Self::take`] for each of these locks and scopes in order, in one round trip.
    ///
    /// From here on the transaction waits only a second for a lock, so that one stalled session cannot hold up the rest.
    pub fn take_all(&mut self, layout: i64, scopes: BTreeSet<(i64, Vec<u8>)>) -> Stored<()> {
        let (locks, scopes): (Vec<_>, Vec<_>) =
            scopes.into_iter().map(|(lock, scope)| ((self.hold == Hold::Shared).then_some(lock), scope)).unzip();
        let sql = "SELECT run.*, scope
                   FROM unnest($1::bigint[], $2::bytea[]) AS _(lock, scope), aura.read_state(lock, $3, scope, '', $4) AS run
                   WHERE (SELECT set_config('lock_timeout', '1s', true)) IS NOT NULL";
        for row in self.query(sql, params![locks, scopes, layout, number(FIRST_RUN)])? {
            self.learn(&ScopeId { layout, scope: column(&row, 4)? }, &[], &row, FIRST_RUN)?;
        }
        Ok(())
    }

    /// The scope's rows, to be changed.
    pub fn rows(&mut self, id: &ScopeId) -> &mut KnownRows {
        self.scopes.entry(id.clone()).or_default()
    }

    /// Reads rows of the scope until the question has an answer.
    pub fn ask<R>(&mut self, id: &ScopeId, question: impl Fn(&KnownRows) -> Result<R, Gap>) -> Stored<R> {
        loop {
            let rows = self.rows(id);
            let length = (rows.reads * 2).clamp(SHORTEST_RUN, LONGEST_RUN);
            match question(rows) {
                Ok(answer) => return Ok(answer),
                Err(Gap(near)) => self.read_run(id, None, near, length)?,
            }
        }
    }

    pub fn value(&mut self, id: &ScopeId, address: &[u8], content: Content) -> Stored<Vec<u8>> {
        if let Content::Known(value) = content {
            return Ok(value);
        }
        let sql = "SELECT value FROM aura.state WHERE layout = $1 AND scope = $2 AND address = $3";
        let value: Vec<u8> =
            column(&only(self.lease.query(sql, params![id.layout, id.scope.clone(), address.to_vec()])?)?, 0)?;
        self.rows(id).fill(address.to_vec(), value.clone());
        Ok(value)
    }

    fn read_run(&mut self, id: &ScopeId, lock: Option<i64>, near: Address, length: usize) -> Stored<()> {
        let params = params![lock, id.layout, id.scope.clone(), near.clone(), number(length)];
        let row = only(self.lease.query("SELECT * FROM aura.read_state($1, $2, $3, $4, $5)", params)?)?;
        self.learn(id, &near, &row, length)
    }

    /// Takes in what `read_state` gave.
    fn learn(&mut self, id: &ScopeId, near: &[u8], row: &Row, length: usize) -> Stored<()> {
        let (addresses, values): (Vec<Address>, Vec<Option<Vec<u8>>>) = (column(row, 0)?, column(row, 1)?);
        let reaches_end = addresses.len() < length;
        let contents = values.into_iter().map(|value| value.map_or(Content::Unread, Content::Known));
        self.rows(id).learn(near, addresses.into_iter().zip(contents).collect(), reaches_end);
        self.heads.entry(id.scope.clone()).or_insert(link(row, 2)?);
        Ok(())
    }

    /// Sends the writes that wait. A sweep comes last, so that whoever waits for a swept note waits only for a commit.
    pub fn flush(&mut self) -> Stored<()> {
        self.heads.clear();
        let changes = self.write_all_but_the_last_rows()?;
        if changes.addresses.is_empty() && self.pending.is_empty() {
            return Ok(());
        }
        let Pending { notes, sweeps, tools, entries } = std::mem::take(&mut self.pending);
        let mut params = changes.params();

        let notes = notes.into_iter().map(|((shelf, key), (expires, value))| (shelf, key, expires, value.into_bytes()));
        let (shelves, keys, expiries, values): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = notes.collect();
        params.extend(params![shelves, keys, expiries, values]);

        let bytes = |text: &str| text.as_bytes().to_vec();
        let tools = tools.iter().map(|(policy, (tool, declared))| (bytes(policy), bytes(tool), *declared));
        let (policies, names, declared): (Vec<_>, Vec<_>, Vec<_>) = tools.collect();
        params.extend(params![policies, names, declared]);

        fn each<T>(entries: &[NewEntry], field: impl Fn(&NewEntry) -> T) -> Vec<T> {
            entries.iter().map(field).collect()
        }
        params.extend(params![
            each(&entries, |new| lock(&["ledger", &new.layout.policy])),
            each(&entries, |new| bytes(&new.layout.policy)),
            each(&entries, |new| bytes(&new.session)),
            each(&entries, |new| digest(&[&new.layout.policy, &new.session]).to_vec()),
            each(&entries, |new| number(new.link.length)),
            each(&entries, |new| new.link.hash.to_vec()),
            each(&entries, |new| new.at.clone()),
            entries.into_iter().map(|new| new.json.into_bytes()).collect::<Vec<_>>(),
        ]);

        let (shelves, times): (Vec<_>, Vec<_>) = sweeps.into_iter().map(|(shelf, now)| (shelf as i16, now)).unzip();
        params.extend(params![shelves, times, number(SWEPT)]);

        let sql = "SELECT aura.write_state($1, $2, $3, $4), aura.write_notes($5, $6, $7, $8),
                       (SELECT count(aura.use_tool(policy, tool, declared))
                        FROM unnest($9::bytea[], $10::bytea[], $11::boolean[]) AS _(policy, tool, declared)),
                       (SELECT count(aura.append(lock, policy, session, chain, sequence, hash, at, entry))
                        FROM unnest($12::bigint[], $13::bytea[], $14::bytea[], $15::bytea[], $16::bigint[], $17::bytea[],
                                    $18::text[], $19::bytea[]) AS _(lock, policy, session, chain, sequence, hash, at, entry)),
                       aura.sweep($20, $21, $22)";
        self.lease.query(sql, params).map(drop)
    }

    fn write_all_but_the_last_rows(&mut self) -> Stored<Changes> {
        let mut changes = Changes::default();
        for (id, rows) in std::mem::take(&mut self.scopes) {
            for space in &rows.cleared {
                let sql = "DELETE FROM aura.state WHERE layout = $1 AND scope = $2 AND address >= $3 AND address < $4";
                self.lease.query(
                    sql,
                    params![id.layout, id.scope.clone(), rows::address(*space, &[]), rows::address(space + 1, &[])],
                )?;
            }
            for (address, value) in rows.into_changes() {
                if changes.addresses.len() == ROWS_AT_ONCE || changes.bytes >= PAGE_BYTES {
                    self.lease
                        .query("SELECT aura.write_state($1, $2, $3, $4)", std::mem::take(&mut changes).params())?;
                }
                changes.bytes += value.as_ref().map_or(0, Vec::len);
                changes.layouts.push(id.layout);
                changes.scopes.push(id.scope.clone());
                changes.addresses.push(address);
                changes.values.push(value);
            }
        }
        Ok(changes)
    }
}

impl Pending {
    fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.sweeps.is_empty() && self.tools.is_empty() && self.entries.is_empty()
    }
}

pub(super) fn only(mut rows: Vec<Row>) -> Stored<Row> {
    rows.pop().ok_or_else(|| StoreError::damaged("a row is missing"))
}
