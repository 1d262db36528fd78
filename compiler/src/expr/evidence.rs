//! Calls of probes, the gates of calibrations, and `fits`. A `fn` of the same name comes before any of them.

use std::sync::Arc;

use aura_contract::calibration::Bound;
use aura_contract::probe::Probe;
use aura_contract::shape::Check;
use aura_contract::{Builtin, Decimal, Shape, Value};
use aura_grammar::ast;
use aura_ir::expr::{Comprehension, Step};
use aura_ir::{Expr, ExprKind, Span, Type};

use super::{Place, Term, wrong_count};
use crate::Code;
use crate::checker::Checker;
use crate::report::{error, quote};
use crate::types::{list_of, type_of};

impl<'a> Checker<'a> {
    /// The call, if it is one of these.
    pub(super) fn evidence_call(&mut self, function: &ast::Name, args: &'a [ast::Expr], span: Span) -> Option<Term> {
        let name = function.text.as_str();
        if self.definitions.functions.get(self.pack(), name).is_some() {
            return None;
        }
        if let Some((_, probe)) = self.evidence.probes.get(name).cloned() {
            return Some(self.probe(probe, args, span));
        }
        let wrong = |parameters| wrong_count(name, parameters, args.len(), span);
        Some(match (name, args) {
            ("fits", [value, ty]) => self.fits(value, ty, span),
            ("accepts", [gate, score]) => self.accepts(gate, score, span),
            ("covers", [gate, estimate, low, high]) => self.covers(gate, estimate, [low, high], span),
            ("fits", _) => self.failed(wrong(&["value", "Type"])),
            ("accepts", _) => self.failed(wrong(&["calibration", "score"])),
            ("covers", _) => self.failed(wrong(&["calibration", "estimate", "low", "high"])),
            _ => return None,
        })
    }

    fn probe(&mut self, probe: Arc<Probe>, args: &'a [ast::Expr], span: Span) -> Term {
        if args.len() != probe.parameters.len() {
            let names: Vec<_> = probe.parameters.iter().map(|(name, _)| name.as_str()).collect();
            return self.failed(wrong_count(&probe.name, &names, args.len(), span));
        }
        let operands =
            args.iter().zip(&probe.parameters).map(|(arg, (_, shape))| self.expr_of(arg, &type_of(shape)).expr);
        let (operands, ty) = (operands.collect(), type_of(&probe.result));
        self.make(ExprKind::Probe(probe, operands), ty, span)
    }

    /// Spelt `any([try READ(v) else false for v in [value]])`, so that an error in the value itself is not caught.
    fn fits(&mut self, value: &'a ast::Expr, ty: &ast::Expr, span: Span) -> Term {
        let value = self.expr_of(value, &Type::Json);
        let ast::ExprKind::Name(name) = &ty.kind else {
            let fault = error(Code::TypeMismatch, "`fits` takes the name of a type", self.at(ty.span), "not a name");
            return self.failed(fault.with_help("name it with `type NAME = …` or `import \"schema.json\" as NAME`"));
        };
        let shape = match self.written_type(&ast::Type { kind: ast::TypeKind::Named(name.clone()), span: ty.span }).open
        {
            checked @ Shape::Checked(_) => checked,
            shape => Shape::Checked(Arc::new(Check::AnyOf(vec![shape]))),
        };
        let variable = self.new_variable();
        let of = |kind, ty| Expr::new(kind, ty, span);
        let read = of(ExprKind::Cast(of(ExprKind::Variable(variable), Type::Json), shape), Type::Json);
        let is_read =
            of(ExprKind::Or(vec![of(ExprKind::IsNull(read), Type::Bool), Expr::bool(true, span)]), Type::Bool);
        let head = of(ExprKind::Try(is_read, Expr::bool(false, span)), Type::Bool);
        let steps = vec![Step::For(variable, of(ExprKind::List(vec![value.expr]), list_of(Type::Json)))];
        let tests = self.make(ExprKind::Comprehension(Comprehension { steps, head }), list_of(Type::Bool), span);
        self.apply(Builtin::Any, [tests], Type::Bool, span)
    }

    fn accepts(&mut self, gate: &ast::Expr, score: &'a ast::Expr, span: Span) -> Term {
        let bound = self.calibration(gate);
        let score = self.score(score, bound);
        match bound {
            Some(Bound::Threshold(Some(threshold))) => {
                self.apply(Builtin::LessOrEqual, [number(threshold, span), score], Type::Bool, span)
            }
            Some(Bound::Threshold(None)) => Term::new(ExprKind::Literal(false.into()), Type::Bool, span),
            Some(Bound::HalfWidth(_)) => self.other_kind(gate, "an interval", "covers(ESTIMATE, LOW, HIGH)"),
            None => self.placeholder(span),
        }
    }

    fn covers(&mut self, gate: &ast::Expr, estimate: &'a ast::Expr, range: [&'a ast::Expr; 2], span: Span) -> Term {
        let bound = self.calibration(gate);
        let estimate = self.score(estimate, bound);
        let [low, high] = range.map(|end| self.expr_of(end, &Type::Number));
        match bound {
            Some(Bound::HalfWidth(Some(width))) => {
                let [least, most] = [Builtin::Subtract, Builtin::Add]
                    .map(|shift| self.apply(shift, [estimate.clone(), number(width, span)], Type::Number, span));
                let tests = [[low, least], [most, high]]
                    .map(|pair| self.apply(Builtin::LessOrEqual, pair, Type::Bool, span).expr);
                self.make(ExprKind::And(tests.into()), Type::Bool, span)
            }
            Some(Bound::HalfWidth(None)) => Term::new(ExprKind::Literal(false.into()), Type::Bool, span),
            Some(Bound::Threshold(_)) => self.other_kind(gate, "a threshold", "accepts(SCORE)"),
            None => self.placeholder(span),
        }
    }

    fn calibration(&mut self, gate: &ast::Expr) -> Option<Bound> {
        let name = if let ast::ExprKind::Name(name) = &gate.kind { name.text.as_str() } else { "" };
        if let Some((_, bound)) = self.evidence.calibrations.get(name) {
            return *bound;
        }
        let span = self.at(gate.span);
        let fault = error(
            Code::UnknownName,
            format!("there is no calibration {}", quote(&self.text_of(span))),
            span,
            "not declared",
        );
        let (known, help) = (self.evidence.calibrations.keys(), "declare it with `calibration NAME = \"FILE.json\"`");
        let fault = self.report.suggest(fault, name, known.map(|name| name.as_str()), Some(help.to_owned()));
        self.fail_unknown(fault);
        None
    }

    fn other_kind(&mut self, gate: &ast::Expr, kind: &str, call: &str) -> Term {
        let span = self.at(gate.span);
        let fault = error(Code::InvalidCalibration, format!("this calibration gives {kind}"), span, "of another kind");
        self.failed(fault.with_help(format!("write `{}.{call}`", self.text_of(span))))
    }

    fn score(&mut self, score: &'a ast::Expr, bound: Option<Bound>) -> Term {
        let score = self.expr_of(score, &Type::Number);
        // In a `fn` the score may be a parameter, and is then checked at each call.
        if !self.scope.broken && self.scope.place != Place::Function {
            self.check_score(&score.expr, |constant| match bound {
                Some(Bound::Threshold(threshold)) => threshold.is_none_or(|least| constant < least),
                _ => false,
            });
        }
        score
    }
}

fn number(value: Decimal, span: Span) -> Term {
    Term::new(ExprKind::Literal(Value::Number(value)), Type::Number, span)
}
