//! Short texts that stand for huge policies are refused, and large plain ones are not.

use std::sync::Arc;

use aura_contract::monitor::Events;
use aura_ir::ExprKind;
use aura_ir::expr::Step;

use crate::support::{codes, policy};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|n| line(n, n - 1) + "\n").collect()
}

#[track_caller]
fn assert_one_limit_error(text: &str) {
    assert_eq!(codes(text), ["limit_exceeded"]);
}

#[test]
fn doubling_functions_are_refused() {
    assert_one_limit_error(&(lines(80, |n, m| format!("fn f{n}(x: int) = f{m}(x) + f{m}(x)")) + "fn f0(x: int) = x"));
    assert_one_limit_error(&(lines(80, |n, m| format!("fn f{n}(x: int) = f{m}(x + x)")) + "fn f0(x: int) = x"));
}

#[test]
fn doubling_work_that_leaves_no_result_is_refused() {
    let ignored = lines(80, |n, m| format!("fn f{n}() = drop(f{m}(), f{m}())"));
    assert_one_limit_error(&(ignored + "fn f0() = 1  fn drop(a: int, b: int) = 0"));
}

#[test]
fn json_does_not_hide_how_deep_a_constant_nests() {
    let nested = |depth| format!("const A = {}\"a\"{}", "[1, ".repeat(depth), "]".repeat(depth));
    let chained = |depth| lines(depth, |n, m| format!("const A{n}: json = {{ \"k\": A{m} }}")) + "const A0 = 1";
    for text in [nested(20), chained(20)] {
        assert!(codes(&text).is_empty(), "{text}");
    }
    for text in [nested(21), nested(70), chained(21), chained(70)] {
        assert_one_limit_error(&text);
    }
}

#[test]
fn doubling_lets_are_refused() {
    for (first, step) in [("args.x", "@ + @"), ("[1]", "zip(@, @)"), ("1", "[@, @]"), ("args.x > 0", "@ and @")] {
        let lets = lines(80, |n, m| format!("let a{n} = {}", step.replace('@', &format!("a{m}"))));
        assert_one_limit_error(&format!("node a(x: int) {{ let a0 = {first}\n{lets} }}"));
    }
}

#[test]
fn doubling_constants_are_refused() {
    for (first, step) in [("\"ab\"", "@ + @"), ("[1]", "@ + @"), ("1", "[@, @, @, @]"), ("[1]", "zip(@, @)")] {
        let constants = lines(80, |n, m| format!("const A{n} = {}", step.replace('@', &format!("A{m}"))));
        assert_one_limit_error(&format!("const A0 = {first}\n{constants}"));
    }
}

#[test]
fn doubling_types_are_refused() {
    assert_one_limit_error(
        &(lines(80, |n, m| format!("type T{n} = {{ a: T{m}, b: T{m} }}")) + "type T0 = int  node a(x: T80)"),
    );
}

#[test]
fn long_chains_need_no_deep_stack() {
    let backwards = |line: fn(usize, usize) -> String| lines(5_000, move |n, m| line(m, n));
    policy(&(backwards(|n, m| format!("const A{n} = A{m} + 1")) + "const A5000 = 0"));
    policy(&(backwards(|n, m| format!("type T{n} = T{m}?")) + "type T5000 = int"));
    assert_one_limit_error(&(backwards(|n, m| format!("fn f{n}() = f{m}()")) + "fn f5000() = 1"));
    assert_one_limit_error(&format!(
        "node a(x: int) {{ {} let a5000 = args.x }}",
        backwards(|n, m| format!("let a{n} = -a{m}"))
    ));
}

#[test]
fn the_deepest_nesting_of_each_form_fits_the_stack() {
    let forms = [
        ("not (", ")"),
        ("(true and ", ")"),
        ("(true == ", ")"),
        ("(if true then ", " else true)"),
        ("(try ", " else true)"),
    ];
    for (open, close) in forms.into_iter().chain([
        ("any(true for x in [1] if ", ")"),
        ("{ \"k\": ", " }[\"k\"]"),
        ("(true implies ", ")"),
    ]) {
        let functions = lines(10, |n, m| format!("fn f{n}() = {}f{m}(){}", open.repeat(45), close.repeat(45)));
        assert_one_limit_error(&(functions + "fn f0() = now > now"));
    }
}

#[test]
fn a_large_table_is_one_literal() {
    let table = lines(60_000, |n, _| format!("\"k{n}\": [-{n}],"));
    let policy =
        policy(&format!("const TABLE = {{ {table} }}  node a(k: string) {{ require known: args.k in TABLE }}"));
    assert_eq!(policy.nodes[1].clauses[0].kind.expressions()[0].size, 4);
}

