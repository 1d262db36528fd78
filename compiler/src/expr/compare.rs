//! `==`, `in`, `<` and their relatives, and `from`.

use std::sync::Arc;

use aura_contract::selector::NameSet;
use aura_contract::shape::Check;
use aura_contract::{Builtin, Shape, Value};
use aura_grammar::ast::{self, BinaryOp};
use aura_ir::{Diagnostic, ExprKind, Span, Type};

use super::convert::conversion_help;
use super::{Operation, Term};
use crate::Code;
use crate::checker::Checker;
use crate::limits::BYTES_PER_PART;
use crate::names::Kind;
use crate::report::error;
use crate::types::{Incomparable, compared_as, describe, list_of, loosen, map_of, optional, required, shape_of};

impl<'a> Checker<'a> {
    pub(super) fn equality(&mut self, operation: Operation, left: Term, right: Term) -> Term {
        let test = match (is_null(&left), is_null(&right)) {
            (_, true) => self.make(ExprKind::IsNull(left.expr), Type::Bool, operation.span),
            (true, _) => self.make(ExprKind::IsNull(right.expr), Type::Bool, operation.span),
            _ => self.equal_values(operation, left, right),
        };
        if operation.op == BinaryOp::NotEqual { self.opposite(test, operation.span) } else { test }
    }

    fn equal_values(&mut self, operation: Operation, left: Term, right: Term) -> Term {
        let span = operation.span;
        let (left, right) = self.settle_json(left, right);
        self.check_member(&left, &right.ty, &right, false);
        self.check_member(&right, &left.ty, &left, false);
        let (left, right) = (self.beside(left.clone(), &right.ty), self.beside(right, &left.ty));
        let (left_as, right_as) = match (compared_as(&left.ty, &right.ty), compared_as(&right.ty, &left.ty)) {
            (Ok(left_as), Ok(right_as)) => (left_as, right_as),
            (Err(cause), _) | (_, Err(cause)) => return self.incomparable(cause, operation, &left, &right),
        };
        let operands = [self.expect(left.clone(), &left_as), self.expect(right.clone(), &right_as)];
        let equal = self.apply(Builtin::Equal, operands, Type::Bool, span);
        // Against `null`, any kind of `json` is simply unequal, so it must not be cast then.
        let (json, other) = if left.ty == Type::Json { (left, right) } else { (right, left) };
        if json.ty != Type::Json || !matches!(other.ty, Type::Optional(_)) {
            return equal;
        }
        let [json, other] = [json, other].map(|side| self.make(ExprKind::IsNull(side.expr), Type::Bool, span).expr);
        self.make(ExprKind::If(other, json, equal.expr), Type::Bool, span)
    }

    /// Where both sides are `json`, a fallback such as that of `x ?? ""` still says which kind is meant.
    pub(super) fn settle_json(&mut self, left: Term, right: Term) -> (Term, Term) {
        if left.ty != Type::Json || right.ty != Type::Json {
            return (left, right);
        }
        let mut settle = |term: Term| match &term.expr.kind {
            ExprKind::OrElse(_, fallback) | ExprKind::Try(_, fallback) => {
                let ty = loosen(&fallback.ty);
                self.expect(term, &ty)
            }
            _ => term,
        };
        (settle(left), settle(right))
    }

    pub(super) fn membership(&mut self, operation: Operation, needle: Term, haystack: Term, written: bool) -> Term {
        let haystack = self.present(haystack);
        let takes_null = matches!(&haystack.ty, Type::List(element) if matches!(**element, Type::Optional(_)));
        let needle = if takes_null || haystack.ty == Type::Never { needle } else { self.present(needle) };
        let operands = match &haystack.ty {
            Type::Never => Some([needle, haystack]),
            Type::Map(_) => Some([self.expect(needle, &Type::String), haystack]),
            Type::List(element) => self.in_list(operation, needle, &haystack, element, written),
            Type::Json => self.in_json(operation, needle, &haystack),
            other => {
                let fault = self.unexpected(&haystack, "a list or a map");
                let is_text = matches!(other, Type::String | Type::Enum(_));
                self.fail(if is_text {
                    fault.with_help("to look for text in a string, write `s.contains(part)`")
                } else {
                    fault
                });
                None
            }
        };
        let Some(operands) = operands else { return self.placeholder(operation.span) };
        let test = self.apply(Builtin::In, operands, Type::Bool, operation.span);
        if operation.op == BinaryOp::NotIn { self.opposite(test, operation.span) } else { test }
    }

    fn in_list(
        &mut self,
        operation: Operation,
        needle: Term,
        list: &Term,
        element: &Type,
        written: bool,
    ) -> Option<[Term; 2]> {
        self.check_member(&needle, element, list, false);
        if written {
            self.check_member(list, &needle.ty, &needle, true);
        }
        let compared = compared_as(&needle.ty, element).and_then(|own| Ok((own, compared_as(element, &needle.ty)?)));
        let compared = compared.and_then(|(needle_as, element_as)| match &list.expr.kind {
            ExprKind::Literal(value)
                if *element == Type::Json
                    && self.grow_by_steps(value.weight() / BYTES_PER_PART, list.span)
                    && shape_of(&list_of(element_as.clone())).cast(value).is_err() =>
            {
                Err(Incomparable::Kinds)
            }
            _ => Ok((needle_as, element_as)),
        });
        match compared {
            Ok((needle_as, element_as)) => {
                // `in` takes `null` only where the list may hold it.
                let needle_as = if matches!(element, Type::Optional(_)) { &needle_as } else { required(&needle_as) };
                Some([self.expect(needle, needle_as), self.expect(list.clone(), &list_of(element_as))])
            }
            Err(cause) => {
                self.incomparable(cause, operation, &needle, list);
                None
            }
        }
    }

