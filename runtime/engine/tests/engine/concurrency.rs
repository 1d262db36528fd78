//! Threads and processes that race for one budget.

use std::thread;

use aura_engine::{Engine, Store};

use crate::support::{Agent, BUDGET, StoreFile, contract, engine, on_every_store};

const THREADS: usize = 8;
const CALLS: usize = 30;

/// How many payments of 1 are allowed when all threads try at once.
fn race(engines: &[Engine], session: impl Fn(usize) -> String + Sync) -> usize {
    thread::scope(|scope| {
        let session = &session;
        let spend = |thread: usize| {
            scope.spawn(move || {
                let session = session(thread);
                let agent = Agent::new(&engines[thread % engines.len()], &session);
                (0..CALLS)
                    .filter(|call| agent.call(&format!("{thread}-{call}"), "pay", r#"{"amount":1}"#) == "allow")
                    .count()
            })
        };
        (0..THREADS).map(spend).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

#[test]
fn threads_cannot_overspend_a_session() {
    on_every_store(|store| assert_eq!(race(&[engine(BUDGET, store)], |_| "s".to_owned()), 100));
}

#[test]
fn sessions_cannot_overspend_a_shared_budget() {
    let policy = BUDGET.replace("started pay", "started pay across sessions within 1h");
    on_every_store(|store| assert_eq!(race(&[engine(&policy, store)], |thread| format!("s{thread}")), 100));
}

#[test]
fn two_versions_on_one_file_share_the_budget_and_the_chain() {
    let file = StoreFile::new();
    let engines = [engine(BUDGET, &file.open()), engine(&format!("{BUDGET} node other()"), &file.open())];
    assert_eq!(race(&engines, |_| "s".to_owned()), 100);
    assert_eq!(file.open().ledger().unwrap().verify("payments", "s").unwrap().entries, (THREADS * CALLS) as u64);
}

#[test]
fn connections_that_start_together_make_one_store() {
    let (file, contract) = (StoreFile::new(), contract(BUDGET));
    let pay = |thread: usize| {
        let engine = Engine::new(contract.clone(), Store::file(&file.path()).unwrap()).unwrap();
        Agent::new(&engine, "s").call(&thread.to_string(), "pay", r#"{"amount":30}"#)
    };
    let verdicts: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || pay(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(verdicts.iter().filter(|verdict| *verdict == "allow").count(), 3);
}
