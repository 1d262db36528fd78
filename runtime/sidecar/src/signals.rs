//! The signals that ask a long-lived adapter to stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

/// A future that ends on `SIGINT` or `SIGTERM`, with the exit status that stands for it. They are caught from now on.
pub fn termination() -> Result<impl Future<Output = u8> + use<>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}
