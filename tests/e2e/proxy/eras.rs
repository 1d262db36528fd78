//! Tasks, calls of several rounds and subscriptions are no way round a rule.

use serde_json::{Value, json};

use super::rig::{POLICY, Rig, Site, assert_has, error_text, text};

const TASKS: &str = "io.modelcontextprotocol/tasks";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// Starts a call, lets the server ask for this input, and returns the result as the client gets it.
fn pause(rig: &mut Rig, tool: &str, method: &str) -> Value {
    let input = json!({ "q": { "method": method, "params": { "maxTokens": 9 } } });
    let mut result = json!({ "resultType": "input_required", "inputRequests": input, "requestState": "server's" });
    result["content"] = text("SECRET")["content"].take();
    rig.complete(tool, result)
}

fn retry(tool: &str, paused: &Value, response: Value) -> Value {
    json!({ "name": tool, "arguments": {}, "requestState": paused["requestState"], "inputResponses": { "q": response } })
}

#[test]
fn tasks_are_neither_offered_nor_followed() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let offered = json!({ "capabilities": { "tasks": {}, "logging": {}, "extensions": { TASKS: {}, "other": {} } } });
    let left = json!({ "capabilities": { "logging": {}, "extensions": { "other": {} } } });
    for method in ["initialize", "server/discover"] {
        let request = rig.forwarded(method, offered.clone());
        assert_eq!((&request["params"], &rig.answered(&request, offered.clone())), (&left, &left));
    }
    assert_eq!(rig.refused("tools/call", json!({ "name": "fetch", "task": {} }))["error"]["code"], -32602);
    for method in ["tasks/get", "tasks/result", "tasks/list", "tasks/update", "tasks/cancel"] {
        assert_eq!(rig.refused(method, json!({ "taskId": "t" }))["error"]["code"], -32601);
    }
    let meta =
        json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", CAPABILITIES: offered["capabilities"] });
    for task in [json!({ "task": { "taskId": "t" } }), json!({ "resultType": "task", "taskId": "t" })] {
        let call = rig.forwarded("tools/call", json!({ "name": "fetch", "_meta": meta }));
        assert_eq!(call["params"]["_meta"][CAPABILITIES], left["capabilities"]);
        let result = rig.answered(&call, task);
        assert_has(&error_text(&result), "task");
        assert_eq!(result["resultType"], "complete");
        rig.assert_allows("alone");
    }
}

#[test]
fn retries_count_as_one_call_whose_last_result_is_decided() {
    let site = Site::new(&format!("{POLICY} each fetch {{ require single: not started fetch }}"));
    let mut rig = site.connect(&[]);
    let first = pause(&mut rig, "fetch", "elicitation/create");
    assert!(!first.to_string().contains("SECRET"), "{first}");
    rig.assert_denies("alone", "alone");

    let params = retry("fetch", &first, json!({ "action": "accept" }));
    let mut others = [params.clone(), params.clone(), params.clone(), params.clone()];
    others[0]["name"] = json!("echo");
    others[1]["arguments"] = json!({ "more": 1 });
    others[2]["requestState"] = json!("server's");
    others[3]["requestState"] = Value::Null;
    for other in others {
        assert_eq!(rig.refused("tools/call", other)["error"]["code"], -32602);
    }
    let call = rig.forwarded("tools/call", params.clone());
    assert_eq!(call["params"], retry("fetch", &json!({ "requestState": "server's" }), json!({ "action": "accept" })));
    assert_eq!(rig.refused("tools/call", params)["error"]["code"], -32602);

    let second = rig.answered(&call, json!({ "resultType": "input_required", "inputRequests": {} }));
    let call = rig.forwarded("tools/call", retry("fetch", &second, json!({})));
    assert_eq!(call["params"].get("requestState"), None);
    assert_has(&error_text(&rig.answered(&call, text("SECRET"))), "`no_secret`");
    rig.assert_allows("alone");
}

#[test]
fn input_requests_are_held_to_the_rules_of_the_servers_own() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    assert_has(&error_text(&pause(&mut rig, "echo", "sampling/createMessage")), "node `sampling/createMessage`");
    assert_has(&error_text(&pause(&mut rig, "echo", "shell/run")), "malformed");
    rig.assert_allows("alone");
    let list = rig.forwarded("tools/list", json!({}));
    assert_eq!(rig.answered(&list, json!({ "resultType": "input_required", "inputRequests": {} })), Value::Null);

    let sampling =
        r#"node `sampling/createMessage`(..) -> string { ensure kept: result != "SECRET"  taints untrusted }"#;
    let site = Site::new(&format!("{POLICY}{sampling}"));
    let mut rig = site.connect(&[]);
    let said = |words: &str| json!({ "role": "assistant", "content": { "type": "text", "text": words } });
    let paused = pause(&mut rig, "echo", "sampling/createMessage");
    assert_has(&error_text(&rig.refused("tools/call", retry("echo", &paused, said("SECRET")))["result"]), "`kept`");
    rig.assert_allows("alone");
    let paused = pause(&mut rig, "echo", "sampling/createMessage");
    rig.forwarded("tools/call", retry("echo", &paused, said("hello")));
    rig.assert_denies("send", "clean");
}

#[test]
fn a_subscription_goes_by_the_clients_id() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    rig.client.send(json!({ "id": "mine", "method": "subscriptions/listen", "params": {} }));
    let id = rig.server.receive()["id"].take();
    let change = json!({ "method": "notifications/tools/list_changed", "params": { "_meta": { SUBSCRIPTION: id } } });
    rig.server.send(change.clone());
    assert_eq!(rig.client.receive()["params"]["_meta"][SUBSCRIPTION], "mine");
    rig.server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    assert_eq!(rig.client.receive()["params"]["requestId"], "mine");
    rig.server.send(change);
    rig.assert_quiet();
}
