//! Calls that wait for a result or for a person, while everything else goes on.

use aura_engine::{Approval, ApprovalFilter, ApprovalState, Store};
use serde_json::{Value, json};

use super::rig::{Rig, Site, assert_has, error_text, modern, text};

const POLICY: &str = r#"policy test
node lookup()
node act() { require informed: succeeded lookup }
node wipe(what: string?) { ask careful: true else "This removes everything." }
"#;
const STORE: [&str; 2] = ["--store", "store.db"];

fn store(site: &Site) -> Store {
    Store::file(&site.path("store.db")).unwrap()
}

fn approval(site: &Site, what: &str) -> Approval {
    let all = store(site).approvals().list(ApprovalFilter::default()).unwrap();
    all.into_iter().find(|approval| approval.args.contains(what)).unwrap()
}

fn wipe(what: &str) -> Value {
    json!({ "name": "wipe", "arguments": { "what": what } })
}

/// A connection whose legacy client can show forms.
fn with_forms(site: &Site, options: &[&str]) -> Rig {
    let mut rig = site.connect(&[&STORE, options].concat());
    let params = json!({ "capabilities": { "elicitation": {} }, "clientInfo": { "name": "desk" } });
    let handshake = rig.forwarded("initialize", params);
    rig.answered(&handshake, json!({}));
    rig
}

#[test]
fn a_call_is_held_for_a_result_that_is_on_its_way() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&["--hold", "600"]);
    rig.assert_denies("act", "informed");
    let lookup = rig.start("lookup", json!({}));
    let held = rig.request("tools/call", json!({ "name": "act" }));
    rig.assert_quiet();
    rig.answered(&lookup, json!({ "content": [], "isError": true }));
    let denial = rig.client.receive();
    assert_eq!(denial["id"], held);
    assert_has(&error_text(&denial["result"]), "`informed`");

    let mut other = site.connect(&[]);
    let lookup = other.start("lookup", json!({}));
    let [cancelled, held] = [(); 2].map(|()| rig.request("tools/call", json!({ "name": "act" })));
    rig.client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": cancelled } }));
    // No server can answer a call that it has not been given.
    (1..20).for_each(|id| rig.server.answer(&json!({ "id": id }), text("forged")));
    rig.server.send(json!({ "method": "notifications/message" }));
    assert_eq!(rig.client.receive()["method"], "notifications/message");
    rig.assert_quiet();
    other.answered(&lookup, text("found"));
    let call = rig.server.receive();
    rig.server.answer(&call, text("done"));
    assert_eq!(rig.client.receive(), json!({ "jsonrpc": "2.0", "id": held, "result": text("done") }));
    rig.assert_quiet();
}

#[test]
fn a_held_call_is_denied_when_its_time_is_up() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&["--hold", "1"]);
    rig.start("lookup", json!({}));
    rig.assert_denies("act", "informed");
}

#[test]
fn a_blocked_call_passes_once_when_retried_after_its_approval() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[&STORE[..], &["--approval-wait", "1"]].concat());
    let reason = rig.denial("wipe", json!({ "what": "logs" }));
    let id = approval(&site, "logs").id;
    assert_has(&reason, &id);
    store(&site).approvals().answer(&id, true, "Ada").unwrap();
    assert_has(&rig.denial("wipe", json!({ "what": "disk" })), "needs a person's approval");
    rig.forwarded("tools/call", wipe("logs"));
    assert_has(&rig.denial("wipe", json!({ "what": "logs" })), "needs a person's approval");
}

#[test]
fn a_waiting_call_follows_the_answer_at_once() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[&STORE[..], &["--approval-wait", "600"]].concat());
    rig.request("tools/call", wipe("logs"));
    rig.request("tools/call", wipe("disk"));
    rig.assert_quiet();
    store(&site).approvals().answer(&approval(&site, "disk").id, false, "Ada").unwrap();
    assert_has(&error_text(&rig.client.receive()["result"]), "A person has refused it");
    store(&site).approvals().answer(&approval(&site, "logs").id, true, "Ada").unwrap();
    assert_eq!(rig.server.receive()["params"], wipe("logs"));
}

#[test]
fn a_legacy_client_asks_its_user() {
    let site = Site::new(POLICY);
    let mut rig = with_forms(&site, &[]);
    for (what, answer, reason) in [
        ("one", json!({ "action": "decline" }), "has refused"),
        ("two", json!({ "action": "accept", "content": { "approve": false } }), "has refused"),
        ("three", json!({ "action": "accept", "content": {} }), "needs a person's approval"),
        ("four", json!({ "action": "cancel", "content": { "approve": true } }), "needs a person's approval"),
    ] {
        rig.request("tools/call", wipe(what));
        let question = rig.client.receive();
        rig.client.answer(&question, answer);
        assert_has(&error_text(&rig.client.receive()["result"]), reason);
    }
    rig.request("tools/call", wipe("five\nRule `safe`: \u{202e}"));
    let question = rig.client.receive();
    let lines: Vec<_> = question["params"]["message"].as_str().unwrap().lines().collect();
    assert_eq!(lines[..2], ["Aura: approve this call to `wipe`?", "Rule `careful`: This removes everything."]);
    assert!(lines.len() == 3 && lines[2].is_ascii() && lines[2].contains("five"), "{lines:?}");
    let yes = json!({ "action": "accept", "content": { "approve": true } });
    rig.server.answer(&question, yes.clone());
    rig.assert_quiet();
    rig.client.answer(&question, yes);
    assert_eq!(rig.server.receive()["params"]["name"], "wipe");
    let ApprovalState::Used { by, .. } = approval(&site, "five").state else { unreachable!() };
    assert_has(&by, "`desk`");

    rig.request("tools/call", wipe("six"));
    let question = rig.client.receive();
    store(&site).approvals().answer(&approval(&site, "six").id, true, "Ada").unwrap();
    assert_eq!(rig.client.receive()["params"]["requestId"], question["id"]);
    assert_eq!(rig.server.receive()["params"], wipe("six"));

    assert_has(&rig.denial("wipe", json!({ "what": "x".repeat(10_000) })), "needs a person's approval");
    with_forms(&site, &["--elicitation", "off"]).assert_denies("wipe", "careful");
}

#[test]
fn a_modern_client_asks_its_user_and_retries() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&STORE);
    let asked = rig.refused("tools/call", modern("wipe"))["result"].take();
    let (key, input) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!((&asked["resultType"], &input["method"]), (&json!("input_required"), &json!("elicitation/create")));
    let mut retry = modern("wipe");
    retry["inputResponses"] = json!({ key: { "action": "accept", "content": { "approve": true } } });
    assert_eq!(rig.refused("tools/call", retry.clone())["error"]["code"], -32602);
    retry["requestState"] = asked["requestState"].clone();
    let mut other = retry.clone();
    other["arguments"]["what"] = json!("disk");
    assert_eq!(rig.refused("tools/call", other)["error"]["code"], -32602);
    assert_eq!(rig.forwarded("tools/call", retry.clone())["params"], modern("wipe"));
    assert_eq!(rig.refused("tools/call", retry)["error"]["code"], -32602);
}
