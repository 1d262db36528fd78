//! The `aura-sidecar` command: Aura's enforcing commands, without the compiler or Z3.

use std::process::ExitCode;

use aura_sidecar::commands::{Command, report_failure};
use clap::Parser;

/// Enforces built Aura contracts on an agent's tool calls.
#[derive(Parser)]
#[command(name = "aura-sidecar", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run(None).unwrap_or_else(|error| report_failure(&error))
}
