//! What rules see of a result, and what the client gets.

use serde_json::{Value, json};

use super::rig::{POLICY, Site, assert_has, error_text, text};

const TYPED: &str = r#"policy test
node record() -> { note: string } { ensure seen: result.note == "5" }
node word() -> string { ensure seen: result == "5" }
node count() -> int { ensure seen: result == 5 }
node untyped() { ensure seen: result == "five\nsix" }
"#;

fn structured(words: &str, value: Value) -> Value {
    json!({ "content": text(words)["content"], "structuredContent": value })
}

#[test]
fn the_value_is_the_structured_content_or_else_the_text() {
    let site = Site::new(TYPED);
    let mut rig = site.connect(&[]);
    let blocks = json!([
        { "type": "text", "text": "five" },
        { "type": "image", "data": "", "mimeType": "image/png" },
        { "type": "resource", "resource": { "uri": "note:1", "text": "six" } },
    ]);
    for (tool, result) in [
        ("record", structured("{ \"note\": \"5\" }", json!({ "note": "5" }))),
        ("record", json!({ "content": [], "structuredContent": { "note": "5" } })),
        ("record", text("{\"note\":\"5\"}\n")),
        ("word", text("5")),
        ("word", structured("5", json!({ "content": "5" }))),
        ("word", structured("{\"result\":\"5\"}", json!({ "result": "5" }))),
        ("word", structured("\"5\"", json!("5"))),
        ("count", text("5")),
        ("count", structured("5", json!({ "result": 5 }))),
        ("count", structured("5", json!({ "p95": 5 }))),
        ("count", structured("5", json!({ "exit-code": 5 }))),
        ("count", structured("5", json!({ "temperature_in_fahrenheit": 5 }))),
        ("word", structured("5", json!({ "sha256": "5" }))),
        ("untyped", json!({ "content": blocks })),
    ] {
        assert_eq!(rig.complete(tool, result.clone()), result, "{tool}");
    }
    for words in ["no JSON", r#"{"note":5}"#, r#"{"note":"6","note":"5"}"#] {
        assert_has(&error_text(&rig.complete("record", text(words))), "`result_type`");
    }
}