    fn in_json(&mut self, operation: Operation, needle: Term, haystack: &Term) -> Option<[Term; 2]> {
        if !matches!(needle.ty, Type::String | Type::Enum(_)) {
            return self.in_list(operation, needle, haystack, &Type::Json, false);
        }
        let kinds = [list_of(optional(Type::String)), map_of(Type::Json)].iter().map(shape_of).collect();
        let checked = ExprKind::Cast(haystack.expr.clone(), Shape::Checked(Arc::new(Check::AnyOf(kinds))));
        Some([needle, self.make(checked, Type::Json, haystack.span)])
    }

    /// Reports a literal string, or each one of a literal list, that is outside the enum that it is compared with.
    fn check_member(&mut self, literal: &Term, ty: &Type, other: &Term, each: bool) {
        let (ExprKind::Literal(value), Type::Enum(members)) = (&literal.expr.kind, required(ty)) else { return };
        let values = match value {
            Value::List(elements) if each => elements,
            _ => std::slice::from_ref(value),
        };
        let outside = values.iter().find_map(|value| match value {
            Value::String(text) if members.binary_search(text).is_err() => Some(text),
            _ => None,
        });
        if let Some(text) = outside {
            let fault = self.outside_enum(text, members, literal.span);
            self.fail(self.with_declaration(fault, &other.expr));
        }
    }

    pub(super) fn ordering(&mut self, operation: Operation, left: Term, right: Term) -> Term {
        let (left, right) = (self.present(left), self.present(right));
        let ty = match (&left.ty, &right.ty) {
            (Type::Never, _) | (_, Type::Never) => None,
            (Type::Int | Type::Number | Type::Json, Type::Int | Type::Number | Type::Json) => Some(Type::Number),
            (Type::Time | Type::Json, Type::Time | Type::Json) => Some(Type::Time),
            (Type::Duration | Type::Json, Type::Duration | Type::Json) => Some(Type::Duration),
            (Type::String | Type::Enum(_) | Type::Json, Type::String | Type::Enum(_) | Type::Json) => {
                let fault =
                    Diagnostic { message: "strings have no order".into(), ..self.mismatched(operation, &left, &right) };
                return self.failed(fault.with_help("read them with `time(s)` or `number(s)`, and compare those"));
            }
            _ => return self.failed(self.mismatched(operation, &left, &right)),
        };
        let Some(ty) = ty else { return self.never([left, right], Type::Bool, operation.span) };
        let operands = [self.expect(left, &ty), self.expect(right, &ty)];
        let strict = matches!(operation.op, BinaryOp::Less | BinaryOp::GreaterEqual);
        let test =
            self.apply(if strict { Builtin::Less } else { Builtin::LessOrEqual }, operands, Type::Bool, operation.span);
        if matches!(operation.op, BinaryOp::Less | BinaryOp::LessEqual) {
            test
        } else {
            self.opposite(test, operation.span)
        }
    }

    /// An operation with an operand that has no value, such as `last([])`: it fails as its first failing operand does.
    pub(super) fn never<const N: usize>(&mut self, operands: [Term; N], ty: Type, span: Span) -> Term {
        let operands = ExprKind::List(operands.into_iter().map(|operand| operand.expr).collect());
        let operands = self.make(operands, list_of(Type::Json), span);
        self.apply(Builtin::Last, [operands], ty, span)
    }

    pub(super) fn origin_test(&mut self, value: &'a ast::Expr, origins: &[ast::Name], span: Span) -> Term {
        let value = self.expr(value);
        let value = self.traceable(value);
        let origins = origins.iter().filter_map(|origin| self.position_of(Kind::Origin, origin));
        let origins = origins.map(NameSet::of).fold(NameSet::default(), NameSet::union);
        self.make(ExprKind::From(value.expr, origins), Type::Bool, span)
    }

    fn incomparable(&mut self, cause: Incomparable, operation: Operation, left: &Term, right: &Term) -> Term {
        let fault = self.mismatched(operation, left, right);
        self.failed(match cause {
            Incomparable::Kinds => fault,
            Incomparable::BothJson => Diagnostic {
                code: Code::JsonComparison.name(),
                message: "cannot compare `json` with `json`".into(),
                ..fault.with_help(
                    "give one side a type: declare it in its signature, or pass it to a `fn` with a typed parameter",
                )
            },
        })
    }

    /// The error for an operator that does not take these two types.
    pub(super) fn mismatched(&self, operation: Operation, left: &Term, right: &Term) -> Diagnostic {
        let (symbol, left_is, right_is) = (operation.op.symbol(), describe(&left.ty), describe(&right.ty));
        let fault = error(
            Code::TypeMismatch,
            format!("`{symbol}` does not take {left_is} and {right_is}"),
            operation.op_span,
            "not for these types",
        )
        .with_label(left.span, format!("this is {left_is}"))
        .with_label(right.span, format!("this is {right_is}"));
        let (a, b) = (required(&left.ty), required(&right.ty));
        let help = conversion_help(a, b).or(conversion_help(b, a)).filter(|_| ![a, b].contains(&&Type::Bool));
        let fault = Diagnostic { help: help.map(Into::into), ..fault };
        self.with_declaration(self.with_declaration(fault, &left.expr), &right.expr)
    }
}

fn is_null(term: &Term) -> bool {
    matches!(term.expr.kind, ExprKind::Literal(Value::Null))
}
