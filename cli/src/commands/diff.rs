//! `aura diff`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::{sections, signing};
use aura_driver::files;
use aura_driver::outcome::{LazyContract, Outcome};
use aura_driver::status::Status;
use aura_ir::{Policy, SourceFiles};
use aura_verify::diff::{self, Diff, Leniency, Relation, Version};

use super::Format;
use crate::report;
use crate::report::traces::TraceFolder;
use crate::terminal::{Palette, write_json};

/// The arguments of `aura diff`.
#[derive(clap::Args)]
pub struct Args {
    /// The version in force: a policy or a contract.
    old: PathBuf,
    /// The version that is to replace it.
    new: PathBuf,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write DIR/widened.jsonl and DIR/narrowed.jsonl, for each direction in which the versions differ.
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
}

/// Compares the versions and reports on standard output.
pub fn run(args: &Args) -> Result<Status> {
    let versions = [load(&args.old)?, load(&args.new)?];
    let contracts = versions.each_ref().map(|(policy, sources)| LazyContract::new(policy, sources));
    let version = |at: usize| Version { policy: &versions[at].0, sources: &versions[at].1, enforcer: &contracts[at] };
    let diff = diff::diff(version(0), version(1));
    let traces = args.traces.as_deref().map(|folder| save(folder, &diff)).transpose()?.unwrap_or_default();

    let mut out = BufWriter::new(std::io::stdout().lock());
    match args.format {
        Format::Text => report::diff::write(&mut out, &diff, &traces, Palette::of(&std::io::stdout()))?,
        Format::Json => write_json(&mut out, &report::diff::json(&diff, &traces))?,
    }
    out.flush()?;

    let has_objection = diff.changes.iter().any(|change| change.objection.is_some());
    Ok(if has_objection || matches!(diff.widened, Leniency::Shown(_)) {
        Status::Failed
    } else if diff.relation() == Relation::Unknown {
        Status::Unknown
    } else {
        Status::Passed
    })
}

fn load(path: &Path) -> Result<(Policy, SourceFiles)> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aura")) {
        return rebuilt(path).with_context(|| format!("cannot compare `{}`", path.display()));
    }
    let outcome = Outcome::compiled(path)?;
    if outcome.policy.is_none() {
        let stderr = std::io::stderr();
        _ = report::text::write(&mut BufWriter::new(stderr.lock()), &outcome, &[], Palette::of(&stderr));
    }
    Ok((outcome.policy.ok_or(Status::Failed)?, outcome.sources))
}

/// The policy that a contract carries. Sources that do not give that very contract would vouch for other code.
fn rebuilt(path: &Path) -> Result<(Policy, SourceFiles)> {
    let file = files::read(path)?;
    let (_, wasm) = signing::verify(&file)?;
    let (manifest, sources) = (sections::manifest(wasm)?, sections::sources(wasm)?);
    let (root, _) = sources.files.first().context("the contract carries no sources")?;
    let compilation = aura_compiler::compile(root, &sources);
    let policy = compilation.policy.context("the sources that the contract carries do not compile")?;
    ensure!(
        aura_codegen::emit(&policy, &compilation.sources, manifest.assurance) == wasm,
        "the sources that the contract carries do not reproduce it: it was altered, or built by another version of Aura"
    );
    Ok((policy, compilation.sources))
}

/// Writes the trace of each direction that has one, and removes what an earlier run left for the others.
fn save(folder: &Path, diff: &Diff) -> Result<[Option<PathBuf>; 2]> {
    let mut traces = TraceFolder::create(folder)?;
    let mut save = |name: &str, leniency: &Leniency| {
        if let Leniency::Shown(story) = leniency {
            return traces.write(name, story).map(Some);
        }
        let stale = folder.join(name).with_extension("jsonl");
        if stale.exists() {
            std::fs::remove_file(&stale).with_context(|| format!("cannot remove `{}`", stale.display()))?;
        }
        Ok(None)
    };
    Ok([save("widened", &diff.widened)?, save("narrowed", &diff.narrowed)?])
}
