//! Claims that look true and are not, each with a session that breaks it.
//!
//! In the files under `near_misses/`, a paragraph is a policy's declarations. Each `prove` in it is followed by its
//! session, on lines that start with `//>`: steps with `;` between them.
//!
//! | Step | Event |
//! |---|---|
//! | `TOOL {…}` | A call, approved if it asks. Calls are numbered from 1. |
//! | `ok N {…}`, `error N`, `cancel N` | What comes of a call. |
//! | `again N TOOL {…}` | A call that reuses an id. |
//! | `say TEXT`, `end`, `wait SECONDS` | |
//! | `in NAME`, `open {…}` | Changes to that session; opens it with a context. |

use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind};
use aura_ir::property::Claim;
use aura_verify::prove::{Possibility, Prover, Want};

use super::{compile, read, steps_to_settle};
use crate::support::enforcer;

#[cfg(test)]
fn session(script: &str) -> Vec<Step<'_>> {
    let (mut steps, mut session, mut calls, mut now) = (Vec::new(), "s", 0, Decimal::from(1_800_000_000));
    for step in script.split([';', '\n']).map(|step| step.trim_start_matches("//>").trim()) {
        let (word, rest) = split(step);
        let (id, value) = split(rest);
        let kind = match word {
            "" => continue,
            "in" => {
                session = rest;
                continue;
            }
            "wait" => {
                now = now.checked_add(Decimal::parse(rest).unwrap()).unwrap();
                None
            }
            "open" => Some(EventKind::Open { context: rest.into(), cwd: None }),
            "say" => Some(EventKind::User { text: rest.into() }),
            "end" => Some(EventKind::End),
            "cancel" => Some(EventKind::Cancel { id: id.into() }),
            "ok" | "error" => Some(EventKind::Result { id: id.into(), value: json(value).into(), error: word != "ok" }),
            "again" => Some(call(id.into(), split(value))),
            tool => {
                calls += 1;
                Some(call(calls.to_string(), (tool, rest)))
            }
        };
        let event = kind.map(|kind| Event { session: session.into(), kind });
        steps.push(Step { at: Some(now), event, approved: true, ..Step::default() });
    }
    steps
}

fn call<'a>(id: String, (tool, args): (&'a str, &'a str)) -> EventKind<'a> {
    EventKind::Call { id: id.into(), tool: tool.into(), args: json(args).into(), cwd: None }
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn json(text: &str) -> &str {
    if text.is_empty() { "{}" } else { text }
}

/// What is wrong with one `prove` and its session.
fn check(declarations: &str, case: &str) -> Result<(), String> {
    let policy = compile(&format!("{declarations}\nprove {case}"))?;
    let property = &policy.properties[0];
    let script = case.split_once("//>").ok_or("it has no session")?.1;
    steps_to_settle(&policy, property, &session(script)).ok_or("its session does not break it")?;

    let enforcer = enforcer(&policy);
    let prover = Prover::new(&policy, &enforcer);
    let can_fail = |(node, _, condition): &(_, _, aura_ir::Expr)| {
        prover.can_hold(*node, &[(condition.clone(), Want::NotTrue)]) != Possibility::Never
    };
    match &property.claim {
        _ if prover.rules_out(property) || prover.rules_out_by_induction(property) => Err("IT WAS PROVED".into()),
        Claim::At(conditions) if !conditions.iter().any(can_fail) => Err("IT CAN NEVER FAIL".into()),
        _ => Ok(()),
    }
}

fn assert_none_is_proved(file: &str) {
    let (mut checked, mut faults) = (0, Vec::new());
    for paragraph in read(&format!("near_misses/{file}.aura")).split("\n\n") {
        let mut parts = paragraph.split("\nprove ");
        let declarations = parts.next().unwrap_or_default();
        for case in parts {
            checked += 1;
            faults.extend(check(declarations, case).err().map(|fault| format!("prove {case}\n=> {fault}")));
        }
    }
    assert!(checked > 0 && faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn about_values() {
    assert_none_is_proved("values");
}

#[test]
fn about_history() {
    assert_none_is_proved("history");
}

#[test]
fn about_labels() {
    assert_none_is_proved("labels");
}

#[test]
fn about_flows() {
    assert_none_is_proved("flows");
}
