//! `aura import gebra`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use aura_driver::files;
use aura_driver::status::Status;
use aura_import::workflow::{self, gebra};

use crate::terminal::remark;

/// The arguments of `aura import gebra`.
#[derive(clap::Args)]
pub struct Args {
    /// The document, in YAML or JSON. The policy is named after it.
    file: PathBuf,
}

/// Prints the policy on standard output, and what did not carry over on standard error.
pub fn run(args: &Args) -> Result<Status> {
    let import = || -> Result<_> {
        let name = args.file.file_stem().unwrap_or_default().to_string_lossy();
        let graph = gebra::read(&name, &files::read_text(&args.file)?)?;
        Ok((workflow::policy(&graph)?, graph.notes))
    };
    let (policy, notes) = import().with_context(|| format!("cannot import `{}`", args.file.display()))?;
    notes.iter().for_each(|note| remark(&format!("note: {note}")));
    std::io::stdout().write_all(policy.as_bytes())?;
    Ok(Status::Passed)
}
