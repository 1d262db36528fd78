//! Bundled packs, their private names, and `override`.

use aura_compiler::{Compilation, compile, compile_text, pack_names};
use aura_contract::manifest::Sources;
use aura_ir::ExprKind;
use aura_ir::policy::ClauseKind;

use crate::support::accepted;

/// A pack whose one rule is true exactly when `LIMIT` is 7.
const PACK: &str = r#"
    import "demo/part.aura"
    /// A setting.
    const LIMIT: number = 5
    /// Another.
    const NAMES: [string] = []
    const DOUBLE = twice(LIMIT)
    const IS_SEVEN = DOUBLE == 14
    node pay(amount: Amount) { require seven: IS_SEVEN }
"#;
const PART: &str = "type Amount = number  fn twice(x: number) = x * 2";

fn with_pack(declarations: &str) -> Compilation {
    let root = format!("policy p  import \"std:demo\"\n{declarations}");
    let files = [("p.aura", root.as_str()), ("std:demo.aura", PACK), ("std:demo/part.aura", PART)];
    compile("p.aura", &Sources { files: files.map(|(name, text)| (name.into(), text.into())).into() })
}

#[cfg(test)]
fn limit_is_seven(declarations: &str) -> bool {
    let policy = accepted(with_pack(declarations));
    let ClauseKind::Require(rule) = &policy.nodes[1].clauses[0].kind else { panic!("no rule") };
    matches!(rule.condition.kind, ExprKind::Literal(aura_contract::Value::Bool(true)))
}

#[test]
fn every_pack_compiles_alone_and_again_from_its_sources() {
    assert!(pack_names().any(|name| name == "coding"));
    for name in pack_names() {
        let compiled = compile_text(&format!("policy p  import \"std:{name}\"  import \"std:{name}\"  node own()"));
        let sources = compiled.sources.to_sources();
        assert_eq!(sources.files[1].0, format!("std:{name}.aura"));
        assert_eq!(accepted(compile("policy.aura", &sources)).nodes.len(), accepted(compiled).nodes.len());
    }
}

#[test]
fn stored_sources_keep_the_pack_that_they_were_built_with() {
    let files = [("p.aura", r#"policy p  import "std:coding""#), ("std:coding.aura", "node older()")];
    let sources = Sources { files: files.map(|(name, text)| (name.into(), text.into())).into() };
    assert_eq!(accepted(compile("p.aura", &sources)).nodes[1].name, "older");
}

#[test]
fn an_override_reaches_every_use_and_can_read_the_old_value() {
    assert!(!limit_is_seven(""));
    assert!(limit_is_seven("override LIMIT = 7"));
    assert!(limit_is_seven("override LIMIT = LIMIT + MORE  const MORE = 2"));
    assert!(limit_is_seven(r#"override LIMIT = 5.5 + len(NAMES) * 1.5  override NAMES = NAMES + ["a"]"#));
}

#[test]
fn private_names_are_free_for_the_user() {
    let mine = "const DOUBLE = 7  fn twice(x: string) = x + x  type Amount = string  override LIMIT = DOUBLE
        node mine(a: Amount) { require r: twice(args.a) != args.a }";
    let policy = accepted(with_pack(mine));
    assert_eq!(policy.nodes.len(), 3);
    assert!(limit_is_seven("const DOUBLE = 7  fn twice(x: string) = x  override LIMIT = DOUBLE"));
}

#[test]
fn the_helpers_and_mcp_tools_of_bundled_packs_are_free_for_the_user() {
    let policy = accepted(compile_text(
        r#"policy p  import "std:coding"  import "std:web"  import "std:git"
        fn as_written(n: int) = n  fn is_closed_by(n: int) = n  fn is_plain_address(n: int) = n  fn looks_like_data(n: int) = n
        node mcp__github__get_me(n: int) {
          require mine: as_written(is_closed_by(is_plain_address(looks_like_data(args.n)))) > 0
        }"#,
    ));
    let declared = policy.nodes.iter().filter(|node| node.name == "mcp__github__get_me");
    assert_eq!(declared.map(|node| node.span.file).collect::<Vec<_>>(), [0]);
    assert!(compile_text(r#"policy p  import "std:coding"  node Bash(..)"#).policy.is_none());
}

#[test]
fn a_wrong_adjustment_is_one_error_in_the_users_file() {
    for (text, code, help) in [
        ("override LIMT = 7", "unknown_name", "did you mean `LIMIT`?"),
        ("override DOUBLE = 7", "unknown_name", "lists its settings"),
        ("const X = DOUBLE", "unknown_name", "declare it"),
        ("const LIMIT = 7", "duplicate_name", "write `override LIMIT = …`"),
        ("override LIMIT = 1  override LIMIT = 2", "duplicate_name", "remove one"),
        ("override NAMES = [1]", "type_mismatch", ""),
        ("const X: int = 1.5", "type_mismatch", ""),
        ("override LIMIT = count(started pay)", "not_constant", ""),
        ("override LIMIT = X  const X = LIMIT", "recursion", ""),
        (r#"import "std:codng""#, "unknown_pack", "did you mean `coding`?"),
        (r#"import "std:demo/part""#, "unknown_pack", ""),
    ] {
        let faults = with_pack(text).diagnostics;
        let [fault] = faults.as_slice() else { panic!("{text}: {faults:#?}") };
        assert_eq!((fault.code, fault.primary.span.file), (code, 0), "{text}");
        assert!(fault.help.as_deref().unwrap_or_default().contains(help), "{text}: {:?}", fault.help);
    }
}

#[test]
fn tools_share_a_signature_and_may_differ_in_letter_case() {
    let policy = accepted(compile_text(
        "policy p  node Bash, bash(command: string) { require r: args.command != \"\" }  node *",
    ));
    let names: Vec<_> = policy.nodes.iter().map(|node| (node.name.as_str(), node.clauses.len())).collect();
    assert_eq!(names, [("end", 0), ("Bash", 1), ("bash", 1), ("*", 0)]);
}

#[test]
fn a_type_of_the_policy_does_not_hide_a_parsed_type_from_a_pack() {
    crate::support::policy("import \"std:coding\"  type Command = int  type Path = int  node count(n: Command)");
}
