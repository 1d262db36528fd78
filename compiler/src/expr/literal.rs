//! Literals, and the values that have to be known at compile time.

use std::collections::HashMap;

use aura_contract::decimal::is_integer_text;
use aura_contract::{Decimal, Text, Value};
use aura_grammar::ast;
use aura_ir::expr::{Step, Variable};
use aura_ir::{Diagnostic, Expr, ExprKind, Span, Type};
use aura_reference::{CONSTANT_BUDGET, Failure};

use super::folders::makes_path;
use super::{Place, Term};
use crate::Code;
use crate::checker::Checker;
use crate::limits::{MAX_CONSTANT_BYTES, MAX_TYPE_DEPTH};
use crate::report::{duplicate, error, past_limit};
use crate::types::{join_or_json, list_of, map_of, optional};

/// How much of the work of evaluating a constant counts as one part of the policy.
const WORK_PER_PART: u64 = 256;

impl<'a> Checker<'a> {
    pub(super) fn scalar(&mut self, kind: &ast::ExprKind, span: Span) -> Term {
        let (value, ty) = match kind {
            ast::ExprKind::Null => (Some(Value::Null), optional(Type::Never)),
            ast::ExprKind::Bool(value) => (Some(Value::Bool(*value)), Type::Bool),
            ast::ExprKind::String(text) => (Some(Value::from(text.as_str())), Type::String),
            ast::ExprKind::Number(text) => (
                Decimal::parse_padded(text).ok().map(Value::Number),
                if is_integer_text(text) { Type::Int } else { Type::Number },
            ),
            ast::ExprKind::Duration { amount, unit } => (seconds(amount, *unit).map(Value::Number), Type::Duration),
            _ => return self.placeholder(span),
        };
        match value {
            Some(value) => Term::new(ExprKind::Literal(value), ty, span),
            None => self.failed(
                error(Code::InvalidConstant, "this number is out of range", span, "too large")
                    .with_help("a number's magnitude is below 10^20"),
            ),
        }
    }

    pub(super) fn list(&mut self, elements: &'a [ast::Expr], span: Span) -> Term {
        let elements = elements.iter().map(|element| self.expr(element)).collect();
        self.list_of_terms(elements, span)
    }

    pub(super) fn list_of_terms(&mut self, elements: Vec<Term>, span: Span) -> Term {
        let (elements, ty) = self.elements(elements, span);
        match self.literal_values(&elements, span) {
            Some(values) => self.make(ExprKind::Literal(Value::list(values)), list_of(ty), span),
            None => self.make(ExprKind::List(elements), list_of(ty), span),
        }
    }

    pub(super) fn map(&mut self, entries: &'a [(ast::Expr, ast::Expr)], span: Span) -> Term {
        let mut places = HashMap::new();
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (key, value) in entries {
            let (key, value) = (self.expr_of(key, &Type::String), self.expr(value));
            values.push(value);
            let Some(Value::String(text)) = self.constant(&key, "a map's key") else {
                keys.push(Text::default());
                continue;
            };
            if let Some(first) = places.insert(text.clone(), key.span) {
                self.fail(duplicate("key", &text, key.span, first));
            }
            keys.push(text);
        }
        let (values, ty) = self.elements(values, span);
        match self.literal_values(&values, span) {
            Some(values) => self.make(ExprKind::Literal(Value::map(keys.into_iter().zip(values))), map_of(ty), span),
            None => self.make(ExprKind::Map(keys.into_iter().zip(values).collect()), map_of(ty), span),
        }
    }

    /// The elements of a literal, and their type, which is `json` if they differ in kind.
    fn elements(&mut self, mut elements: Vec<Term>, span: Span) -> (Vec<Expr>, Type) {
        if elements.iter().any(|element| element.ty == Type::Bool) {
            elements = elements.into_iter().map(|element| self.beside(element, &Type::Bool)).collect();
        }
        if !elements.iter().all(|element| self.grow_by_type(&element.ty, span)) {
            return (Vec::new(), Type::Never);
        }
        let ty = join_or_json(&elements.iter().map(|element| &element.ty).collect::<Vec<_>>());
        (elements.into_iter().map(|element| element.expr).collect(), self.element_type(ty, span))
    }

