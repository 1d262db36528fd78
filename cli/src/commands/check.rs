//! `aura check`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use aura_driver::discovery;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use clap::ValueEnum;

use crate::report::sarif::Log;
use crate::report::traces::TraceFolder;
use crate::report::{json, text};
use crate::terminal::{self, Palette, write_json};

/// The arguments of `aura check`.
#[derive(clap::Args)]
pub struct Args {
    /// The policies, each checked on its own, or folders to search for them.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Fail on warnings too.
    #[arg(long)]
    strict: bool,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write each counterexample and witness as DIR/<property>.jsonl. `aura test FILE DIR` plays them.
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

/// Checks each file and reports on standard output.
pub fn run(args: &Args) -> Result<Status> {
    let palette = Palette::of(&std::io::stdout());
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut folder = args.traces.as_deref().map(TraceFolder::create).transpose()?;
    let (mut status, mut log) = (Status::Passed, Log::default());
    for file in &policies(&args.files)? {
        match Outcome::of(file) {
            Ok(outcome) => {
                status = status.max(outcome.status(args.strict));
                let saved = folder.as_mut().map_or(Ok(Vec::new()), |folder| folder.save(&outcome));
                let traces = saved.inspect_err(terminal::complain).inspect_err(|_| status = Status::BadInput);
                let traces = traces.unwrap_or_default();
                match args.format {
                    Format::Text => text::write(&mut out, &outcome, &traces, palette)?,
                    Format::Json => write_json(&mut out, &json::report(&outcome, &traces))?,
                    Format::Sarif => log.add(&outcome),
                }
            }
            Err(error) => {
                status = Status::BadInput;
                terminal::complain(&error);
                match args.format {
                    Format::Text => {}
                    Format::Json => write_json(&mut out, &json::unreadable(file, &error))?,
                    Format::Sarif => log.add_failure(&error),
                }
            }
        }
        out.flush()?;
    }
    if args.format == Format::Sarif {
        write_json(&mut out, &log.finish())?;
    }
    out.flush()?;
    Ok(status)
}

fn policies(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in paths {
        let found = discovery::policies(path)?;
        ensure!(!found.is_empty(), "there is no policy in `{}`", path.display());
        all.extend(found);
    }
    Ok(all)
}
