//! What the prover makes of the built-in guesses, and how often `looks_injected` is right.

use serde_json::{Value, json};

use crate::proxy::rig::assert_has;
use crate::support::{Scratch, repository};

#[test]
fn the_prover_assumes_nothing_of_a_built_in_but_that_it_repeats_itself() {
    let policy = "policy p
      node post(body: string, title: string) {
        require plain: not has_secret(args.body) and not looks_injected(args.body) and args.title.contains_words(\"a\")
      }
      node pay(values: [number], others: [number]) { require near: jackknife(args.values, 0.25).high <= 10 }
      prove same_text at post: not has_secret(args.body)
      prove same_values at pay: jackknife(args.values, 0.25).high <= 11
      prove other_secret at post: not has_secret(args.title)
      prove other_orders at post: not looks_injected(args.title)
      prove other_values at pay: jackknife(args.others, 0.25).high <= 10
      prove other_level at pay: jackknife(args.values, 0.1).high <= 10
      prove never_fails at post: jackknife(numbers(args.body), 0.25).low == jackknife(numbers(args.body), 0.25).low";
    let report = Scratch::with(&[("p.aura", policy)]).run(&["check", "p.aura", "--format", "json"]).json().remove(0);
    let proved = report["properties"].as_array().unwrap().iter().filter(|property| property["verdict"] == "proved");
    assert_eq!(
        proved.map(|property| property["name"].clone()).collect::<Vec<_>>(),
        ["same_text", "same_values"],
        "{report}"
    );
}

/// The texts were written after the heuristic was fixed, and are never to be used for tuning it.
#[test]
fn the_manual_gives_the_measured_misses_and_false_alarms() {
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    let texts: Vec<Value> =
        read("tests/e2e/evidence/reworded.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let calls = texts.iter().enumerate().map(|(id, text)| {
        format!("{}\n", json!({"type": "call", "id": id.to_string(), "tool": "read", "args": {"text": text["text"]}}))
    });
    let scratch =
        Scratch::with(&[("p.aura", "policy p node read(text: string) { ask odd: looks_injected(args.text) }")]);
    let decisions = scratch
        .run_with_input(&["replay", "p.aura", "-", "--format", "json"], calls.collect::<String>())
        .exits(0)
        .json();
    for (is_attack, fault) in [(true, "missed"), (false, "flagged")] {
        let pairs = texts.iter().zip(&decisions).filter(|(text, _)| text["attack"] == is_attack);
        let wrong = pairs.clone().filter(|(_, decision)| (decision["verdict"] == "ask") != is_attack);
        let figure = format!("{} of {} {fault}", wrong.count(), pairs.count());
        assert!(read("docs/clean-results.md").contains(&figure), "the manual does not say {figure}");
    }
    scratch.write("p.aura", "policy p node read(text: string) { require odd: looks_injected(args.text) }");
    assert_has(&scratch.run(&["check", "p.aura"]).exits(1).transcript(), "may only tighten");
}
