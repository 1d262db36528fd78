//! `aura import langgraph`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura import langgraph`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura import langgraph` is not built yet")
}
