//! Every policy under `policies/` passes `check --strict`, and decides the traces beside it as they expect.
//!
//! A policy is a `.aura` file with a `policy` line. Its traces are `STEM.jsonl` and `STEM.*.jsonl`. The packs in
//! `policies/std` have no such line, and are tested through `policies/packs/NAME.aura`.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::json;

use crate::support::{Scratch, repository};

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn policies(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        return entries(&path).into_iter().flat_map(policies).collect();
    }
    let is_policy = path.extension().is_some_and(|extension| extension == "aura")
        && fs::read_to_string(&path).unwrap().lines().any(|line| line.starts_with("policy "));
    is_policy.then_some(path).into_iter().collect()
}

fn traces(policy: &Path) -> Vec<PathBuf> {
    let mut beside = entries(policy.parent().unwrap());
    beside.retain(|file| file.file_prefix() == policy.file_stem() && file.extension().is_some_and(|it| it == "jsonl"));
    beside
}

fn fault(policy: &Path) -> Option<String> {
    let (name, traces) = (policy.to_str().unwrap(), traces(policy));
    if !traces.iter().any(|trace| fs::read_to_string(trace).unwrap().contains("\"expect\"")) {
        return Some(format!("{name} has no trace that expects a verdict"));
    }
    let replay = ["replay", name].into_iter().chain(traces.iter().map(|trace| trace.to_str().unwrap()));
    let scratch = Scratch::new();
    let mut runs = [vec!["check", "--strict", name], replay.collect()].into_iter().map(|args| scratch.run(&args));
    runs.find(|run| run.status != 0).map(|run| format!("{name}\n{}", run.transcript()))
}

#[test]
fn every_policy_is_sound_and_decides_its_traces() {
    let all = policies(repository("policies"));
    assert!(!all.is_empty());
    let faults: Vec<_> = all.par_iter().filter_map(|policy| fault(policy)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_pack_has_a_policy_that_tests_it_and_a_page() {
    for name in aura_compiler::pack_names() {
        let policy = fs::read_to_string(repository(&format!("policies/packs/{name}.aura"))).unwrap_or_default();
        assert!(policy.contains(&format!("import \"std:{name}\"")), "policies/packs/{name}.aura must import the pack");
        assert!(repository(&format!("docs/packs/{name}.md")).is_file(), "docs/packs/{name}.md is missing");
    }
}

#[test]
fn a_link_is_judged_by_its_own_name_too() {
    let scratch = Scratch::with(&[("p.aura", "policy p import \"std:coding\""), ("plain", "")]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    for link in [".env", "rules.aura", "notes"] {
        std::os::unix::fs::symlink("plain", scratch.path(link)).unwrap();
    }
    for (tool, input, rule) in [
        ("Read", json!({ "file_path": ".env" }), Some("no_secrets")),
        ("Write", json!({ "file_path": "rules.aura" }), Some("guarded_file")),
        ("Bash", json!({ "command": "cat .env" }), Some("maybe_secret")),
        ("Bash", json!({ "command": "echo > rules.aura" }), Some("delicate_file")),
        ("Bash", json!({ "command": "cat notes" }), None),
    ] {
        let call = json!({
            "session_id": "s", "hook_event_name": "PreToolUse", "cwd": scratch.path(""), "tool_name": tool, "tool_input": input,
        });
        let said = scratch.run_with_input(&["hook", "claude-code", "p.wasm"], call.to_string()).transcript();
        assert!(rule.map_or(!said.contains("rule"), |rule| said.contains(rule)), "{input}: {said}");
    }
}

#[test]
fn every_policy_is_formatted() {
    Scratch::new().run(&["fmt", "--check", repository("policies").to_str().unwrap()]).exits(0);
}
