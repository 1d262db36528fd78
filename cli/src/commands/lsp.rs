//! `aura lsp`.

use std::process::{Command, ExitCode};

use anyhow::Result;

/// The arguments of `aura lsp`.
#[derive(clap::Args)]
pub struct Args {
    /// Speak on standard input and output, as it always does. Some editors pass this.
    #[arg(long)]
    stdio: bool,
    /// Prove one policy for a server.
    #[arg(long, hide = true)]
    worker: bool,
}

/// Serves one editor. As the protocol says, it fails if the editor leaves without asking it to shut down.
pub fn run(args: &Args) -> Result<ExitCode> {
    if args.worker {
        return aura_lsp::prove().map(|()| ExitCode::SUCCESS);
    }
    let program = std::env::current_exe()?;
    let was_shut_down = aura_lsp::serve(move || {
        let mut worker = Command::new(&program);
        worker.args(["lsp", "--worker"]);
        worker
    })?;
    Ok(if was_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
