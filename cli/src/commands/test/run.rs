//! What came of playing one policy's traces.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::manifest::{Manifest, Position, RuleKind};
use aura_contract::{Decimal, Text, signing};
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use aura_driver::suite::{self, Finder, Unmet};
use aura_driver::trace::Trace;
use aura_engine::Contract;
use serde::Serialize;

use super::slips;
use crate::commands::diff::compiled;

/// One policy's tests. Its JSON is that of `--format json`.
#[derive(Default, Serialize)]
pub struct Run {
    pub file: String,
    /// Why no trace was played.
    pub error: Option<String>,
    pub traces: Vec<Case>,
    /// The traces with expectations, in folders under `tests`, that are named after no policy.
    pub skipped: Vec<String>,
    /// How many rules are counted.
    pub rules: usize,
    /// Those that never denied or asked.
    pub unused_rules: Vec<UnusedRule>,
    #[serde(skip)]
    pub fails_to_compile: bool,
}

/// One trace.
#[derive(Serialize)]
pub struct Case {
    pub file: String,
    pub expectations: usize,
    /// Why it is neither passed nor failed.
    pub error: Option<String>,
    pub failures: Vec<Unmet>,
}

#[derive(Serialize)]
pub struct UnusedRule {
    pub name: Text,
    pub condition: String,
    pub file: String,
    pub line: u32,
}

/// A rule as it was written, whichever nodes it applies to.
type RuleKey = (Text, u32, u32, Text);

impl Run {
    /// Plays `named`, or else the policy's own traces.
    pub fn of(policy: &Path, named: &[PathBuf], finder: &mut Finder, now: Decimal, counts_packs: bool) -> Self {
        let mut run = Self { file: policy.display().to_string(), ..Self::default() };
        if let Err(error) = run.play(policy, named, finder, now, counts_packs) {
            run.fails_to_compile = error.is::<Status>();
            run.error = Some(format!("{error:#}"));
        }
        run
    }

    /// Under `strict`, a rule that never decided anything fails it.
    pub fn status(&self, strict: bool) -> Status {
        let has_failure = self.traces.iter().any(|case| !case.failures.is_empty());
        if self.fails_to_compile || has_failure || strict && !self.unused_rules.is_empty() {
            Status::Failed
        } else if self.error.is_some() || self.traces.iter().any(|case| case.error.is_some()) {
            Status::Unknown
        } else {
            Status::Passed
        }
    }

    fn play(
        &mut self,
        policy: &Path,
        named: &[PathBuf],
        finder: &mut Finder,
        now: Decimal,
        counts_packs: bool,
    ) -> Result<()> {
        let contract = contract(policy)?;
        let paths = if named.is_empty() { finder.paths(policy)? } else { named.to_vec() };
        let strays = if named.is_empty() { slips::strays(policy, finder)? } else { Vec::new() };
        // A folder of its own may be meant for `aura test POLICY FOLDER`, as that of `--traces` is.
        let tests = policy.with_file_name(suite::TESTS_FOLDER);
        let (skipped, strays): (Vec<_>, Vec<_>) =
            strays.into_iter().partition(|path| path.strip_prefix(&tests).is_ok_and(|rest| rest.iter().count() > 1));
        self.skipped = skipped.iter().map(|path| path.display().to_string()).collect();
        ensure!(
            paths.len() + strays.len() > 0,
            "it has no test: write one in `{}`",
            policy.with_extension("jsonl").display()
        );
        let mut used = BTreeSet::new();
        self.traces = paths.iter().map(|path| Case::of(path, &contract, now, &mut used)).collect();
        self.traces.extend(strays.iter().map(|path| Case::stray(path, policy)));

        let mut rules = rules(contract.manifest());
        rules.retain(|(file, ..), _| counts_packs || !file.starts_with("std:"));
        self.rules = rules.len();
        for ((file, line, _, name), condition) in rules.into_iter().filter(|(key, _)| !used.contains(key)) {
            let file = if file.starts_with("std:") { PathBuf::from(&*file) } else { policy.with_file_name(&*file) };
            self.unused_rules.push(UnusedRule { name, condition, file: file.display().to_string(), line });
        }
        Ok(())
    }
}

impl Case {
    /// One of its failures, in one line.
    pub fn headline(&self, failure: &Unmet) -> String {
        format!("{}:{}: {failure}", self.file, failure.line)
    }

    fn new(path: &Path) -> Self {
        Self { file: path.display().to_string(), expectations: 0, error: None, failures: Vec::new() }
    }

    fn stray(path: &Path, policy: &Path) -> Self {
        let stem = policy.file_stem().unwrap_or_default().display();
        Self { error: Some(format!("no policy runs it: start its name with `{stem}.`")), ..Self::new(path) }
    }

    fn of(path: &Path, contract: &Contract, now: Decimal, used: &mut BTreeSet<RuleKey>) -> Self {
        let mut case = Self::new(path);
        let mut play = || {
            let text = files::read_text(path).context("cannot read it")?;
            let trace = Trace::parse(path, &text)?;
            case.expectations = trace.expectations();
            ensure!(
                case.expectations > 0,
                "it expects nothing: add `\"expect\":\"allow\"`, `ask` or `deny` to its events"
            );
            slips::refuse_ignored_fields(&trace, &text, contract, now)?;
            trace.play(contract, now, |_, decision| {
                used.extend(decision.reasons.iter().filter_map(|it| Some(key(it.position.as_ref()?, &it.rule))));
            })
        };
        match play() {
            Ok(unmet) => case.failures = unmet,
            Err(error) => case.error = Some(format!("{error:#}")),
        }
        case
    }
}

impl UnusedRule {
    /// In one line.
    pub fn headline(&self) -> String {
        let condition = if self.condition.is_empty() { String::new() } else { format!(": {}", self.condition) };
        format!("{}:{}: {}{condition}", self.file, self.line, self.name)
    }
}

fn contract(path: &Path) -> Result<Contract> {
    if !files::has_extension(path, "wasm") {
        let outcome = Outcome::compiled(path)?;
        compiled(&outcome)?;
        return suite::contract(&outcome);
    }
    let file = files::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    Ok(Contract::load(signing::verify(&file)?.1)?)
}

/// Every rule that is there to deny or ask, with its condition.
fn rules(manifest: &Manifest) -> BTreeMap<RuleKey, String> {
    let rules = manifest.nodes.iter().flat_map(|node| &node.rules).filter(|rule| rule.kind != RuleKind::Effect);
    rules.map(|rule| (key(&rule.position, &rule.name), rule.condition.clone())).collect()
}

fn key(position: &Position, name: &Text) -> RuleKey {
    (position.file.clone(), position.line, position.column, name.clone())
}
