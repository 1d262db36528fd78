//! Model-labelled goals. A set's first line is its policy, and each other line a label and a goal.

#![cfg(test)]

use std::path::Path;

use aura_driver::outcome::Outcome;
use aura_goals::{GoalReport, Judge, Verdict};

#[derive(Default)]
struct Tally {
    true_goals: usize,
    false_goals: usize,
    missed: Vec<String>,
    wrongly_proved: Vec<String>,
}

fn describe(report: &GoalReport) -> String {
    let claims = report.claims.iter().map(|claim| {
        let readings = claim.readings.iter().map(|it| format!("\n      {} {}", it.status.name(), it.property));
        format!("\n    {}: {}{}", claim.text, claim.refusal.as_deref().unwrap_or_default(), String::from_iter(readings))
    });
    format!("{}{}", report.goal, String::from_iter(claims))
}

fn tally(folder: &str) -> Tally {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut tally = Tally::default();
    let sets = aura_driver::files::entries(&root.join("tests").join(folder)).unwrap();
    for set in sets.iter().filter(|path| aura_driver::files::has_extension(path, "goals")) {
        let text = std::fs::read_to_string(set).unwrap();
        let (policy, goals) = text.split_once('\n').unwrap();
        let home = if policy.starts_with("policies/") { root.join("../..") } else { root.join("tests/policies") };
        let outcome = Outcome::compiled(&home.join(policy)).unwrap();
        let judge = Judge::new(&outcome).unwrap_or_else(|| panic!("{:?}", outcome.diagnostics));
        for (label, goal) in goals.lines().map(|line| line.split_once(' ').unwrap()) {
            let (is_true, report) = (label.parse().unwrap(), judge.decide(goal.trim()).unwrap());
            println!("{label} {} {}", report.verdict().name(), describe(&report));
            *(if is_true { &mut tally.true_goals } else { &mut tally.false_goals }) += 1;
            match (is_true, report.verdict() == Verdict::Proved) {
                (true, false) => tally.missed.push(describe(&report)),
                (false, true) => tally.wrongly_proved.push(describe(&report)),
                _ => {}
            }
        }
    }
    tally
}

fn assert_set(folder: &str, most_missed: usize) {
    let Tally { true_goals, false_goals, missed, wrongly_proved } =
        aura_driver::with_deep_stack(|| Ok(tally(folder))).unwrap();
    println!(
        "{} of {true_goals} true goals proved, {} of {false_goals} false ones",
        true_goals - missed.len(),
        wrongly_proved.len()
    );
    assert!(true_goals >= 40 && false_goals >= 40);
    assert!(wrongly_proved.is_empty(), "false goals are proved:\n{}", wrongly_proved.join("\n"));
    assert!(missed.len() <= most_missed, "true goals are not proved:\n{}", missed.join("\n"));
}

#[test]
fn true_goals_are_proved_and_false_ones_are_not() {
    assert_set("quick", 4);
}

#[test]
fn so_it_is_where_counterexamples_take_longer() {
    assert_set("slow", 4);
}

#[test]
fn a_goal_with_too_many_joints_or_senses_is_refused_whole() {
    for (policy, goal) in [
        ("lab", format!("discards need approval,{} wait", " and".repeat(60))),
        ("clinic", format!("having{} the literature the agent needs approval to literature", " searched".repeat(14))),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/policies/{policy}.aura"));
        let decide = || Judge::new(&Outcome::compiled(&path)?).unwrap().decide(&goal);
        let report = aura_driver::with_deep_stack(decide).unwrap();
        assert_eq!(report.verdict(), Verdict::Unresolvable);
        assert!(report.claims[0].refusal.as_ref().unwrap().contains("too many ways"));
    }
}
