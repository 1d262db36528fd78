//! Nothing that the prover proves may fail on the reference evaluator.

mod adversary;
mod near_misses;
mod operators;
mod probes;
mod query;
mod seeded;
mod themes;
mod workflows;

use std::fs;
use std::path::Path;

use aura_contract::event::Mode;
use aura_contract::manifest::Sources;
use aura_contract::trace::Step;
use aura_ir::Policy;
use aura_ir::property::Property;
use aura_reference::Reference;

use crate::support::render;

/// The text of a file under `tests/soundness`.
#[cfg(test)]
fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/soundness").join(name)).unwrap()
}

/// The policy with these declarations, which may import `tools.json`.
fn compile(declarations: &str) -> Result<Policy, String> {
    let files = vec![("p.aura".into(), format!("policy p\n{declarations}")), ("tools.json".into(), read("tools.json"))];
    let compilation = aura_compiler::compile("p.aura", &Sources { files });
    compilation.policy.ok_or_else(|| render(&compilation.sources, &compilation.diagnostics))
}

/// How many steps of the trace it takes to break the claim or, if it is a `reachable`, to witness it.
fn steps_to_settle(policy: &Policy, property: &Property, trace: &[Step]) -> Option<usize> {
    let mut reference = Reference::new(policy, Mode::Enforce);
    reference.watch(property);
    let settles = |step: &Step| {
        let now = step.at.unwrap_or_default();
        reference.tick(now);
        step.event.iter().for_each(|event| _ = reference.submit_with(event, now, step.approved, &step.probes));
        reference.falsified() || reference.reached()
    };
    trace.iter().position(settles).map(|position| position + 1)
}
