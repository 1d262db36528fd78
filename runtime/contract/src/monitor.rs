//! The plan of a monitor: the incremental form of a history query.
//!
//! When an event adds an entry to a monitor's source, the contract turns that entry into *elements*, each a row of
//! keys and a value. A lookup brings its own row of keys, and gets the aggregate of the elements that are in scope and
//! match it.
//!
//! A key that failed to evaluate, on either side, is a *wildcard*: it matches anything. The first
//! [`Monitor::unordered_keys`] keys stand for a source's own filter, whose parts are all tried. The others stand for
//! tests that stop at the first failure, so each of them that follows any wildcard is a wildcard too. A lookup fails if
//! a matching element has a wildcard or a failed value, or if the lookup has a wildcard and any element matches.
//! [`Aggregate::Rows`] is the exception: it never fails, since the contract tests each row again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::value::REST;
use crate::{Decimal, Text};

/// A list of earlier events. `S` stands for a selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source<S> {
    /// Which events.
    pub events: Events<S>,
    /// Whether it spans all sessions. The events of `since` then come from all sessions too.
    pub across_sessions: bool,
    /// The `since` modifier.
    pub since: Option<Events<S>>,
    /// The `within` modifier, in seconds.
    pub within: Option<Decimal>,
}

/// The events that a source lists, or that a `since` waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Events<S> {
    /// The user's messages.
    Said,
    /// The selected calls that are in this state. Never `Running` after `since`.
    Calls(CallState, S),
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// Allowed or approved, whatever came of it.
    Started,
    /// Started and not finished.
    Running,
    /// Its result was delivered.
    Succeeded,
    /// A tool error, a denied result or a cancellation.
    Failed,
}

impl<S> Source<S> {
    /// The same source, with its selectors in another form.
    pub fn map<T>(&self, mut convert: impl FnMut(&S) -> T) -> Source<T> {
        let mut events = |events: &Events<S>| match events {
            Events::Said => Events::Said,
            Events::Calls(state, selector) => Events::Calls(*state, convert(selector)),
        };
        Source {
            events: events(&self.events),
            across_sessions: self.across_sessions,
            since: self.since.as_ref().map(events),
            within: self.within,
        }
    }
}

/// One monitor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Monitor {
    /// Equal, in any two contracts, for monitors that turn the same entries into the same elements, whatever
    /// their sources.
    pub digest: String,
    /// The query as its author wrote it, on one line, if the aggregate answers one by itself.
    pub query: Option<String>,
    /// What feeds it. Selectors are positions in [`crate::Manifest::selectors`].
    pub source: Source<u32>,
    /// How many keys each element and each lookup has.
    pub keys: u32,
    /// How many of those come from the source's own filter.
    pub unordered_keys: u32,
    /// What a lookup gets.
    pub aggregate: Aggregate,
    /// The part of an element's value that rules read. Nothing else is stored.
    pub keep: Projection,
}

/// What a monitor makes of its elements. Over `running`, it is `Count`, `Sum` or `Rows`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    /// How many there are.
    Count,
    /// As [`crate::Builtin::Sum`]. A value that is no number has failed.
    Sum,
    /// As [`crate::Builtin::Min`]. A value that is neither number nor time has failed.
    Min,
    /// As [`crate::Builtin::Max`]. A value that is neither number nor time has failed.
    Max,
    /// As [`crate::Builtin::Last`].
    Last,
    /// The values as a list, oldest first. Those that match only through a wildcard may come anywhere.
    Rows,
}

/// A part of a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    /// All of it.
    Whole,
    /// Of a record or map, these fields alone. Any other value is kept whole.
    Fields(BTreeMap<Text, Projection>),
}

impl Projection {
    /// No field at all.
    pub const NOTHING: Self = Self::Fields(BTreeMap::new());

    /// Also keeps whatever lies at the end of these field names.
    pub fn include(&mut self, path: &[Text]) {
        match (path.split_first(), &mut *self) {
            (None, _) => *self = Self::Whole,
            (Some((name, rest)), Self::Fields(fields)) => {
                fields.entry(name.clone()).or_insert(Self::NOTHING).include(rest);
            }
            (Some(_), Self::Whole) => {}
        }
    }

    /// That part of `value`.
    pub fn apply(&self, value: &crate::Value) -> crate::Value {
        use crate::Value::{Map, Record};
        let Self::Fields(fields) = self else { return value.clone() };
        // A field that is wanted may be among a record's undeclared ones.
        let part = |name: &Text| if name == REST && matches!(value, Record(_)) { Some(self) } else { fields.get(name) };
        let keep = |entries: &crate::value::Entries| {
            entries.iter().filter_map(|(name, field)| Some((name.clone(), part(name)?.apply(field)))).collect()
        };
        match value {
            Map(entries) => Map(keep(entries)),
            Record(entries) => Record(keep(entries)),
            other => other.clone(),
        }
    }
}
