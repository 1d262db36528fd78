//! Files, and which node takes which imported tool.

use aura_compiler::{Compilation, compile};
use aura_contract::Shape;
use aura_contract::manifest::Sources;

use crate::support::accepted;

const TOOLS: &str = include_str!("errors/imported/tools.json");

fn compile_files(files: &[(&str, &str)]) -> Compilation {
    compile(files[0].0, &Sources { files: files.iter().map(|&(name, text)| (name.into(), text.into())).collect() })
}

fn node_names(compiled: Compilation) -> Vec<String> {
    accepted(compiled).nodes.iter().map(|node| node.name.to_string()).collect()
}

#[test]
fn imports_are_relative_to_their_file_and_count_once() {
    let compiled = compile_files(&[
        ("root.aura", r#"policy p  import "lib/a.aura"  import "./lib/../lib//b.aura""#),
        ("lib/a.aura", r#"import "b.aura"  import "../root.aura"  node a()"#),
        ("lib/b.aura", r#"import "a.aura"  import "../../shared.aura"  import "/etc/aura/site.aura"  node b()"#),
        ("../shared.aura", "node c()"),
        ("/etc/aura/site.aura", "node d()"),
    ]);
    assert_eq!(node_names(compiled), ["end", "a", "b", "c", "d"]);
}

#[test]
fn a_file_with_two_names_counts_once_and_compiles_again_from_its_sources() {
    let compiled = compile_files(&[
        ("root.aura", r#"policy p  import "a.aura"  import "../app/a.aura""#),
        ("a.aura", "node a()"),
        ("../app/a.aura", "node a()"),
    ]);
    assert_eq!(node_names(compile("root.aura", &compiled.sources.to_sources())), ["end", "a"]);
}

#[test]
fn a_byte_order_mark_and_line_ends_move_no_error() {
    let clean = "policy p\n// é\nnode a() {\n  require r: nope\n}\n";
    let expected = compile_files(&[("p.aura", clean)]).diagnostics;
    assert_eq!(expected.len(), 1);
    for saved in [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace('\n', "\r")] {
        assert_eq!(compile_files(&[("p.aura", &saved)]).diagnostics, expected);
    }
}

#[test]
fn a_missing_or_empty_root_file_is_one_error() {
    let missing = compile("gone.aura", &Sources { files: Vec::new() });
    assert_eq!(missing.sources.position(missing.diagnostics[0].primary.span).file, "gone.aura");
    for (compiled, code) in [(missing, "unreadable_file"), (compile_files(&[("p.aura", "")]), "missing_policy")] {
        assert_eq!(compiled.diagnostics.iter().map(|diagnostic| diagnostic.code).collect::<Vec<_>>(), [code]);
    }
}

#[test]
fn a_glob_leaves_what_is_named_outright_wherever_that_stands() {
    let root = r#"policy p  import "t.json" prefix "a_"  import "t.json" prefix "b_"  import "t.json" prefix "b_"
        @outbound node "*_list_*", "a_list*"  node b_list_issues  node *"#;
    let policy = accepted(compile_files(&[("p.aura", root), ("t.json", TOOLS)]));
    let outbound = policy.nodes.iter().filter(|node| node.effects.contains(aura_ir::policy::OUTBOUND));
    assert_eq!(outbound.map(|node| node.name.as_str()).collect::<Vec<_>>(), ["a_list_issues"]);
    assert_eq!(policy.other_tools.keys().collect::<Vec<_>>(), ["a_close_issue", "b_close_issue"]);
    let enforced = &policy.other_tools["a_close_issue"].args;
    assert!(matches!(enforced, Shape::Checked(_)));
    assert!(enforced.decode(r#"{"id": 1}"#).is_ok() && enforced.decode(r#"{"id": "1"}"#).is_err());
}

#[test]
fn a_schema_that_cannot_be_enforced_matters_only_if_a_node_takes_it() {
    let tools = r#"[{ "name": "odd", "inputSchema": { "properties": { "x": { "$ref": "other.json" } } } }]"#;
    for (node, errors) in [("", 0), ("node odd", 1), ("node *", 1)] {
        let compiled = compile_files(&[("p.aura", &format!("policy p  import \"t.json\"  {node}")), ("t.json", tools)]);
        assert_eq!(compiled.diagnostics.iter().filter(|fault| fault.code == "invalid_tools").count(), errors, "{node}");
    }
}

#[test]
fn one_text_with_two_schemas_is_two_files() {
    let part = r#"import "s.json" as Form"#;
    for (other, codes) in [("{}", &[][..]), (r#"{ "type": "string" }"#, &["duplicate_name"])] {
        let root = ("p.aura", r#"policy p  import "a/x.aura"  import "b/x.aura""#);
        let compiled =
            compile_files(&[root, ("a/x.aura", part), ("b/x.aura", part), ("a/s.json", "{}"), ("b/s.json", other)]);
        assert_eq!(compiled.diagnostics.iter().map(|fault| fault.code).collect::<Vec<_>>(), codes);
    }
}

#[test]
fn a_path_with_backslashes_is_told_what_to_write() {
    for path in [r#""lib\tools.json""#, r#""lib\\tools.json""#, r#"r"lib\tools.json""#] {
        let compiled = compile_files(&[("p.aura", &format!("policy p  import {path}")), ("lib/tools.json", TOOLS)]);
        assert_eq!(compiled.diagnostics[0].help.as_deref(), Some("write `/` between folders, on every system"));
    }
}

#[test]
fn a_list_counts_under_each_prefix() {
    let tools: Vec<_> = (0..1_000).map(|n| format!(r#"{{ "name": "t{n}" }}"#)).collect();
    let imports: String = (0..5_000).map(|n| format!("import \"t.json\" prefix \"p{n}_\"\n")).collect();
    let compiled =
        compile_files(&[("p.aura", &format!("policy p {imports}")), ("t.json", &format!("[{}]", tools.join(",")))]);
    let messages: Vec<_> = compiled.diagnostics.iter().map(|fault| &fault.message).collect();
    assert_eq!(messages, ["a policy can import 100000 tools at most"]);
}

#[test]
fn a_long_schema_is_one_part_of_a_type() {
    let members: Vec<_> = (0..2_000).map(|n| format!(r#""{n:01000}""#)).collect();
    let schema = format!(r#"{{ "enum": [{}] }}"#, members.join(","));
    let compiled = compile_files(&[("p.aura", r#"policy p  import "s.json" as S  node a(x: S)"#), ("s.json", &schema)]);
    assert!(compiled.policy.is_some(), "{:?}", compiled.diagnostics);
}

#[test]
fn what_a_contract_carries_may_hold_characters_that_a_new_policy_may_not() {
    let written =
        aura_compiler::compile_text("policy p  node `p\u{430}y`(s: string) { ask r: args.s == \"a\u{a0}b\" }");
    assert_eq!(written.diagnostics.iter().map(|fault| fault.code).collect::<Vec<_>>(), ["unexpected_character"; 2]);
    let stored = written.sources.to_sources();
    assert!(aura_compiler::compile(&stored.files[0].0.clone(), &aura_compiler::Earlier(stored)).policy.is_some());
}
