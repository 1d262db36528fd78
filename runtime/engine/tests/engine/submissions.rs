//! Idempotency keys, held calls, dry runs and the cap on running calls.

use aura_contract::limits::NOTE_SECONDS;
use aura_engine::{Decision, Engine, EngineError, Event, Options, Recording, Store, Submission};

use crate::support::{Agent, BUDGET, StoreFile, call, contract, engine, on_every_store};

const SIXTY: &str = r#"{"amount":60}"#;

#[test]
fn a_repeated_key_gets_the_same_answer_and_changes_nothing() {
    on_every_store(|store| {
        let engine = engine(BUDGET, store);
        let agent = Agent::new(&engine, "s").ago(0);
        let keyed = |key| agent.with(|submission| submission.idempotency_key = Some(key));
        let first = keyed("a").decide("1", "pay", SIXTY);
        assert_eq!([keyed("b").result("1", "null"), keyed("b").result("1", "null")], ["allow", "allow"]);
        assert_eq!(keyed("a").decide("1", "pay", SIXTY), Decision { is_repeat: true, ..first });
        assert_eq!(engine.sessions(0, 9).unwrap()[0].events, 2);
        assert_eq!(agent.call("2", "pay", r#"{"amount":40}"#), "allow");

        let other = Event { session: "s".into(), kind: call("1", "pay", r#"{"amount":61}"#) };
        let reused = engine.decide(&other, &Submission { idempotency_key: Some("a"), ..Submission::default() });
        assert!(matches!(reused, Err(EngineError::KeyReused)));
        assert_eq!(keyed("a").ago(-NOTE_SECONDS - 60).call("1", "pay", SIXTY), "deny budget");
    });
}

#[test]
fn keys_outlive_the_process_and_do_not_pile_up() {
    let file = StoreFile::new();
    let say = |seconds, key: &str| {
        let engine = engine(BUDGET, &file.open());
        Agent::new(&engine, "s").at(seconds).with(|submission| submission.idempotency_key = Some(key)).say("hello");
    };
    ["a", "b", "a", "c"].iter().for_each(|key| say(0, key));
    assert_eq!((file.count("ledger"), file.count("notes WHERE shelf = 0")), (3, 3));
    say(2 * NOTE_SECONDS, "d");
    assert_eq!(file.count("notes WHERE shelf = 0"), 1);
}

#[test]
fn a_denial_awaits_the_calls_that_could_turn_every_failed_rule() {
    let policy = "policy p origin known
        node ping() node test() node lookup() -> string { vouches result as known }
        node wash() { clears untrusted } node fetch() { taints untrusted }
        node ship(n: int) { require tested: succeeded test require small: args.n < 5 }
        node mail(to: string) { require known: args.to from known }
        node post() { require clean: not tainted(untrusted) }
        node charge(id: int) { once per args.id retryable }
        node first() node second() node third()
        flow { start -> first first -> second second -> third }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s").with(|submission| submission.recording = Recording::UnlessAwaiting);
        let awaited = |tool, args| agent.decide("held", tool, args).awaited;
        let none: [&str; 0] = [];
        agent.complete("fetch", "{}", "null");
        agent.call("charge 2", "charge", r#"{"id":2}"#);
        assert_eq!(awaited("ship", r#"{"n":1}"#), none);
        for tool in ["ping", "test", "lookup", "wash", "fetch", "first"] {
            assert_eq!(agent.call(tool, tool, "{}"), "allow");
        }
        agent.call("charge 1", "charge", r#"{"id":1}"#);

        let events = engine.sessions(0, 1).unwrap()[0].events;
        assert_eq!(awaited("ship", r#"{"n":1}"#), ["test"]);
        assert_eq!(awaited("mail", r#"{"to":"bob"}"#), ["lookup"]);
        assert_eq!(awaited("post", "{}"), ["wash"]);
        assert_eq!(awaited("charge", r#"{"id":1}"#), ["charge 1"]);
        assert_eq!(awaited("second", "{}"), ["first"]);
        assert_eq!(engine.sessions(0, 1).unwrap()[0].events, events);
        assert_eq!(awaited("ship", r#"{"n":9}"#), none);
        assert_eq!(awaited("third", "{}"), none);

        let keyed = agent.with(|submission| submission.idempotency_key = Some("key"));
        assert_eq!(keyed.call("1", "ship", r#"{"n":1}"#), "deny tested");
        assert_eq!(agent.result("test", "null"), "allow");
        assert_eq!(keyed.call("1", "ship", r#"{"n":1}"#), "allow");
    });
}

#[test]
fn a_shadow_decides_on_the_live_history_and_changes_nothing() {
    let store = Store::temporary().unwrap();
    let live = engine("policy payments node pay(amount: number) node refund()", &store);
    Agent::new(&live, "s").complete("refund", "{}", "null");
    let shadow =
        Engine::with_options(contract(BUDGET), store.clone(), Options { shadow: true, ..Options::default() }).unwrap();
    let candidate = Agent::new(&shadow, "s").with(|submission| submission.recording = Recording::Never);
    for (id, verdict) in [("1", "allow"), ("2", "deny budget")] {
        assert_eq!([candidate.call(id, "pay", SIXTY), candidate.call(id, "pay", SIXTY)], [verdict, verdict]);
        assert_eq!(Agent::new(&live, "s").call(id, "pay", SIXTY), "allow");
    }
    assert!(matches!(
        shadow.submit(&Event { session: "s".into(), kind: call("3", "pay", SIXTY) }),
        Err(EngineError::Shadow)
    ));
    assert!(matches!(Engine::new(contract(BUDGET), store), Err(EngineError::DroppedNodes(_))));
}

#[test]
fn a_call_past_the_cap_on_running_calls_is_denied() {
    on_every_store(|store| {
        let engine = engine("policy p node ping()", store);
        let agent = Agent::new(&engine, "s").with(|submission| submission.max_running = Some(2));
        assert_eq!(["1", "2", "3"].map(|id| agent.call(id, "ping", "{}")), ["allow", "allow", "deny limit"]);
        agent.cancel("1");
        assert_eq!(agent.call("3", "ping", "{}"), "allow");
    });
}
