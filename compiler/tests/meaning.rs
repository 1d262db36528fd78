//! What lowered expressions evaluate to, by the reference evaluator.

use aura_contract::trace::Step;
use aura_contract::{Decimal, Verdict};
use aura_reference::Reference;

use crate::support::{codes, policy};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    True,
    False,
    Fails,
}
use Outcome::{Fails, False, True};

/// Evaluates a condition as an `ask`, whose three verdicts tell the outcomes apart.
#[cfg(test)]
fn evaluate(declarations: &str, parameters: &str, lets: &str, condition: &str, args: &str) -> Outcome {
    let policy = policy(&format!("{declarations}\nnode test({parameters}) {{ {lets}\nask tested: {condition} }}"));
    let line = format!(r#"{{"type": "call", "id": "1", "tool": "test", "args": {args}}}"#);
    let call = Step::parse(&line).unwrap().event.unwrap();
    let ruling =
        Reference::new(&policy, aura_contract::event::Mode::Enforce).submit(&call, Decimal::ZERO, false).unwrap();
    match ruling.verdict {
        Verdict::Ask => True,
        Verdict::Allow => False,
        Verdict::Deny => {
            assert!(ruling.rules.iter().eq(["tested"]), "{condition}: {ruling:?}");
            Fails
        }
    }
}

#[test]
fn json_is_checked_when_it_is_read() {
    for (condition, json, expected) in [
        ("args.j == 5", "5.0", True),
        ("args.j == 5", "5.5", False),
        ("args.j != 5", "null", True),
        ("args.j != 5", "\"5\"", Fails),
        ("args.j == args.absent", "5", False),
        ("args.j == args.absent", "null", True),
        ("args.j == args.text", "5", Fails),
        ("args.j == [1, 2]", "[1, 2]", True),
        ("args.j == [1, 2]", "[1, \"2\"]", Fails),
        ("args.j == []", "[]", True),
        ("args.j", "true", True),
        ("not args.j", "null", Fails),
        ("\"a\" in args.j", "[null, \"a\"]", True),
        ("\"a\" in args.j", "{\"a\": 1}", True),
        ("\"5\" not in args.j", "[5]", Fails),
        ("\"a\" in args.j", "\"a\"", Fails),
        ("5 in args.j", "[5]", True),
        ("args.j in [\"a\"]", "\"a\"", True),
        ("args.j not in [\"a\"]", "null", Fails),
        ("args.j[\"k\"] == null", "{}", True),
        ("args.j.k.deeper == null", "{}", Fails),
        ("args.j[0] == 1", "[1]", True),
        ("args.j[1] == null", "[1]", Fails),
        ("args.j > now", "\"2026-01-01\"", True),
        ("args.j + 1h > now", "\"1970-01-01\"", True),
        ("args.j <= 1m", "60", True),
        ("args.j.a + args.j.b < args.j.c", "{\"a\": 1, \"b\": 2, \"c\": 4}", True),
        ("args.j.a + args.j.b > 0", "{\"a\": \"1\", \"b\": \"2\"}", Fails),
        ("args.j + \"b\" == \"ab\"", "\"a\"", True),
        ("args.j % 2 == 0", "2.5", Fails),
        ("(args.j.a ?? \"\") == (args.j.b ?? \"\")", "{}", True),
        ("(args.j ?? 1) <= 3", "2.5", True),
        ("all(x.n > 0 for x in args.j)", "[{\"n\": 1}]", True),
        ("all(true for x in args.j)", "{}", Fails),
        ("sum(args.j) == 3 and len(args.j) == 2", "[1, 2]", True),
        ("keys(args.j) == [\"a\"]", "{\"a\": 1}", True),
        ("cheap(args.j)", "{\"price\": 1, \"name\": \"x\"}", True),
        ("cheap(args.j)", "{\"price\": \"1\"}", Fails),
    ] {
        let (function, parameters) =
            ("fn cheap(item: { price: number }) = item.price < 5", "j: json, absent: string?, text: string?");
        let args = format!(r#"{{"j": {json}, "text": "x"}}"#);
        assert_eq!(evaluate(function, parameters, "", condition, &args), expected, "{condition} of {json}");
    }
}

#[test]
fn a_test_against_null_narrows_its_path() {
    let parameters = "x: int?, r: { y: int? }?, all: [int?]";
    let lets = "let alias = args.x  let known = args.x != null  let top = max(n for n in args.all if n != null)";
    for condition in [
        "args.x != null and args.x > 0",
        "not (null == args.x or args.x <= 0)",
        "not (args.x != null implies args.x <= 0)",
        "if not (args.x == null) then args.x > 0 else false",
        "if args.x == null or args.r == null then false else args.x > 0 and (args.r.y ?? 0) > 0",
        "args.r != null and args.r.y != null and args.r.y > 0",
        "alias != null and args.x > 0",
        "known and alias > 0",
        "given(args.x) and args.x > 0",
        "top != null and top > 0",
        "args.all[0] != null and args.all[0] > 0",
        "any(n > 0 for n in args.all if n != null)",
        "any(true for n in args.all if n != null for m in range(n) if m < n)",
    ] {
        let outcome = |args| evaluate("fn given(x: int?) = x != null", parameters, lets, condition, args);
        assert_eq!(outcome(r#"{"x": 1, "r": {"y": 1}, "all": [1]}"#), True, "{condition}");
        assert_eq!(outcome(r#"{"all": [null]}"#), False, "{condition}");
    }
    for condition in [
        "args.x > 0 and args.x != null",
        "args.x != null or args.x > 0",
        "(args.x != null and true) or args.x > 0",
        "(args.x != null or true) and args.x > 0",
        "if args.x != null then true else args.x > 0",
        "args.r != null and args.r.y > 0",
        "args.all[0] != null and args.all[1] > 0",
        "any(true for n in args.all if args.x != null) and args.x > 0",
        "args.x in [1]",
    ] {
        assert_eq!(
            codes(&format!("node a({parameters}) {{ require r: {condition} }}")),
            ["unguarded_optional"],
            "{condition}"
        );
    }
}

#[test]
fn operators_and_functions_have_their_types() {
    let declarations = r#"
        const HALF = WHOLE / 2  const WHOLE = 1h  const SQUARES = [n * n for n in range(4)]
        fn first(a: int, b: int) = a
        fn is(text: string, pattern: string) = text.matches(pattern)
        fn dear(tiers: ["gold" | "silver"]) = "gold" in tiers
        fn shadow(WHOLE: int) = [WHOLE for WHOLE in [WHOLE + 1]]"#;
    for condition in [
        "7 / 2 == 3.5 and 5.0 % 2 == 1 and -7 % 3 == 2 and round(2.5, 0) % 2 == 1",
        "HALF == 30m and 2 * HALF - 500ms < WHOLE and WHOLE / HALF == 2 and sum([1s, 1m]) == 61s and abs(-1d) == 24h",
        "time(\"2026-01-02\") - time(\"2026-01-01\") == 1d and 1h + now > now",
        "min(3, 2.5) + max(1, 2, 3) == 5.5 and max([]) == null and max(now, now + 1s) > now",
        "SQUARES == [0, 1, 4, 9] and [1] + [2.5] == [1, 2.5] and sum([]) == 0",
        "first(1, last([])) == 1 and 1.first(2) == 1 and shadow(1) == [2]",
        "is(\"ab\", \"a\" + \".\") and dear([\"gold\"]) and dear([args.tier ?? \"gold\"])",
        "2 > 1 and 1 >= 1 and not (1 > 1) and not (1 >= 2) and 1 not in [2]",
        "(args.filter ?? {}).name == null and { \"a\": now }[\"a\"] == now",
        "(try 1 / 0 > 0 else true) and (try last([]) + 1 else 2) == 2 and all(x > 0 for x in [])",
        "not started test and not (if true then said else false) and not any(running test for n in [1]) and none",
        "len([args.tier, 1, now]) == 3 and args == args",
    ] {
        let (parameters, lets) = (
            r#"tier: "gold" | "silver"?, filter: { name: string? }?"#,
            "let none = not calls  let calls = started test",
        );
        assert_eq!(evaluate(declarations, parameters, lets, condition, "{}"), True, "{condition}");
    }
}

#[test]
fn entries_of_several_nodes_join_their_fields() {
    let nodes = "node a(n: int, only: string, odd: string) -> { ok: bool }  node b(n: number, odd: int)";
    for (condition, errors) in [
        ("c.args.n > 0 and c.args.only == \"x\" and c.args.odd > 1 and c.result.ok", &[][..]),
        ("c.args.n % 2 == 0", &["type_mismatch"]),
        ("len(c.args.only) > 0", &["unguarded_optional"]),
        ("c.args.odd == c.result", &["json_comparison"]),
        ("c.args.none == 1", &["unknown_field"]),
        ("c.node == \"c\"", &["not_in_enum"]),
    ] {
        assert_eq!(
            codes(&format!("{nodes}  prove p: always all({condition} for c in succeeded a | b)")),
            errors,
            "{condition}"
        );
    }
    policy(&format!("{nodes}  node *  prove p: always all(c.node != \"c\" and c.args.any == 1 for c in started *)"));
}

#[test]
fn a_test_of_one_query_does_not_cover_another() {
    for other in [
        "max(c.args.n for c in started a within 1h)",
        "max(c.args.n for c in succeeded a)",
        "max(c.args.n for c in started a | b)",
        "max(c.args.n for c in started a if c.args.n > 0)",
        "max(-c.args.n for c in started a)",
        "min(c.args.n for c in started a)",
    ] {
        let rule = format!("max(c.args.n for c in started a) == null or {other} < 3");
        let text = format!("node b(n: int) node a(n: int) {{ require r: {rule} }}");
        assert_eq!(codes(&text), ["unguarded_optional"], "{other}");
    }
}
