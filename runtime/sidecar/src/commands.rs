//! The commands that enforce a contract or look after a store. They are all of `aura-sidecar`, and part of `aura`.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::source::Builder;
use crate::text::with_causes;
use crate::{approvals, hook, keys, ledger, probes, proxy, serve, session};

/// The exit status of a command that reached no verdict. A coding agent blocks the call on it.
pub const NO_VERDICT: u8 = 2;

/// What to do.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Enforce a contract in front of an MCP server.
    Proxy(Box<proxy::Args>),
    /// Serve the HTTP decision API and the console.
    Serve(Box<serve::Args>),
    /// List and answer the calls that wait for a person.
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Enforce a contract in a coding agent, through its hooks.
    #[command(subcommand)]
    Hook(Box<hook::Command>),
    /// Manage stored sessions.
    #[command(subcommand)]
    Session(session::Command),
    /// Verify, read, replay and prune the record of events.
    #[command(subcommand)]
    Ledger(ledger::Command),
    /// Run one probe as the sidecar would, and show its answer.
    Probe(probes::TrialArgs),
    /// Make a pair of keys for signing contracts.
    Keygen(keys::KeygenArgs),
}

impl Command {
    /// Runs it. With a `builder`, a `.aura` policy can stand for its contract.
    pub fn run(self, builder: Option<Builder>) -> Result<ExitCode> {
        survive_limits_on_file_size()?;
        match self {
            Self::Proxy(args) => proxy::run(*args, builder),
            Self::Serve(args) => serve::run(*args, builder),
            Self::Approvals(command) => approvals::run(command),
            Self::Hook(command) => hook::run(*command),
            Self::Session(command) => session::run(command, builder),
            Self::Ledger(command) => ledger::run(command, builder),
            Self::Probe(args) => probes::try_out(args, builder),
            Self::Keygen(args) => keys::generate(&args),
        }
    }
}

/// A write past `ulimit -f` then fails as on a full disk. Otherwise it ends the process, and an agent goes ahead when
/// its hook dies.
fn survive_limits_on_file_size() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _context = runtime.enter();
    // The handler outlasts both the stream and the runtime.
    signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
}

/// Tells the user why a command stopped, unless that was because its reader left.
pub fn report_failure(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<std::io::Error>().is_none_or(|io| io.kind() != ErrorKind::BrokenPipe) {
        _ = writeln!(std::io::stderr(), "error: {}", with_causes(error));
    }
    NO_VERDICT.into()
}
