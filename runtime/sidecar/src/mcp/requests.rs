//! The requests of one peer that await an answer.
//!
//! Each goes out under a number of the relay's own, which is never used twice. So no answer can reach the wrong
//! request, whatever ids the peer picks and however the other side compares them.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use super::message::Id;
use crate::limits::MAX_REQUESTS_IN_FLIGHT;

/// Requests, each with a `P` that says what to do with its answer.
pub struct Requests<P> {
    last_number: u64,
    waiting: BTreeMap<u64, (Id, P)>,
    /// Those that were cancelled or timed out, whose answers may still come.
    given_up: BTreeMap<u64, (Id, P)>,
    /// The request whose answer the peer would expect under each id.
    numbers: HashMap<Id, u64>,
    /// When waiting requests time out. They all get equally long, so the first is the earliest.
    deadlines: BTreeMap<u64, Instant>,
    /// The peer's progress tokens, as JSON, where a request's number went out in their place.
    progress_tokens: HashMap<u64, String>,
}

/// A request whose answer has come.
pub struct Answered<P> {
    /// `None` if the peer has had its answer, or has used the id again.
    pub id: Option<Id>,
    pub purpose: P,
    pub is_late: bool,
}

impl<P> Requests<P> {
    pub fn new() -> Self {
        let (waiting, given_up) = (BTreeMap::new(), BTreeMap::new());
        Self {
            last_number: 0,
            waiting,
            given_up,
            numbers: HashMap::new(),
            deadlines: BTreeMap::new(),
            progress_tokens: HashMap::new(),
        }
    }

    /// Returns the number to send the request under.
    pub fn add(&mut self, id: Id, purpose: P, deadline: Option<Instant>) -> u64 {
        self.last_number += 1;
        self.numbers.insert(id.clone(), self.last_number);
        self.waiting.insert(self.last_number, (id, purpose));
        self.deadlines.extend(deadline.map(|deadline| (self.last_number, deadline)));
        self.last_number
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    /// The number of the waiting request with this id.
    pub fn number(&self, id: &Id) -> Option<u64> {
        self.numbers.get(id).copied().filter(|number| self.waiting.contains_key(number))
    }

    /// As [`Requests::number`], or else the only waiting request with this id on any lane.
    pub fn find(&self, id: &Id) -> Option<u64> {
        self.number(id).or_else(|| {
            let mut alike = self.waiting.iter().filter(|(_, (other, _))| other.as_json() == id.as_json());
            alike.next().filter(|_| alike.next().is_none()).map(|(number, _)| *number)
        })
    }

    pub fn keep_progress_token(&mut self, number: u64, token: String) {
        self.progress_tokens.insert(number, token);
    }

    pub fn progress_token(&self, number: u64) -> Option<&str> {
        self.progress_tokens.get(&number).map(String::as_str)
    }

    pub fn get(&self, number: u64) -> Option<&(Id, P)> {
        self.waiting.get(&number)
    }

    pub fn waiting(&self) -> Vec<u64> {
        self.waiting.keys().copied().collect()
    }

    /// The waiting requests that have a deadline, which leaves out subscriptions.
    pub fn awaited(&self) -> Vec<u64> {
        self.deadlines.keys().copied().collect()
    }

    /// The waiting request that times out first.
    pub fn next_deadline(&self) -> Option<(u64, Instant)> {
        self.deadlines.first_key_value().map(|(number, deadline)| (*number, *deadline))
    }

    /// Stops waiting for a request. If the relay `answers` it now, a late answer will have nowhere to go.
    pub fn give_up(&mut self, number: u64, answers: bool) -> Option<&mut (Id, P)> {
        let request = self.waiting.remove(&number)?;
        self.deadlines.remove(&number);
        self.progress_tokens.remove(&number);
        if answers {
            self.numbers.remove(&request.0);
        }
        if self.given_up.len() >= MAX_REQUESTS_IN_FLIGHT
            && let Some(&oldest) = self.given_up.keys().next()
        {
            self.take(oldest);
        }
        Some(self.given_up.entry(number).or_insert(request))
    }

    /// Forgets a request, so that a second answer finds nothing.
    pub fn take(&mut self, number: u64) -> Option<Answered<P>> {
        let is_late = !self.waiting.contains_key(&number);
        let (id, purpose) = self.waiting.remove(&number).or_else(|| self.given_up.remove(&number))?;
        self.deadlines.remove(&number);
        self.progress_tokens.remove(&number);
        let is_expected = self.numbers.get(&id) == Some(&number);
        if is_expected {
            self.numbers.remove(&id);
        }
        Some(Answered { id: is_expected.then_some(id), purpose, is_late })
    }
}
