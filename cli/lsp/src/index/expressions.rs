//! The names in expressions, types, selectors and formulas.

use std::rc::Rc;

use aura_grammar::ast::{self, EventKind, Expr, ExprKind, FormulaKind, Name, SelectorItem, TypeKind};

use super::declarations::Walker;
use super::fields::{Access, Field, Owner, Root};
use super::{Kind, Scope, Symbol};

impl<'a> Walker<'a> {
    pub fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Name(name) => {
                let local = self.locals.iter().rev().find(|local| local.name == name.text).cloned();
                let symbol = local.or_else(|| self.lets.get(name.text.as_str()).cloned());
                self.add(name, symbol.unwrap_or_else(|| self.shared(Kind::Constant, name)), Some(expr.span), None);
            }
            ExprKind::Field { base, field } => {
                let (span, whole, root) = (self.at(field.span), self.at(expr.span), self.root(base));
                self.index.accesses.push(Access {
                    name: field.text.clone(),
                    span,
                    base: self.at(base.span),
                    whole,
                    root,
                });
                self.expr(base);
            }
            ExprKind::Call { function, args, .. } => self.call(function, args, expr.span),
            ExprKind::Comprehension { element, generators } => {
                let outer = self.locals.len();
                for generator in generators {
                    self.expr(&generator.iterable);
                    self.bind(Kind::Variable, &generator.variable, generator.span, Some(generator.iterable.span));
                    self.all(&generator.filter);
                }
                self.expr(element);
                self.locals.truncate(outer);
            }
            ExprKind::From { value, origins } => {
                self.expr(value);
                origins.iter().for_each(|origin| self.mention(Kind::Origin, origin));
            }
            ExprKind::Source(source) => {
                for events in [&source.events].into_iter().chain(&source.since) {
                    use EventKind::{Failed, Running, Started, Succeeded};
                    if let Started(selector) | Running(selector) | Succeeded(selector) | Failed(selector) = &events.kind
                    {
                        self.selector(selector);
                    }
                }
                self.all(&source.within);
            }
            ExprKind::List(all) | ExprKind::And(all) | ExprKind::Or(all) => self.all(all),
            ExprKind::Map(entries) => self.all(entries.iter().flat_map(|(key, value)| [key, value])),
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.expr(operand),
            ExprKind::Index { base: a, index: b }
            | ExprKind::Binary { left: a, right: b, .. }
            | ExprKind::Try { body: a, fallback: b } => self.all([&**a, b]),
            ExprKind::If { condition, then, otherwise } => self.all([&**condition, then, otherwise]),
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Duration { .. }
            | ExprKind::String(_)
            | ExprKind::Error => {}
        }
    }

    /// Some built-in functions take the name of a label, a type or a calibration, where others take a value.
    fn call(&mut self, function: &Name, args: &'a [Expr], span: ast::Span) {
        let defined = [Kind::Function, Kind::Probe].into_iter().find(|kind| self.is_defined(*kind, function));
        self.add(function, self.shared(defined.unwrap_or(Kind::Function), function), Some(span), None);
        for (position, arg) in args.iter().enumerate() {
            match (&arg.kind, defined, function.text.as_str(), position) {
                (ExprKind::Name(name), None, "tainted", 0) => self.mention(Kind::Label, name),
                (ExprKind::Name(name), None, "fits", 1) => self.mention(Kind::Type, name),
                (ExprKind::Name(name), None, "accepts" | "covers", 0) => self.mention(Kind::Calibration, name),
                _ => self.expr(arg),
            }
        }
    }

    pub fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    /// Defines a parameter or a variable, and leaves it in scope.
    pub fn bind(&mut self, kind: Kind, name: &Name, whole: ast::Span, typed: Option<ast::Span>) {
        let symbol = self.local(kind, name);
        self.locals.push(symbol.clone());
        self.add(name, symbol, typed, self.definition(whole, &None));
    }

    pub fn local(&self, kind: Kind, name: &Name) -> Symbol {
        Symbol { kind, name: name.text.clone(), scope: Scope::Local(self.at(name.span)) }
    }

    fn root(&self, path: &Expr) -> Option<Root> {
        let root = |span, name: &Name| {
            matches!(&*name.text, "args" | "result")
                .then(|| Root { span: self.at(span), is_result: name.text == "result" })
        };
        match &path.kind {
            ExprKind::Name(name) => root(path.span, name),
            ExprKind::Field { base, field } => self.root(base).or_else(|| root(base.span, field)),
            ExprKind::Index { base, .. } => self.root(base),
            _ => None,
        }
    }

    pub fn ty(&mut self, ty: &ast::Type, owner: Option<&Owner>) {
        match &ty.kind {
            TypeKind::Named(name) => self.mention(Kind::Type, name),
            TypeKind::List(inner) | TypeKind::Map(inner) | TypeKind::Optional(inner) => self.ty(inner, owner),
            TypeKind::Record(record) => self.record(&record.fields, owner),
            TypeKind::Enum(_) | TypeKind::Error => {}
        }
    }

    pub fn record(&mut self, fields: &[ast::Field], owner: Option<&Owner>) {
        let siblings: Rc<[String]> = fields.iter().map(|field| field.name.text.clone()).collect();
        fields.iter().for_each(|field| self.field(&field.name, &field.ty, field.name.span, siblings.clone(), owner));
    }

    pub fn field(
        &mut self,
        name: &Name,
        ty: &ast::Type,
        start: ast::Span,
        siblings: Rc<[String]>,
        owner: Option<&Owner>,
    ) {
        let (span, written, doc) = (self.at(name.span), Some(self.at(ty.span)), self.doc_above(start));
        self.index.fields.push(Field { name: name.text.clone(), span, written, doc, siblings, owner: owner.cloned() });
        self.ty(ty, owner);
    }

    /// The tree keeps the `///` lines of declarations and clauses only.
    pub fn doc_above(&self, span: ast::Span) -> Option<String> {
        let above = self.text.get(..span.start as usize)?.trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        let mut lines: Vec<_> =
            above.rsplit('\n').map_while(|line| line.trim().strip_prefix("///")).map(str::trim).collect();
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub fn selector(&mut self, selector: &ast::Selector) {
        for item in &selector.items {
            match item {
                SelectorItem::Name(name) => self.mention(Kind::Node, name),
                SelectorItem::Effect(name) => self.mention(Kind::Effect, name),
                SelectorItem::Glob(glob) => self.index.globs.push((self.at(glob.span), glob.value.clone())),
                SelectorItem::All(_) => {}
            }
        }
    }

    pub fn formula(&mut self, formula: &ast::Formula) {
        use FormulaKind::{And, Atom, Error, Finally, Globally, Implies, Next, Not, Or, Until};
        match &formula.kind {
            Atom(name) => self.mention(Kind::Node, name),
            Not(inner) | Next(_, inner) | Finally(_, inner) | Globally(_, inner) => self.formula(inner),
            And(all) | Or(all) => all.iter().for_each(|inner| self.formula(inner)),
            Implies(a, b) | Until(_, a, b) => [a, b].into_iter().for_each(|inner| self.formula(inner)),
            Error => {}
        }
    }
}
