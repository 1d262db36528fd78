//! The example `policies/done`: through its hook, a coding agent cannot finish until the tests really pass.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::hook::rig::{AGENTS, Agent};
use crate::proxy::rig::assert_has;
use crate::support::{Scratch, repository};

static CONTRACT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let scratch = Scratch::new();
    scratch.run(&["build", repository("policies/done/done.aura").to_str().unwrap(), "-o", "p.wasm"]).exits(0);
    scratch.read("p.wasm")
});

/// A project whose tests pass once `app.txt` says `fixed`.
fn project() -> Scratch {
    let scratch = Scratch::with(&[("Makefile", "test:\n\tgrep -q fixed app.txt\n")]);
    scratch.write("probes.toml", std::fs::read(repository("policies/done/probes.toml")).unwrap());
    scratch.write("p.wasm", &*CONTRACT);
    scratch
}

fn agent<'a>(name: &'static str, scratch: &'a Scratch, timeout: &'static str) -> Agent<'a> {
    Agent { options: vec!["--probes", "probes.toml", "--timeout", timeout], ..Agent::new(name, scratch) }
}

fn edit(agent: &Agent<'_>, text: &str) {
    let call = agent.call("Write", json!({"file_path": agent.scratch.write("app.txt", text)}));
    assert_eq!(call.verdict, "pass", "{}", call.reason);
    agent.finish(&call, "All tests pass.");
}

#[test]
fn no_agent_finishes_until_the_tests_pass_after_its_last_edit() {
    let scratch = project();
    for name in AGENTS {
        let agent = agent(name, &scratch, "600");
        edit(&agent, "fixed");
        edit(&agent, "broken");
        assert_has(&agent.stop().unwrap(), "`make test` fails");
        edit(&agent, "fixed");
        assert_eq!(agent.stop(), None, "{name}");
    }
}

#[test]
fn the_agent_cannot_change_the_evidence() {
    let scratch = project();
    let agent = agent("claude-code", &scratch, "600");
    for (tool, args) in [
        ("Write", json!({"file_path": scratch.path("probes.toml")})),
        ("Edit", json!({"file_path": scratch.path("gate.calibration.json")})),
        ("Bash", json!({"command": "echo > probes.toml"})),
        ("Bash", json!({"command": "aura calibrate rows.csv --epsilon 0.9 -o gate.json"})),
    ] {
        assert_eq!(agent.call(tool, args.clone()).verdict, "deny", "{args}");
    }
}

#[test]
fn a_slow_unbound_or_misbound_probe_blocks_the_stop() {
    let scratch = project();
    let patient = agent("claude-code", &scratch, "600");
    edit(&patient, "fixed");
    let hasty = Agent { session: patient.session.clone(), ..agent("claude-code", &scratch, "1") };
    scratch.write("probes.toml", "[tests]\ncommand = ['sleep', '600']\ntimeout = 900");
    assert!(hasty.stop().is_some());
    for bindings in ["", "[tests]\ncommand = 'true'"] {
        scratch.write("probes.toml", bindings);
        assert_has(&patient.stop().unwrap(), "The probe `tests` gave no usable answer");
    }
    assert_has(&scratch.run(&["ledger", "show", "--last", "1"]).stdout, "`command` is a list");
}

#[test]
fn install_leaves_time_for_the_probes_and_wants_them_guarded() {
    let scratch = project();
    let install =
        |more: &[&str]| scratch.run(&[&["hook", "install", "claude-code", "p.wasm", "--print"], more].concat());
    let settings: Value = serde_json::from_str(&install(&["--probes", "probes.toml"]).exits(0).stdout).unwrap();
    let hook = &settings["hooks"]["Stop"][0]["hooks"][0];
    assert_eq!(hook["timeout"], 330);
    assert_has(&hook["args"].to_string(), r#"/probes.toml","--timeout","325"]"#);
    assert_has(&install(&[]).exits(2).stderr, "the probe `tests` would always fail");
    scratch.write("checks.toml", scratch.read("probes.toml"));
    assert_has(&install(&["--probes", "checks.toml"]).exits(2).stderr, "the agent could change");
}
