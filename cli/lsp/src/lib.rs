//! The language server.
//!
//! `server` answers one message at a time. `workspace` holds the open buffers, and compiles each policy that they
//! belong to into a `project`, whose `index` says what every name means. `proofs` has the prover run in another
//! process. The rest turn those into what the protocol asks for.

mod completion;
mod features;
mod finding;
mod index;
mod locations;
mod project;
mod proofs;
mod server;
mod spelling;
mod survey;
mod vocabulary;
mod workspace;

pub use proofs::worker::prove;
pub use server::serve;
