//! Edits to arguments, results and the context.

use aura_verify::diff::Relation::{Equivalent, Incomparable, Narrower, Unknown, Wider};

use super::{assert_relations, compiled, in_policy};

#[test]
fn declared_arguments() {
    assert_relations(
        in_policy("node a$"),
        &[
            (Wider, "(n: int)", "(n: number)"),
            (Wider, "(n: int)", "(n: int?)"),
            (Wider, "(n: int)", "(n: json)"),
            (Wider, "(n: int)", "(n: int, note: string?)"),
            (Wider, "(n: int)", "(n: int, ..)"),
            (Wider, "(n: int, note: string?, ..)", "(n: int, ..)"),
            (Wider, "(at: time)", "(at: string)"),
            (Wider, r#"(k: "x" | "y")"#, r#"(k: "x" | "y" | "z")"#),
            (Wider, r#"(ks: ["x" | "y"])"#, "(ks: [string])"),
            (Wider, "(m: map[int])", "(m: map[number])"),
            (Wider, "(to: { city: string })", "(to: { city: string, zip: string? })"),
            (Incomparable, "(n: int)", "(n: string)"),
            (Incomparable, "(n: int)", "(m: int)"),
            (Incomparable, "(n: int)", "(n: int, note: string)"),
            (Equivalent, "(n: int, m: int)", "(m: int, n: int)"),
            (Equivalent, r#"(k: "x" | "y")"#, r#"(k: string) { require known: args.k in ["x", "y"] }"#),
            (Equivalent, "(n: int) { require x: args.n > 0 }", "(n: int?) { require x: (args.n ?? 0) > 0 }"),
            (Incomparable, "(n: int) { require x: args.n < 9 }", "(n: int, note: string?) { require x: args.n < 5 }"),
        ],
    );
    let capped = "{ require x: args.n > 0 and sum(c.args.n for c in started a) + args.n < 9 }";
    assert_relations(in_policy(&format!("node a$ {capped}")), &[(Wider, "(n: int)", "(n: int, note: string?)")]);
}

#[test]
fn results_and_context() {
    assert_relations(
        in_policy("$"),
        &[
            (Narrower, "node a()", "node a() -> { ok: bool }"),
            (Narrower, "node a() -> { ok: bool }", "node a() -> { ok: bool, at: time }"),
            (Narrower, "node a() -> { ok: bool }", "node a() -> { ok: bool, note: string? }"),
            (Narrower, "node a() -> [number]", "node a() -> [int]"),
            (Narrower, "node a()", "node a() context { user: string }"),
            (Narrower, "node a() context { user: string? }", "node a() context { user: string }"),
            (Wider, r#"node a() context { role: "x" | "y" }"#, "node a() context { role: string }"),
        ],
    );
}

#[test]
fn a_value_that_is_read_differently_is_never_taken_for_the_same() {
    let template =
        "origin known node a() -> $ { vouches result as known } node b(s: string) { require x: args.s from known }";
    assert_relations(in_policy(template), &[(Unknown, "{ id: string }", "{ id: string, note: json }")]);
}

/// Each case is the schema of the argument `x`, then after `;` the node's clauses.
#[test]
fn imported_schemas() {
    let build = |case: &str| {
        let (schema, clauses) = case.split_once(';').unwrap_or((case, ""));
        let tools = format!(
            r#"{{"tools":[{{"name":"a","inputSchema":{{"type":"object","properties":{{"x":{{{schema}}}}}}}}}]}}"#
        );
        compiled(&format!(r#"policy p import "tools.json" node a {{ {clauses} }}"#), &tools.replace('\'', "\""))
    };
    assert_relations(
        build,
        &[
            (Wider, "'type':'integer','maximum':5", "'type':'integer','maximum':6"),
            (Wider, "'type':'number','exclusiveMinimum':0", "'type':'number','minimum':0"),
            (Equivalent, "'type':'integer','exclusiveMinimum':0", "'type':'integer','minimum':1"),
            (
                Equivalent,
                "'type':'integer','maximum':50; require x: (args.x ?? 0) < 9",
                "'type':'integer'; require x: (args.x ?? 0) < 9",
            ),
            (Wider, "'type':'string','maxLength':5", "'type':'string','maxLength':9"),
            (Wider, "'type':'string','pattern':'^[a-z]+$'", "'type':'string','pattern':'^[a-z0-9]+$'"),
            (Equivalent, "'type':'string'", "'type':'string','format':'email'"),
            (
                Wider,
                "'type':'array','items':{'type':'string'},'maxItems':2",
                "'type':'array','items':{'type':'string'}",
            ),
            (
                Wider,
                "'type':'array','items':{'type':'string'},'uniqueItems':true",
                "'type':'array','items':{'type':'string'}",
            ),
            (Wider, "'type':['string','integer']", "'type':['string','integer','boolean']"),
            (
                Narrower,
                "'type':'integer','default':1; require x: args.x < 9",
                "'type':'integer','default':10; require x: args.x < 9",
            ),
            (
                Equivalent,
                "'type':'integer','default':1; require x: args.x < 9",
                "'type':'integer','default':2; require x: args.x < 9",
            ),
            (
                Equivalent,
                "'type':'integer','default':1; require x: args.x < 9",
                "'type':'integer'; require x: (args.x ?? 1) < 9",
            ),
            (
                Narrower,
                "'type':'integer','default':1; require x: all(c.args.x < 9 for c in started a)",
                "'type':'integer','default':10; require x: all(c.args.x < 9 for c in started a)",
            ),
        ],
    );
}
