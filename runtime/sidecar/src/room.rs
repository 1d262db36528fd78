//! A bound on memory or places that several holders share. Nobody waits for room: past the bound comes a refusal.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How much is left.
#[derive(Clone)]
pub struct Room(Arc<AtomicUsize>);

/// A part of a room, which is given back when this is dropped.
pub struct Share {
    room: Room,
    amount: usize,
}

impl Room {
    pub fn new(size: usize) -> Self {
        Self(Arc::new(size.into()))
    }

    pub fn empty_share(&self) -> Share {
        Share { room: self.clone(), amount: 0 }
    }

    /// `None` if less is left.
    pub fn take(&self, amount: usize) -> Option<Share> {
        let mut share = self.empty_share();
        share.grow(amount).then_some(share)
    }
}

impl Share {
    /// Takes more of the same room, and says whether that much was left.
    #[must_use]
    pub fn grow(&mut self, amount: usize) -> bool {
        let fits =
            self.room.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(amount)).is_ok();
        self.amount += if fits { amount } else { 0 };
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.room.0.fetch_add(self.amount, Ordering::Relaxed);
    }
}
