//! `refillable_budget`: a rule caps a sum over history, and the agent can make a term of it negative.

use std::mem::discriminant;

use aura_contract::manifest::NodeKind;
use aura_contract::monitor::Events;
use aura_contract::selector::NodeId;
use aura_contract::{Builtin, Decimal, Value};
use aura_ir::expr::{Comprehension, HistoryLoop, Step, Variable};
use aura_ir::policy::ClauseKind;
use aura_ir::query::is_of_entry;
use aura_ir::{Check, Diagnostic, Expr, ExprKind, Node, Policy, Type};
use indexmap::IndexMap;

use super::calls::{Calls, Gate};
use super::words::{listed, quoted};
use super::{Checker, Finding};
use crate::prove::{Possibility, Want};

/// A sum over history that some rules cap.
pub(super) struct Budget<'a> {
    list: &'a Comprehension,
    history: &'a HistoryLoop,
    /// Each rule's node, and the sum as that rule has it.
    capped_on: Vec<(NodeId, &'a Expr)>,
}

/// The capped sums of a policy, in groups that have the same terms. One that many nodes cap, as through `each`, is listed
/// once.
pub(super) fn budgets(policy: &Policy) -> Vec<Vec<Budget<'_>>> {
    let mut sums = Vec::new();
    let mut add = |node, condition, must_hold| {
        let mut found = Vec::new();
        find_caps(condition, must_hold, &mut found);
        sums.extend(found.into_iter().map(|sum| (node, sum)));
    };
    for (id, node) in policy.nodes() {
        for clause in &node.clauses {
            match &clause.kind {
                ClauseKind::Require(rule) | ClauseKind::Ensure(rule) => add(id, &rule.condition, true),
                ClauseKind::Ask(rule) => add(id, &rule.condition, false),
                _ => {}
            }
        }
    }
    for edge in policy.flows.iter().flat_map(|flow| &flow.edges) {
        edge.guard.iter().for_each(|(guard, _)| add(edge.to, guard, true));
    }

    let mut budgets = IndexMap::new();
    for (node, sum) in sums {
        let ExprKind::Comprehension(list) = &sum.kind else { continue };
        let Some(Step::History(history)) = list.steps.first() else { continue };
        // One place in the source has one selector, but a function's parameters can vary its terms.
        let terms = list.steps.iter().flat_map(Step::expressions).chain([&list.head]);
        let own: Vec<_> = list.steps.iter().filter_map(Step::variable).collect();
        let key = (history.span, terms.map(|term| policy.canonical(term, &own)).collect::<Vec<_>>());
        budgets.entry(key).or_insert(Budget { list, history, capped_on: Vec::new() }).capped_on.push((node, sum));
    }
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for ((_, terms), budget) in budgets {
        let shape: Vec<_> =
            budget.list.steps.iter().map(|step| (discriminant(step), step.expressions().len())).collect();
        alike.entry((&budget.history.source, shape, terms)).or_default().push(budget);
    }
    alike.into_values().collect()
}

/// Adds the lists whose sum, by growing, takes `condition` away from the value `wanted`.
fn find_caps<'a>(condition: &'a Expr, wanted: bool, found: &mut Vec<&'a Expr>) {
    match &condition.kind {
        ExprKind::Not(inner) => find_caps(inner, !wanted, found),
        ExprKind::Call(Builtin::Less | Builtin::LessOrEqual, sides) => {
            sides.iter().zip([wanted, !wanted]).for_each(|(side, rising)| find_sums(side, rising, found));
        }
        ExprKind::Comprehension(list) => find_caps(&list.head, wanted, found),
        ExprKind::If(test, then, otherwise) => {
            // `if sum > cap then false else …` caps as much as a comparison that stands alone.
            for (branch, taken) in [(then, true), (otherwise, false)] {
                if matches!(branch.kind, ExprKind::Literal(Value::Bool(value)) if value != wanted) {
                    find_caps(test, !taken, found);
                }
                find_caps(branch, wanted, found);
            }
        }
        ExprKind::And(_)
        | ExprKind::Or(_)
        | ExprKind::Try(..)
        | ExprKind::Named(..)
        | ExprKind::Call(Builtin::All | Builtin::Any, _) => {
            condition.kind.children().into_iter().for_each(|part| find_caps(part, wanted, found));
        }
        _ => {}
    }
}

