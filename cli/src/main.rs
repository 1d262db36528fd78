//! The `aura` command: checks and builds policies, and runs the contracts that they become.

mod commands;
mod files;
mod outcome;
mod player;
mod report;
mod status;
mod terminal;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use aura_sidecar::commands::report_failure;
use clap::Parser;

use crate::commands::Command;
use crate::status::Status;

/// The compiler and the prover recurse over expressions. Only the pages that they touch take memory.
const STACK_BYTES: usize = 256 << 20;

/// Proves what a policy for an agent's tool calls guarantees, and enforces it on every call.
#[derive(Parser)]
#[command(name = "aura", version, after_help = status::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        // These may run on every tool call, so they start no thread that they do not need.
        command @ Command::Sidecar(_) => command.run(),
        command => with_deep_stack(|| command.run()),
    };
    outcome.unwrap_or_else(|error| {
        error.downcast_ref::<Status>().map_or_else(|| report_failure(&error), |&status| status.into())
    })
}

/// Runs `work` on a stack that fits the compiler and the prover.
fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        worker.join().map_err(|_| anyhow!("Aura stopped on a fault of its own, so there is no verdict"))?
    })
}
