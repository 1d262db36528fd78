//! A workflow, as tests on the events before a call.
//!
//! A proof gets only what every run implies: the steps that must have come before, those that cannot have, and how often
//! one can come round. A search counts the offers, which is close enough to lead it to a real trace.

mod offers;

use aura_contract::selector::NodeId;

use super::catalog::Side;
use super::evaluate::Scope;
use super::world::Rules;
use crate::hashing::{HashMap, HashSet};
use crate::net::{Choice, Net};
use crate::smt::Term;

/// How the steps lie in relation to some that a claim speaks of.
pub(super) struct Waypoint {
    side: usize,
    nodes: Vec<NodeId>,
    /// What can be reached with no call of them.
    without_call: HashMap<NodeId, usize>,
    /// What can be reached with no success of them.
    without_success: HashMap<NodeId, usize>,
    /// They, and what their edges lead to.
    after: HashSet<NodeId>,
}

impl Waypoint {
    pub(super) fn of(position: usize, side: &Side<'_>, nodes: &[NodeId]) -> Option<Self> {
        let net = side.net.as_ref()?;
        let mut nodes: Vec<_> =
            nodes.iter().copied().filter(|node| *node != NodeId::END && net.governs(*node)).collect();
        nodes.sort();
        let leaves = |choice: &Choice| choice.source.is_some_and(|source| nodes.binary_search(&source).is_ok());
        let without_call = net.reached(&|choice| !leaves(choice));
        let without_success = net.reached(&|choice| !leaves(choice) || choice.on_failure);
        let after = net.onward(nodes.iter().copied());
        (!nodes.is_empty()).then_some(Self { side: position, nodes, without_call, without_success, after })
    }
}

/// One run, as a call to be decided sees it.
struct Run<'a> {
    rules: Rules<'a>,
    net: &'a Net<'a>,
    scope: &'a Scope,
    is_in_run: &'a dyn Fn(Term) -> Term,
}

impl Rules<'_> {
    fn in_run<T>(self, node: NodeId, scope: &Scope, ask: impl FnOnce(&Run<'_>) -> T) -> Option<T> {
        let net = self.side.net.as_ref().filter(|net| net.governs(node))?;
        Some(ask(&Run { rules: self, net, scope, is_in_run: &self.turn(net.names_end(), scope) }))
    }

    /// In a proof, something that holds whenever the workflow takes a call to `node`. In a search, whether it does.
    pub(crate) fn is_in_order(self, node: NodeId, scope: &Scope) -> Term {
        let test = |run: &Run| if self.world.row.is_some() { run.entrance(node).is_some() } else { run.implied(node) };
        self.in_run(node, scope, test).unwrap_or(Term::TRUE)
    }

    /// The position of the edge by which the workflow takes a call to `node`. Only a search may ask.
    pub(super) fn entrance(self, node: NodeId, scope: &Scope) -> Term {
        self.in_run(node, scope, |run| run.entrance(node)).unwrap_or(Term::NONE)
    }

    /// Whether the sources of the edge have finished in this run, and its guard holds.
    pub(crate) fn is_led_to(self, edge: usize, scope: &Scope) -> Term {
        let to = self.side.net.as_ref().map(|net| net.edge(edge).to);
        to.and_then(|to| self.in_run(to, scope, |run| run.is_led_to(edge))).unwrap_or(Term::FALSE)
    }
}

