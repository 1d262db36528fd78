//! What the engine remembers. A scope is the state of one session, or the state that a policy's sessions share.

mod bucket;
pub(crate) mod calls;
pub(crate) mod flows;
mod inherit;
pub(crate) mod key;
mod monitor;
pub(crate) mod origins;
mod rows;
mod running;
mod table;
mod workflow;

use aura_contract::monitor::Monitor;
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::workflow::Marking;
use aura_contract::{Decimal, Text, Value};
use serde::{Deserialize, Serialize};

use self::calls::{Call, Cancellations};
use self::flows::FlowState;
use self::monitor::MonitorState;
pub(crate) use self::monitor::OpenMonitor;
use self::origins::Word;
pub(crate) use self::rows::Rows;
use self::rows::Space;
use self::running::Running;
use self::table::{Queue, Table};
use crate::error::{StoreError, Stored};

/// The space whose rows are a session's running calls.
pub(crate) const RUNNING_SPACE: u64 = Space::Running as u64;

/// One scope's state. A memory store keeps an idle one serialised, so nothing but `rows` may be skipped.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Scope {
    #[serde(skip)]
    rows: Option<Box<dyn Rows>>,
    pub head: Head,
    facts: Table<Facts>,
    running: Running,
    /// By id, with its number in `cancel_order`.
    cancelled: Table<(u64, Call)>,
    cancel_order: Queue<String>,
    /// How many calls hold each `once per` value.
    spent: Table<u64>,
    flows: Table<FlowState>,
    marking: Table<Marking>,
    /// How many calls run, of each node that a flow names.
    busy: Table<u64>,
    /// The set of origins of each string and number.
    origins: Table<u64>,
    /// What the agent wrote while the session was untrusted.
    written: Table<()>,
    messages: Queue<String>,
    words: Table<Word>,
    /// Under a word and a message that has it, the one before that has it.
    postings: Table<u64>,
    #[serde(with = "monitor::whole")]
    monitors: Table<MonitorState>,
}

/// The small part of a scope that every event reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Counts events, so that they can be compared even when their times are equal.
    order: u64,
    /// The time of the latest event.
    pub clock: Option<Decimal>,
    /// How many of the session's events have left a trace.
    pub events: u64,
    /// How many of its calls are running.
    pub running: usize,
    /// Whether the session has had its first event.
    pub opened: bool,
    /// Whether its context fits the declaration. `None` if it was given none.
    pub context_fits: Option<bool>,
    pub labels: NameSet,
    /// The order of the event at which each label was last gained.
    gained: Vec<u64>,
    /// Whether an `end` was denied, and neither a call nor a user message has come since.
    pub end_denied: bool,
    /// The order of the event at which the workflow's present run began.
    pub run_began: u64,
    pub stirs: Stirs,
    messages: u64,
    cancellations: Cancellations,
}

/// When calls last started or finished, which outdates the answers of probes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Stirs {
    latest: u64,
    /// The node of that call, if it ran probes itself. Such calls do not outdate one another, or none would ever pass.
    prober: Option<NodeId>,
    /// The latest of any other kind.
    other: u64,
}

impl Stirs {
    /// A value that changes with whatever could outdate the answers for a call of the node.
    pub fn stamp(self, node: NodeId) -> u64 {
        if self.prober == Some(node) { self.other } else { self.latest }
    }
}

/// What a session was opened with.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub context: Value,
    /// The context as it was sent, for a version that declares it otherwise.
    pub json: Text,
    pub cwd: Option<Text>,
}

impl Head {
    /// The order of a new event.
    pub fn advance(&mut self) -> u64 {
        self.order += 1;
        self.order
    }

    /// The order of the latest event.
    pub fn order(&self) -> u64 {
        self.order
    }

    /// The latest event was the start or finish of a call, which ran probes if its node is given.
    pub fn stir(&mut self, prober: Option<NodeId>) {
        let other = if prober == self.stirs.prober { self.stirs.other } else { self.stirs.latest };
        self.stirs = Stirs { latest: self.order, prober, other };
    }

