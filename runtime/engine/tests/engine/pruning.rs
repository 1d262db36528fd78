//! Pruning loses no state, and a later version either carries that state over or is refused.

use aura_engine::{Engine, EngineError, Options, Store};

use crate::support::{Agent, StoreFile, ago, contract, engine, on_stores_with_a_ledger};

const HOUR: i64 = 60 * 60;
const OLD: &str = "policy p
    node fetch() { taints untrusted }
    node pay(to: string, amount: number) {
      require budget: sum(c.args.amount for c in started pay) + args.amount <= 100
      once per args.to
    }
    node stop()
    flow { start -> fetch fetch -> pay pay -> pay at most 3 times }";

/// A store in which a fetch and a payment of 60, ten hours ago, have been pruned, and a recent payment of 10 has not.
fn prune_history(store: &Store) -> Engine {
    let old = engine(OLD, store);
    let agent = Agent::new(&old, "s");
    agent.ago(10 * HOUR).complete("fetch", "{}", "null");
    agent.ago(10 * HOUR).complete("pay", r#"{"to":"ann","amount":60}"#, "null");
    agent.ago(60).complete("pay", r#"{"to":"bob","amount":10}"#, "null");
    assert_eq!([old.prune(ago(HOUR)).unwrap(), old.prune(ago(HOUR)).unwrap()], [4, 0]);
    old
}

fn with_rule(rule: &str) -> String {
    OLD.replace("node stop()", &format!("node stop() {{ require added: {rule} }}"))
}

fn gaps(policy: &str, store: &Store) -> Vec<String> {
    match Engine::new(contract(policy), store.clone()) {
        Err(EngineError::PrunedHistory(gaps)) => gaps,
        other => panic!("{other:?}"),
    }
}

#[test]
fn state_and_chains_survive_pruning_and_an_upgrade() {
    on_stores_with_a_ledger(|store| {
        let old = prune_history(store);
        let verified = store.ledger().unwrap().verify("p", "s").unwrap();
        assert_eq!((verified.pruned, verified.entries), (4, 2));

        let new = engine(&format!("node aardvark() {}", OLD.replace("3 times", "1 times pay -> aardvark")), store);
        assert_eq!(Agent::new(&old, "s").call("1", "pay", r#"{"to":"ann","amount":31}"#), "deny budget once");
        assert_eq!(Agent::new(&new, "s").call("1", "pay", r#"{"to":"ann","amount":31}"#), "deny budget flow once");
        assert_eq!(Agent::new(&new, "s").labels(), ["untrusted"]);

        assert_eq!(new.prune(ago(-HOUR)).unwrap(), 4);
        assert_eq!(store.ledger().unwrap().verify("p", "s").unwrap().pruned, 8);
        assert_eq!(Agent::new(&old, "s").call("1", "pay", r#"{"to":"cy","amount":30}"#), "allow");
        assert_eq!(store.ledger().unwrap().verify("p", "s").unwrap().entries, 1);
    });
}

#[test]
fn a_new_query_that_needs_no_pruned_event_is_answered() {
    on_stores_with_a_ledger(|store| {
        prune_history(store);
        let rules = [
            "not started stop and not said",
            "sum(c.args.amount for c in succeeded pay within 5h) == 10",
            "sum(c.args.amount for c in started pay since succeeded stop) == 70",
        ];
        for rule in rules {
            assert_eq!(
                Agent::new(&engine(&with_rule(rule), store), "s").ago(0).call(rule, "stop", "{}"),
                "allow",
                "{rule}"
            );
        }
    });
}

#[test]
fn whatever_would_need_a_pruned_event_is_refused_by_name() {
    let store = &Store::temporary().unwrap();
    prune_history(store);
    assert_eq!(gaps(&with_rule("count(succeeded pay) < 9"), store), ["the rule `added`"]);
    assert_eq!(gaps(&with_rule("count(succeeded pay within 11h) < 9"), store), ["the rule `added`"]);
    assert_eq!(gaps(&OLD.replace("per args.to", "per args.amount"), store), ["the `once per` of `pay`"]);
    assert_eq!(gaps(&OLD.replace("fetch -> pay", "fetch -> pay at most 1 times"), store), ["the flow"]);
    assert_eq!(
        gaps(&OLD.replace("taints untrusted", "taints private"), store),
        ["the `is`, `taints`, `vouches` or `clears` of `fetch`"]
    );
}

#[test]
fn only_the_operator_can_accept_a_gap_and_that_lasts() {
    on_stores_with_a_ledger(|store| {
        prune_history(store);
        let policy = with_rule("count(succeeded pay) == 1");
        let start = |options| Engine::with_options(contract(&policy), store.clone(), options).unwrap();
        start(Options { shadow: true, ..Options::default() });
        assert_eq!(gaps(&policy, store), ["the rule `added`"]);

        let accepted = start(Options { accept_pruned_history: true, ..Options::default() });
        assert_eq!(Agent::new(&accepted, "s").call("1", "stop", "{}"), "allow");
        let later = engine(&format!("{policy} node more()"), store);
        assert_eq!(Agent::new(&later, "s").call("2", "pay", r#"{"to":"cy","amount":31}"#), "deny budget");
    });
}

#[test]
fn a_gap_is_not_hidden_by_pruning_with_two_versions() {
    let store = &Store::temporary().unwrap();
    let counting = with_rule("count(succeeded pay) == 2");
    let beside = engine(&counting, store);
    let old = engine(OLD, store);
    Agent::new(&old, "s").at(1).complete("fetch", "{}", "null");
    Agent::new(&old, "s").at(1).complete("pay", r#"{"to":"ann","amount":1}"#, "null");
    Agent::new(&beside, "s").at(2).complete("pay", r#"{"to":"bob","amount":1}"#, "null");
    assert_eq!([old.prune(2.into()).unwrap(), beside.prune(3.into()).unwrap()], [4, 2]);
    assert_eq!(Agent::new(&beside, "s").call("1", "stop", "{}"), "allow");
    assert_eq!(gaps(&format!("{counting} node more()"), store), ["the rule `added`"]);
}

#[test]
fn a_call_that_runs_through_pruning_and_an_upgrade_is_finished_by_the_new_version() {
    on_stores_with_a_ledger(|store| {
        let old = engine("policy p node edit(path: string) node test()", store);
        Agent::new(&old, "s").ago(2 * HOUR).call("edit", "edit", r#"{"path":"a"}"#);
        old.prune(ago(HOUR)).unwrap();
        let new = engine(
            r#"policy p node edit(extra: int?, path: string) node test()
            node ship() {
              require edited: any(c.args.path == "a" for c in succeeded edit within 1h)
              require tested: succeeded test since started edit
            }"#,
            store,
        );
        let agent = Agent::new(&new, "s").ago(0);
        agent.complete("test", "{}", "null");
        assert_eq!(agent.call("1", "ship", "{}"), "deny edited tested");
        assert_eq!(agent.result("edit", "null"), "allow");
        agent.complete("test", "{}", "null");
        assert_eq!(agent.call("1", "ship", "{}"), "allow");
    });
}

/// A payment of 60 starts among the pruned entries, after a login, and succeeds a minute ago.
fn prune_a_running_payment(store: &Store) -> (Engine, &'static str) {
    let policy = "policy p node login() node logout() node pay(amount: number) node stop()";
    let old = engine(policy, store);
    let agent = Agent::new(&old, "s");
    agent.ago(10 * HOUR).complete("login", "{}", "null");
    assert_eq!(agent.ago(10 * HOUR).call("slow", "pay", r#"{"amount":60}"#), "allow");
    assert_eq!(agent.ago(60).result("slow", "null"), "allow");
    assert_eq!(old.prune(ago(HOUR)).unwrap(), 3);
    (old, policy)
}

fn with_total(policy: &str, source: &str, total: u32) -> String {
    policy.replace("stop()", &format!("stop() {{ require added: sum(c.args.amount for c in {source}) == {total} }}"))
}

#[test]
fn a_new_query_counts_a_call_that_finished_after_the_pruned_entries() {
    for (source, total) in [
        ("succeeded pay within 5h", 60),
        ("succeeded pay since succeeded logout within 5h", 60),
        ("succeeded pay since said within 5h", 60),
        ("succeeded pay across sessions within 5h", 60),
        ("succeeded pay across sessions since started logout within 5h", 60),
        ("started pay since succeeded login within 5h", 0),
    ] {
        let store = &Store::temporary().unwrap();
        let new = engine(&with_total(prune_a_running_payment(store).1, source, total), store);
        assert_eq!(Agent::new(&new, "s").ago(0).call("1", "stop", "{}"), "allow", "{source}");
    }
}

#[test]
fn a_new_query_that_cannot_place_such_a_call_is_refused_until_its_finish_is_pruned() {
    let store = &Store::temporary().unwrap();
    let (old, policy) = prune_a_running_payment(store);
    assert_eq!(
        gaps(&with_total(policy, "succeeded pay since succeeded login within 5h", 60), store),
        ["the rule `added`"]
    );

    let brief = with_total(policy, "succeeded pay since succeeded login within 30s", 0);
    assert_eq!(gaps(&brief, store), ["the rule `added`"]);
    assert_eq!(old.prune(ago(0)).unwrap(), 1);
    assert_eq!(Agent::new(&engine(&brief, store), "s").ago(0).call("1", "stop", "{}"), "allow");
}

#[test]
fn old_layouts_are_dropped_and_rebuilt_if_wanted_again() {
    let file = StoreFile::new();
    let version = |number| {
        engine(
            &format!("policy p label l{number} node ping() {{ require few: count(started ping) < 8 }}"),
            &file.open(),
        )
    };
    let first = version(0);
    (1..=8).for_each(|number| Agent::new(&version(number), "s").complete("ping", "{}", "null"));
    assert_eq!((file.count("layouts"), file.count("(SELECT DISTINCT layout FROM state)")), (4, 4));
    assert_eq!(Agent::new(&first, "s").call("1", "ping", "{}"), "deny few");
}
