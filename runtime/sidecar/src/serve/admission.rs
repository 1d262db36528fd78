//! Bounds how fast requests come, how many are open and how much memory they hold. Past a bound nothing queues.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::{MAX_OPEN_REQUEST_BYTES, MAX_OPEN_REQUESTS};

/// A bound that a request would pass.
#[derive(Debug, thiserror::Error)]
pub enum OverloadError {
    #[error("more than {0} events a second; `--max-rate` raises the limit")]
    Rate(u32),
    #[error("{MAX_OPEN_REQUESTS} requests are open already")]
    Requests,
    #[error("the open requests hold {} MB already", MAX_OPEN_REQUEST_BYTES >> 20)]
    Bytes,
}

pub struct Admission {
    max_rate: u32,
    /// When the requests so far will have been paid off at that rate. A burst may run a second ahead.
    paid_until: Mutex<Instant>,
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// One request's share, which is given back when this is dropped.
pub struct Ticket {
    _request: OwnedSemaphorePermit,
    bytes: OwnedSemaphorePermit,
}

impl Admission {
    pub fn new(max_rate: u32) -> Self {
        let (requests, bytes) =
            (Semaphore::new(MAX_OPEN_REQUESTS).into(), Semaphore::new(MAX_OPEN_REQUEST_BYTES).into());
        Self { max_rate, paid_until: Mutex::new(Instant::now()), requests, bytes }
    }

    pub fn admit(&self) -> Result<Ticket, OverloadError> {
        const BURST: Duration = Duration::from_secs(1);
        let now = Instant::now();
        let mut paid_until = self.paid_until.lock().unwrap_or_else(PoisonError::into_inner);
        let next = (*paid_until).max(now) + BURST / self.max_rate;
        if next > now + BURST {
            return Err(OverloadError::Rate(self.max_rate));
        }
        *paid_until = next;
        let request = self.requests.clone().try_acquire_owned().map_err(|_| OverloadError::Requests)?;
        Ok(Ticket { _request: request, bytes: self.reserve(0)? })
    }

    pub fn grow(&self, ticket: &mut Ticket, bytes: usize) -> Result<(), OverloadError> {
        ticket.bytes.merge(self.reserve(bytes)?);
        Ok(())
    }

    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, OverloadError> {
        let bytes = bytes.try_into().map_err(|_| OverloadError::Bytes)?;
        self.bytes.clone().try_acquire_many_owned(bytes).map_err(|_| OverloadError::Bytes)
    }
}
