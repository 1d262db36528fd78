//! One scope's state, as rows of the table `state`.

use super::tables::Database;
use crate::error::Stored;
use crate::state::Rows;

/// One scope's part of `state`.
pub(super) struct ScopeRows {
    pub database: Database,
    pub layout: i64,
    /// A slash and the session's name, or nothing for what sessions share.
    pub scope: String,
}

impl Rows for ScopeRows {
    fn get(&self, space: u64, key: &[u8]) -> Stored<Option<Vec<u8>>> {
        let sql = "SELECT value FROM state WHERE layout = ? AND scope = ? AND space = ? AND key = ?";
        Ok(self.database.one(sql, (self.layout, &self.scope, space.cast_signed(), key))?.map(|(value,)| value))
    }

    fn put(&self, space: u64, key: &[u8], value: &[u8]) -> Stored<()> {
        let sql = "INSERT INTO state VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
        self.database.execute(sql, (self.layout, &self.scope, space.cast_signed(), key, value))
    }

    fn delete(&self, space: u64, key: &[u8]) -> Stored<()> {
        let sql = "DELETE FROM state WHERE layout = ? AND scope = ? AND space = ? AND key = ?";
        self.database.execute(sql, (self.layout, &self.scope, space.cast_signed(), key))
    }

    fn clear(&self, space: u64) -> Stored<()> {
        let sql = "DELETE FROM state WHERE layout = ? AND scope = ? AND space = ?";
        self.database.execute(sql, (self.layout, &self.scope, space.cast_signed()))
    }

    fn seek(&self, space: u64, key: &[u8]) -> Stored<Option<(Vec<u8>, Vec<u8>)>> {
        let sql = "SELECT key, value FROM state WHERE layout = ? AND scope = ? AND space = ? AND key >= ? ORDER BY key LIMIT 1";
        self.database.one(sql, (self.layout, &self.scope, space.cast_signed(), key))
    }
}
