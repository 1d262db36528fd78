//! The checks on what a node's rules imply.

use aura_contract::manifest::ProofVerdict;

use super::{assert_counts, assert_snapshot, findings};
use crate::support::report;

#[test]
fn contradiction() {
    assert_counts(
        "contradiction",
        "effect big",
        &[
            (1, "node a(n: int) { require low: args.n > 10 require high: args.n < 11 }"),
            (0, "node a(n: number) { require low: args.n > 10 require high: args.n < 11 }"),
            (1, r#"node a(s: string) { require x: args.s.starts_with("a") require y: args.s.matches("b.*") }"#),
            (0, r#"node a(s: string) { require x: args.s.starts_with("a") require y: args.s.matches(".*b") }"#),
            (1, "node a() node b() { require x: started a require y: not started a }"),
            (1, "node a(n: int) { require x: args.n != args.n }"),
            (0, r#"node a(n: int) { require x: args.n != args.n waive contradiction "Off." }"#),
            (1, "node a() node end { require x: count(started a) > 2 require y: count(started a) < 2 }"),
            (1, "node a(n: int) { require zero: args.n == 0 ask big: 1 / args.n > 5 }"),
            (0, "node a(n: int) { require zero: args.n == 0 ask big: args.n > 5 }"),
            (1, "node a(n: int) { require zero: args.n == 0 once per 1 / args.n }"),
            (1, "node a(n: int) { require zero: args.n == 0 is @big if 1 / args.n > 5 }"),
            (1, r#"import "tools.json" node imported { require x: args.size > 5 }"#),
            (0, r#"import "tools.json" node imported { require x: args.size > 4 }"#),
            (1, "node a(n: int) node b(n: int) each * { require low: args.n > 2 require high: args.n < 1 }"),
        ],
    );
}

#[test]
fn contradiction_in_results() {
    assert_counts(
        "contradiction",
        "",
        &[
            (1, "node a() -> int { ensure low: result > 2 ensure high: result < 1 }"),
            (
                1,
                "node a(n: int) -> int { require x: args.n > 9 ensure same: result == args.n ensure small: result < 5 }",
            ),
            (0, "node a(n: int) -> int { require x: args.n > 9 ensure small: result < 5 }"),
            (0, "node b() node a() -> int { require before: not started b ensure after: started b }"),
            (0, "node a() -> int { ensure withheld: false }"),
        ],
    );
}

#[test]
fn switching_off_is_no_contradiction() {
    assert_counts(
        "contradiction",
        "effect big",
        &[
            (0, "node a() { require off: false }"),
            (0, "const ON = false node a() { require off: ON }"),
            (1, "node a() { require off: 1 > 2 }"),
            (0, "node a(n: int) { is @big if args.n > 9 require x: args.n > 20 } each @big { require off: false }"),
            (0, r#"node * each "delete_*" { require off: false }"#),
            (0, "node a(n: int) { is @big if args.n > 9 } each @big { require x: args.n < 5 }"),
            (1, "node a(n: int) { is @big if args.n > 9 require y: args.n > 20 } each @big { require x: args.n < 5 }"),
        ],
    );
}

#[test]
fn a_contradiction_names_the_fewest_rules() {
    assert_snapshot(
        "contradiction",
        &[
            "node a(x: int, y: int) {\n  require a: args.x > args.y\n  require b: args.y > 5\n  require c: args.x < 3\n  require d: args.y < 2\n}",
            "import \"tools.json\"\nnode imported { require large: args.size > 5 }",
            "node split(guests: number) {\n  require empty: args.guests == 0\n  ask dear: 90 / args.guests > 30\n}",
            "node a(n: number) node b(n: number)\neach * {\n  require low: args.n > 2\n  require high: args.n < 1\n}",
            "node a() -> number {\n  ensure low: result > 2\n  ensure high: result < 1\n}",
        ],
    );
}

#[test]
fn a_finding_leaves_the_properties_their_verdicts() {
    let report = report("policy p node a(n: int) { require x: args.n < args.n } node b() prove can: reachable b");
    assert_eq!((report.findings[0].code, report.properties[0].verdict), ("contradiction", ProofVerdict::Proved));
}

#[test]
fn redundant_rule() {
    assert_counts(
        "redundant_rule",
        "effect big",
        &[
            (1, "node a(n: int) { require x: args.n < 10 require y: args.n < 100 }"),
            (0, "node a(n: int) { require x: args.n < 10 require y: args.n > 0 }"),
            (1, "node a(n: int) { require x: args.n < 10 require y: args.n <= 9 }"),
            (2, "node a(n: int) { require x: args.n < 10 require y: args.n <= 9 require z: 10 > args.n }"),
            (0, "node a(n: int) { require x: 1 / args.n > -5 }"),
            (0, r#"node a(n: int) { require x: args.n < 10 require y: args.n < 100 waive redundant_rule "Law." }"#),
            (1, r#"import "tools.json" node imported { require x: args.size <= 5 }"#),
            (0, r#"import "tools.json" node imported { require x: args.size <= 4 }"#),
            (1, "node a(n: int) { require x: args.n < 10 ask big: args.n > 10 }"),
            (0, "node a(n: int) { require x: args.n < 10 ask big: args.n > 8 }"),
            (0, "node a(n: int) { ask always: true }"),
            (1, "node a(n: int) { ask big: args.n > 8 ask huge: args.n > 80 }"),
            (1, "node a() -> int { ensure x: result < 10 ensure y: result < 100 }"),
            (0, "node b() node a() -> int { require x: not started b ensure y: not started b }"),
            (0, "node a(n: int) { require off: false require x: args.n < 10 require y: args.n < 100 }"),
            (0, "node a(n: int) { require w: args.n > 50 require x: args.n < 10 require y: args.n < 100 }"),
            (0, "node a(n: int) { is @big if args.n > 9 require x: args.n < 10 } each @big { require off: false }"),
            (0, "node a(n: int) { is @big if args.n > 9 require x: args.n > 0 } each @big { require y: args.n < 50 }"),
            (0, "node a() { require quota: count(started a) < 3 }"),
        ],
    );
}

#[test]
fn a_shared_rule_is_redundant_only_if_it_is_everywhere() {
    let common = "node a(n: int) { require x: args.n < 10 } each * { require shared: args.n < 100 }";
    assert_counts(
        "redundant_rule",
        common,
        &[
            (0, "node b(n: int)"),
            (1, "node b(n: int) { require x: args.n < 20 }"),
            (0, "node b(n: int) { require off: false }"),
        ],
    );
    let (found, text) = findings("redundant_rule", &format!("{common} node b(n: int) {{ require own: args.n <= 99 }}"));
    assert!(found.len() == 1 && found[0].message.starts_with("`own`"), "{text}");

    assert_counts(
        "redundant_rule",
        r#"node * each "a*" { require x: count(started *) < 3 }"#,
        &[
            (0, "each * { require y: count(started *) < 9 }"),
            (0, r#"each "b*" { require y: count(started *) < 9 }"#),
            (1, r#"each "ab*" { require y: count(started *) < 9 }"#),
        ],
    );
}

#[test]
fn only_the_users_own_rules_are_redundant() {
    assert_counts(
        "redundant_rule",
        r#"import "std:web""#,
        &[(0, ""), (1, r#"each fetch { ask idle: args.raw == true and args.raw == false }"#)],
    );
}

#[test]
fn a_redundant_rule_names_its_cause() {
    assert_snapshot(
        "redundant_rule",
        &[
            "node order(n: int) {\n  require some: args.n > 0\n  require few: args.n <= 10\n  require sane: args.n <= 100\n  ask bulk: args.n > 50\n}",
            "node pay(n: int) {\n  ask large: args.n > 8\n  ask huge: args.n > 80\n}",
            "import \"tools.json\"\nnode imported { require small: args.size < 9 }",
            "node a(n: int) { require x: args.n < 1 }\nnode b(n: int) { require x: args.n < 2 }\neach * { require y: args.n < 3 }",
        ],
    );
}

#[test]
fn vacuous_property() {
    assert_counts(
        "vacuous_property",
        "node off() { require off: false } node on(n: int) { require x: args.n > 0 }",
        &[
            (1, "prove p at off: false"),
            (0, "prove p at on: args.n > 0"),
            (0, "prove p at on | off: true"),
            (1, "node next() { require x: succeeded off } prove p: on before next"),
            (0, "node next() { require x: succeeded on } prove p: on before next"),
            (1, "flow { start -> off  off -> on } prove p at on: args.n > 5"),
            (0, r#"prove p at off: false each off { waive vacuous_property "Off for now." }"#),
            (1, "prove p: terminates"),
            (0, "flow { start -> on } prove p: terminates"),
        ],
    );
    assert_snapshot(
        "vacuous_property",
        &["node purge() { require off: false }\nprove safe at purge: approved\nprove finishes: terminates"],
    );
}

#[test]
fn a_rule_among_many_is_compared_with_its_neighbours() {
    let rules =
        |range: std::ops::Range<u32>| String::from_iter(range.map(|at| format!("require r{at}: args.n != {at} ")));
    let node = format!("node t(n: int) {{ {} require again: args.n != 45 {} }}", rules(0..50), rules(50..100));
    assert_counts("redundant_rule", "", &[(1, &node)]);
}

#[test]
fn a_long_chain_of_exclusions_is_judged_like_a_short_one() {
    let chain: String = (0..10_000).map(|number| format!("args.x != {number} and ")).collect();
    assert_counts("contradiction", "", &[(0, &format!("node a(x: int) {{ require r: {chain} true }}"))]);
}
