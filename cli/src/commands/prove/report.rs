//! A goal's verdict, for a person and for a program.

use std::io::{self, Write};

use ariadne::Color;
use aura_driver::outcome::Outcome;
use aura_goals::{ClaimReport, GoalReport, ReadingReport, Status, Verdict};
use serde_json::{Value, json};

use crate::terminal::{Palette, printable, shortened};

const VACUOUS: &str = "it holds only because no such call can happen";
const AMBIGUOUS: &str = "it holds in some of its readings, and not in all";

/// The steps of a counterexample or witness in words, then what they show.
fn story(reading: &ReadingReport) -> Vec<&str> {
    let steps =
        reading.story.iter().flat_map(|story| story.steps.iter().map(|step| &step.text).chain([&story.conclusion]));
    steps.map(String::as_str).filter(|text| !text.is_empty()).collect()
}

/// Writes each claim with its properties, then the verdict.
pub fn write(
    out: &mut impl Write,
    goal: &GoalReport,
    outcome: &Outcome,
    explains: bool,
    palette: Palette,
) -> io::Result<()> {
    let paint = |status: Status| {
        let color = match status {
            Status::Proved => Color::Green,
            Status::Violated => Color::Red,
            Status::Unknown | Status::Unresolved => Color::Yellow,
        };
        palette.paint(status.name(), color)
    };
    for claim in &goal.claims {
        writeln!(out, "{}: {}", paint(claim.status()), printable(&claim.text))?;
        let mut remarks = Vec::new();
        for reading in &claim.readings {
            let is_told_apart = claim.is_ambiguous() || explains;
            let sense = if reading.is_witness { "  // has to have a counterexample" } else { "" };
            writeln!(out, "    {}{sense}", printable(&reading.property))?;
            if is_told_apart || reading.status != Status::Proved && reading.story.is_none() {
                writeln!(out, "      {}: {}", paint(reading.status), printable(&reading.summary))?;
            }
            if explains {
                explain(out, reading, outcome)?;
            }
            remarks.extend(reading.notes.iter().map(|note| ("note", note.as_str())));
        }
        remarks.sort_unstable();
        remarks.dedup();
        remarks.extend(
            claim.is_proposed.then_some(("proposed", "a model wrote this property; check that it says what you meant")),
        );
        remarks.extend(claim.is_vacuous().then_some(("vacuous", VACUOUS)));
        remarks.extend(claim.is_ambiguous().then_some(("ambiguous", AMBIGUOUS)));
        remarks.extend(claim.refusal.as_deref().map(|refusal| ("cause", refusal)));
        remarks.extend(claim.suggestion.as_deref().map(|suggestion| ("suggestion", suggestion)));
        for (kind, text) in remarks {
            writeln!(out, "    = {}: {}", palette.paint(kind, Color::Cyan), printable(text))?;
        }
    }
    let verdict = goal.verdict();
    let color = match verdict {
        Verdict::Proved => Color::Green,
        Verdict::Unproved => Color::Red,
        Verdict::Partial | Verdict::Unresolvable => Color::Yellow,
    };
    let caveats = [
        (ClaimReport::is_vacuous as fn(&ClaimReport) -> bool, " (vacuously)"),
        (|claim| claim.is_proposed, " (as a model read it)"),
    ];
    let caveats: String =
        caveats.iter().filter(|(applies, _)| goal.claims.iter().any(applies)).map(|(_, text)| *text).collect();
    let caveats = if verdict == Verdict::Proved { &caveats } else { "" };
    writeln!(out, "{}{caveats}: {}", palette.paint(verdict.name(), color), printable(&goal.goal))
}

fn explain(out: &mut impl Write, reading: &ReadingReport, outcome: &Outcome) -> io::Result<()> {
    for &span in &reading.grounds {
        writeln!(out, "      by {}: {}", outcome.place(span), shortened(&outcome.sources.one_line(span), 160))?;
    }
    if let Some((conclusion, steps)) = story(reading).split_last() {
        for (step, number) in steps.iter().zip(1..) {
            writeln!(out, "{number:>7}. {}", shortened(step, 1000))?;
        }
        writeln!(out, "         {}", shortened(conclusion, 1000))?;
    }
    if !reading.path.is_empty() {
        writeln!(out, "      path: {}", printable(&reading.path.join(" -> ")))?;
    }
    Ok(())
}

/// The same as one object.
pub fn json(goal: &GoalReport, outcome: &Outcome) -> Value {
    let reading = |reading: &ReadingReport| {
        let rule = |&span| {
            let place = outcome.place(span);
            json!({ "text": outcome.sources.one_line(span), "file": place.file, "line": place.line })
        };
        let steps = reading.story.iter().flat_map(|story| &story.steps);
        json!({
            "property": reading.property,
            "needs_counterexample": reading.is_witness,
            "verdict": reading.status.name(),
            "summary": reading.summary,
            "vacuous": reading.is_vacuous,
            "notes": reading.notes,
            "rules": Vec::from_iter(reading.grounds.iter().map(rule)),
            "story": story(reading),
            "trace": Vec::from_iter(steps.map(|step| step.step.to_json())),
            "path": reading.path,
        })
    };
    let claim = |claim: &ClaimReport| {
        let deciding = claim.readings.iter().find(|reading| reading.status == claim.status());
        json!({
            "text": claim.text,
            "verdict": claim.status().name(),
            "property": deciding.map(|reading| &reading.property),
            "vacuous": claim.is_vacuous(),
            "ambiguous": claim.is_ambiguous(),
            "proposed": claim.is_proposed,
            "cause": claim.refusal,
            "suggestion": claim.suggestion,
            "readings": Vec::from_iter(claim.readings.iter().map(reading)),
        })
    };
    json!({
        "goal": goal.goal,
        "verdict": goal.verdict().name(),
        "policy": outcome.path.display().to_string(),
        "claims": Vec::from_iter(goal.claims.iter().map(claim)),
    })
}
