//! `aura serve`, as a harness and an operator use it.

mod decisions;
mod faults;
mod listeners;
mod operations;
mod requests;
pub mod rig;
