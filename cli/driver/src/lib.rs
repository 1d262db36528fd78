//! Takes a policy through the compiler and the prover, and plays traces on its contract. Every tool for authors
//! starts here, so that all of them reach the verdicts of `aura check`.

pub mod discovery;
pub mod files;
pub mod git;
pub mod outcome;
pub mod player;
pub mod product;
pub mod revision;
pub mod snapshots;
pub mod status;
pub mod suite;
pub mod trace;

use anyhow::{Result, anyhow};

/// The compiler and the prover recurse over expressions. Only the pages that they touch take memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack that fits the compiler and the prover.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        worker.join().map_err(|_| anyhow!("Aura stopped on a fault of its own, so there is no verdict"))?
    })
}
