//! A clock that has been far ahead, or that is far behind now: to a store, the two look alike.

use aura_engine::{Asking, Engine, EngineError, Event, EventKind, Options, Store, Submission};

use crate::support::{Agent, BUDGET, StoreFile, ago, call, engine, on_every_store, on_stores_with_a_ledger};

const YEAR: i64 = 365 * 24 * 60 * 60;
const POLICY: &str = "policy p
    node login()
    node pay(amount: int) {
      require fresh: succeeded login within 5m
      require daily: sum(c.args.amount for c in started pay across sessions within 1d) + args.amount <= 100
    }
    node wipe() { ask always: true }";

/// By the machine's clock.
fn live<'a>(engine: &'a Engine, session: &'a str) -> Agent<'a> {
    Agent::new(engine, session).with(|submission| submission.circumstances.now = None)
}

fn is_refused(engine: &Engine, session: &str) -> bool {
    let outcome = engine.submit(&Event { session: session.into(), kind: call("late", "pay", r#"{"amount":1}"#) });
    matches!(outcome, Err(EngineError::ClockBehind(_)))
}

fn rebuild(engine: &Engine) -> Result<Engine, EngineError> {
    Engine::rebuilt(engine.contract().clone(), engine.store().clone(), Options::default())
}

#[test]
fn a_small_step_back_is_put_up_with_and_a_large_one_denies_calls_but_loses_no_result() {
    on_every_store(|store| {
        let engine = engine(POLICY, store);
        Agent::new(&engine, "s").ago(-30).complete("login", "{}", "null");
        assert_eq!(live(&engine, "s").call("1", "pay", r#"{"amount":1}"#), "allow");
        Agent::new(&engine, "s").ago(-YEAR).complete("login", "{}", "null");
        assert!(is_refused(&engine, "s") && is_refused(&engine, "new"));
        assert!(engine.submit(&Event { session: "s".into(), kind: EventKind::End }).is_err());
        assert_eq!(live(&engine, "s").result("1", "null"), "allow");
    });
}

#[test]
fn only_what_depends_on_time_is_held_up() {
    let queueing = |engine: &Engine, tool: &str| {
        let submission = Submission { asking: Asking::Queue { ttl_seconds: 60 }, ..Submission::default() };
        engine.decide(&Event { session: "s".into(), kind: call(tool, tool, "{}") }, &submission)
    };
    on_every_store(|store| {
        let engine = engine(&format!("{BUDGET} node wipe() {{ ask always: true }} node read()"), store);
        Agent::new(&engine, "s").ago(-YEAR).complete("pay", r#"{"amount":60}"#, "null");
        assert_eq!(live(&engine, "s").call("1", "pay", r#"{"amount":41}"#), "deny budget");
        assert_eq!(live(&engine, "s").call("2", "pay", r#"{"amount":40}"#), "allow");
        assert!(queueing(&engine, "read").unwrap().unwrap().started);
        assert!(matches!(queueing(&engine, "wipe"), Err(EngineError::ClockBehind(_))));
    });
    for rule in ["now > last(started a).at", "any(c.at == last(started a).at for c in started pay)"] {
        let policy = format!("policy p node a() node pay(amount: int) {{ require r: {rule} }}");
        let engine = engine(&policy, &Store::memory());
        Agent::new(&engine, "s").ago(-YEAR).complete("a", "{}", "null");
        assert!(is_refused(&engine, "s"), "{rule}");
    }
}

#[test]
fn a_rebuild_brings_back_what_the_jump_expired_and_lets_time_pass_again() {
    on_stores_with_a_ledger(|store| {
        let engine = engine(POLICY, store);
        for (seconds, amount) in [(60, r#"{"amount":50}"#), (-YEAR, r#"{"amount":30}"#)] {
            Agent::new(&engine, "s").ago(seconds).complete("login", "{}", "null");
            Agent::new(&engine, "s").ago(seconds).complete("pay", amount, "null");
        }
        rebuild(&engine).unwrap();
        assert_eq!(live(&engine, "s").call("1", "pay", r#"{"amount":21}"#), "deny daily");
        assert_eq!(live(&engine, "s").call("2", "pay", r#"{"amount":20}"#), "allow");
        assert_eq!(store.ledger().unwrap().verify("p", "s").unwrap().entries, 10);

        assert_eq!(engine.prune(ago(-1)).unwrap(), 10);
        let next = crate::support::engine(&format!("{POLICY} label other"), store);
        assert_eq!(live(&next, "s").call("3", "pay", r#"{"amount":1}"#), "deny daily");
        assert_eq!(Agent::new(&next, "s").ago(-YEAR / 2).call("4", "pay", r#"{"amount":100}"#), "deny fresh");
    });
}

#[test]
fn an_approval_from_the_future_is_void() {
    let engine = engine(POLICY, &Store::temporary().unwrap());
    let agent = live(&engine, "s").with(|submission| submission.asking = Asking::Queue { ttl_seconds: 60 });
    let filed = agent.ago(-YEAR).decide("1", "wipe", "{}").approval.unwrap();
    rebuild(&engine).unwrap();
    assert!(engine.store().approvals().answer(&filed.id, true, "ada").is_err());
    assert!(agent.decide("2", "wipe", "{}").is_new_approval);
}

#[test]
fn another_policy_in_the_file_is_not_held_up() {
    let file = StoreFile::new();
    Agent::new(&engine(POLICY, &file.open()), "s").ago(-YEAR).complete("login", "{}", "null");
    assert_eq!(live(&engine(BUDGET, &file.open()), "s").call("1", "pay", r#"{"amount":1}"#), "allow");
    assert!(is_refused(&engine(POLICY, &file.open()), "s"));
}

#[test]
fn times_that_have_been_pruned_cannot_be_set_back() {
    let engine = engine(POLICY, &Store::temporary().unwrap());
    Agent::new(&engine, "s").ago(-YEAR).complete("login", "{}", "null");
    engine.prune(ago(-2 * YEAR)).unwrap();
    assert!(rebuild(&engine).is_err() && is_refused(&engine, "s"));
}
