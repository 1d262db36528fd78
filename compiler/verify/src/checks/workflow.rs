//! The checks on a workflow. Each finding has a witness, and says what it rests on.

mod conflicts;
mod guards;
mod keys;
mod labels;
mod loops;
mod reach;
mod repeats;
mod unwritten;
mod wiring;

use aura_contract::selector::NodeId;
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::workflow::{Access, Attestation, Step, Workflow};
use aura_ir::{Check, Diagnostic, Node, Severity, Span};

pub(crate) use self::loops::measure;
use super::words::quoted;
use super::{Checker, Finding};
use crate::Ground;
use crate::graph::FlowGraph;
use crate::net::Net;

/// What the checks share, and what they have found.
struct Review<'r, 'a> {
    checker: &'r Checker<'a>,
    net: &'a Net<'a>,
    workflow: &'a Workflow,
    graph: &'r FlowGraph<'a>,
    /// By place of the graph, a number that the places of one loop share.
    components: Vec<usize>,
    findings: Vec<Finding>,
    grounds: Vec<Ground>,
}

/// The findings, and why the loops and effects without one passed.
pub(super) fn check<'a>(checker: &Checker<'a>, net: &'a Net<'a>, graph: &FlowGraph<'a>) -> (Vec<Finding>, Vec<Ground>) {
    let (workflow, components) = (net.workflow, graph.components(|_| true));
    let mut review = Review { checker, net, workflow, graph, components, findings: Vec::new(), grounds: Vec::new() };
    review.wiring();
    review.loops();
    review.keys();
    review.repeats();
    review.unwritten_reads();
    review.write_conflicts();
    review.labelled_keys();
    review.guards();
    (review.findings, review.grounds)
}

impl<'a> Review<'_, 'a> {
    /// Adds a finding, which a waiver on `node` accepts. A guess is never an error.
    fn report(&mut self, check: Check, node: Option<NodeId>, basis: Basis, witness: Witness, mut found: Diagnostic) {
        (found.basis, found.witness) = (Some(basis), Some(witness));
        if basis == Basis::Heuristic {
            found.severity = Severity::Warning;
        }
        self.findings.push(Finding { check, node, diagnostic: found, merges: false });
    }

    /// Adds a finding about a step by itself, with the way there as its witness.
    fn report_at(&mut self, check: Check, node: NodeId, basis: Basis, found: Diagnostic) {
        self.report(check, Some(node), basis, Witness::Path(self.net.path_to(Some(node))), found);
    }

    fn pass(&mut self, check: Check, basis: Basis, span: Span, reason: String) {
        self.grounds.push(Ground { check, basis, span, reason });
    }

    /// The steps, without `end`.
    fn steps(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.workflow.steps.iter().filter(|step| step.node != NodeId::END)
    }

    fn node(&self, id: NodeId) -> &'a Node {
        self.net.policy.node(id)
    }

    fn name(&self, id: NodeId) -> String {
        quoted(&self.node(id).name)
    }

    /// By key, the steps that a run can reach and that have such an access to it.
    fn by_key(&self, accesses: fn(&Step) -> &[Access]) -> Vec<Vec<(NodeId, &'a Access)>> {
        let mut all = vec![Vec::<(NodeId, &Access)>::new(); self.workflow.keys.len()];
        for step in self.steps().filter(|step| self.net.arrival(step.node).is_some()) {
            for access in accesses(step) {
                let steps = access.key.map(|key| &mut all[key]);
                let steps = steps.filter(|steps| steps.last().is_none_or(|(last, _)| *last != step.node));
                steps.into_iter().for_each(|steps| steps.push((step.node, access)));
            }
        }
        all
    }
}

/// Where the step attests such a fact.
fn attested(step: &Step, is_it: impl Fn(&Attestation) -> bool) -> Option<Span> {
    step.attestations.iter().find(|(fact, _)| is_it(fact)).map(|(_, span)| *span)
}

fn guessed_if(is_guess: bool) -> Basis {
    if is_guess { Basis::Heuristic } else { Basis::Decided }
}
