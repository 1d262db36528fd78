//! `aura fix`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura fix`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura fix` is not built yet")
}
