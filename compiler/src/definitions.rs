//! `const`, `override` and `fn`: checks each once, in the order of their uses, and substitutes a function at each call.

use std::collections::HashMap;
use std::rc::Rc;

use aura_contract::limits::MAX_PARAMETERS;
use aura_grammar::ast::{self, DeclarationKind};
use aura_ir::{Diagnostic, ExprKind, Span, Type};
use indexmap::IndexMap;

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Place, Scope, Term, is_constant_but_for_paths, wrong_count};
use crate::order::{Definition, Use, by_dependency, free_names};
use crate::packs::{Key, Namespace, look_up};
use crate::report::{duplicate, error, locate, past_limit, plain, quote};

/// The constants and functions. One that has an error, or is not checked yet, is a placeholder.
#[derive(Default)]
pub(crate) struct Definitions<'a> {
    pub constants: Namespace<'a, Term>,
    pub functions: Namespace<'a, Option<Rc<Function<'a>>>>,
}

/// A function without errors.
pub(crate) struct Function<'a> {
    syntax: &'a ast::Function,
    /// Its name in its declaration.
    span: Span,
    parameters: Vec<(&'a str, Type)>,
}

#[derive(Clone, Copy)]
enum Written<'a> {
    Constant { ty: Option<&'a ast::Type>, value: &'a ast::Expr, replacement: Option<(Span, &'a ast::Expr)> },
    Function(&'a ast::Function),
}

/// Each definition and the span of its name, by its name and whether it is a function.
type Declared<'a> = IndexMap<(Key<'a>, bool), (Span, Written<'a>)>;

impl<'a> Checker<'a> {
    pub fn define_constants_and_functions(&mut self) {
        let mut declared = self.declare_definitions();
        self.attach_overrides(&mut declared);
        let definitions = declared.iter().map(|(&((_, name), _), &(span, written))| {
            let uses = match written {
                Written::Constant { value, replacement, .. } => {
                    let mut uses = self.uses(&declared, span.file, value, Vec::new());
                    uses.extend(
                        replacement.into_iter().flat_map(|(at, new)| self.uses(&declared, at.file, new, vec![name])),
                    );
                    uses
                }
                Written::Function(function) => {
                    let parameters = function.params.iter().flatten().take(MAX_PARAMETERS);
                    let bound = parameters.map(|parameter| parameter.name.text.as_str()).collect();
                    self.uses(&declared, span.file, &function.body, bound)
                }
            };
            Definition { name, span, uses }
        });
        let definitions: Vec<_> = definitions.collect();
        for position in by_dependency(&definitions, &mut self.report) {
            let Some((&(key, _), &(span, written))) = declared.get_index(position) else { continue };
            self.file = span.file;
            match written {
                Written::Constant { ty, value, replacement } => {
                    let ty = ty.map(|ty| self.parameter_type(ty));
                    let original = self.define_constant(value, ty.as_ref());
                    let ty = original.ty.clone();
                    self.definitions.constants.insert(key, original);
                    if let Some((span, value)) = replacement {
                        self.file = span.file;
                        let term = self.define_constant(value, Some(&ty));
                        self.definitions.constants.insert(key, term);
                    }
                }
                Written::Function(syntax) => {
                    let function = self.define_function(syntax, span);
                    self.definitions.functions.insert(key, function.map(Rc::new));
                }
            }
        }
    }

    /// The position of each definition that `body` uses, and where it does.
    fn uses(
        &self,
        declared: &Declared<'a>,
        file: u32,
        body: &'a ast::Expr,
        mut bound: Vec<&'a str>,
    ) -> Vec<(usize, Span)> {
        let mut uses = Vec::new();
        free_names(body, &mut bound, &mut |used| {
            let (Use::Value(name) | Use::Function(name)) = used;
            let position = |key| declared.get_index_of(&(key, matches!(used, Use::Function(_))));
            let position = look_up(self.loaded.pack(file), &name.text, position);
            uses.extend(position.map(|position| (position, locate(file, name.span))));
        });
        uses
    }

    fn declare_definitions(&mut self) -> Declared<'a> {
        let mut declared = Declared::new();
        for (file, declaration) in self.declarations() {
            let (name, written, kind, is_built_in): (_, _, _, fn(&str) -> bool) = match &declaration.kind {
                DeclarationKind::Const { name, ty, value } => (
                    name,
                    Written::Constant { ty: ty.as_ref(), value, replacement: None },
                    "constant",
                    Scope::is_built_in,
                ),
                DeclarationKind::Function(function) => {
                    (&function.name, Written::Function(function), "function", Self::is_built_in_function)
                }
                _ => continue,
            };
            let (text, key) = (name.text.as_str(), self.loaded.key(file, declaration, name));
            let (span, is_function) = (locate(file, name.span), matches!(written, Written::Function(_)));
            if is_built_in(text) {
                let message = format!("{} is built in, so no {kind} can have that name", quote(text));
                self.fail(error(Code::ReservedName, message, span, "already taken").with_help("choose another name"));
            } else if let Some(&(first, _)) = declared.get(&(key, is_function)) {
                self.fail(self.declared_twice(kind, text, span, first));
            } else {
                declared.insert((key, is_function), (span, written));
            }
            if is_function {
                self.definitions.functions.insert(key, None);
            } else {
                let placeholder = self.placeholder(span);
                self.definitions.constants.insert(key, placeholder);
            }
        }
        declared
    }

    /// The error for two definitions of a name. If one is a pack's, it points at the one that the user can change.
    fn declared_twice(&self, kind: &str, name: &str, second: Span, first: Span) -> Diagnostic {
        let (second, first) = if self.loaded.pack(second.file).is_some() { (first, second) } else { (second, first) };
        let fault = duplicate(kind, name, second, first);
        match self.loaded.pack(first.file) {
            Some(_) if kind == "constant" => {
                fault.with_help(format!("to replace the pack's value, write `override {} = …`", plain(name)))
            }
            _ => fault,
        }
    }

    fn attach_overrides(&mut self, declared: &mut Declared<'a>) {
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Override { name, value } = &declaration.kind else { continue };
            let (text, span) = (name.text.as_str(), locate(file, name.span));
            match declared.get_mut(&((None, text), false)) {
                Some((_, Written::Constant { replacement: Some((first, _)), .. })) => {
                    self.fail(duplicate("override", text, span, *first));
                }
                Some((_, Written::Constant { replacement, .. })) => *replacement = Some((span, value)),
                _ => {
                    let message = format!("there is no constant {} to override", quote(text));
                    let fault = error(Code::UnknownName, message, span, "not declared, or private to a pack");
                    let help = "a pack's page in the manual lists its settings".to_owned();
                    let fault = self.report.suggest(fault, text, self.definitions.constants.names(None), Some(help));
                    self.fail_unknown(fault);
                }
            }
        }
    }

    fn define_constant(&mut self, value: &'a ast::Expr, ty: Option<&Type>) -> Term {
        self.whole(Place::Constant, self.at(value.span), |this| {
            let term = this.expr(value);
            let term = match ty {
                Some(Type::Never) => this.placeholder(term.span),
                Some(ty) => this.expect(term, ty),
                None => term,
            };
            if is_constant_but_for_paths(&term.expr) {
                return term;
            }
            match this.constant(&term, "a `const`") {
                Some(value) => Term::new(ExprKind::Literal(value), term.ty, term.span),
                None => this.placeholder(term.span),
            }
        })
    }

    fn define_function(&mut self, syntax: &'a ast::Function, span: Span) -> Option<Function<'a>> {
        let written = syntax.params.as_ref()?;
        if written.len() > MAX_PARAMETERS {
            self.fail(past_limit(
                format!("a function can have {MAX_PARAMETERS} parameters at most"),
                span,
                "pass a list",
            ));
            return None;
        }
        let mut places = HashMap::new();
        let mut parameters = Vec::new();
        self.whole(Place::Function, self.at(syntax.body.span), |this| {
            for ast::Field { name, ty } in written {
                let (span, ty) = (this.at(name.span), this.parameter_type(ty));
                if let Some(first) = places.insert(&name.text, span) {
                    this.fail(duplicate("parameter", &name.text, span, first));
                }
                this.scope.broken |= ty == Type::Never;
                let variable = ExprKind::Variable(this.new_variable());
                this.scope.locals.push((&name.text, Term::new(variable, ty.clone(), span)));
                parameters.push((name.text.as_str(), ty));
            }
            this.expr(&syntax.body)
        });
        (!self.scope.broken).then_some(Function { syntax, span, parameters })
    }

    /// The body of a function, with these arguments in place of its parameters.
    pub fn substitute(&mut self, function: &Function<'a>, args: Vec<Term>, span: Span) -> Term {
        let Function { syntax, parameters, .. } = function;
        if args.len() != parameters.len() {
            let names: Vec<_> = parameters.iter().map(|(name, _)| *name).collect();
            return self.failed(
                wrong_count(&syntax.name.text, &names, args.len(), span).with_label(function.span, "defined here"),
            );
        }
        let locals = parameters.iter().zip(args).map(|((name, ty), arg)| (*name, self.expect(arg, ty))).collect();
        let locals = std::mem::replace(&mut self.scope.locals, locals);
        let file = std::mem::replace(&mut self.file, function.span.file);
        self.scope.calls.push(span);
        let body = self.expr(&syntax.body);
        self.scope.calls.pop();
        (self.scope.locals, self.file) = (locals, file);
        Term { span, ..body }
    }
}
