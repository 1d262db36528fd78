//! A disk that is full or read-only. A limit on the size of a process's files stands in for the first.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use rustix::process::{Pid, Resource, Rlimit, geteuid, getrlimit, prlimit};
use serde_json::json;

use super::rig::{Door, FILE, Kind, POLICY, arguments, each_kind, hook_event};
use crate::proxy::rig::{Site, assert_has};
use crate::serve::rig::{Server, built, pay, send};
use crate::support::Run;

const FULL: &str = "the disk is full";

fn limit(pid: Pid, bytes: Option<u64>) {
    let own = getrlimit(Resource::Fsize);
    prlimit(Some(pid), Resource::Fsize, Rlimit { current: bytes.or(own.current), ..own }).unwrap();
}

/// Starts the adapter through another program, with a call on its input.
fn start_through(wrapper: &[&str], kind: Kind, site: &Site) -> Run {
    run_through(wrapper, &arguments(kind, "folder/store.db"), site)
}

fn run_through(wrapper: &[&str], arguments: &[&str], site: &Site) -> Run {
    let aura = site.command();
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(aura.get_program()).args(arguments);
    command.current_dir(site.path("")).envs(aura.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let event = site.write("event.json", hook_event("PreToolUse", "1", "pay", json!({"amount": 1})).to_string());
    let output = command.stdin(fs::File::open(event).unwrap()).output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::new(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[test]
fn a_full_disk_denies_and_withholds_until_there_is_room() {
    each_kind(|kind, site| {
        let mut door = Door::spent(kind, site);
        let page = door.start("fetch", json!({})).unwrap();
        door.treat(|pid| limit(pid, Some(16 << 10)));
        door.assert_fails(FULL);
        assert!(!door.finish(page));
        door.treat(|pid| limit(pid, None));
        door.assert_left(10);
        // Only a hook cannot withhold a result.
        assert_eq!(door.start("send", json!({})).is_err(), kind == Kind::Hook);
        site.run(&["ledger", "verify", "--store", FILE]).exits(0);
    });
}

#[test]
fn a_store_that_a_full_disk_left_half_made_is_finished_later() {
    each_kind(|kind, site| {
        for blocks in ["0", "16", "66"] {
            let run = start_through(&["sh", "-c", r#"ulimit -f "$0"; exec "$@""#, blocks], kind, site);
            assert_has(&run.exits(2).stderr, FULL);
        }
        Door::open(kind, site, "folder/store.db").assert_left(100);
    });
}

#[test]
fn a_disk_that_fills_under_shared_commits_keeps_exactly_what_was_allowed() {
    let scratch = built(POLICY);
    let server = Server::start(&scratch, &["--store", FILE]);
    let race = |round: u32| {
        let submit = |client| send(server.events().json(&pay(format!("{round}-{client}"), 1))).1["verdict"] == "allow";
        thread::scope(|scope| {
            let clients: Vec<_> = (0..16).map(|client| scope.spawn(move || submit(client))).collect();
            clients.into_iter().map(|client| i64::from(client.join().unwrap())).sum::<i64>()
        })
    };
    let mut allowed = race(0);
    for (round, room) in (1..).zip([0, 10_000, 30_000, 60_000]) {
        limit(server.pid(), Some(scratch.path("store.db-wal").metadata().unwrap().len() + room));
        allowed += race(round);
    }
    assert!((16..=64).contains(&allowed), "{allowed}");
    limit(server.pid(), None);
    assert_eq!(
        [server.verdict(&pay("over", 101 - allowed)), server.verdict(&pay("rest", 99 - allowed))],
        ["deny", "allow"]
    );
    drop(server);
    let server = Server::start(&scratch, &["--store", FILE]);
    assert_eq!([server.verdict(&pay("two", 2)), server.verdict(&pay("one", 1))], ["deny", "allow"]);
    scratch.run(&["ledger", "replay", "p.wasm", "--store", FILE]).exits(0);
}

#[test]
fn the_ledger_of_a_memory_store_with_a_shadow_outlasts_a_full_disk() {
    let scratch = built(POLICY);
    let server = Server::start(&scratch, &["--store", "memory", "--shadow", "p.wasm"]);
    assert_eq!(server.verdict(&pay(1, 90)), "allow");
    limit(server.pid(), Some(16 << 10));
    let message = json!({"type": "user", "text": "x".repeat(1 << 20)});
    // The ledger leaves memory for a file long before this.
    assert!((0..20).any(|_| send(server.events().json(&message)).0 == 503));
    server.await_log(FULL);
    limit(server.pid(), None);
    assert_eq!([server.verdict(&pay(2, 11)), server.verdict(&pay(3, 10))], ["deny", "allow"]);
}

#[test]
fn the_ledger_of_a_memory_store_with_a_shadow_needs_no_folder() {
    let scratch = built(POLICY);
    let mut command = Server::command(&scratch, "127.0.0.1:0");
    let server = Server::spawn(command.args(["--store", "memory", "--shadow", "p.wasm"]).env("TMPDIR", "missing"));
    limit(server.pid(), Some(16 << 10));
    let message = json!({"type": "user", "text": "x".repeat(1 << 20)});
    assert!((0..12).all(|_| send(server.events().json(&message)).0 == 200), "{}", server.log());
}

#[test]
fn a_read_only_store_can_be_audited_and_serves_once_it_is_writable() {
    // Root would write all the same.
    let wrapper = if geteuid().is_root() { &["setpriv", "--bounding-set=-dac_override"][..] } else { &["env"] };
    each_kind(|kind, site| {
        Door::open(kind, site, "folder/store.db").pay(90).unwrap();
        site.run(&["ledger", "verify", "--store", "folder/store.db"]).exits(0);
        for (name, mode) in [("folder", 0o500), ("folder/store.db", 0o444)] {
            fs::set_permissions(site.path(name), Permissions::from_mode(mode)).unwrap();
            assert_has(&start_through(wrapper, kind, site).exits(2).stderr, "read-only");
            if name != "folder" {
                run_through(wrapper, &["ledger", "verify", "--store", name], site).exits(0);
                run_through(wrapper, &["ledger", "replay", "p.wasm", "--store", name], site).exits(0);
                run_through(wrapper, &["session", "show", "p.wasm", "--store", name], site).exits(0);
            }
            fs::set_permissions(site.path(name), Permissions::from_mode(mode | 0o200)).unwrap();
        }
        start_through(wrapper, Kind::Hook, site).exits(0);
        Door::open(kind, site, "folder/store.db").assert_left(9);
    });
}
