//! `aura test`.

mod junit;
mod run;
mod slips;
mod text;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use aura_contract::{Decimal, time};
use aura_driver::product::Product;
use aura_driver::status::Status;
use aura_driver::suite::Finder;
use aura_driver::{discovery, files, trace};
use clap::ValueEnum;

use self::run::Run;
use crate::terminal::{Palette, write_json};

/// The arguments of `aura test`.
#[derive(clap::Args)]
pub struct Args {
    /// Policies, contracts, or folders to search for policies. The traces of NAME.aura are NAME.jsonl and NAME.*.jsonl,
    /// beside it or under `tests`. After one policy, traces or a folder of them take their place. [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail if a rule never decided anything.
    #[arg(long)]
    strict: bool,
    /// Count the rules of bundled packs too.
    #[arg(long)]
    packs: bool,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write a JUnit report to this file.
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// The time of a call that comes before any `at`: ISO 8601, or seconds since 1970 [default: the present]
    #[arg(long, value_name = "TIME", value_parser = trace::instant)]
    now: Option<Decimal>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
}

/// Tests each policy and reports on standard output.
pub fn run(args: &Args) -> Result<Status> {
    if let Some(path) = &args.junit {
        // In `--junit policy.aura`, a file name has been forgotten.
        ensure!(files::has_extension(path, "xml"), "the name of a JUnit report ends in `.xml`");
    }
    let (policies, traces) = select(&args.paths)?;
    let (now, palette) = (args.now.unwrap_or_else(time::now), Palette::of(&std::io::stdout()));
    let (mut out, mut runs) = (BufWriter::new(std::io::stdout().lock()), Vec::new());
    let mut finder = Finder::default();
    for policy in &policies {
        let run = Run::of(policy, &traces, &mut finder, now, args.packs);
        match args.format {
            Format::Text => text::write(&mut out, &run, palette)?,
            Format::Json => write_json(&mut out, &run)?,
            Format::Junit => {}
        }
        out.flush()?;
        runs.push(run);
    }
    let report = junit::report(&runs, args.strict).to_string()?;
    if let Some(path) = &args.junit {
        Product::Report.write(path, report.as_bytes())?;
    }
    let status = runs.iter().map(|run| run.status(args.strict)).max().unwrap_or(Status::Unknown);
    match args.format {
        Format::Text => text::write_summary(&mut out, &runs, status, palette)?,
        Format::Json => {}
        Format::Junit => out.write_all(report.as_bytes())?,
    }
    out.flush()?;
    Ok(status)
}

/// The policies, and the traces that were named in place of their own.
fn select(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let is_trace = |path: &PathBuf| files::has_extension(path, "jsonl");
    let (mut policies, mut traces) = (Vec::new(), Vec::new());
    for path in paths {
        let found = if is_trace(path) { Vec::new() } else { discovery::policies(path)? };
        if found.is_empty() {
            let listed = if is_trace(path) { vec![path.clone()] } else { files::entries(path)? };
            ensure!(listed.iter().any(is_trace), "there is no policy or trace in `{}`", path.display());
            traces.extend(listed.into_iter().filter(is_trace));
        }
        policies.extend(found);
    }
    if paths.is_empty() {
        policies = discovery::policies(Path::new(""))?;
        ensure!(!policies.is_empty(), "there is no policy in or under this folder: write one with `aura init`");
    } else if policies.is_empty() {
        policies.push(discovery::the_policy()?);
    }
    ensure!(traces.is_empty() || policies.len() == 1, "traces can be named for only one policy at a time");
    Ok((policies, traces))
}
