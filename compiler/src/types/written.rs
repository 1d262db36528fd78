//! Resolves written types, and the `type` declarations that name them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use aura_contract::shape::Extra;
use aura_contract::{Shape, Text};
use aura_grammar::ast::{self, DeclarationKind, Name, TypeKind};
use aura_ir::types::Parsed;
use aura_ir::{Span, Type};
use indexmap::IndexMap;

use super::shapes::{list_shape, optional_shape, stored_depth, stored_size};
use super::{list_of, map_of, optional, parsed_in, record_shape, shape_of, type_of, unknown_shape};
use crate::checker::Checker;
use crate::limits::{BYTES_PER_PART, MAX_TYPE_DEPTH, MAX_TYPE_SIZE};
use crate::load::character_at;
use crate::order::{Definition, by_dependency, type_names};
use crate::packs::{Key, Namespace, look_up};
use crate::report::{duplicate, error, locate, past_limit, quote};
use crate::{Code, tools};

const BUILT_IN: [(&str, Type); 7] = [
    ("bool", Type::Bool),
    ("int", Type::Int),
    ("number", Type::Number),
    ("string", Type::String),
    ("time", Type::Time),
    ("duration", Type::Duration),
    ("json", Type::Json),
];

/// What each `type` name stands for.
pub(crate) type Aliases<'a> = Namespace<'a, Written>;

/// A resolved type, in the two forms that a signature needs.
#[derive(Clone)]
pub(crate) struct Written {
    /// As an argument: its records refuse other fields.
    pub closed: Shape,
    /// As a result or context: other fields pass.
    pub open: Shape,
    /// The type itself, if it holds a parsed value, which no shape stands for.
    parsed: Option<Type>,
    /// What each use adds to the policy: its parts, and the text of its names, enums and imported schemas.
    pub size: usize,
    parts: usize,
    depth: usize,
    /// A part of it is past a limit, and has been reported.
    oversized: bool,
}

impl Written {
    fn leaf(shape: Shape) -> Self {
        Self { closed: shape.clone(), open: shape, parsed: None, size: 1, parts: 1, depth: 0, oversized: false }
    }

    fn imported(shape: Shape) -> Self {
        Self { size: 1 + stored_size(&shape), depth: stored_depth(&shape), ..Self::leaf(shape) }
    }

    fn unknown() -> Self {
        Self::leaf(unknown_shape())
    }

    fn ty(&self) -> Type {
        self.parsed.clone().unwrap_or_else(|| type_of(&self.open))
    }

    fn inside(self, wrap: fn(Shape) -> Shape, wrap_type: fn(Type) -> Type, levels: usize) -> Self {
        Self {
            closed: wrap(self.closed),
            open: wrap(self.open),
            parsed: self.parsed.map(wrap_type),
            size: self.size + levels,
            parts: self.parts + levels,
            depth: self.depth + levels,
            ..self
        }
    }
}

impl<'a> Checker<'a> {
    pub fn declare_types(&mut self) {
        let mut declared = IndexMap::<Key, (Span, Option<&ast::Type>)>::new();
        let mut schemas = HashMap::new();
        for (file, declaration) in self.declarations() {
            let (name, ty, schema) = match &declaration.kind {
                DeclarationKind::Type { name, ty } => (name, Some(ty), None),
                DeclarationKind::Schema { name, path } => {
                    (name, None, self.schema(locate(file, path.span), &mut schemas))
                }
                _ => continue,
            };
            let (text, span) = (name.text.as_str(), locate(file, name.span));
            let key = self.loaded.key(file, declaration, name);
            if BUILT_IN.iter().any(|(built_in, _)| *built_in == text) {
                let message = format!("{} is a built-in type", quote(text));
                self.fail(error(Code::ReservedName, message, span, "already taken").with_help("choose another name"));
            } else if let Some(&(first, _)) = declared.get(&key) {
                self.fail(duplicate("type", text, span, first));
            } else {
                declared.insert(key, (span, ty));
            }
            self.aliases.insert(key, schema.unwrap_or_else(Written::unknown));
        }
        let definitions = declared.iter().map(|(&(_, name), &(span, ty))| {
            let mut uses = Vec::new();
            let mut visit = |used: &Name| {
                let position = look_up(self.loaded.pack(span.file), &used.text, |key| declared.get_index_of(&key));
                uses.extend(position.map(|at| (at, locate(span.file, used.span))));
            };
            ty.into_iter().for_each(|ty| type_names(ty, &mut visit));
            Definition { name, span, uses }
        });
        let definitions: Vec<_> = definitions.collect();
        for position in by_dependency(&definitions, &mut self.report) {
            let Some((&key, &(span, Some(ty)))) = declared.get_index(position) else { continue };
            self.file = span.file;
            let written = self.resolve(ty);
            self.aliases.insert(key, written);
        }
    }

