//! The guard of a workflow's edge. It is written over the state, and enforced on what the edge's source was given and
//! gave back.

use std::sync::Arc;

use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::{NodeId, Selector, Which};
use aura_contract::{Builtin, Text};
use aura_ir::expr::Source;
use aura_ir::workflow::{Access, Edge, Guard, Step};
use aura_ir::{Expr, ExprKind, Span, Type};

use super::{Place, Term};
use crate::Code;
use crate::checker::Checker;
use crate::report::{error, plain, quote};
use crate::types::required;

impl Checker<'_> {
    /// The guard, for one of the edges of its line. `steps` is in order of id.
    pub fn enforced_guard(&mut self, on_state: &Expr, span: Span, edge: &Edge, steps: &[Step]) -> Guard {
        let enforced = self.whole(Place::Guard, span, |this| {
            let expr = this.with_keys_read(on_state, edge, steps);
            this.check_limits(expr.size, expr.depth);
            Term { expr, ty: Type::Bool, span }
        });
        self.grow_by_bytes((span.end - span.start) as usize, span);
        self.grow_by_code(&enforced.expr, 1, false, span);
        Guard { on_state: on_state.clone(), enforced: enforced.expr, span }
    }

    fn with_keys_read(&mut self, expr: &Expr, edge: &Edge, steps: &[Step]) -> Expr {
        match &expr.kind {
            ExprKind::Field(base, key) if matches!(base.kind, ExprKind::Args) => {
                let value = self.key_at(key, expr.span, edge, steps);
                // A step may leave out a key that it writes, and the guard then fails.
                let value = match (&value.ty, required(&expr.ty) == &expr.ty && expr.ty != Type::Json) {
                    (Type::Optional(inner), true) => {
                        self.make(ExprKind::Present(value.expr), (**inner).clone(), value.span)
                    }
                    _ => value,
                };
                self.expect(value, &expr.ty).expr
            }
            ExprKind::Args => {
                let fault = error(Code::OutOfScope, "a guard reads the state key by key", expr.span, "all of it");
                self.failed(fault.with_help("write `state.KEY`")).expr
            }
            kind => expr.with_children(
                kind.children().into_iter().map(|child| self.with_keys_read(child, edge, steps)).collect(),
            ),
        }
    }

    /// The value of a key where the edge begins.
    fn key_at(&mut self, key: &Text, span: Span, edge: &Edge, steps: &[Step]) -> Term {
        let step = |node: &NodeId| steps.binary_search_by_key(node, |step| step.node).ok().map(|at| &steps[at]);
        let names = |accesses: &[Access]| accesses.iter().any(|access| access.name == *key);
        let writer = edge.from.iter().filter_map(step).find(|step| names(&step.writes) && !edge.on_failure);
        let reader = edge.from.iter().filter_map(step).find(|step| names(&step.reads));
        let help = match (writer, reader, edge.from.first()) {
            (Some(_), ..) if self.state.keys.get(key).is_some_and(|(key, _)| key.reducer.is_some()) => {
                "the source gives only its own part of a merged key; bound a loop with `at most`".to_owned()
            }
            (Some(step), ..) => return self.part_of_latest(step.node, edge, "result", key, span),
            (None, Some(step), _) => return self.part_of_latest(step.node, edge, "args", key, span),
            (None, None, None) if step(&edge.to).is_some_and(|step| names(&step.reads)) => {
                let args = self.make(ExprKind::Args, self.nodes.get(edge.to).args.clone(), span);
                return self.field_named(args, key, span, span);
            }
            (None, None, None) if edge.to == NodeId::END => {
                "no step sees the state between `start` and `end`".to_owned()
            }
            (None, None, source) => {
                let name = &self.nodes.get(source.copied().unwrap_or(edge.to)).node.name;
                format!("add `reads {}` to {}", plain(key), quote(name))
            }
        };
        let message = format!("the contract cannot see {} on this edge", quote(key));
        self.failed(error(Code::InvalidWorkflow, message, span, "the guard reads it").with_help(help))
    }

    fn part_of_latest(&mut self, node: NodeId, edge: &Edge, part: &str, key: &str, span: Span) -> Term {
        let state = if edge.on_failure { CallState::Failed } else { CallState::Succeeded };
        let selector = self
            .state
            .selectors
            .entry(node)
            .or_insert_with(|| Arc::new(Selector { members: vec![(node, Which::All)] }));
        let events = Events::Calls(state, selector.clone());
        let entries = self.entries(Source { events, across_sessions: false, since: None, within: None }, span);
        let (entries, entry) = self.as_list(entries);
        let latest = self.apply(Builtin::Last, [entries], entry, span);
        let record = self.field_named(latest, part, span, span);
        self.field_named(record, key, span, span)
    }
}
