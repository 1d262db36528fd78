//! The two containers that all state is made of.
//!
//! In a memory store a container holds its typed rows itself. Otherwise it stays empty and each operation goes to
//! its [`Place`], so a process reads only what an event touches, and a transaction that rolls back leaves nothing behind.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::key::Key;
use super::rows::{Place, Row, Sparse, decode, encode};
use crate::error::{StoreError, Stored};

/// A container this small is never worth shrinking.
const SMALL: usize = 64;

/// Rows by key.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Table<V>(pub(super) HashMap<Key, V>);

impl<V> Default for Table<V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<V: Row> Table<V> {
    #[inline(always)]
    pub fn get(&self, place: Place<'_>, key: &[u8]) -> Stored<Option<Cow<'_, V>>> {
        if place.rows.is_some() { Ok(place.read(key)?.map(Cow::Owned)) } else { Ok(self.0.get(key).map(Cow::Borrowed)) }
    }

    #[inline(always)]
    pub fn insert(&mut self, place: Place<'_>, key: &[u8], value: V) -> Stored<()> {
        if place.rows.is_some() {
            return place.write(key, &value);
        }
        self.0.insert(Key::from_slice(key), value);
        Ok(())
    }

    pub fn remove(&mut self, place: Place<'_>, key: &[u8]) -> Stored<Option<V>> {
        if place.rows.is_some() {
            return place.take(key);
        }
        let value = self.0.remove(key);
        if self.0.capacity() > SMALL.max(self.0.len() * 8) {
            self.0.shrink_to(self.0.len() * 2);
        }
        Ok(value)
    }

    pub fn clear(&mut self, place: Place<'_>) -> Stored<()> {
        self.0.clear();
        self.0.shrink_to(SMALL / 2);
        place.clear()
    }

    /// Visits the rows, in no fixed order, until the visitor breaks.
    pub fn scan<E: From<StoreError>>(
        &self,
        place: Place<'_>,
        mut visit: impl FnMut(&[u8], &V) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let Some(rows) = place.rows else {
            for (key, value) in &self.0 {
                if visit(key, value)?.is_break() {
                    break;
                }
            }
            return Ok(());
        };
        let mut from = Vec::new();
        while let Some((key, value)) = rows.seek(place.space, &from)? {
            if visit(&key, &decode(&value)?)?.is_break() {
                break;
            }
            from = key;
            from.push(0);
        }
        Ok(())
    }
}

impl<V: Sparse> Table<V> {
    /// Changes the row, which is its default if absent, and drops it if that leaves it vacant.
    pub fn update<R, E: From<StoreError>>(
        &mut self,
        place: Place<'_>,
        key: &[u8],
        change: impl FnOnce(&mut V) -> Result<R, E>,
    ) -> Result<R, E> {
        if let Some(rows) = place.rows {
            let before = rows.get(place.space, key)?;
            let mut value = before.as_deref().map(decode).transpose()?.unwrap_or_default();
            let outcome = change(&mut value);
            let after = if value.is_vacant() { None } else { Some(encode(&value)?) };
            match &after {
                _ if after == before => {}
                Some(after) => rows.put(place.space, key, after)?,
                None => rows.delete(place.space, key)?,
            }
            return outcome;
        }
        let Some(value) = self.0.get_mut(key) else {
            let mut value = V::default();
            let outcome = change(&mut value);
            if !value.is_vacant() {
                self.0.insert(Key::from_slice(key), value);
            }
            return outcome;
        };
        let outcome = change(value);
        if value.is_vacant() {
            self.remove(place, key)?;
        }
        outcome
    }
}

impl Table<u64> {
    /// The number under the key, which is 0 if there is none.
    pub fn number(&self, place: Place<'_>, key: &[u8]) -> Stored<u64> {
        Ok(self.get(place, key)?.map_or(0, |number| *number))
    }

    /// Replaces the number under the key, and gives the old one.
    pub fn adjust(&mut self, place: Place<'_>, key: &[u8], change: impl FnOnce(u64) -> u64) -> Stored<u64> {
        self.update(place, key, |number| Ok(std::mem::replace(number, change(*number))))
    }
}

/// Rows under rising numbers, any of which can leave.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Queue<V> {
    /// The first is never a hole.
    rows: VecDeque<(u64, Option<V>)>,
    holes: usize,
}

