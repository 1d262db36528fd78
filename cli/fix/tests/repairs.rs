//! Repairs small faulty policies with the real compiler, prover and `diff`.

#![cfg(test)]

use std::cell::Cell;
use std::path::Path;

use aura_driver::outcome::Outcome;
use aura_fix::{Tests, fix, no_tests};

/// The patched text, and why each problem that remains was left.
fn fixed_with(declarations: &str, tests: fn(&Outcome) -> Result<(), String>) -> (String, Vec<String>) {
    let work = || {
        let outcome = Outcome::compiled_text(Path::new("p.aura"), format!("policy p\n{declarations}")).verified();
        assert!(!aura_fix::problems(&outcome).is_empty(), "{:?}", outcome.diagnostics);
        let fixed = fix(outcome, &tests as Tests<'_>);
        let text = fixed.outcome.sources.get(0).unwrap().text["policy p\n".len()..].to_owned();
        Ok((text, fixed.left.into_iter().map(|(_, reason)| reason).collect()))
    };
    aura_driver::with_deep_stack(work).unwrap()
}

#[track_caller]
fn assert_repair(before: &str, old: &str, new: &str) {
    let (after, left) = fixed_with(before, no_tests);
    assert_eq!((after, left), (before.replacen(old, new, 1), Vec::new()));
}

#[track_caller]
fn assert_left(before: &str, reason: &str) {
    let (after, left) = fixed_with(before, no_tests);
    assert_eq!(after, before);
    assert!(left[0].contains(reason), "{left:?}");
}

#[test]
fn a_missing_rule_is_added_in_the_layout_of_its_node() {
    let claim = "\nprove small at pay: args.n <= 5\n";
    let rule = "\n  require small: args.n <= 5\n}";
    assert_repair(&format!("node pay(n: int){claim}"), "int)", &format!("int) {{{rule}"));
    assert_repair(&format!("node pay(n: int) -> {{ ok: bool }}{claim}"), "bool }", &format!("bool }} {{{rule}"));
    assert_repair(&format!("node pay(n: int) {{}}{claim}"), "}", rule);
    assert_repair(
        &format!("node pay(n: int) {{ taints private }}{claim}"),
        " taints private }",
        &format!("\n  taints private{rule}"),
    );
    assert_repair(&format!("node pay(n: int) {{\n  taints private // Why.\n}}{claim}"), "\n}", rule);
    assert_repair(&format!("node pay, tip(n: int){claim}"), "int)", &format!("int)\n\neach pay {{{rule}"));
}

#[test]
fn a_loose_rule_is_tightened_in_place() {
    assert_repair("node pay(n: int) { ask big: args.n > 9 }\nprove seen at pay: args.n < 9 or approved", "> 9", ">= 9");
    assert_repair("node a() node b() { require ready: started a }\nprove order: a before b", "started", "succeeded");
    let budget = "node pay(n: int) {\n  require sign: args.n > 0\n  require cap: sum(c.args.n for c in succeeded pay) + args.n <= 9\n}
        prove paid: always sum(c.args.n for c in succeeded pay) <= 9";
    assert_repair(budget, "succeeded", "started");
}

#[test]
fn a_comment_inside_a_tightened_rule_is_kept() {
    let policy = "node pay(n: int) {\n  ask big: args.n // The auditors' figure.\n    > 9\n}\nprove seen at pay: args.n < 9 or approved";
    assert_repair(policy, "args.n // The auditors' figure.\n    > 9", "// The auditors' figure.\n    args.n >= 9");
}

#[test]
fn a_removed_rule_leaves_its_doc_comment_to_no_other() {
    let policy = "node pay(n: int) {\n  /// Of b.\n  require b: args.n > -5 // Why.\n  require a: args.n > 0\n}";
    assert_repair(policy, "/// Of b.\n  require b: args.n > -5 ", "");
}

#[test]
fn a_refillable_budget_gets_a_sign_test() {
    let budget = "node pay(n: int) {\n  require cap: sum(c.args.n for c in started pay) + args.n <= 9\n}\nprove each at pay: args.n <= 9";
    assert_repair(budget, "9\n}", "9\n  require positive: args.n > 0\n}");
}

#[test]
fn a_repeated_call_gets_once_per() {
    let claim = "\nprove single at pay: not any(c.args.id == args.id for c in started pay)";
    assert_repair(&format!("node pay(id: string){claim}"), "string)", "string) {\n  once per args.id\n}");
    assert_repair(&format!("node pay(id: string) {{ once per args.id retryable }}{claim}"), " retryable", "");
    let cycle = "@billable node pay(order_id: string, n: int)\nflow { start -> pay  pay -> pay at most 2 times }";
    assert_repair(cycle, "int)", "int) {\n  once per args.order_id\n}");
}

#[test]
fn a_follow_up_is_demanded_at_the_end() {
    let rule = "node b()\n\nnode end {\n  require done: started a implies succeeded b since started a\n}";
    assert_repair("node a()\nnode b()\nprove done: a leads_to b", "node b()", rule);
}

#[test]
fn only_the_edge_that_closes_a_cycle_is_bounded() {
    for (graph, nodes) in
        [("flow", "node a() node b()"), ("workflow", "node a { attests pure } node b { attests pure }")]
    {
        let policy = format!("{nodes}\n{graph} {{\n  start -> a\n  a -> b\n  b -> a, end\n}}\nprove ends: terminates");
        assert_repair(&policy, "b -> a, end", "b -> end\n  b -> a at most 3 times");
    }
}

#[test]
fn a_sink_asks_once_the_session_is_tainted() {
    let policy = "node read() { taints untrusted }\n@irreversible node wipe()";
    assert_repair(policy, "wipe()", "wipe() {\n  ask after_untrusted: tainted(untrusted)\n}");
}

#[test]
fn what_needs_a_wider_policy_is_left() {
    assert_left("node a() { require off: false }\nprove can: reachable a", "wider");
    assert_left("node a(n: int) { require x: args.n > 1  require y: args.n < 1 }", "widens");
    assert_left("node a(n: int) { ask x: args.n > 1 }\nprove calm at a: approved implies args.n > 5", "widen");
}

#[test]
fn no_node_is_switched_off() {
    assert_left("node a() node b()\nflow { start -> b  b -> a }\nprove order: a before b", "`");
    assert_left("node a() node b() { require first: succeeded a }\nprove apart: a excludes b", "`");
}

#[test]
fn a_patch_that_a_test_refuses_gives_way_to_the_next() {
    let policy = "node a()\nflow { start -> a  a -> a }";
    let needs_more =
        |patched: &Outcome| patched.sources.get(0).unwrap().text.contains("10 times").then_some(()).ok_or("it".into());
    assert_eq!(fixed_with(policy, needs_more).0, policy.replace("a -> a", "a -> a at most 10 times"));
    let (text, left) = fixed_with(policy, |_| Err("the test".into()));
    assert_eq!((text.as_str(), left[0].ends_with("would break the test")), (policy, true));
}

#[test]
fn an_added_line_ends_as_the_one_before_it() {
    assert_eq!(aura_fix::in_style_of("a\nb\r\nc", "z\na\nb\nx\nc\ny\n"), "z\na\nb\r\nx\r\nc\r\ny\r\n");
}

#[test]
fn many_problems_are_vetted_together() {
    let sinks = String::from_iter((0..20).map(|at| format!("@outbound node send{at}()\n")));
    let (source, vettings) = (format!("policy p\nnode read() {{ taints untrusted }}\n{sinks}"), Cell::new(0));
    let fixed = fix(Outcome::compiled_text(Path::new("p.aura"), source).verified(), &|patched| {
        vettings.set(vettings.get() + 1);
        let is_kept = patched.sources.get(0).unwrap().text.contains("send17()\n");
        if is_kept { Ok(()) } else { Err("a test".into()) }
    });
    assert!(
        fixed.repaired.iter().all(|(title, problems)| title.contains(problems[0].message.split(' ').next().unwrap()))
    );
    assert_eq!((fixed.repaired.len(), fixed.left.len()), (19, 1));
    assert!(vettings.get() < 12, "{vettings:?}");
}
