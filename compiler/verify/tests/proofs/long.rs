//! Claims that take many calls to break, or to reach.

use super::{assert_claims, story};

#[track_caller]
fn assert_steps(declarations: &str, claim: &str, steps: usize) {
    assert_eq!(story(declarations, claim).steps.len(), steps, "{claim}");
}

#[test]
fn a_call_is_repeated_no_more_often_than_it_must() {
    let vouchers =
        "node issue(n: int) { require size: args.n >= 1 and args.n <= 20 require quota: count(started issue) < 50 }";
    assert_steps(vouchers, "always count(started issue) <= 49", 50);
    assert_steps(vouchers, "always sum(c.args.n for c in started issue) <= 700", 36);
    assert_steps(vouchers, "at issue: count(succeeded issue) < 30", 61);
    assert_steps("node ping()", "always count(started ping) < 1000", 1000);
    assert_claims(vouchers, &["always sum(c.args.n for c in started issue) <= 1000"], &[]);
}

#[test]
fn repeats_can_take_fresh_keys_results_time_and_sessions() {
    let claim = "always count(started n across sessions) < 20";
    for clause in [
        "once per args.id",
        "once per args.number",
        "require x: not running n",
        "require x: not started n",
        "require x: not started n within 1h",
        "require x: said and not started n since said",
    ] {
        assert_claims(&format!("node n(id: string, number: int) {{ {clause} }}"), &[], &[claim]);
    }
}

#[test]
fn repeats_can_follow_a_prerequisite_or_a_cycle() {
    assert_steps("node a() node b() { require x: succeeded a }", "always count(started b) <= 25", 28);
    let cycle = "node a() node b() flow { start -> a  a -> b  b -> a at most 15 times }";
    assert_claims(cycle, &["always count(started a) <= 16"], &["always count(started a) <= 15"]);
}

#[test]
fn long_chains_are_followed() {
    let each = |line: &dyn Fn(usize) -> String| (1..30).map(line).collect::<String>();
    let by_rules = format!("node n0() {}", each(&|at| format!("node n{at}() {{ require x: succeeded n{} }} ", at - 1)));
    let nodes = each(&|at| format!("node n{at}(x: int) {{ require x: args.x > {at} }} "));
    let by_flow =
        format!("node n0() {nodes} flow {{ start -> n0 {} n29 -> end }}", each(&|at| format!("n{} -> n{at} ", at - 1)));
    for chain in [by_rules, by_flow] {
        assert_claims(&chain, &["n0 before n29", "n14 before n15"], &["n29 before n28", "n3 excludes n20"]);
        assert_steps(&chain, "reachable n29", 59);
    }
}
