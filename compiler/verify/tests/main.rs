//! The verifier's tests, in one binary.

mod checks;
mod diff;
mod graphs;
mod proofs;
mod soundness;
mod strings;
mod support;
