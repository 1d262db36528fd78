//! Adapters that put an Aura contract in front of real tools. They take built contracts, and know no compiler.

pub mod approvals;
pub mod commands;
mod console;
mod coverage;
pub mod defaults;
#[doc(hidden)]
pub mod gate;
pub mod hook;
pub mod http;
pub mod keys;
pub mod ledger;
pub mod limits;
#[doc(hidden)]
pub mod mcp;
mod owner;
pub mod probes;
pub mod proxy;
mod room;
pub mod serve;
pub mod service;
pub mod session;
mod signals;
pub mod source;
pub mod store;
pub mod telemetry;
pub mod text;
pub mod tokens;
pub mod webhook;
