//! Expectations that their author believes to be tested, and that are not.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use aura_contract::printing::quoted;
use aura_contract::trace::Step;
use aura_contract::{Verdict, json};
use aura_driver::suite::{self, Trace};

/// Refuses a trace with a field that was meant as `expect` or `rules`, since other fields are ignored.
pub fn refuse_ignored_fields(trace: &Trace, text: &str) -> Result<()> {
    for ((line, text), (_, step)) in suite::lines(text).zip(&trace.steps) {
        if let Some((key, _)) = json::members(text)?.iter().find(|(key, value)| is_ignored(step, key, value)) {
            bail!(
                "line {line}: {} tests nothing here: a call, result or end takes `expect`, and with it `rules`",
                quoted(key)
            );
        }
    }
    Ok(())
}

fn is_ignored(step: &Step<'_>, key: &str, value: &str) -> bool {
    let resembles = |field: &str, slips| strsim::osa_distance(&key.trim().to_lowercase(), field) <= slips;
    match &step.expect {
        None if serde_json::from_str::<Verdict>(&value.to_lowercase()).is_ok() => resembles("expect", 2),
        None => key == "rules" && value != "null",
        Some(expected) => expected.rules.is_none() && resembles("rules", 1) && value != "null",
    }
}

/// The traces with expectations that no policy runs, but that lie in this one's `tests` or are named much like it.
pub fn strays(policy: &Path) -> Result<Vec<PathBuf>> {
    let stem = policy.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_near = |trace: &Path| {
        let name = trace.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let rest = name.strip_prefix(&stem);
        trace.parent() != policy.parent() || rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let mut traces = suite::unowned(policy)?;
    traces.retain(|trace| is_near(trace) && Trace::read(trace).is_ok_and(|trace| trace.expectations() > 0));
    Ok(traces)
}
