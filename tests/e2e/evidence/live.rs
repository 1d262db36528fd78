//! Probes behind a running sidecar, and their answers in the ledger.

use serde_json::json;

use super::rig::bound;
use crate::proxy::rig::{Site, assert_has, text};
use crate::serve::rig::{Server, built, call};

#[test]
fn the_sidecar_runs_probes_and_the_ledger_replays_without_them() {
    let scratch = bound("[run]\ncommand = ['test', '{value}', '=', 'good']\n[score]\ncommand = ['./missing']");
    let mut server = Server::start(&scratch, &["--probes", "probes.toml", "--store", "a.db"]);
    server.await_log("the probe `");
    assert_eq!(server.verdict(&call(1, "by_command", json!({"value": "good"}))), "allow");
    let mut forged = call(2, "by_command", json!({"value": "bad"}));
    forged["probes"] = json!([{"probe": "run", "answer": {"exit_code": 0, "stdout": ""}}]);
    assert_eq!(server.verdict(&forged), "deny");
    for (id, tool, args) in [(3, "by_score", json!({"value": ""})), (4, "by_file", json!({"path": "a"}))] {
        let answer = server.submit(&call(id, tool, args));
        let message = answer["message"].as_str().unwrap();
        assert!(message.contains("gave no usable answer") && !message.contains("missing"), "{answer}");
    }
    server.await_log("cannot start");
    server.terminate();

    std::fs::remove_file(scratch.path("probes.toml")).unwrap();
    let ledger = |args: &[&str]| scratch.run(&[&["ledger"], args, &["--store", "a.db"]].concat());
    let shown = ledger(&["show"]).exits(0).stdout;
    assert_has(&shown, r#"probe run answered {"exit_code":1,"stdout":""}"#);
    assert_has(&shown, "probe score failed: cannot start");
    assert_eq!(ledger(&["show", "--format", "json"]).json()[0]["probes"][0]["args"], json!({"value": "good"}));
    assert_has(&ledger(&["replay", "p.wasm"]).exits(0).stdout, "4 decisions replayed, 0 different");
    let replayed = scratch.run_with_input(&["replay", "p.wasm", "-"], ledger(&["export"]).exits(0).stdout);
    assert_has(&replayed.exits(0).stdout, "4 of 4 expectations met");
    assert_has(
        &ledger(&["doctor"]).exits(1).stdout,
        "The probe `score` has failed 1 time since it last answered: cannot start",
    );
}

#[test]
fn a_broken_file_of_bindings_stops_a_sidecar_from_starting() {
    let site = Site::with_files("policy p node a()", &[("probes.toml", "[run]\ncommand = 'true'")]);
    assert_has(&site.refusal(&["--probes", "probes.toml"]), "`command` is a list");
}

#[test]
fn the_proxy_checks_a_tools_claim_against_the_file() {
    let site = Site::with_files(
        r#"policy p import "std:verify" node write() { ensure written: file_exists(file_facts("out.txt")) }"#,
        &[("probes.toml", "[file_facts]\nfolder = '.'\nfile = '{path}'")],
    );
    let mut rig = site.connect(&["--probes", "probes.toml"]);
    assert_has(&rig.complete("write", text("done")).to_string(), "`written`");
    site.write("out.txt", "");
    rig.assert_allows("write");
}

#[test]
fn a_shadow_is_compared_only_where_it_needs_no_probe() {
    let policy = |more| {
        format!(
            r#"policy p import "std:verify"
            node read(n: int) {{ let file = file_facts("p.wasm") else "No file." require there: file.exists {more} }}"#
        )
    };
    let scratch = built(&policy(""));
    scratch.write("probes.toml", "[file_facts]\nfolder = '.'\nfile = '{path}'");
    scratch.write("next.wasm", built(&policy("require small: args.n < 5")).read("p.wasm"));
    let server = Server::start(&scratch, &["--probes", "probes.toml", "--store", "a.db", "--shadow", "next.wasm"]);
    for n in [1, 9] {
        assert_eq!(server.verdict(&call(n, "read", json!({"n": n}))), "allow");
    }
    server.await_log("small");
    assert_eq!(server.log().matches("the shadow differs").count(), 1);
}
