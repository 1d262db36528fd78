//! `vacuous_property`: a property that holds only because nothing can happen.

use aura_contract::selector::{NodeId, Which};
use aura_ir::property::{Claim, Property};
use aura_ir::{Check, Diagnostic};

use super::calls::{Calls, Gate};
use super::words::{listed, quoted};
use super::{Checker, Finding, sample};
use crate::prove::Want;

/// Checks a property that is proved.
pub(super) fn check(checker: &Checker, property: &Property) -> Option<Finding> {
    let message = format!("{} holds only because nothing can happen", quoted(&property.name));
    let finding = |label: String| Diagnostic::finding(Check::VacuousProperty, message, property.span, label);
    match &property.claim {
        Claim::Terminates if checker.graphs.is_empty() => {
            let diagnostic = finding("the policy has no flow".into())
                .with_note("`terminates` speaks of the cycles of flows, and says nothing about other calls")
                .with_help("add a `flow`, or prove a bound such as `always count(started *) <= 100`");
            Some(Finding { node: None, ..Finding::new(Check::VacuousProperty, NodeId::END, diagnostic) })
        }
        Claim::At(members) => {
            let node = |id| checker.policy.node(id);
            let &(blamed, ..) = members.iter().find(|(id, ..)| !node(*id).waives(Check::VacuousProperty))?;
            let selected: Vec<_> = members.iter().map(|(id, which, _)| (*id, which.clone())).collect();
            if selected.iter().any(|(id, which)| starts_at_once(checker, *id, which)) {
                return None;
            }
            let reachable = Property { claim: Claim::Reachable(selected), ..property.clone() };
            if !checker.prover.is_unreachable(&reachable) {
                return None;
            }

            let names = listed(members.iter().map(|(id, ..)| quoted(&node(*id).name)));
            let diagnostic = finding(format!("no call of {names} that it selects can start"))
                .with_label(node(blamed).span, "no session gets past this node's rules and flows")
                .with_help("correct the rules that block the call, or remove the property");
            Some(Finding::new(Check::VacuousProperty, blamed, diagnostic))
        }
        _ => None,
    }
}

/// Whether a sample shows that such a call can be a session's first.
fn starts_at_once(checker: &Checker, id: NodeId, which: &Which) -> bool {
    let calls = Calls::plain(id, checker.policy.node(id));
    let mut conditions: Vec<_> = calls.call_gates().iter().map(Gate::passes).collect();
    conditions.push((calls.when(which), Want::True));
    !checker.is_in_flow[id.index()] && sample::finds_call(checker, id, &conditions)
}
