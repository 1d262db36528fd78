//! Calls that wait before they are decided again, while every other message goes on.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::{Purpose, Relay};
use crate::limits::MAX_WAITING_CALLS;
use crate::mcp::Side;
use crate::mcp::message::{Answer, Id, Invocation, MessageError};
use crate::mcp::methods::{self, Governed};
use crate::mcp::refusal::Refusal;
use crate::room::Share;

/// How often waiting calls look for what another process may have done.
const POLL: Duration = Duration::from_millis(50);

/// A request on its way to a decision.
pub struct Attempt {
    pub kind: Governed,
    pub request: Invocation,
    /// Of its caller's room.
    pub share: Share,
    /// After this, a denial for want of a result stands.
    pub hold_until: Instant,
    /// Whether it has already waited for a person.
    pub has_asked: bool,
    /// Whether it has already waited for the server's list of tools.
    pub has_catalog: bool,
}

impl Attempt {
    pub fn refuse(&self, refusal: &Refusal) -> Answer {
        refusal.answer(self.kind, methods::is_modern(&self.request.params))
    }
}

pub enum Wait {
    /// For the server's list of tools.
    Catalog,
    /// For one of these calls to finish.
    Results(Vec<String>),
    /// For a person, until then.
    Approval { id: String, until: Instant },
    /// For a person, while the relay's request of this number is with the client.
    Question { id: String, number: u64 },
}

pub struct Parked {
    pub attempt: Attempt,
    wait: Wait,
}

impl Relay {
    /// Whether one more call may wait for a result or a person.
    pub(super) fn may_wait(&self) -> bool {
        self.waiting < MAX_WAITING_CALLS
    }

    pub(super) fn park(&mut self, from: Side, id: &Id, attempt: Attempt, wait: Wait) {
        self.waiting += usize::from(!matches!(wait, Wait::Catalog));
        let number = self.remember(from, id, Purpose::Parked(Box::new(Parked { attempt, wait })));
        self.parked_of(from).insert(number);
    }

    pub(super) fn is_parked(&mut self, from: Side, number: u64) -> bool {
        self.parked_of(from).contains(&number)
    }

    pub(super) fn parked_of(&mut self, side: Side) -> &mut BTreeSet<u64> {
        let [client, server] = &mut self.parked;
        if side == Side::Client { client } else { server }
    }

    /// Takes a call out of its wait, and takes back the question about it.
    pub(super) fn unpark(&mut self, from: Side, number: u64) -> Option<(Id, Box<Parked>)> {
        self.parked_of(from).take(&number)?;
        let request = self.peer(from).requests.take(number)?;
        let Purpose::Parked(parked) = request.purpose else { return None };
        self.waiting -= usize::from(!matches!(parked.wait, Wait::Catalog));
        if let Wait::Question { number, .. } = parked.wait {
            self.withdraw(Side::Server, number, None, "the call no longer waits for this");
        }
        Some((request.id?, parked))
    }

    /// Takes up the calls that waited for the server's list of tools, or refuses them for this cause.
    pub(super) fn release_for_catalog(&mut self, outcome: &Result<(), String>) {
        for number in self.parked_of(Side::Client).clone() {
            if !matches!(self.parked_call(Side::Client, number), Some(Parked { wait: Wait::Catalog, .. })) {
                continue;
            }
            match outcome {
                Ok(()) => self.release(Side::Client, number),
                Err(cause) => self.fail(Side::Client, number, &Refusal::of_unchecked_schema(cause)),
            }
        }
    }

    pub(super) fn look_at_parked(&mut self, now: Instant) {
        let began = Instant::now();
        // If the store cannot say, the next decision will report that.
        let mut running: Option<HashSet<String>> = None;
        for from in [Side::Client, Side::Server] {
            for number in self.parked_of(from).clone() {
                let Some(Parked { attempt, wait }) = self.parked_call(from, number) else { continue };
                let is_over = match wait {
                    Wait::Catalog => false,
                    Wait::Results(awaited) => {
                        let running = running.get_or_insert_with(|| self.gate.running().unwrap_or_default());
                        attempt.hold_until <= now || awaited.iter().any(|id| !running.contains(id))
                    }
                    Wait::Approval { id, until } => *until <= now || !self.gate.is_pending(id),
                    Wait::Question { id, number } => {
                        self.server.requests.get(*number).is_none() || !self.gate.is_pending(id)
                    }
                };
                if is_over {
                    self.release(from, number);
                }
            }
        }
        // With many running calls a look is slow, and must still leave most of the time to other messages.
        self.next_look = Instant::now() + POLL.max(began.elapsed() * 4);
    }

    fn release(&mut self, from: Side, number: u64) {
        let Some((id, parked)) = self.unpark(from, number) else { return };
        let Parked { mut attempt, wait } = *parked;
        match wait {
            Wait::Catalog => attempt.has_catalog = true,
            Wait::Approval { .. } | Wait::Question { .. } => attempt.has_asked = true,
            Wait::Results(_) => {}
        }
        if let Err(error) = self.attempt(from, &id, attempt) {
            self.send_answer(from, &id, MessageError::invalid_params(error).answer());
        }
    }

    fn parked_call(&self, from: Side, number: u64) -> Option<&Parked> {
        let peer = if from == Side::Client { &self.client } else { &self.server };
        if let (_, Purpose::Parked(parked)) = peer.requests.get(number)? { Some(parked) } else { None }
    }
}
