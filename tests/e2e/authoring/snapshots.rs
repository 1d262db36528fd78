//! `aura snapshot` and `aura history`, and reading a policy as it was.

use aura_driver::revision::compiled_at;
use serde_json::Value;

use super::rig::{capped, commit, has, sh, text};
use crate::support::Scratch;

const LOG: &str = ".aura/snapshots/log.jsonl";

fn keep(scratch: &Scratch, cap: u32, options: &[&str]) -> String {
    scratch.write("p.aura", capped("p", cap));
    scratch.run(&[&["snapshot"], options].concat()).exits(0).stdout.trim().to_owned()
}

fn column(versions: &[Value], key: &str) -> Value {
    versions.iter().map(|version| version[key].clone()).collect()
}

/// The text of the last file that the policy read at that reference.
fn source_at(scratch: &Scratch, file: &str, reference: &str) -> anyhow::Result<Option<String>> {
    let outcome = aura_driver::with_deep_stack(|| compiled_at(&scratch.path(file), reference))?;
    Ok(outcome.map(|outcome| outcome.sources.iter().last().unwrap().text.clone()))
}

#[test]
fn history_relates_each_version_to_the_one_before() {
    let scratch = Scratch::new();
    let first = keep(&scratch, 100, &["--name", "v1"]);
    assert_eq!(keep(&scratch, 100, &[]), first);
    let second = keep(&scratch, 50, &[]);
    assert_eq!(keep(&scratch, 100, &[]), first);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    assert_eq!(scratch.read("p.wasm"), scratch.read(&format!(".aura/snapshots/{first}.wasm")));
    assert_eq!(aura_engine::Contract::load(&scratch.read("p.wasm")).unwrap().digest(), first);
    assert_eq!(scratch.run(&["history", "p.wasm"]).exits(0).stdout, scratch.run(&["history"]).exits(0).stdout);

    scratch.write("p.aura", capped("renamed", 100));
    let versions = scratch.run(&["history", "--format", "json"]).exits(0).json();
    assert_eq!(column(&versions, "digest"), serde_json::json!([first, second, first, null]));
    assert_eq!(column(&versions, "relation"), serde_json::json!([null, "narrower", "wider", "equivalent"]));
    has(&scratch.run(&["history"]).exits(0).stdout, &["first  (v1)", "working copy", "changes that need review"]);
}

#[test]
fn only_what_builds_is_kept_and_a_name_is_given_once() {
    let scratch = Scratch::with(&[("p.aura", &(capped("p", 100) + "prove tiny at pay: args.amount < 1"))]);
    scratch.run(&["snapshot"]).exits(1);
    has(&scratch.run(&["history"]).exits(2).stderr, &["has no snapshot"]);
    keep(&scratch, 100, &["--name", "v1"]);
    scratch.write("p.aura", capped("p", 5));
    has(&scratch.run(&["snapshot", "--name", "v1"]).exits(2).stderr, &["already the name"]);

    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    let mut forged = scratch.read("p.wasm");
    let at = forged.windows(6).rposition(|bytes| bytes == b"<= 5 }").unwrap();
    forged[at + 3] = b'1';
    scratch.write("forged.wasm", forged);
    has(&scratch.run(&["snapshot", "forged.wasm"]).exits(2).stderr, &["do not reproduce"]);
    scratch.run(&["snapshot", "p.wasm"]).exits(0);
    assert_eq!(text(&scratch, LOG).lines().count(), 2);
}

#[test]
fn snapshots_that_are_taken_together_are_all_listed() {
    let scratch = Scratch::new();
    (0..6).for_each(|at| _ = scratch.write(&format!("p{at}.aura"), capped("p", at)));
    sh(&scratch, "for policy in p*.aura; do aura snapshot $policy & done; wait");
    assert_eq!(text(&scratch, LOG).lines().count(), 6);
}

#[test]
fn a_newer_or_damaged_shelf_is_refused() {
    let scratch = Scratch::new();
    let digest = keep(&scratch, 100, &[]);
    let other = keep(&scratch, 50, &[]);
    let log = text(&scratch, LOG);
    for (damaged, cause) in
        [(log.replace("\"format\":1", "\"format\":2"), "format 2"), (log.replace(&digest, "../x"), "no digest")]
    {
        scratch.write(LOG, &damaged);
        has(&scratch.run(&["history"]).exits(2).stderr, &[cause]);
        scratch.run(&["snapshot"]).exits(2);
        assert_eq!(text(&scratch, LOG), damaged);
    }
    scratch.write(LOG, format!("\u{feff}{}", log.replace('\n', "\r\n\r\n")));
    scratch.run(&["history"]).exits(0);
    sh(&scratch, &format!("cd .aura/snapshots; cp {other}.wasm {digest}.wasm"));
    has(&scratch.run(&["history"]).exits(2).transcript(), &["changed since it was kept", "unknown"]);
    assert!(source_at(&scratch, "p.aura", &digest).is_err());
}

#[test]
fn a_policy_is_read_with_the_imports_that_it_had() {
    let root = "policy p\nimport \"../link.aura\"";
    let scratch = Scratch::with(&[("team/p.aura", root), ("cap.aura", "const CAP = 1")]);
    sh(&scratch, "ln -s cap.aura link.aura");
    let first = commit(&scratch);
    scratch.write("cap.aura", "const CAP = 2");
    let digest = scratch.run(&["snapshot", "team/p.aura", "--name", "main"]).exits(0).stdout;
    let at = |reference: &str| source_at(&scratch, "team/p.aura", reference).unwrap();
    assert!(source_at(&scratch, "team/p.aura", "main").unwrap_err().to_string().contains("a snapshot and a commit"));
    for reference in ["snapshot:main", &digest[..8]] {
        assert_eq!(at(reference).unwrap(), "const CAP = 2");
    }
    sh(&scratch, "rm -r team");
    for reference in ["HEAD", "git:main", &first, ":/change"] {
        assert_eq!(at(reference).unwrap(), "const CAP = 1", "{reference}");
    }
    for reference in
        ["", "nothing", "--all", "--output=x", "^HEAD", "HEAD..HEAD", "HEAD:cap.aura", "HEAD@{9}", "HEAD\nHEAD"]
    {
        assert_eq!(at(reference), None, "{reference}");
    }
    assert_eq!(source_at(&scratch, "other.aura", "HEAD").unwrap(), None);
}