    /// `ty`, unless a list of it would nest too deep.
    pub(super) fn element_type(&mut self, ty: Type, span: Span) -> Type {
        fn inside<'t>(ty: &&'t Type) -> Option<&'t Type> {
            if let Type::List(inner) | Type::Map(inner) = crate::types::required(ty) { Some(inner) } else { None }
        }
        if std::iter::successors(Some(&ty), inside).count() <= MAX_TYPE_DEPTH {
            return ty;
        }
        self.failed(too_deep(span)).ty
    }

    /// The values of `parts`, if all are literals and they are not too large together.
    fn literal_values(&mut self, parts: &[Expr], span: Span) -> Option<Vec<Value>> {
        let value = |part: &Expr| if let ExprKind::Literal(value) = &part.kind { Some(value.clone()) } else { None };
        let values: Vec<_> = parts.iter().map(value).collect::<Option<_>>()?;
        self.is_small_enough(&values, MAX_TYPE_DEPTH - 1, span).then_some(values)
    }

    /// A type does not show how deep a value nests, since `json` hides the rest.
    fn is_small_enough(&mut self, values: &[Value], max_depth: usize, span: Span) -> bool {
        let mut bytes = 0;
        let within = values.iter().all(|value| {
            bytes = value.weight().saturating_add(bytes);
            bytes <= MAX_CONSTANT_BYTES
        });
        if !within {
            let message = format!("this value is larger than {} MiB when it is written out", MAX_CONSTANT_BYTES >> 20);
            self.fail(past_limit(message, span, "every use of a constant inside another counts in full"));
        } else if values.iter().any(|value| depth(value) > max_depth) {
            self.fail(too_deep(span));
            return false;
        }
        self.grow_by_bytes(bytes.min(MAX_CONSTANT_BYTES), span) && within
    }

    /// The value of something that must be known at compile time. `None` after an error, and where it depends on a
    /// parameter of a `fn` that is being checked apart from any call.
    pub fn constant(&mut self, term: &Term, what: &str) -> Option<Value> {
        if let ExprKind::Literal(value) = &term.expr.kind {
            return Some(value.clone());
        }
        if !self.grow(term.expr.size as usize, term.span) {
            return None;
        }
        if self.scope.broken || (!self.report.is_empty() && term.expr.mentions(&|part| part.ty == Type::Never)) {
            self.scope.broken = true;
            return None;
        }
        if let Some(part) = varying_part(&term.expr, false, &mut Vec::new()) {
            if !(self.scope.place == Place::Function && matches!(part.kind, ExprKind::Variable(_))) {
                let fault = error(
                    Code::NotConstant,
                    format!("{what} must be a constant"),
                    term.span,
                    "not known until a call is decided",
                );
                let fault = if part.span == term.span { fault } else { fault.with_label(part.span, "this can change") };
                self.fail(fault.with_help("a constant is made of literals, other constants, and functions of those"));
            }
            return None;
        }
        let (value, work) = aura_reference::constant(&term.expr);
        self.grow((work / WORK_PER_PART) as usize, term.span);
        let fault = match value {
            Ok(value) => {
                return self.is_small_enough(std::slice::from_ref(&value), MAX_TYPE_DEPTH, term.span).then_some(value);
            }
            Err(Failure::Exhausted) => {
                let message = format!("computing this constant goes through more than {} MiB", CONSTANT_BUDGET >> 20);
                past_limit(message, term.span, "every use of a constant inside another counts in full")
            }
            Err(_) => error(Code::InvalidConstant, "this constant has no value", term.span, "evaluating it fails")
                .with_help("look for a missing key, a division by zero, an overflow, or text that does not parse"),
        };
        self.fail(fault);
        None
    }
}

fn too_deep(span: Span) -> Diagnostic {
    past_limit(format!("this value nests more than {MAX_TYPE_DEPTH} deep"), span, "flatten it")
}

fn depth(value: &Value) -> usize {
    match value {
        Value::List(elements) => 1 + elements.iter().map(depth).max().unwrap_or(0),
        Value::Map(entries) | Value::Record(entries) => {
            1 + entries.iter().map(|(_, value)| depth(value)).max().unwrap_or(0)
        }
        _ => 0,
    }
}

fn seconds(amount: &str, unit: ast::DurationUnit) -> Option<Decimal> {
    let unit = Decimal::from(i64::from(unit.milliseconds())).checked_div(Decimal::from(1000))?;
    Decimal::parse_padded(amount).ok()?.checked_mul(unit)
}

/// Whether `expr` is a constant but for its paths, which have no value until there is a session and a file system.
pub(crate) fn is_constant_but_for_paths(expr: &Expr) -> bool {
    expr.mentions(&makes_path) && varying_part(expr, true, &mut Vec::new()).is_none()
}

/// The first part of `expr` that reads a call, a session, or a variable from outside.
fn varying_part<'e>(expr: &'e Expr, takes_cwd: bool, bound: &mut Vec<Variable>) -> Option<&'e Expr> {
    use ExprKind::{Approved, Args, Context, Cwd, Folder, From, Now, Result, Tainted};
    let outer = bound.len();
    match &expr.kind {
        Cwd if takes_cwd => {}
        Args | Result | Context | Now | Cwd | Folder | Approved | Tainted(_) | From(..) => return Some(expr),
        ExprKind::Variable(variable) if !bound.contains(variable) => return Some(expr),
        ExprKind::Comprehension(list) if list.steps.iter().any(|step| matches!(step, Step::History(_))) => {
            return Some(expr);
        }
        ExprKind::Comprehension(list) => bound.extend(list.steps.iter().filter_map(Step::variable)),
        _ => {}
    }
    let found = expr.kind.children().into_iter().find_map(|child| varying_part(child, takes_cwd, bound));
    bound.truncate(outer);
    found
}
