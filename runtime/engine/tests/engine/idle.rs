//! A memory store with more sessions than it keeps in memory.

use aura_engine::{Engine, Store};

use crate::support::{Agent, engine};

/// Twice as many as stay in memory.
const CROWD: usize = 8192;

/// Pushes every session that has had an event so far out of memory, and changes nothing that rules read.
pub fn crowd(engine: &Engine) {
    // Of sessions whose latest events have the same time, those whose names sort first leave first.
    (0..CROWD).for_each(|session| Agent::new(engine, &format!("~{session}")).cancel("nothing"));
}

#[test]
fn an_idle_session_keeps_all_that_it_had() {
    let engine = engine(
        "policy p context { cap: int }
         node read() { taints untrusted }
         node send() { require clean: not tainted(untrusted) }
         node pay(amount: number, invoice: string) {
           require budget: sum(c.args.amount for c in started pay within 1h) + args.amount <= context.cap
           once per args.invoice
         }",
        &Store::memory(),
    );
    let agent = Agent::new(&engine, "s");
    agent.open(r#"{"cap":100}"#);
    agent.complete("read", "{}", "null");
    assert_eq!(agent.call("running", "pay", r#"{"amount":60,"invoice":"a"}"#), "allow");
    let before = engine.snapshot("s", None).unwrap().events;
    crowd(&engine);

    // Looking at it leaves it where it is.
    assert_eq!((agent.labels(), engine.snapshot("s", None).unwrap().events), (vec!["untrusted".to_owned()], before));
    assert_eq!(engine.overdue_calls(1).unwrap(), [("s".to_owned(), "running".to_owned())]);
    assert_eq!(engine.sessions(0, usize::MAX).unwrap().len(), CROWD + 1);

    assert_eq!(agent.call("1", "send", "{}"), "deny clean");
    assert_eq!(agent.call("1", "pay", r#"{"amount":41,"invoice":"b"}"#), "deny budget");
    assert!(agent.call("1", "pay", r#"{"amount":1,"invoice":"a"}"#).starts_with("deny"));
    assert_eq!(agent.result("running", "null"), "allow");
    assert_eq!(agent.at(3601).call("1", "pay", r#"{"amount":100,"invoice":"b"}"#), "allow");
    assert_eq!(engine.sessions(0, usize::MAX).unwrap().len(), CROWD + 1);
}
