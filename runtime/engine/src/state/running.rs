//! The table of a session's running calls. Most sessions have one at a time, which then needs no hashing or allocation.

use std::borrow::Cow;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::calls::Call;
use super::key::Key;
use super::rows::{Backing, Space};
use super::table::Table;
use crate::error::Stored;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Running {
    /// Always empty in a scope that a database holds.
    one: Option<(Key, Call)>,
    others: Table<Call>,
}

impl Running {
    #[inline(always)]
    pub fn get(&self, rows: Backing<'_>, id: &str) -> Stored<Option<Cow<'_, Call>>> {
        match &self.one {
            Some((key, call)) if **key == *id.as_bytes() => Ok(Some(Cow::Borrowed(call))),
            _ => self.others.get(Space::Running.at(rows), id.as_bytes()),
        }
    }

    /// Adds a call whose id no other has.
    #[inline(always)]
    pub fn insert(&mut self, rows: Backing<'_>, id: &str, call: Call) -> Stored<()> {
        if rows.is_some() || self.one.is_some() {
            return self.others.insert(Space::Running.at(rows), id.as_bytes(), call);
        }
        self.one.insert((Key::new(), call)).0.extend_from_slice(id.as_bytes());
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, rows: Backing<'_>, id: &str) -> Stored<Option<Call>> {
        match self.one.take_if(|(key, _)| **key == *id.as_bytes()) {
            Some((_, call)) => Ok(Some(call)),
            None => self.others.remove(Space::Running.at(rows), id.as_bytes()),
        }
    }

    /// With their ids, in no fixed order.
    pub fn all(&self, rows: Backing<'_>) -> Stored<Vec<(String, Call)>> {
        let named = |id: &[u8], call: &Call| (String::from_utf8_lossy(id).into_owned(), call.clone());
        let mut calls: Vec<_> = self.one.iter().map(|(id, call)| named(id, call)).collect();
        self.others.scan(Space::Running.at(rows), |id, call| -> Stored<_> {
            calls.push(named(id, call));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(calls)
    }
}
