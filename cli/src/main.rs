//! The `aura` command: checks and builds policies, and runs the contracts that they become.

mod commands;
mod diagram;
mod explanations;
mod report;
mod terminal;

use std::process::ExitCode;

use aura_driver::status::Status;
use aura_driver::{status, with_deep_stack};
use aura_sidecar::commands::report_failure;
use clap::Parser;

use crate::commands::Command;

/// Proves what a policy for an agent's tool calls guarantees, and enforces it on every call.
#[derive(Parser)]
#[command(name = "aura", version, after_help = status::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // For `prove`, the usual status of a mistyped option would say UNPROVED.
        Err(error) if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|name| name == "prove") => {
            _ = error.print();
            return ExitCode::FAILURE;
        }
        Err(error) => error.exit(),
    };
    let outcome = match cli.command {
        // These may run on every tool call, so they start no thread that they do not need.
        command @ Command::Sidecar(_) => command.run(),
        command => with_deep_stack(|| command.run()),
    };
    outcome.unwrap_or_else(|error| {
        error.downcast_ref::<Status>().map_or_else(|| report_failure(&error), |&status| status.into())
    })
}
