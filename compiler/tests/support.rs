//! Short ways to compile a text.

use aura_compiler::{Compilation, compile_text};
use aura_ir::Policy;

/// The policy of a compilation that must have succeeded.
#[cfg(test)]
pub fn accepted(compiled: Compilation) -> Policy {
    compiled.policy.unwrap_or_else(|| panic!("{:#?}", compiled.diagnostics))
}

/// Compiles declarations that must be right.
pub fn policy(declarations: &str) -> Policy {
    accepted(compile_text(&format!("policy test\n{declarations}")))
}

/// The codes of the errors in some declarations.
pub fn codes(declarations: &str) -> Vec<&'static str> {
    let compiled = compile_text(&format!("policy test\n{declarations}"));
    compiled.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}
