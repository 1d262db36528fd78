//! `aura replay`.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_contract::{Decimal, time};
use aura_driver::player::Player;
use aura_driver::status::Status;
use aura_driver::trace;
use aura_engine::Contract;
use aura_sidecar::source::ContractArgs;

use super::{Format, build};
use crate::report::decisions::{Narrator, Style};
use crate::terminal::{self, Palette};

const BUFFER_BYTES: usize = 64 << 10;

/// The arguments of `aura replay`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    /// Events as JSON Lines, each file in a fresh memory store. `-` is standard input.
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// How to report. `json` is one decision to a line.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The time of a call that comes before any `at`: ISO 8601, or seconds since 1970 [default: the present]
    #[arg(long, value_name = "TIME", value_parser = trace::instant)]
    now: Option<Decimal>,
    /// Audit: events get their verdicts, but enter the history as they really happened.
    #[arg(long)]
    observe: bool,
}

/// Decides every trace. One that cannot be read does not stop the others.
pub fn run(args: &Args) -> Result<Status> {
    let contract = build::source(&args.contract).open(|wasm| Ok(Contract::load(wasm)?))?;
    let mut status = Status::Passed;
    for path in &args.traces {
        status = status.max(match replay(args, contract.clone(), path) {
            Err(error) if error.downcast_ref::<io::Error>().is_none_or(|io| io.kind() != ErrorKind::BrokenPipe) => {
                terminal::complain(&error);
                Status::BadInput
            }
            outcome => outcome?,
        });
    }
    Ok(status)
}

fn replay(args: &Args, contract: Contract, path: &Path) -> Result<Status> {
    let (name, input): (String, Box<dyn Read>) = if path == "-" {
        ("standard input".into(), Box::new(io::stdin()))
    } else {
        let file = File::open(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        (path.display().to_string(), Box::new(file))
    };
    let style = match args.format {
        Format::Text => Style::Text(Palette::of(&io::stdout())),
        Format::Json => Style::Json { names_file: args.traces.len() > 1 },
    };
    let mode = if args.observe { Mode::Observe } else { Mode::Enforce };
    let out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let narrator = RefCell::new(Narrator::new(out, &name, style)?);
    let tell = |line, step: &Step<'_>, decision| Ok(narrator.borrow_mut().tell(line, step, decision)?);
    let mut player = Player::new(contract, args.now.unwrap_or_else(time::now), mode, tell)?;

    // Whoever feeds a pipe may be waiting for the decisions so far.
    let played =
        trace::each_step(input, |line, _, step| player.play(line, &step), || narrator.borrow_mut().out.flush());
    played.and(player.finish()).with_context(|| format!("in `{name}`"))?;
    Ok(narrator.into_inner().finish()?)
}
