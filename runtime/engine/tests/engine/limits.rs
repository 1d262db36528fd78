//! Events that cost too much, and large ones that must not count as such.

use aura_contract::limits::MAX_EVENT_BYTES;
use aura_engine::{Event, EventKind, Store};

use crate::support::{Agent, BUDGET, engine, on_every_store, on_stores_with_a_ledger};

const HUGE: &str = r#"{"n":1000000000000}"#;

#[test]
fn nothing_catches_exhausted_fuel() {
    let engine =
        engine("policy p node spin(n: int) { require r: try len(range(args.n)) > 0 else true }", &Store::memory());
    let agent = Agent::new(&engine, "s");
    assert_eq!(agent.call("1", "spin", HUGE), "deny limit");
    assert_eq!(agent.call("1", "spin", r#"{"n":3}"#), "allow");
}

#[test]
fn a_result_past_the_limit_is_withheld_and_its_call_fails() {
    let policy = "policy p
        node fetch() -> { n: int } { taints untrusted ensure r: len(range(result.n)) > 0 }
        node retry() { require failed_once: count(failed fetch) == 1 }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        agent.call("1", "fetch", "{}");
        assert_eq!(agent.result("1", HUGE), "deny limit");
        assert!(agent.labels().is_empty());
        agent.complete("retry", "{}", "null");

        agent.call("2", "fetch", "{}");
        assert_eq!(agent.observed().result("2", HUGE), "deny limit");
        assert_eq!(agent.labels(), ["untrusted"]);
    });
}

#[test]
fn a_start_that_cannot_be_recorded_leaves_no_trace() {
    let policy = "policy p
        node put(n: int) { once per 1 }
        node check() { require none: not started put and sum(len(range(c.args.n)) for c in started put) == 0 }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        assert_eq!(agent.call("1", "put", HUGE), "deny limit");
        agent.complete("check", "{}", "null");
        assert_eq!(agent.call("1", "put", r#"{"n":1}"#), "allow");
    });
}

#[test]
fn a_finish_that_cannot_be_recorded_poisons_that_monitor_while_it_is_in_scope() {
    let policy = "policy p node fetch() -> { n: int }
        node costly() { require r: try sum(len(range(c.result.n)) for c in succeeded fetch within 10s) < 5 else true }
        node cheap() { require r: count(succeeded fetch) == 1 }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        agent.complete("fetch", "{}", HUGE);
        assert_eq!(agent.at(10).call("1", "costly", "{}"), "deny limit");
        agent.complete("cheap", "{}", "null");
        assert_eq!(agent.at(11).call("1", "costly", "{}"), "allow");
    });
}

#[test]
fn a_ten_megabyte_result_with_a_long_loop_is_ordinary() {
    let engine = engine(
        r#"policy p origin listed
        node list() -> [{ id: string, size: int, note: string }] {
          ensure sane: all(row.size >= 0 and not row.note.contains("secret") and row.id.matches("id[0-9]+") for row in result)
          vouches [row.id for row in result] as listed
        }
        node fetch(id: string) { require known: args.id from listed }"#,
        &Store::memory(),
    );
    let rows: Vec<_> =
        (0..100_000).map(|row| format!(r#"{{"id":"id{row}","size":{row},"note":"{}"}}"#, "x".repeat(64))).collect();
    let agent = Agent::new(&engine, "s");
    agent.complete("list", "{}", &format!("[{}]", rows.join(",")));
    assert_eq!(agent.call("1", "fetch", r#"{"id":"id99999"}"#), "allow");
    assert_eq!(agent.call("2", "fetch", r#"{"id":"id100000"}"#), "deny known");
}

#[test]
fn an_event_past_the_size_limit_is_refused() {
    let huge = " ".repeat(MAX_EVENT_BYTES + 1);
    on_stores_with_a_ledger(|store| {
        let engine = engine(BUDGET, store);
        let agent = Agent::new(&engine, "s");
        assert_eq!(agent.call("1", "pay", &huge), "deny limit");
        assert_eq!(agent.call("1", "pay", r#"{"amount":1}"#), "allow");
        assert_eq!(agent.result("1", &huge), "deny limit");
        let message = Event { session: "s".into(), kind: EventKind::User { text: huge.as_str().into() } };
        assert_eq!(engine.submit(&message).unwrap_err().to_string(), "the event is larger than 64 MB");
    });
}

#[test]
fn a_message_with_too_many_words_to_index_is_still_the_users() {
    let policy = "policy p node send(to: json) { require typed: args.to from user }";
    let numbers: String = (0..100_001).map(|number| format!("{number} ")).collect();
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        for message in ["ask .ada first", &format!("{numbers} tell (ada) now"), "then bob", &format!("{numbers} eve")] {
            agent.say(message);
        }
        let typed = [r#""ada""#, r#""(ada) now""#, r#""then bob""#, r#""eve""#, "77"].map(|to| (to, "allow"));
        let others = [r#""ad""#, r#""tell bob""#, "100001"].map(|to| (to, "deny typed"));
        for (id, (to, verdict)) in typed.into_iter().chain(others).enumerate() {
            assert_eq!(agent.call(&id.to_string(), "send", &format!(r#"{{"to":{to}}}"#)), verdict, "{to}");
        }
    });
}
