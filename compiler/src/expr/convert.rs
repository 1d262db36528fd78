//! Gives a value the type that its place needs, or says why it cannot have it.

use aura_contract::{Text, Value};
use aura_grammar::ast;
use aura_ir::expr::Comprehension;
use aura_ir::{Diagnostic, Expr, ExprKind, Span, Type};

use super::Term;
use crate::Code;
use crate::checker::Checker;
use crate::limits::MAX_TYPE_DEPTH;
use crate::report::{error, locate, past_limit, quote, quote_all};
use crate::types::{can_cast, describe, fits, measure, required, shape_of, takes_empty_map};

impl Checker<'_> {
    /// `term` as a value of the type `want`.
    pub fn expect(&mut self, term: Term, want: &Type) -> Term {
        self.convert(&term, want).unwrap_or_else(|| self.misfit(&term, want))
    }

    /// `term` as a value of the type `want`, if it is one or can be read as one. Reports no mismatch.
    pub(super) fn convert(&mut self, term: &Term, want: &Type) -> Option<Term> {
        let (expr, span) = (&term.expr, term.span);
        let retyped = |kind: ExprKind| Some(Term::new(kind, want.clone(), span));
        if expr.ty == Type::Never {
            return retyped(expr.kind.clone());
        }
        self.grow_by_type(want, span);
        if fits(&term.ty, want) {
            return Some(Term { ty: want.clone(), ..term.clone() });
        }
        if *required(want) == Type::Bool && self.is_source(expr) {
            return Some(self.is_not_empty(term.clone()));
        }
        // The planner has to find a comprehension right under its function, so the conversion goes inside.
        let kind = match (&expr.kind, &term.ty, required(want)) {
            (ExprKind::Comprehension(list), Type::List(have), Type::List(want)) => {
                let head = Term { expr: list.head.clone(), ty: (**have).clone(), span };
                ExprKind::Comprehension(Comprehension {
                    steps: list.steps.clone(),
                    head: self.convert(&head, want)?.expr,
                })
            }
            _ if can_cast(&term.ty, want) => return Some(self.cast(term, want)),
            (ExprKind::Literal(Value::Map(entries)), ..) if entries.is_empty() && takes_empty_map(want) => {
                ExprKind::Literal(Value::record([]))
            }
            (ExprKind::Literal(value), ..)
                if self.grow_by_bytes(value.weight(), span) && holds_members(value, want) =>
            {
                expr.kind.clone()
            }
            (ExprKind::List(elements), _, Type::List(want)) => {
                ExprKind::List(elements.iter().map(|element| self.convert_part(element, want)).collect::<Option<_>>()?)
            }
            (ExprKind::If(test, a, b), _, Type::Enum(_)) => {
                ExprKind::If(test.clone(), self.convert_part(a, want)?, self.convert_part(b, want)?)
            }
            _ => return None,
        };
        Some(self.make(kind, want.clone(), span))
    }

    fn convert_part(&mut self, part: &Expr, want: &Type) -> Option<Expr> {
        if !self.grow(1, part.span) {
            return None;
        }
        Some(self.convert(&Term { expr: part.clone(), ty: part.ty.clone(), span: part.span }, want)?.expr)
    }

    fn cast(&mut self, term: &Term, want: &Type) -> Term {
        let (size, depth) = measure(want);
        // Arguments nest one deeper than the type of any one of them.
        if depth > MAX_TYPE_DEPTH + 1 {
            let message = format!("`json` cannot be read as a type that nests more than {MAX_TYPE_DEPTH} deep");
            return self.failed(past_limit(message, term.span, "read the fields that matter one by one"));
        }
        self.grow(size, term.span);
        self.make(ExprKind::Cast(term.expr.clone(), shape_of(want)), want.clone(), term.span)
    }

    /// `term`, which must not be optional.
    pub(super) fn present(&mut self, term: Term) -> Term {
        if matches!(term.ty, Type::Optional(_)) { self.unguarded(&term) } else { term }
    }

    fn unguarded(&mut self, term: &Term) -> Term {
        if *required(&term.ty) == Type::Never {
            let fault = error(Code::TypeMismatch, "expected a value, found `null`", term.span, "this is `null`");
            return self.failed(fault.with_help("test for `null` with `==` or `!=`"));
        }
        let text = self.text_of(term.span);
        let label = format!("this is {}", describe(&term.ty));
        let is_path = !term.expr.mentions(&|part| matches!(part.kind, ExprKind::Comprehension(_)));
        let test =
            if is_path { format!("test `{text} != null`") } else { "test it against `null` through a `let`".into() };
        let fault = error(Code::UnguardedOptional, format!("`{text}` may be `null`"), term.span, label)
            .with_help(format!("{test} first, or give a fallback with `??`"));
        self.failed(self.with_declaration(fault, &term.expr))
    }

    fn misfit(&mut self, term: &Term, want: &Type) -> Term {
        let inner = required(&term.ty);
        if *inner != Type::Never && *inner != term.ty && can_cast(inner, want) {
            return self.unguarded(term);
        }
        if let (ExprKind::Literal(Value::String(text)), Type::Enum(members)) = (&term.expr.kind, required(want)) {
            let fault = self.outside_enum(text, members, term.span);
            return self.failed(fault);
        }
        if let (Type::List(have), Type::List(want)) = (&term.ty, want)
            && matches!(**have, Type::Optional(_))
            && can_cast(required(have), want)
        {
            let label = format!("this is {}", describe(&term.ty));
            let fault = error(Code::UnguardedOptional, "the elements of this list may be `null`", term.span, label);
            return self.failed(fault.with_help("filter them with `if … != null`, or give a fallback with `??`"));
        }
        let fault = self.unexpected(term, &describe(want));
        self.failed(Diagnostic { help: conversion_help(&term.ty, required(want)).map(Into::into), ..fault })
    }

    /// The error for a value that is not what `wanted` describes.
    pub(super) fn unexpected(&self, term: &Term, wanted: &str) -> Diagnostic {
        let found = describe(&term.ty);
        let fault = error(
            Code::TypeMismatch,
            format!("expected {wanted}, found {found}"),
            term.span,
            format!("this is {found}"),
        );
        self.with_declaration(fault, &term.expr)
    }

    pub(super) fn outside_enum(&mut self, text: &str, members: &[Text], span: Span) -> Diagnostic {
        let names = || members.iter().map(Text::as_str);
        let fault =
            error(Code::NotInEnum, format!("{} is not a member of the enum", quote(text)), span, "never its value")
                .with_note(format!("the members are {}", quote_all(names())));
        self.report.suggest(fault, text, names(), None)
    }

    /// Points also at the declaration of an argument or a field of the context.
    pub(super) fn with_declaration(&self, fault: Diagnostic, expr: &Expr) -> Diagnostic {
        let (root, path) = expr.field_path();
        let declared = match (&root.kind, path.as_slice(), self.scope.node.map(|id| self.nodes.get(id))) {
            (ExprKind::Context, [name], _) => self.context.fields.get(name).copied(),
            (ExprKind::Args, [name], Some(node)) => match node.syntax.map(|syntax| &syntax.signature) {
                Some(ast::Signature::Written(parameters)) => {
                    let parameter = parameters.fields.iter().find(|field| field.name.text == *name);
                    parameter.map(|field| locate(node.node.span.file, field.name.span.to(field.ty.span)))
                }
                _ => None,
            },
            _ => None,
        };
        declared.into_iter().fold(fault, |fault, span| fault.with_label(span, "declared here"))
    }

    /// The start of a span's text, for a message.
    pub(super) fn text_of(&self, span: Span) -> String {
        crate::report::plain(&self.loaded.sources.one_line(span))
    }
}

