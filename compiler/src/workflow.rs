//! Lowers the `workflow` to its steps, and to one edge for each pair of them.

mod state;
mod steps;

use std::collections::HashMap;

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_grammar::ast::{self, DeclarationKind, EdgeKind};
use aura_ir::workflow::{Edge, Step, Undefined, Workflow};

pub(crate) use self::state::State;
pub(crate) use self::steps::step_clauses;
use crate::Code;
use crate::checker::Checker;
use crate::expr::{Place, Scope};
use crate::report::{error, locate, quote};

/// What the lines of edges add up to.
#[derive(Default)]
struct Graph<'a> {
    edges: Vec<Edge>,
    undefined: Vec<Undefined>,
    /// The branches that have names.
    named: HashMap<&'a str, u32>,
    branches: u32,
}

impl Graph<'_> {
    fn new_branch(&mut self) -> u32 {
        self.branches += 1;
        self.branches
    }
}

impl<'a> Checker<'a> {
    pub fn lower_workflow(&mut self) -> Option<Workflow> {
        let Some((file, written)) = self.only_workflow() else {
            self.refuse_steps_without_workflow();
            return None;
        };
        let steps = self.steps(file, written);
        (self.file, self.scope) = (file, Scope::default());
        let max_steps = written.max_steps.as_ref().and_then(|limit| Some((self.bound(limit)?, self.at(limit.span))));
        let mut graph = Graph::default();
        for line in &written.edges {
            self.add_line(line, &steps, &mut graph);
        }
        let names_end = graph.edges.iter().any(|edge| edge.to == NodeId::END);
        Some(Workflow {
            span: self.at(written.keyword),
            keys: self.state.keys.values().map(|(key, _)| key.clone()).collect(),
            state: self.state.shape(),
            steps: steps.into_iter().filter(|step| step.node != NodeId::END || names_end).collect(),
            edges: graph.edges,
            undefined: graph.undefined,
            max_steps,
        })
    }

    fn only_workflow(&mut self) -> Option<(u32, &'a ast::Workflow)> {
        let mut all = self.declarations().filter_map(|(file, declaration)| match &declaration.kind {
            DeclarationKind::Workflow(workflow) => Some((file, workflow)),
            _ => None,
        });
        let (file, first) = all.next()?;
        for (other_file, other) in all {
            self.fail(
                error(
                    Code::InvalidWorkflow,
                    "a policy has one workflow",
                    locate(other_file, other.keyword),
                    "a second",
                )
                .with_label(locate(file, first.keyword), "the first")
                .with_help("join their edges, or give each graph a policy of its own"),
            );
        }
        Some((file, first))
    }

    fn add_line(&mut self, line: &'a ast::Edge, steps: &[Step], graph: &mut Graph<'a>) {
        let span = self.at(line.span);
        let mut known = |this: &mut Self, name: &ast::Name| {
            let id = this.nodes.by_name.get(name.text.as_str()).copied();
            if id.is_none() && name.text != "start" {
                graph.undefined.push(Undefined { name: Text::new(&name.text), span: this.at(name.span), edge: span });
                return false;
            }
            id.is_none_or(|id| this.is_step(id, name, steps))
        };
        let sources: Vec<_> =
            line.from.iter().filter_map(|name| known(self, name).then(|| self.edge_source(name, line))?).collect();
        let targets = line.to.iter().zip(&line.fans_out);
        let targets: Vec<_> = targets
            .filter_map(|(name, each)| Some((known(self, name).then(|| self.edge_target(name))??, *each)))
            .collect();
        if targets.contains(&(NodeId::END, true)) {
            self.invalid_edge("`end` cannot be fanned out".into(), span, "a run ends once", "remove `each`");
        }
        let Some(sources) = self.groups(line, sources) else { return };
        let at_most = line.at_most.as_ref().and_then(|bound| self.bound(bound));
        let guard = line.guard.as_ref().map(|guard| (self.lowered_condition(Place::Guard, guard), self.at(guard.span)));
        if !self.grow(line.from.len().saturating_mul(targets.len()), span) {
            return;
        }
        let shared = match &line.kind {
            EdgeKind::Plain => Some(0),
            EdgeKind::Fork(Some(name)) => {
                let fresh = graph.new_branch();
                Some(*graph.named.entry(&name.text).or_insert(fresh))
            }
            EdgeKind::Fork(None) | EdgeKind::Join => None,
        };
        let on_failure = line.on_failure.is_some();
        for (from, &(to, fans_out)) in sources.iter().flat_map(|from| targets.iter().map(move |to| (from.clone(), to)))
        {
            if self.is_oversized() {
                return;
            }
            let branch = shared.unwrap_or_else(|| graph.new_branch());
            let edge = Edge { from, to, branch, on_failure, fans_out, at_most, guard: None, span };
            let guard = guard.as_ref().map(|(guard, span)| self.enforced_guard(guard, *span, &edge, steps));
            graph.edges.push(Edge { guard, ..edge });
        }
    }

    /// The sources of each edge of a line: all of them together for a join, and else each alone.
    fn groups(&mut self, line: &ast::Edge, sources: Vec<Option<NodeId>>) -> Option<Vec<Vec<NodeId>>> {
        if line.kind != EdgeKind::Join {
            return Some(sources.into_iter().map(Vec::from_iter).collect());
        }
        let is_whole = sources.len() == line.from.len();
        let mut nodes: Vec<_> = sources.iter().flatten().copied().collect();
        if nodes.len() < sources.len() || line.on_failure.is_some() {
            let (message, help) =
                ("a join waits for steps to succeed".into(), "remove `start` and `on failure` from it");
            self.invalid_edge(message, self.at(line.span), "not such a join", help);
        }
        nodes.sort();
        nodes.dedup();
        // Without one of its sources, it would open too soon.
        (is_whole && !nodes.is_empty()).then(|| vec![nodes])
    }

    fn is_step(&mut self, id: NodeId, name: &ast::Name, steps: &[Step]) -> bool {
        let is_step = steps.binary_search_by_key(&id, |step| step.node).is_ok();
        if !is_step {
            let message = format!("{} is not a step of the workflow", quote(&name.text));
            let fault = error(Code::InvalidWorkflow, message, self.at(name.span), "`except` leaves it out");
            self.fail(fault.with_help("remove it from this edge, or from `except`"));
        }
        is_step
    }
}
