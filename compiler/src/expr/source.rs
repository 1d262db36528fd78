//! Sources: lists of earlier calls and messages.

use std::sync::Arc;

use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::Selector;
use aura_contract::{Builtin, Decimal, Value};
use aura_grammar::ast::{self, EventKind};
use aura_ir::expr::{Comprehension, HistoryLoop, Source, Step};
use aura_ir::{Expr, ExprKind, Span, Type};

use super::Term;
use crate::Code;
use crate::checker::Checker;
use crate::report::error;
use crate::types::list_of;

impl<'a> Checker<'a> {
    pub(super) fn source(&mut self, source: &'a ast::Source, span: Span) -> Term {
        let events = self.events(&source.events);
        let since = source.since.as_ref().map(|since| self.events(since));
        let within = source.within.as_ref().and_then(|window| self.window(window));
        match (events, since) {
            (None, _) | (_, Some(None)) => self.placeholder(span),
            (Some(events), since) => {
                let across_sessions = source.across_sessions.is_some();
                self.entries(Source { events, across_sessions, since: since.flatten(), within }, span)
            }
        }
    }

    fn events(&mut self, events: &ast::Events) -> Option<Events<Arc<Selector>>> {
        let (state, selector) = match &events.kind {
            EventKind::Said => return Some(Events::Said),
            EventKind::Started(selector) => (CallState::Started, selector),
            EventKind::Running(selector) => (CallState::Running, selector),
            EventKind::Succeeded(selector) => (CallState::Succeeded, selector),
            EventKind::Failed(selector) => (CallState::Failed, selector),
        };
        Some(Events::Calls(state, self.selector(selector)?))
    }

    fn window(&mut self, window: &'a ast::Expr) -> Option<Decimal> {
        let window = self.expr_of(window, &Type::Duration);
        let Value::Number(seconds) = self.constant(&window, "the window of `within`")? else { return None };
        if seconds < Decimal::ZERO {
            let fault =
                error(Code::InvalidConstant, "a window cannot be negative", window.span, "no entry is this old");
            self.fail(fault.with_help("`within 5m` keeps the last five minutes"));
        }
        Some(seconds)
    }

    /// A source as a list.
    pub fn entries(&mut self, source: Source, span: Span) -> Term {
        let entry = match &source.events {
            Events::Said => Type::Record([("at".into(), Type::Time), ("text".into(), Type::String)].into()),
            Events::Calls(state, selector) => self.entry_type(*state, selector, span),
        };
        let variable = self.new_variable();
        self.bare_sources.insert(variable);
        let head = Expr::new(ExprKind::Variable(variable), entry.clone(), span);
        let steps = vec![Step::History(HistoryLoop { variable, source, filter: Vec::new(), span })];
        self.make(ExprKind::Comprehension(Comprehension { steps, head }), list_of(entry), span)
    }

    /// The loop of an expression that is a source and nothing more.
    pub(super) fn bare_source<'e>(&self, expr: &'e Expr) -> Option<&'e HistoryLoop> {
        match &expr.kind {
            // A source cannot fail, so there is nothing for the name to report.
            ExprKind::Named(_, inner) => self.bare_source(inner),
            ExprKind::Comprehension(Comprehension { steps, head }) => match (steps.as_slice(), &head.kind) {
                ([Step::History(history)], ExprKind::Variable(variable)) if self.bare_sources.contains(variable) => {
                    Some(history)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether an expression is a source, or a choice between sources.
    pub(super) fn is_source(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Named(_, inner) => self.is_source(inner),
            ExprKind::If(_, a, b) | ExprKind::Try(a, b) => self.is_source(a) && self.is_source(b),
            _ => self.bare_source(expr).is_some(),
        }
    }

    /// A source as a bool.
    pub fn is_not_empty(&mut self, list: Term) -> Term {
        let span = list.span;
        let length = self.apply(Builtin::Len, [list], Type::Int, span);
        let zero = Term::new(ExprKind::Literal(Value::Number(Decimal::ZERO)), Type::Int, span);
        let empty = self.apply(Builtin::LessOrEqual, [length, zero], Type::Bool, span);
        self.opposite(empty, span)
    }
}
