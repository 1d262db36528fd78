//! `aura explain`: no code is missing, and each example gives its code until it is corrected.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::rig::has;
use crate::support::{Scratch, repository};

fn explanations() -> Vec<Value> {
    Scratch::new().run(&["explain", "--format", "json"]).exits(0).json()
}

/// `⟨TEXT × N⟩` written out.
fn expanded(text: &str) -> String {
    let Some((before, rest)) = text.split_once('⟨') else { return text.to_owned() };
    let (inside, after) = rest.split_once('⟩').unwrap();
    let (part, times) = inside.rsplit_once(" × ").unwrap();
    format!("{before}{}{}", part.repeat(times.parse().unwrap()), expanded(after))
}

/// The codes that Aura reports on these files.
fn codes(files: &Value) -> BTreeSet<String> {
    let scratch = Scratch::new();
    for file in files.as_array().unwrap() {
        scratch.write(file["name"].as_str().unwrap(), expanded(file["text"].as_str().unwrap()));
    }
    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    if scratch.path("example.jsonl").exists() {
        let decisions = scratch.run(&["replay", "example.aura", "example.jsonl", "--format", "json"]).exits(0).json();
        return decisions.iter().flat_map(|decision| list(&decision["rules"])).map(|rule| text(&rule)).collect();
    }
    let log = scratch.run(&["check", "example.aura", "--format", "sarif"]).json().remove(0);
    let results = list(&log["runs"][0]["results"]);
    results.iter().filter(|result| result["suppressions"].is_null()).map(|result| text(&result["ruleId"])).collect()
}

#[test]
fn each_example_gives_its_code_and_each_correction_none() {
    explanations().par_iter().for_each(|explanation| {
        let code = explanation["code"].as_str().unwrap();
        let (mut given, left) = (codes(&explanation["example"]), codes(&explanation["corrected"]));
        given.retain(|given| code != "too_many_errors" || given == code);
        assert_eq!((Vec::from_iter(given), Vec::from_iter(left)), (vec![code.to_owned()], Vec::new()), "{code}");
    });
}

/// The first literal after each of these openings, in the Rust files under `path`.
fn literals(path: &Path, openings: &[&str]) -> Vec<String> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| literals(&entry.unwrap().path(), openings)).collect();
    }
    let source: String = std::fs::read_to_string(path).unwrap().split_whitespace().collect();
    let after = openings.iter().flat_map(|opening| source.split(opening).skip(1));
    after.filter_map(|rest| Some(rest.strip_prefix('"')?.split_once('"')?.0.to_owned())).collect()
}

#[test]
fn no_code_is_missing() {
    // The grammar and the engine keep no list of theirs, so their sources are read.
    let syntax =
        literals(&repository("grammar/src"), &["SyntaxError::new(", "SyntaxError{code:", "error(", "wrong_start("]);
    let denials = literals(&repository("runtime/contract/src/event.rs"), &[":&str="]);
    assert!(syntax.len() > 20 && denials.len() > 5, "{syntax:?} {denials:?}");
    let compiler = aura_compiler::Code::ALL.iter().map(|code| code.name());
    let checks = aura_ir::Check::ALL.iter().map(|check| check.name());
    let listed = compiler.chain(checks).chain(["violated_property", "unknown_property"]).map(String::from);
    let all: BTreeSet<_> = listed.chain(syntax).chain(denials).collect();
    let explained = explanations().iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect();
    assert_eq!(Vec::from_iter(all.symmetric_difference(&explained)), Vec::<&String>::new());
}

#[test]
fn a_code_is_found_as_it_is_typed_or_copied() {
    let scratch = Scratch::new();
    for typed in ["dead_end", "Dead-End", "error[dead_end]:", "`dead_end`"] {
        has(
            &scratch.run(&["explain", typed]).exits(0).stdout,
            &["dead_end (built-in check)", "Example:", "charge -> end"],
        );
    }
    has(&scratch.run(&["explain", "ded_end"]).exits(2).stderr, &["did you mean `dead_end`?"]);
    has(&scratch.run(&["explain"]).exits(0).stdout, &["Syntax error", "  dead_end "]);
}
