//! `aura history`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura history`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura history` is not built yet")
}
