//! `aura import`.

mod gebra;
mod langgraph;
mod trace;

use anyhow::Result;
use aura_driver::status::Status;

/// The arguments of `aura import`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Print the policy of a gebra document, faults included.
    Gebra(gebra::Args),
    /// Print the policy of a LangGraph graph or an LCEL runnable, without running its nodes.
    Langgraph(langgraph::Args),
    /// Print an OpenAI, Anthropic or LangChain message log as a trace.
    Trace(trace::Args),
}

/// Imports from one source.
pub fn run(args: &Args) -> Result<Status> {
    match &args.source {
        Source::Gebra(args) => gebra::run(args),
        Source::Langgraph(args) => langgraph::run(args),
        Source::Trace(args) => trace::run(args),
    }
}
