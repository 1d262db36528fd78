//! `aura import langgraph`. Python describes the graph, with the extractor that the Python package also has.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use aura_contract::printing::quoted;
use aura_driver::files;
use aura_driver::status::Status;
use aura_import::workflow::{self, Graph};
use aura_sidecar::text::quoted_path;
use aura_sidecar::tokens::{ADMIN_VARIABLE, HARNESS_VARIABLE};

use crate::terminal::remark;

macro_rules! sources {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../runtime/python/aura/extract/", $name)))),*]
    };
}

/// It travels in the binary, so that the user's environment needs nothing of Aura's.
const EXTRACTOR: [(&str, &str); 10] = sources![
    "__init__.py",
    "chains.py",
    "edges.py",
    "facts.py",
    "graphs.py",
    "keys.py",
    "pauses.py",
    "program.py",
    "routes.py",
    "source.py"
];
const LAUNCHER: &str =
    "import sys; sys.path.append(sys.argv[1]); import aura_extract.program as p; p.main(*sys.argv[2:])";

/// The arguments of `aura import langgraph`.
#[derive(clap::Args)]
pub struct Args {
    /// A built or compiled StateGraph, or an LCEL runnable: `app.agent:graph` or `agent.py:graph`. The module is
    /// imported, so its top level runs.
    #[arg(value_name = "MODULE:GRAPH", required_unless_present = "document")]
    target: Option<String>,
    /// What nodes read, write and do [default: MODULE.facts.toml beside the module, if there is one]
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// The policy's name [default: the module's]
    #[arg(long)]
    name: Option<String>,
    /// The Python that has the graph's dependencies.
    #[arg(long, value_name = "PATH", env = "AURA_PYTHON", default_value = "python3")]
    python: PathBuf,
    /// Print the policy of a graph that `aura.extract.describe` has described.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "facts"], hide = true)]
    document: Option<PathBuf>,
}

/// Prints the policy on standard output, and what could not be seen on standard error.
pub fn run(args: &Args) -> Result<Status> {
    let document = match (&args.target, &args.document) {
        (_, Some(document)) => files::read(document)?,
        (target, None) => describe(args, target.as_deref().unwrap_or_default())?,
    };
    let mut graph: Graph = serde_json::from_slice(&document).context("the description of the graph cannot be read")?;
    graph.name = args.name.clone().unwrap_or(graph.name);
    let policy = workflow::policy(&graph)?;
    graph.notes.iter().for_each(|note| remark(&format!("note: {note}")));
    for node in &graph.nodes {
        node.notes.iter().for_each(|note| remark(&format!("note: {}: {note}", quoted(&node.name))));
    }
    std::io::stdout().write_all(policy.as_bytes())?;
    Ok(Status::Passed)
}

fn describe(args: &Args, target: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (package, document) = (folder.path().join("aura_extract"), folder.path().join("graph.json"));
    std::fs::create_dir(&package)?;
    EXTRACTOR.iter().try_for_each(|(name, text)| std::fs::write(package.join(name), text))?;
    let mut python = Command::new(&args.python);
    python.args(["-c", LAUNCHER]).arg(folder.path()).arg(target).arg(&document).args(&args.facts);
    // Whatever the module prints must stay out of the policy.
    python.env_remove(HARNESS_VARIABLE).env_remove(ADMIN_VARIABLE).stdin(Stdio::null()).stdout(std::io::stderr());
    let status = python
        .status()
        .with_context(|| format!("cannot run {}: name a Python with `--python`", quoted_path(&args.python)))?;
    ensure!(status.success() && document.exists(), "cannot import {}", quoted(target));
    Ok(files::read(&document)?)
}
