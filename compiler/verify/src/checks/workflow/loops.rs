//! `unbounded_loop`, and what bounds the loops that pass.

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::policy::Edge;
use aura_ir::workflow::{Attestation, Workflow};
use aura_ir::{Check, Span};
use petgraph::visit::EdgeRef;

use super::Review;
use crate::checks::flows::unbounded_loop;
use crate::checks::words::{listed, quoted, route};
use crate::graph::Arrow;
use crate::hashing::{HashMap, HashSet};

/// The declared key that a step attests to decrease, and where it does.
pub(crate) fn measure(workflow: &Workflow, node: NodeId) -> Option<(&Text, Span)> {
    workflow.step(node)?.attestations.iter().find_map(|(fact, span)| match fact {
        Attestation::Decreasing(name) if workflow.keys.iter().any(|key| key.name == *name) => Some((name, *span)),
        _ => None,
    })
}

impl Review<'_, '_> {
    pub(super) fn loops(&mut self) {
        let (graph, workflow, components) = (self.graph, self.workflow, self.components.clone());
        let component = |node: Option<NodeId>| Some(components[graph.place_of(node?)?.index()]);
        let (mut exits, mut inside) = (HashSet::default(), HashMap::<_, Vec<&Edge>>::default());
        for edge in &graph.flow.edges {
            match component(edge.from) {
                from if from == component(Some(edge.to)) => inside.entry(from).or_default().push(edge),
                from => _ = exits.insert(from),
            }
        }
        let measures: HashMap<_, _> =
            self.steps().filter_map(|it| Some((it.node, measure(workflow, it.node)?))).collect();
        // Where `end` needs no edge, a run that has used up a bound simply stops.
        let (net, of) = (self.net, |cycle: &[Arrow]| component(cycle.first().map(|arrow| arrow.weight().to)));
        let is_trap = |component| net.names_end() && !exits.contains(&component);
        let is_free = |edge: &Edge| edge.at_most.is_none() || is_trap(component(edge.from));
        let is_unmeasured = |edge: &Edge| is_free(edge) && !measures.contains_key(&edge.to);
        let looping = |keep: &dyn Fn(&Edge) -> bool| HashSet::from_iter(graph.cycles(keep).iter().map(|it| of(it)));
        let (free, unmeasured) = (looping(&is_free), looping(&is_unmeasured));

        for cycle in graph.cycles(|_| true) {
            let (steps, edges) = (route(&graph.names(&cycle)), inside.remove(&of(&cycle)).unwrap_or_default());
            let bounded = || edges.iter().filter_map(|edge| Some((*edge, edge.at_most?)));
            let measured = || edges.iter().filter_map(|edge| Some((edge.to, measures.get(&edge.to)?)));
            let (basis, span, why) = match (bounded().next(), workflow.max_steps, measured().next()) {
                (Some((first, _)), ..) if !free.contains(&of(&cycle)) => {
                    let bounds = bounded().map(|(edge, bound)| {
                        format!("{} at most {bound} times", route(&[edge.from, Some(edge.to)].map(|it| net.name(it))))
                    });
                    (Basis::Enforced, first.span, format!("a run takes {}", listed(bounds)))
                }
                (_, Some((limit, span)), _) => (Basis::Enforced, span, format!("a run has at most {limit} steps")),
                (.., Some((node, (key, span)))) if !unmeasured.contains(&of(&cycle)) => {
                    (Basis::Attested, *span, format!("{} says that {} decreases", self.name(node), quoted(key)))
                }
                _ => continue,
            };
            self.pass(Check::UnboundedLoop, basis, span, format!("the loop {steps} ends: {why}"));
        }

        // Leaving out the nodes with a waiver removes exactly the cycles that they accept.
        let counts = |edge: &Edge| {
            workflow.max_steps.is_none()
                && is_unmeasured(edge)
                && !net.policy.node(edge.to).waives(Check::UnboundedLoop)
        };
        for cycle in graph.cycles(counts) {
            let (Some(mut found), Some(closing)) = (unbounded_loop(graph, &cycle), cycle.last()) else { continue };
            if let Some(bounded) = cycle.iter().map(EdgeRef::weight).find(|edge| edge.at_most.is_some()) {
                found = found
                    .with_label(bounded.span, "once this bound is used up, the run is stuck")
                    .with_help("add an edge that leaves the loop");
                found.message = "the workflow has a loop with no way out, so its bound is no bound".into();
            }
            let witness = Witness::Cycle(graph.names(&cycle));
            self.report(Check::UnboundedLoop, Some(closing.weight().to), Basis::Decided, witness, found);
        }
    }
}
