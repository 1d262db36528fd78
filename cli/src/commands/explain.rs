//! `aura explain`.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use ariadne::Color;
use aura_contract::printing::quoted;
use aura_driver::status::Status;

use super::Format;
use crate::explanations::{self, Explanation, File};
use crate::terminal::{Palette, write_json};

/// How like a code a word has to be for that code to be suggested.
const MIN_SIMILARITY: f64 = 0.8;

/// The arguments of `aura explain`.
#[derive(clap::Args)]
pub struct Args {
    /// A diagnostic's code, a check, or a rule that every policy has, such as `unguarded_sink` [default: list them all]
    code: Option<String>,
    /// How to report. `json` is one explanation to a line.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Prints one explanation, or lists them all.
pub fn run(args: &Args) -> Result<Status> {
    let chosen = args.code.as_deref().map_or_else(|| Ok(explanations::all().iter().collect()), find)?;
    let (mut out, palette) = (BufWriter::new(io::stdout().lock()), Palette::of(&io::stdout()));
    let mut kind = "";
    for explanation in chosen {
        match (args.format, &args.code) {
            (Format::Json, _) => write_json(&mut out, explanation)?,
            (Format::Text, Some(_)) => {
                out.write_all(if kind.is_empty() { b"" } else { b"\n" })?;
                write(&mut out, explanation, palette)?;
            }
            (Format::Text, None) => {
                if kind != explanation.kind {
                    let gap = if kind.is_empty() { "" } else { "\n" };
                    writeln!(out, "{gap}{}", palette.paint(explanation.kind, Color::Cyan))?;
                }
                writeln!(out, "  {:23}{}", explanation.code, explanation.summary)?;
            }
        }
        kind = explanation.kind;
    }
    out.flush()?;
    Ok(Status::Passed)
}

/// The explanations of a code, as it is typed or copied from a report. A compile error and a denial can share one.
fn find(typed: &str) -> Result<Vec<&'static Explanation>> {
    let code = typed.rsplit('[').next().unwrap_or(typed).trim_matches(|char: char| !char.is_alphanumeric());
    let code = code.to_lowercase().replace(['-', ' '], "_");
    let found: Vec<_> = explanations::all().iter().filter(|explanation| explanation.code == code).collect();
    if found.is_empty() {
        let scored = explanations::all().iter().map(|it| (strsim::jaro_winkler(&code, it.code), it.code));
        let closest =
            scored.filter(|(score, _)| *score >= MIN_SIMILARITY).max_by(|one, other| one.0.total_cmp(&other.0));
        let help =
            closest.map_or("`aura explain` lists them all".to_owned(), |(_, code)| format!("did you mean `{code}`?"));
        bail!("there is no code {}: {help}", quoted(typed));
    }
    Ok(found)
}

fn write(out: &mut impl Write, explanation: &Explanation, palette: Palette) -> io::Result<()> {
    let Explanation { code, kind, summary, details, example, corrected } = explanation;
    writeln!(out, "{} ({})\n\n{summary}", palette.paint(code, Color::Cyan), kind.to_lowercase())?;
    if !details.is_empty() {
        writeln!(out, "\n{details}")?;
    }
    writeln!(out, "\n{}", palette.paint("Example:", Color::Red))?;
    example.iter().try_for_each(|file| write_file(out, file, example.len() > 1))?;
    writeln!(out, "\n{}", palette.paint("Corrected:", Color::Green))?;
    let mut changed = corrected.iter().filter(|file| !example.contains(file));
    changed.try_for_each(|file| write_file(out, file, corrected.len() > 1))
}

fn write_file(out: &mut impl Write, file: &File, is_named: bool) -> io::Result<()> {
    writeln!(out)?;
    if is_named {
        writeln!(out, "  {}", file.name)?;
    }
    file.text.lines().try_for_each(|line| writeln!(out, "{}", format!("    {line}").trim_end()))
}
