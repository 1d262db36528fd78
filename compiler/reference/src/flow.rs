//! Which step a flow lets come next, and where that leaves it.

use aura_contract::monitor::CallState;
use aura_contract::selector::NodeId;
use aura_ir::policy::{Edge, Flow};

use crate::Reference;
use crate::evaluate::Evaluator;

/// How far one flow has come in one session.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// `None` is `start`.
    position: Option<NodeId>,
    /// The order of the moment at which it moved there.
    arrived: u64,
    /// Every edge taken since it was last at `start`.
    taken: Vec<usize>,
}

/// How a flow takes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// By the edge at this position.
    Edge(usize),
    /// It lets an `end` pass without an edge.
    Free,
    /// It does not.
    Closed,
}

/// What has come of the calls of the node that a flow is at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Running,
    Succeeded,
    Failed,
}

impl Progress {
    /// How the flow takes a call to `node`, whose arguments the evaluator holds.
    pub fn passage(&self, flow: &Flow, node: NodeId, evaluator: &mut Evaluator) -> Passage {
        let status = self.status(evaluator);
        let leaving = || flow.edges.iter().enumerate().filter(|(_, edge)| edge.from == self.position);
        let usable = |(index, edge): &(usize, &Edge)| {
            let uses = self.taken.iter().filter(|taken| *taken == index).count();
            edge.to == node && is_open(edge, status) && edge.at_most.is_none_or(|bound| uses < bound as usize)
        };
        for (index, edge) in leaving().filter(usable) {
            match edge.guard.as_ref().map_or(Ok(true), |(guard, _)| evaluator.truth(guard)) {
                Ok(true) => return Passage::Edge(index),
                Ok(false) => {}
                Err(_) => return Passage::Closed,
            }
        }
        let is_stuck = status == Status::Failed && !leaving().any(|(_, edge)| edge.on_failure);
        if node == NodeId::END && (self.position.is_none() || is_stuck) { Passage::Free } else { Passage::Closed }
    }

    /// Follows a call that starts at the moment with this order. Only an audited one can have had no passage.
    pub fn advance(&mut self, node: NodeId, passage: Passage, order: u64) {
        if let Passage::Edge(index) = passage {
            self.taken.push(index);
        }
        if self.position != Some(node) {
            self.position = Some(node);
            self.arrived = order;
        }
    }

    fn status(&self, evaluator: &Evaluator) -> Status {
        let Some(node) = self.position else { return Status::Succeeded };
        let entered = |state| {
            let calls = evaluator.history.calls.iter();
            calls
                .filter(|call| call.session == evaluator.session && call.node == node)
                .filter_map(move |call| call.entered(state))
        };
        if entered(CallState::Running).next().is_some() {
            Status::Running
        } else if entered(CallState::Succeeded).any(|success| success.order > self.arrived) {
            Status::Succeeded
        } else {
            Status::Failed
        }
    }
}

fn is_open(edge: &Edge, status: Status) -> bool {
    edge.from == Some(edge.to) || status == if edge.on_failure { Status::Failed } else { Status::Succeeded }
}

impl Reference<'_> {
    /// Returns the workflow and the flows that name `end` to `start`, with fresh bounds.
    pub(crate) fn restart_flows(&mut self, session: usize) {
        self.restart_workflow(session);
        for (flow, progress) in self.policy.flows.iter().zip(&mut self.history.sessions[session].flows) {
            if flow.governed().contains(&NodeId::END) {
                *progress = Progress::default();
            }
        }
    }
}
