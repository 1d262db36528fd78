//! `aura test`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura test`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura test` is not built yet")
}
