//! Faults of the store, through real processes. Calls are denied with the cause, no budget comes back, and service
//! resumes when the fault ends.

#[cfg(target_os = "linux")]
mod disk;
mod rig;

use std::fs;
use std::os::unix::fs::FileExt;

use aura_contract::time;
use aura_engine::{Circumstances, Contract, Engine, Event, EventKind, Store};
use serde_json::json;

use self::rig::{Door, FILE, Kind, each_kind, refusal};
use crate::postgres::Cluster;
use crate::proxy::rig::{Site, assert_has};

const LOG: &str = "store.db-wal";

type Damage = fn(&Site);

fn sql(site: &Site) -> rusqlite::Connection {
    rusqlite::Connection::open(site.path(FILE)).unwrap()
}

fn overwrite(site: &Site, name: &str, offset: u64, bytes: &[u8]) {
    fs::File::options().write(true).open(site.path(name)).unwrap().write_all_at(bytes, offset).unwrap();
}

#[test]
fn a_locked_store_denies_until_it_is_free() {
    each_kind(|kind, site| {
        let (mut door, other) = (Door::spent(kind, site), sql(site));
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        door.assert_fails("locked by another process");
        drop(other);
        door.assert_left(10);
    });
}

#[test]
fn a_store_that_has_lost_events_is_refused_until_they_are_back() {
    const LOST: &str = "it has lost its last";
    let damages: [(Damage, &str); 6] = [
        (|site| fs::remove_file(site.path(LOG)).unwrap(), LOST),
        (|site| overwrite(site, LOG, 100, b"garbage"), LOST),
        (|site| _ = site.write(LOG, &site.read(LOG)[..9000]), LOST),
        (|site| _ = site.write(FILE, ""), LOST),
        (|site| _ = [site.write(LOG, ""), site.write(FILE, &site.read(FILE)[..9000])], "damaged"),
        (|site| overwrite(site, FILE, 4096, &[0xa5; 14 * 4096]), "damaged"),
    ];
    each_kind(|kind, site| {
        Door::open(kind, site, FILE).pay(10).unwrap();
        sql(site).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        // A process that is killed leaves its latest events in the log, as a hook does.
        Door::open(kind, site, FILE).pay(80).unwrap();
        let whole = [FILE, LOG].map(|name| (name, site.read(name)));
        for (damage, cause) in damages {
            damage(site);
            assert_has(&refusal(kind, site), cause);
            whole.iter().for_each(|(name, bytes)| _ = site.write(name, bytes));
        }
        Door::open(kind, site, FILE).assert_left(10);
    });
}

#[test]
fn the_operator_can_go_back_to_a_backup_or_start_afresh() {
    each_kind(|kind, site| {
        Door::open(kind, site, FILE).pay(10).unwrap();
        sql(site).execute("VACUUM INTO ?", [site.path("backup.db").to_str()]).unwrap();
        Door::open(kind, site, FILE).pay(80).unwrap();
        fs::remove_file(site.path(LOG)).unwrap();
        fs::rename(site.path("backup.db"), site.path(FILE)).unwrap();
        assert_has(&refusal(kind, site), "store.db-mark` to go on");
        fs::remove_file(site.path("store.db-mark")).unwrap();
        Door::open(kind, site, FILE).assert_left(90);

        for names in [&[FILE, LOG][..], &[FILE]] {
            names.iter().for_each(|name| fs::remove_file(site.path(name)).unwrap());
            Door::open(kind, site, FILE).assert_left(100);
        }
    });
}

