//! The checks on a flow's graph.

use super::{assert_counts, assert_snapshot};

#[test]
fn unreachable() {
    assert_counts(
        "unreachable",
        "node a() node b()",
        &[
            (0, "flow { start -> a  a -> b on failure if false }"),
            (0, "flow { start -> a }"),
            (1, "flow { start -> a  b -> a }"),
            (2, "flow { a, b -> a, b }"),
            (1, "flow one { start -> a  a -> b } flow two { start -> a  b -> a }"),
            (0, r#"flow { start -> a  b -> a } each b { waive unreachable "Retired." }"#),
            (1, r#"flow { start -> a  b -> a } each a { waive unreachable "Retired." }"#),
            (1, r#"flow { start -> a  b -> a } each b { waive dead_end "Retired." }"#),
        ],
    );
    assert_snapshot("unreachable", &["node a() node b() node c()\nflow support {\n  start -> a\n  b -> c\n}"]);
}

#[test]
fn dead_end() {
    assert_counts(
        "dead_end",
        "node a() node b() node c()",
        &[
            (0, "flow { start -> a  a -> b }"),
            (0, "flow { start -> a  a -> b, end  b -> a }"),
            (1, "flow { start -> a  a -> b, end }"),
            (2, "flow { start -> a  a -> b, end  b -> c  c -> b }"),
            (0, r#"flow { start -> a  a -> b, end } each b { waive dead_end "A person takes over." }"#),
        ],
    );
    assert_snapshot("dead_end", &["node a() node b()\nflow {\n  start -> a, end\n  a -> b\n}"]);
}

#[test]
fn unbounded_loop() {
    assert_counts(
        "unbounded_loop",
        "node a() node b() node c()",
        &[
            (0, "flow { start -> a  a -> b, c  b -> c }"),
            (1, "flow { start -> a  a -> a }"),
            (0, "flow { start -> a  a -> b  b -> a at most 2 times }"),
            (1, "flow { start -> a  a -> b  b -> a at most 2 times  b -> a on failure }"),
            (2, "flow { start -> a  a -> a, b  b -> c  c -> b }"),
            (0, r#"flow { start -> a  a -> b  b -> a } each a { waive unbounded_loop "Polls." }"#),
            (0, r#"flow { start -> a  a -> b  b -> a } each b { waive unbounded_loop "Polls." }"#),
            (1, r#"flow { start -> a  a -> b, c  b, c -> a } each b { waive unbounded_loop "Polls." }"#),
        ],
    );
    assert_snapshot(
        "unbounded_loop",
        &["node edit() node lint()\nflow {\n  start -> edit\n  edit -> lint\n  lint -> edit on failure\n}"],
    );
}

#[test]
fn repeatable_effect() {
    let common = "effect big node retry() flow { start -> pay  pay -> retry on failure at most 2 times  retry -> pay }";
    assert_counts(
        "repeatable_effect",
        common,
        &[
            (1, "@billable node pay(n: int)"),
            (1, "@irreversible @billable node pay(n: int)"),
            (0, "@outbound node pay(n: int)"),
            (0, "@billable node pay(n: int) { once per args.n }"),
            (0, r#"@billable node pay(n: int) { waive repeatable_effect "The provider removes duplicates." }"#),
            (1, r#"@billable node pay(n: int) each retry { waive repeatable_effect "Free." }"#),
            (1, "node pay(n: int) { is @billable if args.n > 0 }"),
            (0, "node pay(n: int) { is @billable if args.n > 0 } each @billable { once per args.n }"),
            (1, "@billable node pay(n: int) { is @big if args.n > 9 } each @big { once per args.n }"),
            (0, "node pay(n: int) { is @billable if args.n > 20 is @big if args.n > 9 } each @big { once per args.n }"),
            (1, "node pay(n: int) { is @billable if args.n > 5 is @big if args.n > 9 } each @big { once per args.n }"),
        ],
    );
    assert_counts(
        "repeatable_effect",
        "@billable node pay() node a()",
        &[(0, "flow { start -> a  a -> a, pay }"), (1, "flow { start -> pay  pay -> pay at most 1 times }")],
    );
    assert_snapshot(
        "repeatable_effect",
        &[
            "@billable node charge(id: string)\nnode new_card()\nflow {\n  start -> charge\n  charge -> new_card on failure at most 2 times\n  new_card -> charge\n}",
        ],
    );
}
