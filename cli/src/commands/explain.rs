//! `aura explain`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura explain`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura explain` is not built yet")
}
