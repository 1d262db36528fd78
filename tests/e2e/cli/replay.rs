//! `aura replay`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::REFUNDS;
use crate::support::{Run, Scratch};

const TRACE: &str = r#"{"session":"s1","type":"user","text":"Refund order A1."}
{"session":"s1","type":"call","id":"0","tool":"refund","args":{"order_id":"A1","amount":5}}
{"session":"s1","type":"result","id":"0","value":"never ran"}
{"session":"s1","type":"call","id":"1","tool":"get_order","args":{"order_id":"A1"}}
{"type":"note","text":"ignored"}
{"session":"s1","type":"result","id":"1","value":{"status":"delivered","total":300}}
{"session":"s1","type":"call","id":"2","tool":"refund","args":{"order_id":"A1","amount":900},"expect":"deny","rules":["covered"]}
{"session":"s1","type":"call","id":"3","tool":"refund","args":{"order_id":"A1","amount":250},"approved":true}
{"session":"s2","type":"call","id":"1","tool":"refund","args":{"order_id":"A1","amount":1,"amount":2}}
{"session":"s1","type":"result","id":"3","error":true,"value":"declined"}
{"session":"s1","type":"end"}
"#;

fn scratch() -> Scratch {
    Scratch::with(&[("p.aura", REFUNDS), ("t.jsonl", TRACE)])
}

fn verdicts(run: Run) -> Value {
    run.exits(0).json().iter().map(|decision| decision["verdict"].clone()).collect()
}

#[test]
fn text_is_a_story() {
    assert_snapshot!(scratch().run(&["replay", "p.aura", "t.jsonl"]).exits(0).transcript());
}

#[test]
fn json_is_one_decision_to_a_line() {
    assert_snapshot!(scratch().run(&["replay", "p.aura", "t.jsonl", "--format", "json"]).exits(0).transcript());
}

#[test]
fn each_trace_has_its_own_store_however_it_was_saved() {
    let saved = format!("\u{feff}{}\r\n \r\n", TRACE.replacen('\n', "\r", 3).replace('\n', "\r\n"));
    let mut decisions =
        scratch().run_with_input(&["replay", "p.aura", "t.jsonl", "-", "--format", "json"], saved).exits(0).json();
    let files: Vec<_> = decisions.iter_mut().map(|decision| decision["file"].take()).collect();
    assert_eq!(json!([files[0], files[8]]), json!(["t.jsonl", "standard input"]));
    assert_eq!(decisions[..8], decisions[8..]);
}

#[test]
fn an_audit_records_what_was_denied() {
    let decisions = scratch().run(&["replay", "p.aura", "t.jsonl", "--format", "json", "--observe"]).exits(1).json();
    assert_eq!(json!([decisions[1]["type"], decisions[1]["tool"]]), json!(["result", "refund"]));
    assert_eq!(decisions[4]["rules"], json!(["covered", "once"]));
    let scratch = Scratch::with(&[("p.aura", "policy p node a() { ask first: true }")]);
    let call = r#"{"type":"call","id":"1","tool":"a"}"#;
    let run = scratch.run_with_input(&["replay", "p.aura", "-", "--format", "json", "--observe"], call);
    assert_eq!(run.json()[0]["approved"], false);
}

#[test]
fn unmet_expectations_fail_and_are_named() {
    let trace = r#"{"type":"call","id":"1","tool":"other","expect":"deny","rules":["flow"]}
{"type":"result","id":"1","expect":"allow"}
{"type":"end","expect":"allow"}"#;
    assert_snapshot!(scratch().run_with_input(&["replay", "p.aura", "-"], trace).exits(1).transcript());
}

#[test]
fn the_clock_starts_at_the_first_time_or_else_at_now() {
    let policy =
        "policy p\nnode a() {\n  require early: now < time(\"2001-01-01\")\n  require asked: said within 1m\n}\n";
    let scratch = Scratch::with(&[("p.aura", policy)]);
    let replay = |trace: &str| {
        verdicts(scratch.run_with_input(&["replay", "p.aura", "-", "--format", "json", "--now", "2000-06-01"], trace))
    };
    let said = r#"{"type":"user","text":"go"}"#;
    let call = |id: u8, at: &str| format!(r#"{{"type":"call","id":"{id}","tool":"a","at":{at}}}"#);
    assert_eq!(replay(&[said, &call(1, "null"), &call(2, "0")].join("\n")), json!(["allow", "allow"]));
    assert_eq!(replay(&[said, &call(1, "100"), &call(2, "161")].join("\n")), json!(["allow", "deny"]));
}

#[test]
fn a_bad_line_is_named_after_the_decisions_before_it() {
    let scratch = scratch();
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    for (line, cause) in [
        (&b"{\"type\":\"call\",\"id\":1,\"tool\":\"a\"}"[..], "`id` must be a string"),
        (b"{\"type\":\"end\"", "malformed JSON: EOF while parsing an object"),
        (b"[{\"type\":\"end\"}]", "it starts an array, and a trace has one event to a line, as `jq -c '.[]'` prints"),
        (
            b"{\n\"type\":\"end\"}",
            "its event takes several lines, and a trace has one event to a line, as `jq -c .` prints",
        ),
        (
            b"{\"type\":\"tick\",\"at\":1772355600000}",
            "the time 1772355600000 seems to be in milliseconds: give seconds since 1970, or ISO 8601",
        ),
        (b"{\"role\":\"user\"}", "it is a message of a log: make a trace with `aura import trace`"),
        (b"\xff", "it is not UTF-8: save the file in that encoding"),
    ] {
        scratch.write("bad.jsonl", [b"{\"type\":\"end\"}\n\n", line].concat());
        let run = scratch.run(&["replay", "p.wasm", "bad.jsonl", "--format", "json"]).exits(2);
        assert_eq!((run.json().len(), run.stderr), (1, format!("error: in `bad.jsonl`: line 3: {cause}\n")));
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let trace =
        "{\"session\":\"\\u001b\",\"type\":\"call\",\"id\":\"\\u009b\",\"tool\":\"\\u001b\",\"args\":\"\u{9b}\"}";
    for format in ["text", "json"] {
        let run = scratch().run_with_input(&["replay", "p.aura", "-", "--format", format], trace).exits(0);
        assert!(!run.transcript().contains(['\u{1b}', '\u{9b}']), "{run:?}");
    }
    // Between tokens, a tab is white space and has no escape.
    let scratch = Scratch::with(&[("p.aura", "policy p node a() -> { kept: json, gone: int } { drops result.gone }")]);
    let call = r#"{"type":"call","id":"1","tool":"a"}"#;
    let trace = format!("{call}\n{{\"type\":\"result\",\"id\":\"1\",\"value\":{{\"kept\":[1,\t2],\"gone\":3}}}}");
    let decisions = scratch.run_with_input(&["replay", "p.aura", "-", "--format", "json"], trace).json();
    assert_eq!(decisions[1]["value"], json!({ "kept": [1, 2] }));
}

#[test]
fn a_pipe_gets_each_decision_at_once_and_may_close() {
    let scratch = scratch();
    let mut command = scratch.command();
    command.args(["replay", "p.aura", "-", "--format", "json"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, call) = (child.stdin.take().unwrap(), r#"{"type":"call","id":"1","tool":"other"}"#);
    writeln!(stdin, "{call}").unwrap();
    let decision = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(decision.contains("unknown_node"));
    writeln!(stdin, "{call}").unwrap();
    drop(stdin);
    assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap(), "");
}
