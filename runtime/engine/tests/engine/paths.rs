//! Paths on this machine, and the cost of parsing.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use aura_engine::{Circumstances, Engine, Event, EventKind, Store, Verdict};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Agent, call, engine, on_stores_with_a_ledger};

const INSIDE: &str = "policy p node write(file: string) { require inside: path(args.file).under(cwd) }";

/// A project that is reached through the link `alias`, with a folder outside it.
fn project() -> TempDir {
    let root = TempDir::new().unwrap();
    fs::create_dir_all(root.path().join("project/src/deep")).unwrap();
    fs::create_dir(root.path().join("outside")).unwrap();
    fs::write(root.path().join("project/file"), "").unwrap();
    for (link, target) in [
        ("alias", "project"),
        ("project/out", "../outside"),
        ("project/dangling", "../outside/new"),
        ("project/sources", "src"),
        ("project/deep", "src/deep"),
        ("project/loop", "loop"),
    ] {
        symlink(target, root.path().join(link)).unwrap();
    }
    root
}

fn open(engine: &Engine, folder: &Path) {
    Agent::new(engine, "s").submit(EventKind::Open { context: "{}".into(), cwd: folder.to_str().map(Into::into) });
}

fn allows(engine: &Engine, tool: &str, file: &str, local_files: bool) -> bool {
    let (id, args) = (format!("{tool} {file} {local_files}"), json!({ "file": file }).to_string());
    let event = Event { session: "s".into(), kind: call(&id, tool, &args) };
    let decision = engine.submit_with(&event, Circumstances { local_files, ..Circumstances::default() });
    decision.unwrap().unwrap().verdict == Verdict::Allow
}

#[test]
fn links_are_followed_only_where_the_tool_runs_here() {
    let (root, engine) = (project(), engine(INSIDE, &Store::memory()));
    open(&engine, &root.path().join("alias"));
    let real = root.path().join("project/new");
    for (file, here, elsewhere) in [
        ("new/folder/file", true, true),
        ("file/below", true, true),
        ("sources/a", true, true),
        (&"long ".repeat(100), true, true),
        (real.to_str().unwrap(), true, false),
        ("out/a", false, true),
        ("dangling", false, true),
        ("missing/../out/a", false, true),
        ("out/../a", false, true),
        ("deep/../../a", false, false),
        ("loop", false, true),
    ] {
        assert_eq!([true, false].map(|local| allows(&engine, "write", file, local)), [here, elsewhere], "{file}");
    }
}

#[test]
fn home_is_known_only_here_and_the_sidecars_own_process_never() {
    let policy = r#"policy p node read(file: string) { require public: not path(args.file).glob("~/private/**") }"#;
    let engine = engine(policy, &Store::memory());
    let private = std::env::home_dir().unwrap().join("private/a");
    assert!(allows(&engine, "read", "~/notes", true));
    assert!(allows(&engine, "read", "/dev/stdout", true));
    assert!(!allows(&engine, "read", "~/notes", false));
    assert!(!allows(&engine, "read", private.to_str().unwrap(), true));
    assert!(!allows(&engine, "read", "/proc/self/cwd/a", true));
}

#[test]
fn a_new_version_sees_the_links_that_were_there() {
    on_stores_with_a_ledger(|store| {
        let (root, old) = (project(), engine(INSIDE, store));
        open(&old, &root.path().join("project"));
        assert!(allows(&old, "write", "sources/a", true));
        fs::remove_file(root.path().join("project/sources")).unwrap();

        let rule = "require written: any(path(c.args.file) == path(args.file) for c in started write)";
        let new = engine(&format!("{INSIDE} node run(file: string) {{ {rule} }}"), store);
        assert!(allows(&new, "run", "src/a", true));
        assert!(!allows(&new, "run", "sources/a", true));
    });
}

#[test]
fn a_line_is_paid_for_once_however_many_rules_read_it() {
    let rules: String = (0..200).map(|n| format!("require r{n}: shell(args.command).is_simple\n")).collect();
    let engine = engine(&format!("policy p node bash(command: string) {{ {rules} }}"), &Store::memory());
    let command = format!("echo {}", "a".repeat(50_000));
    assert!(200 * aura_contract::parsed::shell::cost(&command) > aura_contract::limits::MAX_HOST_WORK);
    assert_eq!(Agent::new(&engine, "s").call("1", "bash", &json!({ "command": command }).to_string()), "allow");
}
