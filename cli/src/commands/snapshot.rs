//! `aura snapshot`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura snapshot`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura snapshot` is not built yet")
}