    /// `known` has the files that were imported before.
    fn schema(&mut self, path: Span, known: &mut HashMap<u32, Option<Written>>) -> Option<Written> {
        let (file, text) = self.loaded.data(path)?;
        let invalid = |fault: tools::ToolsError| {
            error(Code::InvalidSchema, fault.message, character_at(file, text, fault.offset), "here")
                .with_label(path, "imported here")
        };
        let import =
            || self.importer.schema(text).map_err(|fault| self.fail(invalid(fault))).ok().map(Written::imported);
        known.entry(file).or_insert_with(import).clone()
    }

    /// A type where it is used.
    pub fn written_type(&mut self, ty: &ast::Type) -> Written {
        let written = self.resolve(ty);
        self.counted(written, ty.span)
    }

    /// The type of a parameter of a `fn`, which alone may hold a parsed value.
    pub fn parameter_type(&mut self, ty: &ast::Type) -> Type {
        let written = self.resolve(ty);
        if self.grow(written.size, self.at(ty.span)) { written.ty() } else { Type::Never }
    }

    /// A parameter list.
    pub fn written_parameters(&mut self, parameters: &ast::Fields) -> Shape {
        let written = self.record(parameters, "parameter");
        // The list itself is no level of nesting.
        let written = self.limited(Written { depth: written.depth.saturating_sub(1), ..written }, parameters.span);
        self.counted(written, parameters.span).closed
    }

    fn counted(&mut self, written: Written, span: ast::Span) -> Written {
        if let Some(parsed) = written.parsed.as_ref().and_then(|ty| parsed_in(ty, |_| true)) {
            let message = format!("an input cannot have the type `{}`", parsed.name());
            let fault = error(Code::TypeMismatch, message, self.at(span), "only a `fn` can take a parsed value");
            self.fail(fault.with_help("declare it as a `string`, and parse it in a rule"));
            return Written::unknown();
        }
        if self.grow(written.size, self.at(span)) { written } else { Written::unknown() }
    }

    fn resolve(&mut self, ty: &ast::Type) -> Written {
        let written = match &ty.kind {
            TypeKind::Named(name) => self.named_type(name),
            TypeKind::List(element) => self.resolve(element).inside(list_shape, list_of, 1),
            TypeKind::Map(value) => self.resolve(value).inside(|value| Shape::Map(Arc::new(value)), map_of, 1),
            TypeKind::Optional(inner) => self.resolve(inner).inside(optional_shape, optional, 0),
            TypeKind::Record(record) => self.record(record, "field"),
            TypeKind::Enum(members) => {
                let members: BTreeSet<_> = members.iter().map(|member| Text::new(&member.value)).collect();
                let size = members.iter().map(|member| 1 + member.len() / BYTES_PER_PART).sum();
                Written {
                    size,
                    parts: members.len(),
                    ..Written::leaf(shape_of(&Type::Enum(members.into_iter().collect())))
                }
            }
            TypeKind::Error => Written::unknown(),
        };
        self.limited(written, ty.span)
    }

