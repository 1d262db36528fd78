//! Workflows whose rules call probes, and traces for them. Their edges are drawn freely, so the checks would find fault
//! with most.

use aura_contract::probe::Answer;
use aura_contract::trace::Step;
use aura_contract::{Event, EventKind};

use crate::dice::Dice;
use crate::policy::block;

const STEPS: [&str; 4] = ["a", "b", "c", "d"];
const RULES: [&str; 4] = [
    "require known: level(args.n) > 0",
    "ask low: args.n > 0 and level(args.n) + level(0) < 3",
    "ensure sound: level(result.n ?? 0) > 0",
    "require paced: count(running *) < 3",
];

/// The source of the workflow with that seed.
pub fn policy(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let mut text = "policy generated\nprobe level(n: int) -> int\nstate { input n: int }\n".to_owned();
    for step in STEPS {
        let mut clauses = vec!["reads n", dice.maybe(50, "writes n"), dice.maybe(30, "retries 1")];
        clauses.extend(
            dice.some(&RULES, 15)
                .into_iter()
                .filter(|rule| !clauses[1].is_empty() || !rule.contains("result"))
                .collect::<Vec<_>>(),
        );
        text += &format!("node {step} {}", block(&clauses.into_iter().map(String::from).collect::<Vec<_>>()));
    }
    let mut edges = vec!["start -> a".to_owned()];
    edges.extend((0..6 + dice.below(8)).map(|_| edge(dice)));
    format!("{text}workflow{} {}", dice.maybe(30, " at most 4 steps"), block(&edges))
}

fn edge(dice: &mut Dice) -> String {
    let (source, other) = (dice.pick(&STEPS), dice.pick(&STEPS));
    let (sources, outcome) = match dice.below(10) {
        0 => (format!("join {source}, {other}"), ""),
        1 | 2 => (format!("fork {source}"), dice.maybe(20, " on failure")),
        3 => (format!("fork side: {source}"), ""),
        _ => (source.to_owned(), dice.maybe(20, " on failure")),
    };
    let target =
        if dice.percent(20) { "end".to_owned() } else { dice.maybe(15, "each ").to_owned() + dice.pick(&STEPS) };
    format!("{sources} -> {target}{outcome}{}{}", dice.maybe(30, " at most 2 times"), dice.maybe(25, " if state.n > 0"))
}

/// A trace for any of those workflows. Every step has a time, and none an expectation.
pub fn trace(seed: u64, length: usize) -> Vec<Step<'static>> {
    let dice = &mut Dice::new(!seed);
    let mut unanswered = Vec::new();
    let mut step = |number: usize| {
        let n = format!(r#"{{"n":{}}}"#, dice.below(3));
        let kind = match dice.below(20) {
            0 | 1 => EventKind::End,
            2 => EventKind::User { text: "Again.".into() },
            roll @ 3..=11 if !unanswered.is_empty() => {
                let id = unanswered.swap_remove(dice.below(unanswered.len()));
                match roll {
                    3 => EventKind::Cancel { id },
                    _ => EventKind::Result { id, value: n.into(), error: roll == 4 },
                }
            }
            _ => {
                unanswered.push(number.to_string().into());
                EventKind::Call {
                    id: number.to_string().into(),
                    tool: dice.pick(&STEPS).into(),
                    args: n.into(),
                    cwd: None,
                }
            }
        };
        let answer = |args: Option<&str>, answer: &str| Answer {
            probe: "level".into(),
            args: args.map(String::from),
            answer: Some(answer.to_owned()),
            error: None,
        };
        let probes = dice.some(&[answer(Some(r#"{"n":0}"#), "0"), answer(Some(r#"{ "n": 1.0 }"#), "[]")], 20);
        let probes = probes.into_iter().chain(dice.percent(90).then(|| answer(None, "2"))).collect();
        let event = Some(Event { session: "s".into(), kind });
        Step { at: Some(0.into()), event, approved: dice.percent(80), probes, expect: None }
    };
    (0..length).map(&mut step).collect()
}
