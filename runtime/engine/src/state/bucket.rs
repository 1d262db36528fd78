//! The aggregate of a monitor's elements that share one key.
//!
//! Most aggregates fold into a single value. Two kinds need their elements, and link them into a list: rows, and the
//! minimum, maximum or last of a window. There a new element unlinks those before it that can never again be the
//! answer, so the answer is always the first.

use aura_contract::decimal::Total;
use aura_contract::monitor::Aggregate;
use aura_contract::{Decimal, Value};
use serde::{Deserialize, Serialize};

use super::key::Key;
use super::rows::{Place, Sparse};
use super::table::Queue;
use crate::error::{StoreError, Stored};

/// In place of an element's number: there is none.
const END: u64 = 0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Bucket {
    count: u64,
    failed: u64,
    summary: Summary,
}

#[derive(Clone, Default, Serialize, Deserialize)]
enum Summary {
    #[default]
    Nothing,
    Total(Total),
    One(Value),
    List(List),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct List {
    first: u64,
    last: u64,
    /// How many of the values are times, which do not compare with numbers.
    times: u64,
}

/// An element that is kept by itself, because it may leave or is part of a list.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Element {
    pub at: Decimal,
    pub key: Key,
    /// `None` if it failed.
    pub value: Option<Value>,
    /// Its predecessor in a list.
    pub previous: u64,
    next: u64,
}

impl Element {
    pub fn new(at: Decimal, key: Key, value: Option<Value>) -> Self {
        Self { at, key, value, previous: END, next: END }
    }
}

/// A monitor's elements, and where they are.
pub(super) struct Elements<'a> {
    pub queue: &'a mut Queue<Element>,
    pub place: Place<'a>,
}

impl Sparse for Bucket {
    fn is_vacant(&self) -> bool {
        self.count == 0
    }
}

impl Bucket {
    /// Takes in a value that needs no list, or a failure.
    pub fn fold(&mut self, aggregate: Aggregate, value: Option<&Value>) {
        self.count += 1;
        match (aggregate, value, &mut self.summary) {
            (_, None, _) => self.failed += 1,
            (Aggregate::Count, ..) => {}
            (Aggregate::Sum, Some(Value::Number(term)), summary) => {
                let mut total =
                    if let Summary::Total(total) = summary { std::mem::take(total) } else { Total::default() };
                total.add(*term);
                *summary = Summary::Total(total);
            }
            (Aggregate::Min | Aggregate::Max, Some(value), Summary::One(best)) if is_time(value) != is_time(best) => {
                self.failed += 1;
            }
            (_, Some(value), Summary::One(best)) if !supersedes(aggregate, value, best) => {}
            (_, Some(value), summary) => *summary = Summary::One(value.clone()),
        }
    }

    /// Takes in a value at the end of the list, and gives the number of the element before it.
    pub fn append(
        &mut self,
        aggregate: Aggregate,
        number: u64,
        value: &Value,
        elements: &mut Elements<'_>,
    ) -> Stored<u64> {
        while aggregate != Aggregate::Rows && self.list().last != END {
            let last = self.list().last;
            let element = elements.queue.get(elements.place, last)?.ok_or_else(missing_element)?;
            if !element.value.as_ref().is_some_and(|old| supersedes(aggregate, value, old)) {
                break;
            }
            let element = elements.queue.remove(elements.place, last)?.ok_or_else(missing_element)?;
            self.withdraw(&element, elements)?;
        }
        let list = self.list();
        if list.last != END {
            elements.queue.change(elements.place, list.last, |last| last.next = number)?;
        }
        let first = if list.first == END { number } else { list.first };
        self.summary = Summary::List(List { first, last: number, times: list.times + u64::from(is_time(value)) });
        self.count += 1;
        Ok(list.last)
    }

    /// Gives up an element that has left the queue.
    pub fn withdraw(&mut self, element: &Element, elements: &mut Elements<'_>) -> Stored<()> {
        self.count = self.count.checked_sub(1).ok_or_else(missing_element)?;
        match (&element.value, &mut self.summary) {
            (None, _) => self.failed = self.failed.saturating_sub(1),
            (Some(Value::Number(term)), Summary::Total(total)) => total.subtract(*term),
            (Some(value), Summary::List(list)) => {
                list.times = list.times.saturating_sub(u64::from(is_time(value)));
                match element.previous {
                    END => list.first = element.next,
                    previous => elements.queue.change(elements.place, previous, |other| other.next = element.next)?,
                }
                match element.next {
                    END => list.last = element.previous,
                    next => elements.queue.change(elements.place, next, |other| other.previous = element.previous)?,
                }
            }
            (Some(_), _) => {}
        }
        Ok(())
    }

    /// The aggregate, or `None` if it fails. Not for rows.
    pub fn answer(&self, aggregate: Aggregate, queue: &Queue<Element>, place: Place<'_>) -> Stored<Option<Value>> {
        Ok(match (aggregate, &self.summary) {
            _ if self.failed > 0 => None,
            (Aggregate::Count, _) => i64::try_from(self.count).ok().map(|count| Value::Number(count.into())),
            (_, Summary::Total(total)) => total.get().map(Value::Number),
            (_, Summary::One(value)) => Some(value.clone()),
            (_, Summary::List(list)) if 0 < list.times && list.times < self.count => None,
            (_, Summary::List(list)) => queue.get(place, list.first)?.ok_or_else(missing_element)?.value.clone(),
            (Aggregate::Sum, Summary::Nothing) => Some(Value::Number(Decimal::ZERO)),
            (Aggregate::Min | Aggregate::Max, Summary::Nothing) => Some(Value::Null),
            (Aggregate::Last | Aggregate::Rows, Summary::Nothing) => None,
        })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Adds the list's values to `rows`, oldest first. `false` if an element has none to give.
    pub fn collect(&self, elements: &Elements<'_>, rows: &mut Vec<Value>) -> Stored<bool> {
        let mut number = self.list().first;
        for _ in self.failed..self.count {
            let element = elements.queue.get(elements.place, number)?.ok_or_else(missing_element)?;
            rows.extend(element.value.clone());
            number = element.next;
        }
        Ok(self.failed == 0)
    }

    fn list(&self) -> List {
        if let Summary::List(list) = self.summary { list } else { List::default() }
    }
}

/// Whether the earlier value can never be the answer while the later one is in scope.
fn supersedes(aggregate: Aggregate, later: &Value, earlier: &Value) -> bool {
    let ordering = match (later, earlier) {
        _ if aggregate == Aggregate::Last => return true,
        (Value::Number(later), Value::Number(earlier)) => later.cmp(earlier),
        (Value::Time(later), Value::Time(earlier)) => later.seconds.cmp(&earlier.seconds),
        _ => return false,
    };
    if aggregate == Aggregate::Min { ordering.is_lt() } else { ordering.is_gt() }
}

fn is_time(value: &Value) -> bool {
    matches!(value, Value::Time(_))
}

fn missing_element() -> StoreError {
    StoreError::damaged("a monitor lacks one of its elements")
}
