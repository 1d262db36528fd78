//! `aura hook`, given each agent's events as its documentation shows them.

mod calls;
mod failures;
mod install;
mod results;
mod rig;
mod turns;
