//! How operators group.

use crate::tree;

#[track_caller]
fn check(start: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(tree(&format!("{start} {source}")), format!("{start} {expected}"));
    }
}

#[test]
fn operators() {
    check(
        "const x =",
        &[
            ("a implies b implies c", "(a implies (b implies c))"),
            ("a or b implies c and d", "((a or b) implies (c and d))"),
            ("a or b and c and d or e", "(a or (b and c and d) or e)"),
            ("(a or b) or c", "((a or b) or c)"),
            ("not a == b and not not c", "((not (a == b)) and (not (not c)))"),
            ("not a not in b", "(not (a not in b))"),
            ("a ?? b < c ?? d", "((a ?? b) < (c ?? d))"),
            ("a ?? b ?? c + d", "(a ?? (b ?? (c + d)))"),
            ("a + b from c | d or e", "(((a + b) from c | d) or e)"),
            ("a - b - c * d / e % f", "((a - b) - (((c * d) / e) % f))"),
            ("-a.b[c] * - -d", "((-a.b[c]) * (-(-d)))"),
            ("a.f(b).g() + f(a, b)", "(method g(method f(a, b)) + f(a, b))"),
            ("if a then b else if c then d else e or f", "(if a then b else (if c then d else (e or f)))"),
            ("try if a then b else c else d implies e", "(try (if a then b else c) else (d implies e))"),
            ("[if a then b else c for a in d if e]", "[(if a then b else c) for a in d if e]"),
        ],
    );
}

#[test]
fn sources_bind_tightest() {
    check(
        "const x =",
        &[
            ("started * * 2", "((started *) * 2)"),
            ("started a | * in b", "((started a | *) in b)"),
            ("not succeeded a since started b | c", "(not (succeeded a since started b | c))"),
            ("said within D + 1", "((said within D) + 1)"),
            ("said within (D + 1)[0].text", "(said within (D + 1))[0].text"),
            ("f(c for c in started a within 1s if b)", "f([c for c in (started a within <1 of 1000ms>) if b])"),
        ],
    );
}

#[test]
fn formulas() {
    check(
        "prove p: ctl",
        &[
            ("AG a implies EF not b or c and d", "((AG a) implies ((EF (not b)) or (c and d)))"),
            ("a implies b implies c", "(a implies (b implies c))"),
            ("f: not E[a or b U AX c]", "f: (not E[(a or b) U (AX c)])"),
            ("A[A U U] and E[U U E] and A", "(A[A U U] and E[U U E] and A)"),
        ],
    );
}

#[test]
fn a_question_mark_covers_a_whole_enum() {
    check("type T =", &[(r#""a" | "b"?"#, r#"("a" | "b")?"#), (r#"[("a" | "b")?]?"#, r#"[("a" | "b")?]?"#)]);
}
