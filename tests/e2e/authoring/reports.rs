//! What Aura says of a policy and of itself: SARIF, `inspect`, completions and man pages.

use super::rig::{has, node, sh, text};
use crate::support::{Scratch, repository};

const FAULTY: &str = r#"policy faulty
node read() { taints untrusted }
@outbound node ping() { waive unguarded_sink "It takes nothing." }
@irreversible node wipe()
node pay(amount: number) { require a: args.amount < 5  require b: args.amount < 9 }
prove small at pay: args.amount < 1"#;

#[test]
fn sarif_fits_its_schema() {
    let scratch = Scratch::with(&[
        ("a ü#[1].aura", FAULTY),
        ("broken.aura", "policy b\nconst A = 1\nconst A = 2;"),
        ("clean.aura", "policy clean"),
        ("empty.aura", ""),
    ]);
    let absolute = scratch.path("broken.aura").display().to_string();
    let files = ["a ü#[1].aura", &absolute, "clean.aura", "empty.aura", "missing.aura"];
    let run = scratch.run(&[&["check", "--format", "sarif"], &files[..]].concat()).exits(2);
    has(&run.stdout, &["codeFlows", "suppressions", "relatedLocations", "toolExecutionNotifications"]);
    let log = run.json().remove(0);
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.len() > 4 && rules.iter().all(|rule| rule["shortDescription"]["text"].is_string()), "{rules:?}");

    let validate = |log: &str| node(&scratch, "tests/authoring/sarif.js", scratch.write("log", log).to_str().unwrap());
    validate(&run.stdout).exits(0);
    validate(&scratch.run(&["check", "--format", "sarif", "clean.aura"]).stdout).exits(0);
    validate(&run.stdout.replace("\"warning\"", "\"grave\"")).exits(1);
}

#[test]
fn a_name_is_no_link_or_placeholder_in_sarif() {
    let scratch = Scratch::with(&[("p.aura", &FAULTY.replace("wipe", "`[a](b){0}`"))]);
    let log = scratch.run(&["check", "--format", "sarif", "p.aura"]).exits(1).stdout;
    assert!(log.contains("[a] (b){{0}}") && !log.contains("]("), "{log}");
}

#[test]
fn inspect_shows_the_workflow_probes_rewrites_and_calibrations() {
    let policy = r#"policy p
calibration gate = "gate.json"
probe score(id: string) -> number
state { notes: [string] merged by append }
node a, b { writes notes  attests pure  retries 2 }
node c { attests pure }
node d { attests pure }
node get(id: string) -> { ssn: string } {
  ask unsure: not gate.accepts(score(args.id))
  drops result.ssn
  masks secrets
}
workflow except get at most 9 steps {
  fork start -> a, b
  join a, b -> c
  c -> each d at most 5 times
  d -> end
}"#;
    let scratch =
        Scratch::with(&[("p.aura", policy), ("gate.json", r#"{"format":1,"method":"risk","threshold":0.8}"#)]);
    let parts = [
        "probe score(id: string) -> number",
        "calibration gate accepts scores from 0.8",
        "  drops result.ssn\n  masks secrets",
        "workflow at most 9 steps\n  fork ",
        "  join a, b -> c\n  c -> each d at most 5 times",
        "  a retries 2",
    ];
    has(&scratch.run(&["inspect", "p.aura"]).exits(0).stdout, &parts);
}

#[test]
fn every_command_has_a_man_page_a_completion_and_a_row_in_the_manual() {
    let (scratch, manual) = (Scratch::new(), std::fs::read_to_string(repository("docs/commands.md")).unwrap());
    scratch.run(&["man", "man1"]).exits(0);
    let complete = "aura completions bash > script; bash -c '. ./script; COMP_WORDS=(aura \"\"); COMP_CWORD=1; _aura aura \"\" aura; echo ${COMPREPLY[@]}'";
    let completed = sh(&scratch, complete);
    let commands: Vec<_> = completed.split(' ').filter(|word| !word.starts_with('-') && *word != "help").collect();
    assert!(commands.contains(&"init") && commands.contains(&"proxy"), "{completed}");
    for command in commands {
        has(&text(&scratch, &format!("man1/aura-{command}.1")), &["SYNOPSIS"]);
        has(&manual, &[&format!("`aura {command}")]);
    }
    assert!(scratch.path("man1/aura-sidecar-proxy.1").exists() && !scratch.path("man1/aura-sidecar-check.1").exists());
}