#[test]
fn neither_form_of_a_result_hides_anything_from_an_ensure() {
    let site =
        Site::new(&format!("{POLICY} node record() -> {{ note: string }} {{ ensure masked: result.note == \"***\" }}"));
    let mut rig = site.connect(&[]);
    for (tool, mut result) in [
        ("record", structured("***", json!({ "note": "SECRET" }))),
        ("fetch", structured("SECRET", json!({ "content": "fine" }))),
        ("fetch", structured("fine", json!({ "content": "SECRET" }))),
        ("fetch", structured(r#"{"a SECRET":"fine"}"#, json!({ "a SECRET": "fine" }))),
        ("fetch", structured("fine", json!({ "SECRET-4111": "fine" }))),
        ("fetch", structured("fine", json!({ "a": "fine", "b": "SECRET" }))),
    ] {
        result["_meta"] = json!({ "copy": "SECRET" });
        let answer = rig.complete(tool, result);
        assert_has(&error_text(&answer), "withheld its result");
        assert!(!answer.to_string().contains("SECRET") && answer.get("structuredContent").is_none(), "{answer}");
    }
    let masked = json!({ "note": "***" });
    assert_eq!(rig.complete("record", structured("SECRET", masked.clone())), structured(&masked.to_string(), masked));
    rig.assert_allows("send");
}

#[test]
fn both_kinds_of_error_pass_as_failures_and_taint() {
    let site = Site::new(&format!("{POLICY} node after() {{ require fetched: succeeded fetch }}"));
    let error = json!({ "error": { "code": -32000, "message": "no", "data": [1] } });
    for mut answer in [error, json!({ "result": { "content": [], "isError": true } })] {
        let mut rig = site.connect(&["--session", "new"]);
        answer["id"] = rig.start("fetch", json!({}))["id"].take();
        rig.server.send(answer.clone());
        let passed = rig.client.receive();
        assert_eq!((&passed["error"], &passed["result"]), (&answer["error"], &answer["result"]));
        rig.assert_denies("after", "fetched");
        rig.assert_denies("send", "clean");
    }
}

#[test]
fn resources_prompts_and_sampling_need_the_line_that_their_refusal_gives() {
    let requests = [
        ("resources/read", json!({ "uri": "note:1", "_meta": { "progressToken": 1 } })),
        ("prompts/get", json!({ "name": "greet", "arguments": { "who": "Ada" } })),
    ];
    let sampling =
        json!({ "id": "s", "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 9 } });
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let mut refusals = requests.clone().map(|(method, params)| rig.refused(method, params)).to_vec();
    rig.server.send(sampling.clone());
    refusals.push(rig.server.receive());
    rig.assert_quiet();

    let line =
        |refusal: &Value| refusal["error"]["message"].as_str().unwrap().split_once("allow it: ").unwrap().1.to_owned();
    let site = Site::new(&format!("{POLICY}{}", refusals.iter().map(line).collect::<Vec<_>>().join("\n")));
    for (method, params) in requests {
        let mut rig = site.connect(&["--session", "new"]);
        let request = rig.forwarded(method, params.clone());
        assert_eq!(request["params"], params);
        let result = json!({ "contents": [{ "uri": "note:1", "text": "hi" }], "messages": [] });
        assert_eq!(rig.answered(&request, result.clone()), result);
        rig.assert_denies("send", "clean");
    }
    let mut rig = site.connect(&[]);
    rig.server.send(sampling);
    let request = rig.client.receive();
    rig.client.answer(&request, json!({ "role": "assistant", "content": { "type": "text", "text": "hi" } }));
    assert_eq!(rig.server.receive()["result"]["content"]["text"], "hi");
    rig.assert_denies("send", "clean");
}

#[test]
fn an_ensure_sees_the_text_of_resources_and_prompts() {
    let site = Site::new(
        r#"policy test
        node `resources/read`(..) -> string
        node `prompts/get`(..) -> string
        each * { ensure no_secret: not result.contains("SECRET") }"#,
    );
    let mut rig = site.connect(&[]);
    let block = json!({ "type": "text", "text": "SECRET" });
    for (method, result) in [
        ("resources/read", json!({ "contents": [{ "text": "fine" }, block] })),
        ("resources/read", json!({ "contents": [block], "isError": true, "structuredContent": "fine" })),
        ("resources/read", json!({ "contents": [{ "uri": "note:1", "blob": "U0VDUkVU" }] })),
        ("prompts/get", json!({ "messages": [{ "role": "user", "content": block }] })),
    ] {
        let request = rig.forwarded(method, json!({}));
        rig.server.answer(&request, result);
        assert_has(rig.client.receive()["error"]["message"].as_str().unwrap(), "`no_secret`");
    }
}

#[test]
fn blobs_and_lone_links_count_where_the_value_is_text() {
    let site = Site::new(&format!(
        r#"{POLICY} node untyped() {{ ensure no_secret: not result.contains("SECRET") }}
        node record() {{ ensure seen: result.note == "5" }}
        node mail() -> string {{ taints untrusted if result == "from outside" }}"#
    ));
    let mut rig = site.connect(&[]);
    let link = json!({ "type": "resource_link", "uri": "note:1", "name": "note", "description": "SECRET" });
    let blob = |base64| json!({ "type": "resource", "resource": { "uri": "note:1", "blob": base64 } });
    let beside = |words, block: &Value| json!({ "content": [{ "type": "text", "text": words }, block] });
    let unpadded = blob("U0VDUkVUIQ");
    for result in [json!({ "content": [link] }), beside("fine", &blob("U0VDUkVU")), beside("fine", &unpadded)] {
        for tool in ["fetch", "untyped"] {
            assert_has(&error_text(&rig.complete(tool, result.clone())), "`no_secret`");
        }
    }
    for block in [&link, &unpadded] {
        let record = beside(r#"{"note":"5"}"#, block);
        assert_eq!(rig.complete("record", record.clone()), record);
    }
    let binary = beside("fine", &blob("/w=="));
    assert_eq!(rig.complete("fetch", binary.clone()), binary);

    let mut rig = site.connect(&["--session", "new"]);
    rig.assert_allows("send");
    rig.complete("mail", beside("from outside", &link));
    rig.assert_denies("send", "clean");
}
