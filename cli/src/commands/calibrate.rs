//! `aura calibrate`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura calibrate`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura calibrate` is not built yet")
}
