//! `aura graph`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura graph`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura graph` is not built yet")
}
