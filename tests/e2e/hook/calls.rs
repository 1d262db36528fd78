//! Before a tool runs.

use std::thread;

use aura_engine::Store;
use serde_json::json;

use super::rig::{Agent, each_agent, project, with};

#[test]
fn a_call_passes_or_is_denied_with_its_rule() {
    each_agent(|agent| {
        assert_eq!(agent.call("pay", json!({"amount": 5})).verdict, "pass");
        let denied = agent.call("pay", json!({"amount": -5}));
        assert_eq!(denied.verdict, "deny");
        assert!(denied.reason.contains("`positive`"), "{}", denied.reason);
        assert!(agent.call("list", json!({"limit": null})).reason.contains("`null`"));
    });
}

#[test]
fn parallel_processes_share_one_budget() {
    let scratch = project();
    for agent in ["claude-code", "gemini"].map(|name| Agent::new(name, &scratch)) {
        let passed = thread::scope(|scope| {
            let calls: Vec<_> = (0..12).map(|_| scope.spawn(|| agent.call("pay", json!({"amount": 14})))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).filter(|call| call.verdict == "pass").count()
        });
        assert_eq!(passed, 7);
    }
}

#[test]
fn an_ask_goes_to_the_agent_only_where_that_reaches_a_person() {
    each_agent(|mut agent| {
        let has_prompt = matches!(agent.name, "claude-code" | "copilot");
        assert_eq!(agent.call("wipe", json!({})).verdict, if has_prompt { "ask" } else { "deny" });
        let unattended = with(agent.call_event("wipe", json!({})), json!({"permission_mode": "bypassPermissions"}));
        assert_eq!(agent.put(unattended).verdict, "deny");

        agent.options = vec!["--queue-approvals", "--store", "own.db"];
        let reason = agent.call("wipe", json!({})).reason;
        assert!(reason.contains("`own.db` as its `--store`"), "{reason}");
        let id = reason.split_once("aura approvals approve ").unwrap().1.split_once('`').unwrap().0;
        Store::file(&agent.scratch.path("own.db")).unwrap().approvals().answer(id, true, "ada").unwrap();
        assert_eq!([(); 2].map(|()| agent.call("wipe", json!({})).verdict), ["pass", "deny"]);
    });
}

#[test]
fn a_path_starts_in_the_folder_of_its_call_and_links_are_followed() {
    let (scratch, elsewhere) = (project(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(elsewhere.path(), scratch.path("link")).unwrap();
    for agent in ["codex", "cursor"].map(|name| Agent::new(name, &scratch)) {
        assert_eq!(agent.call("save", json!({"file": "a"})).verdict, "pass");
        assert_eq!(agent.call("save", json!({"file": "link/a"})).verdict, "deny");
        let moved = with(agent.call_event("save", json!({"file": "a"})), json!({"cwd": elsewhere.path()}));
        assert_eq!(agent.put(moved).verdict, "deny");
    }
}

#[test]
fn a_call_waits_for_the_result_that_it_needs() {
    let scratch = project();
    let agent = Agent { options: vec!["--hold", "60", "--timeout", "120"], ..Agent::new("claude-code", &scratch) };
    let check = agent.call("check", json!({}));
    thread::scope(|scope| {
        let ship = scope.spawn(|| agent.call("ship", json!({})));
        // Other processes come and go meanwhile, and cancel nothing.
        for _ in 0..3 {
            agent.call("pay", json!({"amount": 1}));
        }
        agent.finish(&check, "ok");
        assert_eq!(ship.join().unwrap().verdict, "pass");
    });
}

#[test]
fn an_overdue_call_is_cancelled() {
    let scratch = project();
    let agent = Agent { options: vec!["--deadline", "1"], ..Agent::new("codex", &scratch) };
    let check = agent.call("check", json!({}));
    thread::sleep(std::time::Duration::from_millis(1100));
    agent.finish(&check, "ok");
    assert_eq!(agent.call("ship", json!({})).verdict, "deny");
}

#[test]
fn a_hook_that_is_installed_twice_says_so() {
    let scratch = project();
    let agent = Agent::new("codex", &scratch);
    let again = agent.put(agent.call("check", json!({})).event);
    assert!(again.verdict == "deny" && again.reason.contains("installed twice"), "{}", again.reason);
}

#[test]
fn arguments_that_a_server_could_confuse_are_refused() {
    let scratch = project();
    scratch.write("p.aura", "policy p node *");
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    let agent = Agent::new("codex", &scratch);
    assert_eq!(agent.call("mcp__disk__save", json!({"path": "a"})).verdict, "pass");
    assert!(agent.call("mcp__disk__save", json!({"path": "a", "Path": "b"})).reason.contains("could be read as"));
}
