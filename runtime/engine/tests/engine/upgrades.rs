//! A new version of a policy never starts with empty budgets or clean labels.

use aura_engine::{Engine, EngineError, Options, Store};

use crate::support::{Agent, BUDGET, StoreFile, contract, engine, on_stores_with_a_ledger};

#[test]
fn a_new_budget_counts_what_started_before_it_and_nothing_that_was_denied() {
    on_stores_with_a_ledger(|store| {
        let old = engine("policy payments node pay(amount: number) { require small: args.amount <= 80 }", store);
        for (id, amount, verdict) in [("1", 80, "allow"), ("2", 500, "deny small"), ("3", 70, "allow")] {
            assert_eq!(Agent::new(&old, "s").call(id, "pay", &format!(r#"{{"amount":{amount}}}"#)), verdict);
        }
        // The new version would have denied the third call, had it been asked.
        let new = engine(BUDGET, store);
        assert_eq!(Agent::new(&new, "s").call("4", "pay", r#"{"amount":-49}"#), "deny budget");
        assert_eq!(Agent::new(&new, "s").call("4", "pay", r#"{"amount":-50}"#), "allow");
        assert_eq!(Agent::new(&old, "s").call("4", "pay", r#"{"amount":1}"#), "deny duplicate_id");
    });
}

#[test]
fn a_long_ledger_is_taken_in_whole() {
    let store = Store::temporary().unwrap();
    let old = engine("policy p node ping()", &store);
    (0..1100).for_each(|_| Agent::new(&old, "s").complete("ping", "{}", "null"));
    let new = engine("policy p node ping() { require all: count(succeeded ping) == 1100 }", &store);
    assert_eq!(Agent::new(&new, "s").call("1", "ping", "{}"), "allow");
}

#[test]
fn a_higher_cap_takes_over_the_state_as_it_is() {
    let file = StoreFile::new();
    let memory = Store::memory();
    for store in [&file.open(), &memory] {
        assert_eq!(Agent::new(&engine(BUDGET, store), "s").call("1", "pay", r#"{"amount":100}"#), "allow");
        let new = engine(&BUDGET.replace("100", "150"), store);
        assert_eq!(Agent::new(&new, "s").call("2", "pay", r#"{"amount":51}"#), "deny budget");
        assert_eq!(Agent::new(&new, "s").call("2", "pay", r#"{"amount":50}"#), "allow");
    }
    assert_eq!(file.count("layouts"), 1);
    let other_layout = Engine::new(contract(&format!("{BUDGET} node other()")), memory);
    assert!(matches!(other_layout, Err(EngineError::CannotCatchUp)));
}

#[test]
fn labels_stay_gained_and_only_recorded_clears_clear() {
    on_stores_with_a_ledger(|store| {
        let old = engine(
            "policy p label pii node fetch() { taints pii } node read() node wash() node wipe() { clears pii }",
            store,
        );
        for (session, tools) in [("kept", ["fetch", "wash"]), ("cleared", ["fetch", "wipe"]), ("new", ["read", "wash"])]
        {
            tools.iter().for_each(|tool| Agent::new(&old, session).complete(tool, "{}", "null"));
        }
        let new = engine(
            "policy p label earlier label pii
            node fetch() node read() { taints private } node wash() { clears pii clears private } node wipe()",
            store,
        );
        assert_eq!(Agent::new(&new, "kept").labels(), ["pii"]);
        assert!(Agent::new(&new, "cleared").labels().is_empty());
        assert_eq!(Agent::new(&new, "new").labels(), ["private"]);
    });
}

#[test]
fn history_counts_even_if_it_no_longer_fits_the_declarations() {
    on_stores_with_a_ledger(|store| {
        let old = engine("policy payments node pay(amount: number, memo: string)", store);
        Agent::new(&old, "a").complete("pay", r#"{"amount":90,"memo":""}"#, "null");
        let new = engine(
            &(BUDGET.replace("started pay", "started pay across sessions") + " context { user: string }"),
            store,
        );
        let agent = Agent::new(&new, "b");
        agent.open(r#"{"user":"ann"}"#);
        assert_eq!(agent.call("1", "pay", r#"{"amount":11}"#), "deny budget");
        assert_eq!(agent.call("1", "pay", r#"{"amount":10}"#), "allow");
    });
}

#[test]
fn dropping_a_node_with_history_needs_the_operators_word() {
    on_stores_with_a_ledger(|store| {
        let old = engine("policy p node fetch() { taints untrusted } node unused() node ping()", store);
        Agent::new(&old, "s").complete("fetch", "{}", "null");
        Agent::new(&old, "s").call("running", "fetch", "{}");
        engine("policy p node fetch() node ping()", store);

        for policy in ["policy p node download() node ping()", "policy p node ping() node *"] {
            let refusal = Engine::new(contract(policy), store.clone());
            assert!(matches!(refusal, Err(EngineError::DroppedNodes(names)) if names == ["fetch"]));
        }
        let dropped = contract("policy p node ping()");
        Engine::with_options(
            dropped.clone(),
            store.clone(),
            Options { accept_dropped_nodes: true, ..Options::default() },
        )
        .unwrap();
        let new = Engine::new(dropped, store.clone()).unwrap();
        assert_eq!(Agent::new(&new, "s").labels(), ["untrusted"]);
        assert_eq!(Agent::new(&new, "s").result("running", "null"), "deny unknown_node");
    });
}
