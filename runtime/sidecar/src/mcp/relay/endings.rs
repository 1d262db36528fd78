//! Requests that end without their answer: by cancellation, a deadline or a peer's departure.

use std::time::Instant;

use aura_contract::json;

use super::{OWN_LANE, Purpose, Relay, note};
use crate::mcp::Side;
use crate::mcp::message::{Id, Invocation, Message};
use crate::mcp::methods::CANCELLED;
use crate::mcp::object::Object;
use crate::mcp::refusal::Refusal;

impl Relay {
    /// When [`Relay::tick`] next has something to do.
    pub fn next_tick(&self) -> Option<Instant> {
        let requests = [&self.client, &self.server].map(|peer| peer.requests.next_deadline().map(|(_, due)| due));
        let paused = self.paused.values().next().map(|paused| paused.deadline);
        let look = self.parked.iter().any(|parked| !parked.is_empty()).then_some(self.next_look);
        requests.into_iter().chain([paused, look]).flatten().min()
    }

    /// Gives up on whatever is past its deadline, and takes up the calls whose wait is over.
    pub fn tick(&mut self, now: Instant) {
        for caller in [Side::Client, Side::Server] {
            while let Some((number, _)) = self.peer(caller).requests.next_deadline().filter(|(_, due)| *due <= now) {
                let cause =
                    format!("the {} did not answer within {} s", caller.other(), self.settings.deadline.as_secs());
                note(&cause);
                self.withdraw(caller, number, Some(&Refusal::of_lost_answer(&cause)), &cause);
            }
        }
        while let Some(entry) = self.paused.first_entry().filter(|entry| entry.get().deadline <= now) {
            let paused = entry.remove();
            self.abandon(&paused);
        }
        if self.next_look <= now {
            self.look_at_parked(now);
        }
    }

    /// The client has closed the stream of this request, which cancels it.
    pub fn leave(&mut self, id: &Id) {
        if let Some(number) = self.client.requests.number(id) {
            self.withdraw(Side::Client, number, None, "the client has closed the stream");
        }
    }

    /// The transport knows that the server's answer to this request will not come.
    pub fn lose(&mut self, number: u64, cause: &str) {
        if self.client.requests.get(number).is_some() {
            note(cause);
            self.fail(Side::Client, number, &Refusal::of_lost_answer(cause));
        }
    }

    /// Nothing more can reach that side, so new requests for it are refused before they can spend a budget.
    pub fn cut_off(&mut self, side: Side) {
        self.peer(side).is_cut_off = true;
        for number in self.parked_of(side.other()).clone() {
            self.fail(side.other(), number, &Refusal::of_lost_answer(format!("the {side} has gone")));
        }
    }

    /// That side will send nothing more, so whatever waits for it fails. Its own requests may still be answered.
    pub fn hang_up(&mut self, side: Side) {
        self.peer(side).is_cut_off = true;
        self.fail_all(side.other(), &Refusal::of_lost_answer(format!("the {side} has gone")));
    }

    /// Fails everything that is in flight, and refuses what comes after.
    pub fn stop(&mut self) {
        for side in [Side::Client, Side::Server] {
            self.peer(side).is_cut_off = true;
            self.fail_all(side, &Refusal::of_lost_answer("the proxy is shutting down"));
        }
    }

    /// Whether the client waits for an answer, other than the end of a subscription.
    pub fn owes_client(&self) -> bool {
        self.client.requests.next_deadline().is_some()
    }

    /// Answers a waiting request of `caller` with a refusal.
    pub(super) fn fail(&mut self, caller: Side, number: u64, refusal: &Refusal) {
        self.give_up(caller, number, Some(refusal));
    }

    /// Gives up on a request, and tells the side that has it.
    pub(super) fn withdraw(&mut self, caller: Side, number: u64, refusal: Option<&Refusal>, reason: &str) {
        if self.give_up(caller, number, refusal) {
            let params = Object::from([("requestId", number.to_string()), ("reason", json::quote(reason))]);
            self.send(caller.other(), None, Message::Notification(Invocation::new(CANCELLED, params)));
        }
    }

    fn fail_all(&mut self, caller: Side, refusal: &Refusal) {
        for number in self.peer(caller).requests.waiting() {
            self.fail(caller, number, refusal);
        }
        for paused in std::mem::take(&mut self.paused).into_values() {
            self.abandon(&paused);
        }
    }

    /// Stops waiting for a request, and says whether the other side has it.
    pub(super) fn give_up(&mut self, caller: Side, number: u64, refusal: Option<&Refusal>) -> bool {
        self.next_look = Instant::now();
        if let Some((id, parked)) = self.unpark(caller, number) {
            if let Some(refusal) = refusal {
                self.send_answer(caller, &id, parked.attempt.refuse(refusal));
            }
            return false;
        }
        let peer = if caller == Side::Client { &mut self.client } else { &mut self.server };
        let Some((id, purpose)) = peer.requests.give_up(number, refusal.is_some()) else { return false };
        let (id, is_listing) = (id.clone(), matches!(purpose, Purpose::Listing(_)));
        let answer = match purpose {
            Purpose::Call(call) => {
                self.gate.cancel(&call.id);
                // Only a retry needs the arguments, and a late result may never come to free them.
                (call.intent.args, call.share) = (String::new(), None);
                refusal.map(|refusal| refusal.answer(call.intent.kind, call.is_modern))
            }
            _ => refusal.map(Refusal::error),
        };
        if is_listing {
            self.finish_listing(Err("the server did not list its tools".into()));
        } else if let Some(answer) = answer.filter(|_| id.lane != OWN_LANE) {
            self.send_answer(caller, &id, answer);
        }
        true
    }
}
