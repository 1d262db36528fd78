//! The engine, through its public interface, with real contracts and real stores.

#![cfg(test)]

mod agreement;
mod approvals;
mod clocks;
mod concurrency;
mod contracts;
mod damage;
mod decisions;
mod files;
mod idle;
mod ledger;
mod limits;
mod paths;
mod postgres;
mod probes;
mod pruning;
mod sessions;
mod slots;
mod submissions;
mod support;
mod together;
mod upgrades;
mod views;
mod workflows;
