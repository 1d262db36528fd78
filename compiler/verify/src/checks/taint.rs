//! `unguarded_sink` and `unsafe_sanitizer`: calls that must not start without a person's approval.
//!
//! Both fail closed: a call that the prover cannot rule out is reported.

use aura_contract::manifest::UNTRUSTED;
use aura_contract::selector::NameSet;
use aura_contract::{EventKind, Text};
use aura_ir::policy::{Clause, ClauseKind, IRREVERSIBLE, OUTBOUND};
use aura_ir::property::{Claim, Property};
use aura_ir::{Check, Diagnostic, Expr, ExprKind, Node, Policy, Type};
use indexmap::IndexMap;

use super::calls::{Calls, Condition, Gate, is_literal, is_timeless};
use super::shields::is_wary;
use super::words::{quoted, route};
use super::{Checker, Finding};
use crate::Story;
use crate::prove::{Outcome, Want};
use crate::search::excerpt;

const UNDECIDED: &str = "the prover could neither find such a session nor rule one out, so this counts as a finding";

/// The nodes that may taint with `untrusted`, by name, each with the clause that does.
pub(super) struct Sources<'a> {
    all: IndexMap<&'a str, (&'a Node, &'a Clause)>,
    /// One that any session can call at any time, and that always taints.
    open: Option<(&'a Node, &'a Clause)>,
}

impl<'a> Sources<'a> {
    pub(super) fn of(policy: &'a Policy, is_in_flow: &[bool]) -> Self {
        let mut sources = Self { all: IndexMap::new(), open: None };
        for (id, node) in policy.nodes() {
            for clause in &node.clauses {
                let ClauseKind::Taints { label: UNTRUSTED, condition } = &clause.kind else { continue };
                sources.all.entry(&node.name).or_insert((node, clause));
                let calls = Calls::plain(id, node);
                let always = is_literal(condition, true) && is_literal(&calls.when(&clause.applies), true);
                if always && !is_in_flow[id.index()] && calls.call_gates().is_empty() {
                    sources.open.get_or_insert((node, clause));
                }
            }
        }
        sources
    }

    /// The conditions as they read after a call of an open source, if that label is all that they read of the history.
    pub(super) fn once_tainted(&self, conditions: &[Condition]) -> Option<Vec<Condition>> {
        fn tainted(expr: &Expr) -> Expr {
            match expr.kind {
                ExprKind::Tainted(UNTRUSTED) => Expr::bool(true, expr.span),
                _ => expr.with_children(expr.kind.children().into_iter().map(tainted).collect()),
            }
        }
        let reads_label = self.open.is_some() && conditions.iter().any(|(condition, _)| !is_timeless(condition));
        let restated =
            |(condition, want): &Condition| Some((tainted(condition), *want)).filter(|(it, _)| is_timeless(it));
        reads_label.then(|| conditions.iter().map(restated).collect())?
    }

    /// The last source that the tools go through, and its position among them.
    fn last_among(&self, tools: &[Text]) -> Option<(usize, (&'a Node, &'a Clause))> {
        let named = tools.iter().enumerate().rev().find_map(|(at, tool)| Some((at, *self.all.get(tool.as_str())?)));
        named.or_else(|| Some((0, *self.all.get("*")?)))
    }
}

/// How it is known that a call can start unapproved.
enum Evidence {
    /// Nothing stands in its way.
    Plain,
    Session(Story),
    /// It could not be ruled out.
    Undecided,
}

pub(super) fn unguarded_sink(checker: &Checker, calls: &Calls) -> Option<Finding> {
    let node = calls.node;
    let first_source = *checker.sources.all.first()?.1;
    let is_sink = calls.has_any(NameSet::of(OUTBOUND).union(NameSet::of(IRREVERSIBLE)));
    if is_literal(&is_sink, false) || checker.shielded.contains(&calls.id) {
        return None;
    }
    let guarded = calls.call_gates().into_iter().filter(Gate::is_call_rule).filter_map(|gate| {
        if is_wary(&gate.when) { Some(Expr::bool(true, node.span)) } else { is_wary(gate.expr).then_some(gate.when) }
    });
    // A guard on only some of the edges protects the calls that it holds for.
    let holds = |guard: &Expr| ExprKind::Try(guard.clone(), Expr::bool(false, node.span));
    let passed = checker.guards(calls.id).filter(|guard| is_wary(guard)).map(holds);
    let guarded = calls.any_of(guarded.chain(passed.map(|kind| Expr::new(kind, Type::Bool, node.span))));
    if is_literal(&guarded, true) {
        return None;
    }

    let tainted = Expr::new(ExprKind::Tainted(UNTRUSTED), Type::Bool, node.span);
    let is_plain = checker.sources.open.is_some() && is_literal(&is_sink, true);
    let evidence = starts_unapproved(checker, calls, vec![tainted, is_sink, guarded.negated()], is_plain)?;
    let (source, path) = match &evidence {
        Evidence::Session(story) => {
            let mut tools = tools(story);
            let sink = tools.pop();
            let (at, source) = checker.sources.last_among(&tools).unwrap_or((0, first_source));
            (source, tools.into_iter().skip(at).chain(sink).collect())
        }
        Evidence::Plain | Evidence::Undecided => {
            let source = checker.sources.open.unwrap_or(first_source);
            (source, vec![source.0.name.clone(), node.name.clone()])
        }
    };

    let effect = if is_literal(&calls.has_any(NameSet::of(OUTBOUND)), false) { "irreversible" } else { "outbound" };
    let verb = if matches!(evidence, Evidence::Undecided) { "may be able to" } else { "can" };
    let message = format!("{} {verb} start unapproved while the session holds `untrusted`", quoted(&node.name));
    let label = format!("`@{effect}`, and no rule reads `tainted(untrusted)` or uses `from`");
    let diagnostic = Diagnostic::finding(Check::UnguardedSink, message, node.span, label)
        .with_label(source.1.span, format!("the label comes from {}", quoted(&source.0.name)))
        .with_note(format!("untrusted text can steer the call by the path {}", route(&path)))
        .with_help("add `ask reviewed: tainted(untrusted)`, or require that its destination is `from user`");
    Some(Finding::new(Check::UnguardedSink, calls.id, evidence.added_to(diagnostic)))
}

