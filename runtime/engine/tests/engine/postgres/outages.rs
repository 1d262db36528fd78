//! A server that goes away, and a replica whose link to it stalls.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use aura_engine::{Decision, Engine, EngineError, Event, Store, Verdict};
use tempfile::TempDir;

use super::{Cluster, SERVER};
use crate::support::{BUDGET, call, engine};
use crate::together::pay_together;

const SOCKET: &str = ".s.PGSQL.5432";

fn pay(engine: &Engine, session: &str, id: &str, amount: u32) -> Result<Verdict, EngineError> {
    let args = format!(r#"{{"amount":{amount}}}"#);
    let decision: Option<Decision> = engine.submit(&Event { session: session.into(), kind: call(id, "pay", &args) })?;
    Ok(decision.unwrap().verdict)
}

fn await_row(url: &str, sql: &str) {
    let found = (0..3000).any(|_| {
        thread::sleep(Duration::from_millis(20));
        !SERVER.sql(url, sql).is_empty()
    });
    assert!(found, "{sql}");
}

/// A way to the server on which a `COMMIT` gets no further while `gate` is locked.
struct Relay {
    folder: TempDir,
    gate: Arc<Mutex<()>>,
}

impl Relay {
    fn new() -> Self {
        let relay = Self { folder: TempDir::new_in("/tmp").unwrap(), gate: Arc::default() };
        let (listener, gate) = (UnixListener::bind(relay.folder.path().join(SOCKET)).unwrap(), relay.gate.clone());
        thread::spawn(move || {
            for client in listener.incoming() {
                let (client, server) = (client.unwrap(), UnixStream::connect(SERVER.folder.join(SOCKET)).unwrap());
                let (mut from, mut to, gate) = (server.try_clone().unwrap(), client.try_clone().unwrap(), gate.clone());
                thread::spawn(move || io::copy(&mut from, &mut to));
                thread::spawn(move || forward(client, server, &gate));
            }
        });
        relay
    }

    fn engine(&self, url: &str) -> Engine {
        let url = url.replace(SERVER.folder.to_str().unwrap(), self.folder.path().to_str().unwrap());
        engine(BUDGET, &Store::open(&url).unwrap())
    }
}

fn forward(mut client: UnixStream, mut server: UnixStream, gate: &Mutex<()>) -> io::Result<()> {
    let mut buffer = [0; 4096];
    while let length @ 1.. = client.read(&mut buffer)? {
        if buffer[..length].ends_with(b"COMMIT\0") {
            drop(gate.lock());
        }
        server.write_all(&buffer[..length])?;
    }
    Ok(())
}

const UNCOMMITTED_ENTRY: &str = "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
    WHERE datname = current_database() AND relation = 'aura.ledger'::regclass AND mode = 'RowExclusiveLock'";

#[test]
fn events_fail_while_the_server_is_down_and_then_go_on() {
    let server = Cluster::new("");
    let url = server.database();
    let [engine, idle] = [(); 2].map(|()| engine(BUDGET, &Store::open(&url).unwrap()));
    assert_eq!(pay(&engine, "s", "1", 60).unwrap(), Verdict::Allow);
    server.crash();
    assert!(pay(&engine, "s", "2", 1).is_err() && engine.store().ping().is_err());
    server.start();
    assert_eq!(pay(&engine, "s", "3", 41).unwrap(), Verdict::Deny);
    assert_eq!(pay(&idle, "s", "4", 40).unwrap(), Verdict::Allow);

    // A running replica does not take a database that has lost its tables for a new one.
    server.sql(&url, "DROP SCHEMA aura CASCADE");
    assert!((0..2).all(|_| pay(&engine, "s", "5", 1).is_err()));
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let folder = TempDir::new_in("/tmp").unwrap();
    let _silent = UnixListener::bind(folder.path().join(SOCKET)).unwrap();
    let error = Store::open(&format!("postgres://aura@/aura?host={}", folder.path().display())).unwrap_err();
    assert!(error.to_string().ends_with("the database did not answer within 5 seconds"), "{error}");
}

#[test]
fn a_stalled_replica_gets_an_error_and_loses_the_session() {
    let (url, relay) = (SERVER.database(), Relay::new());
    let (stalled, other) = (relay.engine(&url), engine(BUDGET, &Store::open(&url).unwrap()));
    assert_eq!(pay(&stalled, "s", "1", 10).unwrap(), Verdict::Allow);
    let gate = relay.gate.lock().unwrap();
    thread::scope(|scope| {
        let stalling = scope.spawn(|| pay(&stalled, "s", "2", 50));
        await_row(&url, UNCOMMITTED_ENTRY);
        assert_eq!((0..10).find_map(|_| pay(&other, "s", "3", 90).ok()), Some(Verdict::Allow));
        assert!(stalling.join().unwrap().is_err());
    });
    drop(gate);
    assert_eq!(pay(&stalled, "s", "4", 1).unwrap(), Verdict::Deny);
}

#[test]
fn a_batch_gives_up_on_a_stalled_session_and_keeps_nothing() {
    let (url, relay) = (SERVER.database(), Relay::new());
    let (stalled, other) = (relay.engine(&url), engine(BUDGET, &Store::open(&url).unwrap()));
    pay(&stalled, "s", "1", 1).unwrap();
    let gate = relay.gate.lock().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| pay(&stalled, "s", "2", 1));
        await_row(&url, UNCOMMITTED_ENTRY);
        assert_eq!(pay_together(&other, "1", &["free", "s"].map(String::from)).unwrap(), None);
        assert_eq!(pay(&other, "free", "1", 100).unwrap(), Verdict::Allow);
        drop(gate);
    });
}

#[test]
fn other_sessions_overtake_a_slow_commit_but_no_reader_does() {
    let (url, relay) = (SERVER.database(), Relay::new());
    let (slow, quick) = (relay.engine(&url), engine(BUDGET, &Store::open(&url).unwrap()));
    pay(&slow, "first", "1", 1).unwrap();
    let gate = relay.gate.lock().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| pay(&slow, "slow", "1", 1).unwrap());
        await_row(&url, UNCOMMITTED_ENTRY);
        pay(&quick, "quick", "1", 1).unwrap();
        let reader = scope.spawn(|| quick.store().ledger().unwrap().following("payments", 0, 10).unwrap());
        await_row(
            &url,
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'",
        );
        drop(gate);
        let sessions: Vec<_> = reader.join().unwrap().into_iter().map(|(_, entry)| entry.session).collect();
        assert_eq!(sessions, ["first", "slow", "quick"]);
    });
}