#[test]
fn a_store_that_is_moved_or_replaced_in_use_denies_until_it_is_back() {
    each_kind(|kind, site| {
        let mut door = Door::spent(kind, site);
        let cause =
            if kind == Kind::Hook { "it has lost its last" } else { "deleted, emptied or replaced while in use" };
        // Between hooks nobody has the store open, and to take its file away is to ask for a new one.
        for name in [FILE, LOG].into_iter().skip(usize::from(kind == Kind::Hook)) {
            fs::rename(site.path(name), site.path("aside")).unwrap();
            door.assert_fails(cause);
            if kind != Kind::Hook {
                if name == FILE {
                    assert_has(&refusal(Kind::Hook, site), "deleted or moved while in use");
                }
                fs::copy(site.path("aside"), site.path(name)).unwrap();
                door.assert_fails(cause);
            }
            fs::rename(site.path("aside"), site.path(name)).unwrap();
        }
        let whole = site.read(FILE);
        site.write(FILE, "");
        door.assert_fails(cause);
        site.write(FILE, whole);
        door.assert_left(10);
    });
}

#[test]
fn lost_state_denies_until_it_is_rebuilt() {
    each_kind(|kind, site| {
        let mut door = Door::spent(kind, site);
        // Any other process moves what `serve` has deferred into the table.
        site.run(&["session", "list", "--store", FILE]).exits(0);
        sql(site).execute_batch("DELETE FROM state").unwrap();
        door.assert_fails("`aura ledger rebuild`");
        site.run(&["ledger", "rebuild", "p.wasm", "--store", FILE]).exits(0);
        door.assert_left(10);
    });
}

#[test]
fn a_clock_behind_the_stores_denies_until_the_store_is_set_back() {
    each_kind(|kind, site| {
        let mut door = Door::spent(kind, site);
        let (contract, store) = (Contract::load(&site.read("p.wasm")).unwrap(), Store::file(&site.path(FILE)).unwrap());
        let tomorrow = Circumstances { now: time::now().checked_add(86_400.into()), ..Circumstances::default() };
        let event = Event { session: "other".into(), kind: EventKind::User { text: "Good morning.".into() } };
        Engine::new(contract, store).unwrap().submit_with(&event, tomorrow).unwrap();
        door.assert_fails("clock is behind the store's");
        site.run(&["ledger", "rebuild", "p.wasm", "--store", FILE]).exits(0);
        door.assert_left(10);
        site.run(&["ledger", "verify", "--store", FILE]).exits(0);
    });
}

#[test]
fn a_database_that_dies_in_a_commit_keeps_nothing_of_the_call() {
    let database = Cluster::new("fsync = off");
    each_kind(|kind, site| {
        let url = database.database();
        let mut door = Door::open(kind, site, &url);
        door.pay(90).unwrap();
        let page = door.start("fetch", json!({})).unwrap();
        // A deferred trigger runs within the commit.
        let dying = "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS
                         'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END';
                     CREATE CONSTRAINT TRIGGER dying AFTER INSERT ON aura.ledger INITIALLY DEFERRED
                         FOR EACH ROW EXECUTE FUNCTION die()";
        database.sql(&url, dying);
        door.assert_fails("the store failed");
        assert!(!door.finish(page));
        database.sql(&url, "DROP TRIGGER dying ON aura.ledger");
        door.assert_left(10);
        // Only a hook cannot withhold a result.
        assert_eq!(door.start("send", json!({})).is_err(), kind == Kind::Hook);
    });
}

#[test]
fn a_call_whose_commit_stalls_is_denied_and_counts_if_the_commit_ends() {
    let database = Cluster::new("fsync = off");
    each_kind(|kind, site| {
        let url = database.database();
        let mut door = Door::open(kind, site, &url);
        door.pay(90).unwrap();
        let stalling = "CREATE TABLE stall AS SELECT 1;
                        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
                            'BEGIN WHILE EXISTS (TABLE stall) LOOP PERFORM pg_sleep(0.1); END LOOP; RETURN NULL; END';
                        CREATE CONSTRAINT TRIGGER stalling AFTER INSERT ON aura.ledger INITIALLY DEFERRED
                            FOR EACH ROW EXECUTE FUNCTION stall()";
        database.sql(&url, stalling);
        door.assert_fails("the database did not answer");
        database.sql(&url, "DELETE FROM stall");
        door.assert_left(9);
    });
}
