//! Where a flow stands and what it would take next. Code decides that; this explains it.

use aura_contract::Text;
use aura_contract::manifest::Edge;
use aura_contract::selector::NodeId;
use foldhash::HashSet;

use crate::contract::plan::Plan;
use crate::error::Stored;
use crate::state::Scope;
use crate::state::flows::Status;

/// The steps that these flows would take next, and the workflow if `of_workflow`, less the denied one and those that
/// another of them would refuse. Guards may see a call's arguments, so they are left out of account.
pub(crate) fn open_steps(
    plan: &Plan,
    session: &Scope,
    flows: &[u32],
    of_workflow: bool,
    denied: Option<NodeId>,
) -> Stored<Vec<Text>> {
    let mut candidates = Vec::new();
    for flow in flows {
        candidates.extend(Standing::new(plan, session, *flow)?.steps());
    }
    let machine = plan.workflow.as_ref().filter(|_| of_workflow || !candidates.is_empty());
    let offered = machine.map(|machine| session.marking().map(|marking| machine.open_steps(&marking)));
    let offered = offered.transpose()?.unwrap_or_default();
    candidates.extend(offered.iter().filter(|_| of_workflow));
    let mut seen = HashSet::from_iter(denied);
    let mut steps = Vec::new();
    for step in candidates.into_iter().filter(|step| seen.insert(*step)) {
        let mut is_open = !plan.of(step).is_step || offered.binary_search(&step).is_ok();
        for flow in &plan.of(step).flows {
            is_open &= Standing::new(plan, session, *flow)?.steps().any(|open| open == step);
        }
        if is_open {
            steps.push(plan.node(step).name.clone());
        }
    }
    Ok(steps)
}

/// Where a flow is, and the edges that lead on from there.
pub(crate) struct Standing<'a> {
    position: Option<NodeId>,
    pub status: Status,
    /// With whether each has uses left.
    edges: Vec<(&'a Edge, bool)>,
    /// Whether it names `end`, and lets it pass by no edge.
    lets_end_pass: bool,
}

impl<'a> Standing<'a> {
    pub fn new(plan: &'a Plan, session: &Scope, flow: u32) -> Stored<Self> {
        let state = session.flow(flow)?;
        let (position, status) = (state.position, session.flow_status(&state)?);
        let edges = (0..).zip(&plan.manifest.flows[flow as usize].edges).filter(|(_, edge)| edge.from == position);
        let edges: Vec<_> =
            edges.map(|(index, edge)| (edge, edge.at_most.is_none_or(|bound| state.uses(index) < bound))).collect();
        let is_stuck = status == Status::Failed && !edges.iter().any(|(edge, _)| edge.on_failure);
        let lets_end_pass = (position.is_none() || is_stuck) && plan.of(NodeId::END).flows.contains(&flow);
        Ok(Self { position, status, edges, lets_end_pass })
    }

    fn is_open(&self, edge: &Edge) -> bool {
        edge.from == Some(edge.to) || self.status == if edge.on_failure { Status::Failed } else { Status::Succeeded }
    }

    fn steps(&self) -> impl Iterator<Item = NodeId> + '_ {
        let usable = self.edges.iter().filter(|(edge, has_uses)| *has_uses && self.is_open(edge));
        usable.map(|(edge, _)| edge.to).chain(self.lets_end_pass.then_some(NodeId::END))
    }

    pub fn position_name<'p>(&self, plan: &'p Plan) -> &'p str {
        self.position.map_or("start", |position| &plan.node(position).name)
    }

    /// The edges to the node that only a guard can close.
    pub fn open_edges(&self, node: NodeId) -> impl Iterator<Item = &Edge> {
        self.edges
            .iter()
            .filter(move |(edge, has_uses)| edge.to == node && *has_uses && self.is_open(edge))
            .map(|(edge, _)| *edge)
    }

    /// Whether the finish of a running call of `running` may open the way to the node.
    pub fn is_reached_after(&self, running: Option<NodeId>, node: NodeId) -> bool {
        let has_edge = self.edges.iter().any(|(edge, has_uses)| edge.to == node && *has_uses && !self.is_open(edge));
        self.status == Status::Running && running == self.position && has_edge
    }

    /// Why the flow does not take a call of the node.
    pub fn refusal(&self, plan: &Plan, node: NodeId, is_error: bool) -> String {
        let from = self.position_name(plan).escape_debug();
        let to = plan.node(node).name.escape_debug();
        let edges = || self.edges.iter().filter(|(edge, _)| edge.to == node);
        let open = || edges().filter(|(edge, _)| self.is_open(edge));
        let guards: Vec<_> = self.open_edges(node).filter_map(|edge| edge.guard.as_deref()).collect();
        let guards = guards.join("` or `");
        let step = format!("The step from `{from}` to `{to}`");
        match self.status {
            _ if is_error => format!("{step} needs `{guards}`, which could not be evaluated."),
            _ if !guards.is_empty() => format!("{step} needs `{guards}`, which is false."),
            _ if open().next().is_some() => format!("{step} has been taken as often as it may be."),
            Status::Running if edges().next().is_none() => {
                format!("The flow has no step from `{from}` to `{to}`, and a call of `{from}` is still running.")
            }
            _ if edges().next().is_none() => format!("The flow has no step from `{from}` to `{to}`."),
            Status::Running => format!("{step} is not open while a call of `{from}` is still running."),
            Status::Succeeded => format!("{step} is open only if `{from}` fails."),
            Status::Failed => format!("{step} is open only if `{from}` succeeds."),
        }
    }
}
