//! The engine, through its public interface, with real contracts and real stores.

#![cfg(test)]

mod agreement;
mod approvals;
mod concurrency;
mod contracts;
mod decisions;
mod files;
mod ledger;
mod limits;
mod paths;
mod postgres;
mod pruning;
mod sessions;
mod submissions;
mod support;
mod upgrades;
mod views;
