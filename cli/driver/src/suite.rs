//! A policy's tests: the traces that are named after it, and whether its contract decides them as they expect.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use anyhow::{Context, Result};
use aura_contract::event::Mode;
use aura_contract::manifest::Assurance;
use aura_contract::trace::Step;
use aura_contract::{Decimal, Verdict};
use aura_engine::{Contract, Decision};
use serde::Serialize;

use crate::discovery::{is_policy_file, is_searched};
use crate::files;
use crate::outcome::Outcome;
use crate::player::{Player, as_delivered};
use crate::trace::Trace;

/// The folder, beside a policy, that may hold its traces.
pub const TESTS_FOLDER: &str = "tests";

/// An expectation that a contract did not meet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unmet {
    /// The line that states it.
    pub line: usize,
    /// What that line expects, in words.
    pub expected: String,
    /// What was decided, in words.
    pub actual: String,
    /// The decision's message.
    pub message: String,
}

/// Finds the traces of policies, with one look at each folder however many policies it holds.
#[derive(Default)]
pub struct Finder(HashMap<PathBuf, Listing>);

struct Listing {
    /// Those of a folder, then those under its `tests`.
    traces: Vec<PathBuf>,
    /// The stems of its policies. A part that others import is none, and runs no trace.
    policies: HashSet<OsString>,
}

impl Finder {
    /// The traces of `STEM.aura`: `STEM.jsonl` and `STEM.*.jsonl`, beside it or under a folder `tests` beside it.
    /// One that is named after another policy, as `a.old.jsonl` is after `a.old.aura`, belongs to that policy alone.
    pub fn paths(&mut self, policy: &Path) -> io::Result<Vec<PathBuf>> {
        self.owned_by(policy.file_stem(), policy)
    }

    /// The other `.jsonl` files in those folders, if they are named after no policy at all.
    pub fn unowned(&mut self, policy: &Path) -> io::Result<Vec<PathBuf>> {
        let mut traces = self.owned_by(None, policy)?;
        // `tests` may have policies of its own.
        let is_policy = |file: PathBuf| file.is_file() && is_policy_file(&file);
        traces.retain(|trace| {
            !names(trace).any(|name| is_policy(trace.with_file_name(name).with_added_extension("aura")))
        });
        Ok(traces)
    }

    fn owned_by(&mut self, wanted: Option<&OsStr>, policy: &Path) -> io::Result<Vec<PathBuf>> {
        let folder = policy.parent().unwrap_or(policy);
        let Listing { traces, policies } = match self.0.entry(folder.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Listing::of(folder)?),
        };
        let own = policy.file_stem();
        let is_wanted =
            |trace: &&PathBuf| names(trace).find(|name| Some(*name) == own || policies.contains(*name)) == wanted;
        Ok(traces.iter().filter(is_wanted).cloned().collect())
    }
}

impl Listing {
    fn of(folder: &Path) -> io::Result<Self> {
        let mut traces = files::entries(folder)?;
        let policies = traces.iter().filter(|file| !file.is_dir() && is_policy_file(file));
        let policies = policies.filter_map(|file| file.file_stem()).map(OsStr::to_owned).collect();
        if folder.join(TESTS_FOLDER).is_dir() {
            traces.extend(with_subfolders(files::entries(&folder.join(TESTS_FOLDER))?));
        }
        traces.retain(|trace| files::has_extension(trace, "jsonl"));
        Ok(Self { traces, policies })
    }
}

/// These files, and those under these folders. A folder with a policy has that policy's traces.
fn with_subfolders(entries: Vec<PathBuf>) -> Vec<PathBuf> {
    let (folders, mut found): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_dir());
    // One that cannot be read is the data of some other test.
    for inner in folders.iter().filter(|folder| is_searched(folder)).flat_map(|folder| files::entries(folder)) {
        if !inner.iter().any(|file| is_policy_file(file)) {
            found.extend(with_subfolders(inner));
        }
    }
    found
}

/// The stems of the policies that a trace could be named after, longest first.
fn names(trace: &Path) -> impl Iterator<Item = &OsStr> {
    std::iter::successors(trace.file_stem(), |name| Path::new(*name).extension().and(Path::new(*name).file_stem()))
}

/// Reads all the traces of a policy. One that cannot be read is an error.
pub fn read(policy: &Path) -> Result<Vec<Trace>> {
    let paths = Finder::default()
        .paths(policy)
        .with_context(|| format!("cannot look for the traces of `{}`", policy.display()))?;
    paths.iter().map(|path| Trace::read(path)).collect()
}

/// The contract of a policy that compiles, whatever the checks and proofs say of it. It is only for playing traces.
pub fn contract(outcome: &Outcome) -> Result<Contract> {
    let policy = outcome.policy.as_ref().context("the policy does not compile")?;
    Ok(Contract::load(&aura_codegen::emit(policy, &outcome.sources, Assurance::default()))?)
}

impl Trace {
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
            let decision = decision.map(|decision| as_delivered(step, decision));
            decision.iter().for_each(|decision| watch(step, decision));
            unmet.extend(Unmet::of(line, step, decision.as_ref()));
            Ok(())
        })?;
        let played = self.steps.iter().try_for_each(|(line, step)| player.play(*line, step));
        played.and(player.finish()).with_context(|| format!("in `{}`", self.path.display()))?;
        Ok(unmet)
    }
}

impl Unmet {
    /// What the step on this line expected, unless the decision meets that.
    pub fn of(line: usize, step: &Step<'_>, decision: Option<&Decision>) -> Option<Self> {
        let (expected, actual) = (step.expect.as_ref()?, decision.map(Decision::ruling));
        if actual.as_ref().is_some_and(|ruling| expected.is_met_by(ruling)) {
            return None;
        }
        let spell = |verdict: Verdict, rules: &[String]| match rules {
            [] => verdict.name().to_owned(),
            _ => format!("{} by `{}`", verdict.name(), rules.join("`, `")),
        };
        Some(Self {
            line,
            expected: spell(expected.verdict, expected.rules.as_deref().unwrap_or_default()),
            actual: actual.map_or_else(|| "no decision".to_owned(), |ruling| spell(ruling.verdict, &ruling.rules)),
            message: decision.map(Decision::message).unwrap_or_default(),
        })
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "expected {}, but got {}", self.expected, self.actual)
    }
}
