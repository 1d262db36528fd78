//! Which of a node's clauses a call has to pass, and when.
//!
//! A clause from `each @effect` applies only to the calls that have the effect, and under `node *` a clause from
//! `each "glob"` applies only to some tools. The first becomes a condition on the call, and the second a separate case.

use aura_contract::selector::{NameSet, NodeId, Which};
use aura_contract::{Builtin, Text, Value};
use aura_ir::policy::{Clause, ClauseKind};
use aura_ir::{Expr, ExprKind, Node, Span, Type};
use indexmap::IndexSet;

use super::words::quoted;
use crate::prove::Want;

/// Stands for the text that a `*` takes, where no other glob may match it by chance.
const ANY_TEXT: &str = "\0";

/// An expression, and what it should evaluate to.
pub(super) type Condition = (Expr, Want);

/// The calls of one node that the same globs take.
pub(super) struct Calls<'a> {
    pub(super) id: NodeId,
    pub(super) node: &'a Node,
    /// `None` for the tools that no glob singles out, which are all calls of an ordinary node.
    pub(super) glob: Option<&'a Text>,
    /// Those of the node's clauses whose gates count.
    clauses: &'a [Clause],
}

/// A clause that can stop a call or withhold its result.
pub(super) struct Gate<'a> {
    pub(super) clause: &'a Clause,
    /// Whether it applies to a call.
    pub(super) when: Expr,
    /// Its condition, or the value of a `once`.
    pub(super) expr: &'a Expr,
}

impl<'a> Calls<'a> {
    /// The case with the fewest clauses.
    pub(super) fn plain(id: NodeId, node: &'a Node) -> Self {
        Self { id, node, glob: None, clauses: &node.clauses }
    }

    /// The plain case, and one for each glob. A tool that several globs take only has more clauses than each of those.
    pub(super) fn cases(id: NodeId, node: &'a Node) -> Vec<Self> {
        let globs = node.clauses.iter().flat_map(|clause| match &clause.applies {
            Which::All => &[][..],
            Which::Some { globs, .. } => globs,
        });
        let globs: IndexSet<_> = std::iter::once(None).chain(globs.map(Some)).collect();
        globs.into_iter().map(|glob| Self { glob, ..Self::plain(id, node) }).collect()
    }

    /// These calls, with the gates of only the `count` clauses that lie nearest to the one written there.
    pub(super) fn around(self, span: Span, count: usize) -> Self {
        let position = self.clauses.iter().position(|clause| clause.span == span).unwrap_or_default();
        let end = (position.saturating_sub(count / 2) + count).min(self.clauses.len());
        Self { clauses: &self.clauses[end.saturating_sub(count)..end], ..self }
    }

    /// These calls, as a property selects them.
    pub(super) fn which(&self) -> Which {
        self.glob.map_or(Which::All, |glob| Which::Some { effects: NameSet::default(), globs: vec![glob.clone()] })
    }

    /// Whether `which` takes a call. It is a literal where that does not depend on the call.
    pub(super) fn when(&self, which: &Which) -> Expr {
        match which {
            Which::Some { effects, .. } if !self.is_taken_whole(which) => self.has_any(*effects),
            _ => Expr::bool(true, self.node.span),
        }
    }

