//! `aura diff`.

mod since;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use aura_driver::outcome::{LazyContract, Outcome};
use aura_driver::status::Status;
use aura_driver::{files, revision};
use aura_ir::Policy;
use aura_verify::diff::{self, Diff, Leniency, Relation, Version};

use super::Format;
use crate::report;
use crate::report::traces::TraceFolder;
use crate::terminal::{Palette, write_json};

/// The arguments of `aura diff`.
#[derive(clap::Args)]
#[command(override_usage = "aura diff [OPTIONS] <OLD> <NEW>\n       aura diff [OPTIONS] --since <REF> [PATH]...")]
pub struct Args {
    /// The version in force and the one that is to replace it, each a policy or a contract. With `--since`, policies or
    /// folders to search for them [default: .]
    #[arg(value_name = "PATH", required_unless_present = "since")]
    paths: Vec<PathBuf>,
    /// Compare each policy with what it was in this git commit. One that was deleted fails too.
    #[arg(long, value_name = "REF", conflicts_with = "traces")]
    since: Option<String>,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write DIR/widened.jsonl and DIR/narrowed.jsonl, for each direction in which the versions differ.
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
}

/// Compares the versions and reports on standard output.
pub fn run(args: &Args) -> Result<Status> {
    let diff = match (&args.since, args.paths.as_slice()) {
        (Some(reference), paths) => return since::run(reference, paths, args.format),
        (None, [old, new]) => compare(&load(old)?, &load(new)?)?,
        (None, _) => bail!("give two versions, the old and the new, or `--since REF`"),
    };
    let traces = args.traces.as_deref().map(|folder| save(folder, &diff)).transpose()?.unwrap_or_default();

    let mut out = BufWriter::new(std::io::stdout().lock());
    match args.format {
        Format::Text => report::diff::write(&mut out, &diff, &traces, Palette::of(&std::io::stdout()))?,
        Format::Json => write_json(&mut out, &report::diff::json(&diff, &traces))?,
    }
    out.flush()?;

    Ok(if report::diff::needs_review(&diff) || matches!(diff.widened, Leniency::Shown(_)) {
        Status::Failed
    } else if diff.relation() == Relation::Unknown {
        Status::Unknown
    } else {
        Status::Passed
    })
}

/// A policy that compiles, from its own file or from a contract.
pub fn load(path: &Path) -> Result<Outcome> {
    if !files::has_extension(path, "aura") {
        let rebuild = || revision::rebuilt(path, &files::read(path)?);
        return rebuild().with_context(|| format!("cannot use `{}`", path.display()));
    }
    let outcome = Outcome::compiled(path)?;
    compiled(&outcome)?;
    Ok(outcome)
}

/// The policy. If there is none, the errors go to standard error.
pub fn compiled(outcome: &Outcome) -> Result<&Policy, Status> {
    outcome.policy.as_ref().ok_or_else(|| {
        report::text::complain(outcome);
        Status::Failed
    })
}

/// How the new version differs from the old.
pub fn compare(old: &Outcome, new: &Outcome) -> Result<Diff> {
    let versions = [(compiled(old)?, &old.sources), (compiled(new)?, &new.sources)];
    let contracts = versions.map(|(policy, sources)| LazyContract::new(policy, sources));
    let version = |at: usize| Version { policy: versions[at].0, sources: versions[at].1, enforcer: &contracts[at] };
    Ok(diff::diff(version(0), version(1)))
}

/// Whether two versions have the very same sources.
pub fn is_unchanged(old: &Outcome, new: &Outcome) -> bool {
    old.sources.to_sources() == new.sources.to_sources()
}

/// Writes the trace of each direction that has one, and removes what an earlier run left for the others.
fn save(folder: &Path, diff: &Diff) -> Result<[Option<PathBuf>; 2]> {
    let mut traces = TraceFolder::create(folder)?;
    let mut save = |name: &str, leniency: &Leniency| match leniency {
        Leniency::Shown(story) => traces.write(name, story).map(Some),
        _ => traces.remove(name).map(|()| None),
    };
    Ok([save("widened", &diff.widened)?, save("narrowed", &diff.narrowed)?])
}
