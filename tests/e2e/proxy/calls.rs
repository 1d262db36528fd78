//! Calls: denials, concurrency, ids, cancellation and deadlines.

use serde_json::{Value, json};

use super::rig::{POLICY, Site, assert_has, error_text, text};

#[test]
fn a_denial_says_what_failed_and_what_is_open() {
    let site = Site::new(
        r#"policy test
        node search()
        node book(seats: int) { require few: args.seats <= 4 else "Book four seats at most." }
        node wipe() { ask careful: true else "This removes everything." }
        flow { start -> search  search -> book }"#,
    );
    let mut rig = site.connect(&[]);
    let reason = rig.denial("book", json!({ "seats": 5 }));
    for part in ["did not run", "`few`: Book four seats at most.", "`flow`", "open now: `search`"] {
        assert_has(&reason, part);
    }
    assert_has(&rig.denial("book", json!({ "seats": "2" })), "`arguments`");
    let reason = rig.denial("wipe", json!({}));
    assert_has(&reason, "`careful`: This removes everything.");
    assert_has(&reason, "needs a person's approval");
    rig.assert_allows("search");
    rig.start("book", json!({ "seats": 4 }));
}

#[test]
fn calls_are_decided_in_order_and_answered_in_any() {
    let site = Site::new("policy test node pay(n: int) { require few: count(started pay) < 20 }");
    let mut rig = site.connect(&[]);
    for n in 0..25 {
        rig.client
            .send(json!({ "id": n, "method": "tools/call", "params": { "name": "pay", "arguments": { "n": n } } }));
    }
    for n in 20..25 {
        let answer = rig.client.receive();
        assert_eq!((&answer["id"], &answer["result"]["isError"]), (&json!(n), &json!(true)));
    }
    let calls: Vec<_> = (0..20).map(|_| rig.server.receive()).collect();
    for (n, call) in calls.iter().enumerate().rev() {
        rig.server.answer(call, text(&call["params"]["arguments"]["n"].to_string()));
        assert_eq!(rig.client.receive(), json!({ "jsonrpc": "2.0", "id": n, "result": text(&n.to_string()) }));
    }
}

#[test]
fn answers_never_cross() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let line = |id: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo"}}}}"#);
    let ids = ["1", "1.0", r#""1""#, "9007199254740993", "9007199254740992"];
    let calls = ids.map(|id| {
        rig.client.send_raw(line(id));
        rig.server.receive()
    });
    for id in ["1", r#""\u0031""#] {
        rig.client.send_raw(line(id));
        let answer = rig.client.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&Value::Null, &json!(-32600)));
    }
    // Each direction has ids of its own.
    rig.server.send(json!({ "id": 1, "method": "ping" }));
    let ping = rig.client.receive();
    rig.client.answer(&ping, json!({}));
    assert_eq!(rig.server.receive(), json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
    for (id, call) in ids.iter().zip(&calls).rev() {
        rig.server.answer(call, text(id));
        assert_eq!(rig.client.receive_raw(), format!(r#"{{"id":{id},"jsonrpc":"2.0","result":{}}}"#, text(id)));
    }
}

#[test]
fn a_late_result_is_decided_and_taints() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let call = rig.start("fetch", json!({}));
    rig.cancel(&call);
    rig.assert_allows("alone");
    assert_has(&error_text(&rig.answered(&call, text("SECRET"))), "`no_secret`");
    rig.assert_allows("send");

    let call = rig.start("fetch", json!({}));
    rig.cancel(&call);
    assert_eq!(rig.answered(&call, text("a page")), text("a page"));
    rig.assert_denies("send", "clean");
}

#[test]
fn a_late_result_does_not_answer_a_new_request_with_its_id() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let request = json!({ "id": 1, "method": "tools/call", "params": { "name": "echo" } });
    rig.client.send(request.clone());
    rig.client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    rig.client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } }));
    rig.client.send(request);
    let [old, _, new] = [(); 3].map(|()| rig.server.receive());
    rig.server.answer(&old, text("old"));
    assert_eq!(rig.answered(&new, text("new")), text("new"));
}

#[test]
fn a_call_is_cancelled_at_its_deadline() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&["--deadline", "3"]);
    let call = rig.start("echo", json!({}));
    assert_has(&error_text(&rig.client.receive()["result"]), "did not answer within 3 s");
    assert_eq!(rig.server.receive()["params"]["requestId"], call["id"]);
    rig.server.answer(&call, text("too late"));
    rig.assert_allows("alone");
}

#[test]
fn a_null_that_was_read_as_a_default_is_forwarded_as_that_default() {
    let tools = r#"{"tools":[{"name":"edit","inputSchema":{"type":"object","properties":{
        "dryRun":{"type":"boolean","default":true},"note":{"type":"string"}}}}]}"#;
    let policy = r#"policy test import "tools.json" node edit { require dry: args.dryRun }"#;
    let site = Site::with_files(policy, &[("tools.json", tools)]);
    let mut rig = site.connect(&[]);
    rig.request("tools/call", json!({ "name": "edit", "arguments": { "dryRun": null, "note": "n" } }));
    let listing = rig.server.receive();
    rig.server.answer(&listing, serde_json::from_str(tools).unwrap());
    let call = rig.server.receive();
    assert_eq!(call["params"]["arguments"], json!({ "dryRun": true, "note": "n" }));
}

#[test]
fn a_failing_store_denies_and_withholds() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&["--store", "store.db"]);
    let call = rig.start("fetch", json!({}));
    let store = rusqlite::Connection::open(site.path("store.db")).unwrap();
    let mut tables =
        store.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'").unwrap();
    let tables: Vec<String> = tables.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let for_each_table =
        |sql: &str| tables.iter().for_each(|table| store.execute_batch(&sql.replace('#', table)).unwrap());

    for_each_table("CREATE TRIGGER full_# BEFORE INSERT ON # BEGIN SELECT RAISE(FAIL, 'the disk is full'); END");
    assert_has(&error_text(&rig.answered(&call, text("a page"))), "could not be decided");
    assert_has(&rig.denial("echo", json!({})), "could not decide");
    for_each_table("DROP TRIGGER full_#");
    rig.assert_allows("alone");
}
