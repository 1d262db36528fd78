//! Removes the `?` from a path that an earlier test has shown not to be `null`.
//!
//! Tests are read off the lowered expression, so one that is hidden in a `let` or `fn` counts too. A narrowed value still
//! fails if it is `null`, so nothing here can make a rule allow.

use std::collections::HashSet;
use std::fmt::Write;
use std::mem::discriminant;
use std::sync::Arc;

use aura_contract::Value;
use aura_ir::expr::{Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use super::Term;
use crate::checker::Checker;

/// An expression with more parts than this is the same path only as itself, which keeps paths cheap to compare.
const LARGEST_PATH: u32 = 64;
/// Stands for a test that has an error, and so may have been meant for any path.
const ANY_PATH: &str = "";

/// The paths that are known to be present.
#[derive(Default)]
pub(super) struct Facts {
    known: HashSet<String>,
    /// In the order learnt. Holding the expression keeps any address in its path from being reused.
    learnt: Vec<(String, Expr)>,
}

impl Facts {
    /// A point to go back to.
    pub fn mark(&self) -> usize {
        self.learnt.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for (path, _) in self.learnt.drain(mark..) {
            self.known.remove(&path);
        }
    }

    /// Learns what follows from `test` having that outcome, and gives how many parts of it were looked at.
    fn learn(&mut self, test: &Expr, outcome: bool) -> usize {
        let path = match (&test.kind, outcome) {
            (ExprKind::Not(inner), _) => return 1 + self.learn(inner, !outcome),
            (ExprKind::Named(_, inner), _) => return 1 + self.learn(inner, outcome),
            (ExprKind::And(parts), true) | (ExprKind::Or(parts), false) => {
                return parts.iter().map(|part| self.learn(part, outcome)).sum();
            }
            (ExprKind::Fail, _) => ANY_PATH.to_owned(),
            (ExprKind::IsNull(tested), false) if tested.ty == Type::Never => ANY_PATH.to_owned(),
            (ExprKind::IsNull(tested), false) => path_of(tested),
            _ => return 1,
        };
        if self.known.insert(path.clone()) {
            self.learnt.push((path, test.clone()));
        }
        1
    }

    fn is_present(&self, expr: &Expr) -> bool {
        !self.known.is_empty() && (self.known.contains(ANY_PATH) || self.known.contains(&path_of(expr)))
    }
}

fn path_of(expr: &Expr) -> String {
    let mut writer = PathWriter::default();
    _ = writer.expr(expr);
    writer.path
}

/// Spells an expression so that writing it twice gives the same text.
#[derive(Default)]
struct PathWriter {
    path: String,
    /// The variables of the loops inside it, which differ from one writing to the next.
    bound: Vec<Variable>,
}

impl PathWriter {
    fn expr(&mut self, expr: &Expr) -> std::fmt::Result {
        let path = &mut self.path;
        match &expr.kind {
            ExprKind::Present(inner) | ExprKind::Named(_, inner) | ExprKind::Cast(inner, _) => return self.expr(inner),
            ExprKind::Field(base, name) => return self.expr(base).and_then(|()| write!(self.path, ".{name:?}")),
            _ if expr.size > LARGEST_PATH => return write!(path, "{:p}", &**expr),
            ExprKind::Literal(Value::String(text)) if text.is_heap_allocated() => {
                write!(path, "#{}", blake3::hash(text.as_bytes()))
            }
            ExprKind::Literal(Value::List(list)) if !list.is_empty() => write!(path, "{:p}", *list),
            ExprKind::Literal(Value::Map(map)) if !map.is_empty() => write!(path, "{:p}", *map),
            ExprKind::Literal(value) => write!(path, "{value:?}"),
            ExprKind::Variable(variable) => match self.bound.iter().position(|bound| bound == variable) {
                Some(position) => write!(path, "${position}"),
                None => write!(path, "{variable:?}"),
            },
            ExprKind::Call(builtin, _) => write!(path, "{builtin:?}"),
            ExprKind::Tainted(label) => write!(path, "tainted {label}"),
            ExprKind::From(_, origins) => write!(path, "from {origins:?}"),
            ExprKind::Matches(_, pattern) => write!(path, "matches {:?}", pattern.source()),
            ExprKind::Map(_) => write!(path, "{:p}", &**expr),
            ExprKind::Comprehension(list) => list.steps.iter().try_for_each(|step| self.step(step)),
            other => write!(path, "{:?}", discriminant(other)),
        }?;
        self.path.write_char('(')?;
        for part in expr.kind.children() {
            self.expr(part).and_then(|()| self.path.write_char(','))?;
        }
        self.path.write_char(')')
    }

    fn step(&mut self, step: &Step) -> std::fmt::Result {
        self.bound.extend(step.variable());
        match step {
            // Selectors that are written alike are one and the same.
            Step::History(history) => {
                write!(self.path, "{:?} {};", history.source.map(Arc::as_ptr), history.filter.len())
            }
            Step::For(..) => self.path.write_str("for;"),
            Step::If(_) => self.path.write_str("if;"),
        }
    }
}

impl Checker<'_> {
    /// Takes `test` to have had that outcome, until the facts are forgotten.
    pub(super) fn assume(&mut self, test: &Term, outcome: bool) {
        if self.grow(0, test.span) {
            let parts = self.scope.facts.learn(&test.expr, outcome);
            self.grow(parts, test.span);
        }
    }

    pub(super) fn narrowed(&mut self, term: Term) -> Term {
        match &term.ty {
            Type::Optional(inner) if **inner != Type::Never && self.scope.facts.is_present(&term.expr) => {
                self.make(ExprKind::Present(term.expr), (**inner).clone(), term.span)
            }
            _ => term,
        }
    }
}
