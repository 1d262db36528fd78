//! Types expressions and lowers them.

mod access;
mod arithmetic;
mod builtin;
mod compare;
mod comprehension;
mod convert;
mod evidence;
mod folders;
mod guard;
mod literal;
mod logic;
mod narrow;
mod parsed;
mod scope;
mod source;

use aura_contract::{Builtin, Value};
use aura_grammar::ast::{self, BinaryOp};
use aura_ir::{Expr, ExprKind, Span, Type};

pub(crate) use builtin::wrong_count;
pub(crate) use literal::is_constant_but_for_paths;
pub(crate) use scope::{Let, Part, Place, Scope};

use crate::checker::Checker;
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_SIZE};
use crate::report::past_limit;

/// A lowered expression at one place where it is used.
#[derive(Clone)]
pub(crate) struct Term {
    /// Shared with every other use of the same `let`, `const` or argument.
    pub expr: Expr,
    /// Its type here. That of a parameter is the declared one, which may be wider than its argument's.
    pub ty: Type,
    /// The use, which errors point at.
    pub span: Span,
}

impl Term {
    /// An expression that is known to be within the limits.
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        Self { expr: Expr::new(kind, ty.clone(), span), ty, span }
    }

    /// The same value, used somewhere else.
    pub fn used_at(&self, span: Span) -> Self {
        Self { span, ..self.clone() }
    }
}

impl<'a> Checker<'a> {
    /// Checks one whole expression, such as a rule's. If it has an error anywhere, all of it becomes a placeholder.
    pub fn whole(&mut self, place: Place, span: Span, check: impl FnOnce(&mut Self) -> Term) -> Term {
        self.scope.begin(place, span);
        let term = check(self);
        if self.scope.broken { self.placeholder(span) } else { term }
    }

    /// Checks an expression that goes into the policy.
    pub fn lowered(&mut self, place: Place, span: ast::Span, check: impl FnOnce(&mut Self) -> Term) -> Expr {
        let term = self.whole(place, self.at(span), |this| {
            let term = check(this);
            this.with_folders(term)
        });
        self.grow_by_code(&term.expr, 1, place.is_digested(), term.span);
        self.check_placement(&term.expr, place);
        term.expr
    }

    /// Checks a whole expression that has to be a bool.
    pub fn lowered_condition(&mut self, place: Place, condition: &'a ast::Expr) -> Expr {
        self.lowered(place, condition.span, |this| this.expr_of(condition, &Type::Bool))
    }

    pub fn expr(&mut self, expr: &'a ast::Expr) -> Term {
        let span = self.at(expr.span);
        if !self.enter() {
            return self.placeholder(span);
        }
        let term = self.form(&expr.kind, span);
        self.scope.depth -= 1;
        if let ExprKind::Literal(Value::String(text)) = &term.expr.kind {
            self.grow_by_bytes(text.len(), span);
        }
        let term = self.narrowed(term);
        self.note(term, span)
    }

    /// An expression where a value of some type is needed.
    pub fn expr_of(&mut self, expr: &'a ast::Expr, want: &Type) -> Term {
        let term = self.expr(expr);
        self.expect(term, want)
    }

