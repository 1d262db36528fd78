//! Gives one property its verdict, on a graph or by the prover.

use aura_contract::manifest::ProofVerdict::{self, Proved, Unknown, Violated};
use aura_ir::policy::Edge;
use aura_ir::property::{Claim, Formula, Property};
use petgraph::visit::EdgeRef;

use crate::checks::measure;
use crate::checks::words::{quoted, route};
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
    let mut attested = None;
    for graph in graphs {
        let (title, workflow) = (graph.title(), graph.net.map(|net| net.workflow));
        if let Some(net) = graph.net
            && let Some(edge) = net.workflow.edges.iter().find(|edge| edge.fans_out && edge.at_most.is_none())
        {
            let summary = format!("the fan-out to {} has no bound; {SCOPE}", quoted(&net.name(Some(edge.to))));
            let advice = Some("add `at most N times` to its edge".into());
            return PropertyReport { advice, path: net.path_to(Some(edge.to)), ..report(property, Violated, summary) };
        }
        let is_free = |edge: &Edge| edge.at_most.is_none() && workflow.is_none_or(|it| it.max_steps.is_none());
        let is_measured = |edge: &Edge| workflow.is_some_and(|workflow| measure(workflow, edge.to).is_some());
        let shown = |keep: &dyn Fn(&Edge) -> bool, verdict, fault: &str| {
            let cycle = graph.cycles(keep).into_iter().next()?;
            let is_entry = |place| cycle.first().is_some_and(|arrow| arrow.source() == place);
            let mut path = graph.shortest_path(graph.start(), |_| true, is_entry, usize::MAX).unwrap_or_default();
            path.extend(&cycle);
            let summary = format!("the cycle {} of {title} {fault}; {SCOPE}", route(&graph.names(&cycle)));
            let advice = Some("add `at most N times` to one edge of the cycle".into());
            Some(PropertyReport { advice, path: graph.names(&path), ..report(property, verdict, summary) })
        };
        if let Some(violated) = shown(&|edge| is_free(edge) && !is_measured(edge), Violated, "has no bounded edge") {
            return violated;
        }
        attested = attested.or_else(|| shown(&is_free, Unknown, "ends only if a measure decreases as attested"));
    }
    let subject = match graphs.last().and_then(|graph| graph.net) {
        Some(_) if graphs.len() == 1 => "every cycle and fan-out of the workflow has a bound",
        Some(_) => "every cycle of every flow, and every cycle and fan-out of the workflow, has a bound",
        None => "every cycle of every flow has a bounded edge",
    };
    attested.unwrap_or_else(|| report(property, Proved, format!("{subject}; {SCOPE}")))
}

fn temporal(property: &Property, graph: &FlowGraph, formula: &Formula) -> PropertyReport {
    let (holds, path) = ctl::check(graph, formula);
    let (verdict, word) = if holds { (Proved, "holds") } else { (Violated, "fails") };
    let (flow, forks) =
        (graph.title(), if graph.net.is_some() { ", and each branch is a path of its own" } else { "" });
    let summary = format!("it {word} in {flow}; this speaks of the graph alone, not of guards, bounds or rules{forks}");
    let path = path.into_iter().map(|place| graph.name(place)).collect();
    PropertyReport { path, ..report(property, verdict, summary) }
}
