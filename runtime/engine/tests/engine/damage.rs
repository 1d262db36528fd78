//! A store whose rows have been lost or altered never gives budgets back unasked.

use aura_engine::{Engine, EngineError, Event, Options, Store};

use crate::postgres::SERVER;
use crate::support::{Agent, BUDGET, StoreFile, call, contract, engine};

const ACCEPT: Options = Options { accept_dropped_nodes: false, accept_pruned_history: true, shadow: false };

/// Gives the test a store in which 30 has been paid three times, and a way to run SQL on it.
fn on_spent_stores(test: impl Fn(&Engine, &dyn Fn(&str))) {
    let spend = |store: Store| {
        let engine = engine(BUDGET, &store);
        for at in 1..=3 {
            assert_eq!(Agent::new(&engine, "s").at(at).call(&at.to_string(), "pay", r#"{"amount":30}"#), "allow");
        }
        engine
    };
    let (file, url) = (StoreFile::new(), SERVER.database());
    test(&spend(file.open()), &|sql| file.sql().execute_batch(sql).unwrap());
    test(&spend(Store::open(&url).unwrap()), &|sql| _ = SERVER.sql(&url, &format!("SET search_path = aura; {sql}")));
}

/// Starts a version that has to build its state from the ledger.
fn upgrade(old: &Engine, options: Options) -> Result<Engine, EngineError> {
    Engine::with_options(contract(&format!("{BUDGET} label other")), old.store().clone(), options)
}

fn rebuild(old: &Engine) -> Result<Engine, EngineError> {
    Engine::rebuilt(old.contract().clone(), old.store().clone(), Options::default())
}

fn pay(engine: &Engine, amount: u32) -> String {
    let (id, args) = (format!("of {amount}"), format!(r#"{{"amount":{amount}}}"#));
    match engine.submit(&Event { session: "s".into(), kind: call(&id, "pay", &args) }) {
        Ok(decision) => decision.unwrap().verdict.name().to_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn no_state_is_built_from_a_broken_ledger_and_the_state_that_is_there_stays() {
    for (edit, sequence) in [
        ("DELETE FROM ledger WHERE sequence = 1", 1),
        ("DELETE FROM ledger WHERE sequence = 2", 2),
        ("DELETE FROM ledger WHERE sequence = 3", 3),
        ("UPDATE ledger SET entry = (SELECT entry FROM ledger WHERE sequence = 1) WHERE sequence = 2", 2),
    ] {
        on_spent_stores(|old, sql| {
            sql(edit);
            for refusal in [upgrade(old, Options::default()), upgrade(old, Options::default()), rebuild(old)] {
                let expected = format!("entry {sequence} of session `s` is missing or has been altered");
                assert_eq!(refusal.unwrap_err().to_string(), expected, "{edit}");
            }
            assert_eq!([pay(old, 11), pay(old, 10)], ["deny", "allow"]);
        });
    }
}

#[test]
fn the_operator_can_go_on_with_the_entries_that_are_left() {
    on_spent_stores(|old, sql| {
        sql("UPDATE ledger SET entry = 'torn' WHERE sequence = 2");
        assert!(upgrade(old, Options::default()).is_err());
        upgrade(old, ACCEPT).unwrap();
        let new = upgrade(old, Options::default()).unwrap();
        assert_eq!([pay(&new, 41), pay(&new, 40)], ["deny", "allow"]);
    });
    on_spent_stores(|old, sql| {
        sql("DELETE FROM ledger");
        let new = upgrade(old, ACCEPT).unwrap();
        assert!(pay(&new, 1).starts_with("the store is damaged"));
        assert!(new.reset_session("s").unwrap());
        assert_eq!(pay(&new, 100), "allow");
    });
}

#[test]
fn state_that_is_lost_or_unreadable_denies_until_it_is_rebuilt() {
    for edit in ["DELETE FROM state", "UPDATE state SET value = substr(value, 1, 1)"] {
        on_spent_stores(|engine, sql| {
            engine.prune(2.into()).unwrap();
            sql(&format!("{edit} WHERE layout = (SELECT min(id) FROM layouts)"));
            assert!(pay(engine, 1).starts_with("the store is damaged"), "{edit}");
            rebuild(engine).unwrap();
            assert_eq!([pay(engine, 11), pay(engine, 10)], ["deny", "allow"]);
        });
    }
}

#[test]
fn no_changed_bit_of_the_state_gives_a_budget_back() {
    let file = StoreFile::new();
    let (engine, sql) = (engine(BUDGET, &file.open()), file.sql());
    Agent::new(&engine, "s").complete("pay", r#"{"amount":90}"#, "null");
    sql.execute_batch("PRAGMA synchronous = OFF").unwrap();
    let mut rows = sql.prepare("SELECT rowid, value FROM state").unwrap();
    let rows: Vec<(i64, Vec<u8>)> = rows.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    for (row, whole) in rows {
        let write = |value: &[u8]| sql.execute("UPDATE state SET value = ? WHERE rowid = ?", (value, row)).unwrap();
        for bit in 0..whole.len() * 8 {
            let mut value = whole.clone();
            value[bit / 8] ^= 1 << (bit % 8);
            write(&value);
            let told = pay(&engine, 11);
            assert!(told.starts_with("the store is damaged"), "bit {bit} of {whole:?}: {told}");
        }
        write(&whole);
    }
    assert_eq!([pay(&engine, 11), pay(&engine, 10)], ["deny", "allow"]);
}

#[test]
fn no_state_is_built_from_a_damaged_checkpoint() {
    for edit in [
        "DELETE FROM notes WHERE shelf = 4",
        "UPDATE notes SET value = '{' WHERE shelf = 4",
        "DELETE FROM state WHERE layout = (SELECT max(id) FROM layouts)",
    ] {
        on_spent_stores(|old, sql| {
            assert_eq!(old.prune(9.into()).unwrap(), 3);
            sql(edit);
            for refusal in [upgrade(old, Options::default()), rebuild(old)] {
                assert!(refusal.unwrap_err().to_string().starts_with("the store is damaged"), "{edit}");
            }
            assert_eq!(pay(old, 11), "deny");
        });
    }
}

#[test]
fn nothing_is_written_after_sqlite_has_given_up_a_transaction() {
    let file = StoreFile::new();
    let engine = engine(&BUDGET.replace("started pay", "started pay within 1h"), &file.open());
    // Each kind of row fails in turn, as when a full disk makes SQLite roll back by itself.
    for space in 0..=16 {
        let failing = format!("WHEN new.space % 256 = {space} BEGIN SELECT RAISE(ROLLBACK, 'disk full'); END");
        let trigger =
            format!("DROP TRIGGER IF EXISTS failing; CREATE TRIGGER failing BEFORE INSERT ON state {failing}");
        file.sql().execute_batch(&trigger).unwrap();
        let session = space.to_string();
        if let Err(error) =
            engine.submit(&Event { session: (&session).into(), kind: call("1", "pay", r#"{"amount":1}"#) })
        {
            assert_eq!(error.to_string(), "the store failed: disk full");
            assert_eq!(file.count(&format!("state WHERE scope = '/{session}'")), 0, "{space}");
        }
    }
    assert!(file.count("ledger") < 14, "too few of the events failed");
}
