//! The functions that make and take parsed values.

use aura_contract::parsed::path::glob;
use aura_contract::parsed::url;
use aura_contract::{Builtin, Value};
use aura_ir::types::Parsed;
use aura_ir::{ExprKind, Span, Type};

use super::folders::session_folder;
use super::{Place, Term};
use crate::Code;
use crate::checker::Checker;
use crate::report::{error, plain};
use crate::types::{list_of, optional, parsed_in};

impl Checker<'_> {
    /// `path(s)`, `url(s)` and their like.
    pub(super) fn parse(&mut self, builtin: Builtin, text: Term, span: Span) -> Term {
        let text = self.expect(text, &Type::String);
        let ty = match builtin {
            Builtin::Path if self.scope.place == Place::Constant => return self.in_session_folder(text).used_at(span),
            Builtin::Path => {
                let folder = Term::new(ExprKind::Folder, optional(Type::String), span);
                return self.apply(builtin, [text, folder], Type::Parsed(Parsed::Path), span);
            }
            Builtin::Url => Type::Parsed(Parsed::Url),
            Builtin::Email => Type::Parsed(Parsed::Email),
            Builtin::Shell => Type::Parsed(Parsed::Shell),
            Builtin::Sql => Type::Parsed(Parsed::Sql),
            _ => list_of(Type::String),
        };
        self.apply(builtin, [text], ty, span)
    }

    /// A field that the type is known to have. A path is held as its text, and the others as records.
    pub(super) fn parsed_field(&mut self, base: Term, name: &str, ty: Type, span: Span) -> Term {
        match (&base.ty, name) {
            (Type::Parsed(Parsed::Path), "name") => self.apply(Builtin::PathName, [base], ty, span),
            (Type::Parsed(Parsed::Path), _) => self.make(ExprKind::Present(base.expr), ty, span),
            _ => self.make(ExprKind::Field(base.expr, name.into()), ty, span),
        }
    }

    pub(super) fn under(&mut self, path: Term, dir: Term, span: Span) -> Term {
        let path = self.expect(path, &Type::Parsed(Parsed::Path));
        let dir = self.present(dir);
        let dir = if dir.ty == path.ty { dir } else { self.in_session_folder(dir) };
        self.apply(Builtin::Under, [path, dir], Type::Bool, span)
    }

    pub(super) fn glob(&mut self, path: Term, pattern: Term, span: Span) -> Term {
        let (path, pattern) = (self.expect(path, &Type::Parsed(Parsed::Path)), self.expect(pattern, &Type::String));
        let start = match &pattern.expr.kind {
            ExprKind::Literal(Value::String(text)) => {
                if let Err(cause) = glob::matches(None, text) {
                    let label = plain(&cause.to_string());
                    let fault = error(Code::InvalidGlob, "this glob is malformed", pattern.span, label);
                    return self.failed(fault.with_help("a glob has `*`, `**`, `?`, `[a-z]` and `{a,b}`"));
                }
                Term::new(ExprKind::Literal(glob::split(text).0.into()), Type::String, pattern.span)
            }
            _ => self.apply(Builtin::GlobStart, [pattern.clone()], Type::String, pattern.span),
        };
        let start = self.in_session_folder(start);
        let rest = self.apply(Builtin::Below, [path, start], optional(Type::String), span);
        self.apply(Builtin::Glob, [rest, pattern], Type::Bool, span)
    }

    fn in_session_folder(&mut self, text: Term) -> Term {
        let (span, text) = (text.span, self.expect(text, &Type::String));
        self.make(
            ExprKind::Call(Builtin::Path, vec![text.expr, session_folder(span)]),
            Type::Parsed(Parsed::Path),
            span,
        )
    }

    pub(super) fn in_domain(&mut self, address: Term, domain: Term, span: Span) -> Term {
        let host = if address.ty == Type::Parsed(Parsed::Email) {
            self.parsed_field(address, "domain", Type::String, span)
        } else {
            let address = self.expect(address, &Type::Parsed(Parsed::Url));
            self.parsed_field(address, "host", Type::String, span)
        };
        let domain = self.expect(domain, &Type::String);
        if matches!(&domain.expr.kind, ExprKind::Literal(Value::String(text)) if url::in_domain("", text).is_err()) {
            let fault = error(Code::InvalidConstant, "this is not a domain", domain.span, "no host has this name");
            return self
                .failed(fault.with_help("write the name alone, as in \"corp.example\"; subdomains are included"));
        }
        self.apply(Builtin::InDomain, [host, domain], Type::Bool, span)
    }

    /// Refuses a value that keeps only part of what its text meant, so that two different texts could compare equal.
    pub fn comparable(&mut self, term: Term) -> Term {
        self.grow_by_type(&term.ty, term.span);
        let is_summary = |parsed| !matches!(parsed, Parsed::Path | Parsed::Url | Parsed::Email);
        let Some(parsed) = parsed_in(&term.ty, is_summary) else { return term };
        let message = format!("values of the type `{}` cannot be compared", parsed.name());
        let fault = error(Code::TypeMismatch, message, term.span, "different texts can parse alike");
        self.failed(fault.with_help("use the string, or the fields that matter"))
    }

    /// Refuses a value whose parts would join an origin, or be looked for in one, each by itself.
    pub fn traceable(&mut self, term: Term) -> Term {
        self.grow_by_type(&term.ty, term.span);
        let Some(parsed) = parsed_in(&term.ty, |parsed| parsed != Parsed::Path) else { return term };
        let message = format!("values of the type `{}` have no origin", parsed.name());
        let fault = error(Code::TypeMismatch, message, term.span, "this is made of parts");
        self.failed(fault.with_help("use the string, or one field"))
    }
}
