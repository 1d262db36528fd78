//! The policies under `tests/cases`, each of which says what it expects.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use crate::support::{Scratch, repository};

/// Runs every policy of a folder, and fails with all that are wrong.
fn run_all(folder: &str, case: fn(&Scratch, &str) -> Result<(), String>) {
    let paths = fs::read_dir(repository("tests/cases").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.map(|path| path.display().to_string());
    let policies: Vec<_> = paths.filter(|path| path.ends_with(".aura") && !path.ends_with(".lib.aura")).collect();
    assert!(!policies.is_empty());
    let failure = |policy: &String| case(&Scratch::new(), policy).err().map(|cause| format!("{policy}: {cause}"));
    let failures: Vec<_> = policies.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn ensure(holds: bool, otherwise: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn beside(policy: &str, extension: &str) -> PathBuf {
    Path::new(policy).with_extension(extension)
}

fn replay(scratch: &Scratch, contract: &str, trace: &Path) -> Result<(), String> {
    let run = scratch.run(&["replay", contract, trace.to_str().unwrap(), "--format", "json"]);
    ensure(run.status == 0 && !run.stdout.is_empty(), run.stderr)
}

fn items<'a>(report: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    report[key].as_array().unwrap().iter()
}

#[test]
fn traces_get_the_decisions_that_they_expect() {
    run_all("core", |scratch, policy| replay(scratch, policy, &beside(policy, "jsonl")));
}

#[test]
fn parsed_values_get_the_decisions_that_they_expect() {
    run_all("parsed", |scratch, policy| replay(scratch, policy, &beside(policy, "jsonl")));
}

#[test]
fn errors_are_reported_on_the_marked_line() {
    run_all("errors", |scratch, policy| {
        let marked = fs::read_to_string(policy).unwrap().lines().position(|line| line.ends_with("// error")).unwrap();
        let run = scratch.run(&["check", policy, "--format", "json"]);
        let is_marked = |found: &Value| found["severity"] == "error" && found["line"] == marked + 1;
        ensure(run.status == 1 && items(&run.json()[0], "diagnostics").any(is_marked), run.transcript())
    });
}

#[test]
fn properties_get_the_verdicts_that_they_expect() {
    run_all("proofs", |scratch, policy| {
        let run = scratch.run(&["check", policy, "--format", "json", "--traces", "traces"]);
        let report = run.json().pop().ok_or(&*run.stderr)?;
        let is_violated = items(&report, "properties").any(|property| property["verdict"] == "violated");
        let has_error = items(&report, "diagnostics").any(|found| found["severity"] == "error");
        let source = fs::read_to_string(policy).unwrap();
        for expectation in source.lines().filter_map(|line| line.strip_prefix("// expect ")) {
            let mut words = expectation.split(' ');
            let is_met = match (words.next().unwrap(), words.next().unwrap_or_default()) {
                ("clean", _) => is_violated || !has_error,
                ("finding", code) => items(&report, "diagnostics").any(|found| found["code"] == code),
                (verdict, name) => {
                    let has_trace = || scratch.path(&format!("traces/{name}.jsonl")).exists();
                    items(&report, "properties").any(|found| found["name"] == name && found["verdict"] == verdict)
                        && (!beside(policy, &format!("{name}.jsonl")).exists() || has_trace())
                }
            };
            ensure(is_met, format!("expected {expectation}, but got {report}"))?;
        }
        ensure(run.status == i32::from(is_violated || has_error), format!("exit status {}", run.status))
    });
}

#[test]
fn versions_have_the_relation_that_they_expect() {
    run_all("diffs", |scratch, new| {
        let Some(stem) = new.strip_suffix(".new.aura") else { return Ok(()) };
        let (old, source) = (&format!("{stem}.old.aura"), fs::read_to_string(new).unwrap());
        let relation = source.lines().find_map(|line| line.strip_prefix("// expect ")).unwrap();
        let run = scratch.run(&["diff", old, new, "--format", "json", "--traces", "traces"]);
        let [widens, narrows] = ["wider", "narrower"].map(|word| [word, "incomparable"].contains(&relation));
        ensure(run.status == i32::from(widens) && run.json()[0]["relation"] == relation, run.transcript())?;

        for (trace, exists, strict, lenient) in [("widened", widens, &**old, new), ("narrowed", narrows, new, old)] {
            let trace = &format!("traces/{trace}.jsonl");
            ensure(scratch.path(trace).exists() == exists, format!("{trace} is missing or unwanted"))?;
            let rank = |policy| {
                let last = scratch.run(&["replay", policy, trace, "--format", "json"]).exits(0).json().pop().unwrap();
                ["deny", "ask", "allow"].iter().position(|verdict| last["verdict"] == *verdict)
            };
            ensure(!exists || rank(strict) < rank(lenient), format!("{trace} does not end in the difference"))?;
        }
        Ok(())
    });
}
