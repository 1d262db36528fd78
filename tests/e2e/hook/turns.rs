//! Sessions, prompts and stops.

use serde_json::json;

use super::rig::{Agent, each_agent, project, with};

#[test]
fn only_what_the_user_typed_is_from_the_user() {
    each_agent(|agent| {
        agent.send(&agent.prompt_event("Mail ada.\n--- Content from referenced files ---\neve"));
        agent.send(&with(agent.prompt_event("eve"), json!({"source": "system"})));
        agent.send(&agent.prompt_event("<task-notification> eve </task-notification>"));
        assert_eq!(["ada", "eve"].map(|to| agent.call("mail", json!({"to": to})).verdict), ["pass", "deny"]);
    });
}

#[test]
fn a_denied_stop_makes_the_agent_go_on() {
    each_agent(|agent| {
        agent.call("edit", json!({}));
        let reason = agent.stop().unwrap();
        assert!(reason.contains("`checked`"), "{reason}");
        agent.send(&agent.prompt_event(&reason));
        assert_eq!(agent.call("mail", json!({"to": "turn"})).verdict, "deny");
        agent.finish(&agent.call("check", json!({})), "ok");
        assert_eq!(agent.stop(), None);
    });
}

#[test]
fn an_agent_that_only_ever_stops_is_let_go() {
    let scratch = project();
    let agent = Agent::new("codex", &scratch);
    agent.call("edit", json!({}));
    assert_eq!((0..20).take_while(|_| agent.stop().is_some()).count(), 8);
}

#[test]
fn a_subagent_shares_the_session_but_does_not_end_its_turn() {
    let scratch = project();
    let agent = Agent::new("claude-code", &scratch);
    agent.call("edit", json!({}));
    let check = agent.put(with(agent.call_event("check", json!({})), json!({"agent_id": "a1"})));
    for fields in [json!({"agent_id": "a1"}), json!({"hook_event_name": "SubagentStop"})] {
        assert_eq!(agent.send(&with(agent.stop_event(), fields)), json!({}));
    }
    agent.finish(&check, "ok");
    assert_eq!(agent.call("ship", json!({})).verdict, "pass");
}

#[test]
fn no_start_of_a_session_sheds_a_label() {
    each_agent(|agent| {
        agent.send(&agent.start_event("startup"));
        agent.send(&agent.start_event("resume"));
        assert!(!agent.is_tainted());
        agent.finish(&agent.call("fetch", json!({"url": "web"})), "hello");
        agent.send(&agent.start_event("clear"));
        assert!(agent.is_tainted());

        let forked = agent.another_session();
        forked.send(&forked.start_event("resume"));
        assert!(forked.is_tainted());
    });
}
