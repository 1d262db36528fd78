//! Fuzz targets for everything that Aura parses itself. A target takes any bytes, and panics if Aura breaks a promise
//! on them. `scripts/fuzz` runs one under libFuzzer.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic is how a target reports a find")]

mod built;
mod mutate;
mod pieces;
pub mod repository;
mod targets;

pub use mutate::Mutator;
pub use targets::TARGETS;

/// What the tools for authors run on.
const DEEP_STACK: usize = 256 << 20;
/// What the sidecar's threads have.
const THREAD_STACK: usize = 2 << 20;

/// One reader of Aura's, and what must hold of it.
pub struct Target {
    /// Its name, for `scripts/fuzz` and under `finds/`.
    pub name: &'static str,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// The source files and folders whose string literals make its dictionary.
    vocabulary: &'static [&'static str],
    /// Runs one input, and says whether it got past every refusal.
    pub run: fn(&[u8]) -> bool,
    /// As much stack as the product has there.
    pub stack_bytes: usize,
}

impl Target {
    /// The words that its reader knows.
    pub fn dictionary(&self) -> Vec<String> {
        let mut words = repository::literals(self.vocabulary);
        words.retain(|word| word.len() <= 40 && word.matches(' ').count() <= 2);
        words
    }
}
