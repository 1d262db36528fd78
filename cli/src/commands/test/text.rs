//! The outcome of tests, for a person.

use std::collections::HashSet;
use std::io::{self, Write};

use ariadne::Color;
use aura_driver::status::Status;

use super::run::Run;
use crate::terminal::{Palette, counted, printable, shortened};

const MAX_LINE_LENGTH: usize = 160;

/// Writes one policy's traces, and its rules that never decided anything.
pub fn write(out: &mut impl Write, run: &Run, palette: Palette) -> io::Result<()> {
    writeln!(out, "{}", printable(&run.file))?;
    let no_verdict = || palette.paint("error ", Color::Red);
    run.error.iter().try_for_each(|error| writeln!(out, "  {}  {}", no_verdict(), printable(error)))?;
    for case in &run.traces {
        let (file, total) = (printable(&case.file), counted(case.expectations, "expectation"));
        match (&case.error, case.failures.len()) {
            (Some(error), _) => writeln!(out, "  {}  {file}: {}", no_verdict(), printable(error))?,
            (None, 0) => writeln!(out, "  {}  {file} ({total})", palette.paint("ok    ", Color::Green))?,
            (None, unmet) => writeln!(out, "  {}  {file} ({unmet} of {total})", palette.paint("failed", Color::Red))?,
        }
        for failure in &case.failures {
            writeln!(out, "    {}", printable(&case.headline(failure)))?;
            failure.message.lines().try_for_each(|line| writeln!(out, "      {}", shortened(line, MAX_LINE_LENGTH)))?;
        }
    }
    for file in &run.skipped {
        let label = palette.paint("skip  ", Color::Yellow);
        writeln!(out, "  {label}  {}: its name starts with that of no policy", printable(file))?;
    }
    if !run.unused_rules.is_empty() {
        let label = palette.paint("unused", Color::Yellow);
        writeln!(
            out,
            "  {label}  {} of {} never decided anything",
            run.unused_rules.len(),
            counted(run.rules, "rule")
        )?;
    }
    run.unused_rules.iter().try_for_each(|rule| writeln!(out, "    {}", shortened(&rule.headline(), MAX_LINE_LENGTH)))
}

/// Writes the last line.
pub fn write_summary(out: &mut impl Write, runs: &[Run], status: Status, palette: Palette) -> io::Result<()> {
    let cases = || runs.iter().flat_map(|run| &run.traces);
    let passed = cases().filter(|case| case.error.is_none() && case.failures.is_empty()).count();
    let mut parts = vec![format!("{passed} of {} passed", counted(cases().count(), "trace"))];
    let (rules, unused) = runs.iter().fold((0, 0), |sum, run| (sum.0 + run.rules, sum.1 + run.unused_rules.len()));
    parts.extend((rules > 0).then(|| format!("{} of {} decided something", rules - unused, counted(rules, "rule"))));
    let skipped: HashSet<_> = runs.iter().flat_map(|run| &run.skipped).collect();
    parts.extend((!skipped.is_empty()).then(|| format!("{} skipped", counted(skipped.len(), "trace"))));
    let untested = runs.iter().filter(|run| run.error.is_some()).count();
    parts.extend((untested > 0).then(|| format!("{} not tested", counted(untested, "file"))));
    let (word, color) = match status {
        Status::Passed => ("ok", Color::Green),
        Status::Failed => ("failed", Color::Red),
        Status::Unknown | Status::BadInput => ("no verdict", Color::Yellow),
    };
    writeln!(out, "\n{}: {}", palette.paint(word, color), parts.join("; "))
}
