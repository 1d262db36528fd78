//! What a transaction knows of one scope's rows, and what it has changed. This spares most reads and all writes a round
//! trip.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// A row's space in eight bytes, then its key.
pub(super) type Address = Vec<u8>;

/// Above every address.
const END: [u8; 9] = [u8::MAX; 9];

pub(super) fn address(space: u64, key: &[u8]) -> Address {
    [&space.to_be_bytes(), key].concat()
}

/// A row's value.
#[derive(Clone, PartialEq)]
pub(super) enum Content {
    Known(Vec<u8>),
    /// It is too large to have been read along with others.
    Unread,
}

/// What the database must be asked before a question can be answered: the rows around this address.
pub(super) struct Gap(pub Address);

#[derive(Default)]
pub(super) struct KnownRows {
    rows: BTreeMap<Address, Content>,
    /// The half-open ranges in which `rows` lacks nothing, by start. No two touch.
    ranges: BTreeMap<Address, Address>,
    /// What has been put or deleted.
    changed: BTreeSet<Address>,
    /// The spaces that were emptied, before those changes.
    pub cleared: BTreeSet<u64>,
    /// How many runs have been read.
    pub reads: usize,
}

impl KnownRows {
    /// Takes in a run of rows that starts with the last that is not after `near`, if there is one.
    pub fn learn(&mut self, near: &[u8], run: Vec<(Address, Content)>, reaches_end: bool) {
        let start = run.first().map(|(first, _)| first.clone()).filter(|first| **first <= *near).unwrap_or_default();
        let end = run.last().filter(|_| !reaches_end).map_or(END.to_vec(), |(last, _)| [last, &[0][..]].concat());
        for (address, content) in run {
            if !self.knows(&address) {
                self.rows.insert(address, content);
            }
        }
        self.cover(start, end);
        self.reads += 1;
    }

    /// Takes in the value of a row that was [`Content::Unread`].
    pub fn fill(&mut self, address: Address, value: Vec<u8>) {
        self.rows.insert(address, Content::Known(value));
    }

    pub fn get(&self, address: &[u8]) -> Result<Option<Content>, Gap> {
        if self.knows(address) { Ok(self.rows.get(address).cloned()) } else { Err(Gap(address.to_vec())) }
    }

    /// The first row from `start` and before `end`.
    pub fn first(&self, start: &[u8], end: &[u8]) -> Result<Option<(Address, Content)>, Gap> {
        let known = self.known_until(start).ok_or_else(|| Gap(start.to_vec()))?;
        match self.rows.range::<[u8], _>((Bound::Included(start), Bound::Excluded(known.min(end)))).next() {
            None if known < end => Err(Gap(known.to_vec())),
            row => Ok(row.map(|(address, content)| (address.clone(), content.clone()))),
        }
    }

    /// Puts the row or, for `None`, deletes it.
    pub fn set(&mut self, address: Address, value: Option<&[u8]>) {
        let content = value.map(|value| Content::Known(value.to_vec()));
        if self.knows(&address) && self.rows.get(&address) == content.as_ref() {
            return;
        }
        match content {
            Some(content) => self.rows.insert(address.clone(), content),
            None => self.rows.remove(&address),
        };
        self.changed.insert(address);
    }

    pub fn clear(&mut self, space: u64) {
        let (start, end) = (address(space, &[]), address(space + 1, &[]));
        if matches!(self.first(&start, &end), Ok(None)) {
            return;
        }
        self.rows.extract_if(start.clone()..end.clone(), |_, _| true).for_each(drop);
        self.changed.extract_if(start.clone()..end.clone(), |_| true).for_each(drop);
        self.cleared.insert(space);
        self.cover(start, end);
    }

    /// Each row that was put, or deleted.
    pub fn into_changes(self) -> impl Iterator<Item = (Address, Option<Vec<u8>>)> {
        let Self { mut rows, changed, .. } = self;
        changed.into_iter().map(move |address| match rows.remove(&address) {
            Some(Content::Known(value)) => (address, Some(value)),
            _ => (address, None),
        })
    }

    fn knows(&self, address: &[u8]) -> bool {
        self.changed.contains(address) || self.known_until(address).is_some()
    }

    fn range_before(&self, address: &[u8]) -> Option<(&Address, &Address)> {
        self.ranges.range::<[u8], _>((Bound::Unbounded, Bound::Included(address))).next_back()
    }

    fn known_until(&self, address: &[u8]) -> Option<&[u8]> {
        self.range_before(address).map(|(_, end)| end.as_slice()).filter(|end| address < *end)
    }

    fn cover(&mut self, mut start: Address, mut end: Address) {
        while let Some((from, to)) = self.range_before(&end).filter(|(_, to)| **to >= start) {
            let (from, to) = (from.clone(), to.clone());
            self.ranges.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.ranges.insert(start, end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Table = BTreeMap<Address, Vec<u8>>;

    fn answer<R>(known: &mut KnownRows, stored: &Table, ask: impl Fn(&KnownRows) -> Result<R, Gap>) -> R {
        loop {
            match ask(known) {
                Ok(answer) => return answer,
                Err(Gap(near)) => {
                    let start = stored.range(..=near.clone()).next_back().map(|(start, _)| start.clone());
                    let run = stored.range(start.unwrap_or_default()..).take(3);
                    let run: Vec<_> =
                        run.map(|(address, value)| (address.clone(), Content::Known(value.clone()))).collect();
                    let reaches_end = run.len() < 3;
                    known.learn(&near, run, reaches_end);
                }
            }
        }
    }

    #[test]
    fn it_answers_and_saves_as_a_plain_map_does() {
        let (mut random, mut stored) = (fastrand::Rng::with_seed(1), Table::new());
        for _ in 0..300 {
            let (mut known, mut plain) = (KnownRows::default(), stored.clone());
            for _ in 0..random.usize(..60) {
                let (space, key) =
                    (random.u64(..3), (0..random.usize(..4)).map(|_| random.u8(..3)).collect::<Vec<_>>());
                let (at, end, value) = (address(space, &key), address(space + 1, &[]), vec![random.u8(..3)]);
                match random.u8(..100) {
                    0 => {
                        known.clear(space);
                        plain.retain(|address, _| !address.starts_with(&space.to_be_bytes()));
                    }
                    1..35 => known.set(at.clone(), Some(plain.entry(at).insert_entry(value).get())),
                    35..50 => {
                        plain.remove(&at);
                        known.set(at, None);
                    }
                    50..75 => {
                        let expected = plain.get(&at).cloned().map(Content::Known);
                        assert!(answer(&mut known, &stored, |known| known.get(&at)) == expected);
                    }
                    _ => {
                        let expected = plain.range(at.clone()..end.clone()).next();
                        let expected =
                            expected.map(|(address, value)| (address.clone(), Content::Known(value.clone())));
                        assert!(answer(&mut known, &stored, |known| known.first(&at, &end)) == expected);
                    }
                }
            }
            stored.retain(|address, _| !known.cleared.iter().any(|space| address.starts_with(&space.to_be_bytes())));
            for (address, value) in known.into_changes() {
                stored.remove(&address);
                stored.extend(value.map(|value| (address, value)));
            }
            assert_eq!(stored, plain);
        }
    }
}
