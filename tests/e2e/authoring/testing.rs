//! `aura test`.

use serde_json::json;

use super::rig::{capped, finish, has, python_tool, sh};
use crate::support::Scratch;

const SHOP: &str = "policy shop
import \"std:limits\"
node pay, tip(amount: number) {
  require capped: args.amount <= 100
  ask large: args.amount > 50
}
node ship(order: string) { once per args.order }
flow { start -> ship }";

fn pays(amount: u32, expect: &str) -> String {
    json!({ "type": "call", "id": "1", "tool": "pay", "args": { "amount": amount }, "expect": expect }).to_string()
        + "\n"
}

#[test]
fn a_policys_traces_are_found_by_its_name() {
    let (passing, failing) = (pays(500, "deny"), pays(500, "allow"));
    let scratch = Scratch::with(&[
        ("a/p.aura", &capped("p", 100)),
        ("a/p.jsonl", &passing),
        ("a/p.more.JSONL", &format!("\u{feff}\r\n{}", passing.replace('\n', "\r\n"))),
        ("a/tests/p.jsonl", &passing),
        ("a/p.old.aura", &capped("p", 1000)),
        ("a/p.old.jsonl", &failing),
        ("a/pp.jsonl", &failing),
        ("a/part.aura", "const CAP = 1"),
        ("node_modules/x.aura", "policy x"),
    ]);
    let runs = scratch.run(&["test", "--format", "json"]).exits(0).json();
    let files = |at: usize| Vec::from_iter(runs[at]["traces"].as_array().unwrap().iter().map(|it| it["file"].clone()));
    assert_eq!(runs.len(), 2);
    assert_eq!(files(0), ["a/p.jsonl", "a/p.more.JSONL", "a/tests/p.jsonl"]);
    assert_eq!(files(1), ["a/p.old.jsonl"]);

    let failed = scratch.run(&["test", "a/p.aura", "a/pp.jsonl"]).exits(1);
    has(&failed.stdout, &["a/pp.jsonl:1: expected allow, but got deny by `capped`"]);
    scratch.run(&["test", "a/p.old.aura", "a/tests"]).exits(1);
    scratch.run(&["build", "a/p.aura", "-o", "a/p.wasm"]).exits(0);
    has(&scratch.run(&["test", "a/p.wasm"]).exits(0).stdout, &["3 of 3 traces passed"]);
}

#[test]
fn rules_that_never_decided_anything_are_listed_once() {
    let scratch = Scratch::with(&[("shop.aura", SHOP), ("shop.jsonl", &pays(500, "deny"))]);
    let unused = |options: &[&str]| {
        let run = scratch.run(&[&["test", "--format", "json"], options].concat()).exits(0).json().remove(0);
        Vec::from_iter(run["unused_rules"].as_array().unwrap().iter().map(|rule| rule["name"].clone()))
    };
    assert_eq!(unused(&[]), ["large", "once", "flow"]);
    assert!(unused(&["--packs"]).contains(&"calls_per_minute".into()));
    scratch.run(&["test", "--strict"]).exits(1);

    let ship =
        |id: &str| format!("{}\n", json!({ "type": "call", "id": id, "tool": "ship", "args": { "order": "A" } }));
    scratch.write("shop.more.jsonl", pays(60, "ask") + &ship("2") + &ship("3"));
    has(&scratch.run(&["test", "--strict"]).exits(0).stdout, &["4 of 4 rules decided something"]);
}

