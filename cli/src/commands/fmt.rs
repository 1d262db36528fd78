//! `aura fmt`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura fmt`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura fmt` is not built yet")
}
