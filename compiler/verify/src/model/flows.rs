//! Flows, as tests on the events before a call: a flow is at the node of the last call that it governed.

use aura_contract::selector::NodeId;
use aura_ir::policy::Edge;

use super::catalog::{Side, Tool};
use super::evaluate::Scope;
use super::world::{Attribute, Derived, Rules};
use crate::hashing::HashMap;
use crate::smt::{Order, Term};

/// What [`Rules::passage`] gives for an `end` that needs no edge. For a call that may not pass, it is negative.
const FREE: u32 = u32::MAX;

/// How the nodes of one flow lie in relation to some that a claim speaks of.
pub(super) struct Landmark {
    side: usize,
    flow: usize,
    nodes: Vec<NodeId>,
    /// What can be reached with no call of them.
    without_call: HashMap<NodeId, usize>,
    /// What can be reached with no success of them.
    without_success: HashMap<NodeId, usize>,
    /// What can be reached from them.
    after: HashMap<NodeId, usize>,
}

impl Landmark {
    pub(super) fn all(position: usize, side: &Side<'_>, nodes: &[NodeId]) -> Vec<Self> {
        let mut by_flow = std::collections::BTreeMap::<usize, Vec<NodeId>>::new();
        for &node in nodes.iter().filter(|node| **node != NodeId::END) {
            side.flows_of(node).iter().for_each(|flow| by_flow.entry(*flow).or_default().push(node));
        }
        let landmark = |(flow, mut nodes): (usize, Vec<NodeId>)| {
            nodes.sort();
            let graph = &side.flows[flow];
            let leaves = |edge: &Edge| edge.from.is_some_and(|from| nodes.binary_search(&from).is_ok());
            let without_call = graph.reached(&[None], &|edge| !leaves(edge));
            let without_success = graph.reached(&[None], &|edge| !leaves(edge) || edge.on_failure);
            let after = graph.reached(&nodes.iter().copied().map(Some).collect::<Vec<_>>(), &|_| true);
            Self { side: position, flow, nodes, without_call, without_success, after }
        };
        by_flow.into_iter().map(landmark).collect()
    }
}

