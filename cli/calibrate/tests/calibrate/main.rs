//! Tests of calibration: its guarantees in simulation, its arithmetic, and the files that it reads.

#![expect(clippy::unwrap_used, reason = "a test's helper should fail as loudly as the test")]

mod files;
mod simulations;
