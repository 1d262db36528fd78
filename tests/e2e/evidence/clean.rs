//! `drops` and `masks` in every adapter. In each test, `HIDDEN` marks what the model must never see.

use serde_json::{Value, json};

use crate::hook::rig::{AGENTS, Agent, with};
use crate::proxy::rig::{Site, assert_has, error_text, text};
use crate::serve::rig::{Server, built, call, result};

const POLICY: &str = r#"policy clean
node customer, mcp__crm__customer() { drops result.ssn, result.orders.note }
node customers() -> [{ ssn: string }] { drops result.ssn }
node config, Bash(..) { masks secrets }
node notes() -> string { masks secrets }
node maybe(raw: bool) { masks secrets if not args.raw }
node `resources/read`(uri: string) { masks secrets }
node `sampling/createMessage`(..) { masks secrets }
node post(body: string) { require no_secret: not has_secret(args.body) }
"#;

const SECRET: &str = "DB_PASSWORD=HIDDEN";

fn record() -> Value {
    json!({"name": "Ada", "ssn": "HIDDEN", "orders": [{"id": 1, "note": "HIDDEN"}]})
}

fn clean_record() -> Value {
    json!({"name": "Ada", "orders": [{"id": 1}]})
}

#[test]
fn a_dropped_field_is_in_no_part_of_an_mcp_result() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let image = json!({"type": "image", "data": "AAAA", "mimeType": "image/png"});
    let both = json!({"structuredContent": record(), "_meta": {"copy": "HIDDEN"}, "extra": "HIDDEN", "content": [
        {"type": "text", "text": "Her number is HIDDEN."},
        {"type": "resource", "resource": {"uri": "crm:1", "text": record().to_string()}},
        {"type": "resource", "resource": {"uri": "crm:2", "blob": "SElEREVO"}},
        {"type": "resource_link", "uri": "crm:HIDDEN", "name": "HIDDEN"},
        image,
    ]});
    let content = json!([{"type": "text", "text": clean_record().to_string()}, image]);
    assert_eq!(rig.complete("customer", both), json!({"structuredContent": clean_record(), "content": content}));
    assert_eq!(rig.complete("customer", text(&record().to_string())), text(&clean_record().to_string()));
    for tool in ["customer", "customers"] {
        let wrapped = rig.complete(tool, json!({"content": [], "structuredContent": {"result": [{"ssn": "HIDDEN"}]}}));
        assert_eq!(wrapped["structuredContent"], json!({"result": [{}]}));
    }
    assert_has(&error_text(&rig.complete("customer", text("Her number is HIDDEN."))), "the result is plain text");
    let failure = with(text("No such customer."), json!({"isError": true}));
    assert_eq!(rig.complete("customer", failure.clone()), failure);
    let quoting = with(text("Invalid row {'ssn': 'HIDDEN'}"), json!({"isError": true}));
    assert_has(&error_text(&rig.complete("customer", quoting)), "quotes that field");

    for (data, clean) in [(record(), clean_record()), (json!("Read ssn=HIDDEN"), json!("[masked]"))] {
        rig.server.send(json!({"method": "notifications/message", "params": {"level": "info", "data": data}}));
        assert_eq!(rig.client.receive()["params"]["data"], clean);
    }
}

#[test]
fn a_secret_is_masked_wherever_mcp_carries_it() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let blob = |base64| json!({"type": "resource", "resource": {"uri": "a:b", "blob": base64}});
    for (tool, answer) in [
        ("config", with(text("The key is HIDDEN."), json!({"structuredContent": {"api_key": "HIDDEN", "port": 1}}))),
        ("notes", with(text(SECRET), json!({"structuredContent": {"content": SECRET}}))),
        ("notes", with(text(SECRET), json!({"isError": true}))),
        (
            "config",
            with(text(SECRET), json!({"structuredContent": {"port": 1}, "token": "HIDDEN", "_meta": {"a": SECRET}})),
        ),
        ("config", json!({"content": [{"type": "resource", "resource": {"uri": "a://u:HIDDEN@b", "text": SECRET}}]})),
    ] {
        let clean = rig.complete(tool, answer).to_string();
        assert!(clean.contains("[masked]") && !clean.contains("HIDDEN"), "{clean}");
    }
    // `token=HIDDEN` and `token=[masked]`.
    let clean = rig.complete("config", json!({"content": [blob("dG9rZW49SElEREVO")]}));
    assert_eq!(clean["content"][0], blob("dG9rZW49W21hc2tlZF0="));
    let harmless = with(text("{ \"port\": 1 }"), json!({"structuredContent": {"port": 1}, "_meta": {"a": 1}}));
    assert_eq!(rig.complete("config", harmless.clone()), harmless);

    let read = rig.forwarded("resources/read", json!({"uri": "a:b"}));
    let contents = rig.answered(&read, json!({"contents": [{"uri": "a:b", "text": SECRET}]}));
    assert_eq!(contents["contents"][0]["text"], "DB_PASSWORD=[masked]");

    let request = rig.start("config", json!({}));
    rig.server.send(json!({"method": "notifications/message", "params": {"level": "info", "data": SECRET}}));
    assert_eq!(rig.client.receive()["params"]["data"], "DB_PASSWORD=[masked]");
    rig.server.send(json!({"id": request["id"], "error": {"code": 1, "message": SECRET, "data": {"pin": 1}}}));
    assert_eq!(
        rig.client.receive()["error"],
        json!({"code": 1, "message": "DB_PASSWORD=[masked]", "data": {"pin": "[masked]"}})
    );
}