/// Whether a constant fits a type that has enums where the constant's own type has strings.
fn holds_members(value: &Value, want: &Type) -> bool {
    match (value, required(want)) {
        (Value::Null, _) => matches!(want, Type::Optional(_)),
        (Value::String(text), Type::Enum(members)) => members.binary_search(text).is_ok(),
        (Value::List(elements), Type::List(want)) => elements.iter().all(|element| holds_members(element, want)),
        (Value::Map(entries), Type::Map(want)) => entries.iter().all(|(_, value)| holds_members(value, want)),
        _ => false,
    }
}

/// How to get from one type to the other, where the language has a way.
pub(super) fn conversion_help(have: &Type, want: &Type) -> Option<&'static str> {
    Some(match (have, want) {
        (Type::String | Type::Enum(_), Type::Int | Type::Number) => {
            "nothing is converted by itself; `number(s)` reads a string as a number"
        }
        (Type::String | Type::Enum(_), Type::Time) => {
            "nothing is converted by itself; `time(s)` reads a string as a time"
        }
        (Type::String | Type::Enum(_) | Type::Json, Type::Parsed(_)) => {
            "parse the string first, with `path`, `url`, `email`, `shell` or `sql`"
        }
        (Type::Parsed(_), Type::String) => "read one of its fields, such as the `.text` of a path or URL",
        (Type::Int | Type::Number, Type::Duration) => "a duration has a unit, as in `30s`, `5m` or `n * 1h`",
        (Type::Number, Type::Int) => "`round(x, 0)` gives an int",
        (Type::List(element), Type::Bool) if **element == Type::Bool => {
            "combine the elements with `any(…)` or `all(…)`"
        }
        (Type::List(_) | Type::Map(_) | Type::String, Type::Bool) => "to test that it is not empty, write `len(…) > 0`",
        (Type::List(_), Type::Int | Type::Number) => "for the number of elements, write `count(…)`",
        (Type::Map(_), Type::List(_)) => "take the map's `keys(…)` or `values(…)`",
        (_, Type::Bool) => "compare it with something to get a bool",
        _ => return None,
    })
}
