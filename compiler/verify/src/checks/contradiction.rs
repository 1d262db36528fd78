//! `contradiction`: a node's rules can never all hold.

use aura_contract::shape::Bound;
use aura_contract::{Shape, Value};
use aura_ir::policy::ClauseKind;
use aura_ir::{Check, Diagnostic, Expr, ExprKind};

use super::calls::{Calls, Gate, is_literal, is_timeless};
use super::conflict::Conflict;
use super::words::{listed, quoted};
use super::{Checker, Finding};

pub(super) const HISTORY_NOTE: &str = "that is so after every history that the rest of the policy permits";

pub(super) fn check(checker: &Checker, calls: &Calls) -> Option<Finding> {
    if calls.is_switched_off() {
        return None;
    }
    let conflict_among = |mut gates: Vec<Gate>| {
        gates.retain(|gate| !gate.is_deliberate_stop());
        if gates.is_empty() {
            return None;
        }
        let conflict = Conflict::of(checker, calls.id, Vec::new(), gates.iter().map(Gate::passes).collect())?;
        let culprits: Vec<_> = conflict.fewest_culprits().into_iter().map(|culprit| &gates[culprit]).collect();
        Some(Finding::new(Check::Contradiction, calls.id, describe(calls, &culprits)))
    };
    conflict_among(calls.call_gates()).or_else(|| {
        let gates = calls.result_gates();
        gates.iter().any(|gate| gate.clause.kind.is_on_result()).then(|| conflict_among(gates))?
    })
}

fn describe(calls: &Calls, culprits: &[&Gate]) -> Diagnostic {
    let node = quoted(&calls.node.name);
    let Some((last, others)) = culprits.split_last() else {
        let message = format!("no call of {node} can start");
        return Diagnostic::finding(Check::Contradiction, message, calls.node.span, "no arguments fit its signature")
            .with_help("correct the bounds in the tool's schema");
    };

    let is_on_result = culprits.iter().any(|gate| gate.clause.kind.is_on_result());
    let outcome = if is_on_result {
        format!("no result of {node} can be delivered")
    } else {
        format!("no call of {node} can start")
    };
    let names = listed(culprits.iter().map(|gate| gate.name()));
    let (message, label, fix) = match others {
        [] if is_obligation(last) => (format!("{names} can never hold"), "never true".into(), "correct it"),
        [] => (format!("{names} can never be evaluated"), "always an error".into(), "correct it"),
        _ => (format!("{names} can never hold together"), format!("but {}", demand(last)), "loosen one of them"),
    };
    let message = format!("{message}, so {outcome}");
    let mut diagnostic = Diagnostic::finding(Check::Contradiction, message, last.clause.condition_span, label);
    for gate in others {
        diagnostic = diagnostic.with_label(gate.clause.condition_span, demand(gate));
    }
    diagnostic.notes = signature_notes(calls, culprits.iter().map(|gate| gate.expr));
    if others.is_empty() && !is_timeless(last.expr) {
        diagnostic = diagnostic.with_note(HISTORY_NOTE);
    }
    diagnostic.with_help(format!("{fix}; to switch the node off on purpose, write `require NAME: false`"))
}

fn is_obligation(gate: &Gate) -> bool {
    matches!(gate.clause.kind, ClauseKind::Require(_) | ClauseKind::Ensure(_))
}

fn demand(gate: &Gate) -> String {
    let needs = if is_obligation(gate) { "needs this to be true" } else { "needs this to have a value" };
    let scope = if is_literal(&gate.when, true) { "" } else { ", on the calls that it applies to" };
    format!("{} {needs}{scope}", gate.name())
}

/// What the signature says about the arguments that the expressions read, where that may be part of the cause.
pub(super) fn signature_notes<'e>(calls: &Calls, exprs: impl Iterator<Item = &'e Expr> + Clone) -> Vec<String> {
    let Shape::Record(parameters) = &calls.node.signature.args else { return Vec::new() };
    let is_read = |name| {
        let reads = |expr: &Expr| matches!(&expr.kind, ExprKind::Field(base, field) if field == name && matches!(base.kind, ExprKind::Args));
        exprs.clone().any(|expr| expr.mentions(&reads))
    };
    let limited = parameters.fields.iter().map(|field| (&field.name, limits(&field.shape)));
    let limited = limited.filter(|(name, limits)| !limits.is_empty() && is_read(*name));
    limited.map(|(name, limits)| format!("by the signature, {} is {}", quoted(name), listed(limits))).collect()
}

fn limits(shape: &Shape) -> Vec<String> {
    let bound = |bound: Option<Bound>, exclusive: &str, inclusive: &str| {
        bound.map(|bound| format!("{} {}", if bound.exclusive { exclusive } else { inclusive }, bound.value))
    };
    let lengths = |fewest: usize, most: Option<usize>| {
        [(fewest > 0).then(|| format!("at least {fewest} long")), most.map(|most| format!("at most {most} long"))]
    };
    let limits = match shape {
        Shape::Optional(inner) => return limits(inner),
        Shape::Number(number) => vec![
            number.integer.then(|| "an int".into()),
            bound(number.minimum, "above", "at least"),
            bound(number.maximum, "below", "at most"),
            number.multiple_of.map(|factor| format!("a multiple of {factor}")),
        ],
        Shape::String(string) => {
            let pattern = string.pattern.as_ref().map(|pattern| format!("a match of {}", quoted(pattern.source())));
            lengths(string.min_length, string.max_length).into_iter().chain([pattern]).collect()
        }
        Shape::List(list) => lengths(list.min_items, list.max_items).into(),
        Shape::OneOf(values) => {
            let spelt =
                |value: &Value| if let Value::String(text) = value { quoted(text) } else { quoted(&value.to_json()) };
            vec![Some(format!("one of {}", listed(values.iter().map(spelt))))]
        }
        _ => Vec::new(),
    };
    limits.into_iter().flatten().collect()
}