    /// Whether a call has one of the effects. It is a literal where that does not depend on the call.
    pub(super) fn has_any(&self, effects: NameSet) -> Expr {
        let conditions = self.node.clauses.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Is { effect, condition }
                if effects.contains(*effect) && self.is_taken_whole(&clause.applies) =>
            {
                Some(condition.clone())
            }
            _ => None,
        });
        self.any_of(conditions.chain([Expr::bool(self.node.effects.intersects(effects), self.node.span)]))
    }

    /// An `or` of conditions that cannot fail on a call that starts, without its literals.
    pub(super) fn any_of(&self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        let parts: Vec<_> = parts.into_iter().filter(|part| !is_literal(part, false)).collect();
        if parts.is_empty() || parts.iter().any(|part| is_literal(part, true)) {
            return Expr::bool(!parts.is_empty(), self.node.span);
        }
        Expr::new(ExprKind::Or(parts), Type::Bool, self.node.span)
    }

    fn is_taken_whole(&self, which: &Which) -> bool {
        which.takes(&self.glob.map_or(ANY_TEXT.into(), |glob| glob.replace('*', ANY_TEXT)), self.node.effects)
    }

    /// Every gate that may apply, in the order written.
    pub(super) fn gates(&self) -> Vec<Gate<'a>> {
        let gate = |clause: &'a Clause| {
            let expr = match &clause.kind {
                ClauseKind::Is { condition: expr, .. } | ClauseKind::Once { value: expr, .. } => expr,
                ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => &rule.condition,
                ClauseKind::Taints { .. }
                | ClauseKind::Vouches { .. }
                | ClauseKind::Clears { .. }
                | ClauseKind::Rewrite { .. } => return None,
            };
            Some(Gate { clause, when: self.when(&clause.applies), expr }).filter(|gate| !is_literal(&gate.when, false))
        };
        self.clauses.iter().filter_map(gate).collect()
    }

    /// The gates before the tool runs.
    pub(super) fn call_gates(&self) -> Vec<Gate<'a>> {
        self.gates().into_iter().filter(|gate| !gate.clause.kind.is_on_result()).collect()
    }

    /// The `ensure`s, and the gates before them whose truth cannot change while the tool runs.
    pub(super) fn result_gates(&self) -> Vec<Gate<'a>> {
        let holds_later =
            |gate: &Gate| is_timeless(&gate.when) && (gate.clause.kind.is_on_result() || is_timeless(gate.expr));
        self.gates().into_iter().filter(holds_later).collect()
    }

    /// Whether a `require NAME: false` stops all of these calls.
    pub(super) fn is_switched_off(&self) -> bool {
        self.call_gates().iter().any(|gate| gate.is_deliberate_stop() && is_literal(&gate.when, true))
    }
}

impl Gate<'_> {
    /// What holds of a call that it does not stop.
    pub(super) fn passes(&self) -> Condition {
        let span = self.expr.span;
        let truth = || Expr::bool(true, span);
        let kind = match self.clause.kind {
            ClauseKind::Require(_) | ClauseKind::Ensure(_) => {
                return (self.if_it_applies(self.expr.clone()), Want::True);
            }
            ClauseKind::Once { .. } => ExprKind::Call(Builtin::Equal, vec![self.expr.clone(), self.expr.clone()]),
            _ => ExprKind::If(self.expr.clone(), truth(), truth()),
        };
        (self.if_it_applies(Expr::new(kind, Type::Bool, span)), Want::True)
    }

    /// What holds of a call that it neither stops nor asks about.
    pub(super) fn passes_unasked(&self) -> Condition {
        if self.is_ask() { (self.if_it_applies(self.expr.negated()), Want::True) } else { self.passes() }
    }

    fn if_it_applies(&self, condition: Expr) -> Expr {
        if is_literal(&self.when, true) {
            return condition;
        }
        let span = condition.span;
        Expr::new(ExprKind::If(self.when.clone(), condition, Expr::bool(true, span)), Type::Bool, span)
    }

    pub(super) fn is_ask(&self) -> bool {
        matches!(self.clause.kind, ClauseKind::Ask(_))
    }

    /// Whether it is a `require` or an `ask`, the clauses by which an author decides on a call.
    pub(super) fn is_call_rule(&self) -> bool {
        matches!(self.clause.kind, ClauseKind::Require(_) | ClauseKind::Ask(_))
    }

    /// Whether it is `require NAME: false` or `ensure NAME: false`.
    pub(super) fn is_deliberate_stop(&self) -> bool {
        matches!(self.clause.kind, ClauseKind::Require(_) | ClauseKind::Ensure(_)) && is_literal(self.expr, false)
    }

    /// Its name in a message.
    pub(super) fn name(&self) -> String {
        quoted(match &self.clause.kind {
            ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => &rule.name,
            ClauseKind::Once { .. } => "once per",
            _ => "is",
        })
    }
}

pub(super) fn is_literal(expr: &Expr, value: bool) -> bool {
    matches!(expr.kind, ExprKind::Literal(Value::Bool(literal)) if literal == value)
}

/// Whether `expr` reads nothing that events change.
pub(super) fn is_timeless(expr: &Expr) -> bool {
    !expr.reads_source(&|_| true)
        && !expr.mentions(&|expr| {
            matches!(expr.kind, ExprKind::Now | ExprKind::Probe(..) | ExprKind::Tainted(_) | ExprKind::From(..))
        })
}
