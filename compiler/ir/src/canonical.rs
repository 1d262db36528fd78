//! A text for an expression that is the same wherever it means the same.

use std::fmt::Write;
use std::sync::Arc;

use aura_contract::selector::{Selector, Which};

use crate::expr::{Step, Variable};
use crate::{Expr, ExprKind, Policy, Type};

impl Policy {
    /// Spells `expr` without spans, and with names in place of positions, so that texts from two policies compare.
    /// `bound` lists the variables that are in scope, outermost first.
    pub fn canonical(&self, expr: &Expr, bound: &[Variable]) -> String {
        self.canonical_with(expr, bound, &|selector| self.canonical_selector(selector))
    }

    /// As [`Self::canonical`], with the caller's spelling of selectors.
    pub fn canonical_with(
        &self,
        expr: &Expr,
        bound: &[Variable],
        selector: &dyn Fn(&Arc<Selector>) -> String,
    ) -> String {
        let mut writer = Writer { policy: self, selector, bound: bound.to_vec(), text: String::new() };
        writer.expr(expr);
        writer.text
    }

    /// Spells a selector in the same way.
    pub fn canonical_selector(&self, selector: &Selector) -> String {
        let member = |(node, which): &(_, Which)| format!("{:?}{}", self.node(*node).name, self.canonical_which(which));
        let mut members: Vec<_> = selector.members.iter().map(member).collect();
        members.sort();
        members.join("|")
    }

    /// Spells a choice among a node's calls in the same way.
    pub fn canonical_which(&self, which: &Which) -> String {
        match which {
            Which::All => String::new(),
            Which::Some { effects, globs } => {
                let mut effects: Vec<_> = effects.iter().filter_map(|effect| self.effects.get(effect)).collect();
                effects.sort();
                format!("{effects:?}{globs:?}")
            }
        }
    }
}

struct Writer<'a> {
    policy: &'a Policy,
    selector: &'a dyn Fn(&Arc<Selector>) -> String,
    bound: Vec<Variable>,
    text: String,
}

impl Writer<'_> {
    fn expr(&mut self, expr: &Expr) {
        let head = self.head(expr);
        // Of a type, only a field's reader and the promise of a bool or a number change what evaluation does.
        let promise = match &expr.ty {
            Type::Bool => "?",
            ty if ty.is_numeric() => "#",
            _ => "",
        };
        _ = write!(self.text, "({head}{promise}");
        if let ExprKind::Comprehension(list) = &expr.kind {
            let outer = self.bound.len();
            list.steps.iter().for_each(|step| self.step(step));
            self.expr(&list.head);
            self.bound.truncate(outer);
        } else {
            expr.kind.children().into_iter().for_each(|child| self.expr(child));
        }
        self.text.push(')');
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::For(variable, list) => {
                self.text.push_str("for");
                self.expr(list);
                self.bound.push(*variable);
            }
            Step::History(history) => {
                _ = write!(self.text, "history {:?}", history.source.map(self.selector));
                self.bound.push(history.variable);
                history.filter.iter().for_each(|part| self.expr(part));
            }
            Step::If(condition) => {
                self.text.push_str("if");
                self.expr(condition);
            }
        }
        self.text.push(';');
    }

    fn head(&self, expr: &Expr) -> String {
        let word = match &expr.kind {
            ExprKind::Literal(value) => return format!("{value:?}"),
            ExprKind::Variable(variable) => {
                return match self.bound.iter().rposition(|bound| bound == variable) {
                    Some(level) => format!("${level}"),
                    None => format!("free {}", variable.0),
                };
            }
            ExprKind::Field(_, name) => return format!("{} {name:?}", expr.ty.field_reader().name()),
            ExprKind::Call(builtin, _) => return format!("{builtin:?}"),
            ExprKind::Probe(probe, _) => return format!("{probe:?}"),
            ExprKind::Cast(_, shape) => return format!("cast {shape:?}"),
            ExprKind::Matches(_, pattern) => return format!("matches {pattern:?}"),
            ExprKind::Map(entries) => {
                return format!("map {:?}", entries.iter().map(|(key, _)| key).collect::<Vec<_>>());
            }
            ExprKind::Tainted(label) => return format!("tainted {:?}", self.policy.labels.get(*label)),
            ExprKind::From(_, origins) => {
                let mut names: Vec<_> = origins.iter().filter_map(|origin| self.policy.origins.get(origin)).collect();
                names.sort();
                return format!("from {names:?}");
            }
            ExprKind::Fail => "fail",
            ExprKind::Args => "args",
            ExprKind::Result => "result",
            ExprKind::Context => "context",
            ExprKind::Now => "now",
            ExprKind::Cwd => "cwd",
            ExprKind::Folder => "folder",
            ExprKind::Approved => "approved",
            ExprKind::IsNull(_) => "is_null",
            ExprKind::Present(_) => "present",
            ExprKind::OrElse(..) => "or_else",
            ExprKind::Not(_) => "not",
            ExprKind::And(_) => "and",
            ExprKind::Or(_) => "or",
            ExprKind::If(..) => "if",
            ExprKind::Try(..) => "try",
            ExprKind::Named(..) => "named",
            ExprKind::List(_) => "list",
            ExprKind::Comprehension(_) => "each",
        };
        word.to_owned()
    }
}
