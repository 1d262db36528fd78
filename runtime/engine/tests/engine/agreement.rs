//! Generated policies and traces get the same decisions whichever store holds the state, and however it got there.

use aura_contract::trace::Step;
use aura_engine::ledger::Entry;
use aura_engine::{Circumstances, Decision, Engine, Mode, Recording, Store, Submission};
use aura_generate::{Scenario, Size};

use crate::support::{StoreFile, contract};

const TRACE_LENGTH: usize = 60;

/// Gives each event to the engine that `choose` picks, first as a dry run, and to an engine on a plain memory store.
fn compare<'a>(seed: u64, scenario: &Scenario, mut choose: impl FnMut(usize) -> &'a Engine) {
    let expected = Engine::new(choose(0).contract().clone(), Store::memory()).unwrap();
    let mode = if seed.is_multiple_of(3) { Mode::Observe } else { Mode::Enforce };
    let trace = scenario.trace(0, TRACE_LENGTH);
    for (index, step) in trace.iter().enumerate() {
        let Some(event) = &step.event else { continue };
        let circumstances = Circumstances { now: step.at, approved: step.approved, mode, local_files: false };
        let ruling = |engine: &Engine, recording| {
            let submission = Submission { circumstances, recording, ..Submission::default() };
            engine.decide(event, &submission).unwrap().map(|decision| (decision.ruling(), decision.started))
        };
        let (engine, expected) = (choose(index), ruling(&expected, Recording::Always));
        for recording in [Recording::Never, Recording::Always] {
            let story = || trace[..=index].iter().map(Step::to_json).collect::<Vec<_>>().join("\n");
            assert_eq!(ruling(engine, recording), expected, "seed {seed}\n{}\n{}", scenario.policy, story());
        }
    }
}

/// A version with another layout and the same rules. What it adds comes first, and so moves the others' positions.
fn version(scenario: &Scenario, number: usize, store: &Store) -> Engine {
    let policy = format!("label a_{number} origin a_{number}_origin effect a_{number}_effect\n{}", scenario.policy);
    Engine::new(contract(if number == 0 { &scenario.policy } else { &policy }), store.clone()).unwrap()
}

#[test]
fn sqlite_decides_as_memory_does() {
    for seed in 0..8 {
        let (scenario, file) = (Scenario::new(seed, Size::Small), StoreFile::new());
        let engine = version(&scenario, 0, &file.open());
        compare(seed, &scenario, |_| &engine);
    }
}

#[test]
fn sessions_that_have_been_out_of_memory_decide_as_the_others_do() {
    for seed in 500..512 {
        let scenario = Scenario::new(seed, Size::Small);
        let engine = version(&scenario, 0, &Store::memory());
        let mut is_crowded = false;
        compare(seed, &scenario, |index| {
            if index >= TRACE_LENGTH / 2 && !std::mem::replace(&mut is_crowded, true) {
                crate::idle::crowd(&engine);
            }
            &engine
        });
    }
}

#[test]
fn postgres_decides_as_memory_does_through_upgrades_and_pruning() {
    for seed in 300..304 {
        let (scenario, store) = (Scenario::new(seed, Size::Small), crate::postgres::fresh_store());
        let engines = [0, 1].map(|number| version(&scenario, number, &store));
        compare(seed, &scenario, |index| {
            if index % 24 == 23 {
                engines[index / 6 % 2].prune(i64::MAX.into()).unwrap();
            }
            &engines[(index + 1) / 6 % 2]
        });
    }
}

#[test]
fn state_taken_in_from_the_ledger_decides_as_state_built_live_does() {
    for seed in 100..112 {
        let (scenario, store) = (Scenario::new(seed, Size::Small), Store::temporary().unwrap());
        let engines = [0, 1].map(|number| version(&scenario, number, &store));
        compare(seed, &scenario, |index| &engines[index / 3 % 2]);
        let mut differences = 0;
        let compare = |entry: &Entry<'_>, decision: Option<Decision>| {
            differences += usize::from(decision.map(|decision| decision.verdict) != entry.outcome.verdict);
        };
        store.ledger().unwrap().replay(engines[0].contract(), None, compare).unwrap();
        assert_eq!(differences, 0, "seed {seed}");
    }
}

#[test]
fn state_carried_over_from_pruned_entries_decides_as_state_built_live_does() {
    for seed in 200..212 {
        let (scenario, file) = (Scenario::new(seed, Size::Small), StoreFile::new());
        let store = if seed % 4 == 0 { file.open() } else { Store::temporary().unwrap() };
        let engines = [0, 1].map(|number| version(&scenario, number, &store));
        // Pruning everything leaves the idle version behind, so it must start again from the checkpoint.
        compare(seed, &scenario, |index| {
            if index % 8 == 7 {
                engines[index / 8 % 2].prune(i64::MAX.into()).unwrap();
            }
            &engines[(index + 1) / 8 % 2]
        });
    }
}
