//! Where parsed values may stand, and which of their queries are indexed.

use aura_ir::policy::ClauseKind;
use aura_ir::query::Query;

use crate::support::codes;

fn rule(condition: &str) -> String {
    format!("node a(s: string, j: json) {{ require r: {condition} }}")
}

#[test]
fn misuse_is_refused() {
    for (text, code) in [
        ("node a(file: Path)".into(), "type_mismatch"),
        ("type T = { u: [Url] }  node a() -> T?".into(), "type_mismatch"),
        ("context { home: Path }".into(), "type_mismatch"),
        ("context { home: string }  const ROOT = path(context.home)".into(), "not_constant"),
        ("node a(s: string) { once per sql(args.s) }".into(), "type_mismatch"),
        ("origin o  node a(s: string) { vouches [email(args.s)] as o }".into(), "type_mismatch"),
        (format!("fn f(p: Path) = true  {}", rule("f(args.j)")), "type_mismatch"),
        (rule("args.s.under(\"/srv\")"), "type_mismatch"),
        (rule("path(args.s) == \"/srv\""), "type_mismatch"),
        (rule("shell(args.s) == shell(\"ls\")"), "type_mismatch"),
        (rule("url(args.s) from user"), "type_mismatch"),
        (rule("url(args.s).hots == \"a\""), "unknown_field"),
        (rule("url(args.s).in_domain(\"*.example\")"), "invalid_constant"),
        (rule("any(path(c.args.s + args.s).under(cwd) for c in started a)"), "ambiguous_path"),
        (rule("any(path(f).under(cwd) for f in distinct(c.args.s for c in started a))"), "ambiguous_path"),
        (rule("path(last(started a).args.s + last(failed a).args.s).under(cwd)"), "ambiguous_path"),
        (rule("path(shell(args.s).commands[0].words[0].text).under(cwd)"), "ambiguous_path"),
        (
            rule("any(path(f).under(cwd) for f in distinct(f for c in shell(args.s).commands for f in c.args))"),
            "ambiguous_path",
        ),
    ] {
        assert_eq!(codes(&text), [code], "{text}");
    }
}

#[test]
fn queries_on_paths_need_no_scan() {
    for condition in [
        "any(path(c.args.s) == path(args.s) for c in started a)",
        "path(args.s) in [path(f) for c in started a for f in shell(c.args.s).writes]",
        "any(path(c.args.s).under(cwd) and path(c.args.s).glob(\"src/**\") for c in succeeded a)",
        "any(path(c.args.s).under(\"/srv\") for c in started a across sessions)",
    ] {
        let policy = aura_compiler::compile_text(&format!("policy p {}", rule(condition))).policy.unwrap();
        let clause = policy.nodes.iter().flat_map(|node| &node.clauses).next().unwrap();
        assert!(
            matches!(&clause.kind, ClauseKind::Require(rule) if Query::scans(&rule.condition).is_empty()),
            "{condition}"
        );
    }
}
