//! `aura import trace`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aura_driver::files;
use aura_driver::status::Status;
use aura_engine::Contract;
use aura_import::logs::Logs;
use aura_sidecar::serve::steps::is_text;
use aura_sidecar::source::ContractArgs;
use aura_sidecar::text::quoted_path;

use crate::commands::build;
use crate::terminal::{remark, write_json_text};

/// The arguments of `aura import trace`.
#[derive(clap::Args)]
pub struct Args {
    /// Message logs, as JSON or JSON Lines. `-` is standard input.
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Leave a result as text, even if it looks like JSON, where this contract or policy says `-> string`.
    #[arg(long, value_name = "CONTRACT")]
    contract: Option<PathBuf>,
}

/// Prints one trace of all the logs, or nothing if one of them cannot be read.
pub fn run(args: &Args) -> Result<Status> {
    let load = |contract| {
        build::source(&ContractArgs { contract, trust: Default::default() }).open(|wasm| Ok(Contract::load(wasm)?))
    };
    let contract = args.contract.clone().map(load).transpose()?;
    let mut logs = Logs::default();
    for path in &args.logs {
        if let Some(note) = read(&mut logs, path).with_context(|| format!("cannot import {}", quoted_path(path)))? {
            remark(&format!("note: {}: {note}", quoted_path(path)));
        }
    }
    let returns_text = |tool: &str| {
        let node = contract.as_ref().and_then(|it| it.manifest().nodes.get(it.route(tool)?.0.index()));
        node.is_some_and(|node| is_text(&node.signature.result))
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    logs.trace(&returns_text).iter().try_for_each(|line| write_json_text(&mut out, line))?;
    out.flush()?;
    Ok(Status::Passed)
}

fn read(logs: &mut Logs, path: &Path) -> Result<Option<String>> {
    let path = if path == "-" { Path::new("/dev/stdin") } else { path };
    logs.read(&path.file_stem().unwrap_or_default().to_string_lossy(), &files::read_text(path)?)
}
