//! The Model Context Protocol under a contract, apart from any transport.
//!
//! ```text
//! client ◀─▶ Relay (the contract) ◀─▶ Hub (several servers as one) ◀─▶ servers
//! ```
//!
//! A transport hands in each message that it reads, and sends on whatever comes out.

pub mod arguments;
mod blocks;
pub mod clean;
mod cursors;
pub mod headers;
pub mod hub;
pub mod message;
pub mod methods;
pub mod object;
mod refusal;
pub mod rejection;
pub mod relay;
mod requests;
pub mod result;
pub mod routes;

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The agent's harness.
    Client,
    /// The provider of the tools.
    Server,
}

impl Side {
    /// The opposite end.
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Client => "client",
            Self::Server => "server",
        })
    }
}

/// Keeps apart the senders on one side, who pick their ids independently: each HTTP exchange of a client, and each of
/// several servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lane(pub u64);

/// What a peer sent.
pub struct Incoming {
    pub content: Result<message::Message, rejection::Rejection>,
    pub lane: Lane,
    /// The relay's number for the request on whose stream it came, where the transport has such streams.
    pub about: Option<u64>,
}

impl From<Result<message::Message, rejection::Rejection>> for Incoming {
    fn from(content: Result<message::Message, rejection::Rejection>) -> Self {
        Self { content, lane: Lane::default(), about: None }
    }
}
