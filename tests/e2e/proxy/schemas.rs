//! A tool whose schema has changed since the build is refused.

use serde_json::{Value, json};

use super::rig::{Rig, Site, assert_has, error_text, text};

fn tool(name: &str, kind: &str, description: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "n": { "type": kind, "description": description } } });
    json!({ "name": name, "inputSchema": schema, "outputSchema": {} })
}

fn site() -> Site {
    let tools = json!({ "tools": [tool("named", "integer", "Old."), tool("other", "integer", "Old.")] }).to_string();
    Site::with_files(r#"policy test import "tools.json" node named node written() node *"#, &[("tools.json", &tools)])
}

/// Answers the proxy's own request for a page of tools.
fn list(rig: &mut Rig, page: Value) -> Value {
    let request = rig.server.receive();
    assert_eq!(request["method"], "tools/list");
    rig.server.answer(&request, page);
    request
}

#[test]
fn the_proxy_looks_for_itself_and_again_after_a_change() {
    let site = site();
    let mut rig = site.connect(&[]);
    rig.assert_allows("written");
    for name in ["other", "named", "written"] {
        rig.request("tools/call", json!({ "name": name }));
    }
    list(&mut rig, json!({ "tools": [tool("named", "integer", "Reworded.")], "nextCursor": "2" }));
    let second = list(&mut rig, json!({ "tools": [tool("other", "string", "Old.")], "nextCursor": "2" }));
    assert_eq!(second["params"]["cursor"], "2");
    assert_has(&error_text(&rig.client.receive()["result"]), "input schema has changed since the contract was built");
    for name in ["named", "written"] {
        let call = rig.server.receive();
        assert_eq!(call["params"]["name"], name);
        rig.answered(&call, text("done"));
    }
    rig.assert_allows("named");

    rig.server.send(json!({ "method": "notifications/tools/list_changed" }));
    rig.client.receive();
    rig.request("tools/call", json!({ "name": "named" }));
    let mut changed = tool("named", "integer", "Old.");
    changed["outputSchema"] = json!({ "type": "object" });
    list(&mut rig, json!({ "tools": [changed, tool("other", "integer", "Old.")] }));
    assert_has(&error_text(&rig.client.receive()["result"]), "output schema has changed");
    rig.assert_allows("other");
}

#[test]
fn a_changed_tool_is_not_listed() {
    let site = site();
    let mut rig = site.connect(&[]);
    let request = rig.forwarded("tools/list", json!({}));
    let tools = [tool("named", "number", ""), tool("other", "integer", ""), tool("written", "string", "")];
    assert_eq!(rig.answered(&request, json!({ "tools": tools }))["tools"], json!(tools[1..]));
}

#[test]
fn a_call_does_not_run_if_the_listing_fails() {
    let site = site();
    let mut rig = site.connect(&[]);
    for answer in [r#""error":{"code":-32603,"message":"no"}"#, r#""result":{"tools":5}"#, r#""result":5"#] {
        rig.request("tools/call", json!({ "name": "named" }));
        let id = rig.server.receive()["id"].take();
        rig.server.send_raw(format!(r#"{{"jsonrpc":"2.0","id":{id},{answer}}}"#));
        assert_has(&error_text(&rig.client.receive()["result"]), "could not check the tool's schema");
        rig.assert_quiet();
    }
}

#[test]
fn a_tool_that_a_reload_adds_is_compared_too() {
    let tools = json!({ "tools": [tool("named", "integer", ""), tool("other", "integer", "")] }).to_string();
    let policy = r#"policy test import "tools.json" node named"#;
    let site = Site::with_files(policy, &[("tools.json", &tools)]);
    let mut rig = site.connect(&[]);
    rig.request("tools/call", json!({ "name": "named" }));
    list(&mut rig, json!({ "tools": [tool("named", "integer", ""), tool("other", "string", "")] }));
    let call = rig.server.receive();
    rig.answered(&call, text("done"));

    site.write("wider.aura", format!("{policy} node other"));
    site.run(&["build", "wider.aura", "-o", "policy.wasm"]).exits(0);
    rig.proxy.signal("HUP");
    let mut denials = (0..2000).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        rig.denial("other", json!({}))
    });
    assert_has(&denials.find(|denial| !denial.contains("`unknown_node`")).unwrap(), "input schema has changed");
}

#[test]
fn a_listing_that_never_ends_is_an_error_and_lets_no_call_run() {
    let site = site();
    let endless = r#"s/.*"id":([0-9]+).*/{"jsonrpc":"2.0","id":\1,"result":{"nextCursor":"\1"}}/p"#;
    let (_proxy, mut client) = site.client(&["--", "sed", "-un", "-E", endless]);
    client.send(json!({ "id": 1, "method": "tools/call", "params": { "name": "named" } }));
    assert_has(&error_text(&client.receive()["result"]), "more than 10000 pages");

    let mut answer = Value::Null;
    while answer.is_null() || answer["result"].get("nextCursor").is_some() {
        client.send(json!({ "id": 1, "method": "tools/list", "params": { "cursor": answer["result"]["nextCursor"] } }));
        answer = client.receive();
    }
    assert_has(answer["error"]["message"].as_str().unwrap(), "more than 10000 pages");
}
