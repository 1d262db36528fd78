//! The commands, one to a file.

mod build;
mod calibrate;
mod check;
mod completions;
mod diff;
mod explain;
mod fix;
mod fmt;
mod graph;
mod history;
mod import;
mod init;
mod inspect;
mod lsp;
mod prove;
mod replay;
mod snapshot;
mod test;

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
    /// Write a safe starting policy and its test.
    Init(init::Args),
    /// Give policies the one layout, keeping their comments.
    Fmt(fmt::Args),
    /// Run a policy's traces, and report the rules that never decided anything.
    Test(test::Args),
    /// Decide a goal that is written in English.
    Prove(prove::Args),
    /// Repair findings and violated properties, and show the patch.
    Fix(fix::Args),
    /// Explain a diagnostic, with an example.
    Explain(explain::Args),
    /// Draw flows, labels and counterexamples.
    Graph(graph::Args),
    /// Keep this version of a contract under its digest.
    Snapshot(snapshot::Args),
    /// List the versions that were kept, and how each relates to the one before.
    History(history::Args),
    /// Turn a workflow into a policy, or a message log into a trace.
    Import(import::Args),
    /// Find the score below which a person should be asked.
    Calibrate(calibrate::Args),
    /// Run the language server on standard input and output.
    Lsp(lsp::Args),
    /// Print the script that completes commands in a shell.
    Completions(completions::Args),
    /// Write the man pages.
    Man(completions::ManArgs),
    /// The commands that `aura-sidecar` has too.
    #[command(flatten)]
    Sidecar(aura_sidecar::commands::Command),
}

impl Command {
    /// Runs it.
    pub fn run(self) -> Result<ExitCode> {
        let status = match self {
            Self::Check(args) => check::run(&args),
            Self::Build(args) => build::run(&args),
            Self::Diff(args) => diff::run(&args),
            Self::Inspect(args) => inspect::run(&args),
            Self::Replay(args) => replay::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Fmt(args) => fmt::run(&args),
            Self::Test(args) => test::run(&args),
            Self::Prove(args) => return prove::run(&args),
            Self::Fix(args) => return fix::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Graph(args) => graph::run(&args),
            Self::Snapshot(args) => snapshot::run(&args),
            Self::History(args) => history::run(&args),
            Self::Import(args) => import::run(&args),
            Self::Calibrate(args) => calibrate::run(&args),
            Self::Lsp(args) => return lsp::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::Man(args) => completions::man(&args),
            Self::Sidecar(command) => return command.run(Some(build::in_memory)),
        };
        status.map(Into::into)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}