    fn form(&mut self, kind: &'a ast::ExprKind, span: Span) -> Term {
        use ast::ExprKind as Form;
        match kind {
            Form::Null | Form::Bool(_) | Form::Number(_) | Form::Duration { .. } | Form::String(_) | Form::Error => {
                self.scalar(kind, span)
            }
            Form::Name(name) => self.name(name, span),
            Form::List(elements) => self.list(elements, span),
            Form::Map(entries) => self.map(entries, span),
            Form::Comprehension { element, generators } => self.comprehension(element, generators, span),
            Form::Field { base, field } => self.field(base, field, span),
            Form::Index { base, index } => self.index(base, index, span),
            Form::Call { function, args, .. } => {
                self.evidence_call(function, args, span).unwrap_or_else(|| self.call(function, args, span))
            }
            Form::Negate(operand) => self.negate(operand, span),
            Form::Not(operand) => self.logical_not(operand, span),
            Form::And(operands) => self.connective(operands, true, span),
            Form::Or(operands) => self.connective(operands, false, span),
            Form::Binary { op: BinaryOp::Implies, left, right, .. } => self.implies(left, right, span),
            Form::Binary { op, op_span, left, right } => self.binary(*op, *op_span, left, right, span),
            Form::From { value, origins } => self.origin_test(value, origins, span),
            Form::If { condition, then, otherwise } => self.conditional(condition, then, otherwise, span),
            Form::Try { body, fallback } => self.attempt(body, fallback, span),
            Form::Source(source) => self.source(source, span),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        op_span: ast::Span,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: Span,
    ) -> Term {
        let written_list = matches!(right.kind, ast::ExprKind::List(_));
        let operation = Operation { op, op_span: self.at(op_span), span };
        let (left, right) = (self.expr(left), self.expr(right));
        match op {
            BinaryOp::Equal | BinaryOp::NotEqual => self.equality(operation, left, right),
            BinaryOp::In | BinaryOp::NotIn => self.membership(operation, left, right, written_list),
            BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual => {
                self.ordering(operation, left, right)
            }
            BinaryOp::Coalesce => self.coalesce(left, right, span),
            _ => self.arithmetic(operation, left, right),
        }
    }

    /// Counts one step into the text, unless that passes a limit.
    fn enter(&mut self) -> bool {
        if !self.scope.calls.is_empty() {
            self.scope.substituted += 1;
        }
        // Arguments that a `fn` ignores leave no trace in the result, so the work is bounded as well.
        self.check_limits(self.scope.substituted / 2, self.scope.depth + 1);
        let within = !self.scope.abandoned && self.grow(1, self.scope.span);
        self.scope.depth += u32::from(within);
        within
    }

    fn check_limits(&mut self, size: u32, depth: u32) {
        let message = match () {
            () if self.scope.abandoned => return,
            () if size > MAX_EXPRESSION_SIZE => format!("has more than {MAX_EXPRESSION_SIZE} parts"),
            () if depth > MAX_EXPRESSION_DEPTH => format!("nests more than {MAX_EXPRESSION_DEPTH} deep"),
            () => return,
        };
        self.scope.abandoned = true;
        let message = format!("this expression {message} when it is written out");
        self.fail(past_limit(message, self.scope.span, "every use of a `let` or `fn` is replaced by its definition"));
    }

    /// A new expression, if it is within the limits.
    pub fn make(&mut self, kind: ExprKind, ty: Type, span: Span) -> Term {
        let term = Term::new(kind, ty, span);
        self.check_limits(term.expr.size, term.expr.depth);
        if self.scope.abandoned { self.placeholder(span) } else { term }
    }

    fn apply<const N: usize>(&mut self, builtin: Builtin, operands: [Term; N], ty: Type, span: Span) -> Term {
        let mut operands = Vec::from(operands);
        if let (Builtin::Equal | Builtin::In | Builtin::Distinct, Some(first)) = (builtin, operands.first_mut()) {
            *first = self.comparable(first.clone());
        }
        self.make(ExprKind::Call(builtin, operands.into_iter().map(|term| term.expr).collect()), ty, span)
    }

    /// Stands for an expression whose error has been reported.
    pub fn placeholder(&mut self, span: Span) -> Term {
        self.scope.broken = true;
        Term::new(ExprKind::Fail, Type::Never, span)
    }

    /// Reports an error, and gives a placeholder for the expression that has it.
    pub fn failed(&mut self, diagnostic: aura_ir::Diagnostic) -> Term {
        let span = diagnostic.primary.span;
        self.fail(diagnostic);
        self.placeholder(span)
    }
}

/// One use of a binary operator.
#[derive(Clone, Copy)]
struct Operation {
    op: BinaryOp,
    op_span: Span,
    /// The operator and both operands.
    span: Span,
}