impl<V> Default for Queue<V> {
    fn default() -> Self {
        Self { rows: VecDeque::new(), holes: 0 }
    }
}

impl<V: Row> Queue<V> {
    /// Adds a row whose number is above all others.
    pub fn push(&mut self, place: Place<'_>, number: u64, value: V) -> Stored<()> {
        if place.rows.is_some() {
            return place.write(&number.to_be_bytes(), &value);
        }
        self.rows.push_back((number, Some(value)));
        Ok(())
    }

    pub fn first(&self, place: Place<'_>) -> Stored<Option<(u64, Cow<'_, V>)>> {
        let Some(rows) = place.rows else {
            return Ok(self.rows.front().and_then(|(number, value)| Some((*number, Cow::Borrowed(value.as_ref()?)))));
        };
        let Some((key, value)) = rows.seek(place.space, &[])? else { return Ok(None) };
        let number = key.as_slice().try_into().map_err(StoreError::damaged)?;
        Ok(Some((u64::from_be_bytes(number), Cow::Owned(decode(&value)?))))
    }

    pub fn get(&self, place: Place<'_>, number: u64) -> Stored<Option<Cow<'_, V>>> {
        if place.rows.is_some() {
            return Ok(place.read(&number.to_be_bytes())?.map(Cow::Owned));
        }
        Ok(self.position(number).and_then(|position| self.rows[position].1.as_ref()).map(Cow::Borrowed))
    }

    /// Visits the rows in order.
    pub fn scan(&self, place: Place<'_>, mut visit: impl FnMut(u64, &V) -> Stored<()>) -> Stored<()> {
        if place.rows.is_none() {
            return self
                .rows
                .iter()
                .try_for_each(|(number, value)| value.as_ref().map_or(Ok(()), |value| visit(*number, value)));
        }
        Table::<V>::default().scan(place, |key, value| {
            visit(u64::from_be_bytes(key.try_into().map_err(StoreError::damaged)?), value).map(ControlFlow::Continue)
        })
    }

    /// Copies the rows into an empty queue.
    pub fn copy(&self, from: Place<'_>, target: &mut Self, to: Place<'_>) -> Stored<()> {
        self.scan(from, |number, value| target.push(to, number, value.clone()))
    }

    /// Changes the row, if it is there.
    pub fn change(&mut self, place: Place<'_>, number: u64, change: impl FnOnce(&mut V)) -> Stored<()> {
        if let Some(mut value) = place.read(&number.to_be_bytes())? {
            change(&mut value);
            return place.write(&number.to_be_bytes(), &value);
        }
        if let Some(value) = self.position(number).and_then(|position| self.rows[position].1.as_mut()) {
            change(value);
        }
        Ok(())
    }

    pub fn remove(&mut self, place: Place<'_>, number: u64) -> Stored<Option<V>> {
        let Some(value) = self.position(number).and_then(|position| self.rows[position].1.take()) else {
            return place.take(&number.to_be_bytes());
        };
        self.holes += 1;
        while self.rows.pop_front_if(|(_, value)| value.is_none()).is_some() {
            self.holes -= 1;
        }
        if self.holes > SMALL.max(self.rows.len() / 2) {
            self.rows.retain(|(_, value)| value.is_some());
            self.holes = 0;
        }
        if self.rows.capacity() > SMALL.max(self.rows.len() * 4) {
            self.rows.shrink_to(self.rows.len() * 2);
        }
        Ok(Some(value))
    }

    pub fn clear(&mut self, place: Place<'_>) -> Stored<()> {
        self.rows.clear();
        self.rows.shrink_to(SMALL);
        self.holes = 0;
        place.clear()
    }

    fn position(&self, number: u64) -> Option<usize> {
        // Numbers have gaps only where holes were squeezed out, so counting from the front nearly always finds it.
        let guess = usize::try_from(number.checked_sub(self.rows.front()?.0)?).ok()?;
        if self.rows.get(guess).is_some_and(|(found, _)| *found == number) {
            return Some(guess);
        }
        self.rows.binary_search_by_key(&number, |(found, _)| *found).ok()
    }
}
