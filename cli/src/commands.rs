//! The commands, one to a file.

mod build;
mod check;
mod diff;
mod inspect;
mod replay;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};

/// What to do.
#[derive(Subcommand)]
pub enum Command {
    /// Check types, run the built-in checks and prove every property.
    Check(check::Args),
    /// Check a policy, then write its contract.
    Build(build::Args),
    /// Prove whether a new version of a policy permits more or less than the old one.
    Diff(diff::Args),
    /// Show what a contract allows, and what was proved about it.
    Inspect(inspect::Args),
    /// Decide recorded events with the real contract.
    Replay(replay::Args),
    /// The commands that `aura-sidecar` has too.
    #[command(flatten)]
    Sidecar(aura_sidecar::commands::Command),
}

impl Command {
    /// Runs it.
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(args) => check::run(&args).map(Into::into),
            Self::Build(args) => build::run(&args).map(Into::into),
            Self::Diff(args) => diff::run(&args).map(Into::into),
            Self::Inspect(args) => inspect::run(&args).map(Into::into),
            Self::Replay(args) => replay::run(&args).map(Into::into),
            Self::Sidecar(command) => command.run(Some(build::in_memory)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}