/// Adds the lists whose sum, by growing, makes `amount` rise, or else fall. A factor counts as positive unless it is a
/// negative literal.
fn find_sums<'a>(amount: &'a Expr, rising: bool, found: &mut Vec<&'a Expr>) {
    let is_negative = |factor: &Expr| match &factor.kind {
        ExprKind::Literal(Value::Number(number)) => *number < Decimal::ZERO,
        kind => matches!(kind, ExprKind::Call(Builtin::Negate, _)),
    };
    match (&amount.kind, amount.kind.children().as_slice()) {
        (ExprKind::Call(Builtin::Sum, _), &[list]) => {
            let mut list = list;
            while let ExprKind::Named(_, inner) = &list.kind {
                list = inner;
            }
            found.extend(rising.then_some(list));
            find_sums(list, rising, found);
        }
        (ExprKind::Call(Builtin::Subtract, _), &[left, right]) => {
            find_sums(left, rising, found);
            find_sums(right, !rising, found);
        }
        (ExprKind::Call(Builtin::Negate, _), &[inner]) => find_sums(inner, !rising, found),
        (ExprKind::Call(builtin @ (Builtin::Multiply | Builtin::Divide), _), &[left, right]) => {
            find_sums(left, rising != is_negative(right), found);
            if *builtin == Builtin::Multiply {
                find_sums(right, rising != is_negative(left), found);
            }
        }
        (ExprKind::If(..), &[_, then, otherwise]) => {
            find_sums(then, rising, found);
            find_sums(otherwise, rising, found);
        }
        (
            ExprKind::Call(Builtin::Add | Builtin::Round | Builtin::Abs | Builtin::Min | Builtin::Max, _)
            | ExprKind::List(_)
            | ExprKind::Try(..)
            | ExprKind::OrElse(..)
            | ExprKind::Present(_)
            | ExprKind::Named(..),
            parts,
        ) => parts.iter().for_each(|part| find_sums(part, rising, found)),
        _ => {}
    }
}

/// Checks budgets that have the same terms.
pub(super) fn check(checker: &Checker, alike: &[Budget]) -> Vec<Finding> {
    let waives = |node| checker.policy.node(node).waives(Check::RefillableBudget);
    let caps = alike.iter().filter_map(|budget| budget.capped_on.iter().find(|(node, _)| !waives(*node)));
    let caps: Vec<_> = caps.collect();
    let refills = if caps.is_empty() { Vec::new() } else { refills(checker, &alike[0]) };
    caps.into_iter().filter_map(|&(capping, sum)| describe(capping, sum, &refills)).collect()
}

/// The nodes whose calls may add a negative term.
fn refills<'a>(checker: &Checker<'a>, budget: &Budget) -> Vec<(&'a Node, Possibility)> {
    let Events::Calls(_, selector) = &budget.history.source.events else { return Vec::new() };
    let waives = |node| checker.policy.node(node).waives(Check::RefillableBudget);
    let refills = selector.members.iter().filter(|(id, _)| !waives(*id)).filter_map(|(id, which)| {
        let node = checker.policy.node(*id);
        let negative = budget.has_negative_term(node)?;
        let mut possibilities = Calls::cases(*id, node).into_iter().map(|calls| {
            let mut conditions: Vec<_> = calls.call_gates().iter().map(Gate::passes).collect();
            conditions.push((calls.when(which), Want::True));
            conditions.extend(negative.iter().map(|condition| (condition.clone(), Want::True)));
            checker.can_hold(*id, &conditions)
        });
        let possibility = possibilities.find(|&possibility| possibility != Possibility::Never)?;
        Some((node, possibility))
    });
    refills.collect()
}

