//! What the reference evaluator offers beyond decisions. Those are tested against the contract, end to end.

#![cfg(test)]

use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_contract::{Decimal, Value};
use aura_ir::{Expr, Policy};
use aura_reference::{Bindings, Failure, Reference, constant};

fn compile(declarations: &str) -> Policy {
    let compilation = aura_compiler::compile_text(&format!("policy p {declarations}"));
    compilation.policy.unwrap_or_else(|| panic!("{:?}", compilation.diagnostics))
}

/// The last expression of the first declared node.
fn condition(policy: &Policy) -> &Expr {
    policy.nodes[1].clauses.last().unwrap().kind.expressions()[0]
}

/// Submits a line of a trace, and gives the rules that its decision names.
fn submit(reference: &mut Reference, line: &str) -> Vec<String> {
    let step = Step::parse(line).unwrap();
    let ruling = reference.submit(&step.event.unwrap(), step.at.unwrap_or_default(), step.approved);
    ruling.map(|ruling| ruling.rules).unwrap_or_default()
}

fn call(reference: &mut Reference, id: u32, n: &str) -> Vec<String> {
    submit(reference, &format!(r#"{{"type":"call","id":"{id}","tool":"t","args":{{"n":{n}}},"approved":true}}"#))
}

#[test]
fn a_constant_reads_nothing_even_under_try() {
    let value = |expr: &str| constant(condition(&compile(&format!("node t(n: int) {{ once per {expr} }}")))).0.ok();
    assert_eq!(value("sum(x * x for x in range(4))"), Some(Decimal::from(14).into()));
    for expr in ["try args.n else 1", "count(started t)", "try cwd else \"\"", "len(range(9_000_000_000))"] {
        assert_eq!(value(expr), None, "{expr}");
    }
}

#[test]
fn runaway_cost_is_a_limit_that_try_does_not_catch() {
    for costly in ["len(range(args.n * args.n))", "count(a for a in range(args.n) for b in range(args.n) if false)"] {
        let policy = compile(&format!("node t(n: int) {{ require r: (try {costly} else 0) >= 0 }}"));
        let mut reference = Reference::new(&policy, Mode::Enforce);
        assert_eq!(call(&mut reference, 1, "3"), [""; 0]);
        assert_eq!(call(&mut reference, 2, "8000000"), ["limit"]);
    }
}

#[test]
fn an_expression_is_evaluated_in_a_session() {
    let policy = compile(r#"node t(n: int) { let share = 6 / args.n else "No." once per share + count(started t) }"#);
    let mut reference = Reference::new(&policy, Mode::Enforce);
    call(&mut reference, 1, "1");
    let evaluate = |session, n: i64| {
        let args = Value::record([("n".into(), Decimal::from(n).into())]);
        reference.evaluate(condition(&policy), session, Bindings { args, ..Bindings::default() })
    };
    assert_eq!(evaluate("default", 2), Ok(Decimal::from(4).into()));
    assert_eq!(evaluate("fresh", 2), Ok(Decimal::from(3).into()));
    assert_eq!(evaluate("default", 0), Err(Failure::Named("share".into())));
}

#[test]
fn an_at_property_sees_only_calls_that_start() {
    let policy = compile(
        "node t(n: int) { require small: args.n < 9  ask large: args.n > 5 }
         prove supervised at t: args.n < 5 or approved
         prove possible: reachable t",
    );
    for (n, falsified, reached) in [("9", false, false), ("6", false, true), ("5", true, true)] {
        let outcome = |property: usize| {
            let mut reference = Reference::new(&policy, Mode::Enforce);
            reference.watch(&policy.properties[property]);
            call(&mut reference, 1, n);
            (reference.falsified(), reference.reached())
        };
        assert_eq!((outcome(0), outcome(1)), ((falsified, false), (false, reached)), "{n}");
    }
}

#[test]
fn an_always_property_can_break_as_time_passes() {
    let policy = compile("node t(n: int) prove recent: always not started t or started t within 10s");
    let mut reference = Reference::new(&policy, Mode::Enforce);
    reference.watch(&policy.properties[0]);
    call(&mut reference, 1, "1");
    reference.tick(10.into());
    assert!(!reference.falsified());
    reference.tick(11.into());
    assert!(reference.falsified());
}

#[test]
fn an_audit_records_what_it_denies() {
    let policy =
        compile("node t(n: int) { require first: not started t  require total: sum(c.args.n for c in started t) < 9 }");
    for (mode, expected) in [(Mode::Enforce, &[][..]), (Mode::Observe, &["first", "total"])] {
        let mut reference = Reference::new(&policy, mode);
        assert_eq!(call(&mut reference, 1, "\"one\""), ["arguments"]);
        assert_eq!(call(&mut reference, 2, "1"), expected);
    }
}