impl Rules<'_> {
    /// Whether the event returns the flow to `start`.
    fn restarts(self, names_end: bool, event: Term) -> Term {
        let world = self.world;
        Term::bool(names_end).and(|| {
            world.is(event, Tool::END) | world.is(event, Tool::MESSAGE).and(|| world.get(Attribute::Resets, event))
        })
    }

    /// The test for being an event of the flow's present turn.
    pub(super) fn turn(self, names_end: bool, scope: &Scope) -> impl Fn(Term) -> Term {
        let restart = self
            .world
            .pick(&|event| self.is_earlier(event, scope, false).and(|| self.restarts(names_end, event)), Order::Last);
        move |event| self.is_earlier(event, scope, false).and(|| restart.below(event))
    }

    /// The position of the edge by which the flow takes a call to `node`.
    pub(crate) fn passage(self, flow: usize, node: NodeId, scope: &Scope) -> Term {
        let (world, graph) = (self.world, &self.side.flows[flow]);
        let tool = |event| world.get(Attribute::Tool, event);
        let moves = |event| {
            self.is_earlier(event, scope, false)
                .and(|| graph.governed.has(tool(event)) | self.restarts(graph.names_end, event))
        };
        let last = world.pick(&moves, Order::Last);
        let (at_start, position) = (!last.is_some() | self.restarts(graph.names_end, last), tool(last));

        let status = |is_here: &dyn Fn(Term) -> Term| {
            let is_own = |event| self.is_earlier(event, scope, false).and(|| is_here(event));
            let elsewhere = world.pick(&|event| moves(event).and(|| !is_here(event)), Order::Last);
            let arrival = world.pick(&|event| is_own(event).and(|| elsewhere.below(event)), Order::First);
            let is_idle = !world.exists(&|call| is_own(call).and(|| !world.finish(call).below(scope.moment)));
            let has_succeeded = world.exists(&|call| {
                is_own(call).and(|| self.has_succeeded(call, scope) & arrival.below(world.finish(call)))
            });
            (is_idle & has_succeeded, is_idle & !has_succeeded)
        };
        let is_stuck = || (!graph.recovering.has(position)).and(|| status(&|event| tool(event).equals(position)).1);
        // An `end` passes freely only after the edges, so a guard that fails still stops it.
        let is_free = Term::bool(node == NodeId::END).and(|| at_start | is_stuck());
        let mut passage = is_free.choose(Term::integer(FREE), Term::NONE);
        for &index in graph.incoming(node).iter().rev() {
            let edge = &graph.edges[index];
            let is_open = edge.from.map_or(at_start & Term::bool(!edge.on_failure), |from| {
                let is_here = |event| self.is_call_of(event, &[from]);
                (!at_start & is_here(last)).and(|| match from == node {
                    true => Term::TRUE,
                    false if edge.on_failure => status(&is_here).1,
                    false => status(&is_here).0,
                })
            });
            let is_usable = is_open.and(|| {
                edge.at_most.map_or(Term::TRUE, |bound| self.uses(flow, index, scope).below(Term::integer(bound)))
            });
            let guard =
                edge.guard.as_ref().filter(|_| is_usable != Term::FALSE).map(|(guard, _)| self.truth(guard, scope));
            let taken = Term::integer(index as u64);
            passage = is_usable.choose(
                guard.map_or(taken, |guard| guard.fails.choose(Term::NONE, guard.value.choose(taken, passage))),
                passage,
            );
        }
        passage
    }

    fn uses(self, flow: usize, edge: usize, scope: &Scope) -> Term {
        if let Some(&(flow, edge)) = self.side.borrowed_edges.get(&(flow, edge)) {
            return self.world.rules(0).uses(flow, edge, scope);
        }
        let graph = &self.side.flows[flow];
        let in_turn = self.turn(graph.names_end, scope);
        let took = |call| {
            self.is_call_of(call, &[graph.edges[edge].to])
                .and(|| self.derived(Derived::Edge(flow), &[call]).equals(Term::integer(edge as u64)))
        };
        self.world.sum(&|call| in_turn(call).and(|| took(call)).choose(Term::integer(1), Term::ZERO))
    }

    /// What the edges imply when a call to `node` starts, beyond the step just before it.
    pub(super) fn consequences(self, node: NodeId, scope: &Scope) -> Term {
        let world = self.world;
        if node == NodeId::END || world.row.is_some() {
            return Term::TRUE;
        }
        let some = |nodes: &[NodeId], test: &dyn Fn(Term) -> Term| {
            world.exists(&|call| self.is_call_of(call, nodes) & test(call))
        };
        let mut facts = Vec::new();
        for &flow in self.side.flows_of(node) {
            let graph = &self.side.flows[flow];
            let in_turn = self.turn(graph.names_end, scope);
            facts.extend(graph.dominator(node).map(|dominator| some(&[dominator], &in_turn)));
            for landmark in
                world.landmarks.iter().filter(|landmark| (landmark.side, landmark.flow) == (self.position, flow))
            {
                let nodes = &landmark.nodes[..];
                if !landmark.without_success.contains_key(&node) {
                    facts.push(some(nodes, &|call| {
                        self.is_earlier(call, scope, false) & self.has_succeeded(call, scope)
                    }));
                }
                if !landmark.without_call.contains_key(&node) {
                    facts.push(some(nodes, &in_turn));
                }
                if !landmark.after.contains_key(&node) {
                    facts.push(!some(nodes, &in_turn));
                }
                // The flow only ever leaves a node that has no call running.
                facts.push(!some(nodes, &|call| {
                    in_turn(call) & !self.is_call_of(call, &[node]) & !world.finish(call).below(scope.moment)
                }));
                if let Some(returns) = nodes.contains(&node).then(|| graph.most_returns(node)).flatten() {
                    let calls = world.sum(&|call| {
                        (in_turn(call) & self.is_call_of(call, &[node])).choose(Term::integer(1), Term::ZERO)
                    });
                    facts.push(calls.at_most(Term::integer(returns)));
                }
            }
        }
        Term::all(facts)
    }
}
