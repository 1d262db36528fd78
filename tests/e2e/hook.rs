//! `aura hook`, given each agent's events as its documentation shows them.

mod calls;
mod failures;
mod install;
mod results;
pub mod rig;
mod turns;
