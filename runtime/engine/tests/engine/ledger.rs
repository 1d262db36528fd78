//! What the ledger holds, and what verifying it finds.

use aura_engine::ledger::{Fate, Input, LedgerError};
use aura_engine::{EngineError, Mode, Store, Verdict};

use crate::support::{Agent, BUDGET, StoreFile, call, engine, on_stores_with_a_ledger};

#[test]
fn an_entry_holds_the_inputs_and_the_outcome() {
    on_stores_with_a_ledger(|store| {
        let engine = engine("policy p node fetch(url: string) { ask always_asks: true taints untrusted }", store);
        let agent = Agent::new(&engine, "s").at(7);
        agent.call("1", "fetch", r#"{"url": "a"}"#);
        Agent::new(&engine, "other").say("hello");
        agent.approved().call("1", "fetch", r#"{"url": "a"}"#);
        agent.observed().error("1");
        engine.reset_session("s").unwrap();

        let ledger = store.ledger().unwrap();
        assert_eq!(ledger.chains().unwrap(), [("p".into(), "other".into()), ("p".into(), "s".into())]);
        assert_eq!(ledger.verify("p", "s").unwrap().entries, 4);
        let entries = ledger.entries("p", "s", 0, 9).unwrap();
        let recent = ledger.recent("p", 0, 2).unwrap();
        assert_eq!([&recent[0].1, &recent[1].1], [&entries[2], &entries[3]]);
        assert_eq!(ledger.recent("p", recent[0].0, 9).unwrap(), recent[1..]);
        let fates: Vec<_> = entries.iter().map(|entry| entry.outcome.fate).collect();
        assert_eq!(fates, [Fate::Nothing, Fate::Started, Fate::Errored, Fate::StartedOver]);
        let approved = &entries[1];
        assert_eq!(approved.input, Input::Event(call("1", "fetch", r#"{"url": "a"}"#)));
        assert_eq!((approved.sequence, approved.at, approved.approved), (2, 7.into(), true));
        assert_eq!(approved.contract, engine.contract().digest());
        assert_eq!(
            (approved.outcome.verdict, &approved.outcome.rules),
            (Some(Verdict::Ask), &vec!["always_asks".to_owned()])
        );
        assert_eq!((entries[2].mode, &entries[2].outcome.gained), (Mode::Observe, &vec!["untrusted".into()]));
    });
    assert!(Store::memory().ledger().is_err());
}

#[test]
fn verifying_names_the_first_entry_that_was_changed() {
    let edits = [
        ("UPDATE ledger SET entry = replace(entry, ':30', ':3') WHERE sequence = 3", 3),
        ("UPDATE ledger SET hash = x'00' WHERE sequence = 2", 2),
        ("DELETE FROM ledger WHERE sequence = 1", 1),
        ("DELETE FROM ledger WHERE sequence = 2", 2),
        ("DELETE FROM ledger WHERE sequence >= 3", 3),
        ("DELETE FROM sessions", 1),
    ];
    let contract = crate::support::contract(BUDGET);
    for (edit, expected) in edits {
        let file = StoreFile::new();
        let store = file.open();
        let engine = aura_engine::Engine::new(contract.clone(), store.clone()).unwrap();
        for id in ["1", "2", "3", "4"] {
            Agent::new(&engine, "s").call(id, "pay", r#"{"amount":30}"#);
        }
        assert_eq!(store.ledger().unwrap().verify("payments", "s").unwrap().entries, 4);
        file.sql().execute_batch(edit).unwrap();
        if !edit.contains("sessions") && expected < 3 {
            assert!(matches!(engine.prune(1.into()), Err(EngineError::Ledger(_))), "{edit}");
        }
        let verified = store.ledger().unwrap().verify("payments", "s");
        assert!(
            matches!(verified, Err(LedgerError::Broken { sequence, .. }) if sequence == expected),
            "{edit}: {verified:?}"
        );
    }
}
