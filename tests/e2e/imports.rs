//! Message logs as traces. The formats have their tests in `aura-import`, and LangGraph in `runtime/python`.

use serde_json::json;

use crate::support::Scratch;

const POLICY: &str = "policy p
node read(name: string) -> string { taints untrusted }
node pay(amount: number) { require small: args.amount <= 9007199254740992 }";

fn log(arguments: &str) -> String {
    let call =
        |id, name, arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
    let read = json!({"type": "function_call_output", "call_id": "1", "output": "42"});
    json!([call("1", "read", r#"{"name":"a"}"#), read, call("2", "pay", arguments)]).to_string()
}

#[test]
fn an_audit_decides_the_arguments_as_they_were_written() {
    let (large, twice) = (log(r#"{"amount":9007199254740993}"#), log(r#"{"amount":1,"amount":2}"#));
    let scratch = Scratch::with(&[("p.aura", POLICY), ("large.json", &large), ("twice.json", &twice)]);
    let trace = scratch.run(&["import", "trace", "large.json", "twice.json", "--contract", "p.aura"]).exits(0).stdout;
    let decisions = scratch.run_with_input(&["replay", "p.aura", "-", "--observe", "--format", "json"], trace).json();
    let denials = decisions.iter().filter(|decision| decision["verdict"] == "deny");
    let denials: Vec<_> = denials.map(|decision| json!([decision["session"], decision["rules"]])).collect();
    assert_eq!(denials, [json!(["large", ["small"]]), json!(["twice", ["arguments"]])]);
}

#[test]
fn one_unreadable_log_leaves_no_partial_trace() {
    let scratch = Scratch::with(&[("good.json", &log("{}")), ("bad.json", "{\n\"role\":")]);
    let run = scratch.run(&["import", "trace", "good.json", "bad.json"]).exits(2);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("bad.json") && run.stderr.contains("line 2"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_log_sends_no_control_character_to_the_terminal() {
    let scratch = Scratch::with(&[("log.json", &log("{\t\"note\":\"\u{9b}2J\"}"))]);
    let run = scratch.run(&["import", "trace", "log.json"]).exits(0);
    assert!(!run.stdout.contains('\u{9b}') && run.json()[2]["args"]["note"] == "\u{9b}2J", "{run:?}");
}

#[test]
fn a_gebra_document_keeps_its_effects_in_any_case_and_has_limits() {
    let import = |nodes: Vec<serde_json::Value>, edges: Vec<serde_json::Value>| {
        let entry: Vec<_> = edges.iter().map(|edge| &edge["from"]).collect();
        let document = json!({ "ir_version": "1.1", "entry": entry, "finish": [], "nodes": nodes, "edges": edges });
        Scratch::with(&[("g.json", &document.to_string())]).run(&["import", "gebra", "g.json"])
    };
    let nodes = |count| Vec::from_iter((0..count).map(|at| json!({ "id": format!("n{at}") })));
    let routers = (0..400).map(|at| json!({ "kind": "dynamic", "from": format!("n{at}") })).collect();
    let paying = json!({ "id": "pay", "annotations": { "effect": ["Billable"] } });
    assert!(import(vec![paying], vec![]).exits(0).stdout.contains("@billable node pay"));
    assert!(import(nodes(10_001), vec![]).exits(2).stderr.contains("at most 10000 nodes"));
    let edges = (0..10_001).map(|at| json!({ "from": format!("n{}", at / 101), "to": format!("n{}", 100 + at % 101) }));
    import(nodes(201), edges.collect()).exits(0);
    assert!(import(nodes(800), routers).exits(2).stderr.contains("over 100000 routes"));
    assert!(import(vec![json!({ "id": "/".repeat(2000) })], vec![]).exits(2).stderr.contains("over 1024 bytes"));
}

#[test]
fn a_missing_python_is_named() {
    let run = Scratch::new().run(&["import", "langgraph", "app:graph", "--python", "./none"]).exits(2);
    assert!(run.stderr.contains("--python"), "{}", run.stderr);
}
