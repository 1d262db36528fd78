//! `aura lsp`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// The arguments of `aura lsp`.
#[derive(clap::Args)]
pub struct Args {}

/// Refuses.
pub fn run(_: &Args) -> Result<ExitCode> {
    bail!("`aura lsp` is not built yet")
}
