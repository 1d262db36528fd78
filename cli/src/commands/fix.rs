//! `aura fix`.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ariadne::Color;
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use aura_fix::{Fixed, Problem};
use serde_json::{Value, json};

use super::Format;
use crate::report;
use crate::terminal::{Palette, counted, printable, write_json};

/// The arguments of `aura fix`.
#[derive(clap::Args)]
pub struct Args {
    /// The policy. Only this file is changed, never one that it imports.
    file: PathBuf,
    /// Apply the patch. Without this it is only shown.
    #[arg(long)]
    write: bool,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Repairs what can be repaired. It passes if the patched policy has no finding and no violated property.
pub fn run(args: &Args) -> Result<ExitCode> {
    let path = &args.file;
    let read = || files::read(path).and_then(files::text).with_context(|| format!("cannot read `{}`", path.display()));
    let saved = read()?;
    let outcome = Outcome::compiled_text(path, saved.clone()).verified();
    if outcome.policy.is_none() {
        report::text::complain(&outcome);
        return Ok(Status::Failed.into());
    }
    let tests = aura_fix::own_tests(&outcome)?;
    let fixed = aura_fix::fix(outcome, &tests);
    let root = fixed.outcome.sources.get(0).filter(|_| !fixed.repaired.is_empty());
    let text = root.map_or(saved.clone(), |root| aura_fix::in_style_of(&saved, &root.text));
    let patch = aura_fix::unified_diff(&printable(&path.display().to_string()), &saved, &text);
    let is_written = args.write && text != saved;
    if is_written {
        ensure!(read()? == saved, "`{}` was edited meanwhile, so it is left as it is", path.display());
        files::write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write `{}`", path.display()))?;
    }

    let mut out = BufWriter::new(std::io::stdout().lock());
    match args.format {
        Format::Text => write(&mut out, &fixed, &patch, is_written)?,
        Format::Json => write_json(&mut out, &json(&fixed, &patch, is_written))?,
    }
    out.flush()?;
    Ok(fixed.outcome.status(true).into())
}

fn write(out: &mut impl Write, fixed: &Fixed, patch: &str, is_written: bool) -> std::io::Result<()> {
    let palette = Palette::of(&std::io::stdout());
    let name = |problem: &Problem| printable(problem.name.as_ref().unwrap_or(&problem.code)).into_owned();
    for (title, problems) in &fixed.repaired {
        let names: Vec<_> = problems.iter().map(name).collect();
        writeln!(out, "{} {}: {}", palette.paint("repaired", Color::Green), names.join(", "), printable(title))?;
    }
    for (problem, reason) in &fixed.left {
        writeln!(out, "{} {}: {}", palette.paint("left", Color::Red), name(problem), printable(&problem.message))?;
        writeln!(out, "   = {}: {}", palette.paint("cause", Color::Cyan), printable(reason))?;
    }
    let repaired: usize = fixed.repaired.iter().map(|(_, problems)| problems.len()).sum();
    let advice = match () {
        () if is_written => "; the file is written",
        () if repaired > 0 => "; `--write` applies this patch",
        () => "",
    };
    let file = fixed.outcome.path.display().to_string();
    writeln!(
        out,
        "{}: {} repaired, {} left{advice}",
        printable(&file),
        counted(repaired, "problem"),
        fixed.left.len()
    )?;
    // A pipe gets the very bytes, so that `patch` can apply them.
    if !std::io::stdout().is_terminal() {
        return write!(out, "{patch}");
    }
    patch.lines().try_for_each(|line| match (line.chars().next(), printable(&line.replace('\t', "  "))) {
        (Some('+'), line) => writeln!(out, "{}", palette.paint(line, Color::Green)),
        (Some('-'), line) => writeln!(out, "{}", palette.paint(line, Color::Red)),
        (_, line) => writeln!(out, "{line}"),
    })
}

fn json(fixed: &Fixed, patch: &str, is_written: bool) -> Value {
    let problem = |it: &Problem| json!({ "code": it.code, "property": it.name, "message": it.message });
    let repair = |(title, problems): &(String, Vec<Problem>)| json!({ "title": title, "problems": Vec::from_iter(problems.iter().map(problem)) });
    json!({
        "file": fixed.outcome.path.display().to_string(),
        "repairs": Vec::from_iter(fixed.repaired.iter().map(repair)),
        "left": Vec::from_iter(fixed.left.iter().map(|(it, cause)| json!({ "problem": problem(it), "cause": cause }))),
        "patch": patch,
        "written": is_written,
    })
}
