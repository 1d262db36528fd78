//! Where a probe or a heuristic may stand, so that a probe's silence always denies and a guess never allows.

use aura_contract::Builtin;
use aura_ir::expr::Step;
use aura_ir::{Expr, ExprKind};

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Part, Place};
use crate::report::{error, quote};

impl Checker<'_> {
    /// Checks an expression that goes into the policy, once its `let`s and `fn`s have been substituted.
    pub fn check_placement(&mut self, expr: &Expr, place: Place) {
        let part = match place {
            Place::Call(part) | Place::Result(part) => part,
            _ => Part::Other,
        };
        if !self.evidence.probes.is_empty() {
            let may_probe = place == Place::At || matches!(part, Part::Obligation | Part::Question);
            let reason = "only `require`, `ask`, `ensure` and `prove … at` can call a probe";
            self.check_probes(expr, (!may_probe).then_some(reason));
        }
        if !matches!(place, Place::At | Place::Always) {
            let tightens = match part {
                Part::Obligation | Part::Grant => Some(false),
                Part::Question | Part::Precaution => Some(true),
                Part::Other => None,
            };
            self.check_heuristics(expr, tightens);
        }
    }

    /// `ban` says why no probe may stand in the expression, if none may.
    fn check_probes(&mut self, expr: &Expr, mut ban: Option<&'static str>) {
        match (&expr.kind, ban) {
            (ExprKind::Probe(probe, _), Some(reason)) => {
                let message = format!("the probe {} cannot be called here", quote(&probe.name));
                let mut fault = error(Code::MisplacedProbe, message, expr.span, "called here").with_help(reason);
                if !(self.scope.span.file == expr.span.file
                    && (self.scope.span.start..self.scope.span.end).contains(&expr.span.start))
                {
                    fault = fault.with_label(self.scope.span, "for this expression");
                }
                return self.fail(fault);
            }
            (ExprKind::Try(body, fallback), None) => {
                self.check_probes(body, Some("a probe that gives no answer must deny, so `try` cannot cover it"));
                return self.check_probes(fallback, None);
            }
            (ExprKind::Comprehension(list), None) if list.steps.iter().any(|step| matches!(step, Step::History(_))) => {
                ban = Some("a history query cannot run a probe: put the query in a `let`, and go through that list");
            }
            _ => {}
        }
        expr.kind.children().into_iter().for_each(|child| self.check_probes(child, ban));
    }

    /// `tightens` is the value of the expression that is stricter than the other, if one is.
    fn check_heuristics(&mut self, expr: &Expr, tightens: Option<bool>) {
        match &expr.kind {
            ExprKind::Call(Builtin::LooksInjected, _) if tightens != Some(true) => {
                let message = "`looks_injected` is a guess, so it may only tighten a verdict";
                let help = "write `not looks_injected(…)` in `require` and `ensure`, and `looks_injected(…)` in `ask`, \
                    `taints` and `drops`, joined to other tests by `and` and `or`";
                self.fail(
                    error(Code::LenientHeuristic, message, expr.span, "being true could allow more").with_help(help),
                );
            }
            ExprKind::Not(inner) => self.check_heuristics(inner, tightens.map(|value| !value)),
            ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Named(..)
            | ExprKind::Try(..)
            | ExprKind::List(_)
            | ExprKind::Call(Builtin::Any | Builtin::All, _) => {
                expr.kind.children().into_iter().for_each(|child| self.check_heuristics(child, tightens));
            }
            ExprKind::If(test, yes, no) => {
                self.check_heuristics(test, None);
                [yes, no].into_iter().for_each(|branch| self.check_heuristics(branch, tightens));
            }
            ExprKind::Comprehension(list) => {
                list.steps.iter().flat_map(Step::expressions).for_each(|part| self.check_heuristics(part, None));
                self.check_heuristics(&list.head, tightens);
            }
            kind => kind.children().into_iter().for_each(|child| self.check_heuristics(child, None)),
        }
    }
}
