//! A policy's tests: the traces that are named after it, and whether its contract decides them as they expect.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::event::Mode;
use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::manifest::Assurance;
use aura_contract::trace::{Expectation, Step};
use aura_contract::{Decimal, Ruling};
use aura_engine::{Contract, Decision};

use crate::files;
use crate::outcome::Outcome;
use crate::player::Player;

/// The folder, beside a policy, that may hold its traces.
const TESTS_FOLDER: &str = "tests";

/// A trace, read whole.
pub struct Trace {
    /// Its file.
    pub path: PathBuf,
    /// Each step, after the number of its line.
    pub steps: Vec<(usize, Step<'static>)>,
}

/// An expectation that a contract did not meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    /// The line that states it.
    pub line: usize,
    /// What that line expects.
    pub expected: Expectation,
    /// What was decided, if the event got a decision.
    pub actual: Option<Ruling>,
    /// The decision's message.
    pub message: String,
}

/// The traces of `STEM.aura`, sorted: `STEM.jsonl` and `STEM.*.jsonl`, beside it or in a folder `tests` beside it.
/// One that is named after another policy, as `a.old.jsonl` is after `a.old.aura`, belongs to that policy alone.
pub fn paths(policy: &Path) -> io::Result<Vec<PathBuf>> {
    owned_by(policy.file_stem(), policy)
}

/// The other `.jsonl` files in those two folders, if they are named after no policy at all.
pub fn unowned(policy: &Path) -> io::Result<Vec<PathBuf>> {
    let mut traces = owned_by(None, policy)?;
    // `tests` may have policies of its own.
    traces.retain(|trace| owner(trace, trace.parent().unwrap_or(trace), None).is_none());
    Ok(traces)
}

fn owned_by(wanted: Option<&OsStr>, policy: &Path) -> io::Result<Vec<PathBuf>> {
    let folder = policy.parent().unwrap_or(policy);
    let mut traces = files::entries(folder)?;
    if folder.join(TESTS_FOLDER).is_dir() {
        traces.extend(files::entries(&folder.join(TESTS_FOLDER))?);
    }
    traces.retain(|trace| files::has_extension(trace, "jsonl") && owner(trace, folder, policy.file_stem()) == wanted);
    Ok(traces)
}

/// The longest start of a trace's name that is `stem`, or the stem of a policy in `folder`.
fn owner<'a>(trace: &'a Path, folder: &Path, stem: Option<&OsStr>) -> Option<&'a OsStr> {
    let shorter = |name: &&'a OsStr| Path::new(*name).extension().and(Path::new(*name).file_stem());
    let mut names = std::iter::successors(trace.file_stem(), shorter);
    names.find(|name| Some(*name) == stem || folder.join(name).with_added_extension("aura").is_file())
}

/// Reads all the traces of a policy. One that cannot be read is an error.
pub fn read(policy: &Path) -> Result<Vec<Trace>> {
    let paths = paths(policy).with_context(|| format!("cannot look for the traces of `{}`", policy.display()))?;
    paths.iter().map(|path| Trace::read(path)).collect()
}

/// The contract of a policy that compiles, whatever the checks and proofs say of it. It is only for playing traces.
pub fn contract(outcome: &Outcome) -> Result<Contract> {
    let policy = outcome.policy.as_ref().context("the policy does not compile")?;
    Ok(Contract::load(&aura_codegen::emit(policy, &outcome.sources, Assurance::default()))?)
}

impl Trace {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let text = files::read(path).and_then(files::text).with_context(|| format!("cannot read `{name}`"))?;
        Ok(Self { path: path.to_owned(), steps: steps(&text).with_context(|| format!("in `{name}`"))? })
    }

    /// How many of its steps expect a verdict.
    pub fn expectations(&self) -> usize {
        self.steps.iter().filter(|(_, step)| step.expect.is_some()).count()
    }

    /// Plays it in a fresh store, and gives what it expected in vain. `now` is the time of a call before any `at`.
    pub fn unmet(&self, contract: &Contract, now: Decimal) -> Result<Vec<Unmet>> {
        self.play(contract, now, |_, _| {})
    }

    /// As [`Self::unmet`], and `watch` sees each decision.
    pub fn play(
        &self,
        contract: &Contract,
        now: Decimal,
        mut watch: impl FnMut(&Step<'_>, &Decision),
    ) -> Result<Vec<Unmet>> {
        let mut unmet = Vec::new();
        let mut player = Player::new(contract.clone(), now, Mode::Enforce, |line, step, decision| {
            decision.iter().for_each(|decision| watch(step, decision));
            let actual = decision.as_ref().map(Decision::ruling);
            let is_met = |expected: &&Expectation| actual.as_ref().is_some_and(|ruling| expected.is_met_by(ruling));
            if let Some(expected) = step.expect.as_ref().filter(|expected| !is_met(expected)) {
                let message = decision.map(|decision| decision.message()).unwrap_or_default();
                unmet.push(Unmet { line, expected: expected.clone(), actual, message });
            }
            Ok(())
        })?;
        let played = self.steps.iter().try_for_each(|(line, step)| player.play(*line, step));
        played.and(player.finish()).with_context(|| format!("in `{}`", self.path.display()))?;
        Ok(unmet)
    }
}

/// The steps in the text of a trace, each after the number of its line.
pub fn steps(text: &str) -> Result<Vec<(usize, Step<'static>)>> {
    let step = |(line, text): (usize, &str)| {
        ensure!(text.len() <= MAX_EVENT_BYTES, "line {line}: an event can have at most {} MB", MAX_EVENT_BYTES >> 20);
        Ok((line, Step::parse(text).with_context(|| format!("line {line}"))?.into_owned()))
    };
    lines(text).map(step).collect()
}

/// The lines of a trace that are not blank, each after its number.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.trim_end().split('\r'));
    (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}').trim())).filter(|(_, line)| !line.is_empty())
}
