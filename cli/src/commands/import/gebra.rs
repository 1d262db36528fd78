//! `aura import gebra`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura import gebra`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura import gebra` is not built yet")
}
