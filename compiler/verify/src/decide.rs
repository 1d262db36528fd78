//! Gives one property its verdict, on the flow's graph or by the prover.

use aura_contract::manifest::ProofVerdict::{self, Proved, Unknown, Violated};
use aura_ir::property::{Claim, Formula, Property};
use petgraph::visit::EdgeRef;

use crate::checks::words::{flow_name, route};
use crate::graph::FlowGraph;
use crate::prove::{Outcome, Prover};
use crate::{PropertyReport, ctl};

pub(crate) fn decide(property: &Property, graphs: &[FlowGraph], prover: &Prover) -> PropertyReport {
    match &property.claim {
        Claim::Terminates => terminates(property, graphs),
        Claim::Ctl(flow, formula) => temporal(property, &graphs[*flow], formula),
        Claim::At(_) | Claim::Always(_) | Claim::Reachable(_) => match prover.property(property) {
            Outcome::Proved { summary } => report(property, Proved, summary),
            Outcome::Unreachable { summary } => report(property, Violated, summary),
            Outcome::Witnessed(story) => {
                PropertyReport { story: Some(story), ..report(property, Proved, "a session gets there".into()) }
            }
            Outcome::Violated(story) => {
                PropertyReport { story: Some(story), ..report(property, Violated, "a session breaks it".into()) }
            }
            Outcome::Unknown { reason, advice } => {
                PropertyReport { advice: Some(advice), ..report(property, Unknown, reason) }
            }
        },
    }
}

fn report(property: &Property, verdict: ProofVerdict, summary: String) -> PropertyReport {
    let (name, span) = (property.name.clone(), property.span);
    PropertyReport { name, span, verdict, summary, advice: None, path: Vec::new(), story: None }
}

fn terminates(property: &Property, graphs: &[FlowGraph]) -> PropertyReport {
    const SCOPE: &str = "this speaks of the graph alone, not of the rules";
    for graph in graphs {
        let Some(cycle) = graph.cycles(|edge| edge.at_most.is_none()).into_iter().next() else { continue };
        let is_entry = |place| cycle.first().is_some_and(|arrow| arrow.source() == place);
        let mut path = graph.shortest_path(graph.start(), |_| true, is_entry, usize::MAX).unwrap_or_default();
        path.extend(&cycle);
        let (steps, flow) = (route(&graph.names(&cycle)), flow_name(graph.flow));
        return PropertyReport {
            advice: Some("add `at most N times` to one edge of the cycle".into()),
            path: graph.names(&path),
            ..report(property, Violated, format!("the cycle {steps} of {flow} has no bounded edge; {SCOPE}"))
        };
    }
    report(property, Proved, format!("every cycle of every flow has a bounded edge; {SCOPE}"))
}

fn temporal(property: &Property, graph: &FlowGraph, formula: &Formula) -> PropertyReport {
    let (holds, path) = ctl::check(graph, formula);
    let (verdict, word) = if holds { (Proved, "holds") } else { (Violated, "fails") };
    let flow = flow_name(graph.flow);
    let summary = format!("it {word} in {flow}; this speaks of the graph alone, not of guards, bounds or rules");
    let path = path.into_iter().map(|place| graph.name(place)).collect();
    PropertyReport { path, ..report(property, verdict, summary) }
}
