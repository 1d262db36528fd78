//! No output takes the place of what a person wrote.

use std::os::unix::fs::MetadataExt;

use super::rig::{capped, has, sh, text};
use crate::support::Scratch;

const TEST: &str = r#"{"type":"call","id":"1","tool":"pay","args":{"amount":2},"expect":"allow"}"#;

#[test]
fn a_product_replaces_no_source_even_through_a_link() {
    let other = capped("other", 1);
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5)), ("p.jsonl", TEST), ("other.aura", &other)]);
    sh(&scratch, "for link in a.svg a.xml a.wasm; do ln -s other.aura $link; done");
    for [command, option, output] in [
        ["build", "-o", "other.aura"],
        ["build", "-o", "p.jsonl"],
        ["build", "-o", "a.wasm"],
        ["graph", "-o", "a.svg"],
        ["test", "--junit", "a.xml"],
    ] {
        has(&scratch.run(&[command, "p.aura", option, output]).exits(2).stderr, &["would replace"]);
    }
    let digest = scratch.run(&["snapshot", "p.aura"]).exits(0).stdout;
    sh(&scratch, &format!("ln -sf ../../other.aura .aura/snapshots/{}.wasm", digest.trim()));
    has(&scratch.run(&["snapshot", "p.aura"]).exits(2).stderr, &["is a link"]);
    assert_eq!([text(&scratch, "other.aura"), text(&scratch, "p.jsonl")], [other.as_str(), TEST]);
}

#[test]
fn a_counterexample_replaces_an_earlier_one_and_no_test() {
    let policy = capped("p", 5) + "prove tiny at pay: args.amount < 1";
    let scratch = Scratch::with(&[("p.aura", &policy), ("tiny.jsonl", TEST), ("widened.jsonl", TEST)]);
    (0..2).for_each(|_| _ = scratch.run(&["check", "p.aura", "--traces", "out"]).exits(1));
    has(&scratch.run(&["check", "p.aura", "--traces", "."]).exits(2).stderr, &["is not replaced"]);
    scratch.run(&["diff", "p.aura", "p.aura", "--traces", "."]).exits(0);
    assert_eq!([text(&scratch, "tiny.jsonl"), text(&scratch, "widened.jsonl")], [TEST, TEST]);
}

#[test]
fn a_replaced_file_keeps_its_owner_and_a_read_only_one_stays() {
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5)), ("p.wasm", "old")]);
    // Only root can give the file away.
    sh(&scratch, "chmod 640 p.wasm; chown 1:1 p.wasm || true");
    let access = || scratch.path("p.wasm").metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = access();
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    assert_eq!(access(), before);
    sh(&scratch, "chmod 440 p.wasm");
    has(&scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(2).stderr, &["read-only"]);
}