    fn limited(&mut self, written: Written, span: ast::Span) -> Written {
        let message = match written {
            Written { oversized: true, .. } => None,
            Written { parts, .. } if parts > MAX_TYPE_SIZE => {
                Some(format!("this type has more than {MAX_TYPE_SIZE} parts when it is written out"))
            }
            Written { depth, .. } if depth > MAX_TYPE_DEPTH => {
                Some(format!("this type nests more than {MAX_TYPE_DEPTH} deep"))
            }
            _ => return written,
        };
        if let Some(message) = message {
            self.fail(past_limit(message, self.at(span), "use `json` for the parts that no rule reads"));
        }
        Written { oversized: true, ..Written::unknown() }
    }

    fn named_type(&mut self, name: &Name) -> Written {
        let (text, span) = (name.text.as_str(), self.at(name.span));
        if let Some((_, ty)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == text) {
            return Written::leaf(shape_of(ty));
        }
        // A policy may have an `Email` or a `Command` of its own, which a pack must not mistake for the parsed value.
        let parsed = Parsed::ALL.into_iter().find(|parsed| parsed.name() == text);
        if let Some(written) = self.aliases.get(self.pack(), text).filter(|_| parsed.and(self.pack()).is_none()) {
            return written.clone();
        }
        if let Some(parsed) = parsed {
            return Written { parsed: Some(Type::Parsed(parsed)), ..Written::leaf(Shape::Json) };
        }
        let fault = error(Code::UnknownType, format!("there is no type {}", quote(text)), span, "not declared");
        let usual = match text.to_lowercase().as_str() {
            "float" | "double" | "decimal" => "numbers have the type `number`",
            "list" | "array" => "a list is written `[T]`",
            "map" | "dict" => "a map is written `map[T]`",
            "any" | "object" => "`json` takes any value",
            "date" | "datetime" | "timestamp" => "dates and instants have the type `time`",
            _ => "the built-in types are `bool`, `int`, `number`, `string`, `time`, `duration` and `json`",
        };
        let known = BUILT_IN.iter().map(|(name, _)| *name).chain(self.aliases.names(self.pack()));
        let fault = self.report.suggest(fault, text, known, Some(usual.to_owned()));
        self.fail_unknown(fault);
        Written::unknown()
    }

    fn record(&mut self, record: &ast::Fields, kind: &str) -> Written {
        let mut fields = BTreeMap::<Text, (Span, Written)>::new();
        for field in &record.fields {
            let (span, written) = (self.at(field.name.span), self.resolve(&field.ty));
            if let Some((first, _)) = fields.insert(Text::new(&field.name.text), (span, written)) {
                self.fail(duplicate(kind, &field.name.text, span, first));
            }
        }
        if record.incomplete {
            return Written::unknown();
        }
        let parts = || fields.values().map(|(_, written)| written);
        let shape = |form: fn(&Written) -> &Shape, extra| {
            let fields = fields.iter().map(|(name, (_, written))| (name.clone(), form(written).clone()));
            record_shape(fields.collect(), if record.open.is_some() { Extra::Keep } else { extra })
        };
        Written {
            closed: shape(|written| &written.closed, Extra::Refuse),
            open: shape(|written| &written.open, Extra::Drop),
            parsed: parts().any(|part| part.parsed.is_some()).then(|| {
                Type::Record(fields.iter().map(|(name, (_, written))| (name.clone(), written.ty())).collect())
            }),
            size: 1 + fields.iter().map(|(name, (_, part))| name.len() / BYTES_PER_PART + part.size).sum::<usize>(),
            parts: 1 + parts().map(|part| part.parts).sum::<usize>(),
            depth: 1 + parts().map(|part| part.depth).max().unwrap_or(0),
            oversized: parts().any(|part| part.oversized),
        }
    }
}
