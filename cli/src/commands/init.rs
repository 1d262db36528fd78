//! `aura init`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura init`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura init` is not built yet")
}
