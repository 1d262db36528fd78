//! Peers on stdio that die, stall, flood or stop reading. A call that may have run still counts, and the rest goes on.

use std::process::Stdio;

use aura_sidecar::limits::{MAX_NAME_BYTES, MAX_UNREAD_REPORT_BYTES, MAX_WAITING_CALLS};
use serde_json::{Value, json};

use super::rig::{AGREEABLE, PAYING, Peer, READY, Site, assert_has, error_text, modern, text};

fn call(client: &mut Peer, id: usize, tool: &str, arguments: Value) {
    client.send(json!({ "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }));
}

fn reason(client: &Peer) -> String {
    error_text(&client.receive()["result"])
}

#[test]
fn an_answer_whose_id_is_in_doubt_fails_its_call_at_once_and_gives_nothing_back() {
    let site = Site::new(PAYING);
    let mut rig = site.connect(&[]);
    let lines = [
        r#"{"jsonrpc":"2.0","id":#,"id":#,"result":{"x":"SECRET"}}"#,
        r#"{"jsonrpc":"2.0","id":999,"id":#,"error":{"code":1,"message":"SECRET"}}"#,
        r#"{"result":{"SECRET":NaN},"jsonrpc":"2.0","id":#}"#,
        r#"{"jsonrpc":"2.0","Id":#,"result":{"x":"SECRET"}}"#,
        r#"{"result":{"content":[{"type":"text","text":"SECRET"#,
        r#"{"jsonrpc":"2.0","id":#,"res"#,
        r#"{"jsonrpc":"2.0","id":#}"#,
    ];
    for (n, line) in lines.into_iter().enumerate() {
        let payment = rig.start("pay", json!({ "n": n }));
        rig.server.send_raw(line.replace('#', &payment["id"].to_string()));
        let reason = reason(&rig.client);
        assert!(reason.contains("a malformed answer") && !reason.contains("SECRET"), "{line}: {reason}");
        rig.server.send(json!({ "id": payment["id"], "error": { "code": 1, "message": "a second answer" } }));
        rig.assert_quiet();
        assert_has(&rig.denial("pay", json!({ "n": n })), "`once`");
    }
    let payment = rig.start("pay", json!({ "n": -1 }));
    rig.server.send_raw(r#"{"level":"warn","error":"a log line fails no call"}"#);
    assert_eq!(rig.answered(&payment, text("paid")), text("paid"));
}

#[test]
fn a_server_that_dies_within_a_line_or_closes_a_pipe_fails_its_call() {
    let site = Site::new(PAYING);
    let scripts = [
        format!(r#"{READY}; read call; printf '{{"jsonrpc":"2.0","id":1,"result":{{"content":"SECRET'"#),
        format!("exec <&-; {READY}; exec sleep 600"),
        format!("{READY}; read call; exec sleep 600 >&-"),
    ];
    for (n, script) in scripts.iter().enumerate() {
        let (mut proxy, mut client) = site.proxy(&[], script, "server");
        client.receive();
        call(&mut client, 1, "pay", json!({ "n": n }));
        let reason = reason(&client);
        assert!(reason.contains("may have had its effect") && !reason.contains("SECRET"), "{script}: {reason}");
        client.assert_ended();
        proxy.status();
        assert_has(&site.connect(&[]).denial("pay", json!({ "n": n })), "`once`");
    }
}

#[test]
fn a_server_that_reads_nothing_holds_up_no_denial_and_no_deadline() {
    let site = Site::new(PAYING);
    let (mut proxy, mut client) = site.proxy(&["--deadline", "1"], "exec sleep 600", "server");
    call(&mut client, 1, "pay", json!({ "n": 1, "note": "x".repeat(1 << 20) }));
    assert_has(&reason(&client), "did not answer within 1 s");
    call(&mut client, 2, "pay", json!({ "n": 1 }));
    assert_has(&reason(&client), "`once`");
    client.hang_up();
    assert_eq!(proxy.status(), Some(0));
}

#[test]
fn a_flood_of_logs_is_thinned_for_a_slow_client_which_still_gets_its_answer() {
    const BYTES: usize = 100_000;
    let site = Site::new(PAYING);
    let mut rig = site.connect(&[]);
    let payment = rig.start("pay", json!({ "n": 1 }));
    let log = json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": { "data": "x".repeat(BYTES) } });
    let (line, sent) = (log.to_string(), MAX_UNREAD_REPORT_BYTES / BYTES + 50);
    (0..sent).for_each(|_| rig.server.send_raw(&line));
    rig.server.answer(&payment, text("paid"));
    let mut lines = std::iter::repeat_with(|| rig.client.receive_raw()).enumerate();
    let (logs, answer) = lines.find(|(_, line)| line.len() < BYTES).unwrap();
    assert!(logs < sent && answer.contains("paid"), "{logs}: {answer}");
    rig.assert_quiet();
}

#[test]
fn a_standard_error_that_is_full_or_closed_stops_nothing() {
    let site = Site::new(PAYING);
    for is_closed in [false, true] {
        let (unread, errors) = std::io::pipe().unwrap();
        let _unread = (!is_closed).then_some(unread);
        let noisy = ["--store", "memory", "--", "sh", "-c", r#"yes noise >&2 & exec "$@""#, "server"];
        let (_proxy, mut client) = site.client_with(&[&noisy[..], &AGREEABLE].concat(), Stdio::from(errors));
        for id in 0..300 {
            call(&mut client, id, &"x".repeat(200), json!({}));
            assert_has(&reason(&client), "`unknown_node`");
        }
        call(&mut client, 0, "pay", json!({ "n": 1 }));
        assert_eq!(client.receive()["result"], json!({}));
    }
}

#[test]
fn only_so_many_calls_wait_and_the_next_is_decided_as_things_stand() {
    let site = Site::new(
        "policy test node look() node act() { require looked: succeeded look } node wipe() { ask careful: true }",
    );
    let mut rig = site.connect(&["--store", "memory", "--hold", "600", "--approval-wait", "600"]);
    let look = rig.start("look", json!({}));
    (0..MAX_WAITING_CALLS).for_each(|id| call(&mut rig.client, id, "act", json!({})));
    rig.assert_denies("act", "looked");
    assert_has(&rig.denial("wipe", json!({})), "needs a person's approval");
    // A form for a modern client keeps nothing waiting.
    assert_eq!(rig.refused("tools/call", modern("wipe"))["result"]["resultType"], "input_required");
    rig.answered(&look, text("seen"));
    (0..MAX_WAITING_CALLS).for_each(|_| assert_eq!(rig.server.receive()["params"]["name"], "act"));
    rig.request("tools/call", json!({ "name": "wipe" }));
    rig.assert_quiet();
}

#[test]
fn what_is_kept_of_a_request_has_a_limit() {
    let site = Site::new("policy test node *");
    let mut rig = site.connect(&[]);
    let (longest, long) = ("x".repeat(MAX_NAME_BYTES), "x".repeat(MAX_NAME_BYTES + 1));
    for (id, params) in [
        (json!(long), json!({ "name": "echo" })),
        (json!(1), json!({ "name": long })),
        (json!(1), json!({ "name": "echo", "_meta": { "progressToken": long } })),
    ] {
        rig.client.send(json!({ "id": id, "method": "tools/call", "params": params }));
        assert_has(rig.client.receive()["error"]["message"].as_str().unwrap(), "at most 1024 bytes");
    }
    rig.assert_allows(&longest);
}
