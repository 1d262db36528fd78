//! What each release stored still opens, whole, and what a later one stores is refused.

use std::fs;

use aura_contract::time;
use aura_contract::trace::{Clock, Step};
use aura_engine::{Circumstances, Contract, Engine, Probing, Store, Submission};

use crate::postgres::Cluster;
use crate::support::{Scratch, repository};

/// The folder of the version that this release writes.
const CURRENT: &str = "tests/formats/v1";

/// A copy of each version's folder.
fn versions() -> Vec<Scratch> {
    let folders = fs::read_dir(repository("tests/formats")).unwrap().map(|entry| entry.unwrap().path());
    let copy = |folder| {
        let scratch = Scratch::new();
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()) {
            scratch.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        scratch
    };
    folders.filter(|path| path.is_dir()).map(copy).collect()
}

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

/// Submits a trace, which must get the decisions that it expects.
fn play(scratch: &Scratch, contract: &str, store: Store, trace: &str) -> Engine {
    let engine = Engine::new(Contract::load(&scratch.read(contract)).unwrap(), store).unwrap();
    let mut clock = Clock::new(time::now());
    for line in text(scratch, trace).lines() {
        let step = Step::parse(line).unwrap();
        let circumstances = Circumstances { now: Some(clock.advance(&step)), ..Circumstances::default() };
        let submission = Submission { circumstances, probes: Probing::Given(&step.probes), ..Submission::default() };
        let decision = engine.decide(step.event.as_ref().unwrap(), &submission).unwrap();
        assert!(
            step.expect.is_none_or(|expect| expect.is_met_by(&decision.as_ref().unwrap().ruling())),
            "{line}: {decision:?}"
        );
    }
    engine
}

fn assert_whole(scratch: &Scratch, contract: &str, url: &str) {
    scratch.run(&["ledger", "replay", contract, "--store", url]).exits(0);
    let store = Store::open(url).unwrap();
    let verified = store.ledger().unwrap().verify("shop", "default").unwrap();
    assert_eq!((verified.pruned, verified.entries), (10, 6));
    play(scratch, contract, store, "after.jsonl");
}

#[test]
fn a_sqlite_store_goes_on_under_its_contract_and_under_a_new_version() {
    for scratch in versions() {
        // Another label makes another layout, which starts from the checkpoint and the ledger.
        scratch.write("new.aura", text(&scratch, "shop.aura") + "label other");
        scratch.run(&["build", "new.aura", "-o", "new.wasm"]).exits(0);
        let copy = scratch.write("copy.db", scratch.read("store.db"));
        assert_whole(&scratch, "shop.wasm", scratch.path("store.db").to_str().unwrap());
        assert_whole(&scratch, "new.wasm", copy.to_str().unwrap());
    }
}

#[test]
fn a_postgres_store_goes_on() {
    let cluster = Cluster::new("fsync = off");
    for scratch in versions() {
        let url = cluster.database();
        cluster.sql(&url, &text(&scratch, "store.sql"));
        assert_whole(&scratch, "shop.wasm", &url);
    }
}

#[test]
fn a_contract_its_keys_and_its_calibration_are_read() {
    for scratch in versions() {
        scratch.run(&["build", "shop.aura", "-o", "new.wasm", "--sign", "team.key"]).exits(0);
        for contract in ["shop.wasm", "new.wasm"] {
            scratch.run(&["replay", contract, "before.jsonl", "--trust", "team.pub"]).exits(0);
        }
        assert_eq!(
            scratch.run(&["diff", "shop.wasm", "new.wasm", "--format", "json"]).json()[0]["relation"],
            "equivalent"
        );
    }
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let scratch = versions().remove(0);
    let refuses = |args: &[&str], status| {
        let said = scratch.run(args).exits(status).transcript();
        assert!(said.contains("format 9"), "{said}");
    };
    rusqlite::Connection::open(scratch.path("store.db")).unwrap().pragma_update(None, "user_version", 9).unwrap();
    refuses(&["ledger", "verify", "--store", "store.db"], 2);

    scratch.run(&["build", "shop.aura", "-o", "new.wasm"]).exits(0);
    let (mut wasm, field) = (scratch.read("new.wasm"), b"{\"format\":");
    let digit = wasm.windows(field.len()).position(|window| window == field).unwrap() + field.len();
    wasm[digit] = b'9';
    scratch.write("new.wasm", wasm);
    refuses(&["inspect", "new.wasm"], 2);

    scratch.write("gate.calibration.json", r#"{"format":9,"method":"risk","threshold":0.5}"#);
    refuses(&["check", "shop.aura"], 1);
}

/// `AURA_KEEP_FORMATS=FOLDER` keeps the files in that new folder, for a new version.
#[test]
fn what_this_release_writes_opens_whole() {
    let folder = repository(CURRENT);
    let scratch = Scratch::new();
    const SOURCES: [&str; 3] = ["shop.aura", "before.jsonl", "after.jsonl"];
    for name in SOURCES {
        scratch.write(name, fs::read(folder.join(name)).unwrap());
    }
    let rows: String = (1..=100).map(|row| format!("0.{row:03},{}\n", row > 20)).collect();
    scratch.write("rows.csv", format!("score,correct\n{rows}"));
    scratch.run(&["calibrate", "rows.csv", "--epsilon", "0.05", "-o", "gate.calibration.json"]).exits(0);
    scratch.run(&["keygen", "team"]).exits(0);
    scratch.run(&["build", "shop.aura", "-o", "shop.wasm", "--sign", "team.key"]).exits(0);
    let cluster = Cluster::new("");
    let url = cluster.database();
    for store in [Store::file(&scratch.path("live.db")), Store::open(&url)] {
        play(&scratch, "shop.wasm", store.unwrap(), "before.jsonl").prune(time::parse("2026-01-02").unwrap()).unwrap();
    }
    scratch.write("store.sql", cluster.dump(&url));
    let live = rusqlite::Connection::open(scratch.path("live.db")).unwrap();
    live.execute("VACUUM INTO ?1", [scratch.path("store.db").to_str()]).unwrap();
    if let Some(kept) = std::env::var_os("AURA_KEEP_FORMATS").map(std::path::PathBuf::from) {
        fs::create_dir(&kept).unwrap();
        let written = ["gate.calibration.json", "team.key", "team.pub", "shop.wasm", "store.db", "store.sql"];
        SOURCES.into_iter().chain(written).for_each(|name| fs::write(kept.join(name), scratch.read(name)).unwrap());
    }
    assert_whole(&scratch, "shop.wasm", scratch.path("store.db").to_str().unwrap());
    assert_whole(&scratch, "shop.wasm", &url);
}
