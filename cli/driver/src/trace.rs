//! Reads a trace, as a stream or whole.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::trace::Step;
use aura_contract::{Decimal, json, time};

use crate::files;

const BUFFER_BYTES: usize = 64 << 10;
/// The years 2004 to 2096, in seconds since 1970.
const PRESENT: std::ops::Range<i128> = 1_100_000_000..4_000_000_000;

/// A trace, read whole.
pub struct Trace {
    /// Its file.
    pub path: PathBuf,
    /// Each step, after the number of its line.
    pub steps: Vec<(usize, Step<'static>)>,
}

impl Trace {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let text = files::read_text(path).with_context(|| format!("cannot read `{name}`"))?;
        Self::parse(path, &text).with_context(|| format!("in `{name}`"))
    }

    /// Reads a file's text.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut steps = Vec::new();
        let keep = |line, _: &str, step: Step<'_>| {
            steps.push((line, step.into_owned()));
            Ok(())
        };
        each_step(text.as_bytes(), keep, || Ok(()))?;
        Ok(Self { path: path.to_owned(), steps })
    }
}

/// Gives `visit` each step, after the number and the text of its line. `pause` is called before a wait for more input.
pub fn each_step(
    input: impl Read,
    mut visit: impl FnMut(usize, &str, Step<'_>) -> Result<()>,
    mut pause: impl FnMut() -> io::Result<()>,
) -> Result<()> {
    let (mut input, mut bytes) = (BufReader::with_capacity(BUFFER_BYTES, input), Vec::new());
    let (mut line, mut has_time) = (0, false);
    loop {
        if input.buffer().is_empty() {
            pause()?;
        }
        let text = read_line(&mut input, &mut bytes).with_context(|| format!("line {}", line + 1))?;
        let Some(text) = text else { return Ok(()) };
        for text in text.trim_end().split('\r').map(|text| text.trim_start_matches('\u{feff}').trim()) {
            line += 1;
            if !text.is_empty() {
                let step = parse_step(text, has_time).with_context(|| format!("line {line}"))?;
                has_time |= step.at.is_some();
                visit(line, text, step)?;
            }
        }
    }
}

/// A time as `--now` takes it.
pub fn instant(text: &str) -> Result<Decimal> {
    let instant = time::parse(text).or_else(|| Decimal::parse(text).ok());
    in_seconds(instant.context("expected a time such as 2026-03-01T09:00:00Z, or a number of seconds since 1970")?)
}

/// The text up to the next line feed.
fn read_line<'a>(input: &mut impl BufRead, bytes: &'a mut Vec<u8>) -> Result<Option<&'a str>> {
    bytes.clear();
    if input.take(MAX_EVENT_BYTES as u64 + 1).read_until(b'\n', bytes)? == 0 {
        return Ok(None);
    }
    ensure!(bytes.len() <= MAX_EVENT_BYTES, "an event can have at most {} MB", MAX_EVENT_BYTES >> 20);
    str::from_utf8(bytes).map(Some).map_err(|_| anyhow!("it is not UTF-8: save the file in that encoding"))
}

/// The first time of a trace shows its unit. A later one may lie as far ahead as its author likes.
fn parse_step(text: &str, has_time: bool) -> Result<Step<'_>> {
    ensure!(!text.starts_with('['), "it starts an array, and a trace has one event to a line, as `jq -c '.[]'` prints");
    ensure!(text != "{", "its event takes several lines, and a trace has one event to a line, as `jq -c .` prints");
    let step = Step::parse(text).map_err(|error| {
        let is_message = json::members(text).is_ok_and(|members| members.iter().any(|(key, _)| key == "role"));
        if is_message {
            anyhow!("it is a message of a log: make a trace with `aura import trace`")
        } else {
            error.into()
        }
    })?;
    step.at.filter(|_| !has_time).map(in_seconds).transpose()?;
    Ok(step)
}

/// Taken for seconds, milliseconds would put calls a thousand times as far apart, and so outside every window.
fn in_seconds(at: Decimal) -> Result<Decimal> {
    for (unit, scale) in [("milliseconds", 1000), ("microseconds", 1_000_000), ("nanoseconds", 1_000_000_000)] {
        ensure!(
            !PRESENT.contains(&(at.units() / Decimal::SCALE / scale)),
            "the time {at} seems to be in {unit}: give seconds since 1970, or ISO 8601"
        );
    }
    Ok(at)
}
