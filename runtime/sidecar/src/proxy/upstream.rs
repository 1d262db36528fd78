//! The servers behind the proxy. Each connection has a process, or an HTTP session, of its own at each.

mod child;
mod events;
mod remote;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::child::Program;
pub use self::remote::Endpoint;
use super::connection::Input;
use super::lines::Outlet;
use crate::mcp::message::Message;

pub enum Upstream {
    Program(Program),
    Endpoint(Endpoint),
}

/// In the order of their routes.
pub type Upstreams = Arc<[Upstream]>;

/// How a server's process ended.
pub struct Exit {
    /// As a shell would give it.
    pub status: u8,
    /// Whether the proxy had to send it a signal.
    pub was_signalled: bool,
}

/// The way to a server. Dropping it shuts the server down, which then reports [`Input::ServerGone`].
pub enum Link {
    Child { input: Outlet, replaced: CancellationToken, _closer: DropGuard },
    Remote(remote::Queue),
}

impl Upstream {
    /// Its reports go to `inputs`, under the position `server`.
    pub fn connect(&self, server: usize, inputs: mpsc::Sender<Input>) -> Result<Link> {
        match self {
            Self::Program(program) => program.start(server, inputs),
            Self::Endpoint(endpoint) => Ok(Link::Remote(endpoint.connect(server, inputs))),
        }
    }
}

impl Link {
    /// Shuts down a server that another has replaced, whose end is no end of the connection.
    pub fn retire(self) {
        if let Self::Child { replaced, .. } = &self {
            replaced.cancel();
        }
    }

    /// Queues a message. False if the server has stopped reading.
    pub fn send(&self, message: Message) -> bool {
        match self {
            Self::Child { input, .. } => input.send(message),
            Self::Remote(queue) => queue.send(message),
        }
    }
}
