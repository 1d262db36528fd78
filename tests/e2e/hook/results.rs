//! After a tool has run.

use std::thread;

use serde_json::json;

use super::rig::{Agent, each_agent, project, with};

#[test]
fn a_result_and_an_error_both_taint() {
    each_agent(|agent| {
        assert_eq!(agent.finish(&agent.call("fetch", json!({"url": "home"})), "hello"), json!({}));
        assert!(!agent.is_tainted());
        agent.finish(&agent.call("fetch", json!({"url": "web"})), "hello");
        assert!(agent.is_tainted());

        let agent = agent.another_session();
        agent.send(&agent.failure_event(&agent.call("check", json!({})).event));
        assert_eq!(agent.call("ship", json!({})).verdict, "deny");
        agent.send(&agent.failure_event(&agent.call("fetch", json!({"url": "web"})).event));
        assert!(agent.is_tainted());
    });
}

#[test]
fn a_denied_result_is_replaced_or_else_taints() {
    each_agent(|agent| {
        let answer = agent.finish(&agent.call("fetch", json!({"url": "web"})), "the secret is 4711");
        let place = match agent.name {
            "claude-code" => "/hookSpecificOutput/updatedToolOutput",
            "cursor" => "/additional_context",
            "copilot" => "/modifiedResult/textResultForLlm",
            _ => "/reason",
        };
        assert!(answer.pointer(place).unwrap().as_str().unwrap().contains("`no_secret`"));
        assert!(!answer.to_string().contains("4711"));
        assert_eq!(agent.is_tainted(), matches!(agent.name, "claude-code" | "cursor"));
    });
}

#[test]
fn the_result_of_an_unseen_call_taints_as_its_error_would() {
    each_agent(|agent| {
        agent.send(&agent.result_event(&agent.call_event("check", json!({})), "ok"));
        assert_eq!(agent.call("ship", json!({})).verdict, "deny");
        agent.send(&agent.result_event(&agent.call_event("fetch", json!({"url": "home"})), "hello"));
        assert!(!agent.is_tainted());
        agent.send(&agent.result_event(&agent.call_event("fetch", json!({"url": "web"})), "hello"));
        assert!(agent.is_tainted());
    });
}

#[test]
fn a_late_result_is_still_checked() {
    each_agent(|agent| {
        let call = agent.call("fetch", json!({"url": "web"}));
        assert_eq!(agent.stop(), None);
        assert!(agent.finish(&call, "a secret").to_string().contains("`no_secret`"));
    });
}

#[test]
fn without_ids_each_of_several_like_calls_gets_one_result() {
    let scratch = project();
    for agent in ["gemini", "copilot"].map(|name| Agent::new(name, &scratch)) {
        let calls = [(); 5].map(|()| agent.call("fetch", json!({"url": "home"})));
        thread::scope(|scope| {
            for call in &calls {
                scope.spawn(|| assert!(agent.finish(call, "a secret").to_string().contains("`no_secret`")));
            }
        });
        assert_eq!(agent.finish(&calls[0], "a secret"), json!({}));
    }
}

#[test]
fn an_mcp_result_is_its_structured_content_or_else_its_text() {
    let scratch = project();
    let agent = Agent::new("claude-code", &scratch);
    let answer = |response| {
        let call = agent.call("mcp__shop__order", json!({}));
        agent.send(&with(agent.result_event(&call.event, ""), json!({"tool_response": response})))
    };
    for total in [5, 500] {
        let (value, text) = (json!({"total": total}), json!({"total": total}).to_string());
        let blocks = json!([{"type": "text", "text": text}]);
        for response in [json!(text), json!({"content": blocks}), blocks, json!({"structuredContent": value}), value] {
            let answer = answer(response);
            assert!(if total == 5 { answer == json!({}) } else { answer.to_string().contains("`small`") }, "{answer}");
        }
    }
    let two_faced = json!({"structuredContent": {"total": 5}, "content": [{"type": "text", "text": "500"}]});
    assert_eq!(answer(two_faced)["hookSpecificOutput"]["updatedToolOutput"][0]["text"], r#"{"total":5}"#);
}

#[test]
fn a_call_that_the_agent_turned_down_taints_nothing() {
    let scratch = project();
    let agent = Agent::new("cursor", &scratch);
    let failure = agent.failure_event(&agent.call("fetch", json!({"url": "web"})).event);
    agent.send(&with(failure, json!({"failure_type": "permission_denied"})));
    assert!(!agent.is_tainted());
}

#[test]
fn a_new_version_gives_an_unchecked_result_its_own_labels() {
    let scratch = project();
    let build = |clause: &str| {
        let send = "node send() { require clean: not tainted(untrusted) }";
        scratch.write("p.aura", format!("policy p node other() {{ taints untrusted }} node read() {clause} {send}"));
        scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    };
    let agent = Agent::new("codex", &scratch);
    build("");
    agent.send(&agent.result_event(&agent.call_event("read", json!({})), "hello"));
    assert!(!agent.is_tainted());
    build("{ taints untrusted }");
    assert!(agent.is_tainted());

    agent.send(&agent.result_event(&agent.call_event("read", json!({})), "hello"));
    assert!(scratch.run(&["ledger", "show"]).exits(0).stdout.contains("unchecked result of read {}"));
    assert!(scratch.run(&["ledger", "export"]).exits(0).stdout.contains("a trace cannot give: untrusted"));
}

#[test]
fn a_start_prunes_the_ledger_and_the_labels_stay() {
    let scratch = project();
    let agent = Agent { options: vec!["--retain", "0s"], ..Agent::new("codex", &scratch) };
    agent.finish(&agent.call("fetch", json!({"url": "web"})), "hello");
    let keeps_result = || scratch.run(&["ledger", "show"]).exits(0).stdout.contains("hello");
    assert!(keeps_result());
    assert_eq!(agent.send(&agent.start_event("startup")), json!({}));
    assert!(!keeps_result() && agent.is_tainted());
}
