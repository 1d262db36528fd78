//! What the commands print, for people and for programs.

pub mod decisions;
pub mod diff;
pub mod json;
pub mod manifest;
pub mod sarif;
mod snippet;
pub mod text;
pub mod traces;

use aura_contract::manifest::ProofVerdict;
use aura_ir::Severity;
use aura_verify::{Story, StoryStep};

/// The steps of a story that have words. The others are repeats that only its trace spells out.
fn told(story: &Story) -> impl Iterator<Item = &StoryStep> {
    story.steps.iter().filter(|step| !step.text.is_empty())
}

fn verdict_name(verdict: ProofVerdict) -> &'static str {
    match verdict {
        ProofVerdict::Proved => "proved",
        ProofVerdict::Violated => "violated",
        ProofVerdict::Unknown => "unknown",
    }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// `text` with each character that `is_safe` refuses spelt as `%` and its bytes.
fn percent_encoded(text: &str, is_safe: impl Fn(char) -> bool) -> String {
    let encode = |char: char| char.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    text.chars().map(|char| if is_safe(char) { char.into() } else { encode(char) }).collect()
}
