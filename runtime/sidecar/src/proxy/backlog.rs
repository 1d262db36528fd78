//! Queues that never make a sender wait, so that a peer that stops reading holds up nothing else.

use crate::limits::{MAX_BACKLOG_BYTES, MAX_UNREAD_REPORT_BYTES};
use crate::mcp::message::Message;
use crate::mcp::methods::is_report;
use crate::room::{Room, Share};

/// What a queued item costs beyond its text.
const OVERHEAD_BYTES: usize = 256;

/// The room for what one peer has not read yet.
#[derive(Clone)]
pub struct Backlog {
    messages: Room,
    /// Progress and logs have their own, so that a flood of them crowds out no answer.
    reports: Room,
}

/// Text that takes up room until it is dropped.
pub struct Queued {
    pub text: String,
    _share: Share,
}

impl AsRef<[u8]> for Queued {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl Backlog {
    pub fn new() -> Self {
        Self { messages: Room::new(MAX_BACKLOG_BYTES), reports: Room::new(MAX_UNREAD_REPORT_BYTES) }
    }

    /// Hands the message to `queue`, or drops a report that finds no room. False if the peer counts as gone.
    pub fn admit(&self, message: Message, queue: impl FnOnce(Queued) -> bool) -> bool {
        let is_report = matches!(&message, Message::Notification(notification) if is_report(&notification.method));
        let (text, room) = (message.encode(), if is_report { &self.reports } else { &self.messages });
        room.take(text.len() + OVERHEAD_BYTES).map_or(is_report, |_share| queue(Queued { text, _share }))
    }
}
