//! `undefined_node`, `unreachable` and `dead_end`.

use aura_contract::selector::NodeId;
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::workflow::{Attestation, Undefined};
use aura_ir::{Check, Diagnostic};

use super::Review;
use crate::checks::flows::dead_end;
use crate::checks::words::{quoted, route};
use crate::hashing::HashSet;
use crate::net::sources;

impl Review<'_, '_> {
    pub(super) fn wiring(&mut self) {
        self.undefined_nodes();
        let finishing = self.graph.place_of(NodeId::END).map(|end| self.graph.reaching(end));
        for id in self.steps().map(|step| step.node) {
            if self.net.arrival(id).is_none() {
                self.unreachable(id);
            }
            let place = self.graph.place_of(id).zip(finishing.as_ref());
            if let Some((place, _)) = place.filter(|(place, finishing)| !finishing[place.index()]) {
                self.report_at(Check::DeadEnd, id, Basis::Decided, dead_end(self.graph, place));
            }
        }
        (0..self.workflow.edges.len()).for_each(|edge| self.closed_join(edge));
    }

    fn undefined_nodes(&mut self) {
        // Such a name belongs to no node, so any step's waiver accepts it.
        let waiving = self.steps().map(|step| step.node).find(|id| self.node(*id).waives(Check::UndefinedNode));
        for Undefined { name, span, .. } in &self.workflow.undefined {
            let message = format!("the workflow names {}, which is no node", quoted(name));
            let found = Diagnostic::finding(Check::UndefinedNode, message, *span, "not declared")
                .with_note("the other checks leave out its edges")
                .with_help("correct the name, or declare the node");
            self.report(Check::UndefinedNode, waiving, Basis::Decided, Witness::Path(vec![name.clone()]), found);
        }
        let names: HashSet<_> = self.net.policy.nodes.iter().map(|node| &node.name).collect();
        for step in self.steps() {
            for (fact, span) in &step.attestations {
                if let Attestation::CompensatedBy(name) = fact
                    && !names.contains(name)
                {
                    let message =
                        format!("{} is compensated by {}, which is no node", self.name(step.node), quoted(name));
                    let found = Diagnostic::finding(Check::UndefinedNode, message, *span, "this protects nothing")
                        .with_help("correct the name, or declare the node");
                    self.report_at(Check::UndefinedNode, step.node, Basis::Decided, found);
                }
            }
        }
    }

    fn unreachable(&mut self, id: NodeId) {
        let (net, name) = (self.net, self.name(id));
        let before = |node: NodeId| {
            let mut all = net.incoming(node).flat_map(|edge| &net.edge(edge).from).copied();
            all.find(|source| *source != node && net.arrival(*source).is_none())
        };
        let mut seen = HashSet::from_iter([id]);
        let path = net.path_back(Some(id), |node| before(node).filter(|source| seen.insert(*source)).map(Some));
        let label = match before(id) {
            Some(source) => format!("it follows {}, which is out of reach too", self.name(source)),
            None => "no edge leads here".into(),
        };
        let (message, node) = (format!("`start` cannot reach {name} in the workflow"), self.node(id));
        let edge = route(&["start".into(), node.name.clone()]);
        let found = Diagnostic::finding(Check::Unreachable, message, node.span, label)
            .with_note("a workflow denies every call to a step unless an edge leads there")
            .with_help(format!("add an edge such as {edge}, or list the node after `except`"));
        self.report(Check::Unreachable, Some(id), Basis::Decided, Witness::Path(path), found);
    }

    /// Reports a join of steps that no run has both of.
    fn closed_join(&mut self, position: usize) {
        let (net, edge) = (self.net, self.net.edge(position));
        if edge.from.len() < 2 || sources(edge).flatten().any(|source| net.arrival(source).is_none()) {
            return;
        }
        let exclusive = net.all_concurrency().and_then(|concurrency| concurrency.exclusive_among(&net.needs[position]));
        let Some([a, b]) = exclusive.map(|(a, b)| [a, b].map(|choice| net.choices[choice].source)) else { return };
        let (message, [first, second]) =
            (format!("the join before {} never opens", self.name(edge.to)), [a, b].map(|it| quoted(&net.name(it))));
        let label = format!("no run leaves offers of both {first} and {second}");
        let found = Diagnostic::finding(Check::Unreachable, message, edge.span, label)
            .with_note(format!("{second} is on another way: {}", route(&net.path_to(b))))
            .with_help("take away `join` if the steps are alternatives, or start them with `fork` if both are to run");
        self.report(Check::Unreachable, Some(edge.to), Basis::Decided, Witness::Path(net.path_to(a)), found);
    }
}
