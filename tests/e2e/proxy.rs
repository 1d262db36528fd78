//! `aura proxy`, between real MCP programs, and between a client and a server that each test scripts line by line.

mod bad_input;
mod calls;
mod eras;
mod faults;
mod listening;
mod official;
mod relaying;
mod results;
pub mod rig;
mod schemas;
mod sessions;
mod several;
mod shutdown;
mod upstream;
mod waiting;
