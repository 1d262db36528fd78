//! Bounds how fast requests come, how many are open or held, and their memory. Past a bound nothing queues.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::limits::{MAX_OPEN_REQUEST_BYTES, MAX_OPEN_REQUESTS, MAX_WAITING_CALLS};
use crate::room::{Room, Share};

/// A bound that a request would pass.
#[derive(Debug, thiserror::Error)]
pub enum OverloadError {
    #[error("more than {0} events a second; `--max-rate` raises the limit")]
    Rate(u32),
    #[error("{MAX_OPEN_REQUESTS} requests are open already")]
    Requests,
}

pub struct Admission {
    max_rate: u32,
    /// When the requests so far will have been paid off at that rate. A burst may run a second ahead.
    paid_until: Mutex<Instant>,
    requests: Room,
    bytes: Room,
    /// How many calls of each session are held.
    held: Mutex<HashMap<String, usize>>,
}

/// One request's share, which is given back when this is dropped.
pub struct Ticket {
    _request: Share,
    pub bytes: Share,
}

/// A place among a session's held calls.
pub struct Hold<'a> {
    admission: &'a Admission,
    session: String,
}

impl Admission {
    pub fn new(max_rate: u32) -> Self {
        let (requests, bytes) = (Room::new(MAX_OPEN_REQUESTS), Room::new(MAX_OPEN_REQUEST_BYTES));
        Self { max_rate, paid_until: Mutex::new(Instant::now()), requests, bytes, held: Mutex::default() }
    }

    pub fn admit(&self) -> Result<Ticket, OverloadError> {
        const BURST: Duration = Duration::from_secs(1);
        let now = Instant::now();
        let mut paid_until = self.paid_until.lock();
        let next = (*paid_until).max(now) + BURST / self.max_rate;
        if next > now + BURST {
            return Err(OverloadError::Rate(self.max_rate));
        }
        *paid_until = next;
        let request = self.requests.take(1).ok_or(OverloadError::Requests)?;
        Ok(Ticket { _request: request, bytes: self.bytes.empty_share() })
    }

    /// `None` if too many of the session's calls are held already.
    pub fn hold(&self, session: &str) -> Option<Hold<'_>> {
        let mut held = self.held.lock();
        let count = Some(held.entry(session.to_owned()).or_default()).filter(|count| **count < MAX_WAITING_CALLS)?;
        *count += 1;
        Some(Hold { admission: self, session: session.to_owned() })
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut held = self.admission.held.lock();
        match held.get_mut(&self.session) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = held.remove(&self.session),
        }
    }
}
