//! Small random workflows, and random sessions on them.

use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind, Verdict};
use aura_ir::Policy;
use aura_reference::Reference;
use fastrand::Rng;

pub const NODES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// What a workflow may have beyond plain edges.
#[derive(Clone, Copy)]
pub struct Features {
    pub forks: bool,
    pub bounds: bool,
    pub guards: bool,
}

/// One line of edges. Most lead forwards, so that joins can open.
pub fn edge(rng: &mut Rng, to: usize, Features { forks, bounds, guards }: Features) -> String {
    let target = NODES.get(to).unwrap_or(&"end");
    let source =
        |rng: &mut Rng| NODES[if to == 0 || rng.usize(..6) == 0 { rng.usize(..NODES.len()) } else { rng.usize(..to) }];
    let (first, second) = (source(rng), source(rng));
    let each = if forks && *target != "end" && rng.usize(..9) == 0 { "each " } else { "" };
    let mut line = match rng.usize(..10) {
        0..=2 if forks => format!("fork {first} -> {each}{target}"),
        3 | 4 if forks && first != second => format!("join {first}, {second} -> {each}{target}"),
        5 => format!("{first} -> {each}{target} on failure"),
        6 if to < 3 => format!("{}start -> {each}{target}", if forks && rng.bool() { "fork " } else { "" }),
        _ => format!("{first} -> {each}{target}"),
    };
    if bounds && rng.usize(..3) == 0 {
        line += &format!(" at most {} times", rng.usize(1..=2));
    }
    if guards && rng.usize(..6) == 0 {
        line += &format!(" if count(failed *) < {}", rng.usize(1..=2));
    }
    line
}

/// The lines of a workflow, its heading first, without the closing brace.
pub fn lines(rng: &mut Rng, features: Features) -> Vec<String> {
    let limit = if features.bounds && rng.usize(..6) == 0 {
        format!("at most {} steps", rng.usize(2..6))
    } else {
        String::new()
    };
    let mut lines = vec![format!("workflow {limit} {{"), "start -> a".into()];
    let targets = NODES.len() + rng.usize(..2);
    lines.extend((1..targets).map(|to| edge(rng, to, features)));
    for _ in 0..rng.usize(..4) {
        let to = rng.usize(..targets);
        lines.push(edge(rng, to, features));
    }
    lines
}

/// Nodes without arguments, some of which have retries.
pub fn nodes(rng: &mut Rng) -> Vec<String> {
    NODES.map(|name| format!("node {name}() {{ {} }}", if rng.usize(..6) == 0 { "retries 1" } else { "" })).into()
}

/// A session that spends its steps on calls that start: they overlap, fail, and outlive their run.
pub fn play(policy: &Policy, rng: &mut Rng, length: usize) -> Vec<Step<'static>> {
    let (mut reference, mut running, mut steps) = (Reference::new(policy, Mode::Enforce), Vec::new(), Vec::new());
    let (patience, mishaps) = (rng.usize(1..8), rng.usize(..5));
    for number in 0..4 * length {
        let id = number.to_string();
        let kind = match rng.usize(..16) {
            0 => EventKind::End,
            1 => EventKind::User { text: "go on".into() },
            roll if roll < 2 + patience && !running.is_empty() => {
                let id: String = running.swap_remove(rng.usize(..running.len()));
                EventKind::Result { id: id.into(), value: "null".into(), error: rng.usize(..8) < mishaps }
            }
            _ => {
                let tool = NODES[rng.usize(..NODES.len())].into();
                EventKind::Call { id: id.clone().into(), tool, args: "{}".into(), cwd: None }
            }
        };
        let (is_call, event) = (matches!(kind, EventKind::Call { .. }), Event { session: "s".into(), kind });
        let is_denied = reference.submit(&event, Decimal::ZERO, true).is_some_and(|it| it.verdict == Verdict::Deny);
        running.extend((is_call && !is_denied).then_some(id));
        // A denied call stays in, since it keeps a message from restarting the run.
        steps.push(Step { event: Some(event), approved: true, ..Step::default() });
    }
    steps
}