impl Run<'_> {
    fn is_call(&self, event: Term, nodes: &[NodeId]) -> Term {
        self.rules.is_call_of(event, nodes).and(|| (self.is_in_run)(event))
    }

    fn has_finished(&self, call: Term) -> Term {
        self.rules.world.finish(call).below(self.scope.moment)
    }

    fn has_outcome(&self, call: Term, nodes: &[NodeId], failed: bool) -> Term {
        self.is_call(call, nodes).and(|| {
            let succeeds = self.rules.world.succeeds(call);
            self.has_finished(call) & if failed { !succeeds } else { succeeds }
        })
    }

    fn exists(&self, test: impl Fn(Term) -> Term) -> Term {
        self.rules.world.exists(&test)
    }

    fn count(&self, test: impl Fn(Term) -> Term) -> Term {
        self.rules.world.sum(&|event| test(event).choose(Term::integer(1), Term::ZERO))
    }

    fn governed(&self) -> Vec<NodeId> {
        self.net.workflow.steps.iter().map(|step| step.node).filter(|node| *node != NodeId::END).collect()
    }

    fn is_idle(&self) -> Term {
        let all = self.governed();
        !self.exists(|call| self.is_call(call, &all) & !self.has_finished(call))
    }

    /// Whether nothing has started, or a step has failed that no edge follows.
    fn may_end_freely(&self) -> Term {
        let all = self.governed();
        let stuck: Vec<_> = all.iter().copied().filter(|node| !self.net.recovers(*node)).collect();
        !self.exists(|call| self.is_call(call, &all)) | self.exists(|call| self.has_outcome(call, &stuck, true))
    }

    fn is_led_to(&self, position: usize) -> Term {
        let edge = self.net.edge(position);
        let finished = |source: &NodeId| self.exists(|call| self.has_outcome(call, &[*source], edge.on_failure));
        let holds = edge.guard.iter().map(|guard| self.rules.truth(&guard.enforced, self.scope).is_true());
        Term::all(edge.from.iter().map(finished).chain(holds))
    }

    /// What every run implies when it takes a call to the node.
    fn implied(&self, node: NodeId) -> Term {
        let waypoints = || self.rules.world.waypoints.iter().filter(|it| it.side == self.rules.position);
        let by_edge = Term::bool(self.net.arrival(node).is_some())
            .and(|| Term::any(self.net.incoming(node).map(|edge| self.is_led_to(edge))));
        let passed = Term::all(waypoints().map(|waypoint| self.passed(waypoint, node)));
        if node == NodeId::END {
            return self.is_idle() & (self.may_end_freely() | by_edge & passed);
        }
        let may_retry = self.net.retries(node) > 0 && self.net.arrival(node).is_some();
        let is_retry = Term::bool(may_retry).and(|| self.exists(|call| self.has_outcome(call, &[node], true)));
        (by_edge | is_retry) & passed & Term::all(waypoints().map(|waypoint| self.limited(waypoint, node)))
    }

    /// That the waypoint has been passed, if every way to the node does so.
    fn passed(&self, Waypoint { nodes, without_call, without_success, .. }: &Waypoint, node: NodeId) -> Term {
        if !without_success.contains_key(&node) {
            self.exists(|call| self.has_outcome(call, nodes, false))
        } else if !without_call.contains_key(&node) {
            self.exists(|call| self.is_call(call, nodes) & self.has_finished(call))
        } else {
            Term::TRUE
        }
    }

    /// How many calls of the waypoint the run can have had.
    fn limited(&self, Waypoint { nodes, after, .. }: &Waypoint, node: NodeId) -> Term {
        let (net, concurrency) = (self.net, self.net.all_concurrency());
        let fewer =
            |nodes: &[NodeId], most: u64| self.count(|call| self.is_call(call, nodes)).below(Term::integer(most));
        if nodes.binary_search(&node).is_ok() {
            let is_chain =
                concurrency.is_some_and(|it| it.is_sequential) && nodes.iter().all(|it| net.retries(*it) == 0);
            let limit = net.workflow.max_steps.filter(|_| is_chain && nodes.len() > 1);
            let own = self.most_calls(node).map(|most| fewer(&[node], most));
            return Term::all(own.into_iter().chain(limit.map(|(limit, _)| fewer(nodes, limit.into()))));
        }
        let is_apart = concurrency.is_some_and(|it| !nodes.iter().any(|other| it.run_together(*other, node)));
        Term::bool(!is_apart || after.contains(&node)) | !self.exists(|call| self.is_call(call, nodes))
    }

    /// How many calls of the node one run can have, if the edges limit that.
    fn most_calls(&self, node: NodeId) -> Option<u64> {
        let net = self.net;
        let uses = net
            .incoming(node)
            .map(|edge| net.edge(edge))
            .map(|edge| (edge.from.is_empty() && !edge.fans_out).then_some(1).or(edge.at_most.map(u64::from)));
        // Unless it can be beside itself, each call but the first has come round a cycle from the one before.
        let is_single =
            net.fan_out(node).is_none() && net.all_concurrency().is_some_and(|it| !it.run_together(node, node));
        let returns = is_single.then(|| self.rules.side.graph_of(&net.flow).most_returns(node)).flatten();
        let limit = net.workflow.max_steps.filter(|_| is_single).map(|(limit, _)| limit.into());
        let arrivals = [uses.sum(), returns.map(|returns| returns + 1), limit].into_iter().flatten().min()?;
        arrivals.checked_mul(u64::from(net.retries(node)) + 1)
    }
}
