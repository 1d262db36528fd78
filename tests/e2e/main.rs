//! Tests of the whole product: the `aura` binary, and the contract against the reference evaluator.

#![expect(clippy::unwrap_used, reason = "a test's helper should fail as loudly as the test")]

mod approvals;
mod authoring;
mod cases;
mod cli;
mod console;
mod crashes;
mod diff;
mod differential;
mod editor;
mod evidence;
mod faults;
mod fix;
mod formats;
mod goals;
mod hook;
mod imports;
mod layers;
mod ledger;
mod manual;
mod policies;
mod postgres;
mod proxy;
mod serve;
mod signing;
mod support;
mod workflows;