#[test]
fn thousands_of_nodes_share_one_selector() {
    let nodes = lines(2_000, |n, _| format!("node n{n}(a{n}: int) {{ require own: count(started *) < {n} }}"));
    let policy = policy(&(nodes + "each * { require rate: all(c.node != \"n1\" for c in started * within 1m) }"));
    let mut selectors = Vec::new();
    for expr in policy.nodes.iter().flat_map(|node| &node.clauses).flat_map(|clause| clause.kind.expressions()) {
        expr.walk(&mut |part| {
            if let ExprKind::Comprehension(list) = &part.kind
                && let [Step::History(history)] = list.steps.as_slice()
                && let Events::Calls(_, selector) = &history.source.events
            {
                selectors.push(selector);
            }
        });
    }
    assert_eq!(selectors.len(), 4_000);
    assert!(selectors.iter().all(|selector| Arc::ptr_eq(selector, selectors[0])));
}

#[test]
fn the_whole_policy_is_bounded() {
    let lets = lines(14, |n, m| format!("let a{n} = a{m} + a{m}"));
    let nodes = lines(200, |n, _| format!("node n{n}(x: int)"));
    assert_one_limit_error(&format!("{nodes} each * {{ let a0 = args.x  {lets} require r: a14 > 0 }}"));
}

#[test]
fn names_and_parameters_are_bounded() {
    policy(&lines(62, |n, _| format!("label l{n}  label l{n}  label private")));
    assert_one_limit_error(&lines(70, |n, _| format!("label l{n}")));
    assert_one_limit_error(&format!("node a({})", lines(1_025, |n, _| format!("p{n}: int,"))));
}

#[test]
fn text_counts_wherever_it_is_repeated() {
    let (long, nodes) = ("a".repeat(1_000_000), lines(400, |n, _| format!("node n{n}(x: int)")));
    assert_one_limit_error(&format!("{nodes} each * {{ require r: args.x > 0 else \"{long}\" }}"));
    assert_one_limit_error(&format!("{nodes} each * {{ require r: args.x > // {long}\n 0 }}"));
    assert_one_limit_error(&format!("const A = \"{long}\" {nodes} each * {{ require r: A == \"\" }}"));
    assert_one_limit_error(&format!("const A = [\"{long}\"] {nodes} each * {{ {} }}", "once per A ".repeat(16)));
    let fields = lines(400, |n, _| format!("f{n}: A,"));
    assert_one_limit_error(&format!("type A = \"{long}\"  node a(x: {{ {fields} }})"));
    policy(&format!("const A = [\"{long}\"] {nodes} each * {{ taints private if \"\" in A }}"));
    policy(&format!("const A = [\"{long}\"] {nodes} each * {{ require r: \"\" in A }}"));
}

#[test]
fn selectors_count_wherever_they_are_repeated() {
    let nodes = lines(2_500, |n, _| format!("node n{n}()"));
    assert_one_limit_error(&(lines(2_500, |n, _| format!("prove p{n}: reachable *")) + &nodes));
    assert_one_limit_error(&("each * { is @billable if true }".repeat(2_500) + &nodes));
}

#[test]
fn history_queries_that_double_their_code_are_refused() {
    for form in ["(@ in [c.args.b for c in started a])", "distinct(c.args.b for c in started a if c.args.b == @)[0]"] {
        let nested = |depth| (0..depth).fold("args.b".to_owned(), |inner, _| form.replace('@', &inner));
        policy(&format!("node a(b: bool) {{ require r: {} }}", nested(8)));
        assert_one_limit_error(&format!("node a(b: bool) {{ require r: {} }}", nested(30)));
    }
}

#[test]
fn the_conditions_of_a_query_are_bounded() {
    for query in ["count(c for c in started a if @ true) > 0", "any(@ true for c in started a)"] {
        let rule = |count| query.replace('@', &lines(count, |n, _| format!("c.args.x == args.x + {n} and")));
        policy(&format!("node a(x: int) {{ require r: {} }}", rule(255)));
        assert_one_limit_error(&format!("node a(x: int) {{ require r: {} }}", rule(256)));
    }
}

#[test]
fn a_column_is_found_on_a_long_line() {
    let text = format!("policy p\n// é\nconst A = [{}nope]", "\"é😀\", ".repeat(500));
    let compiled = aura_compiler::compile_text(&text);
    let position = compiled.sources.position(compiled.diagnostics[0].primary.span);
    assert_eq!((position.line, position.column), (3, 12 + 6 * 500));
}
