//! `aura completions` and `aura man`, which describe both programs.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use aura_driver::status::Status;
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

/// The arguments of `aura completions`.
#[derive(clap::Args)]
pub struct Args {
    /// The shell.
    shell: Shell,
    /// Complete `aura-sidecar` in place of `aura`.
    #[arg(long)]
    sidecar: bool,
}

/// The arguments of `aura man`.
#[derive(clap::Args)]
pub struct ManArgs {
    /// The folder for the pages of section 1. Pages of Aura's that are there already are replaced.
    folder: PathBuf,
}

/// Prints a shell's script.
pub fn run(args: &Args) -> Result<Status> {
    let mut command = if args.sidecar { sidecar() } else { crate::Cli::command() };
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::Passed)
}

/// Writes a page for each command of each program.
pub fn man(ManArgs { folder }: &ManArgs) -> Result<Status> {
    std::fs::create_dir_all(folder)
        .and_then(|()| {
            [crate::Cli::command(), sidecar()].into_iter().try_for_each(|it| clap_mangen::generate_to(it, folder))
        })
        .with_context(|| format!("cannot write to `{}`", folder.display()))?;
    Ok(Status::Passed)
}

fn sidecar() -> clap::Command {
    let command = aura_sidecar::commands::Command::augment_subcommands(clap::Command::new("aura-sidecar"));
    command.version(env!("CARGO_PKG_VERSION")).about("Enforces built Aura contracts on an agent's tool calls")
}
