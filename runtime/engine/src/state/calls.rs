//! A session's running calls, and the cancelled ones whose results may still arrive.

use std::borrow::Cow;

use aura_contract::limits::{MAX_CANCELLED_CALLS, MAX_EVENT_BYTES};
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::{Decimal, Text, Value};
use serde::{Deserialize, Serialize};

use super::Scope;
use super::key::Key;
use super::rows::Space;
use crate::contract::plan::Plan;
use crate::error::Stored;

/// A call that has started.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    /// It comes first, since a store reads it without the rest.
    pub at: Decimal,
    /// `None` if another version of the policy started it, and this one has no node for it.
    pub node: Option<NodeId>,
    /// Absent when nothing will read them.
    pub details: Option<Box<Details>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Details {
    /// The tool's name, unless it is the node's.
    pub tool: Option<Text>,
    pub owner: Option<Text>,
    /// Its own folder, if it named one and code runs when it finishes.
    pub folder: Option<Text>,
    pub effects: NameSet,
    pub started: Orders,
    /// The slots of its arguments, if code reads them when it finishes.
    pub arguments: Vec<Value>,
    /// Its arguments as they were sent, if it was taken in from the ledger, for a version that declares them otherwise.
    pub json: Option<Text>,
    /// The monitor and number of each element that it has in a monitor over `running`.
    pub elements: Vec<(u32, u64)>,
    /// The `once per` values that a tool error gives back.
    pub retryable: Vec<Spending>,
    /// Whether the decision on it used a probe.
    pub was_probed: bool,
}

/// An event's order in its session and, if it touches the shared state, among the events that do.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub session: u64,
    pub shared: u64,
}

/// A value of a `once per`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spending {
    pub key: Key,
    pub across_sessions: bool,
}

/// How much a session keeps of its cancelled calls.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cancellations {
    latest: u64,
    calls: usize,
    bytes: usize,
    /// If some were forgotten, the labels that their results could bring.
    forgotten: Option<NameSet>,
}

impl Call {
    pub fn tool<'a>(&'a self, plan: &'a Plan) -> &'a Text {
        static UNNAMED: Text = Text::new_static("");
        let own = self.details.as_ref().and_then(|details| details.tool.as_ref());
        own.or_else(|| Some(&plan.node(self.node?).name)).unwrap_or(&UNNAMED)
    }

    fn bytes(&self, id: &str) -> usize {
        let json = self.details.as_ref().and_then(|details| details.json.as_deref()).unwrap_or_default();
        id.len()
            + json.len()
            + self.details.iter().flat_map(|details| &details.arguments).map(Value::weight).sum::<usize>()
    }
}

impl Scope {
    #[inline(always)]
    pub fn running(&self, id: &str) -> Stored<Option<Cow<'_, Call>>> {
        self.running.get(self.rows.as_deref(), id)
    }

    /// With their ids, oldest first.
    pub fn all_running(&self) -> Stored<Vec<(String, Call)>> {
        let mut calls = self.running.all(self.rows.as_deref())?;
        calls.sort_by(|(left_id, left), (right_id, right)| (left.at, left_id).cmp(&(right.at, right_id)));
        Ok(calls)
    }

    #[inline(always)]
    pub fn add_running(&mut self, id: &str, call: Call) -> Stored<()> {
        self.head.running += 1;
        self.running.insert(self.rows.as_deref(), id, call)
    }

    pub fn take_running(&mut self, id: &str) -> Stored<Option<Call>> {
        let call = self.running.remove(self.rows.as_deref(), id)?;
        self.head.running = self.head.running.saturating_sub(usize::from(call.is_some()));
        Ok(call)
    }

    /// The call, running or cancelled, that a result with this id would answer.
    pub fn answered_by(&self, id: &str) -> Stored<Option<Cow<'_, Call>>> {
        if let Some(call) = self.running(id)? {
            return Ok(Some(call));
        }
        let cancelled = self.cancelled.get(Space::Cancelled.at(self.rows.as_deref()), id.as_bytes())?;
        Ok(cancelled.map(|cancelled| Cow::Owned(cancelled.into_owned().1)))
    }

    /// With their ids, oldest first.
    pub(super) fn all_cancelled(&self) -> Stored<Vec<(String, Call)>> {
        let rows = self.rows.as_deref();
        let mut calls = Vec::new();
        self.cancel_order.scan(Space::CancelOrder.at(rows), |_, id| {
            let cancelled = self.cancelled.get(Space::Cancelled.at(rows), id.as_bytes())?;
            calls.extend(cancelled.map(|cancelled| (id.clone(), cancelled.into_owned().1)));
            Ok(())
        })?;
        Ok(calls)
    }

    /// A cancelled call that could bring these labels has been forgotten.
    pub(super) fn forget_cancelled(&mut self, taints: NameSet) {
        let labels = self.head.cancellations.forgotten.get_or_insert_default();
        *labels = labels.union(taints);
    }

    /// Keeps the call for its late result, and forgets the oldest others if there are too many.
    pub fn add_cancelled(&mut self, id: &str, call: Call, plan: &Plan) -> Stored<()> {
        self.take_cancelled(id)?;
        let bytes = call.bytes(id);
        while self.head.cancellations.calls >= MAX_CANCELLED_CALLS
            || self.head.cancellations.bytes + bytes > MAX_EVENT_BYTES
        {
            let Some((_, oldest)) = self.cancel_order.first(Space::CancelOrder.at(self.rows.as_deref()))? else {
                break;
            };
            let oldest = oldest.into_owned();
            let Some(forgotten) = self.take_cancelled(&oldest)? else { break };
            self.forget_cancelled(forgotten.node.map(|node| plan.node(node).taints).unwrap_or_default());
        }
        let kept = &mut self.head.cancellations;
        *kept = Cancellations { latest: kept.latest + 1, calls: kept.calls + 1, bytes: kept.bytes + bytes, ..*kept };
        let rows = self.rows.as_deref();
        self.cancel_order.push(Space::CancelOrder.at(rows), kept.latest, id.to_owned())?;
        self.cancelled.insert(Space::Cancelled.at(rows), id.as_bytes(), (kept.latest, call))
    }

    #[inline]
    pub fn take_cancelled(&mut self, id: &str) -> Stored<Option<Call>> {
        if self.head.cancellations.calls == 0 { Ok(None) } else { self.remove_cancelled(id) }
    }

    #[cold]
    fn remove_cancelled(&mut self, id: &str) -> Stored<Option<Call>> {
        let (kept, rows) = (&mut self.head.cancellations, self.rows.as_deref());
        let Some((number, call)) = self.cancelled.remove(Space::Cancelled.at(rows), id.as_bytes())? else {
            return Ok(None);
        };
        kept.calls -= 1;
        kept.bytes = kept.bytes.saturating_sub(call.bytes(id));
        self.cancel_order.remove(Space::CancelOrder.at(rows), number)?;
        Ok(Some(call))
    }

    /// If the session has forgotten cancelled calls, the labels that their results could bring.
    pub fn forgotten_taints(&self) -> Option<NameSet> {
        self.head.cancellations.forgotten
    }
}
