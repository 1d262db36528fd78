//! How two versions of a policy differ, for a reviewer and for a program.

use std::io::{self, Write};
use std::path::PathBuf;

use ariadne::Color;
use aura_verify::diff::{Change, Diff, Leniency, Relation};
use serde_json::{Value, json};

use super::told;
use crate::terminal::{Palette, printable, shortened};

/// Longer texts, such as a schema with a large enum, are cut.
const MAX_TEXT_LENGTH: usize = 1000;

/// Writes the changes, each direction, and last the relation. `traces` has the files of `widened` and `narrowed`.
pub fn write(out: &mut impl Write, diff: &Diff, traces: &[Option<PathBuf>; 2], palette: Palette) -> io::Result<()> {
    diff.changes.iter().try_for_each(|change| write_change(out, change, palette))?;
    if !diff.changes.is_empty() {
        writeln!(out)?;
    }
    let directions = [(&diff.widened, "more lenient"), (&diff.narrowed, "stricter")];
    for ((leniency, word), trace) in directions.into_iter().zip(traces) {
        match leniency {
            Leniency::Never => writeln!(out, "The new version is never {word}: that is proved.")?,
            Leniency::Unknown(reason) => writeln!(out, "The new version may be {word}: {}.", printable(reason))?,
            Leniency::Shown(story) => {
                writeln!(out, "The new version is {word} here:")?;
                for (step, number) in told(story).zip(1..) {
                    writeln!(out, "{number:>4}. {}", shortened(&step.text, MAX_TEXT_LENGTH))?;
                }
                writeln!(out, "      {}", printable(&story.conclusion))?;
            }
        }
        if let Some(trace) = trace {
            writeln!(out, "   = {}: {}", palette.paint("trace", Color::Cyan), printable(&trace.display().to_string()))?;
        }
    }
    writeln!(out, "\n{}", relation(diff, palette))
}

/// The relation, and whether there is more to it.
pub fn relation(diff: &Diff, palette: Palette) -> String {
    let color = match diff.relation() {
        Relation::Equivalent | Relation::Narrower => Color::Green,
        Relation::Wider | Relation::Incomparable => Color::Red,
        Relation::Unknown => Color::Yellow,
    };
    let remark = if needs_review(diff) { ", with changes that need review" } else { "" };
    format!("{}{remark}", palette.paint(diff.relation().name(), color))
}

/// Whether some change can do harm that verdicts do not show.
pub fn needs_review(diff: &Diff) -> bool {
    diff.changes.iter().any(|change| change.objection.is_some())
}

fn write_change(out: &mut impl Write, change: &Change, palette: Palette) -> io::Result<()> {
    writeln!(out, "{} {}", change.kind.name(), shortened(&change.subject, MAX_TEXT_LENGTH))?;
    if let Some(text) = change.new.as_ref().filter(|_| change.old == change.new) {
        writeln!(out, "    {}", shortened(text, MAX_TEXT_LENGTH))?;
        writeln!(out, "    (its text is the same, but something that it uses is not)")?;
    } else {
        for (sign, color, text) in [('-', Color::Red, &change.old), ('+', Color::Green, &change.new)] {
            if let Some(text) = text {
                writeln!(out, "  {}", palette.paint(format!("{sign} {}", shortened(text, MAX_TEXT_LENGTH)), color))?;
            }
        }
    }
    change
        .objection
        .iter()
        .try_for_each(|why| writeln!(out, "  {}: {why}", palette.paint("needs review", Color::Yellow)))
}

/// The same, as one object.
pub fn json(diff: &Diff, [widened, narrowed]: &[Option<PathBuf>; 2]) -> Value {
    let change = |Change { kind, subject, old, new, objection }: &Change| json!({ "kind": kind.name(), "subject": subject, "old": old, "new": new, "needs_review": objection });
    let direction = |leniency: &Leniency, trace: &Option<PathBuf>| match leniency {
        Leniency::Never => json!({ "verdict": "never" }),
        Leniency::Unknown(reason) => json!({ "verdict": "unknown", "reason": reason }),
        Leniency::Shown(story) => json!({
            "verdict": "shown",
            "story": Vec::from_iter(told(story).map(|step| &step.text).chain([&story.conclusion])),
            "trace": trace.as_ref().map(|trace| trace.display().to_string()),
        }),
    };
    json!({
        "relation": diff.relation().name(),
        "changes": Vec::from_iter(diff.changes.iter().map(change)),
        "widened": direction(&diff.widened, widened),
        "narrowed": direction(&diff.narrowed, narrowed),
    })
}
