//! The prover: for each policy, claims that it must prove and claims that it must refute.

mod budgets;
mod labels;
mod long;
mod order;
mod parsed;
mod probes;
mod stories;
mod values;
mod workflows;

use std::fmt::Write;

use aura_contract::manifest::Sources;
use aura_ir::Policy;
use aura_verify::Story;
use aura_verify::prove::{Outcome, Prover};

use crate::support::{enforcer, render};

/// Tools with bounds, enums and defaults, which only a schema can give.
const TOOLS: &str = r#"{"tools": [{"name": "resize", "inputSchema": {"type": "object", "properties": {
    "size": {"type": "integer", "minimum": 1, "maximum": 5},
    "step": {"type": "number", "multipleOf": 0.25, "default": 0.5},
    "mode": {"enum": ["fit", "fill"]},
    "code": {"type": "string", "pattern": "^[A-Z]{3}$"},
    "tags": {"type": "array", "items": {"type": "string", "maxLength": 4}, "maxItems": 3}},
    "required": ["size", "mode", "code", "tags"]}}]}"#;

#[cfg(test)]
fn policy(declarations: &str) -> Policy {
    let files = vec![("p.aura".into(), format!("policy p\n{declarations}")), ("tools.json".into(), TOOLS.into())];
    let compilation = aura_compiler::compile("p.aura", &Sources { files });
    let diagnostics = render(&compilation.sources, &compilation.diagnostics);
    compilation.policy.unwrap_or_else(|| panic!("{declarations}\n{diagnostics}"))
}

/// Decides a claim, which is what follows the name in a `prove`.
fn decide(declarations: &str, claim: &str) -> Outcome {
    let policy =
        policy(&format!("{declarations}\nprove it{} {claim}", if claim.starts_with("at ") { "" } else { ":" }));
    Prover::new(&policy, &enforcer(&policy)).property(&policy.properties[0])
}

#[cfg(test)]
#[track_caller]
fn story(declarations: &str, claim: &str) -> Story {
    match decide(declarations, claim) {
        Outcome::Violated(story) | Outcome::Witnessed(story) => story,
        other => panic!("{claim}: {other:?}"),
    }
}

#[track_caller]
fn assert_claims(declarations: &str, true_claims: &[&str], false_claims: &[&str]) {
    let mut wrong = String::new();
    for (claims, is_true) in [(true_claims, true), (false_claims, false)] {
        for claim in claims {
            match decide(declarations, claim) {
                Outcome::Proved { .. } | Outcome::Witnessed(_) if is_true => {}
                Outcome::Violated(_) | Outcome::Unreachable { .. } if !is_true => {}
                Outcome::Violated(story) => _ = writeln!(wrong, "{claim}\n{}", text(&story)),
                other => _ = writeln!(wrong, "{claim}\n  should be {is_true}: {other:?}"),
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

fn text(story: &Story) -> String {
    let lines = story.steps.iter().map(|step| &step.text).chain([&story.conclusion]);
    lines.filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}
