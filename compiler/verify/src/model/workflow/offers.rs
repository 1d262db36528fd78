//! Counts the offers of a run, for a search. It leaves out the limit on steps, and how the calls of a fan-out share theirs.

use aura_contract::selector::NodeId;

use super::Run;
use crate::model::Derived;
use crate::net::Choice;
use crate::smt::Term;

/// What [`Run::entrance`] gives for a call that needs no edge. For one that may not pass, it is negative.
const EXCUSED: u32 = u32::MAX;

impl Run<'_> {
    /// Whether the event is a call that took that edge, or else a retry of that node.
    fn took(&self, event: Term, node: NodeId, edge: u32) -> Term {
        let has_one_way = self.net.retries(node) == 0 && self.net.machine.incoming(node).len() == 1;
        self.is_call(event, &[node]).and(|| match has_one_way {
            true => Term::bool(edge != EXCUSED),
            false => self.rules.derived(Derived::Entrance, &[event]).equals(Term::integer(edge)),
        })
    }

    fn uses(&self, edges: impl Iterator<Item = usize> + Clone) -> Term {
        self.count(|event| Term::any(edges.clone().map(|edge| self.took(event, self.net.edge(edge).to, edge as u32))))
    }

    fn has_offer(&self, choice: usize) -> Term {
        let Choice { source, on_failure, edges } = &self.net.choices[choice];
        let taken = self.uses(edges.iter().copied());
        let Some(source) = *source else { return taken.equals(Term::ZERO) };
        let retried = if *on_failure { self.count(|event| self.took(event, source, EXCUSED)) } else { Term::ZERO };
        let is_awaited = Term::bool(self.net.fan_out(source).is_some())
            .and(|| self.exists(|call| self.is_call(call, &[source]) & !self.has_finished(call)));
        (taken + retried).below(self.count(|call| self.has_outcome(call, &[source], *on_failure))) & !is_awaited
    }

    fn is_retry(&self, node: NodeId) -> Term {
        let net = self.net;
        Term::bool(net.retries(node) > 0).and(|| {
            let retried = self.count(|event| self.took(event, node, EXCUSED));
            let arrivals = self.count(|call| self.is_call(call, &[node])) - retried;
            let handled =
                self.uses(Vec::from_iter(net.outgoing(Some(node))).into_iter().filter(|it| net.edge(*it).on_failure));
            (retried + handled).below(self.count(|call| self.has_outcome(call, &[node], true)))
                & retried.below(arrivals.scaled(net.retries(node)))
        })
    }

    /// The position of the edge that a call to the node takes.
    pub(super) fn entrance(&self, node: NodeId) -> Term {
        let net = self.net;
        let mut entrance =
            Term::bool(node == NodeId::END).and(|| self.may_end_freely()).choose(Term::integer(EXCUSED), Term::NONE);
        for position in net.incoming(node).rev() {
            let (edge, uses) = (net.edge(position), || self.uses([position].into_iter()));
            let is_spreading = Term::bool(edge.fans_out).and(|| Term::ZERO.below(uses()));
            let is_open = (Term::all(net.needs[position].iter().map(|choice| self.has_offer(*choice))) | is_spreading)
                .and(|| edge.at_most.map_or(Term::TRUE, |bound| uses().below(Term::integer(bound))));
            let guard = edge.guard.as_ref().filter(|_| is_open != Term::FALSE);
            let taken = Term::integer(position as u64);
            let guarded = guard
                .map(|guard| self.rules.truth(&guard.enforced, self.scope))
                .map_or(taken, |guard| guard.fails.choose(Term::NONE, guard.value.choose(taken, entrance)));
            entrance = is_open.choose(guarded, entrance);
        }
        match node {
            NodeId::END => self.is_idle().choose(entrance, Term::NONE),
            _ => self.is_retry(node).choose(Term::integer(EXCUSED), entrance),
        }
    }
}
