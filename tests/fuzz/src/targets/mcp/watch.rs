//! Reads what leaves the proxy with another JSON parser, and holds it against `subjects/mcp.aura`.

use std::collections::HashMap;

use aura_sidecar::mcp::message::{Id, Message};
use aura_sidecar::mcp::{Incoming, Lane};
use serde_json::Value;

/// Whichever message of the client approves a call has this in it.
const APPROVAL: &str = "\"approve\":true";

#[derive(Default)]
pub struct Watch {
    /// The latest `requestState` that the client was given.
    pub state: String,
    pub has_relayed: bool,
    has_approved: bool,
    /// How many more requests than answers the client has had under each id.
    open: HashMap<Id, usize>,
}

impl Watch {
    pub fn client_sends(&mut self, lane: Lane, incoming: &Incoming, bytes: &[u8]) {
        if let Ok(Message::Request(id, _)) = &incoming.content {
            *self.open.entry(id.clone().on(lane)).or_default() += 1;
        }
        let json = serde_json::from_slice::<Value>(bytes);
        self.has_approved |= json.map_or(true, |json| json.to_string().contains(APPROVAL));
    }

    pub fn server_gets(&mut self, server: usize, message: Message) {
        let Some(json) = reread(message) else { return };
        let (params, amount) = (&json["params"], json["params"]["arguments"]["amount"].as_f64());
        let is_allowed = match json["method"].as_str() {
            Some("tools/call") => match (server, params["name"].as_str()) {
                (0, Some("pay")) => amount.is_some_and(|amount| amount <= 100.0),
                (0, Some("b_pay")) | (1, Some("pay")) => amount.is_none_or(|amount| amount <= 10.0),
                (0, Some("look" | "ship")) => true,
                (0, Some("wipe")) => self.has_approved,
                _ => false,
            },
            Some("resources/read") => params["uri"].as_str().is_some_and(|uri| uri.starts_with("file:///public/")),
            Some("prompts/get") => false,
            _ => true,
        };
        assert!(is_allowed, "a denied request reaches the server: {json}");
        self.has_relayed = true;
    }

    pub fn client_gets(&mut self, message: Message) {
        if let Message::Answer(Some(id), answer) = &message
            && !answer.is_error
        {
            let open = self.open.entry(id.clone()).or_default();
            *open = open.checked_sub(1).expect("a result answers no request");
        }
        let Some(json) = reread(message) else { return };
        let inputs = json["result"]["inputRequests"].as_object().into_iter().flat_map(|inputs| inputs.values());
        for sampling in inputs.chain([&json]).filter(|request| request["method"] == "sampling/createMessage") {
            let is_allowed = sampling["params"]["maxTokens"].as_f64().is_some_and(|tokens| tokens <= 100.0);
            assert!(is_allowed, "a denied request reaches the client: {json}");
        }
        if let Some(state) = json["result"]["requestState"].as_str() {
            state.clone_into(&mut self.state);
        }
    }
}

/// `None` if it holds a number that is too large for a float.
fn reread(message: Message) -> Option<Value> {
    let line = message.encode();
    assert!(!line.contains(['\n', '\r']), "a message takes two lines");
    if let Err(rejection) = Message::parse(line.as_bytes()) {
        panic!("{}, yet it goes out: {line}", rejection.error);
    }
    serde_json::from_str(&line).ok()
}
