//! Reads goals in English as properties of a policy, and has the prover decide them.
//!
//! `text` cuts a goal into tokens and `split` into claims. `phrase` covers a claim's tokens with phrases, from a fixed
//! table and from the policy's own `lexicon`; `claim` reads those as properties; `judge` decides them. No step drops a
//! word that it does not know, and a claim with several readings holds only if all of them do.

mod claim;
mod judge;
mod lexicon;
mod logic;
mod phrase;
mod reading;
mod report;
pub mod resolver;
pub mod saved;
mod split;
mod text;
mod words;

pub use judge::{Judge, MAX_GOAL_CHARACTERS};
pub use report::{ClaimReport, GoalReport, ReadingReport, Status, Verdict};