#[test]
fn a_sampling_within_a_call_is_cleaned_too() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let mut params = crate::proxy::rig::modern("config");
    let first = rig.forwarded("tools/call", params.clone());
    let inputs = json!({"s": {"method": "sampling/createMessage", "params": {"messages": []}}});
    params["requestState"] =
        rig.answered(&first, json!({"resultType": "input_required", "inputRequests": inputs}))["requestState"].take();
    params["inputResponses"] = json!({"s": {"role": "assistant", "content": {"type": "text", "text": SECRET}}});
    assert_eq!(
        rig.forwarded("tools/call", params)["params"]["inputResponses"]["s"]["content"]["text"],
        "DB_PASSWORD=[masked]"
    );
}

#[test]
fn a_rewritten_tool_is_listed_without_its_output_schema() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let tool = |name| json!({"name": name, "inputSchema": {}, "outputSchema": {"required": ["ssn"]}});
    let list = rig.forwarded("tools/list", json!({}));
    let listed = rig.answered(&list, json!({"tools": [tool("customer"), tool("post")]}));
    assert_eq!(listed["tools"], json!([{"name": "customer", "inputSchema": {}}, tool("post")]));
}

#[test]
fn the_http_api_and_replay_give_the_clean_value() {
    let scratch = built(POLICY);
    let server = Server::start(&scratch, &["--store", "memory"]);
    let (mut trace, mut values) = (String::new(), Vec::new());
    for (id, (tool, args, value, clean)) in [
        ("customer", json!({}), record(), Some(clean_record())),
        ("maybe", json!({"raw": false}), json!(SECRET), Some(json!("DB_PASSWORD=[masked]"))),
        ("maybe", json!({"raw": true}), json!(SECRET), None),
        ("config", json!({}), json!({"port": 1}), None),
    ]
    .into_iter()
    .enumerate()
    {
        let events = [call(id, tool, args), result(id, value)];
        let answers = events.each_ref().map(|event| server.submit(event));
        assert_eq!((&answers[1]["verdict"], answers[1].get("value")), (&json!("allow"), clean.as_ref()));
        trace += &format!("{}\n{}\n", events[0], events[1]);
        values.extend([None, clean]);
    }
    server.submit(&call("x", "customer", json!({})));
    assert_eq!(server.submit(&result("x", json!("HIDDEN")))["rules"], json!(["rewrite"]));
    assert_eq!(
        [SECRET, "Hello."].map(|body| server.verdict(&call(body, "post", json!({"body": body})))),
        ["deny", "allow"]
    );

    let replayed = scratch.run_with_input(&["replay", "p.wasm", "-", "--format", "json"], &trace).exits(0).json();
    assert_eq!(replayed.iter().map(|line| line.get("value").cloned()).collect::<Vec<_>>(), values);
    assert_has(
        &scratch.run_with_input(&["replay", "p.wasm", "-"], trace).stdout,
        "the model sees \"DB_PASSWORD=[masked]\"",
    );
}

#[test]
fn a_hook_cleans_the_result_or_blocks_the_call() {
    let scratch = built(POLICY);
    for name in AGENTS {
        let agent = Agent::new(name, &scratch);
        for (tool, output, kept, able) in [
            ("mcp__crm__customer", record().to_string(), "Ada", &AGENTS[..]),
            ("customer", record().to_string(), "Ada", &["codex", "gemini", "copilot"]),
            ("config", SECRET.to_owned(), "DB_PASSWORD=[masked]", &["claude-code", "codex", "gemini"]),
        ] {
            let call = agent.call(tool, json!({}));
            if able.contains(&name) {
                let answer = agent.finish(&call, &output).to_string();
                assert!(answer.contains(kept) && !answer.contains("HIDDEN"), "{name} {tool}: {answer}");
            } else {
                assert_has(&call.reason, "which this agent's hooks cannot do");
            }
        }
    }
}

#[test]
fn gemini_gets_a_clean_error() {
    let scratch = built(POLICY);
    let agent = Agent::new("gemini", &scratch);
    let mut failure = agent.failure_event(&agent.call("config", json!({})).event);
    failure["tool_response"]["error"]["message"] = json!(SECRET);
    assert_eq!(agent.send(&failure), json!({"decision": "deny", "reason": "no\nDB_PASSWORD=[masked]"}));
}

#[test]
fn claude_code_keeps_a_results_form_and_stops_where_it_cannot_replace() {
    let scratch = built(POLICY);
    let mut agent = Agent::new("claude-code", &scratch);
    let output = |stdout| json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false});
    let answered = |call: &Value, stdout| {
        with(call.clone(), json!({"hook_event_name": "PostToolUse", "tool_response": output(stdout)}))
    };
    let (seen, unseen) = (agent.call("Bash", json!({})).event, agent.call_event("Bash", json!({})));
    for call in [&seen, &unseen] {
        assert_eq!(
            agent.send(&answered(call, SECRET))["hookSpecificOutput"]["updatedToolOutput"],
            output("DB_PASSWORD=[masked]")
        );
    }
    assert_eq!(agent.send(&answered(&agent.call("Bash", json!({})).event, "ok")), json!({}));

    let failure = |error| with(agent.failure_event(&agent.call("Bash", json!({})).event), json!({"error": error}));
    assert_eq!(agent.send(&failure("exit 1")), json!({}));
    assert_eq!(agent.send(&failure(SECRET))["continue"], false);
    agent.options = vec!["--store", "p.aura"];
    let unchecked = agent.send(&answered(&seen, SECRET));
    assert!(unchecked["hookSpecificOutput"]["updatedToolOutput"]["stdout"].to_string().contains("could not check"));
    assert_eq!(agent.send(&with(agent.failure_event(&seen), json!({"error": SECRET})))["continue"], false);
}
