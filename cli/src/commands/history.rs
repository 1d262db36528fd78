//! `aura history`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use aura_driver::outcome::Outcome;
use aura_driver::snapshots::{self, Shelf, Snapshot};
use aura_driver::status::Status;
use aura_driver::{discovery, files};
use aura_verify::diff::Diff;
use serde_json::{Value, json};

use super::{Format, diff};
use crate::report;
use crate::terminal::{self, Palette, printable, write_json};

/// Enough of a digest to tell it from all others.
const SHOWN_DIGITS: usize = 12;

/// The arguments of `aura history`.
#[derive(clap::Args)]
pub struct Args {
    /// A policy, or a contract that was built from it [default: the one policy in this folder]
    file: Option<PathBuf>,
    /// How to report. `json` is one version to a line.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Lists the versions, oldest first, and then the policy as it is now if that is not the last of them.
pub fn run(args: &Args) -> Result<Status> {
    let file = args.file.clone().map_or_else(discovery::the_policy, Ok)?;
    let (shelf, is_policy) = (Shelf::beside(&file), files::has_extension(&file, "aura"));
    let name = if is_policy { Ok(file.file_name().unwrap_or_default().to_string_lossy().into()) } else { root(&file) };
    let kept = shelf.list(&name.with_context(|| format!("cannot read `{}`", file.display()))?)?;
    anyhow::ensure!(!kept.is_empty(), "`{}` has no snapshot: keep one with `aura snapshot`", file.display());

    let (mut out, palette) = (std::io::stdout().lock(), Palette::of(&std::io::stdout()));
    let (mut status, mut previous) = (Status::Passed, None::<Outcome>);
    let now = (is_policy && file.exists()).then_some(None);
    for (position, snapshot) in kept.iter().map(Some).chain(now).enumerate() {
        let version = snapshot.map_or_else(|| Outcome::compiled(&file), |snapshot| shelf.compiled(snapshot));
        let version = version.and_then(|version| match version.policy {
            Some(_) => Ok(version),
            None => Err(anyhow!("a version of `{}` does not compile", file.display())),
        });
        let version = version.inspect_err(terminal::complain).inspect_err(|_| status = Status::BadInput).ok();
        let pair = previous.as_ref().zip(version.as_ref());
        if snapshot.is_none() && pair.is_some_and(|(old, new)| diff::is_unchanged(old, new)) {
            break;
        }
        let diff = pair.map(|(old, new)| diff::compare(old, new)).transpose()?;
        match args.format {
            Format::Text => writeln!(out, "{}", line(snapshot, diff.as_ref(), position == 0, palette))?,
            Format::Json => {
                let unsaved =
                    || json!({ "digest": null, "at": null, "name": null, "path": file.display().to_string() });
                let mut object = snapshot.map_or_else(unsaved, |snapshot| entry(&shelf, snapshot));
                let relation = diff.as_ref().map_or("unknown", |diff| diff.relation().name());
                object["relation"] = (position > 0).then_some(relation).into();
                object["needs_review"] = diff.as_ref().is_some_and(report::diff::needs_review).into();
                write_json(&mut out, &object)?;
            }
        }
        previous = version;
    }
    Ok(status)
}

/// A version, for a program.
pub fn entry(shelf: &Shelf, snapshot: &Snapshot) -> Value {
    let Snapshot { digest, at, name, .. } = snapshot;
    json!({ "digest": digest, "at": at, "name": name, "path": shelf.path(snapshot).display().to_string() })
}

fn line(snapshot: Option<&Snapshot>, diff: Option<&Diff>, is_first: bool, palette: Palette) -> String {
    let (digest, at) = snapshot.map_or(("working copy", ""), |it| (&it.digest[..SHOWN_DIGITS], &it.at));
    let without = || if is_first { "first" } else { "unknown" }.to_owned();
    let relation = diff.map_or_else(without, |diff| report::diff::relation(diff, palette));
    let name = snapshot.and_then(|it| it.name.as_ref()).map(|name| format!("  ({})", printable(name)));
    format!("{digest}  {:20}  {relation}{}", printable(at), name.unwrap_or_default())
}

fn root(contract: &Path) -> Result<String> {
    snapshots::root_name(&files::read(contract)?)
}
