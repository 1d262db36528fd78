//! No output takes the place of what a person wrote.

use std::os::unix::fs::MetadataExt;

use super::rig::{capped, finish, has, sh, text};
use crate::support::Scratch;

const TEST: &str = r#"{"type":"call","id":"1","tool":"pay","args":{"amount":2},"expect":"allow"}"#;

#[test]
fn a_product_replaces_no_source_even_through_a_link() {
    let other = capped("other", 1);
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5)), ("p.jsonl", TEST), ("other.aura", &other)]);
    sh(&scratch, "for link in a.svg a.xml a.wasm; do ln -s other.aura $link; done; echo mine | tee README.md > store");
    scratch.write("tools.json", r#"{"tools":[]}"#);
    scratch.write("rows.csv", "score,correct\n1,true\n");
    for [option, output] in [["-o", "other.aura"], ["-o", "tools.json"], ["--plot", "README.md"], ["--plot", "a.svg"]] {
        let run = scratch.run(&["calibrate", "rows.csv", "--epsilon", "0.5", option, output]);
        has(&run.exits(2).stderr, &["would replace"]);
    }
    for [command, option, output] in [
        ["build", "-o", "other.aura"],
        ["build", "-o", "p.jsonl"],
        ["build", "-o", "a.wasm"],
        ["build", "-o", "README.md"],
        ["build", "-o", "store"],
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
fn a_product_replaces_its_own_kind_under_any_name_and_no_link() {
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5)), ("contract", "")]);
    for _ in 0..2 {
        scratch.run(&["build", "p.aura", "-o", "contract"]).exits(0);
        scratch.run(&["graph", "p.aura", "--format", "mermaid", "-o", "drawing.txt"]).exits(0);
    }
    sh(&scratch, "ln -s unmounted/p.wasm p.wasm");
    has(&scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(2).stderr, &["leads nowhere"]);
}

#[test]
fn a_saved_story_is_the_users_once_it_is_edited_or_renamed() {
    let policy = capped("p", 5) + "prove tiny at pay: args.amount < 1";
    let scratch = Scratch::with(&[("p.aura", &policy), ("q.aura", &policy.replace("tiny", "kept"))]);
    let check = |policy| scratch.run(&["check", policy, "--traces", "out"]);
    check("p.aura").exits(1);
    let saved = text(&scratch, "out/tiny.jsonl");
    scratch.write("out/kept.jsonl", &saved);
    has(&check("q.aura").exits(2).stderr, &["is not replaced"]);
    // This line is laid out as those of a story or of a ledger's export are.
    let line = "{\"session\":\"default\",\"type\":\"end\",\"expect\":\"allow\"}\n";
    for own in [line.to_owned(), saved + line] {
        scratch.write("out/tiny.jsonl", &own);
        has(&check("p.aura").exits(2).stderr, &["is not replaced"]);
        assert_eq!(text(&scratch, "out/tiny.jsonl"), own);
    }
}

#[test]
fn a_story_without_a_digest_makes_way_and_is_not_lost() {
    let scratch = Scratch::with(&[("p.aura", &(capped("p", 5) + "prove tiny at pay: args.amount < 1"))]);
    let check = || scratch.run(&["check", "p.aura", "--traces", "out"]).exits(1);
    let bare = "{\"session\":\"s1\",\"type\":\"end\",\"expect\":\"allow\"}\n";
    scratch.write("out/tiny.jsonl", bare);
    has(&check().stderr, &["is kept as `out/tiny.jsonl.old`"]);
    assert_eq!(text(&scratch, "out/tiny.jsonl.old"), bare);
    let saved = text(&scratch, "out/tiny.jsonl");
    for harmless in [String::new(), saved.replace('\n', "\r\n")] {
        scratch.write("out/tiny.jsonl", harmless);
        assert_eq!((check().stderr, text(&scratch, "out/tiny.jsonl")), (String::new(), saved.clone()));
    }
}

#[test]
fn an_open_stream_is_written_to_and_not_replaced() {
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5))]);
    let drawing = sh(&scratch, "aura graph p.aura");
    for output in ["-", "/dev/stdout", "/dev/fd/1"] {
        let line = format!("echo a > log; (aura graph p.aura --format mermaid -o {output}; echo z) >> log; cat log");
        assert_eq!(sh(&scratch, &line), format!("a\n{drawing}\nz"));
    }
}

#[test]
fn a_damaged_product_is_replaced() {
    let scratch = Scratch::with(&[("rows.csv", "score,correct\n1,true\n"), ("g.calibration.json", "{\"form")]);
    scratch.run(&["calibrate", "rows.csv", "--epsilon", "0.5", "-o", "g.calibration.json"]).exits(0);
}

#[test]
fn output_that_is_lost_is_no_success() {
    let scratch = Scratch::with(&[("p.aura", &capped("p", 5)), ("p.jsonl", TEST), ("rows.csv", "score,correct\n1,1")]);
    scratch.write("log.json", r#"{"role":"user","content":"a"}"#);
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    for line in [
        "check p.aura",
        "test",
        "replay p.aura p.jsonl",
        "graph",
        "import trace log.json",
        "calibrate rows.csv --epsilon 0.5",
    ] {
        let run = finish(scratch.command().args(line.split(' ')).stdout(closed.try_clone().unwrap()));
        assert_eq!(run.exits(2).stderr, "", "{line}");
    }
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
