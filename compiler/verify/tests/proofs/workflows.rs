//! What follows from the edges of a workflow.

use aura_contract::manifest::ProofVerdict::{Proved, Unknown, Violated};

use super::{assert_claims, story, text};
use crate::support::report;

#[test]
fn order_follows_from_choices_forks_and_joins() {
    assert_claims(
        "node plan() node left() node right() node merge() node yes() node no() node sorry() node lost()
        workflow { start -> plan  fork plan -> left, right  join left, right -> merge  merge -> yes, no  left -> sorry on failure }",
        &[
            "plan before yes", "left before merge", "right before no", "yes excludes no", "sorry excludes merge", "reachable yes", "reachable sorry",
            "always count(started merge) <= 1",
        ],
        &["left before right", "left before sorry", "left excludes right", "reachable lost", "at right: not started left"],
    );
}

#[test]
fn loops_are_counted() {
    assert_claims(
        "node plan() node book() node check() node pay() { retries 2 } node quote()
        workflow { start -> plan  plan -> book  book -> check  check -> book at most 3 times  check -> pay  pay -> each quote at most 5 times }",
        &[
            "always count(started book) <= 4", "at check: count(started check) < 4", "always count(started pay) <= 3",
            "always count(started quote) <= 5",
        ],
        &["always count(started book) <= 3", "always count(started pay) <= 2", "always count(started quote) <= 4"],
    );
    assert_claims(
        "node a() node b() workflow at most 6 steps { start -> a  a -> b  b -> a }",
        &["always count(started *) <= 6"],
        &["always count(started *) <= 5"],
    );
}

#[test]
fn an_end_begins_a_new_run() {
    assert_claims(
        "node plan() node book() node skip()
        workflow { start -> plan  plan -> book, skip  book -> book at most 2 times  book, skip -> end }",
        &[
            "at book: count(started book since succeeded plan) < 3",
            "at end: said or failed * or not started * or succeeded book | skip",
        ],
        &[
            "always count(started book) <= 3",
            "book excludes skip",
            "at book: count(started book since succeeded plan) < 2",
        ],
    );
}

#[test]
fn guards_hold_on_the_way() {
    let policy =
        "state { total: number } node price { writes total } node pay { reads total } node review { reads total }
        workflow { start -> price  price -> pay if state.total <= 100  price -> review if state.total > 100 }";
    assert_claims(
        policy,
        &["at pay: (last(succeeded price).result.total ?? 0) <= 100", "reachable review"],
        &["at pay: args.total <= 100"],
    );
    assert!(text(&story(policy, "reachable review")).contains("`price` answers {\"total\":101}"));
}

#[test]
fn a_counterexample_finds_the_long_way_round() {
    let chain = String::from_iter((0..30).map(|n| format!("n{n} -> n{}\n", n + 1)));
    let nodes = String::from_iter((0..=30).map(|n| format!("node n{n}()\n")));
    assert_claims(
        &format!("{nodes} node review() node ship() workflow {{ start -> review, n0  {chain} review, n30 -> ship }}"),
        &["review | n7 before ship", "reachable n30"],
        &["review before ship"],
    );
}

#[test]
fn terminates_and_ctl_read_the_workflow() {
    for (verdict, claim, workflow) in [
        (Violated, "terminates", "workflow { start -> a  a -> a, end }"),
        (Proved, "terminates", "workflow { start -> a  a -> a at most 2 times  a -> end }"),
        (Proved, "terminates", "workflow at most 5 steps { start -> a  a -> a, end }"),
        (Violated, "terminates", "workflow at most 5 steps { start -> each a }"),
        (Proved, "terminates", "workflow { start -> each a at most 5 times }"),
        (Unknown, "terminates", "workflow { start -> b  b -> b, end }"),
        (Violated, "terminates", "flow { start -> a } workflow { start -> a  a -> a }"),
        (Proved, "ctl AG (EF end)", "workflow { start -> a  a -> a, end }"),
        (Violated, "ctl AF end", "workflow { start -> a  fork a -> b, end }"),
    ] {
        let source = format!(
            "policy p state {{ n: int }} node a() node b {{ attests decreasing n }} {workflow} prove it: {claim}"
        );
        let report = report(&source);
        assert_eq!(report.properties[0].verdict, verdict, "{source}");
        assert!(report.findings.iter().all(|finding| finding.code != "vacuous_property"), "{source}");
    }
}
