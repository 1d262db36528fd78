//! `aura import trace`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura import trace`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura import trace` is not built yet")
}
