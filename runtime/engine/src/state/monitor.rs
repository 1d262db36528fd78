//! A monitor's state: one bucket per key, and a queue of the elements that may have to leave.
//!
//! All keys share the queue, so a window also empties the keys that nobody looks up again. Each element enters and
//! leaves once, which makes every operation amortised O(1), apart from listing rows and a lookup with a wildcard.

use std::ops::ControlFlow;

use aura_contract::monitor::{Aggregate, CallState, Events, Monitor};
use aura_contract::{Decimal, Value};
use serde::{Deserialize, Serialize};

use super::Scope;
use super::bucket::{Bucket, Element, Elements};
use super::key::{self, Key, Mask};
use super::rows::{Backing, Place, Space, Sparse};
use super::table::{Queue, Table};
use crate::budget::{self, Budget, Stop};
use crate::error::Stored;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct MonitorState {
    tally: Tally,
    #[serde(skip)]
    buckets: Table<Bucket>,
    #[serde(skip)]
    elements: Queue<Element>,
}

/// Serialises monitors with their containers, which a database holds as rows of their own.
pub(super) mod whole {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Key, MonitorState, Table};

    pub fn serialize<S: Serializer>(monitors: &Table<MonitorState>, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = monitors.0.iter();
        serializer
            .collect_seq(rows.map(|(key, MonitorState { tally, buckets, elements })| (key, tally, buckets, elements)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Table<MonitorState>, D::Error> {
        let rows = Vec::<(Key, _, _, _)>::deserialize(deserializer)?.into_iter();
        Ok(Table(
            rows.map(|(key, tally, buckets, elements)| (key, MonitorState { tally, buckets, elements })).collect(),
        ))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    /// The number of the latest element in the queue. None is used twice, so a stale one names nothing.
    latest: u64,
    /// How many buckets there are.
    keys: u64,
    /// No element in the queue is older than the first time, or newer than the second.
    span: Option<(Decimal, Decimal)>,
    /// The order of the latest event of the `since`.
    reset_at: u64,
    /// How many calls of a `since started` are running.
    blockers: u64,
    /// The masks of the keys that have wildcards, and how many keys have each.
    masks: Vec<(Mask, u64)>,
    poisoned: bool,
}

impl Sparse for MonitorState {
    fn is_vacant(&self) -> bool {
        let Tally { latest, keys, reset_at, blockers, .. } = self.tally;
        latest == 0 && keys == 0 && reset_at == 0 && blockers == 0
    }
}

impl MonitorState {
    pub fn open<'a>(&'a mut self, plan: &'a Monitor, index: u32, rows: Backing<'a>) -> OpenMonitor<'a> {
        OpenMonitor {
            plan,
            tally: &mut self.tally,
            buckets: &mut self.buckets,
            place: Space::Buckets.of(index, rows),
            elements: Elements { queue: &mut self.elements, place: Space::Elements.of(index, rows) },
        }
    }
}

/// Some of a monitor's keys, each with its aggregate.
type Survey = Vec<(Vec<String>, Option<Value>)>;

impl Scope {
    /// Fills the empty monitor at `index` with the one at `source` in another scope.
    pub(super) fn copy_monitor(&mut self, index: u32, plan: &Monitor, other: &Scope, source: u32) -> Stored<()> {
        let rows = other.rows.as_deref();
        let Some(state) = other.monitors.get(Space::Monitors.at(rows), &source.to_le_bytes())? else { return Ok(()) };
        self.monitor(index, plan, |copy| {
            *copy.tally = state.tally.clone();
            state.elements.copy(Space::Elements.of(source, rows), copy.elements.queue, copy.elements.place)?;
            state.buckets.scan(Space::Buckets.of(source, rows), |key, bucket| {
                copy.buckets.insert(copy.place, key, bucket.clone()).map(ControlFlow::Continue)
            })
        })
    }

    /// How many keys the monitor has at that time, and up to `limit` of them.
    pub fn survey(&self, index: u32, plan: &Monitor, now: Decimal, limit: usize) -> Stored<(u64, Survey)> {
        // Looking must not move a window on, so that happens in a copy.
        let mut copy = Self::default();
        let scope = if plan.source.within.is_some() {
            copy.copy_monitor(index, plan, self, index)?;
            copy.monitor(index, plan, |mut monitor| monitor.expire(now))?;
            &copy
        } else {
            self
        };
        let rows = scope.rows.as_deref();
        let state = scope.monitors.get(Space::Monitors.at(rows), &index.to_le_bytes())?.unwrap_or_default();
        let answer = |bucket: &Bucket| bucket.answer(plan.aggregate, &state.elements, Space::Elements.of(index, rows));
        let mut values = Vec::new();
        state.buckets.scan(Space::Buckets.of(index, rows), |key, bucket| -> Stored<_> {
            values.push((key::describe(key), answer(bucket)?));
            Ok(if values.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        if values.is_empty() && plan.keys == 0 {
            values.extend(answer(&Bucket::default())?.map(|value| (Vec::new(), Some(value))));
        }
        Ok((state.tally.keys.max(values.len() as u64), values))
    }
}

/// A monitor's state, together with its plan and its place in the store.
pub(crate) struct OpenMonitor<'a> {
    plan: &'a Monitor,
    tally: &'a mut Tally,
    buckets: &'a mut Table<Bucket>,
    place: Place<'a>,
    elements: Elements<'a>,
}

impl OpenMonitor<'_> {
    /// From now on, only what starts after the event of this order counts.
    pub fn reset(&mut self, order: u64) -> Stored<()> {
        self.tally.reset_at = order;
        self.empty()
    }

    pub fn block(&mut self) -> Stored<()> {
        self.tally.blockers += 1;
        self.empty()
    }

    pub fn unblock(&mut self, order: u64) -> Stored<()> {
        self.tally.blockers = self.tally.blockers.saturating_sub(1);
        self.reset(order)
    }

    pub fn empty(&mut self) -> Stored<()> {
        if self.tally.keys == 0 {
            return Ok(());
        }
        let Tally { latest, reset_at, blockers, .. } = *self.tally;
        *self.tally = Tally { latest, reset_at, blockers, ..Tally::default() };
        self.buckets.clear(self.place)?;
        self.elements.queue.clear(self.elements.place)
    }

    /// Adds an element of an entry that started at the order `started`, if the `since` keeps that entry. A value of
    /// `None` has failed. Gives the number by which to remove it, if the source is `running`.
    pub fn add(&mut self, key: Key, value: Option<Value>, started: u64, now: Decimal) -> Stored<Option<u64>> {
        if self.tally.blockers > 0 || started <= self.tally.reset_at {
            return Ok(None);
        }
        self.expire(now)?;
        let aggregate = self.plan.aggregate;
        let value = value.filter(|value| match aggregate {
            Aggregate::Rows => true,
            _ if key::has_wildcard(&key) => false,
            Aggregate::Sum => matches!(value, Value::Number(_)),
            Aggregate::Min | Aggregate::Max => matches!(value, Value::Number(_) | Value::Time(_)),
            Aggregate::Count | Aggregate::Last => true,
        });
        let has_window = self.plan.source.within.is_some();
        let is_running = matches!(self.plan.source.events, Events::Calls(CallState::Running, _));
        let is_listed = match aggregate {
            Aggregate::Rows => true,
            Aggregate::Min | Aggregate::Max | Aggregate::Last => has_window,
            Aggregate::Count | Aggregate::Sum => false,
        };

        let number = self.tally.latest + 1;
        let mut element = Element::new(now, key, value);
        let is_new = self.buckets.update(self.place, &element.key, |bucket| -> Stored<bool> {
            let is_new = bucket.is_vacant();
            match &element.value {
                Some(value) if is_listed => {
                    element.previous = bucket.append(aggregate, number, value, &mut self.elements)?
                }
                value => bucket.fold(aggregate, value.as_ref()),
            }
            Ok(is_new)
        })?;
        if is_new {
            self.tally.note_key(&element.key);
        }
        if has_window || is_running || is_listed {
            self.tally.latest = number;
            self.tally.span = Some((self.tally.span.map_or(now, |(oldest, _)| oldest), now));
            self.elements.queue.push(self.elements.place, number, element)?;
        }
        Ok(is_running.then_some(number))
    }

    /// Removes the element, unless it has left already.
    pub fn remove(&mut self, number: u64) -> Stored<()> {
        let Some(element) = self.elements.queue.remove(self.elements.place, number)? else { return Ok(()) };
        let is_gone = self.buckets.update(self.place, &element.key, |bucket| {
            bucket.withdraw(&element, &mut self.elements).map(|()| bucket.is_vacant())
        })?;
        if is_gone {
            self.tally.forget_key(&element.key);
        }
        Ok(())
    }

    /// Drops what has left the window.
    fn expire(&mut self, now: Decimal) -> Stored<()> {
        let (Some(window), Some((oldest, newest))) = (self.plan.source.within, self.tally.span) else { return Ok(()) };
        let has_left = |at: Decimal| now.units().saturating_sub(at.units()) > window.units();
        if !has_left(oldest) {
            return Ok(());
        }
        if has_left(newest) {
            return self.empty();
        }
        while let Some((number, element)) = self.elements.queue.first(self.elements.place)? {
            if !has_left(element.at) {
                self.tally.span = Some((element.at, newest));
                break;
            }
            self.remove(number)?;
        }
        Ok(())
    }

    /// The aggregate of the elements that match the key, or `None` if it fails.
    pub fn lookup(&mut self, key: &[u8], now: Decimal, budget: &mut Budget) -> Result<Option<Value>, Stop> {
        self.expire(now)?;
        if self.tally.poisoned {
            // The element is missing for want of fuel, and nothing may catch that.
            return Err(Stop::Limit);
        }
        let aggregate = self.plan.aggregate;
        if aggregate == Aggregate::Rows {
            return self.rows(key, budget);
        }
        let mut is_spoiled = false;
        self.visit_wild_matches(key, budget, |_, _| {
            is_spoiled = true;
            Ok(ControlFlow::Break(()))
        })?;
        if is_spoiled {
            return Ok(None);
        }
        Ok(self.buckets.get(self.place, key)?.unwrap_or_default().answer(
            aggregate,
            self.elements.queue,
            self.elements.place,
        )?)
    }

    fn rows(&self, key: &[u8], budget: &mut Budget) -> Result<Option<Value>, Stop> {
        let mut rows = Vec::new();
        let mut is_whole = true;
        let mut collect = |bucket: &Bucket, budget: &mut Budget| {
            budget.charge(bucket.count().saturating_mul(budget::ROW))?;
            is_whole &= bucket.collect(&self.elements, &mut rows)?;
            Ok(ControlFlow::Continue(()))
        };
        if !key::has_wildcard(key)
            && let Some(bucket) = self.buckets.get(self.place, key)?
        {
            let _ = collect(&bucket, budget)?;
        }
        self.visit_wild_matches(key, budget, collect)?;
        Ok(is_whole.then(|| Value::list(rows)))
    }

    /// Visits the buckets that match the key through a wildcard, theirs or its own.
    fn visit_wild_matches(
        &self,
        key: &[u8],
        budget: &mut Budget,
        mut visit: impl FnMut(&Bucket, &mut Budget) -> Result<ControlFlow<()>, Stop>,
    ) -> Result<(), Stop> {
        if key::has_wildcard(key) {
            return self.buckets.scan(self.place, |other, bucket| {
                budget.charge(budget::ROW)?;
                if key::matches(key, other) { visit(bucket, budget) } else { Ok(ControlFlow::Continue(())) }
            });
        }
        for (mask, _) in &self.tally.masks {
            budget.charge(budget::ROW)?;
            if let Some(bucket) = self.buckets.get(self.place, &key::masked(key, mask))?
                && visit(&bucket, budget)?.is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

impl Tally {
    fn note_key(&mut self, key: &[u8]) {
        self.keys += 1;
        self.poisoned |= key == key::POISON;
        if key::has_wildcard(key) {
            let mask = key::mask(key);
            match self.masks.iter_mut().find(|(known, _)| *known == mask) {
                Some((_, keys)) => *keys += 1,
                None => self.masks.push((mask, 1)),
            }
        }
    }

    fn forget_key(&mut self, key: &[u8]) {
        self.keys = self.keys.saturating_sub(1);
        self.poisoned &= key != key::POISON;
        if key::has_wildcard(key) {
            let mask = key::mask(key);
            self.masks.retain_mut(|(known, keys)| {
                *keys = keys.saturating_sub(u64::from(*known == mask));
                *keys > 0
            });
        }
    }
}
