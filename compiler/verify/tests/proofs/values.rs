//! Claims about one call: numbers, errors, strings, lists, maps, `json` and signatures.

use aura_verify::prove::Outcome;

use super::{assert_claims, decide};

/// Claims about a call to a node with these parameters that passes this rule.
#[track_caller]
fn assert_at(parameters: &str, rule: &str, true_claims: &[&str], false_claims: &[&str]) {
    let at = |claims: &[&str]| claims.iter().map(|claim| format!("at n: {claim}")).collect::<Vec<_>>();
    let (true_claims, false_claims) = ([at(true_claims), at(&[rule])].concat(), at(false_claims));
    let [true_claims, false_claims] =
        [&true_claims, &false_claims].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
    assert_claims(&format!("node n({parameters}) {{ require rule: {rule} }}"), &true_claims, &false_claims);
}

#[test]
fn approval_is_known_but_no_limit() {
    assert_claims(
        "node pay(amount: number) { ask large: args.amount > 200 }",
        &["at pay: args.amount <= 200 or approved", "at pay: approved implies args.amount > 200"],
        &["at pay: args.amount < 200 or approved", "at pay: args.amount <= 5000"],
    );
}

#[test]
fn numbers_lie_on_a_grid_and_overflow() {
    assert_at(
        "x: number, y: number",
        "args.x > 0 and args.y >= 0",
        &[
            "args.x >= 0.000000000000000001",
            "args.x - args.y < 99999999999999999999.5 or args.x > 1",
            "args.x * 0.6 > 0",
            "args.x * 0.5 <= args.x",
            "abs(-args.x) == args.x",
            "try args.x + args.y > 0 else true",
        ],
        &[
            "args.x + args.y > 0",
            "args.x * 0.5 > 0",
            "args.x / args.y >= 0",
            "args.x / 3 * 3 == args.x",
            "round(args.x, 2) <= args.x",
        ],
    );
    assert_at(
        "x: number, unread: number",
        "args.x > 0 and args.x < 9",
        &["round(args.x, 0) <= 9", "args.x / 4 < 2.26"],
        &["args.unread == args.unread", "round(args.x, 0) < 9"],
    );
    assert_at(
        "n: int",
        "args.n > 10 and args.n < 13",
        &["args.n in [11, 12]", "-args.n % 5 >= 3", "args.n * args.n <= 144"],
        &["args.n % 2 == 0", "args.n % (args.n - 11) == 0"],
    );
}

#[test]
fn an_unread_number_out_of_range_stays_in_the_history() {
    assert_claims("node n(x: number)", &[], &["always all(c.args.x <= 0 or c.args.x > 0 for c in started n)"]);
}

#[test]
fn products_are_bounded_by_their_factors() {
    assert_at(
        "a: number, b: number, share: number",
        "args.a >= 1 and args.a <= 20 and args.b >= 2 and args.b <= 5 and args.share >= 0 and args.share <= 1",
        &[
            "args.a * args.b <= 100",
            "args.a * args.b >= 2",
            "args.a * args.share <= args.a",
            "args.a / args.b <= 10",
            "args.a * args.b == args.b * args.a",
        ],
        &["args.a * args.b < 100", "args.a * args.b != 42", "args.a / args.b <= 9", "args.a * args.share > 0"],
    );
}

#[test]
fn evaluation_stops_early_and_null_is_absent() {
    assert_at(
        "x: int?, flag: bool",
        "args.x == null or args.x > 3",
        &["(args.x ?? 4) >= 4", "args.x != 2", "args.flag or not args.flag or 1 / 0 > 0", "try 1 / 0 > 0 else true"],
        &["args.x != null", "args.flag or 1 / 0 > 0", "not (1 / ((args.x ?? 5) - 5) == 7)"],
    );
}

#[test]
fn string_tests_are_decided_together() {
    assert_at(
        "s: string, t: string",
        r#"args.s.matches(r"(fix|feat)/[a-z]{1,8}") and args.t == args.s"#,
        &[
            r#"args.t.contains("/")"#,
            r#"args.t != "main""#,
            "len(args.s) <= 13",
            r#"not args.s.ends_with("/")"#,
            "len(args.s) + len(args.t) >= 10",
            "args.s.starts_with(args.t)",
        ],
        &[
            r#"args.t.starts_with("fix")"#,
            "len(args.s) <= 12",
            r#"args.s != "fix/a""#,
            "len(args.s) + len(args.t) != 14",
        ],
    );
    assert_at(
        "a: string, b: string, c: string",
        r#"all(s.matches("[xy]") for s in [args.a, args.b, args.c])"#,
        &["args.a == args.b or args.b == args.c or args.a == args.c"],
        &["args.a == args.b or args.b == args.c"],
    );
}

