//! The outcome of a check, for a person.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ariadne::Color;
use aura_contract::manifest::ProofVerdict;
use aura_driver::outcome::Outcome;
use aura_ir::diagnostic::{Basis, Label, Witness};
use aura_ir::{Diagnostic, Severity};
use aura_verify::{Ground, PropertyReport, Story};

use super::{severity_name, snippet, told, verdict_name};
use crate::terminal::{Palette, counted, printable, shortened};

/// More would scroll the first, which usually matter most, out of reach.
const MAX_DIAGNOSTICS: usize = 100;
const MAX_GROUNDS: usize = 20;

/// Writes diagnostics, verdicts, waivers and a summary. `traces` has, by property, the file that its story went to.
pub fn write(out: &mut impl Write, outcome: &Outcome, traces: &[Option<PathBuf>], palette: Palette) -> io::Result<()> {
    let mut writer = Writer { out, outcome, palette };
    let mut diagnostics: Vec<_> = outcome.diagnostics.iter().collect();
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    diagnostics.iter().take(MAX_DIAGNOSTICS).try_for_each(|diagnostic| writer.diagnostic(diagnostic))?;
    if let Some(hidden @ 1..) = diagnostics.len().checked_sub(MAX_DIAGNOSTICS) {
        writeln!(writer.out, "… and {hidden} more, which `aura check --format json` lists\n")?;
    }
    writer.grounds(&outcome.grounds)?;
    for (position, property) in outcome.properties.iter().enumerate() {
        writer.property(property, traces.get(position).and_then(Option::as_deref))?;
    }
    for (node, waiver) in outcome.waivers() {
        let (label, check) = (palette.paint("waived", Color::Yellow), waiver.check.name());
        let place = outcome.place(waiver.span);
        writeln!(out, "{label} {check} on {}: {} ({place})", words(&node.name), words(&waiver.reason))?;
    }
    writeln!(out, "{}: {}", printable(&outcome.path.display().to_string()), summary(outcome))?;
    out.flush()
}

/// Writes the report to standard error, for a command whose own output is something else.
pub fn complain(outcome: &Outcome) {
    let stderr = io::stderr();
    _ = write(&mut io::BufWriter::new(stderr.lock()), outcome, &[], Palette::of(&stderr));
}

fn summary(outcome: &Outcome) -> String {
    let errors = outcome.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    let warnings = outcome.diagnostics.len() - errors;
    let mut parts = vec![if errors == 0 { "no errors".to_owned() } else { counted(errors, "error") }];
    parts.extend((warnings > 0).then(|| counted(warnings, "warning")));
    for verdict in [ProofVerdict::Proved, ProofVerdict::Violated, ProofVerdict::Unknown] {
        let count = outcome.count(verdict);
        parts.extend((count > 0).then(|| format!("{count} {}", verdict_name(verdict))));
    }
    parts.join(", ")
}

fn basis_words(basis: Basis) -> &'static str {
    match basis {
        Basis::Decided => "decided from the policy alone",
        Basis::Enforced => "enforced at run time",
        Basis::Attested => "attested by the author",
        Basis::Heuristic => "heuristic, so it may be wrong",
    }
}

/// A message, which may quote the policy.
fn words(text: &str) -> Cow<'_, str> {
    shortened(text, 1000)
}

struct Writer<'a, W> {
    out: &'a mut W,
    outcome: &'a Outcome,
    palette: Palette,
}

impl<W: Write> Writer<'_, W> {
    fn diagnostic(&mut self, diagnostic: &Diagnostic) -> io::Result<()> {
        let color = if diagnostic.severity == Severity::Error { Color::Red } else { Color::Yellow };
        let heading = format!("{}[{}]", severity_name(diagnostic.severity), diagnostic.code);
        writeln!(self.out, "{}: {}", self.palette.paint(heading, color), words(&diagnostic.message))?;
        let labels: Vec<_> = [&diagnostic.primary].into_iter().chain(&diagnostic.secondary).collect();
        snippet::write(self.out, self.outcome, &labels, color, self.palette)?;
        match &diagnostic.witness {
            Some(Witness::Path(steps)) => self.footnote("path", &steps.join(" -> "))?,
            Some(Witness::Cycle(steps)) => self.footnote("cycle", &steps.join(" -> "))?,
            Some(Witness::State(json)) => self.footnote("state", json)?,
            None => {}
        }
        diagnostic.basis.iter().try_for_each(|basis| self.footnote("basis", basis_words(*basis)))?;
        diagnostic.notes.iter().try_for_each(|note| self.footnote("note", note))?;
        diagnostic.help.iter().try_for_each(|help| self.footnote("help", help))?;
        writeln!(self.out)
    }

    /// The weakest come first, since those are the ones to look at.
    fn grounds(&mut self, grounds: &[Ground]) -> io::Result<()> {
        let mut grounds: Vec<_> = grounds.iter().collect();
        grounds.sort_by_key(|ground| Reverse(ground.basis));
        for Ground { check, basis, span, reason } in grounds.iter().take(MAX_GROUNDS) {
            let (passed, place) = (self.palette.paint("passed", Color::Green), self.outcome.place(*span));
            writeln!(self.out, "{passed} {} ({}): {} ({place})", check.name(), basis.name(), words(reason))?;
        }
        if let Some(hidden @ 1..) = grounds.len().checked_sub(MAX_GROUNDS) {
            writeln!(self.out, "… and {hidden} more passed, which `aura check --format json` lists")?;
        }
        Ok(())
    }

    fn footnote(&mut self, kind: &str, text: &str) -> io::Result<()> {
        writeln!(self.out, "   = {}: {}", self.palette.paint(kind, Color::Cyan), words(text))
    }

    fn property(&mut self, property: &PropertyReport, trace: Option<&Path>) -> io::Result<()> {
        let (color, remark) = match property.verdict {
            ProofVerdict::Proved => (Color::Green, None),
            ProofVerdict::Violated => (Color::Red, Some("this claim is false")),
            ProofVerdict::Unknown => (Color::Yellow, Some("this claim is neither proved nor refuted")),
        };
        let verdict = self.palette.paint(verdict_name(property.verdict), color);
        writeln!(self.out, "{verdict} {}: {}", words(&property.name), words(&property.summary))?;
        if let Some(remark) = remark {
            let label = Label { span: property.span, text: remark.to_owned() };
            snippet::write(self.out, self.outcome, &[&label], color, self.palette)?;
        }
        property.story.iter().try_for_each(|story| self.story(story))?;
        if !property.path.is_empty() {
            self.footnote("path", &property.path.join(" -> "))?;
        }
        property.advice.iter().try_for_each(|advice| self.footnote("help", advice))?;
        trace.iter().try_for_each(|trace| self.footnote("trace", &trace.display().to_string()))?;
        if remark.is_some() || property.story.is_some() {
            writeln!(self.out)?;
        }
        Ok(())
    }

    /// Numbered steps, each with the places that let it happen unless an earlier step has shown them.
    fn story(&mut self, story: &Story) -> io::Result<()> {
        let mut shown = HashSet::new();
        for (step, number) in told(story).zip(1..) {
            writeln!(self.out, "{number:>4}. {}", words(&step.text))?;
            for label in step.spans.iter().filter(|label| shown.insert(*label)) {
                let place = self.palette.paint(self.outcome.place(label.span), Color::Blue);
                let source = self.outcome.sources.one_line(label.span);
                writeln!(self.out, "        {place}: {}", words(&label.text))?;
                writeln!(self.out, "          │ {}", shortened(&source, 120))?;
            }
        }
        writeln!(self.out, "      {}", words(&story.conclusion))
    }
}
