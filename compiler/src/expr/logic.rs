//! The forms that decide what is evaluated next: connectives, `if`, `try` and `??`.

use aura_grammar::ast;
use aura_ir::{ExprKind, Span, Type};

use super::Term;
use crate::Code;
use crate::checker::Checker;
use crate::report::error;
use crate::types::{describe, join, required};

impl<'a> Checker<'a> {
    pub(super) fn logical_not(&mut self, operand: &'a ast::Expr, span: Span) -> Term {
        let operand = self.expr_of(operand, &Type::Bool);
        self.opposite(operand, span)
    }

    pub fn opposite(&mut self, operand: Term, span: Span) -> Term {
        self.make(ExprKind::Not(operand.expr), Type::Bool, span)
    }

    /// `and` if evaluation goes on while operands are true, and `or` if it goes on while they are false.
    pub(super) fn connective(&mut self, operands: &'a [ast::Expr], goes_on_while: bool, span: Span) -> Term {
        let mark = self.scope.facts.mark();
        let mut parts = Vec::new();
        for operand in operands {
            let part = self.expr_of(operand, &Type::Bool);
            self.assume(&part, goes_on_while);
            parts.push(part.expr);
        }
        self.scope.facts.forget_since(mark);
        self.make(if goes_on_while { ExprKind::And(parts) } else { ExprKind::Or(parts) }, Type::Bool, span)
    }

    pub(super) fn implies(&mut self, premise: &'a ast::Expr, conclusion: &'a ast::Expr, span: Span) -> Term {
        let premise = self.expr_of(premise, &Type::Bool);
        let conclusion = self.given(&premise, true, conclusion);
        let conclusion = self.expect(conclusion, &Type::Bool);
        let unless = self.opposite(premise.clone(), premise.span);
        self.make(ExprKind::Or(vec![unless.expr, conclusion.expr]), Type::Bool, span)
    }

    pub(super) fn conditional(
        &mut self,
        test: &'a ast::Expr,
        then: &'a ast::Expr,
        otherwise: &'a ast::Expr,
        span: Span,
    ) -> Term {
        let test = self.expr_of(test, &Type::Bool);
        let (then, otherwise) = (self.given(&test, true, then), self.given(&test, false, otherwise));
        self.either(then, otherwise, "the branches of `if`", span, |a, b| ExprKind::If(test.expr, a, b))
    }

    pub(super) fn attempt(&mut self, body: &'a ast::Expr, fallback: &'a ast::Expr, span: Span) -> Term {
        let (body, fallback) = (self.expr(body), self.expr(fallback));
        self.either(body, fallback, "the two sides of `try`", span, ExprKind::Try)
    }

    pub(super) fn coalesce(&mut self, value: Term, fallback: Term, span: Span) -> Term {
        let value = Term { ty: required(&value.ty).clone(), ..value };
        self.either(value, fallback, "the two sides of `??`", span, ExprKind::OrElse)
    }

    fn given(&mut self, test: &Term, outcome: bool, expr: &'a ast::Expr) -> Term {
        let mark = self.scope.facts.mark();
        self.assume(test, outcome);
        let term = self.expr(expr);
        self.scope.facts.forget_since(mark);
        term
    }

    /// An expression whose value is that of one of two others.
    fn either(
        &mut self,
        a: Term,
        b: Term,
        what: &str,
        span: Span,
        form: impl FnOnce(aura_ir::Expr, aura_ir::Expr) -> ExprKind,
    ) -> Term {
        let (a, b) = (self.beside(a.clone(), &b.ty), self.beside(b, &a.ty));
        if !(self.grow_by_type(&a.ty, span) && self.grow_by_type(&b.ty, span)) {
            return self.placeholder(span);
        }
        match join(&[&a.ty, &b.ty]) {
            Some(ty) => self.make(form(a.expr, b.expr), ty, span),
            None => self.failed(
                error(
                    Code::TypeMismatch,
                    format!("{what} differ in type"),
                    b.span,
                    format!("this is {}", describe(&b.ty)),
                )
                .with_label(a.span, format!("this is {}", describe(&a.ty)))
                .with_help("give both the same type; nothing is converted by itself"),
            ),
        }
    }

    /// Lets a value take the type of its alternative: a source beside a bool, a literal beside its enum, `{}` beside a record.
    pub(super) fn beside(&mut self, term: Term, other: &Type) -> Term {
        let adapts = match (&term.ty, required(other)) {
            (Type::List(_), Type::Bool) | (Type::Map(_), Type::Record(_)) => true,
            (Type::String, Type::Enum(_)) => matches!(term.expr.kind, ExprKind::Literal(_)),
            _ => false,
        };
        adapts.then(|| self.convert(&term, required(other))).flatten().unwrap_or(term)
    }
}
