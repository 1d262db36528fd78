//! The tools for authors: `init`, `test`, `graph`, `explain`, `snapshot` and `history`, and those for CI.

mod action;
mod explain;
mod graph;
mod init;
mod outputs;
mod quick_start;
mod reports;
mod rig;
mod servers;
mod snapshots;
mod testing;
