//! `aura prove`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura prove`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura prove` is not built yet")
}
