//! `aura calibrate`, and a policy that imports its output.

use serde_json::{Value, json};

use crate::proxy::rig::assert_has;
use crate::support::{Scratch, repository};

const POLICY: &str = r#"policy gated
calibration gate = "gate.json"
probe score() -> number
node act() { ask unsure: not gate.accepts(score()) }
"#;

#[test]
fn a_policy_asks_below_the_threshold_and_always_without_one() {
    let rows = format!("Score;Correct\n0,4;FALSE\n0,8;TRUE\n{}", "0,9;TRUE\n".repeat(17));
    let scratch = Scratch::with(&[("p.aura", POLICY), ("rows.csv", &rows)]);
    let call = |score| json!({"type": "call", "id": format!("{score}"), "tool": "act", "probes": [{"probe": "score", "answer": score}]});
    scratch.write("t.jsonl", format!("{}\n{}\n", call(0.79), call(0.8)));
    for (epsilon, threshold, verdicts) in [("5%", json!(0.8), ["ask", "allow"]), ("0.04", Value::Null, ["ask", "ask"])]
    {
        let report =
            scratch.run(&["calibrate", "rows.csv", "--epsilon", epsilon, "--format", "json", "-o", "gate.json"]);
        assert_eq!(report.exits(0).json()[0]["threshold"], threshold);
        let decisions = scratch.run(&["replay", "p.aura", "t.jsonl", "--format", "json"]).exits(0).json();
        assert_eq!(decisions.iter().map(|decision| decision["verdict"].clone()).collect::<Vec<_>>(), verdicts);
    }
}

#[test]
fn the_example_and_the_manual_show_what_the_command_gives() {
    let (scratch, rows) = (Scratch::new(), repository("policies/extraction/reviewed.csv"));
    let report =
        scratch.run(&["calibrate", rows.to_str().unwrap(), "--epsilon", "0.02", "-o", "gate.json", "--plot", "a.svg"]);
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    assert_eq!(scratch.read("gate.json"), read("policies/extraction/gate.calibration.json").as_bytes());
    assert_has(&read("docs/calibration.md"), &report.exits(0).stdout);
    assert_has(&String::from_utf8(scratch.read("a.svg")).unwrap(), "share that asks");
}

#[test]
fn a_mistake_writes_nothing() {
    let scratch = Scratch::with(&[("rows.csv", "score,correct\n1,maybe\n"), ("gate.json", "old")]);
    for (options, cause) in [
        (&["--epsilon", "0.1", "-o", "gate.json"][..], "line 2"),
        (&["--epsilon", "0.1", "-o", "./rows.csv"], "must be different files"),
        (&["--epsilon", "5"], "above 0 and below 1"),
        (&["--epsilon", "0.1", "--bound", "wrong-given-act"], "need `--method ltt`"),
    ] {
        assert_has(&scratch.run(&[&["calibrate", "rows.csv"], options].concat()).exits(2).stderr, cause);
    }
    assert_eq!(scratch.read("gate.json"), b"old");
}
