//! The SQLite store's file.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use aura_engine::{Engine, Event, Store};

use crate::support::{Agent, BUDGET, StoreFile, call, contract, engine};

#[test]
fn a_restart_keeps_budgets_and_running_calls() {
    let file = StoreFile::new();
    assert_eq!(Agent::new(&engine(BUDGET, &file.open()), "s").call("1", "pay", r#"{"amount":60}"#), "allow");
    let engine = engine(BUDGET, &file.open());
    let agent = Agent::new(&engine, "s");
    assert_eq!(agent.call("1", "pay", r#"{"amount":1}"#), "deny duplicate_id");
    assert_eq!(agent.call("2", "pay", r#"{"amount":41}"#), "deny budget");
    assert_eq!(agent.result("1", "null"), "allow");
}

#[test]
fn stores_that_close_lightly_leave_a_short_log_and_lose_nothing() {
    let (file, contract) = (StoreFile::new(), contract(BUDGET));
    let log = || fs::metadata(file.path().with_extension("db-wal")).map_or(0, |log| log.len());
    let pay = |id: usize| {
        let engine = Engine::new(contract.clone(), file.open()).unwrap();
        engine.store().close_lightly();
        let verdict = Agent::new(&engine, "s").call(&id.to_string(), "pay", r#"{"amount":2}"#);
        drop(engine);
        (verdict, log())
    };
    let (verdicts, logs): (Vec<_>, Vec<_>) = (0..52).map(pay).unzip();
    assert_eq!(verdicts.iter().position(|verdict| verdict != "allow"), Some(50));
    assert!(logs.iter().all(|log| *log < 512 << 10) && logs.iter().filter(|log| **log > 0).count() > 40, "{logs:?}");
    // Any other close leaves the one file.
    drop(file.open());
    assert_eq!((log(), file.count("ledger")), (0, 52));
}

#[test]
fn policies_in_one_file_keep_apart() {
    let file = StoreFile::new();
    for policy in [BUDGET.to_owned(), BUDGET.replace("payments", "refunds")] {
        assert_eq!(Agent::new(&engine(&policy, &file.open()), "s").call("1", "pay", r#"{"amount":100}"#), "allow");
    }
}

#[test]
fn the_files_and_their_folder_are_private() {
    let file = StoreFile::new();
    drop(file.open());
    fs::set_permissions(file.path(), fs::Permissions::from_mode(0o644)).unwrap();
    let _engine = engine(BUDGET, &file.open());
    let folder = file.path().parent().unwrap().to_owned();
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
    let modes: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().metadata().unwrap().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 4]);
}

#[test]
fn a_newer_or_foreign_file_is_refused_and_left_alone() {
    let file = StoreFile::new();
    let refusal = || {
        let before = fs::read(file.path()).unwrap();
        let error = Store::file(&file.path()).unwrap_err().to_string();
        assert_eq!(fs::read(file.path()).unwrap(), before);
        error
    };
    drop(file.open());
    file.sql().pragma_update(None, "user_version", 99).unwrap();
    assert!(refusal().ends_with("it has format 99, and this version of Aura reads only format 1"));

    fs::remove_file(file.path()).unwrap();
    file.sql().execute_batch("CREATE TABLE customers (name)").unwrap();
    assert!(refusal().ends_with("it is not an Aura store"));

    fs::write(file.path(), BUDGET).unwrap();
    assert!(refusal().ends_with("it is not an Aura store"));
    assert!(Store::file(file.path().parent().unwrap()).unwrap_err().to_string().ends_with("it is not a file"));
}

#[test]
fn a_link_in_place_of_the_mark_is_not_followed() {
    let file = StoreFile::new();
    drop(file.open());
    let [mark, notes] = ["db-mark", "txt"].map(|extension| file.path().with_extension(extension));
    fs::write(&notes, "my own notes").unwrap();
    fs::set_permissions(&notes, fs::Permissions::from_mode(0o644)).unwrap();
    fs::remove_file(&mark).unwrap();
    std::os::unix::fs::symlink(&notes, mark).unwrap();
    for _ in 0..2 {
        assert!(Store::file(&file.path()).unwrap_err().to_string().contains("`-mark` file cannot be opened"));
        fs::remove_file(file.path()).unwrap();
    }
    assert_eq!(fs::read_to_string(&notes).unwrap(), "my own notes");
    assert_eq!(notes.metadata().unwrap().mode() & 0o777, 0o644);
}

#[test]
fn a_url_is_refused_without_being_repeated() {
    let error = Store::open("mysql://aura:password@db.example/aura").unwrap_err();
    assert_eq!(error.to_string(), "`mysql://` stores are not supported; give a file path, `postgres://…` or `memory`");
}

#[test]
fn an_address_that_was_not_meant_as_a_file_makes_none() {
    for address in ["~/aura.db", ":memory:", "postgres:/aura:hunter2@db/aura", "host=db password=hunter2", "Host=db;"] {
        let error = Store::open(address).unwrap_err().to_string();
        assert!(error.contains("neither a URL nor a path") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn pruned_entries_leave_nothing_in_the_file() {
    let file = StoreFile::new();
    let engine = engine("policy p node read(path: string)", &file.open());
    for text in (0..20).map(|size| "hunter2 ".repeat(1 + size * size * 5)) {
        Agent::new(&engine, "s").complete("read", &format!(r#"{{"path":"{text}"}}"#), &format!("{text:?}"));
    }
    assert_eq!(engine.prune(1.into()).unwrap(), 40);
    drop(engine);
    assert!(!String::from_utf8_lossy(&fs::read(file.path()).unwrap()).contains("hunter2"));
}

#[test]
fn an_idle_policy_reads_past_the_entries_of_a_busy_one_only_once() {
    let file = StoreFile::new();
    let (idle, busy) = (engine("policy idle node ping()", &file.open()), engine(BUDGET, &file.open()));
    crate::together::pay_together(&busy, "1", &vec!["s".to_owned(); 1000]).unwrap();
    idle.overdue_calls(1).unwrap();
    assert_eq!(file.count("layouts WHERE cursor = 1000"), 2);
}

#[test]
fn an_event_that_cannot_be_written_gets_no_answer_and_changes_nothing() {
    let file = StoreFile::new();
    let engine = engine(BUDGET, &file.open());
    let event = Event { session: "s".into(), kind: call("1", "pay", r#"{"amount":100}"#) };
    // The first undoes one statement, and the second the whole transaction, as a full disk can.
    for failure in ["ABORT", "ROLLBACK"] {
        let trigger =
            format!("CREATE TRIGGER failing BEFORE INSERT ON sessions BEGIN SELECT RAISE({failure}, 'disk full'); END");
        file.sql().execute_batch(&trigger).unwrap();
        assert_eq!(engine.submit(&event).unwrap_err().to_string(), "the store failed: disk full");
        assert_eq!((file.count("state"), file.count("ledger")), (0, 0));
        file.sql().execute_batch("DROP TRIGGER failing").unwrap();
    }
    assert_eq!(Agent::new(&engine, "s").call("1", "pay", r#"{"amount":100}"#), "allow");
}

#[test]
fn a_window_drops_keys_that_are_never_touched_again() {
    let file = StoreFile::new();
    let engine = engine(
        "policy p node pay(to: int) {
          require once_a_while: not any(c.args.to == args.to for c in started pay within 10s)
          require rising: (max(c.args.to for c in succeeded pay within 10s) ?? -1) < args.to
        }",
        &file.open(),
    );
    let rows_after = |seconds: std::ops::Range<i64>| {
        seconds.for_each(|now| Agent::new(&engine, "s").at(now).complete("pay", &format!(r#"{{"to":{now}}}"#), "null"));
        file.count("state")
    };
    let steady = rows_after(0..20);
    assert_eq!(rows_after(20..120), steady);
    assert!(rows_after(1000..1001) < steady / 2);
}

#[test]
fn state_that_cannot_be_read_is_an_error_that_no_rule_can_catch() {
    let file = StoreFile::new();
    let engine = engine("policy p node ping() { require first: try count(started ping) == 0 else true }", &file.open());
    Agent::new(&engine, "s").complete("ping", "{}", "null");
    file.sql().execute_batch("UPDATE state SET value = x'ff' WHERE space > 0").unwrap();
    let error = engine.submit(&Event { session: "s".into(), kind: call("1", "ping", "{}") }).unwrap_err();
    assert!(error.to_string().starts_with("the store is damaged"), "{error}");
}