pub(super) fn unsafe_sanitizer(checker: &Checker, calls: &Calls, clause: &Clause) -> Option<Finding> {
    let ClauseKind::Clears { label, .. } = clause.kind else { return None };
    let applies = calls.when(&clause.applies);
    if is_literal(&applies, false) {
        return None;
    }
    let is_plain = is_literal(&applies, true);
    let evidence = starts_unapproved(checker, calls, vec![applies], is_plain)?;

    let (node, label) = (quoted(&calls.node.name), quoted(&checker.policy.labels[label]));
    let verb = if matches!(evidence, Evidence::Undecided) { "may be able to" } else { "can" };
    let message = format!("{node} clears {label} but {verb} start unapproved");
    let mut diagnostic =
        Diagnostic::finding(Check::UnsafeSanitizer, message, clause.span, "the agent can drop the label by itself")
            .with_note("clearing a label does not make the model forget what it read")
            .with_help(
                "add `ask reviewed: true`; if the step really discards that context, `waive unsafe_sanitizer \"why\"`",
            );
    for ask in calls.call_gates().iter().filter(|gate| gate.is_ask()) {
        diagnostic =
            diagnostic.with_label(ask.clause.condition_span, format!("{} asks only when this is true", ask.name()));
    }
    Some(Finding::new(Check::UnsafeSanitizer, calls.id, evidence.added_to(diagnostic)))
}

/// `None` if it is proved that no call starts unapproved while all `circumstances` hold. `is_plain` says that any
/// session can bring them about.
fn starts_unapproved(checker: &Checker, calls: &Calls, circumstances: Vec<Expr>, is_plain: bool) -> Option<Evidence> {
    let gates = calls.call_gates();
    let always_asks = |gate: &Gate| gate.is_ask() && is_literal(&gate.when, true) && is_literal(gate.expr, true);
    if calls.is_switched_off() || gates.iter().any(always_asks) {
        return None;
    }
    if is_plain && gates.is_empty() && !checker.is_in_flow[calls.id.index()] {
        return Some(Evidence::Plain);
    }
    let wanted = circumstances.iter().map(|expr| (expr.clone(), Want::True));
    if checker.is_impossible(calls.id, &Vec::from_iter(wanted.chain(gates.iter().map(Gate::passes_unasked)))) {
        return None;
    }

    let span = calls.node.span;
    let excuses = circumstances.iter().map(Expr::negated).chain([Expr::new(ExprKind::Approved, Type::Bool, span)]);
    let claim = Claim::At(vec![(calls.id, calls.which(), calls.any_of(excuses))]);
    match checker.prover.property(&Property { name: "supervised".into(), claim, span }) {
        Outcome::Proved { .. } => None,
        Outcome::Violated(story) => Some(Evidence::Session(story)),
        _ => Some(Evidence::Undecided),
    }
}

fn tools(story: &Story) -> Vec<Text> {
    let kinds = story.steps.iter().filter_map(|step| step.step.event.as_ref()).map(|event| &event.kind);
    kinds
        .filter_map(|kind| if let EventKind::Call { tool, .. } = kind { Some(Text::new(tool)) } else { None })
        .collect()
}

impl Evidence {
    fn added_to(&self, diagnostic: Diagnostic) -> Diagnostic {
        match self {
            Self::Plain => diagnostic,
            Self::Session(story) => {
                match story.steps.last().and_then(|last| last.step.event.as_ref()).map(|event| &event.kind) {
                    Some(EventKind::Call { args, .. }) if args != "{}" => {
                        diagnostic.with_note(format!("nobody is asked about the arguments {}", excerpt(args)))
                    }
                    _ => diagnostic,
                }
            }
            Self::Undecided => diagnostic.with_note(UNDECIDED),
        }
    }
}
