//! What a node's clauses make of a call and of its answer.

use aura_contract::manifest::{UNTRUSTED, USER};
use aura_contract::selector::NodeId;
use aura_ir::Expr;
use aura_ir::policy::ClauseKind;
use aura_ir::property::Claim;

use super::catalog::Tool;
use super::evaluate::Scope;
use super::inputs::outline;
use super::value::{Datum, Kind, Place, Root};
use super::world::{Attribute, Derived, Rules};
use crate::smt::Term;

impl Rules<'_> {
    /// Whether some clause that applies to this call of the tool passes the test.
    fn any_clause(self, tool: Tool, call: Term, test: &dyn Fn(&ClauseKind) -> Term) -> Term {
        let clauses = self.side.route(tool).into_iter().flat_map(|(node, _)| &self.policy.node(node).clauses);
        Term::any(clauses.map(|clause| {
            let passes = test(&clause.kind);
            if passes == Term::FALSE { passes } else { self.takes(&clause.applies, tool, call) & passes }
        }))
    }

    /// Whether a call of the tool, with arguments that fit, is allowed or asks.
    pub(crate) fn admits(self, tool: Tool, call: Term) -> Term {
        let Some((node, _)) = self.side.route(tool) else { return Term::FALSE };
        let scope = &self.world.at_start(call);
        let flows = Term::all(self.side.flows_of(node).iter().map(|flow| self.passage(*flow, node, scope).is_some()));
        let denies = |clause: &ClauseKind| Term::bool(!clause.is_on_result()).and(|| self.stops(tool, clause, scope));
        flows.and(|| self.is_in_order(node, scope)).and(|| !self.any_clause(tool, call, &denies))
    }

    /// Whether a clause, if it applies, denies the call or withholds its result.
    pub(crate) fn stops(self, tool: Tool, clause: &ClauseKind, scope: &Scope) -> Term {
        match clause {
            ClauseKind::Is { condition, .. } => self.truth(condition, scope).fails,
            ClauseKind::Ask(rule) => self.truth(&rule.condition, scope).fails,
            ClauseKind::Require(rule) | ClauseKind::Ensure(rule) => !self.truth(&rule.condition, scope).is_true(),
            ClauseKind::Once { value, .. } => self.is_spent(tool, clause, value, scope),
            _ => Term::FALSE,
        }
    }

    /// Whether a call that is admitted needs approval.
    pub(crate) fn asks(self, tool: Tool, call: Term) -> Term {
        let scope = &self.world.at_start(call);
        let asks = |clause: &ClauseKind| {
            if let ClauseKind::Ask(rule) = clause { self.truth(&rule.condition, scope).value } else { Term::FALSE }
        };
        self.any_clause(tool, call, &asks)
    }

    /// Whether a value that fits its type is delivered.
    pub(crate) fn delivers(self, tool: Tool, call: Term) -> Term {
        let scope = &self.world.at_answer(call);
        let withholds = |clause: &ClauseKind| Term::bool(clause.is_on_result()).and(|| self.stops(tool, clause, scope));
        !self.any_clause(tool, call, &withholds)
    }

    /// As [`Self::admits`], with what follows from that.
    pub(crate) fn starts(self, tool: Tool, call: Term) -> Term {
        let node = self.side.route(tool).map_or(NodeId::END, |(node, _)| node);
        self.admits(tool, call).and(|| self.consequences(node, &self.world.at_start(call)))
    }

    /// Whether the claim holds at this event of the tool: when it starts or, for `always`, just before.
    pub(crate) fn upholds(self, claim: &Claim, tool: Tool, event: Term) -> Term {
        let (scope, routed) = (&self.world.at_start(event), self.side.route(tool).map(|(node, _)| node));
        match claim {
            Claim::Always(condition) => self.truth(condition, scope).is_true(),
            Claim::At(conditions) => {
                Term::all(conditions.iter().filter(|(node, ..)| Some(*node) == routed).map(|(_, which, condition)| {
                    self.takes(which, tool, event).implies(self.truth(condition, scope).is_true())
                }))
            }
            // What is proved of a `reachable` is its opposite.
            Claim::Reachable(calls) => !Term::any(
                calls.iter().filter(|(node, _)| Some(*node) == routed).map(|(_, which)| self.takes(which, tool, event)),
            ),
            Claim::Terminates | Claim::Ctl(..) => Term::TRUE,
        }
    }

    pub(super) fn is_approved(self, call: Term) -> Term {
        self.derived(Derived::Asks, &[call])
    }

    /// Whether the value of a `once per` fails, or an earlier call holds it.
    fn is_spent(self, tool: Tool, once: &ClauseKind, value: &Expr, scope: &Scope) -> Term {
        let ClauseKind::Once { across_sessions, retryable, .. } = once else { return Term::FALSE };
        let (world, ours) = (self.world, self.evaluate(value, scope));
        let name = |call| world.get(Attribute::Name, call);
        let spends = |call| {
            let applied = self.any_clause(tool, call, &|clause| Term::bool(std::ptr::eq(clause, once)));
            let is_same_tool = if tool == Tool::UNNAMED { name(call).equals(name(scope.call)) } else { Term::TRUE };
            let has_erred =
                || world.finish(call).below(scope.moment) & world.errs(call) & !world.get(Attribute::Cancelled, call);
            let theirs = self.evaluate(value, &world.at_start(call)).value;
            applied & is_same_tool & !Term::bool(*retryable).and(has_erred) & self.equal(&theirs, &ours.value)
        };
        let is_held = world.exists(&|call| {
            self.is_earlier(call, scope, *across_sessions).and(|| world.is(call, tool)).and(|| spends(call))
        });
        ours.fails | self.has_unreadable(&ours.value) | is_held
    }

    /// What `application` is, or at least implies, when its call is one of this tool.
    pub(super) fn define(self, application: Term, derived: Derived, tool: Tool, operands: &[Term]) -> Term {
        let Some((node, signature)) = self.side.route(tool) else { return Term::TRUE };
        let (world, call) = (self.world, operands[0]);
        let (started, answered) = (&world.at_start(call), &world.at_answer(call));
        let has = |value: &Datum, kind, with_keys| {
            let is_atom = |leaf: &Datum| match kind {
                Kind::Number => leaf.is(kind) & leaf.number.equals(operands[1]),
                _ => (leaf.is(kind) | leaf.is(Kind::Time)) & leaf.text.equals(operands[1]),
            };
            self.any_leaf(value, with_keys, &is_atom)
        };
        let makes_true = |clause: &ClauseKind| match (derived, clause) {
            (Derived::Effect(wanted), ClauseKind::Is { effect, condition }) if wanted == *effect => {
                self.truth(condition, started).value
            }
            (Derived::Gains(wanted), ClauseKind::Taints { label, condition }) if wanted == *label => {
                let taints = |condition: &Expr| !self.truth(condition, answered).is_false();
                (world.get(Attribute::Delivered, call) & taints(condition))
                    | (world.errs(call) & taints(&condition.on_tool_error()))
            }
            (Derived::Clears(wanted), ClauseKind::Clears { label, condition }) if wanted == *label => {
                self.truth(condition, answered).is_true()
            }
            (Derived::Vouches(wanted, kind), ClauseKind::Vouches { value: written, origin, condition })
                if wanted == *origin =>
            {
                let value = self.evaluate(written, answered);
                let is_laundered =
                    Term::bool(written.reads_result()).and(|| self.is_suspect(kind, operands[1], answered));
                let is_readable = !value.fails & !self.has_unreadable(&value.value);
                self.truth(condition, answered).is_true() & is_readable & has(&value.value, kind, false) & !is_laundered
            }
            _ => Term::FALSE,
        };
        match derived {
            Derived::Asks => application.equals(self.asks(tool, call)),
            Derived::Effect(effect) if self.policy.node(node).effects.contains(effect) => application,
            Derived::Edge(flow) => application.equals(self.passage(flow, node, started)),
            Derived::Entrance => application.equals(self.entrance(node, started)),
            // Laundering ignores letter case and defaults. A proof leaves that open, and a search avoids it.
            Derived::Launders(_) if world.row.is_none() => application.implies(self.is_tainted(UNTRUSTED, started)),
            Derived::Launders(kind) => {
                let args = world.load(&Place::new(Root::Args(self.side.reading), call), &outline(&signature.args));
                let is_typed = self.belongs(USER, kind, operands[1], started);
                application.equals(self.is_tainted(UNTRUSTED, started).and(|| has(&args, kind, true) & !is_typed))
            }
            _ => application.equals(self.any_clause(tool, call, &makes_true)),
        }
    }
}
