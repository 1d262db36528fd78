//! One mistake gives one error, and the tree keeps everything around it.

use aura_grammar::parse;

use crate::print;

#[track_caller]
fn check(source: &str, errors: usize, expected: &str) {
    let parsed = parse(source);
    assert_eq!(print::file(&parsed.file).join(" "), expected);
    assert_eq!(parsed.errors.len(), errors, "{:#?}", parsed.errors);
}

#[test]
fn a_broken_declaration_keeps_its_name() {
    check(
        "const a = 1 +\ntype B = [\nfn c(x) = x\nlabel d",
        3,
        "const a = ERROR type B = ERROR fn c(ERROR) = ERROR label d",
    );
    check("@e node a(x int) { ask b: c }\nnode d, e -> 1", 2, "@e node a(ERROR) {ask b: c} node d, e(ERROR)");
    check("context { a }\nprove b: c\nprove d: ctl f: AG", 3, "context {ERROR} prove b: ERROR prove d: ctl f: ERROR");
}

#[test]
fn clauses_fail_alone() {
    check(
        "node a {\n let b = f(\n require c: d and\n ask e: f\n taints\n once per g\n}\nnode h",
        3,
        "node a {let b = ERROR; require c: ERROR; ask e: f; ERROR; once per g} node h",
    );
    check("node a { ask b: c = 1 ask d: e }", 1, "node a {ask b: ERROR; ask d: e}");
    check("node a {\n ask b: c\n requre d: e\n}", 1, "node a {ask b: c; require d: e}");
    check("node a {\n ask b: c && !d\n}", 2, "node a {ask b: (c and (not d))}");
}

#[test]
fn edges_fail_alone() {
    check("flow {\n a ->\n b -> c\n c d\n d -> e if (\n e -> f\n}", 3, "flow {b -> c; e -> f ERROR}");
}

#[test]
fn a_missing_or_extra_brace_is_one_error() {
    check("node a {\n ask b: c\n@e node d {\n ask f: g\n}", 1, "node a {ask b: c} @e node d {ask f: g}");
    check("node a(x: int)\n ask b: c\n ask d: e\n}\nnode f", 1, "node a(x: int) {ask b: c; ask d: e} node f");
    check("node a {\n ask b: f(c}\n ask d: e\n}\nnode f", 1, "node a {ask b: ERROR; ask d: e} node f");
    check("node a(x: int {\n ask b: c\n}\nnode d", 1, "node a(ERROR) {ask b: c} node d");
    check("node a { ask b: \"c }\nnode d", 1, "node a {ask b: ERROR} node d");
    check("node a {\n const b = 1\n ask c: d\n}\nnode e", 1, "node a const b = 1 ERROR node e");
    check("flow {\n a -> b\nnode c", 1, "flow {a -> b ERROR} node c");
}
