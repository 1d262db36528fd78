//! Expectations that their author believes to be tested, and that are not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use aura_contract::printing::quoted;
use aura_contract::trace::Step;
use aura_contract::{Decimal, EventKind, json};
use aura_driver::suite::Finder;
use aura_driver::trace::Trace;
use aura_driver::{files, trace};
use aura_engine::Contract;

/// A field, and what other formats call it.
type Field = (&'static str, &'static [&'static str]);

const COMMON: [Field; 2] = [("session", &["session_id"]), ("at", &["time", "timestamp"])];
const OF_OPEN: [Field; 2] = [("context", &[]), ("cwd", &[])];
const OF_CALL: [Field; 4] =
    [("args", &["arguments", "input", "parameters", "params"]), ("approved", &[]), ("probes", &[]), ("cwd", &[])];
const OF_RESULT: [Field; 3] =
    [("value", &["content", "output", "result"]), ("error", &["is_error", "iserror"]), ("probes", &[])];

/// Refuses a trace with a field that was meant as another, since unknown fields are ignored. A call whose `args` are
/// misspelt is denied, and so would meet `"expect":"deny"` for the wrong reason. A field that would change no
/// decision stays the author's own business.
pub fn refuse_ignored_fields(written: &Trace, text: &str, contract: &Contract, now: Decimal) -> Result<()> {
    let (mut meant, mut slips) = (Trace { path: written.path.clone(), steps: Vec::new() }, BTreeMap::new());
    let correct = |line, text: &str, step: Step<'_>| {
        let members = json::members(text)?;
        let mut absent: Vec<_> =
            fields(&step).filter(|(field, _)| members.iter().all(|(key, _)| key != field)).collect();
        let mut text = text.to_owned();
        for (key, value) in members.iter().filter(|(_, value)| *value != "null") {
            let (name, key) = (key.trim().to_lowercase(), quoted(key));
            if is_lost_expectation(&step, &name, value) {
                bail!(
                    "line {line}: {key} tests nothing here: a call, result or end takes `expect`, and with it `rules`"
                );
            } else if let Some(position) = absent.iter().position(|field| stands_for(&name, field)) {
                let (field, _) = absent.swap_remove(position);
                let corrected = text.replacen('{', &format!("{{\"{field}\":{value},"), 1);
                if Step::parse(&corrected).is_ok() {
                    text = corrected;
                    slips.entry(*field).or_insert((line, key));
                }
            }
        }
        meant.steps.push((line, Step::parse(&text)?.into_owned()));
        Ok(())
    };
    trace::each_step(text.as_bytes(), correct, || Ok(()))?;
    let rulings = |trace: &Trace| {
        let mut rulings = Vec::new();
        trace.play(contract, now, |_, decision| rulings.push(decision.ruling())).map(|_| rulings).ok()
    };
    let ask = |(field, (line, key))| format!("line {line}: {key} is ignored: did you mean `{field}`?");
    ensure!(
        slips.is_empty() || rulings(written) == rulings(&meant),
        "{}",
        slips.into_iter().map(ask).collect::<Vec<_>>().join(" ")
    );
    Ok(())
}

/// Those that a step may leave out.
fn fields(step: &Step<'_>) -> impl Iterator<Item = &'static Field> + use<> {
    let own: &[Field] = match step.event.as_ref().map(|event| &event.kind) {
        Some(EventKind::Open { .. }) => &OF_OPEN,
        Some(EventKind::Call { .. }) => &OF_CALL,
        Some(EventKind::Result { .. }) => &OF_RESULT,
        _ => &[],
    };
    let common: &[Field] = if step.event.is_some() { &COMMON } else { &[] };
    own.iter().chain(common)
}

fn stands_for(name: &str, (field, others): &Field) -> bool {
    // One slip turns a shorter name into many an unrelated one.
    others.contains(&name) || strsim::osa_distance(name, field) <= usize::from(field.len() > 3)
}

fn is_lost_expectation(step: &Step<'_>, name: &str, value: &str) -> bool {
    let is_verdict = || ["\"allow", "\"ask", "\"den"].iter().any(|start| value.to_lowercase().starts_with(start));
    match &step.expect {
        None if name.starts_with("expect") && is_verdict() => true,
        None => name == "rules" || strsim::osa_distance(name, "expect") <= if is_verdict() { 2 } else { 1 },
        Some(expected) => expected.rules.is_none() && strsim::osa_distance(name, "rules") <= 1,
    }
}

/// The traces with expectations that no policy runs, but that lie under this one's `tests` or are named much like it.
pub fn strays(policy: &Path, finder: &mut Finder) -> Result<Vec<PathBuf>> {
    let stem = policy.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_near = |trace: &Path| {
        let name = trace.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let rest = name.strip_prefix(&stem);
        trace.parent() != policy.parent() || rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    // Line by line, since one that is malformed must not hide the others.
    let expects = |line: &str| Step::parse(line).is_ok_and(|step| step.expect.is_some());
    let mut traces = finder.unowned(policy)?;
    traces.retain(|trace| is_near(trace) && files::read_text(trace).is_ok_and(|text| text.lines().any(expects)));
    Ok(traces)
}