fn describe(capping: NodeId, sum: &Expr, refills: &[(&Node, Possibility)]) -> Option<Finding> {
    let &(first, _) = refills.first()?;

    let is_sure = refills.iter().any(|&(_, possibility)| possibility == Possibility::Surely);
    let names = listed(refills.iter().map(|(node, _)| quoted(&node.name)));
    let message = format!("a call of {names} {} refill this budget", if is_sure { "can" } else { "may be able to" });
    let mut diagnostic = Diagnostic::finding(Check::RefillableBudget, message, sum.span, "a rule caps this sum")
        .with_label(first.span, "no rule here keeps the term from being negative")
        .with_note("a negative term makes room under the cap for calls that would be denied")
        .with_help(format!("give {names} a rule on the term's sign, as in `require positive: args.amount > 0`"));
    if !is_sure {
        diagnostic = diagnostic.with_note("the prover could neither find such a call nor rule one out");
    }
    Some(Finding::new(Check::RefillableBudget, capping, diagnostic))
}

impl Budget<'_> {
    /// What holds of a call of `node` that adds a negative term. `None` if the term is not the call's to choose.
    fn has_negative_term(&self, node: &Node) -> Option<Vec<Expr>> {
        let head = &self.list.head;
        let own: Vec<_> = self.list.steps.iter().filter_map(Step::variable).collect();
        let entry = Entry { variable: self.history.variable, node };
        let of_call = |expr: &Expr| is_of_entry(expr, &own).then(|| entry.as_call(expr))?;

        let zero = Expr::new(ExprKind::Literal(Decimal::ZERO.into()), Type::Int, head.span);
        let mut negative = Expr::new(ExprKind::Call(Builtin::Less, vec![of_call(head)?, zero]), Type::Bool, head.span);
        // A filter that also reads the later call is left out: the agent chooses that call too.
        let mut conditions: Vec<_> = self.history.filter.iter().filter_map(of_call).collect();
        let mut steps = Vec::new();
        for step in &self.list.steps[1..] {
            match step {
                Step::For(variable, items) => steps.push(Step::For(*variable, of_call(items)?)),
                Step::If(test) if steps.is_empty() => conditions.extend(test.conjuncts().iter().filter_map(of_call)),
                Step::If(test) => steps.extend(test.conjuncts().iter().filter_map(of_call).map(Step::If)),
                Step::History(_) => return None,
            }
        }
        if !steps.is_empty() {
            let terms = ExprKind::Comprehension(Comprehension { steps, head: negative });
            let terms = Expr::new(terms, Type::List(Type::Bool.into()), head.span);
            negative = Expr::new(ExprKind::Call(Builtin::Any, vec![terms]), Type::Bool, head.span);
        }
        conditions.push(negative);
        Some(conditions)
    }
}

/// A history entry of a known node.
struct Entry<'a> {
    variable: Variable,
    node: &'a Node,
}

impl Entry<'_> {
    /// `expr` as the entry's own call would have read it. `None` if it reads what that call did not know: its result.
    fn as_call(&self, expr: &Expr) -> Option<Expr> {
        let is_entry = |expr: &Expr| matches!(expr.kind, ExprKind::Variable(variable) if variable == self.variable);
        let kind = match &expr.kind {
            ExprKind::Field(base, name) if is_entry(base) => match name.as_str() {
                "args" => ExprKind::Args,
                "context" => ExprKind::Context,
                "node" if self.node.kind != NodeKind::Other => ExprKind::Literal(self.node.name.as_str().into()),
                _ => return None,
            },
            _ if is_entry(expr) => return None,
            kind => {
                let children = kind.children().into_iter().map(|child| self.as_call(child));
                return Some(expr.with_children(children.collect::<Option<_>>()?));
            }
        };
        Some(Expr::new(kind, expr.ty.clone(), expr.span))
    }
}
