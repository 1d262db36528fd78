//! Prerequisites, evidence and flows.

use super::assert_claims;

#[test]
fn prerequisites_chain() {
    assert_claims(
        "node a() node b() { require x: succeeded a } node c() { require x: succeeded b or succeeded d }
         node d() { require x: succeeded c } node e() { require x: started b }
         node off() { require x: false } node f() { require x: succeeded off or succeeded f }",
        &[
            "a before c",
            "b before d",
            "a before e",
            "reachable d",
            "always started d implies succeeded a",
            "off excludes a",
        ],
        &["b before e", "d before c", "reachable off", "reachable f", "a excludes e"],
    );
}

#[test]
fn exclusion_needs_started() {
    let pair = |state: &str| format!("node a() {{ require x: not {state} b }} node b() {{ require x: not {state} a }}");
    assert_claims(&pair("started"), &["a excludes b"], &[]);
    assert_claims(&pair("succeeded"), &[], &["a excludes b"]);
    assert_claims(&pair("running"), &["always not (running a and running b)"], &["a excludes b"]);
}

#[test]
fn evidence_goes_stale() {
    assert_claims(
        "node edit() node test() -> { passed: bool }
         node push() { require x: any(c.result.passed for c in succeeded test since started edit) }
         node end { require x: started edit implies succeeded test since started edit }",
        &["edit leads_to test", "test before push", "at push: not running edit", "at end: not running edit"],
        &["test leads_to edit", "at push: last(succeeded test).result.passed", "edit leads_to push"],
    );
}

#[test]
fn a_lookup_carries_what_its_rules_and_ensures_say() {
    assert_claims(
        "node login(user: string) node logout(user: string)
         node quote(id: string) -> { total: number } { require x: args.id.starts_with(\"Q\") ensure sane: result.total <= 500 }
         node pay(id: string, user: string, amount: number) {
           require covered: args.amount <= last(c for c in succeeded quote if c.args.id == args.id).result.total
           require signed_in: last(c for c in succeeded login | logout if c.args.user == args.user).node == \"login\" }",
        &[
            "at pay: args.amount <= 500 and args.id.starts_with(\"Q\")",
            "at pay: any(c.args.user == args.user for c in succeeded login)",
            "quote before pay",
            "reachable pay",
        ],
        &["at pay: args.amount < 500", "at pay: all(c.result.total >= args.amount for c in succeeded quote)", "at pay: not succeeded logout"],
    );
}

#[test]
fn a_bound_that_each_call_hands_on_holds_of_all() {
    assert_claims(
        "node bid(price: number) { require lower: args.price <= (try last(started bid).args.price else 100) }",
        &["at bid: args.price <= 100"],
        &["at bid: args.price < 100"],
    );
}

const STEPS: &str = "node a(n: int) node b(n: int) node c(n: int) node d(n: int)";

#[test]
fn plain_edges_need_a_success() {
    assert_claims(
        &format!(
            "{STEPS} flow {{ start -> a  a -> a, b  b -> a  b -> c if args.n > 2  b -> d on failure  c, d -> end }}"
        ),
        &[
            "a before c",
            "b before c",
            "a before d",
            "at c: args.n > 2",
            "at d: failed b",
            "at c: not running a",
            "reachable d",
        ],
        &["b before d", "c excludes d", "at c: not failed b", "a leads_to c", "at c: not running d"],
    );
}

#[test]
fn a_flow_without_an_end_spans_turns() {
    assert_claims(
        &format!(
            "{STEPS} flow {{ start -> a, c  a -> a at most 2 times  a -> b  c -> d  d -> c on failure at most 1 times }}"
        ),
        &[
            "b excludes d",
            "a excludes c",
            "always count(started a) <= 3",
            "always count(started b) <= 1",
            "always count(started d) <= 2",
            "at b: not running a",
        ],
        &["always count(started a) <= 2", "always count(started c) <= 1", "at b: not failed a"],
    );
}

#[test]
fn a_turn_has_fresh_bounds() {
    assert_claims(
        &format!("{STEPS} flow {{ start -> a  a -> a at most 1 times  a -> end }}"),
        &["at a: count(started a) <= 1 or succeeded end or said"],
        &["always count(started a) <= 2", "at a: count(started a) <= 1 or succeeded end"],
    );
}

#[test]
fn flows_and_rules_combine() {
    assert_claims(
        "node a() node b() { require x: succeeded a } node c() node d() node e()
         flow one { start -> b  b -> c  c -> b, d } flow two { start -> d  d -> e }",
        &["a before d", "a before e", "c before e", "reachable e"],
        &["e before d", "at e: count(started b) <= 1"],
    );
}
