//! Where a session stands in each flow.

use std::borrow::Cow;

use aura_contract::selector::NodeId;
use serde::{Deserialize, Serialize};

use super::Scope;
use super::rows::{Space, Sparse};
use crate::contract::bequest::Bequest;
use crate::error::Stored;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FlowState {
    /// `None` is `start`.
    pub position: Option<NodeId>,
    /// Whether a call of that node has succeeded since the flow moved there.
    succeeded: bool,
    /// How often each bounded edge has been taken, sorted by edge.
    uses: Vec<(u32, u32)>,
}

/// What has come of the calls of the node that a flow is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// One is running, so only an edge back to the node is open.
    Running,
    /// One has succeeded, or the flow is at `start`: plain edges are open.
    Succeeded,
    /// None has: edges `on failure` are open.
    Failed,
}

impl Status {
    /// `running`, `succeeded` or `failed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
        }
    }
}

impl Sparse for FlowState {
    fn is_vacant(&self) -> bool {
        self.position.is_none()
    }
}

impl FlowState {
    pub fn uses(&self, edge: u32) -> u32 {
        self.uses.binary_search_by_key(&edge, |(edge, _)| *edge).map_or(0, |found| self.uses[found].1)
    }

    fn enter(&mut self, node: NodeId, bounded_edge: Option<u32>) {
        self.succeeded &= self.position == Some(node);
        self.position = Some(node);
        let Some(edge) = bounded_edge else { return };
        match self.uses.binary_search_by_key(&edge, |(edge, _)| *edge) {
            Ok(found) => self.uses[found].1 = self.uses[found].1.saturating_add(1),
            Err(place) => self.uses.insert(place, (edge, 1)),
        }
    }
}

impl Scope {
    pub fn flow(&self, flow: u32) -> Stored<Cow<'_, FlowState>> {
        Ok(self.flows.get(Space::Flows.at(self.rows.as_deref()), &flow.to_le_bytes())?.unwrap_or_default())
    }

    pub fn flow_status(&self, state: &FlowState) -> Stored<Status> {
        let Some(node) = state.position else { return Ok(Status::Succeeded) };
        Ok(match self.busy.number(Space::Busy.at(self.rows.as_deref()), &node.0.to_le_bytes())? {
            0 if state.succeeded => Status::Succeeded,
            0 => Status::Failed,
            _ => Status::Running,
        })
    }

    /// A call of the node starts, and moves each of these flows there, by a bounded edge if one is given.
    pub fn enter_flows(&mut self, node: NodeId, moves: impl Iterator<Item = (u32, Option<u32>)>) -> Stored<()> {
        for (flow, bounded_edge) in moves {
            self.change_flow(flow, |state| state.enter(node, bounded_edge))?;
        }
        self.busy.adjust(Space::Busy.at(self.rows.as_deref()), &node.0.to_le_bytes(), |calls| calls + 1).map(drop)
    }

    /// A call of the node, which these flows name, finishes.
    pub fn finish_in_flows(&mut self, node: NodeId, flows: &[u32], succeeded: bool) -> Stored<()> {
        for flow in flows.iter().filter(|_| succeeded) {
            self.change_flow(*flow, |state| state.succeeded |= state.position == Some(node))?;
        }
        let place = Space::Busy.at(self.rows.as_deref());
        self.busy.adjust(place, &node.0.to_le_bytes(), |calls| calls.saturating_sub(1)).map(drop)
    }

    /// The flows return to `start`, with fresh bounds.
    pub fn restart_flows(&mut self, flows: &[u32]) -> Stored<()> {
        flows.iter().try_for_each(|flow| self.change_flow(*flow, |state| *state = FlowState::default()))
    }

    pub(super) fn inherit_flows(&mut self, old: &Scope, bequest: &Bequest<'_>) -> Stored<()> {
        for (index, source) in (0..).zip(&bequest.flows) {
            let Some(source) = source else { continue };
            let state = old.flow(source.flow)?;
            let position = state.position.and_then(|node| bequest.new.route(&bequest.old.node(node).name));
            let uses = source.edges.iter().map(|(new, old)| (*new, state.uses(*old))).collect();
            self.change_flow(index, |flow| *flow = FlowState { position, succeeded: state.succeeded, uses })?;
        }
        Ok(())
    }

    fn change_flow(&mut self, flow: u32, change: impl FnOnce(&mut FlowState)) -> Stored<()> {
        self.flows.update(Space::Flows.at(self.rows.as_deref()), &flow.to_le_bytes(), |state| {
            change(state);
            Ok(())
        })
    }
}
