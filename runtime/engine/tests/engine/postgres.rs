//! What is particular to the PostgreSQL store. Other modules run their tests on it too.

#[path = "../../../../tests/postgres/cluster.rs"]
mod cluster;
mod outages;
mod replicas;
mod tls;

use std::sync::LazyLock;

use aura_engine::Store;

use self::cluster::Cluster;
use crate::support::{Agent, BUDGET, engine};

/// It serves every test that neither stops nor configures its server.
pub static SERVER: LazyLock<Cluster> = LazyLock::new(|| Cluster::new("fsync = off"));

pub fn fresh_store() -> Store {
    Store::open(&SERVER.database()).unwrap()
}

#[test]
fn a_database_of_another_format_or_program_is_refused() {
    let (newer, foreign) = (SERVER.database(), SERVER.database());
    Store::open(&newer.replace("postgres:", "postgresql:")).unwrap();
    SERVER.sql(&newer, "UPDATE aura.format SET version = 2");
    let error = Store::open(&newer).unwrap_err().to_string();
    assert!(error.ends_with("it has format 2, and this version of Aura reads only format 1"), "{error}");
    SERVER.sql(&foreign, "CREATE SCHEMA aura CREATE TABLE readings (colour text)");
    assert!(Store::open(&foreign).unwrap_err().to_string().contains("its schema `aura` is not a store"));
}

#[test]
fn a_role_needs_only_the_schema() {
    let url = SERVER.database();
    SERVER.sql(&url, "CREATE ROLE modest LOGIN; CREATE SCHEMA aura AUTHORIZATION modest");
    let engine = engine(BUDGET, &Store::open(&url.replace("aura@", "modest@")).unwrap());
    Agent::new(&engine, "s").complete("pay", r#"{"amount":1}"#, "null");
}

#[test]
fn a_commit_is_durable_whatever_the_database_prefers() {
    let url = SERVER.database();
    let lax = format!("{url}&options=-csynchronous_commit%3Doff%20-cdefault_transaction_isolation%3Dserializable");
    let engine = engine(BUDGET, &Store::open(&lax).unwrap());
    let settings = "current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')";
    SERVER.sql(&url, &format!("ALTER TABLE aura.ledger ADD settings text DEFAULT {settings}"));
    Agent::new(&engine, "s").say("hello");
    assert_eq!(SERVER.sql(&url, "SELECT settings FROM aura.ledger"), "on, read committed");
}

#[test]
fn names_may_be_long_and_hold_any_character() {
    let (store, mut random) = (fresh_store(), fastrand::Rng::with_seed(0));
    let engine = engine("policy p node * { require few: count(started * across sessions within 1h) < 2 }", &store);
    let long: String = (0..10_000).map(|_| random.alphanumeric()).collect();
    for name in ["a\0b'; --\\ é", &long] {
        let agent = Agent::new(&engine, name).with(|submission| submission.idempotency_key = Some(name));
        // A call's id is indexed as it is. This is the longest that the HTTP API takes.
        let id = name.get(..1024).unwrap_or(name);
        assert_eq!(agent.call(id, name, r#"{"text":"\u0000"}"#), "allow");
        assert!(engine.overdue_calls(0).unwrap().contains(&(name.to_owned(), id.to_owned())));
        assert_eq!(store.ledger().unwrap().verify("p", name).unwrap().entries, 1);
    }
    assert_eq!(Agent::new(&engine, "a").call("1", "other", "{}"), "deny few");
    assert_eq!(store.ledger().unwrap().chains().unwrap().len(), 3);
}

#[test]
fn an_altered_ledger_is_found_out() {
    let url = SERVER.database();
    let store = Store::open(&url).unwrap();
    let engine = engine(BUDGET, &store);
    ["a", "b"].into_iter().for_each(|session| Agent::new(&engine, session).complete("pay", r#"{"amount":1}"#, "null"));
    SERVER.sql(&url, "UPDATE aura.ledger SET entry = entry || ' ' WHERE session = 'a' AND sequence = 2");
    SERVER.sql(&url, "DELETE FROM aura.sessions WHERE session = 'b'");
    let ledger = store.ledger().unwrap();
    let broken =
        ledger.chains().unwrap().into_iter().filter(|(policy, session)| ledger.verify(policy, session).is_err());
    assert_eq!(broken.count(), 2);
}

#[test]
fn expired_notes_are_swept() {
    let url = SERVER.database();
    let engine = engine(BUDGET, &Store::open(&url).unwrap());
    for (key, at) in [("a", 0), ("b", 1), ("a", 1_000_000), ("c", 1_000_001)] {
        Agent::new(&engine, "s").at(at).with(|submission| submission.idempotency_key = Some(key)).say("hello");
    }
    assert_eq!(SERVER.sql(&url, "SELECT count(*) FROM aura.notes WHERE shelf = 0"), "2");
}
