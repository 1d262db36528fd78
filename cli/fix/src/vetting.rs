//! What a patch has to pass.

use aura_contract::manifest::ProofVerdict;
use aura_contract::selector::Which;
use aura_driver::outcome::{LazyContract, Outcome};
use aura_ir::Policy;
use aura_ir::property::{Claim, Property};
use aura_verify::diff::{Leniency, Version, diff};
use aura_verify::prove::{Outcome as Proof, Prover};

use crate::{Problem, Tests, problems};

/// Why a patch is no repair.
pub struct Refusal {
    /// How far it got.
    pub stage: u8,
    /// It follows "to …".
    pub reason: String,
}

fn refuse<T>(stage: u8, reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { stage, reason: reason.into() })
}

/// The problems of `all` that `some` lacks. One that occurs twice counts twice.
pub fn missing_from(some: &[Problem], all: &[Problem]) -> Vec<Problem> {
    let mut unmatched: Vec<_> = some.iter().collect();
    let is_missing = |problem: &&Problem| {
        unmatched.iter().position(|it| it.is(problem)).map(|at| unmatched.swap_remove(at)).is_none()
    };
    all.iter().filter(is_missing).cloned().collect()
}

/// The policy with `text` for its root file, if that repairs the problems and does no harm.
pub fn vet(before: &Outcome, text: String, meant: &[&Problem], tests: Tests<'_>) -> Result<Outcome, Refusal> {
    let mut files = before.sources.to_sources();
    files.files.iter_mut().take(1).for_each(|(_, root)| root.clone_from(&text));
    let after = Outcome::compiled_from(&before.path, &files).verified();
    let (Some(old), Some(new)) = (&before.policy, &after.policy) else {
        return refuse(0, format!("does not compile: {}", after.diagnostics.first().map_or("", |it| &it.message)));
    };

    let is_proved = |outcome: &Outcome, name: &str| {
        outcome.properties.iter().any(|it| it.name == name && it.verdict == ProofVerdict::Proved)
    };
    let (had, has) = (problems(before), problems(&after));
    let gone = missing_from(&has, &had);
    let is_repaired = |problem: &&Problem| {
        gone.iter().any(|it| it.is(problem)) && problem.name.as_ref().is_none_or(|name| is_proved(&after, name))
    };
    if !meant.iter().all(is_repaired) {
        return refuse(1, "is not enough");
    }
    if let Some(fresh) = missing_from(&had, &has).first() {
        return refuse(2, format!("brings a new problem: {}", fresh.message));
    }
    if let Some(lost) = before.properties.iter().find(|it| is_proved(before, &it.name) && !is_proved(&after, &it.name))
    {
        return refuse(2, format!("loses the proof of `{}`", lost.name));
    }

    let contracts = (LazyContract::new(old, &before.sources), LazyContract::new(new, &after.sources));
    let difference = diff(
        Version { policy: old, sources: &before.sources, enforcer: &contracts.0 },
        Version { policy: new, sources: &after.sources, enforcer: &contracts.1 },
    );
    match difference.widened {
        Leniency::Never => {}
        Leniency::Shown(_) => return refuse(2, "would widen the policy"),
        Leniency::Unknown(_) => return refuse(3, "cannot be shown not to widen the policy"),
    }
    if let Some(objection) = difference.changes.iter().find_map(|change| change.objection) {
        return refuse(3, format!("needs review: {objection}"));
    }
    if let Some(name) = lost_node((old, &Prover::new(old, &contracts.0)), (new, &Prover::new(new, &contracts.1))) {
        return refuse(4, format!("would leave no known way to call `{name}`"));
    }
    tests(&after).or_else(|reason| refuse(5, format!("would break {reason}")))?;
    drop(contracts);
    Ok(after)
}

/// A node that some session could start, and that none is now known to.
fn lost_node<'a>(old: (&Policy, &Prover<'_>), new: (&'a Policy, &Prover<'_>)) -> Option<&'a str> {
    let has_order = !new.0.flows.is_empty() || new.0.workflow.is_some();
    let reach = |(policy, prover): (&Policy, &Prover<'_>), name: &str| {
        let (id, node) = policy.nodes().find(|(_, node)| node.name == name)?;
        Some(prover.property(&Property {
            name: node.name.clone(),
            claim: Claim::Reachable(vec![(id, Which::All)]),
            span: node.span,
        }))
    };
    let mut guarded =
        new.0.nodes.iter().filter(|node| has_order || node.clauses.iter().any(|it| !it.kind.is_on_result()));
    let lost = guarded.find(|node| match reach(new, &node.name) {
        Some(Proof::Witnessed(_)) => false,
        Some(Proof::Unreachable { .. }) => !matches!(reach(old, &node.name), Some(Proof::Unreachable { .. })),
        _ => matches!(reach(old, &node.name), Some(Proof::Witnessed(_))),
    });
    lost.map(|node| node.name.as_str())
}
