//! The requests that wait for a store which syncs. A few lanes each take whatever has gathered, as one batch.
//!
//! Nothing waits for a batch to fill: a request is alone in its batch unless every lane was busy when it came.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// Bounds how long a batch holds its locks, and how many it holds.
const LARGEST_BATCH: usize = 64;

pub struct Lanes<Job> {
    most: usize,
    state: Mutex<State<Job>>,
}

struct State<Job> {
    waiting: VecDeque<Job>,
    open: usize,
}

impl<Job> Lanes<Job> {
    pub fn new(most: usize) -> Self {
        Self { most, state: Mutex::new(State { waiting: VecDeque::new(), open: 0 }) }
    }

    /// Queues the job. If that opens a lane, the caller must see that [`Self::next_batch`] is called until it is empty.
    #[must_use]
    pub fn join(&self, job: Job) -> bool {
        let mut state = self.state.lock();
        state.waiting.push_back(job);
        let opens = state.open < self.most;
        state.open += usize::from(opens);
        opens
    }

    /// The jobs that have waited longest. If there are none, the lane closes.
    pub fn next_batch(&self) -> Option<Vec<Job>> {
        let mut state = self.state.lock();
        let length = state.waiting.len().min(LARGEST_BATCH);
        state.open -= usize::from(length == 0);
        (length > 0).then(|| state.waiting.drain(..length).collect())
    }

    /// Takes every job out of the queue.
    pub fn evacuate(&self) -> VecDeque<Job> {
        std::mem::take(&mut self.state.lock().waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_gather_only_behind_busy_lanes_and_none_is_left_without_one() {
        let lanes = Lanes::new(2);
        assert_eq!((0..100).filter(|job| lanes.join(*job)).count(), 2);
        assert_eq!(lanes.next_batch(), Some((0..64).collect()));
        assert_eq!(lanes.next_batch(), Some((64..100).collect()));
        assert_eq!(lanes.next_batch(), None);
        assert_eq!([lanes.join(100), lanes.join(101)], [true, false]);
    }
}
