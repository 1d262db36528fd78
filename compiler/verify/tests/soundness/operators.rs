//! The encoding agrees with the reference evaluator, operator by operator.
//!
//! A paragraph of a file under `operators/` gives a signature, rows of operands (`with`), and expressions. For each
//! row, a rule pins the arguments, and the reference says what each expression comes to. The opposite of that must never
//! be proved. The answer itself must be proved, unless a `~` marks the expression as one that is not modelled exactly.

use aura_contract::event::Mode;
use aura_contract::{Shape, Value};
use aura_ir::property::Claim;
use aura_ir::{ExprKind, Policy};
use aura_reference::{Bindings, Reference};
use aura_verify::prove::Prover;

use super::{compile, read};
use crate::support::enforcer;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// A condition that holds of this value of the expression, or of its failure, and of no other.
fn pinned(expr: &str, value: &Value) -> String {
    let each = |size: usize, parts: Vec<String>| format!("len({expr}) == {size}{}", parts.concat());
    match value {
        Value::Unreadable => format!("(try len([{expr}]) == 0 else true)"),
        Value::Time(_) => format!("({expr}) == time({})", value.to_json()),
        Value::List(items) => {
            let part = |(at, item)| format!(" and {}", pinned(&format!("({expr})[{at}]"), item));
            each(items.len(), items.iter().enumerate().map(part).collect())
        }
        Value::Map(entries) => {
            let part = |(key, entry): &(_, _)| {
                format!(" and {key:?} in ({expr}) and {}", pinned(&format!("({expr})[{key:?}]"), entry))
            };
            each(entries.len(), entries.iter().map(part).collect())
        }
        _ => format!("({expr}) == {}", value.to_json()),
    }
}

/// One row of operands.
struct Row<'a> {
    node: String,
    operands: &'a str,
    args: Value,
}

impl<'a> Row<'a> {
    fn new(signature: &str, operands: &'a str) -> Result<Self, String> {
        let members: Vec<_> =
            NAMES.iter().zip(operands.split(" | ")).map(|(name, json)| format!("{name:?}:{json}")).collect();
        let policy = compile(&format!("node t{signature}"))?;
        let shape: &Shape = &policy.nodes.iter().find(|node| node.name == "t").ok_or("no node")?.signature.args;
        let args = shape.decode(&format!("{{{}}}", members.join(","))).map_err(|error| error.to_string())?;
        let pin = |name: &&str| {
            format!("require {name}: {}\n", pinned(&format!("args.{name}"), args.field(name).unwrap_or(&Value::Null)))
        };
        let pins: String = NAMES[..members.len()].iter().map(pin).collect();
        Ok(Self { node: format!("node t{signature} {{\n{pins}}}"), operands, args })
    }

    fn policy(&self, claims: impl IntoIterator<Item = String>) -> Result<Policy, String> {
        let proves = claims.into_iter().enumerate().map(|(number, claim)| format!("\nprove p{number} at t: {claim}"));
        compile(&(self.node.clone() + &proves.collect::<String>()))
    }

    /// For each expression, the claim that it comes to what the reference says.
    fn answers(&self, exprs: &[&str]) -> Result<Vec<String>, String> {
        // `try` keeps the list, which is there to carry a value of any type, from being simplified.
        let policy = self.policy(exprs.iter().map(|expr| format!("try len([{expr}]) == 2 else args == args")))?;
        let reference = Reference::new(&policy, Mode::Enforce);
        let answer = |(text, property): (&&str, &aura_ir::property::Property)| {
            let Claim::At(conditions) = &property.claim else { return Err("no claim".to_owned()) };
            let mut list = None;
            conditions[0]
                .2
                .walk(&mut |expr| _ = matches!(expr.kind, ExprKind::List(_)).then(|| list.get_or_insert(expr)));
            let expr = list.ok_or(format!("`{text}` is a constant"))?.kind.children()[0];
            let value = reference.evaluate(expr, "s", Bindings { args: self.args.clone(), ..Bindings::default() });
            Ok(format!("(try {} else false)", pinned(text, &value.unwrap_or(Value::Unreadable))))
        };
        exprs.iter().zip(&policy.properties).map(answer).collect()
    }

    fn proves(&self, claim: String) -> Result<bool, String> {
        let policy = self.policy([claim])?;
        Ok(Prover::new(&policy, &enforcer(&policy)).rules_out_by_induction(&policy.properties[0]))
    }

    /// Asks about all answers at once, which is quicker, and about each only to say which is at fault.
    fn faults(&self, exact: &[&str], inexact: &[&str]) -> Result<Vec<String>, String> {
        let (exact, inexact) = (self.answers(exact)?, self.answers(inexact)?);
        let (all, mut faults) = ([&exact[..], &inexact].concat(), Vec::new());
        if self.proves(format!("not ({})", all.join(" and ")))? {
            faults.push(format!("with {}, a wrong value WAS PROVED", self.operands));
            for answer in &all {
                faults.extend(self.proves(format!("not {answer}"))?.then(|| format!("  not {answer}")));
            }
        }
        if !exact.is_empty() && !self.proves(exact.join(" and "))? {
            for answer in exact {
                let fault = format!("with {}, this was not proved: {answer}", self.operands);
                faults.extend((!self.proves(answer)?).then_some(fault));
            }
        }
        Ok(faults)
    }
}

fn assert_agreement(file: &str) {
    let (mut checked, mut faults) = (0, Vec::new());
    for paragraph in read(&format!("operators/{file}.txt")).split("\n\n") {
        let mut lines = paragraph.lines();
        let signature = lines.next().unwrap_or_default();
        let (rows, exprs): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("with "));
        let (inexact, exact): (Vec<_>, Vec<_>) = exprs.into_iter().partition(|expr| expr.starts_with('~'));
        let inexact: Vec<_> = inexact.iter().map(|expr| &expr[1..]).collect();
        for operands in rows.iter().flat_map(|line| line["with ".len()..].split("; ")) {
            checked += exact.len() + inexact.len();
            let found = Row::new(signature, operands).and_then(|row| row.faults(&exact, &inexact));
            faults.extend(found.unwrap_or_else(|error| vec![format!("{signature} with {operands}: {error}")]));
        }
    }
    println!("{checked} values checked");
    assert!(checked > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn on_numbers() {
    assert_agreement("numbers");
}

#[test]
fn on_strings_and_times() {
    assert_agreement("strings");
}

#[test]
fn on_lists_maps_and_json() {
    assert_agreement("collections");
}
