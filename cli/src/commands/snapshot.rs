//! `aura snapshot`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use aura_driver::snapshots::Shelf;
use aura_driver::status::Status;
use aura_driver::{discovery, files, revision};

use super::{Format, build};
use crate::terminal::{remark, write_json};

/// The arguments of `aura snapshot`.
#[derive(clap::Args)]
pub struct Args {
    /// A policy, which is checked and built first, or a contract [default: the one policy in this folder]
    file: Option<PathBuf>,
    /// What to call this version, in `aura history` and `aura prove --at`.
    #[arg(long)]
    name: Option<String>,
    /// How to report. `text` is the digest alone.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Keeps the contract in `.aura/snapshots` beside the file, and prints its digest.
pub fn run(args: &Args) -> Result<Status> {
    let file = args.file.clone().map_or_else(discovery::the_policy, Ok)?;
    let wasm = if files::has_extension(&file, "aura") {
        build::in_memory(&file)?
    } else {
        let read = || {
            let wasm = files::read(&file)?;
            revision::rebuilt(&file, &wasm).map(|_| wasm)
        };
        read().with_context(|| format!("cannot keep `{}`", file.display()))?
    };
    let shelf = Shelf::beside(&file);
    let (snapshot, is_new) = shelf.keep(&wasm, args.name.as_deref())?;
    let (mut out, path) = (std::io::stdout().lock(), shelf.path(&snapshot).display().to_string());
    match args.format {
        Format::Text => writeln!(out, "{}", snapshot.digest)?,
        Format::Json => write_json(&mut out, &super::history::entry(&shelf, &snapshot))?,
    }
    remark(&format!("{} {path}", if is_new { "kept" } else { "unchanged since" }));
    Ok(Status::Passed)
}
