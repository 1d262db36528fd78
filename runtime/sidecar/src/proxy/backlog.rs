//! Queues that never make a sender wait, so that a peer that stops reading holds up nothing else.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::MAX_BACKLOG_BYTES;

/// What a queued item costs beyond its text.
const OVERHEAD_BYTES: usize = 256;

/// The room for what one peer has not read yet.
#[derive(Clone)]
pub struct Backlog(Arc<Semaphore>);

/// Text that takes up room until it is dropped.
pub struct Queued {
    pub text: String,
    _room: OwnedSemaphorePermit,
}

impl Backlog {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(MAX_BACKLOG_BYTES)))
    }

    /// `None` if the peer has fallen too far behind.
    pub fn admit(&self, text: String) -> Option<Queued> {
        let room = self.0.clone().try_acquire_many_owned((text.len() + OVERHEAD_BYTES).try_into().ok()?).ok()?;
        Some(Queued { text, _room: room })
    }
}
