//! Calls that take several round trips.
//!
//! A server may answer `input_required`, upon which the client sends the request again with that input. To the
//! contract this is one call, which runs until its final result. The relay keeps the server's `requestState` and hands
//! out a token of its own, good for one retry of the same request.

use std::collections::BTreeMap;
use std::time::Instant;

use aura_contract::json;

use super::Relay;
use super::answers::malformed;
use super::calls::Call;
use crate::limits::MAX_REQUESTS_IN_FLIGHT;
use crate::mcp::Side;
use crate::mcp::arguments::Intent;
use crate::mcp::methods::{self, Governed, Treatment};
use crate::mcp::object::{FormError, Object};
use crate::mcp::refusal::Refusal;
use crate::room::Share;

/// A call between two rounds.
pub struct Paused {
    call: Call,
    /// The server's `requestState`, as JSON.
    state: Option<String>,
    /// The sampling requests among the inputs, by key. Each is a call of its own.
    samplings: Vec<(String, Call)>,
    /// Of the caller's room, for those two.
    _share: Share,
    pub deadline: Instant,
}

impl Relay {
    /// Keeps a call running over an `input_required` result, of which only the requests for input go on.
    pub(super) fn pause(&mut self, call: Call, result: &mut Object) -> Result<(), Refusal> {
        let state = result.get("requestState").map(str::to_owned);
        let _share = self.share(result.size()).map_err(|error| {
            self.gate.cancel(&call.id);
            Refusal::of_lost_answer(error)
        })?;
        let mut paused =
            Paused { call, state, samplings: Vec::new(), _share, deadline: Instant::now() + self.settings.deadline };
        let started = match self.client.is_cut_off || self.paused.len() >= MAX_REQUESTS_IN_FLIGHT {
            true => Ok(Err(Refusal::of_lost_answer("the server needs input that the client cannot give now"))),
            false => self.start_inputs(result, &mut paused.samplings),
        };
        if let Err(refusal) = started.unwrap_or_else(|error| Err(malformed(Side::Server, &error))) {
            self.abandon(&paused);
            return Err(refusal);
        }
        let token = self.token();
        result.retain(|key| matches!(key, "resultType" | "inputRequests" | "_meta"));
        result.set("requestState", json::quote(&token));
        self.paused.insert(token, paused);
        Ok(())
    }

    /// Treats each request for input as if the server had sent it by itself.
    fn start_inputs(
        &mut self,
        result: &mut Object,
        samplings: &mut Vec<(String, Call)>,
    ) -> Result<Result<(), Refusal>, FormError> {
        let Some(inputs) = result.object("inputRequests")? else { return Ok(Ok(())) };
        let mut decided = Vec::new();
        for (key, input) in inputs.members() {
            let mut input = Object::parse(input, "an input request")?;
            input.refuse_lookalikes(&["method", "params"])?;
            match methods::request(Side::Server, &input.string("method")?.unwrap_or_default()) {
                Some(Treatment::Pass) => {}
                Some(Treatment::Decide(kind)) => {
                    let mut params = input.object("params")?.unwrap_or_default();
                    match self.start_at_once(kind, &mut params)? {
                        Ok(call) => samplings.push((key.to_owned(), call)),
                        Err(refusal) => return Ok(Err(refusal)),
                    }
                    input.set("params", params.to_string());
                }
                _ => return Err(FormError("an input request has a method that this proxy does not relay".into())),
            }
            decided.push((key.to_owned(), input.to_string()));
        }
        result.set("inputRequests", Object::from_iter(decided).to_string());
        Ok(Ok(()))
    }

    /// Takes up a paused call again, and leaves in `params` what the server is to get.
    pub(super) fn resume(&mut self, kind: Governed, params: &mut Object) -> Result<Result<Call, Refusal>, FormError> {
        let (intent, responses) = (Intent::read(kind, params)?, params.object("inputResponses")?);
        let token = params.string("requestState")?.unwrap_or_default();
        let is_same = |paused: &Paused| paused.call.intent.is(&intent);
        let paused = self.paused.get(&token).is_some_and(is_same).then(|| self.paused.remove(&token));
        let Some(paused) = paused.flatten() else {
            return Err(FormError("no call with this `requestState` and these arguments waits for input".into()));
        };
        let resumed = self.prepare_retry(&paused, params, responses.unwrap_or_default());
        if !matches!(resumed, Ok(Ok(()))) {
            self.abandon(&paused);
        }
        resumed.map(|decided| decided.map(|()| paused.call))
    }

    fn prepare_retry(
        &mut self,
        paused: &Paused,
        params: &mut Object,
        responses: Object,
    ) -> Result<Result<(), Refusal>, FormError> {
        let mut unanswered: BTreeMap<_, _> = paused.samplings.iter().map(|(key, call)| (key.as_str(), call)).collect();
        let mut decided = Vec::new();
        for (key, response) in responses.members() {
            let mut response = response.to_owned();
            if let Some(sampling) = (response != "null").then(|| unanswered.remove(key)).flatten() {
                let mut result = Object::parse(&response, "a response")?;
                if let Err(refusal) = self.finish(Side::Client, sampling, &mut result) {
                    return Ok(Err(refusal));
                }
                response = result.to_string();
            }
            decided.push((key.to_owned(), response));
        }
        unanswered.into_values().for_each(|sampling| self.gate.cancel(&sampling.id));
        if !decided.is_empty() {
            params.set("inputResponses", Object::from_iter(decided).to_string());
        }
        if let Some((_, signature)) = self.gate.contract().route(&paused.call.intent.node) {
            paused.call.intent.write(&signature.args, params)?;
        }
        params.remove(&["requestState"]);
        if let Some(state) = &paused.state {
            params.set("requestState", state);
        }
        Ok(Ok(()))
    }

    /// Cancels the call, and whichever of its samplings still run.
    pub(super) fn abandon(&mut self, paused: &Paused) {
        for call in paused.samplings.iter().map(|(_, sampling)| sampling).chain([&paused.call]) {
            self.gate.cancel(&call.id);
        }
    }
}
