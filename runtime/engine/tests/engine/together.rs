//! Events that share one commit.

use std::thread;

use aura_engine::{Circumstances, Engine, EngineError, Event, Mode, Store, Submission};
use aura_generate::{Scenario, Size};

use crate::postgres::fresh_store;
use crate::support::{Agent, BUDGET, StoreFile, call, engine};

const ONE: &str = r#"{"amount":1}"#;

fn on_stores_that_sync(test: impl Fn(&Store)) {
    let file = StoreFile::new();
    test(&file.open());
    test(&fresh_store());
}

/// How many payments of 1 start, when each of these sessions makes one in the same batch.
pub fn pay_together(engine: &Engine, id: &str, sessions: &[String]) -> Result<Option<usize>, EngineError> {
    let events: Vec<_> =
        sessions.iter().map(|name| Event { session: name.into(), kind: call(id, "pay", ONE) }).collect();
    let submission = Submission::default();
    let decisions = engine.decide_together(&events.iter().map(|event| (event, &submission)).collect::<Vec<_>>())?;
    Ok(decisions.map(|decisions| decisions.iter().flatten().filter(|decision| decision.started).count()))
}

#[test]
fn a_batch_decides_and_records_as_its_events_do_alone() {
    for seed in 400..406 {
        let scenario = Scenario::new(seed, Size::Small);
        let trace = scenario.trace(0, 60);
        let submitted = trace.iter().filter_map(|step| {
            let circumstances = Circumstances { now: step.at, approved: step.approved, ..Circumstances::default() };
            Some((step.event.as_ref()?, Submission { circumstances, ..Submission::default() }))
        });
        let submitted: Vec<_> = submitted.collect();
        let events: Vec<_> = submitted.iter().map(|(event, submission)| (*event, submission)).collect();
        let alone = engine(&scenario.policy, &Store::temporary().unwrap());
        let expected: Vec<_> =
            events.iter().map(|(event, submission)| alone.decide(event, submission).unwrap()).collect();
        let entries = |store: &Store| {
            let entries = store.ledger().unwrap().following(&alone.contract().manifest().policy, 0, 100).unwrap();
            entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>()
        };
        on_stores_that_sync(|store| {
            let engine = engine(&scenario.policy, store);
            let decisions = events.chunks(13).flat_map(|batch| engine.decide_together(batch).unwrap().unwrap());
            assert_eq!(decisions.collect::<Vec<_>>(), expected, "seed {seed}");
            assert_eq!(entries(store), entries(alone.store()), "seed {seed}");
            for (policy, session) in store.ledger().unwrap().chains().unwrap() {
                store.ledger().unwrap().verify(&policy, &session).unwrap();
            }
        });
    }
}

#[test]
fn batches_that_cross_cannot_overspend_even_under_two_versions() {
    let shared = BUDGET.replace("started pay", "started pay across sessions within 1h");
    for versions in [[shared.clone(), shared.clone()], [format!("label other {shared}"), shared]] {
        on_stores_that_sync(|store| {
            let engines = versions.each_ref().map(|policy| engine(policy, store));
            let spend = |thread: usize| {
                let (engine, mut random) = (&engines[thread % 2], fastrand::Rng::with_seed(thread as u64));
                let mut sessions: Vec<_> = (0..8).map(|session| session.to_string()).collect();
                let batch = |round| {
                    random.shuffle(&mut sessions);
                    let id = format!("{thread}-{round}");
                    // A busy machine may make a batch give up its wait.
                    (0..100).find_map(|_| pay_together(engine, &id, &sessions[..5]).unwrap()).unwrap()
                };
                (0..6).map(batch).sum::<usize>()
            };
            let spent = thread::scope(|scope| {
                let threads: Vec<_> = (0..6).map(|thread| scope.spawn(move || spend(thread))).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>()
            });
            let ledger = store.ledger().unwrap();
            let chains = (0..8).map(|session| ledger.verify("payments", &session.to_string()).unwrap().entries);
            assert_eq!((spent, chains.sum::<u64>()), (100, 180));
        });
    }
}