#[test]
fn what_tests_nothing_does_not_pass() {
    let scratch = Scratch::new();
    has(&scratch.run(&["test"]).exits(2).stderr, &["no policy"]);
    scratch.write("p.aura", capped("p", 100));
    has(&scratch.run(&["test"]).exits(2).stdout, &["it has no test"]);
    scratch.write("p.good.jsonl", pays(5, "allow"));
    for (trace, status, cause) in [
        ("", 2, "it expects nothing"),
        (&pays(5, "allow").replace("expect", "expected"), 2, "it expects nothing"),
        (&(pays(5, "allow") + &pays(5, "deny").replace("expect", "Expected")), 2, "line 2: `Expected` tests nothing"),
        (&(pays(5, "allow") + r#"{"type":"end","rules":["flow"]}"#), 2, "line 2: `rules` tests nothing"),
        (&(pays(5, "allow") + r#"{"type":"note","expect":"deny"}"#), 2, "line 2: `expect` tests nothing"),
        (r#"{"type":"end","expect":"allow","rule":"flow"}"#, 2, "line 1: `rule` tests nothing"),
        (&(pays(5, "allow") + &pays(5, "denied").replace("expect", "expected")), 2, "`expected` tests nothing"),
        (&pays(5, "deny").replace("args", "arguments"), 2, "`arguments` is ignored: did you mean `args`?"),
        (&(pays(5, "allow") + &pays(5, "deny").replacen('{', r#"{"Sesion":"s","#, 1)), 2, "did you mean `session`?"),
        ("{\"type\":\"call\"}", 2, "line 1: the event has no `id`"),
        ("{\"type\":\"result\",\"id\":\"9\",\"expect\":\"allow\"}", 1, "expected allow, but got no decision"),
    ] {
        scratch.write("p.jsonl", trace);
        has(&scratch.run(&["test"]).exits(status).stdout, &[cause, "1 of 2 traces passed"]);
    }
    scratch.write("p.aura", "polcy p");
    has(&scratch.run(&["test"]).exits(1).stderr, &["misspelt_keyword"]);
}

#[test]
fn a_test_that_no_policy_runs_does_not_pass() {
    for (name, text, status) in [
        ("tests/large.jsonl", pays(500, "allow"), 2),
        ("p_large.jsonl", pays(500, "allow"), 2),
        ("tests/broken.jsonl", pays(500, "allow") + "{", 2),
        ("tests/rows.jsonl", r#"{"id":1}"#.into(), 0),
        ("p-monday.jsonl", r#"{"type":"end"}"#.into(), 0),
    ] {
        let scratch = Scratch::with(&[("p.aura", &capped("p", 100)), ("p.jsonl", &pays(5, "allow")), (name, &text)]);
        assert_eq!(scratch.run(&["test"]).exits(status).stdout.contains("start its name with `p.`"), status == 2);
    }
}

#[test]
fn another_field_is_ignored_unless_it_would_change_a_decision() {
    let policy = "policy p node a() { require spaced: not any(true for c in started a within 1h) }";
    let trace = |later: u32| {
        let own = json!({ "type": "call", "id": "1", "tool": "a", "timestamp": 0, "approver": "ops", "input": {} });
        let next = json!({ "type": "call", "id": "2", "tool": "a", "timestamp": later, "expect": "deny" });
        Scratch::with(&[("p.aura", policy), ("p.jsonl", &format!("{own}\n{next}"))]).run(&["test"])
    };
    trace(60).exits(0);
    has(&trace(7200).exits(2).stdout, &["`timestamp` is ignored: did you mean `at`?"]);
}

#[test]
fn a_trace_in_a_folder_under_tests_is_run_or_named() {
    let failing = pays(500, "allow");
    let scratch = Scratch::with(&[
        ("p.aura", &capped("p", 100)),
        ("p.jsonl", &pays(5, "allow")),
        ("tests/saved/large.jsonl", &failing),
        ("tests/other/p.aura", &capped("p", 1000)),
        ("tests/other/p.jsonl", &failing),
    ]);
    has(&scratch.run(&["test"]).exits(0).stdout, &["skip    tests/saved/large.jsonl", "1 trace skipped"]);
    scratch.write("tests/caps/large/p.jsonl", &failing);
    has(&scratch.run(&["test"]).exits(1).stdout, &["failed  tests/caps/large/p.jsonl"]);
}

#[test]
fn a_result_that_cannot_be_cleaned_is_denied_in_every_report() {
    let trace = r#"{"type":"call","id":"1","tool":"a"}
{"type":"result","id":"1","value":"ssn: 1","expect":"deny","rules":["rewrite"]}"#;
    let scratch = Scratch::with(&[("p.aura", "policy p node a() -> json { drops result.ssn }"), ("p.jsonl", trace)]);
    scratch.run(&["test"]).exits(0);
    has(&scratch.run(&["replay", "p.aura", "p.jsonl"]).exits(0).stdout, &["2  deny", "rewrite: "]);
    assert_eq!(scratch.run(&["replay", "p.aura", "p.jsonl", "--format", "json"]).exits(0).json()[1]["verdict"], "deny");
}

#[test]
fn a_trace_that_is_named_after_a_part_is_not_lost() {
    for (part, status, told) in [("p.caps", 1, "expected allow"), ("p_caps", 2, "no policy runs it")] {
        let scratch = Scratch::with(&[("p.aura", &capped("p", 100)), ("p.jsonl", &pays(5, "allow"))]);
        scratch.write(&format!("{part}.aura"), "const CAP = 1");
        scratch.write(&format!("{part}.jsonl"), pays(500, "allow"));
        has(&scratch.run(&["test"]).exits(status).stdout, &[told]);
    }
}

#[test]
fn a_pipe_that_the_user_did_not_name_is_not_waited_for() {
    let scratch = Scratch::with(&[("p.aura", &capped("p", 100)), ("p.jsonl", &pays(5, "allow"))]);
    sh(&scratch, "mkfifo pipe.aura p.pipe.jsonl");
    scratch.run(&["test"]).exits(0);
    scratch.write("p.aura", "policy p import \"pipe.aura\"");
    has(&scratch.run(&["check", "."]).exits(1).stdout, &["it is a pipe"]);
}

#[test]
fn a_junit_reader_agrees_with_the_exit_status() {
    let scratch = Scratch::with(&[
        ("shop.aura", SHOP),
        ("shop.jsonl", &pays(5, "allow")),
        ("shop.<&\u{1b}\u{ffff}.jsonl", &pays(500, "allow")),
        ("untested.aura", &capped("untested", 1)),
    ]);
    let printed = scratch.run(&["test", "--format", "junit", "--junit", "report.xml"]).exits(1).stdout;
    assert_eq!(printed.as_bytes(), scratch.read("report.xml"));
    let read = "from junitparser import JUnitXml
print(*(type(case.result[0]).__name__ if case.result else 'Pass' for suite in JUnitXml.fromfile('report.xml') for case in suite))";
    let cases = finish(python_tool(&scratch, "python").args(["-c", read])).exits(0).stdout;
    assert_eq!(cases.trim(), "Failure Pass Skipped Skipped Skipped Error");
    scratch.run(&["test", "--junit", "shop.aura"]).exits(2);
}
