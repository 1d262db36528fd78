//! One scope's state, as rows of the table `state` with the deferred changes on top.

use aura_contract::Text;

use super::database::Database;
use super::deferred::{Address, Change};
use crate::error::Stored;
use crate::state::Rows;
use crate::state::key::Key;

/// A search steps over this many rows whose deletion is deferred. Past that, settling is cheaper than the next search.
const MOST_STEPS: usize = 8;

/// One scope's part of `state`.
pub(super) struct ScopeRows {
    pub database: Database,
    pub layout: i64,
    /// A slash and the session's name, or nothing for what sessions share.
    pub scope: Text,
}

impl ScopeRows {
    fn address(&self, space: u64, key: &[u8]) -> Address {
        (self.layout, self.scope.clone(), space, Key::from_slice(key))
    }

    fn seek_settled(&self, space: u64, key: &[u8]) -> Stored<Option<(Vec<u8>, Vec<u8>)>> {
        let sql = "SELECT key, value FROM state WHERE layout = ? AND scope = ? AND space = ? AND key >= ? ORDER BY key LIMIT 1";
        self.database.one(sql, (self.layout, self.scope.as_str(), space.cast_signed(), key))
    }
}

impl Rows for ScopeRows {
    fn get(&self, space: u64, key: &[u8]) -> Stored<Option<Vec<u8>>> {
        if let Some(value) = self.database.deferred().rows.get(&self.address(space, key)) {
            return Ok(value.clone());
        }
        let sql = "SELECT value FROM state WHERE layout = ? AND scope = ? AND space = ? AND key = ?";
        Ok(self.database.one(sql, (self.layout, self.scope.as_str(), space.cast_signed(), key))?.map(|(value,)| value))
    }

    fn put(&self, space: u64, key: &[u8], value: &[u8]) -> Stored<()> {
        self.database.change(Change::Row(self.address(space, key), Some(value.to_vec())))
    }

    fn delete(&self, space: u64, key: &[u8]) -> Stored<()> {
        self.database.change(Change::Row(self.address(space, key), None))
    }

    fn clear(&self, space: u64) -> Stored<()> {
        self.database.settle()?;
        let sql = "DELETE FROM state WHERE layout = ? AND scope = ? AND space = ?";
        self.database.execute(sql, (self.layout, self.scope.as_str(), space.cast_signed()))
    }

    fn seek(&self, space: u64, key: &[u8]) -> Stored<Option<(Vec<u8>, Vec<u8>)>> {
        let mut from = key.to_vec();
        for _ in 0..MOST_STEPS {
            let (settled, deferred) = (self.seek_settled(space, &from)?, self.database.deferred());
            let changed = deferred.rows.range(self.address(space, &from)..self.address(space + 1, &[])).next();
            match changed.filter(|((.., key), _)| settled.as_ref().is_none_or(|(first, _)| **key <= **first)) {
                None => return Ok(settled),
                Some(((.., key), Some(value))) => return Ok(Some((key.to_vec(), value.clone()))),
                Some(((.., key), None)) => from = [key.as_slice(), &[0]].concat(),
            }
        }
        self.database.settle()?;
        self.seek_settled(space, &from)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::super::Sqlite;
    use super::*;
    use crate::store::Journal;

    #[test]
    fn two_connections_that_defer_and_roll_back_answer_as_a_plain_map_does() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let open = || {
            let store = Sqlite::open(&folder.path().join("store.db")).unwrap();
            store.database.execute("PRAGMA synchronous = OFF", []).unwrap();
            store
        };
        let (mut stores, mut committed) = ([open(), open()], BTreeMap::new());
        for _ in 0..1500 {
            if random.u8(..50) == 0 {
                stores[0] = open();
            }
            let (store, mut plain, is_wanted) =
                (&stores[usize::from(random.u8(..20) == 0)], committed.clone(), random.u8(..20) > 0);
            let outcome = store.transact(&mut |_| {
                store.database.deferred().is_on = random.u8(..20) > 0;
                for _ in 0..random.usize(..20) {
                    let (scope, space) = (["", "/s"][random.usize(..2)], random.u64(..2));
                    let rows = ScopeRows { database: store.database.clone(), layout: 1, scope: scope.into() };
                    let key: Vec<_> = (0..random.usize(..4)).map(|_| random.u8(..3)).collect();
                    let (at, end) = ((scope, space, key.clone()), (scope, space + 1, Vec::new()));
                    match random.u16(..300) {
                        0 => {
                            plain.extract_if((scope, space, Vec::new())..end, |_, _| true).for_each(drop);
                            rows.clear(space).unwrap();
                        }
                        1..50 => {
                            rows.put(space, &key, plain.entry(at).insert_entry(vec![random.u8(..)]).get()).unwrap()
                        }
                        50..180 => {
                            plain.remove(&at);
                            rows.delete(space, &key).unwrap();
                        }
                        180..240 => assert_eq!(rows.get(space, &key).unwrap().as_ref(), plain.get(&at)),
                        _ => {
                            let first =
                                plain.range(at..end).next().map(|((.., key), value)| (key.clone(), value.clone()));
                            assert_eq!(rows.seek(space, &key).unwrap(), first);
                        }
                    }
                }
                is_wanted
            });
            if is_wanted {
                outcome.unwrap();
                committed = plain;
            }
        }
    }
}
