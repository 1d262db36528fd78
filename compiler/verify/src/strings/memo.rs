//! Results that the whole process remembers, since every attempt at a proof asks about the same strings again.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

/// A policy rarely needs more, and a long-lived process stays small.
const REMEMBERED: usize = 512;

pub(super) struct Memo<V>(Mutex<BTreeMap<String, V>>);

impl<V: Clone> Memo<V> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// The answer must depend on nothing but what the question prints as.
    pub(super) fn answer(&self, question: &impl Debug, work: impl FnOnce() -> V) -> V {
        let (key, known) = (format!("{question:?}"), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(answer) = known().get(&key) {
            return answer.clone();
        }
        let (answer, mut known) = (work(), known());
        if known.len() >= REMEMBERED {
            known.clear();
        }
        known.insert(key, answer.clone());
        answer
    }
}