#[test]
fn functions_on_strings_are_congruent_and_yield_witnesses() {
    assert_at(
        "s: string",
        r#"lower(args.s) == "admin""#,
        &[r#"lower(args.s).starts_with("ad")"#, r#"args.s != "root""#],
        &[r#"args.s == "admin""#],
    );
    assert_at(
        "s: string",
        r#"args.s.ends_with("@X.example")"#,
        &[r#"lower(args.s).ends_with("@x.example")"#],
        &[r#"trim(args.s) == args.s"#],
    );
    assert_at("s: string", "number(args.s) <= 10", &["number(args.s) < 11"], &["number(args.s) < 10"]);
    assert_at(
        "s: string",
        r#"split(args.s, "@")[1] == "x.example""#,
        &[r#"len(split(args.s, "@")) >= 2"#],
        &[r#"len(split(args.s, "@")) == 2"#],
    );
    assert_at(
        "s: string, d: string",
        r#"args.s.ends_with("@" + args.d)"#,
        &[r#"args.s.contains("@")"#],
        &[r#"args.d == "x.example""#],
    );
}

#[test]
fn lists_are_reasoned_about_element_by_element() {
    assert_at(
        "xs: [int], to: [string]",
        r#"all(x > 0 and x <= 10 for x in args.xs) and len(args.xs) <= 3 and all(a.ends_with("@x.example") for a in args.to)"#,
        &[
            "not any(x < 0 for x in args.xs)",
            "sum(args.xs) <= 30",
            "sum(x for x in args.xs if x > 5) <= sum(args.xs)",
            "len(args.xs) == 0 or args.xs[0] > 0",
            "(max(args.xs) ?? 0) <= 10",
            r#""eve@y.example" not in args.to"#,
            r#"all(a.contains("@") for a in args.to + ["a@b"])"#,
        ],
        &[
            "sum(args.xs) < 30",
            "args.xs[0] > 0",
            "len(args.to) <= 20",
            "len(distinct(args.xs)) == len(args.xs)",
            "args.xs != [1, 2]",
            "last(args.xs + [1]) == 2",
        ],
    );
    assert_at(
        "items: [{ price: number, tags: [string] }]",
        r#"all(i.price >= 0 for i in args.items) and sum(i.price for i in args.items) <= 50 and all(t != "x" for i in args.items for t in i.tags)"#,
        &["all(i.price <= 50 for i in args.items)", r#"not any("x" in i.tags for i in args.items)"#],
        &["all(i.price < 50 for i in args.items)", r#"not any("y" in i.tags for i in args.items)"#],
    );
}

#[test]
fn tables_and_maps_fail_on_a_missing_key() {
    assert_at(
        "tier: string, n: int",
        r#"args.n <= { "gold": 9, "iron": 2 }[args.tier]"#,
        &["args.n <= 9", r#"args.tier in ["gold", "iron"]"#],
        &["args.n <= 2", r#"args.tier == "gold""#],
    );
    assert_at(
        "m: map[int]",
        r#"all(v > 0 for v in values(args.m)) and "a" in args.m"#,
        &[r#"args.m["a"] > 0"#, "len(args.m) >= 1", r#""a" in keys(args.m)"#],
        &[r#"args.m["b"] > 0"#, "len(args.m) == 1"],
    );
}

#[test]
fn json_is_checked_when_it_is_read() {
    assert_at(
        "j: json",
        r#"args.j.size <= 5 and args.j.kind == "box""#,
        &["args.j.size < 6", "args.j != null", r#"args.j.kind != "bag""#],
        &["args.j.other == null", "args.j.other != 3", "args.j.size < 5"],
    );
}

#[test]
fn times_compare_as_instants() {
    assert_at(
        "when: time",
        "args.when > now and args.when - now <= 7d",
        &["args.when <= now + 8d", "args.when != now"],
        &["args.when <= now + 6d"],
    );
}

#[test]
fn a_schema_bounds_what_arrives() {
    assert_claims(
        "import \"tools.json\" node resize",
        &[
            "at resize: args.size * 2 <= 10 and args.step != 0.3",
            "at resize: args.mode.starts_with(\"fi\") and len(args.code) == 3",
            "at resize: sum(len(tag) for tag in args.tags) <= 12",
        ],
        &[
            "at resize: args.size < 5",
            "at resize: args.step == 0.5",
            "at resize: args.mode == \"fit\"",
            "at resize: len(args.tags) < 3",
        ],
    );
}

#[test]
fn what_cannot_be_decided_is_unknown_and_says_why() {
    let Outcome::Unknown { reason, .. } =
        decide("node n(s: string)", "at n: len(trim(upper(args.s))) <= 3 * len(args.s)")
    else {
        panic!("the prover knows no such law");
    };
    assert!(reason.contains("`trim`") || reason.contains("`upper`"), "{reason}");
}

#[test]
fn a_claim_covers_every_string_of_a_long_list() {
    let addresses = String::from_iter((0..2000).map(|at| format!("\"u{at}@corp.example\", ")));
    let node = format!("node send(to: string) {{ require known: args.to in [{addresses}] }}");
    assert_claims(
        &node,
        &["at send: args.to.ends_with(\"@corp.example\")"],
        &["at send: not args.to.contains(\"1999\")"],
    );
}
