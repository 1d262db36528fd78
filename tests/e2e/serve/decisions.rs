//! What the API decides.

use std::thread;

use serde_json::{Value, json};

use super::rig::*;
use crate::support::Scratch;

const LOOKUP: &str = "policy shop
    node look_up(order: string)
    node refund(order: string) { require looked_up: any(c.args.order == args.order for c in succeeded look_up) }";

fn order(id: u32, tool: &str) -> serde_json::Value {
    call(id, tool, json!({"order": "A1"}))
}

#[test]
fn each_event_gets_its_decision_or_an_empty_object() {
    let scratch = built(&budget(100));
    let server = Server::start(&scratch, &[]);
    assert_eq!(server.submit(&json!({"session": "s", "type": "user", "text": "Pay."})), json!({}));
    let allowed = |kind| json!({"session": "s", "type": kind, "id": "1", "tool": "pay", "verdict": "allow", "rules": [], "message": ""});
    assert_eq!(server.submit(&pay(1, 60)), allowed("call"));
    assert_eq!(server.submit(&result(1, json!(null))), allowed("result"));
    assert_eq!(server.submit(&pay(2, 60))["rules"], json!(["cap"]));
    assert_eq!(server.submit(&result(2, json!(null))), json!({}));
    let end = server.submit(&json!({"session": "s", "type": "end"}));
    assert_eq!(end, json!({"session": "s", "type": "end", "verdict": "allow", "rules": [], "message": ""}));
}

#[test]
fn parallel_calls_never_overspend() {
    for store in ["memory", "store.db"] {
        let scratch = built(&budget(100));
        let server = &Server::start(&scratch, &["--store", store]);
        let allowed = thread::scope(|scope| {
            let calls: Vec<_> = (0..40).map(|id| scope.spawn(move || server.verdict(&pay(id, 7)))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).filter(|verdict| verdict == "allow").count()
        });
        assert_eq!(allowed, 14, "{store}");
    }
}

#[test]
fn requests_that_share_a_commit_each_get_their_own_answer() {
    let scratch = built(&budget(100));
    let server = &Server::start(&scratch, &[]);
    let keyed = |event: &Value| send(server.events().header("Idempotency-Key", "k").json(event));
    assert_eq!(keyed(&pay("keyed", 1)).0, 200);
    let request = |id: usize| match id % 6 {
        0 => assert_eq!(send(server.events().body("{")).0, 400),
        1 => assert_eq!(keyed(&pay(id, 1)).0, 422),
        2 => assert_eq!(server.submit(&result(id, json!(null))), json!({})),
        kind => {
            let (amount, verdict) = if kind == 3 { (101, "deny") } else { (1, "allow") };
            let answer = server.submit(&pay(id, amount));
            assert_eq!((&answer["id"], &answer["verdict"]), (&json!(id.to_string()), &json!(verdict)));
        }
    };
    thread::scope(|scope| (0..60).for_each(|id| _ = scope.spawn(move || request(id))));
    assert_eq!([server.verdict(&pay("a", 80)), server.verdict(&pay("b", 79))], ["deny", "allow"]);
}

#[test]
fn a_repeated_key_gets_the_same_answer_and_changes_nothing_even_after_a_crash() {
    let scratch = built(&budget(100));
    let keyed = |server: &Server, event| send(server.events().header("Idempotency-Key", "k").json(&event));
    let first = keyed(&Server::start(&scratch, &[]), pay(1, 60));
    let server = Server::start(&scratch, &[]);
    assert_eq!(first.1["verdict"], "allow");
    assert_eq!(keyed(&server, pay(1, 60)), first);
    assert_eq!(keyed(&server, pay(1, 1)).0, 422);
    assert_eq!([server.verdict(&pay(2, 41)), server.verdict(&pay(3, 40))], ["deny", "allow"]);
}

#[test]
fn the_caller_sets_neither_the_clock_nor_an_approval() {
    let scratch =
        built("policy p node ping() { require paced: not started ping within 1h } node wipe() { ask always: true }");
    let server = Server::start(&scratch, &[]);
    let ping = |id, at| json!({"type": "call", "id": id, "tool": "ping", "at": at});
    assert_eq!([server.verdict(&ping("1", "2001-01-01")), server.verdict(&ping("2", "2999-01-01"))], ["allow", "deny"]);
    let asked = server.submit(&json!({"type": "call", "id": "3", "tool": "wipe", "approved": true}));
    assert_eq!(
        (&asked["verdict"], &asked["approved"], &asked["approval"]["state"]),
        (&json!("ask"), &json!(false), &json!("pending"))
    );
    assert_eq!(server.submit(&json!({"type": "result", "id": "3"})), json!({}));
}

#[test]
fn a_call_waits_for_the_result_that_it_needs_even_from_another_process() {
    let scratch = built(LOOKUP);
    let options = ["--hold", "60"];
    let (server, other) = (Server::start(&scratch, &options), Server::start(&scratch, &options));
    assert_eq!(server.verdict(&order(1, "look_up")), "allow");
    thread::scope(|scope| {
        let held = scope.spawn(|| send(server.events().header("Idempotency-Key", "k").json(&order(2, "refund"))));
        eventually(|| server.metrics().contains("aura_event_duration_seconds_count 2").then_some(()));
        other.submit(&result(1, json!(null)));
        assert_eq!(held.join().unwrap().1["verdict"], "allow");
    });
}

#[test]
fn a_held_call_is_denied_when_its_time_is_up() {
    let scratch = built(LOOKUP);
    let server = Server::start(&scratch, &["--hold", "1"]);
    server.submit(&order(1, "look_up"));
    assert_eq!(server.submit(&order(2, "refund"))["rules"], json!(["looked_up"]));
}

#[test]
fn a_call_without_a_result_is_cancelled_at_its_deadline() {
    let scratch = built("policy p node job() node report() { require gave_up: failed job }");
    let server = Server::start(&scratch, &["--deadline", "1"]);
    server.submit(&call(1, "job", json!({})));
    eventually(|| server.metrics().contains("aura_overdue_calls_total 1").then_some(()));
    assert_eq!(server.verdict(&call(2, "report", json!({}))), "allow");
}

#[test]
fn a_result_of_ten_megabytes_is_ordinary() {
    let scratch = built("policy p node read() -> string { ensure whole: result.ends_with(\"!\") }");
    let server = Server::start(&scratch, &[]);
    server.submit(&call(1, "read", json!({})));
    assert_eq!(server.verdict(&result(1, json!("x".repeat(10 << 20) + "!"))), "allow");
}

#[test]
fn a_null_that_rules_would_read_as_a_default_is_denied() {
    let note = json!({"type": ["string", "null"], "default": null});
    let schema =
        json!({"type": "object", "properties": {"dry_run": {"type": "boolean", "default": true}, "note": note}});
    let scratch = Scratch::new();
    scratch.write("tools.json", json!({"tools": [{"name": "wipe", "inputSchema": schema}]}).to_string());
    build(&scratch, "p.wasm", r#"policy p import "tools.json" node wipe { require dry: args.dry_run }"#);
    for store in ["memory", "store.db"] {
        let server = Server::start(&scratch, &["--store", store]);
        let denial = server.submit(&call(1, "wipe", json!({"note": null, "dry_run": null})));
        assert_eq!(denial["rules"], json!(["arguments"]));
        assert!(denial["message"].as_str().unwrap().contains("In `dry_run`, `null`"), "{denial}");
        assert_eq!(server.verdict(&call(1, "wipe", json!({"note": null}))), "allow");
    }
}