#[test]
fn a_batch_with_an_event_that_fails_leaves_nothing() {
    on_stores_that_sync(|store| {
        let engine = engine(BUDGET, store);
        let keyed = Submission { idempotency_key: Some("k"), ..Submission::default() };
        let [first, second] = ["1", "2"].map(|id| Event { session: "s".into(), kind: call(id, "pay", ONE) });
        assert_eq!(engine.decide_together(&[(&first, &keyed), (&second, &keyed)]).unwrap(), None);
        assert!(store.ledger().unwrap().chains().unwrap().is_empty());

        let repeated = engine.decide_together(&[(&first, &keyed), (&first, &keyed)]).unwrap().unwrap();
        assert_eq!(repeated.iter().flatten().map(|decision| decision.is_repeat).collect::<Vec<_>>(), [false, true]);
        assert_eq!(Agent::new(&engine, "s").call("3", "pay", r#"{"amount":99}"#), "allow");
    });
}

#[test]
fn what_a_batch_deferred_on_sqlite_is_seen_by_all_and_stays_small() {
    let file = StoreFile::new();
    let sessions: Vec<_> = (0..50).map(|session| format!("{session:0200}")).collect();
    let (first, mut deferred) = (engine(BUDGET, &file.open()), Vec::new());
    for round in 0..30 {
        assert_eq!(pay_together(&first, &round.to_string(), &sessions).unwrap(), Some(50));
        let sql = "SELECT total(length(changes)) FROM deferred";
        deferred.push(file.sql().query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap());
    }
    assert!(deferred[29] > 0.0 && deferred.contains(&0.0) && deferred.iter().all(|bytes| *bytes < 6e5), "{deferred:?}");

    let second = engine(BUDGET, &file.open());
    let agent = Agent::new(&second, &sessions[0]);
    assert_eq!(agent.call("a", "pay", r#"{"amount":71}"#), "deny budget");
    assert_eq!(agent.call("b", "pay", r#"{"amount":70}"#), "allow");
    assert_eq!(pay_together(&first, "c", &sessions).unwrap(), Some(49));
    assert_eq!(first.sessions(0, 1).unwrap()[0].events, 31);
    assert_eq!(pay_together(&first, "d", &sessions).unwrap(), Some(49));
    assert_eq!(first.overdue_calls(0).unwrap().len(), 1599);
    assert_eq!(pay_together(&first, "e", &sessions).unwrap(), Some(49));
    assert_eq!(first.prune(i64::MAX.into()).unwrap(), 1652);
    assert_eq!(first.store().ledger().unwrap().verify("payments", &sessions[1]).unwrap().pruned, 33);
}

#[test]
fn a_write_that_postgres_refuses_leaves_the_others_to_be_decided_alone() {
    let (engine, mut random) = (engine(BUDGET, &fresh_store()), fastrand::Rng::with_seed(0));
    let past_the_index: String = (0..10_000).map(|_| random.alphanumeric()).collect();
    assert_eq!(pay_together(&engine, &past_the_index, &["s".to_owned()]).unwrap(), None);
    assert_eq!(Agent::new(&engine, "s").call("1", "pay", r#"{"amount":100}"#), "allow");
}

#[test]
fn a_batch_tells_the_store_which_version_decided_it() {
    on_stores_that_sync(|store| {
        let first = engine(BUDGET, store);
        let circumstances = Circumstances { mode: Mode::Observe, ..Circumstances::default() };
        let observed = Submission { circumstances, ..Submission::default() };
        let event = Event { session: "s".into(), kind: call("1", "pay", ONE) };
        assert_eq!(first.decide_together(&[(&event, &observed)]).unwrap(), None);
        assert_eq!(pay_together(&first, "1", &["s".to_owned()]).unwrap(), Some(1));
        assert_eq!(engine(&BUDGET.replace("100", "50"), store).inherited_history().unwrap().other_versions, 1);
    });
}
