//! What verification found, as data.

use aura_contract::Text;
use aura_contract::manifest::ProofVerdict;
use aura_contract::trace::Step;
use aura_ir::diagnostic::{Basis, Label};
use aura_ir::{Check, Diagnostic, Span};

/// The outcome of [`crate::verify`].
#[derive(Clone, Debug)]
pub struct Report {
    /// What the built-in checks found and no `waive` accepts, in source order.
    pub findings: Vec<Diagnostic>,
    /// One entry per property, in the policy's order.
    pub properties: Vec<PropertyReport>,
    /// Why the workflow's loops and effects passed, for those that did.
    pub grounds: Vec<Ground>,
}

/// Why a loop or an effect of the workflow has no finding.
#[derive(Clone, Debug)]
pub struct Ground {
    /// The check that it passed.
    pub check: Check,
    /// What that rests on.
    pub basis: Basis,
    /// The bound, attestation or node.
    pub span: Span,
    /// In one line.
    pub reason: String,
}

/// The verdict on one property, and the grounds for it.
#[derive(Clone, Debug)]
pub struct PropertyReport {
    /// The property's name.
    pub name: Text,
    /// Its declaration.
    pub span: Span,
    /// The verdict.
    pub verdict: ProofVerdict,
    /// Why, in one line.
    pub summary: String,
    /// What the author could try.
    pub advice: Option<String>,
    /// For `ctl` and `terminates`, the steps of a path through the flow that shows the verdict, if one path can. A path
    /// that goes on for ever ends with the step that its cycle returns to.
    pub path: Vec<Text>,
    /// A counterexample, or the witness of `reachable`.
    pub story: Option<Story>,
}

/// A trace that the real contract reproduces, told for a person.
#[derive(Clone, Debug)]
pub struct Story {
    /// What happens, in order.
    pub steps: Vec<StoryStep>,
    /// What holds at the end.
    pub conclusion: String,
}

/// One event of a [`Story`].
#[derive(Clone, Debug)]
pub struct StoryStep {
    /// The event, as a line of a trace.
    pub step: Step<'static>,
    /// The event in words.
    pub text: String,
    /// The places in the policy that let it happen.
    pub spans: Vec<Label>,
}

/// How far verification has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The jobs that are finished.
    pub done: usize,
    /// All jobs: one per property, one per node, and one for the checks that span nodes.
    pub total: usize,
}
