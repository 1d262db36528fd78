//! Tests of the whole product: the `aura` binary, and the contract against the reference evaluator.

#![expect(clippy::unwrap_used, reason = "a test's helper should fail as loudly as the test")]

mod approvals;
mod cases;
mod cli;
mod console;
mod crashes;
mod diff;
mod differential;
mod hook;
mod layers;
mod ledger;
mod manual;
mod policies;
mod postgres;
mod proxy;
mod serve;
mod signing;
mod support;
