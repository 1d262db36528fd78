//! Every construct gives the tree that it should, and ends where the next begins.

use aura_grammar::ast::*;
use aura_grammar::parse;

use crate::{EVERYTHING, print, tree};

#[test]
fn every_construct() {
    let parsed = parse(EVERYTHING);
    assert_eq!(parsed.errors, []);
    insta::assert_snapshot!(print::file(&parsed.file).join("\n").replace("; ", ";\n    "));
}

#[test]
fn pieces_need_no_separators() {
    for (source, expected) in [
        ("flow b { start -> quote  quote -> invoice }", "flow b {start -> quote; quote -> invoice}"),
        ("flow { a -> b if x.ok  b, c -> d }", "flow {a -> b if x.ok; b, c -> d}"),
        ("flow { a -> b if v from o | p  q -> d }", "flow {a -> b if (v from o | p); q -> d}"),
        ("flow { a -> b if started *  c -> d }", "flow {a -> b if (started *); c -> d}"),
        ("flow { a -> b at most N times c -> d } flow {}", "flow {a -> b at most N times; c -> d} flow {}"),
        (
            "workflow { fork a -> b, each c join b, c -> d fork x: d -> a if state.n > 1 fork -> join join -> end }",
            "workflow {fork a -> b, each c; join b, c -> d; fork x: d -> a if (state.n > 1); fork -> join; join -> end}",
        ),
        ("flow { a -> each b -> c }", "flow {a -> each; b -> c}"),
        (
            "state { a: int input b: [int] merged by add taints x c: T? }",
            "state {a: int; input b: [int] merged by add taints x; c: T?}",
        ),
        (
            "node a { reads b inferred writes c, d attests pure }",
            "node a {reads b; inferred writes c, d; attests pure}",
        ),
        ("node * node a @e node b", "node * node a @e node b"),
        (
            "const x: [int] = [] override x = x node a, b(c: int)",
            "const x: [int] = [] override x = x node a, b(c: int)",
        ),
        ("const x = started a @e node b", "const x = (started a) @e node b"),
        ("const x = started @e node b", "const x = (started @e) node b"),
        ("type T = int? node a -> { x: T } { ask a: b }", "type T = int? node a -> {x: T} {ask a: b}"),
        ("each * { let m = {} ask a: m == { \"k\": 1 } }", "each * {let m = {}; ask a: (m == {\"k\": 1})}"),
        ("effect @edit effect write", "effect edit effect write"),
    ] {
        assert_eq!(tree(source), expected);
    }
}

#[test]
fn trailing_words_belong_to_the_clause() {
    for (source, expected) in [
        (r#"let x = try a else b else "m""#, r#"let x = (try a else b) else "m""#),
        (r#"require n: if a then b else c else "m""#, r#"require n: (if a then b else c) else "m""#),
        ("vouches if a then b else c as o if d", "vouches (if a then b else c) as o if d"),
        ("once per count(said) across sessions", "once per count((said)) across sessions"),
        ("once per (said across sessions) retryable", "once per (said across sessions) retryable"),
    ] {
        assert_eq!(tree(&format!("node a {{ {source} }}")), format!("node a {{{expected}}}"));
    }
}

#[test]
fn brackets_take_a_trailing_comma() {
    assert_eq!(
        tree("node a(x: { .., }, ..,) fn f(a: int,) = g([1,], [x for x in y,], h(x for x in y,),)"),
        "node a(x: { ..} ..) fn f(a: int) = g([1], [x for x in y], h([x for x in y]))"
    );
}

#[test]
fn spans_cover_their_text() {
    let source = "\u{feff}/// é\n@e node `a`(x: [int]) { ask n: (x.y) not in said // c\n } flow { a -> b  b -> c }";
    let text = |span: Span| &source[span.range()];
    let file = parse(source).file;
    let [first, second] = file.declarations.as_slice() else { panic!("{file:?}") };
    let (DeclarationKind::Node(node), DeclarationKind::Flow(flow)) = (&first.kind, &second.kind) else {
        panic!("{file:?}")
    };
    let (Signature::Written(params), ClauseKind::Ask(rule)) = (&node.signature, &node.clauses[0].kind) else {
        panic!("{node:?}")
    };
    let ExprKind::Binary { op_span, left, right, .. } = &rule.condition.kind else { panic!("{rule:?}") };

    assert_eq!(text(first.span), "@e node `a`(x: [int]) { ask n: (x.y) not in said // c\n }");
    assert_eq!([node.effects[0].span, node.targets[0].span()].map(text), ["@e", "`a`"]);
    assert_eq!([params.span, params.fields[0].ty.span].map(text), ["(x: [int])", "[int]"]);
    assert_eq!(text(node.clauses[0].span), "ask n: (x.y) not in said");
    assert_eq!([left.span, *op_span, right.span].map(text), ["(x.y)", "not in", "said"]);
    assert_eq!([second.span, flow.edges[0].span].map(text), ["flow { a -> b  b -> c }", "a -> b"]);
}

#[test]
fn documentation_attaches_to_what_follows() {
    let file = parse(
        "/// One.\r\n///\r\n///  Two.\r\n// no\r\n@e node a {\r/// Rule.\r ask b: c }\n//// no\nlabel d\n/// Last.",
    )
    .file;
    let DeclarationKind::Node(node) = &file.declarations[0].kind else { panic!("{file:?}") };
    assert_eq!(file.declarations[0].doc.as_deref(), Some("One.\n\n Two."));
    assert_eq!(node.clauses[0].doc.as_deref(), Some("Rule."));
    assert_eq!(file.declarations[1].doc, None);
}
