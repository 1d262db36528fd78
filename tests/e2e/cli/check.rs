//! `aura check`.

use insta::assert_snapshot;
use serde_json::json;

use super::{REFUNDS, UNKNOWN};
use crate::support::Scratch;

const MISSPELT: &str = "policy p\nnode pay(amount: int) {\n  require small: args.amont < 5\n}\n";
const VIOLATED: &str = "policy p\nnode pay(amount: int) {\n  require one: args.amount == 1\n}\n\
    prove single: always count(started pay) <= 1\nprove paid at pay: args.amount > 0\n";
const WARNED: &str = "policy p\nnode a()\nflow { start -> a  a -> a }\n";

#[test]
fn errors_show_their_places_across_files() {
    let scratch = Scratch::with(&[
        ("policies/p.aura", &format!("{MISSPELT}import \"more/lib.aura\"\nconst LIMIT = 1\n")),
        ("policies/more/lib.aura", "// Shared.\n\n\tconst LIMIT = 2\n"),
    ]);
    assert_snapshot!(scratch.run(&["check", "policies/p.aura"]).exits(1).transcript());
}

#[test]
fn a_schema_that_cannot_be_enforced_matters_only_if_it_is_taken() {
    let tools = "[{\"name\":\"good\"},\n {\"name\":\"bad\",\"inputSchema\":{\"$ref\":\"other.json\"}}]";
    let scratch = Scratch::with(&[
        ("tools.json", tools),
        ("good.aura", "policy p\nimport \"tools.json\"\nnode good\n"),
        ("bad.aura", "policy p\nimport \"tools.json\"\nnode bad\n"),
    ]);
    assert_snapshot!(scratch.run(&["check", "good.aura", "bad.aura"]).exits(1).transcript());
}

#[test]
fn a_counterexample_is_a_story_and_a_trace() {
    let scratch = Scratch::with(&[("p.aura", VIOLATED), ("rules.aura", VIOLATED.split("prove").next().unwrap())]);
    assert_snapshot!(scratch.run(&["check", "p.aura", "--traces", "out"]).exits(1).transcript());
    let decisions = scratch.run(&["replay", "rules.aura", "out/single.jsonl", "--format", "json"]).exits(0).json();
    assert_eq!(decisions.iter().filter(|line| line["type"] == "call" && line["verdict"] == "allow").count(), 2);
}

#[test]
fn paths_and_waivers_are_shown() {
    let policy = "policy p\nnode search()\n@billable node book() { waive repeatable_effect \"Bookings are free.\" }\n\
        flow {\n  start -> search\n  search -> book\n  book -> search, end\n}\nprove ends: terminates\n";
    assert_snapshot!(Scratch::with(&[("p.aura", policy)]).run(&["check", "p.aura"]).exits(1).transcript());
}

#[test]
fn the_status_is_that_of_the_worst_file() {
    let files = [("ok.aura", REFUNDS), ("warned.aura", WARNED), ("unknown.aura", UNKNOWN), ("bad.aura", MISSPELT)];
    let scratch = Scratch::with(&files);
    scratch.run(&["check", "ok.aura", "warned.aura"]).exits(0);
    scratch.run(&["check", "--strict", "warned.aura"]).exits(1);
    assert!(scratch.run(&["check", "ok.aura", "unknown.aura"]).exits(2).stdout.contains("unknown stable: "));
    scratch.run(&["check", "unknown.aura", "bad.aura"]).exits(1);
    let run = scratch.run(&["check", "gone.aura", "bad.aura", "--format", "json"]).exits(2);
    assert!(run.stderr.starts_with("error: cannot read `gone.aura`: "));
    let reports = run.json();
    let found = &reports[1]["diagnostics"][0];
    assert_eq!(json!([reports[0]["file"], found["file"], found["line"]]), json!(["gone.aura", "bad.aura", 3]));
}

#[test]
fn sarif_has_a_result_for_each_fault() {
    let scratch = Scratch::with(&[("a b.aura", MISSPELT), ("p.aura", VIOLATED)]);
    let log = scratch.run(&["check", "a b.aura", "p.aura", "--format", "sarif"]).exits(1).json().remove(0);
    let results = log["runs"][0]["results"].as_array().unwrap();
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(json!([place["artifactLocation"]["uri"], place["region"]["startLine"]]), json!(["a%20b.aura", 3]));
    assert_eq!((results.len(), &results[1]["ruleId"]), (2, &json!("violated_property")));
    assert!(results[1]["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len() >= 2);
}

#[test]
fn traces_stay_in_their_folder_and_apart() {
    let policy = "policy p\nnode a()\nprove `../up`: reachable a\nprove same: reachable a\nprove SAME: reachable a\n";
    let scratch = Scratch::with(&[("p.aura", policy)]);
    scratch.run(&["check", "p.aura", "--traces", "out"]).exits(0);
    let mut names: Vec<_> = scratch.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["..%2Fup.jsonl", "SAME~2.jsonl", "same.jsonl"]);
}

#[test]
fn a_huge_line_is_cut_and_keeps_its_column() {
    let padding = "é".repeat(500_000);
    let policy = format!("policy p const A = \"{padding}\" const B = missing // {padding}");
    let run = Scratch::with(&[("p.aura", &policy)]).run(&["check", "p.aura"]).exits(1);
    assert!(run.stdout.len() < 2000 && run.stdout.contains("p.aura:1:500033 "), "{}", run.stdout);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let policy = "policy p\nconst A = `x\u{202e}y` // \u{1b}[2J \u{9b} \u{c}\nimport \"\\u001b[2J\\u009b.aura\"\n";
    let scratch = Scratch::with(&[("\u{1b}p.aura", policy)]);
    for format in ["text", "json", "sarif"] {
        let transcript = scratch.run(&["check", "\u{1b}p.aura", "--format", format]).exits(1).transcript();
        assert!(!transcript.contains(['\u{1b}', '\u{9b}', '\u{c}', '\u{202e}']), "{transcript:?}");
    }
}

#[test]
fn an_empty_or_misencoded_file_names_the_cause() {
    let scratch = Scratch::with(&[("empty.aura", "")]);
    scratch.write("latin.aura", b"policy p\n// caf\xe9\n");
    assert_snapshot!(scratch.run(&["check", "empty.aura", "latin.aura"]).exits(2).transcript());
}

#[test]
fn one_policy_gets_the_same_report_every_time() {
    let policy = "policy p node a() node b(n: int) { require x: succeeded a and args.n > 0 }
        prove few: always count(started b) <= 25
        prove small: always sum(c.args.n for c in succeeded b) <= 40";
    let scratch = Scratch::with(&[("p.aura", policy)]);
    let reports: Vec<_> = (0..4).map(|_| scratch.run(&["check", "p.aura"]).exits(1).stdout).collect();
    assert!(reports.iter().all(|report| *report == reports[0]), "{reports:#?}");
}
