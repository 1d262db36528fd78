//! The adapters' limits. Those on the size and nesting of a message are in [`aura_contract::limits`].

use std::time::Duration;

use aura_contract::limits::MAX_EVENT_BYTES;

/// Seconds that a request may wait for its answer, unless the operator says otherwise.
pub const DEFAULT_DEADLINE_SECONDS: u32 = 600;

/// Unanswered requests of one peer. As many cancelled ones are remembered, in case their results come late.
pub const MAX_REQUESTS_IN_FLIGHT: usize = 10_000;

/// Calls of one connection or session that wait for a result or a person. Each is decided again whenever a call ends,
/// so the work grows with their square.
pub const MAX_WAITING_CALLS: usize = 256;

/// Tools of a connection's servers that are remembered although the contract has no schema for them.
pub const MAX_LISTED_TOOLS: usize = 100_000;

/// Pages of one listing.
pub const MAX_PAGES: usize = 10_000;

/// Bytes that a peer may leave unread before it counts as gone.
pub const MAX_BACKLOG_BYTES: usize = 4 * MAX_EVENT_BYTES;

/// Bytes of progress and log messages that a peer may leave unread before further ones are dropped.
pub const MAX_UNREAD_REPORT_BYTES: usize = MAX_EVENT_BYTES / 4;

/// How long a server gets to exit after its input closes, and again after `SIGTERM`.
pub const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// Seconds that a proxied call waits for an approval, unless the operator says otherwise. Clients give up after 60.
pub const DEFAULT_APPROVAL_WAIT_SECONDS: u32 = 20;

/// MCP sessions that one caller has over HTTP. Each may have server processes of its own.
pub const MAX_SESSIONS_OF_A_CALLER: usize = 64;

/// How long such a session lasts without a request or an open stream.
pub const IDLE_SESSION_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Seconds that a call is held for a result that could turn its denial round, unless the operator says otherwise.
pub const DEFAULT_HOLD_SECONDS: u32 = 10;

/// Seconds for which an approval can be given and then used, unless the operator says otherwise.
pub const DEFAULT_APPROVAL_SECONDS: u32 = 900;

/// Probes that run at once. Each takes one of the 512 threads that may block, and other events need the rest.
pub const MAX_RUNNING_PROBES: usize = 256;

/// Running calls of one session.
pub const MAX_RUNNING_CALLS: usize = 10_000;

/// Bytes of a session's name, a call's id, a tool's name, an idempotency key or a progress token.
pub const MAX_NAME_BYTES: usize = 1024;

/// Open connections of one listener.
pub const MAX_CONNECTIONS: usize = 10_000;

/// Requests to the HTTP API that are being read, decided or held.
pub const MAX_OPEN_REQUESTS: usize = 4096;

/// Bytes of those requests together. Likewise of the proxy's, of one caller's unanswered MCP calls, and of the
/// responses that are being read from one MCP server.
pub const MAX_OPEN_REQUEST_BYTES: usize = 8 * MAX_EVENT_BYTES;

/// Events a second that the HTTP API takes, unless the operator says otherwise.
pub const DEFAULT_MAX_RATE: u32 = 200_000;

/// How long a client gets for a TLS handshake or a request's head, and to leave a connection idle.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(75);

/// Bytes of a request's head, which is read before its token is known.
pub const MAX_HEAD_BYTES: usize = 32 << 10;

/// How long a client gets for a request's body, and may leave its answer unread.
pub const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a listener that is stopping waits for the requests that it has begun.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
