//! `aura replay`.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::event::Mode;
use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::trace::Step;
use aura_contract::{Decimal, time};
use aura_driver::player::Player;
use aura_driver::status::Status;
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
    #[arg(long, value_name = "TIME", value_parser = instant)]
    now: Option<Decimal>,
    /// Audit: events get their verdicts, but enter the history as they really happened.
    #[arg(long)]
    observe: bool,
}

pub(super) fn instant(text: &str) -> Result<Decimal, &'static str> {
    let instant = time::parse(text).or_else(|| Decimal::parse(text).ok());
    instant.ok_or("expected a time such as 2026-03-01T09:00:00Z, or a number of seconds since 1970")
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
    let narrator = RefCell::new(Narrator::new(out, &name, style, mode)?);
    let tell = |line, step: &Step<'_>, decision| Ok(narrator.borrow_mut().tell(line, step, decision)?);
    let mut player = Player::new(contract, args.now.unwrap_or_else(time::now), mode, tell)?;

    let (mut input, mut bytes) = (BufReader::with_capacity(BUFFER_BYTES, input), Vec::new());
    let mut play_all = || -> Result<()> {
        let mut line = 0;
        loop {
            if input.buffer().is_empty() {
                // Whoever feeds a pipe may be waiting for these decisions.
                narrator.borrow_mut().out.flush()?;
            }
            let text = read_line(&mut input, &mut bytes).with_context(|| format!("line {}", line + 1))?;
            let Some(text) = text else { return Ok(()) };
            for text in text.trim_end().split('\r').map(str::trim) {
                line += 1;
                if !text.is_empty() {
                    player.play(line, &Step::parse(text).with_context(|| format!("line {line}"))?)?;
                }
            }
        }
    };
    play_all().and(player.finish()).with_context(|| format!("in `{name}`"))?;
    Ok(narrator.into_inner().finish()?)
}

/// The text up to the next line feed, less a BOM.
fn read_line<'a>(input: &mut impl BufRead, bytes: &'a mut Vec<u8>) -> Result<Option<&'a str>> {
    bytes.clear();
    if input.take(MAX_EVENT_BYTES as u64 + 1).read_until(b'\n', bytes)? == 0 {
        return Ok(None);
    }
    ensure!(bytes.len() <= MAX_EVENT_BYTES, "an event can have at most {} MB", MAX_EVENT_BYTES >> 20);
    let text = str::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8: save the file in that encoding"))?;
    Ok(Some(text.trim_start_matches('\u{feff}')))
}
