//! Turns a typed policy into its contract: one WebAssembly module that carries its own manifest.
//!
//! ```text
//! clauses, flows ─ emit ─▶ one function per node and phase ─┐
//!        │                                                  ├─▶ module
//!   history queries ─ plan ─▶ monitors ─ emit ─▶ one function per monitor
//! ```
//!
//! The calling convention is in [`aura_contract::abi`].

mod code;
mod emit;
mod manifest;
mod module;
mod plan;
mod tables;
#[cfg(test)]
mod tests;

use aura_contract::manifest::{Assurance, MANIFEST_SECTION, SOURCES_SECTION};
use aura_ir::{Policy, SourceFiles};

use crate::emit::Shared;
use crate::module::Functions;

/// The length past which a function hands the rest of its work to helpers. Longer ones would be slow to load.
const FUNCTION_BYTES: usize = 256 << 10;

/// The contract of `policy`. The same policy and sources give the same bytes.
pub fn emit(policy: &Policy, sources: &SourceFiles, assurance: Assurance) -> Vec<u8> {
    emit_in_pieces(policy, sources, assurance, FUNCTION_BYTES)
}

/// Whether `wasm` is this policy's contract, with its long functions cut or whole.
///
/// Nothing but the bytes shows that code does what its sources say. So a change to what is emitted has to leave the
/// released form reproducible here, or stored contracts can no longer be compared.
pub fn is_contract_of(wasm: &[u8], policy: &Policy, sources: &SourceFiles, assurance: &Assurance) -> bool {
    [FUNCTION_BYTES, usize::MAX].iter().any(|&bytes| emit_in_pieces(policy, sources, assurance.clone(), bytes) == wasm)
}

/// As [`emit`], with functions of about that length, so that a test can have a small policy cut up like a huge one.
pub fn emit_in_pieces(policy: &Policy, sources: &SourceFiles, assurance: Assurance, function_bytes: usize) -> Vec<u8> {
    let mut shared = Shared::new(policy, sources, function_bytes);
    let (nodes, rules) = policy.nodes().map(|(id, _)| emit::node(&mut shared, id)).unzip();
    let (monitors, recorders) = std::mem::take(&mut shared.plan).finish();
    let recorders = recorders.iter().map(|recorder| emit::recorder(&mut shared, recorder)).collect();
    let functions = Functions { nodes, monitors: recorders, helpers: shared.helpers };

    let stored_sources = to_json(&sources.to_sources());
    let source_digest = blake3::hash(&stored_sources).to_string();
    let workflow = shared.workflow.map(|machine| machine.workflow().clone());
    let parts = manifest::Parts { rules, monitors, workflow, tables: shared.tables, source_digest, assurance };
    let manifest = to_json(&manifest::build(policy, sources, parts));
    module::assemble(&shared.imports, functions, [(MANIFEST_SECTION, manifest), (SOURCES_SECTION, stored_sources)])
}

#[expect(clippy::expect_used, reason = "these types have only string keys, and a vector takes every write")]
fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the value serialises")
}
