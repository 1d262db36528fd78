//! What the compiler and the prover report, in a form that can pass between processes.

use aura_contract::manifest::ProofVerdict;
use aura_ir::diagnostic::Label;
use aura_ir::{Diagnostic, Severity, Span};
use aura_verify::PropertyReport;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Span")]
struct SpanFields {
    file: u32,
    start: u32,
    end: u32,
}

/// Some words, and the place that they are about or replace.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    #[serde(with = "SpanFields")]
    pub span: Span,
    pub text: String,
}

/// An error, a finding, or a property that was not proved.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub is_error: bool,
    pub message: Remark,
    pub related: Vec<Remark>,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub verdict: ProofVerdict,
    /// The whole `prove`, and the grounds: a summary, then any story, path and advice.
    pub grounds: Remark,
    /// The places that let the story happen.
    pub places: Vec<Remark>,
}

/// A change that makes a finding go away.
#[derive(Serialize, Deserialize)]
pub struct Repair {
    /// What it does, and the place of the finding.
    pub title: Remark,
    pub edits: Vec<Remark>,
}

impl From<&Diagnostic> for Finding {
    fn from(diagnostic: &Diagnostic) -> Self {
        let mut lines = vec![diagnostic.message.clone(), diagnostic.primary.text.clone()];
        lines.extend(diagnostic.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(diagnostic.help.iter().map(|help| format!("help: {help}")));
        lines.retain(|line| !line.is_empty());
        Self {
            code: diagnostic.code.to_owned(),
            is_error: diagnostic.severity == Severity::Error,
            message: Remark { span: diagnostic.primary.span, text: lines.join("\n") },
            related: diagnostic
                .secondary
                .iter()
                .map(|Label { span, text }| Remark { span: *span, text: text.clone() })
                .collect(),
        }
    }
}

impl From<&PropertyReport> for Verdict {
    fn from(report: &PropertyReport) -> Self {
        let (mut lines, mut places) = (vec![report.summary.clone()], Vec::new());
        if let Some(story) = &report.story {
            // The steps without words are repeats.
            for (step, number) in story.steps.iter().filter(|step| !step.text.is_empty()).zip(1..) {
                lines.push(format!("{number}. {}", step.text));
                let place = |label: &Label| Remark { span: label.span, text: format!("step {number}: {}", label.text) };
                places.extend(step.spans.iter().map(place));
            }
            lines.push(story.conclusion.clone());
        }
        lines.extend((!report.path.is_empty()).then(|| format!("path: {}", report.path.join(" -> "))));
        lines.extend(report.advice.iter().map(|advice| format!("help: {advice}")));
        Self { verdict: report.verdict, grounds: Remark { span: report.span, text: lines.join("\n") }, places }
    }
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self.verdict {
            ProofVerdict::Proved => "proved",
            ProofVerdict::Violated => "violated",
            ProofVerdict::Unknown => "unknown",
        }
    }

    /// What to report, unless the property was proved.
    pub fn finding(&self) -> Option<Finding> {
        (self.verdict != ProofVerdict::Proved).then(|| Finding {
            code: self.name().to_owned(),
            is_error: self.verdict == ProofVerdict::Violated,
            message: Remark { span: self.grounds.span, text: format!("{}: {}", self.name(), self.grounds.text) },
            related: self.places.clone(),
        })
    }
}
