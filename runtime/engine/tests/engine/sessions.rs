//! Running calls, late results, and starting a session over.

use aura_contract::limits::MAX_CANCELLED_CALLS;
use aura_engine::{RunningCall, Store};

use crate::support::{Agent, engine, on_every_store};

const FETCH: &str = "policy p node fetch() { taints untrusted } node ping()";

#[test]
fn running_calls_are_listed_with_their_owners() {
    on_every_store(|store| {
        let engine = engine("policy p node ping() node *", store);
        let agent = Agent::new(&engine, "s");
        agent.at(1).call("z", "ping", "{}");
        agent.at(2).with(|submission| submission.owner = Some("proxy-7")).call("a", "anything", "{}");
        let unowned = RunningCall { id: "z".into(), tool: "ping".into(), owner: None, started_at: 1.into() };
        let owned = RunningCall {
            id: "a".into(),
            tool: "anything".into(),
            owner: Some("proxy-7".into()),
            started_at: 2.into(),
        };
        assert_eq!(engine.running_calls("s").unwrap(), [unowned.clone(), owned]);
        agent.cancel("a");
        assert_eq!(engine.running_calls("s").unwrap(), [unowned]);
        assert_eq!(engine.running_calls("other").unwrap(), []);
    });
}

#[test]
fn overdue_calls_are_found_in_every_session() {
    on_every_store(|store| {
        let engine = engine(FETCH, store);
        Agent::new(&engine, "a").ago(900).call("old", "ping", "{}");
        Agent::new(&engine, "b").ago(800).complete("ping", "{}", "null");
        Agent::new(&engine, "b").ago(700).call("older than the deadline", "ping", "{}");
        Agent::new(&engine, "a").ago(0).call("new", "ping", "{}");
        let mut overdue = engine.overdue_calls(600).unwrap();
        overdue.sort();
        assert_eq!(overdue, [("a".into(), "old".into()), ("b".into(), "older than the deadline".into())]);
    });
}

#[test]
fn a_late_result_is_decided_once_and_taints() {
    on_every_store(|store| {
        let engine = engine(FETCH, store);
        let agent = Agent::new(&engine, "s");
        agent.call("1", "fetch", "{}");
        agent.cancel("1");
        assert!(agent.labels().is_empty());
        assert_eq!([agent.result("1", "null"), agent.result("1", "null")], ["allow", "none"]);
        assert_eq!(agent.labels(), ["untrusted"]);
    });
}

#[test]
fn forgetting_a_cancelled_call_loses_no_taint() {
    let engine = engine(FETCH, &Store::memory());
    let agent = Agent::new(&engine, "s");
    for number in 0..=MAX_CANCELLED_CALLS {
        agent.call(&number.to_string(), if number == 0 { "fetch" } else { "ping" }, "{}");
        agent.cancel(&number.to_string());
    }
    assert_eq!(agent.result("1", "null"), "allow");
    assert!(agent.labels().is_empty());
    assert_eq!(agent.result("0", "null"), "deny limit");
    assert_eq!(agent.labels(), ["untrusted"]);
}

#[test]
fn a_reset_forgets_the_session_but_not_what_spans_sessions() {
    let policy = "policy p context { user: string }
        node fetch() { taints untrusted }
        node pay(to: string) {
          require typed: args.to from user
          require own: not started pay
          require idle: not running pay across sessions
          require shared: count(started pay across sessions) < 2
          once per args.to
        }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        assert!(!engine.reset_session("s").unwrap());
        agent.open(r#"{"user":"ann"}"#);
        agent.say("Pay bob.");
        agent.complete("fetch", "{}", "null");
        assert_eq!([agent.call("1", "pay", r#"{"to":"bob"}"#), agent.call("2", "fetch", "{}")], ["allow", "allow"]);

        assert!(engine.reset_session("s").unwrap());
        assert!(!engine.session("s").unwrap().opened);
        assert!(agent.labels().is_empty());
        assert_eq!(agent.call("3", "pay", r#"{"to":"bob"}"#), "deny typed");
        agent.say("Pay bob again.");
        agent.complete("pay", r#"{"to":"bob"}"#, "null");
        assert_eq!(agent.result("2", "null"), "allow");
        assert_eq!(agent.labels(), ["untrusted"]);

        engine.reset_session("s").unwrap();
        agent.open(r#"{"user":"cy"}"#);
        assert_eq!(engine.session("s").unwrap().context.to_json(), r#"{"user":"cy"}"#);
        agent.say("Pay bob.");
        assert_eq!(agent.call("4", "pay", r#"{"to":"bob"}"#), "deny shared");
    });
}
