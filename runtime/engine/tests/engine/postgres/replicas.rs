//! Engines on one database, each with connections of its own.

use std::thread;

use aura_engine::{Engine, Store};

use super::SERVER;
use crate::support::{Agent, BUDGET, contract, engine};

const THREADS: usize = 24;
const CALLS: usize = 8;

/// How many payments of 1 are allowed when all threads try at once.
fn race(engines: &[Engine], sessions: usize) -> usize {
    let spend = |thread: usize| {
        let session = format!("s{}", thread / 2 % sessions);
        let agent = Agent::new(&engines[thread % engines.len()], &session);
        (0..CALLS).filter(|call| agent.call(&format!("{thread}-{call}"), "pay", r#"{"amount":1}"#) == "allow").count()
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || spend(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

fn shared_budget() -> String {
    BUDGET.replace("started pay", "started pay across sessions within 1h")
}

#[test]
fn replicas_share_a_budget() {
    for (policy, sessions) in [(BUDGET.to_owned(), 1), (shared_budget(), 5)] {
        let url = SERVER.database();
        assert_eq!(race(&[(); 2].map(|()| engine(&policy, &Store::open(&url).unwrap())), sessions), 100);
    }
}

#[test]
fn two_versions_share_a_budget_while_both_prune() {
    let url = SERVER.database();
    let versions = [shared_budget(), format!("label other {}", shared_budget())];
    let engines = versions.map(|policy| engine(&policy, &Store::open(&url).unwrap()));
    thread::scope(|scope| {
        let racing = scope.spawn(|| race(&engines, 5));
        for engine in &engines {
            scope.spawn(|| (0..5).for_each(|_| _ = engine.prune(i64::MAX.into()).unwrap()));
        }
        assert_eq!(racing.join().unwrap(), 100);
    });
    let ledger = engines[0].store().ledger().unwrap();
    let chains = (0..5).map(|session| ledger.verify("payments", &format!("s{session}")).unwrap());
    assert_eq!(chains.map(|chain| chain.entries + chain.pruned).sum::<u64>(), (THREADS * CALLS) as u64);
}

#[test]
fn replicas_that_start_together_make_one_store() {
    let (url, contract) = (SERVER.database(), contract(BUDGET));
    let start = || Engine::new(contract.clone(), Store::open(&url).unwrap()).unwrap();
    let engines = thread::scope(|scope| [(); 6].map(|()| scope.spawn(start)).map(|thread| thread.join().unwrap()));
    assert_eq!(race(&engines, 1), 100);
}

#[test]
fn a_retry_on_another_replica_counts_once() {
    let url = SERVER.database();
    let engines = [(); 4].map(|()| engine(BUDGET, &Store::open(&url).unwrap()));
    let pay = |engine| {
        let agent = Agent::new(engine, "s").with(|submission| submission.idempotency_key = Some("k"));
        agent.decide("1", "pay", r#"{"amount":60}"#)
    };
    let decisions = thread::scope(|scope| {
        engines.each_ref().map(|engine| scope.spawn(move || pay(engine))).map(|thread| thread.join().unwrap())
    });
    assert!(decisions.iter().all(|decision| decision.started));
    assert_eq!(decisions.iter().filter(|decision| !decision.is_repeat).count(), 1);
}
