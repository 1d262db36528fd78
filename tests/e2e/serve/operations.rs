//! Reloads, shadows, and what operators are told.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::*;

#[test]
fn a_reload_drops_no_call_and_refills_no_budget() {
    let scratch = built("policy budget node pay(amount: int, note: string?) node wipe()");
    let server = Server::start(&scratch, &[]);
    build(&scratch, "p.wasm", &budget(1_000_000));
    let reloaded = AtomicBool::new(false);
    let spent = thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let ids = (0..100_000).take_while(|&id| id == 0 || !reloaded.load(Ordering::Relaxed));
            ids.map(|id| assert_eq!(server.verdict(&pay(id, 1)), "allow")).count()
        });
        server.signal(Signal::HUP);
        server.await_log("reloaded");
        reloaded.store(true, Ordering::Relaxed);
        traffic.join().unwrap() as i64
    });
    assert_eq!(
        [server.verdict(&pay("a", 1_000_001 - spent)), server.verdict(&pay("b", 1_000_000 - spent))],
        ["deny", "allow"]
    );
}

#[test]
fn a_bad_reload_leaves_the_old_contract_serving() {
    let scratch = built(&budget(100));
    let server = Server::start(&scratch, &[]);
    server.submit(&pay(1, 90));
    scratch.write("p.wasm", "torn");
    server.signal(Signal::HUP);
    server.await_log("not a contract");
    for (policy, cause) in [
        (budget(100).replace("policy budget", "policy other"), "without the history"),
        ("policy budget node wipe()".into(), "drops or renames"),
    ] {
        build(&scratch, "p.wasm", &policy);
        server.signal(Signal::HUP);
        server.await_log(cause);
    }
    assert_eq!([server.verdict(&pay(2, 11)), server.verdict(&pay(3, 10))], ["deny", "allow"]);
}

#[test]
fn a_shadow_is_reported_and_enforces_nothing() {
    for store in ["memory", "store.db"] {
        let scratch = built(&budget(100));
        build(
            &scratch,
            "next.wasm",
            "policy budget node pay(amount: int, note: string?) { require few: count(started pay) < 2 }",
        );
        let server = Server::start(&scratch, &["--store", store, "--shadow", "next.wasm", "--log-format", "json"]);
        let verdicts: Vec<_> =
            [10, 200, 10, 10].into_iter().zip(1..).map(|(amount, id)| server.verdict(&pay(id, amount))).collect();
        assert_eq!(verdicts, ["allow", "deny", "allow", "allow"]);
        let log = server.log();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let differences = lines.filter(|line| line["message"] == "the shadow differs");
        let differences: Vec<_> = differences.map(|line| json!([line["id"], line["shadow_verdict"]])).collect();
        assert_eq!(differences, [json!(["2", "allow"]), json!(["4", "deny"])], "{log}");
        assert!(server.metrics().contains("aura_shadow_differences_total 2"));
    }
}

#[test]
fn metrics_and_logs_hold_nothing_that_a_caller_made_up_or_keeps_secret() {
    let scratch = built(&budget(100));
    let server = Server::start(&scratch, &["--log-level", "debug"]);
    let secret = format!("ghp_{}", "a1".repeat(18));
    server.submit(&call(1, "pay", json!({"amount": 200, "note": "confidential"})));
    server.submit(&call(&secret, "made_up\n\u{1b}[2J", json!({})));
    let (metrics, log) = (server.metrics(), server.log());
    assert!(metrics.contains(r#"aura_decisions_total{type="call",node="pay",verdict="deny"} 1"#), "{metrics}");
    assert!(
        metrics.contains(r#"aura_rule_decisions_total{rule="cap",verdict="deny"} 1"#) && !metrics.contains("made_up")
    );
    assert!(
        log.contains("[masked]") && !log.contains(&secret) && !log.contains("confidential") && !log.contains('\u{1b}'),
        "{log}"
    );
}

#[test]
fn a_call_is_exported_as_one_span_under_its_caller() {
    let collector = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = built(&budget(100));
    let endpoint = format!("http://{}", collector.local_addr().unwrap());
    let mut server = Server::spawn(Server::command(&scratch, "0").env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint));
    let traceparent = format!("00-{}-{}-01", "5a".repeat(16), "59".repeat(8));
    send(server.events().header("traceparent", traceparent).json(&call(
        1,
        "pay",
        json!({"amount": 1, "note": "confidential"}),
    )));
    server.submit(&result(1, json!("confidential")));
    server.signal(Signal::TERM);

    let (request, body) = receive(&collector, "200 OK");
    let body = String::from_utf8_lossy(&body);
    assert_eq!(request, "POST /v1/traces HTTP/1.1");
    assert_eq!(body.matches("execute_tool pay").count(), 1);
    for part in ["gen_ai.operation.name", "gen_ai.tool.call.id", "aura.result.verdict", &"Z".repeat(16), &"Y".repeat(8)]
    {
        assert!(body.contains(part), "{part}");
    }
    assert!(!body.contains("confidential"));
    assert_eq!(server.terminate(), Some(0));
}
