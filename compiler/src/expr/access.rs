//! `x.field` and `x[index]`.

use aura_contract::shape::Extra;
use aura_contract::{Builtin, Shape, Text, Value};
use aura_grammar::ast;
use aura_ir::{Diagnostic, ExprKind, Span, Type};

use super::Term;
use crate::Code;
use crate::checker::Checker;
use crate::report::{error, plain, quote, quote_all};
use crate::types::{describe, field_of, list_of, parsed_fields};

impl<'a> Checker<'a> {
    pub(super) fn field(&mut self, base: &'a ast::Expr, field: &ast::Name, span: Span) -> Term {
        let base = self.expr(base);
        self.field_named(base, &field.text, self.at(field.span), span)
    }

    pub(super) fn field_named(&mut self, base: Term, name: &str, name_span: Span, span: Span) -> Term {
        let base = self.present(base);
        if let Type::Parsed(parsed) = base.ty
            && let Some((_, ty)) = parsed_fields(parsed).into_iter().find(|(field, _)| *field == name)
        {
            return self.parsed_field(base, name, ty, span);
        }
        let ty = match &base.ty {
            Type::Json | Type::Never => Some(&base.ty),
            // An imported object without `properties` is `json` in all but its kind.
            Type::Map(value) if **value == Type::Json => Some(&**value),
            Type::Record(fields) if fields.is_empty() && self.is_free_form(&base) => Some(&Type::Json),
            Type::Record(fields) => field_of(fields, name),
            _ => None,
        };
        match ty.cloned() {
            Some(ty) => self.make(ExprKind::Field(base.expr, name.into()), ty, span),
            None => {
                let fault = self.no_such_field(&base, name, name_span);
                self.fail(fault);
                self.placeholder(span)
            }
        }
    }

    /// Whether these are the arguments of an imported tool whose schema has no `properties`.
    fn is_free_form(&self, base: &Term) -> bool {
        let node = self.scope.node.filter(|_| matches!(base.expr.kind, ExprKind::Args));
        node.map(|id| &self.nodes.get(id).node.signature).is_some_and(|signature| {
            signature.schemas.input.is_some()
                && matches!(&signature.args, Shape::Record(record) if record.extra == Extra::Keep && record.fields.is_empty())
        })
    }

    fn no_such_field(&mut self, base: &Term, name: &str, span: Span) -> Diagnostic {
        let message = format!("`{}` has no field {}", self.text_of(base.span), quote(name));
        let fault = error(Code::UnknownField, message, span, "unknown field");
        if let Type::Parsed(parsed) = base.ty {
            let names = || parsed_fields(parsed).into_iter().map(|(name, _)| name);
            let fault = fault.with_note(format!("its fields are {}", quote_all(names())));
            return self.report.suggest(fault, name, names(), None);
        }
        let Type::Record(fields) = &base.ty else {
            let help = match (&base.ty, name) {
                (Type::Map(_), _) => Some(format!("read a map with `[\"{}\"]`", plain(name))),
                (Type::List(_) | Type::String, "len" | "length" | "size" | "count") => Some("write `len(…)`".into()),
                (Type::List(_), _) => Some("pick one element with `last(…)`, or go through them with `for`".into()),
                _ => None,
            };
            return Diagnostic { help, ..fault.with_label(base.span, format!("this is {}", describe(&base.ty))) };
        };
        let names = || fields.iter().map(|(name, _)| name.as_str());
        if name == "result" && names().eq(["args", "at", "context", "node"]) {
            return fault.with_help("only the entries of `succeeded` have a result");
        }
        let node = self.scope.node.map(|id| self.nodes.get(id).node.span);
        let (declared, help) = match base.expr.kind {
            ExprKind::Args | ExprKind::Result => (node, None),
            ExprKind::Context => {
                (self.context.span, Some(format!("declare it with `context {{ {}: TYPE }}`", plain(name))))
            }
            _ => (None, None),
        };
        let fault = declared.into_iter().fold(fault, |fault, span| fault.with_label(span, "declared here"));
        let note = if fields.is_empty() {
            "it has no fields".into()
        } else {
            format!("its fields are {}", quote_all(names()))
        };
        self.report.suggest(fault.with_note(note), name, names(), help)
    }

    pub(super) fn index(&mut self, base: &'a ast::Expr, index: &'a ast::Expr, span: Span) -> Term {
        let (base, index) = (self.expr(base), self.expr(index));
        self.element(base, index, span)
    }

    fn element(&mut self, base: Term, index: Term, span: Span) -> Term {
        let (base, index) = (self.present(base), self.present(index));
        let (builtin, base, key, ty) = match (base.ty.clone(), &index.expr.kind) {
            (Type::Never, _) => return self.never([base, index], Type::Never, span),
            (Type::List(element), _) => (Builtin::Index, base, Type::Int, (*element).clone()),
            (Type::Map(value), _) => (Builtin::Index, base, Type::String, (*value).clone()),
            (Type::Json, _) if matches!(index.ty, Type::Int | Type::Number) => {
                (Builtin::Index, self.expect(base, &list_of(Type::Json)), Type::Int, Type::Json)
            }
            (Type::Record(_), ExprKind::Literal(Value::String(name))) => {
                return self.field_named(base, Text::as_str(name), index.span, span);
            }
            (Type::Json, _) => (Builtin::Field, base, Type::String, Type::Json),
            _ => return self.failed(self.unexpected(&base, "a list or a map")),
        };
        let index = self.expect(index, &key);
        self.apply(builtin, [base, index], ty, span)
    }
}
