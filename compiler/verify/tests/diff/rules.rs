//! Edits to clauses, nodes and flows.

use aura_verify::diff::Relation::{Equivalent, Incomparable, Narrower, Wider};

use super::{assert_relations, in_policy};

#[test]
fn rules_on_a_call() {
    assert_relations(
        in_policy("effect big node a(n: int, s: string) { $ }"),
        &[
            (Equivalent, "require x: args.n < 10", "require y: not (args.n > 9)"),
            (Equivalent, "require x: args.n < 10", "require x: args.n < 10 ask y: args.n > 50"),
            (Narrower, "require x: args.n < 10", "require x: args.n < 9"),
            (Narrower, "", "ask x: args.n > 9"),
            (Narrower, "ask x: args.n > 9", "require x: args.n <= 9"),
            (Narrower, "ask x: args.n > 9", "ask x: args.n > 9 or 1 / args.n > 9"),
            (Narrower, "", "is @big if 1 / args.n > 0"),
            (Incomparable, "require x: args.n > 0", "require x: args.n < 9"),
            (Wider, r#"require x: args.s.ends_with("@a.example")"#, r#"require x: args.s.ends_with("a.example")"#),
        ],
    );
}

#[test]
fn history_windows_and_keys() {
    assert_relations(
        in_policy("node b() node a(n: int, k: string) { require plus: args.n > 0 $ }"),
        &[
            (Wider, "require x: count(started a within 1h) < 2", "require x: count(started a within 1m) < 2"),
            (Wider, "require x: count(started a) < 2", "require x: count(succeeded a) < 2"),
            (
                Wider,
                "require x: count(started a) < 2",
                "require x: count(c for c in started a if c.args.k == args.k) < 2",
            ),
            (Wider, "require x: count(started a across sessions) < 2", "require x: count(started a) < 2"),
            (Wider, "require x: count(started a) < 2", "require x: count(started a since succeeded b) < 2"),
            (Wider, "require x: count(started a) < 40", "require x: count(started a) < 50"),
            (Wider, "require x: succeeded b", "require x: started b"),
            (
                Wider,
                "require x: sum(c.args.n for c in started a) < 9",
                "require x: sum(c.args.n for c in succeeded a) < 9",
            ),
            (Wider, "once per args.k", ""),
            (Wider, "once per args.k", "once per args.k retryable"),
            (Wider, "once per args.k across sessions", "once per args.k"),
            (Incomparable, "once per args.k", "once per args.n"),
            (Equivalent, "once per args.k", "require x: not any(c.args.k == args.k for c in started a)"),
        ],
    );
}

#[test]
fn results_and_the_end_of_a_turn() {
    assert_relations(
        in_policy("node a(n: int) -> int $"),
        &[
            (Narrower, "", "each a { ensure x: result < 9 }"),
            (Narrower, "each a { ensure x: result < 9 }", "each a { ensure x: result < 5 }"),
            (Equivalent, "each a { ensure x: result < 9 }", "each a { ensure x: result <= 8 }"),
            (Narrower, "", "each a { ensure x: result == args.n }"),
            (Narrower, "", "node end { require x: not running a }"),
            (Equivalent, "", "node end { require x: count(started a) >= 0 }"),
        ],
    );
}

#[test]
fn labels_origins_and_effects() {
    let template = "origin known effect big node read(n: int) -> { id: string, ok: bool } node wipe() $
        node send(to: string) { require x: tainted(untrusted) implies args.to from known | user }";
    let taints = "each read { taints untrusted }";
    let vouches = "each read { taints untrusted vouches result.id as known }";
    assert_relations(
        in_policy(template),
        &[
            (Wider, taints, ""),
            (Wider, taints, "each read { taints untrusted if args.n > 0 }"),
            (Equivalent, taints, "each read { taints untrusted taints private }"),
            (Wider, taints, &format!("{taints} each wipe {{ clears untrusted }}")),
            (Wider, taints, vouches),
            (Narrower, vouches, "each read { taints untrusted vouches result.id as known if result.ok }"),
            (Narrower, vouches, &format!("{vouches} each send {{ require y: args.to from known }}")),
            (
                Equivalent,
                vouches,
                &format!("{vouches} each send {{ require y: not tainted(untrusted) or args.to from user | known }}"),
            ),
        ],
    );
    assert_relations(
        in_policy("effect big @big node b() $ each @big { require x: count(started @big) < 2 }"),
        &[
            (Narrower, "node a(n: int)", "@big node a(n: int)"),
            (Narrower, "node a(n: int) { is @big if args.n > 9 }", "node a(n: int) { is @big if args.n > 5 }"),
            (Equivalent, "node a(n: int) { is @big if args.n > 9 }", "node a(n: int) { is @big if args.n >= 10 }"),
        ],
    );
}

#[test]
fn nodes_and_other_tools() {
    assert_relations(
        in_policy("node a() $"),
        &[
            (Wider, "", "node b()"),
            (Equivalent, "", "node b() { require off: false }"),
            (Wider, "", "node *"),
            (Incomparable, "node b()", "node c()"),
            (Wider, "node * node b(n: int)", "node *"),
            (Narrower, "node *", r#"node * each "delete_*" { require off: false }"#),
            (Wider, r#"node * each "d*" { ask x: true }"#, r#"node * each "de*" { ask x: true }"#),
            (
                Wider,
                r#"node * node b() each b | "b" { require off: false }"#,
                r#"node * each "b" { require off: false }"#,
            ),
        ],
    );
}

#[test]
fn flows() {
    assert_relations(
        in_policy("node a(n: int) node b(n: int) node c() $"),
        &[
            (Equivalent, "flow { start -> a  a -> b, c }", "flow named { a -> c  a -> b  start -> a }"),
            (Narrower, "", "flow { start -> a  a -> b }"),
            (
                Wider,
                "flow { start -> a  a -> b  b -> a at most 1 times  b -> end }",
                "flow { start -> a  a -> b  b -> a at most 2 times  b -> end }",
            ),
            (Wider, "flow { start -> a  a -> a at most 10 times }", "flow { start -> a  a -> a at most 20 times }"),
            (Narrower, "flow { start -> a, b  a -> b }", "flow { start -> a  a -> b }"),
            (Narrower, "flow { start -> a  a -> a }", "flow { start -> a  a -> a at most 2 times }"),
            (Narrower, "flow { start -> a  a -> b }", "flow { start -> a  a -> b if args.n > 0 }"),
            (Incomparable, "flow { start -> a  a -> b }", "flow { start -> a  a -> b on failure }"),
            (Incomparable, "flow { start -> a  a -> b }", "flow { start -> a  a -> b  b -> end }"),
            (Narrower, "flow { start -> a  a -> b, end  b -> end }", "flow { start -> a  a -> b  b -> end }"),
            (
                Incomparable,
                "flow { start -> a  a -> end  c -> b }",
                "flow { start -> a  a -> end  c -> b  a -> b on failure }",
            ),
            (Narrower, "each b { require x: succeeded a }", "flow { start -> a  a -> b }"),
        ],
    );
}
