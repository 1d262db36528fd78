//! What passes between the calls: listings, notifications and the server's own requests.

use serde_json::{Value, json};

use super::rig::{POLICY, Site, text};

#[test]
fn unknown_fields_and_every_digit_survive() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let odd = r#""x-odd":[9007199254740993,1.10,1e400,{"é":"\u00e9"}]"#;
    let call = |id: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo",{odd}}},{odd}}}"#)
    };
    let answer = |id: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},{odd},"result":{{"content":[],{odd}}}}}"#);
    rig.client.send_raw(call(r#""a""#));
    assert_eq!(rig.server.receive_raw(), call("2"));
    rig.server.send_raw(answer("2"));
    assert_eq!(rig.client.receive_raw(), answer(r#""a""#));
}

#[test]
fn every_page_is_filtered_and_keeps_its_cursor() {
    let site = Site::new(&format!("{POLICY} node `resources/read`(..)"));
    let mut rig = site.connect(&[]);
    let tools = |names: &[&str]| -> Value {
        names.iter().map(|name| json!({ "name": name, "execution": { "taskSupport": "forbidden" } })).collect()
    };
    let mut params = json!({});
    for (all, shown, next) in [
        (tools(&["wipe", "echo", "Echo"]), tools(&["echo"]), json!("")),
        (tools(&["end", "resources/read"]), tools(&[]), json!("3")),
        (json!([{ "name": "echo", "Name": "wipe" }, 5, { "name": "send" }]), json!([{ "name": "send" }]), Value::Null),
    ] {
        let request = rig.forwarded("tools/list", params.clone());
        assert_eq!(request["params"], params);
        let page = rig.answered(&request, json!({ "tools": all, "nextCursor": next }));
        assert_eq!(page, json!({ "tools": shown, "nextCursor": next }));
        params = json!({ "cursor": next });
    }
}

#[test]
fn a_listing_ends_when_its_cursors_come_round_again() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    for method in ["tools/list", "resources/list", "prompts/list", "resources/templates/list"] {
        for cursors in [&["a", "a"][..], &["a", "b", "c", "a"]] {
            let mut cursor = Value::Null;
            for (index, next) in cursors.iter().enumerate() {
                let request = rig.forwarded(method, json!({ "cursor": cursor }));
                cursor = rig.answered(&request, json!({ "nextCursor": next }))["nextCursor"].take();
                assert_eq!(cursor.as_str(), (index + 1 < cursors.len()).then_some(*next));
            }
        }
    }
}

#[test]
fn the_server_can_notify_and_ask_in_the_middle_of_a_call() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let call = rig.forwarded("tools/call", json!({ "name": "echo", "_meta": { "progressToken": "p" } }));
    assert_eq!(call["params"]["_meta"]["progressToken"], "p");
    for name in ["progress", "message", "tools/list_changed", "resources/list_changed", "prompts/list_changed"] {
        let method = format!("notifications/{name}");
        let notification = json!({ "jsonrpc": "2.0", "method": method, "params": { "progressToken": "p" } });
        rig.server.send(notification.clone());
        assert_eq!(rig.client.receive(), notification);
    }
    for method in ["roots/list", "ping", "elicitation/create"] {
        rig.server.send(json!({ "id": method, "method": method }));
        let request = rig.client.receive();
        assert_eq!(request["method"], method);
        rig.client.answer(&request, json!({ "action": "accept" }));
        assert_eq!(rig.server.receive(), json!({ "jsonrpc": "2.0", "id": method, "result": { "action": "accept" } }));
    }
    rig.server.send(json!({ "id": "e", "method": "elicitation/create" }));
    rig.server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "e" } }));
    assert_eq!(rig.client.receive()["id"], rig.client.receive()["params"]["requestId"]);
    for method in ["tools/call", "shell/run"] {
        rig.server.send(json!({ "id": 5, "method": method, "params": { "name": "echo" } }));
        assert_eq!(rig.server.receive()["error"]["code"], -32601);
    }
    assert_eq!(rig.answered(&call, text("done")), text("done"));
}

#[test]
fn peers_that_write_without_reading_do_not_deadlock() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&["--store", "memory"]);
    let filler = "x".repeat(100_000);
    let log = json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": { "data": filler } });
    for _ in 0..30 {
        rig.request("tools/call", json!({ "name": "echo", "arguments": { "text": filler } }));
        rig.server.send(log.clone());
    }
    for _ in 0..30 {
        let call = rig.server.receive();
        rig.server.answer(&call, text(&filler));
    }
    (0..30).for_each(|_| assert_eq!(rig.client.receive(), log));
    (0..30).for_each(|_| assert_eq!(rig.client.receive()["result"], text(&filler)));
}

#[test]
fn a_result_of_ten_megabytes_is_ordinary() {
    let site = Site::new(POLICY);
    let page = text(&"x".repeat(10 << 20));
    assert!(site.connect(&[]).complete("fetch", page.clone()) == page);
}
