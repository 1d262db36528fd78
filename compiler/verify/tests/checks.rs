//! The built-in checks: for each, policies that it must and must not report, and a snapshot of what it says.

mod budgets;
mod explored;
mod flows;
mod rules;
mod sinks;
mod workflows;

use std::fmt::Write;

use aura_contract::manifest::Sources;
use aura_ir::Diagnostic;

use crate::support::{render, report_on};

/// A tool with bounds and formats, which only a schema can give.
const TOOLS: &str = r#"{"tools": [{"name": "imported", "inputSchema": {"type": "object", "properties": {
    "size": {"type": "integer", "minimum": 1, "maximum": 5},
    "owner": {"type": "string", "format": "email"}}, "required": ["size"]}}]}"#;

/// The findings of one check on a policy's declarations, and those as text.
#[cfg(test)]
fn findings(check: &str, declarations: &str) -> (Vec<Diagnostic>, String) {
    let files = vec![("p.aura".into(), format!("{declarations}\npolicy p")), ("tools.json".into(), TOOLS.into())];
    let compilation = aura_compiler::compile("p.aura", &Sources { files });
    let Some(policy) = &compilation.policy else {
        panic!("{declarations}\n{}", render(&compilation.sources, &compilation.diagnostics));
    };
    let mut findings = report_on(policy).findings;
    findings.retain(|finding| finding.code == check);
    let text = render(&compilation.sources, &findings);
    (findings, text)
}

/// Asserts how many findings of `check` each policy has, with `common` added to it.
#[track_caller]
fn assert_counts(check: &str, common: &str, cases: &[(usize, &str)]) {
    let mut wrong = String::new();
    for (count, declarations) in cases {
        let (findings, text) = findings(check, &format!("{declarations}\n{common}"));
        if findings.len() != *count {
            _ = writeln!(wrong, "expected {count} in: {declarations}\n{text}");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Compares each policy and its findings of `check` with the snapshot of that name.
fn assert_snapshot(check: &str, policies: &[&str]) {
    let shown = policies.iter().map(|policy| format!("{policy}\n\n{}", findings(check, policy).1));
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(check, Vec::from_iter(shown).join("\n────────\n\n"));
    });
}
