//! The checks on history queries.

use super::{assert_counts, assert_snapshot};

#[test]
fn a_budget_is_refillable_where_a_rule_caps_it() {
    let common = "fn spent() = sum(c.args.n for c in started pay) node pay(n: number)";
    assert_counts(
        "refillable_budget",
        common,
        &[
            (1, "each pay { require x: spent() + args.n <= 9 }"),
            (1, "each pay { require x: 9 - spent() > args.n }"),
            (1, "each pay { require x: not (2 * spent() >= 9) }"),
            (1, "each pay { let total = spent() else \"Too large.\" require x: args.n == 0 or total < 9 }"),
            (1, "each pay { ask x: spent() > 9 }"),
            (1, "flow { start -> pay if spent() < 9 }"),
            (1, "node other() each * { require x: spent() < 9 }"),
            (0, "each pay { require x: spent() >= 9 or args.n > 9 }"),
            (0, "each pay { ask x: spent() < 9 }"),
            (0, "prove p: always spent() <= 9"),
            (0, r#"each pay { require x: spent() < 9 waive refillable_budget "Refunds count." }"#),
        ],
    );
}

#[test]
fn a_budget_is_refillable_where_a_term_can_be_negative() {
    let cap = |sum: &str| format!("node check() {{ require cap: sum({sum}) < 9 }}");
    assert_counts(
        "refillable_budget",
        &cap("c.args.n for c in started a | b"),
        &[
            (0, "node a(n: int) node b(n: int) each a | b { require x: args.n >= 0 }"),
            (1, "node a(n: int) node b(n: int) each a { require x: args.n >= 0 }"),
            (1, "node a(n: int) node b(n: int) each a | b { require x: args.n >= -1 }"),
            (0, "node a(n: int) { require x: args.n > 0 } node b(n: int) { require off: false }"),
        ],
    );
    let node = "effect big node a(n: int, m: int, ns: [int]) -> { cost: int } { is @big if args.n > 9 }";
    assert_counts(
        "refillable_budget",
        node,
        &[
            (0, &cap("abs(c.args.n) for c in started a")),
            (0, &cap("len(c.args.ns) for c in started a")),
            (0, &cap("1 for c in started a")),
            (0, &cap("c.args.n for c in started a if c.args.n > 0")),
            (1, &cap("c.args.n for c in started a if c.args.m > 0")),
            (0, &cap("c.args.n for c in started @big")),
            (1, &cap("c.args.n - c.args.m for c in started @big")),
            (0, &cap("c.result.cost for c in succeeded a")),
            (1, &cap("x for c in started a for x in c.args.ns")),
            (0, &cap("x for c in started a for x in c.args.ns if x > 0")),
            (
                0,
                &(cap("x for c in started a for x in c.args.ns") + "each a { require x: all(x > 0 for x in args.ns) }"),
            ),
        ],
    );
    assert_snapshot(
        "refillable_budget",
        &[
            "node credit(amount: number) {\n  require budget: sum(c.args.amount for c in started credit) + args.amount <= 300\n}",
        ],
    );
}

#[test]
fn slow_query() {
    let common =
        "node find(q: string, user: string) fn seen(q: string) = any(c.args.q.contains(q) for c in started find)";
    assert_counts(
        "slow_query",
        common,
        &[
            (1, "each find { require x: not seen(args.q) }"),
            (1, "node other(q: string) each * { require x: not seen(args.q) }"),
            (1, "each find { taints private if seen(args.q) }"),
            (1, "flow { start -> find if not seen(args.q) }"),
            (0, "prove p at find: seen(args.q)"),
            (0, r#"each find { require x: not seen(args.q) waive slow_query "Sessions are short." }"#),
            (0, "each find { require x: not any(c.args.q == args.q for c in started find) }"),
            (0, "each find { require x: not any(c.args.q.contains(args.q) for c in started find within 1h) }"),
            (
                0,
                "each find { require x: not any(c.args.q.contains(args.q) for c in started find if c.args.user == args.user) }",
            ),
        ],
    );
    assert_snapshot(
        "slow_query",
        &[
            "node find(q: string) {\n  require fresh: count(c for c in started find if c.args.q.contains(args.q)) == 0\n}",
        ],
    );
}

#[test]
fn each_of_several_like_budgets_is_reported() {
    let cap = "require cap: sum(c.args.n for c in started a | b) <= 9";
    let (waived, positive) = ("waive refillable_budget \"Credits count.\"", "require sign: args.n > 0");
    let nodes = |a: &str, b: &str| format!("node a(n: int) {{ {cap} {a} }} node b(n: int) {{ {cap} {b} }}");
    assert_counts(
        "refillable_budget",
        "",
        &[(2, &nodes("", positive)), (1, &nodes(waived, "")), (0, &nodes(positive, positive))],
    );
}
