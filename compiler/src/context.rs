//! Merges the `context` declarations.

use std::collections::BTreeMap;

use aura_contract::shape::Extra;
use aura_contract::{Shape, Text};
use aura_grammar::ast::DeclarationKind;
use aura_ir::{Span, Type};

use crate::checker::Checker;
use crate::report::duplicate;
use crate::types::{record_shape, type_of};

/// What a session's context must be.
pub(crate) struct Context {
    pub shape: Shape,
    pub ty: Type,
    /// The first declaration.
    pub span: Option<Span>,
    /// Where each field is declared.
    pub fields: BTreeMap<Text, Span>,
}

impl Default for Context {
    fn default() -> Self {
        Self { shape: Shape::Json, ty: Type::Never, span: None, fields: BTreeMap::new() }
    }
}

impl Checker<'_> {
    pub fn declare_context(&mut self) {
        let mut merged = BTreeMap::<Text, Shape>::new();
        let (mut extra, mut incomplete) = (Extra::Drop, false);
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Context(record) = &declaration.kind else { continue };
            self.file = file;
            self.context.span = self.context.span.or(Some(self.at(record.span)));
            incomplete |= record.incomplete;
            if record.open.is_some() {
                extra = Extra::Keep;
            }
            for field in &record.fields {
                let (name, span) = (Text::new(&field.name.text), self.at(field.name.span));
                let shape = self.written_type(&field.ty).open;
                let first = *self.context.fields.entry(name.clone()).or_insert(span);
                let known = merged.entry(name).or_insert_with(|| shape.clone());
                if *known != shape && ![&*known, &shape].into_iter().any(|shape| type_of(shape) == Type::Never) {
                    let fault = duplicate("context field", &field.name.text, span, first);
                    self.fail(
                        fault.with_help("declarations of `context` merge, so a field needs the same type in each"),
                    );
                }
            }
        }
        self.context.shape = record_shape(merged, extra);
        let unread = incomplete || (self.loaded.incomplete && self.context.span.is_none());
        self.context.ty = if unread { Type::Never } else { type_of(&self.context.shape) };
    }
}
