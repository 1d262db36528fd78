//! Lowers flows to one edge for each pair of nodes.

use std::collections::HashMap;

use aura_contract::Value;
use aura_contract::selector::{NodeId, Which};
use aura_grammar::ast::{self, DeclarationKind};
use aura_ir::policy::{Edge, Flow};
use aura_ir::{Span, Type};

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Part, Place};
use crate::limits::BYTES_PER_PART;
use crate::report::{duplicate, error, quote};

impl<'a> Checker<'a> {
    pub fn lower_flows(&mut self) -> Vec<Flow> {
        let mut places = HashMap::new();
        let mut flows = Vec::new();
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Flow(flow) = &declaration.kind else { continue };
            self.file = file;
            let span = self.at(flow.name.as_ref().map_or(flow.keyword, |name| flow.keyword.to(name.span)));
            if let Some(name) = &flow.name
                && let Some(first) = places.insert(&name.text, span)
            {
                self.fail(duplicate("flow", &name.text, span, first));
            }
            let edges = flow.edges.iter().flat_map(|edge| self.edges(edge)).collect();
            flows.push(Flow { name: flow.name.as_ref().map(|name| name.text.as_str().into()), span, edges });
        }
        flows
    }

    fn edges(&mut self, written: &'a ast::Edge) -> Vec<Edge> {
        let span = self.at(written.span);
        let sources: Vec<_> = written.from.iter().filter_map(|name| self.edge_source(name, written)).collect();
        let targets: Vec<_> =
            written.to.iter().filter_map(|name| Some((self.edge_target(name)?, Which::All))).collect();
        let at_most = written.at_most.as_ref().and_then(|bound| self.bound(bound));
        let mut guards = HashMap::new();
        if let Some(guard) = &written.guard {
            self.for_each_node(&targets, written.to.len() > 1, |this, target| {
                let lowered = (this.lowered_condition(Place::Call(Part::Other), guard), this.at(guard.span));
                guards.extend(target.map(|(id, _)| (id, lowered)));
            });
        }

        // Each pair gets the guard's code and its text.
        let size = 1 + written.guard.as_ref().map_or(0, |guard| guard.span.range().len()) / BYTES_PER_PART;
        let mut each_guard = targets.iter().filter_map(|(to, _)| guards.get(to));
        if !self.grow(sources.len() * targets.len() * size, span)
            || !each_guard.all(|(guard, _)| self.grow_by_code(guard, sources.len().max(1), false, span))
        {
            return Vec::new();
        }
        let on_failure = written.on_failure.is_some();
        let pairs = sources.iter().flat_map(|&from| targets.iter().map(move |&(to, _)| (from, to)));
        let edges: Vec<_> = pairs
            .map(|(from, to)| Edge { from, to, on_failure, at_most, guard: guards.get(&to).cloned(), span })
            .collect();
        if let (Some(words), Some(edge)) = (written.on_failure, edges.iter().find(|edge| edge.from == Some(edge.to))) {
            let message =
                format!("the edge from {} to itself cannot be `on failure`", quote(&self.nodes.get(edge.to).node.name));
            self.invalid_edge(
                message,
                self.at(words),
                "a self-edge is always open",
                "bound retries with `at most`, or go through another node",
            );
        }
        edges
    }

    /// The node that an edge leaves, or `Some(None)` for `start`.
    pub fn edge_source(&mut self, name: &ast::Name, edge: &ast::Edge) -> Option<Option<NodeId>> {
        match (name.text.as_str(), edge.on_failure) {
            ("start", None) => return Some(None),
            ("start", Some(words)) => {
                let message = "an edge from `start` cannot be `on failure`".into();
                self.invalid_edge(message, self.at(words), "nothing has run yet", "remove `on failure`");
            }
            ("end", _) => {
                let help = "after `end`, the flow is at `start` again";
                self.invalid_edge("no edge can leave `end`".into(), self.at(name.span), "the turn is over here", help);
            }
            _ => return self.node_named(name).map(Some),
        }
        None
    }

    pub fn edge_target(&mut self, name: &ast::Name) -> Option<NodeId> {
        if name.text != "start" {
            return self.node_named(name);
        }
        let help = "lead back to the first step, or to `end`";
        self.invalid_edge("no edge can lead to `start`".into(), self.at(name.span), "no call goes here", help);
        None
    }

    pub fn invalid_edge(&mut self, message: String, span: Span, label: &str, help: &str) {
        self.fail(error(Code::InvalidEdge, message, span, label).with_help(help));
    }

    /// A number of times or steps.
    pub fn bound(&mut self, bound: &'a ast::Expr) -> Option<u32> {
        let term = self.whole(Place::Constant, self.at(bound.span), |this| this.expr_of(bound, &Type::Int));
        let Value::Number(times) = self.constant(&term, "the bound of an edge")? else { return None };
        let times = times.to_i64().and_then(|times| u32::try_from(times).ok());
        if times.is_none() {
            let fault = error(Code::InvalidConstant, "this bound is out of range", term.span, "not a number of times");
            self.fail(fault.with_help(format!("a bound is from 0 to {}", u32::MAX)));
        }
        times
    }
}
