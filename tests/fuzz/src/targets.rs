//! The targets. Each says at its top what an input is.

mod contracts;
mod events;
mod goals;
mod mcp;
mod policies;
mod readers;
mod schemas;

use crate::Target;

/// Every target.
pub static TARGETS: [Target; 7] =
    [policies::TARGET, schemas::TARGET, events::TARGET, mcp::TARGET, contracts::TARGET, goals::TARGET, readers::TARGET];
