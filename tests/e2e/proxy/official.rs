//! The official clients against real servers. The scenarios are in `tests/mcp`.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Scratch, repository};

fn node(script: &str) -> Scratch {
    run("node".into(), script)
}

/// Runs a script in a folder of its own, with the `aura` binary as its argument.
fn run(interpreter: PathBuf, script: &str) -> Scratch {
    let is_installed = ["node_modules", ".venv"].iter().all(|name| repository("tests/mcp").join(name).exists());
    assert!(is_installed, "`make test` installs the packages that this needs");
    let scratch = Scratch::new();
    let mut command = Command::new(interpreter);
    command.arg(repository(script)).arg(env!("CARGO_BIN_EXE_aura")).current_dir(scratch.path(""));
    command.envs(["TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME"].map(|name| (name, scratch.path(""))));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    scratch
}

#[test]
fn the_filesystem_server_writes_only_what_is_allowed() {
    node("tests/mcp/filesystem.js");
}

#[test]
fn the_everything_server_keeps_its_features() {
    node("tests/mcp/everything.js");
}

#[test]
fn a_stateless_server_takes_several_rounds_for_one_call() {
    node("tests/mcp/stateless.js");
}

#[test]
fn both_transports_and_eras_work_in_every_combination() {
    node("tests/mcp/transports.js");
}

#[test]
fn the_conformance_suite_cannot_tell_the_proxy_from_the_server() {
    node("tests/mcp/conformance.js");
}

#[test]
fn the_python_client_reaches_several_real_servers() {
    run(repository("tests/mcp/.venv/bin/python"), "tests/mcp/several.py");
}

#[test]
fn the_demo_tells_its_story_and_leaves_nothing_behind() {
    let scratch = node("policies/refunds/demo/run.mjs");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
}

#[test]
fn the_refunds_trace_meets_its_expectations() {
    let [policy, trace] = ["aura", "jsonl"].map(|ending| repository(&format!("policies/refunds/refunds.{ending}")));
    Scratch::new().run(&["replay", policy.to_str().unwrap(), trace.to_str().unwrap()]).exits(0);
}
