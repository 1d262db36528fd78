//! `+ - * / %` and negation.

use aura_contract::{Builtin, Value};
use aura_grammar::ast::{self, BinaryOp};
use aura_ir::{ExprKind, Span, Type};

use super::{Operation, Term};
use crate::checker::Checker;
use crate::types::{join_or_json, list_of};

impl<'a> Checker<'a> {
    pub(super) fn negate(&mut self, operand: &'a ast::Expr, span: Span) -> Term {
        let operand = self.expr(operand);
        let operand = self.numeric(operand);
        let ty = operand.ty.clone();
        match operand.expr.kind {
            ExprKind::Literal(Value::Number(number)) => self.make(ExprKind::Literal(Value::Number(-number)), ty, span),
            _ => self.apply(Builtin::Negate, [operand], ty, span),
        }
    }

    /// `term` as an int, a number or a duration.
    pub(super) fn numeric(&mut self, term: Term) -> Term {
        let term = self.present(term);
        match term.ty {
            Type::Int | Type::Duration | Type::Never => term,
            _ => self.expect(term, &Type::Number),
        }
    }

    pub(super) fn arithmetic(&mut self, operation: Operation, left: Term, right: Term) -> Term {
        let Operation { op, span, .. } = operation;
        let (left, right) = (self.present(left), self.present(right));
        if left.ty == Type::Never || right.ty == Type::Never {
            return self.never([left, right], Type::Never, span);
        }
        let (left, right) = self.settle_json(left, right);
        let left_as = if left.ty == Type::Json { json_operand(op, &right.ty, true) } else { left.ty.clone() };
        let right_as = if right.ty == Type::Json { json_operand(op, &left_as, false) } else { right.ty.clone() };
        let Some(ty) = outcome(op, &left_as, &right_as) else {
            let fault = self.mismatched(operation, &left, &right);
            return self.failed(if op == BinaryOp::Remainder { fault.with_help("`%` takes two ints") } else { fault });
        };
        let builtin = match op {
            BinaryOp::Add => Builtin::Add,
            BinaryOp::Subtract => Builtin::Subtract,
            BinaryOp::Multiply => Builtin::Multiply,
            BinaryOp::Divide => Builtin::Divide,
            _ => Builtin::Remainder,
        };
        let operands = [self.expect(left, &left_as), self.expect(right, &right_as)];
        self.apply(builtin, operands, ty, span)
    }
}

/// What a `json` operand is read as, given the other one.
fn json_operand(op: BinaryOp, other: &Type, is_left: bool) -> Type {
    match (op, other) {
        (BinaryOp::Remainder, _) => Type::Int,
        (BinaryOp::Add, Type::String | Type::Enum(_)) => Type::String,
        (BinaryOp::Add, Type::List(_)) => list_of(Type::Json),
        (BinaryOp::Add, Type::Time) => Type::Duration,
        (BinaryOp::Subtract, Type::Duration) if !is_left => Type::Duration,
        (BinaryOp::Divide, Type::Duration) if is_left => Type::Duration,
        (BinaryOp::Add | BinaryOp::Subtract, Type::Time | Type::Duration) => Type::Time,
        _ => Type::Number,
    }
}

/// The type of `left op right`, if the operator takes them.
fn outcome(op: BinaryOp, left: &Type, right: &Type) -> Option<Type> {
    use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
    use Type::{Duration, Enum, Int, List, Number, Time};
    Some(match (op, left, right) {
        (Add | Subtract | Multiply | Remainder, Int, Int) => Int,
        (Add | Subtract | Multiply | Divide, Int | Number, Int | Number) | (Divide, Duration, Duration) => Number,
        (Add | Subtract, Duration, Duration)
        | (Subtract, Time, Time)
        | (Multiply | Divide, Duration, Int | Number)
        | (Multiply, Int | Number, Duration) => Duration,
        (Add | Subtract, Time, Duration) | (Add, Duration, Time) => Time,
        (Add, Type::String | Enum(_), Type::String | Enum(_)) => Type::String,
        (Add, List(_), List(_)) => join_or_json(&[left, right]),
        _ => return None,
    })
}
