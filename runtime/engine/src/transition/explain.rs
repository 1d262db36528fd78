//! The words of a denial. They quote the policy, and never a value from an event.

use aura_contract::Verdict;
use aura_contract::event::rule;
use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::manifest::{NodeKind, Rule, RuleKind};
use aura_contract::selector::NodeId;
use aura_contract::shape::MisfitError;

use super::standing::{Standing, open_steps};
use super::{Objection, workflow};
use crate::contract::plan::Plan;
use crate::error::Stored;
use crate::host::{Finding, Host};
use crate::{Decision, Reason};

/// No longer name is compared with the declared ones.
const LONGEST_NEAR_NAME: usize = 128;
/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const NEARNESS: f64 = 0.7;

/// A denial by one built-in rule.
#[cold]
pub(super) fn deny(rule: &'static str, message: impl Into<String>) -> Objection {
    Some(Box::new(Decision::denial(rule, message.into())))
}

#[cold]
pub(super) fn limit() -> Objection {
    deny(rule::LIMIT, "Checking this takes more work than one event may use. Try a smaller request.")
}

#[cold]
pub(super) fn too_large() -> Objection {
    deny(rule::LIMIT, format!("This is larger than {} MB.", MAX_EVENT_BYTES >> 20))
}

#[cold]
pub(super) fn no_context() -> Objection {
    deny(rule::CONTEXT, "The session was not opened with the context that the policy declares.")
}

#[cold]
pub(super) fn misfit_arguments(misfit: &MisfitError) -> Objection {
    deny(rule::ARGUMENTS, format!("The arguments do not fit the tool's signature: {misfit}."))
}

#[cold]
pub(super) fn misfit_result(misfit: &MisfitError) -> Objection {
    deny(rule::RESULT_TYPE, format!("The result does not fit its declared type: {misfit}."))
}

#[cold]
pub(super) fn unknown_tool(plan: &Plan, tool: &str) -> Objection {
    let tools =
        plan.manifest.nodes.iter().filter(|node| node.kind == NodeKind::Tool && tool.len() <= LONGEST_NEAR_NAME);
    let nearness = |name: &str| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &tool.to_lowercase());
    let near = tools.map(|node| (nearness(&node.name), &node.name)).filter(|(nearness, _)| *nearness >= NEARNESS);
    let hint = near.max_by(|left, right| left.0.total_cmp(&right.0));
    let hint = hint.map(|(_, name)| format!(" Did you mean `{}`?", name.escape_debug())).unwrap_or_default();
    deny(rule::UNKNOWN_NODE, format!("The policy allows no tool of this name.{hint}"))
}

/// The decision that the staged findings add up to.
#[inline]
pub(super) fn findings(plan: &Plan, node: NodeId, host: &Host) -> Stored<Objection> {
    if host.staged.findings.is_empty() { Ok(None) } else { Ok(Some(Box::new(weigh(plan, node, host)?))) }
}

#[cold]
fn weigh(plan: &Plan, node: NodeId, host: &Host) -> Stored<Decision> {
    let rules = &plan.node(node).rules;
    let (mut effects, mut denials, mut asks) = (Vec::new(), Vec::new(), Vec::new());
    let (mut refusing_flows, mut workflow_refuses) = (Vec::new(), false);
    for (index, finding) in host.staged.findings.iter().enumerate() {
        let (rule, is_error) = match *finding {
            Finding::Asks(rule) => {
                asks.push(reason(&rules[rule], |condition| format!("`{condition}` is true.")));
                continue;
            }
            Finding::False(rule) => (&rules[rule], false),
            Finding::Failed(rule, _) if rules[rule].kind == RuleKind::Effect => (&rules[rule], true),
            Finding::Failed(rule, blamed) => (&rules[blamed.unwrap_or(rule)], true),
        };
        let flow = host.staged.flow_of(index).filter(|_| rule.kind == RuleKind::Flow);
        let mut reason = match flow {
            Some(flow) => {
                refusing_flows.push(flow);
                let standing = Standing::new(plan, &host.scopes.session, flow)?;
                reason(rule, |_| standing.refusal(plan, node, is_error))
            }
            None if let Some(machine) = plan.workflow.as_ref().filter(|_| rule.kind == RuleKind::Workflow) => {
                workflow_refuses = true;
                let marking = host.scopes.session.marking()?;
                reason(rule, |_| workflow::refusal(plan, machine, &marking, node, is_error))
            }
            None if is_error => reason(rule, |condition| format!("`{condition}` could not be evaluated.")),
            None if rule.kind == RuleKind::Once => {
                reason(rule, |condition| format!("The tool has already been called for this `{condition}`."))
            }
            None => reason(rule, |condition| format!("`{condition}` is false.")),
        };
        // The author's message speaks of an answer, and would mislead.
        if let Some(silence) = host.silence(index) {
            let name = plan.manifest.probes[silence.probe].name.escape_debug();
            reason.message = match !silence.was_run && host.is_denied_anyway() {
                true => format!("The probe `{name}` was not run, since another rule denies."),
                false => format!("The probe `{name}` gave no usable answer."),
            };
        }
        let reasons = if rule.kind == RuleKind::Effect { &mut effects } else { &mut denials };
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    Ok(if !effects.is_empty() {
        Decision { verdict: Verdict::Deny, reasons: effects, ..Decision::ALLOW }
    } else if !denials.is_empty() {
        let open_steps = open_steps(plan, &host.scopes.session, &refusing_flows, workflow_refuses, Some(node))?;
        Decision { verdict: Verdict::Deny, reasons: denials, open_steps, ..Decision::ALLOW }
    } else {
        Decision { verdict: Verdict::Ask, reasons: asks, ..Decision::ALLOW }
    })
}

fn reason(rule: &Rule, describe: impl FnOnce(&str) -> String) -> Reason {
    let message = rule.message.clone().unwrap_or_else(|| describe(&rule.condition));
    Reason { rule: rule.name.clone(), message, position: Some(rule.position.clone()) }
}