    /// The session gains the labels by the latest event.
    pub fn taint(&mut self, labels: NameSet) {
        if labels == NameSet::default() {
            return;
        }
        self.labels = self.labels.union(labels);
        for label in labels.iter() {
            self.gained.resize(self.gained.len().max(label + 1), 0);
            self.gained[label] = self.order;
        }
    }

    /// The session loses those of the labels that it has not gained since the event of order `started`. Gives them.
    pub fn clear(&mut self, labels: NameSet, started: u64) -> NameSet {
        if !labels.intersects(self.labels) {
            return NameSet::default();
        }
        let is_older = |label: &usize| self.gained.get(*label).is_some_and(|gained| *gained < started);
        let cleared = labels.iter().filter(is_older).map(NameSet::of).fold(NameSet::default(), NameSet::union);
        let cleared = NameSet(cleared.0 & self.labels.0);
        self.labels.0 &= !cleared.0;
        cleared
    }
}

impl Scope {
    /// The scope that a database holds. Changes to its head reach the database only through [`Scope::save`].
    pub fn load(rows: Box<dyn Rows>) -> Stored<Box<Self>> {
        let head = Space::Head.at(Some(&*rows)).read(&[])?.unwrap_or_default();
        Ok(Box::new(Self { rows: Some(rows), head, ..Self::default() }))
    }

    pub fn save(&self) -> Stored<()> {
        Space::Head.at(self.rows.as_deref()).write(&[], &self.head)
    }

    /// Whether each read of this scope costs a query.
    pub fn is_stored(&self) -> bool {
        self.rows.is_some()
    }

    pub fn facts(&self) -> Stored<Option<Facts>> {
        if self.head.context_fits.is_none() {
            return Ok(None);
        }
        Ok(self.facts.get(Space::Facts.at(self.rows.as_deref()), &[])?.map(|facts| facts.into_owned()))
    }

    pub fn open(&mut self, facts: Facts, context_fits: bool) -> Stored<()> {
        self.head.context_fits = Some(context_fits);
        self.facts.insert(Space::Facts.at(self.rows.as_deref()), &[], facts)
    }

    pub fn is_spent(&self, key: &[u8]) -> Stored<bool> {
        Ok(self.spent.number(Space::Spent.at(self.rows.as_deref()), key)? > 0)
    }

    pub fn spend(&mut self, key: &[u8]) -> Stored<()> {
        self.spent.adjust(Space::Spent.at(self.rows.as_deref()), key, |calls| calls + 1).map(drop)
    }

    pub fn give_back(&mut self, key: &[u8]) -> Stored<()> {
        self.spent.adjust(Space::Spent.at(self.rows.as_deref()), key, |calls| calls.saturating_sub(1)).map(drop)
    }

    /// Works on the state of the monitor at `index`, whose plan is `plan`.
    pub fn monitor<R, E: From<StoreError>>(
        &mut self,
        index: u32,
        plan: &Monitor,
        work: impl FnOnce(OpenMonitor<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let rows = self.rows.as_deref();
        self.monitors
            .update(Space::Monitors.at(rows), &index.to_le_bytes(), |state| work(state.open(plan, index, rows)))
    }

    /// Forgets the session's history. No call may be running. Its context stays until it opens again, and so do the
    /// cancelled calls, whose results may yet reach the model.
    pub fn start_over(&mut self, monitors: &[Monitor]) -> Stored<()> {
        for (index, plan) in (0..).zip(monitors).filter(|(_, plan)| !plan.source.across_sessions) {
            self.monitor(index, plan, |mut monitor| monitor.empty())?;
        }
        let rows = self.rows.as_deref();
        self.spent.clear(Space::Spent.at(rows))?;
        self.flows.clear(Space::Flows.at(rows))?;
        self.marking.clear(Space::Workflow.at(rows))?;
        self.origins.clear(Space::Origins.at(rows))?;
        self.written.clear(Space::Written.at(rows))?;
        self.messages.clear(Space::Messages.at(rows))?;
        self.words.clear(Space::Words.at(rows))?;
        self.postings.clear(Space::Postings.at(rows))?;
        let Head { order, clock, events, context_fits, cancellations, .. } = self.head;
        self.head = Head { order, clock, events, context_fits, cancellations, ..Head::default() };
        self.head.stir(None);
        Ok(())
    }
}
