//! A call that needs a person. The approval is in the store, where the console or `aura approvals` can answer it; a
//! client that can show forms also puts the question to its own user.

use std::time::Instant;

use aura_contract::json;
use aura_contract::secrets::mask_json;
use aura_engine::Approval;
use serde_json::json;

use super::parking::{Attempt, Wait};
use super::{Purpose, Relay, note};
use crate::limits::MAX_REQUESTS_IN_FLIGHT;
use crate::mcp::Side;
use crate::mcp::arguments::Intent;
use crate::mcp::message::{Answer, Id, Invocation};
use crate::mcp::methods::{self, CLIENT_CAPABILITIES, CLIENT_INFO, ELICIT, Governed};
use crate::mcp::object::{FormError, Object};
use crate::mcp::refusal::Refusal;
use crate::text::{printable, quoted};

/// The key of the relay's own input request.
const INPUT_KEY: &str = "aura.approval";

/// A dialog would cut longer arguments short, and nobody should approve what they cannot see.
const MAX_SHOWN_BYTES: usize = 8 << 10;

/// A client that can put a form to its user.
#[derive(Clone)]
pub struct Asker {
    name: String,
}

impl Asker {
    pub fn of_handshake(params: &Object) -> Option<Self> {
        Self::new(params.at(&["capabilities", "elicitation"])?, params.string_at(&["clientInfo", "name"]))
    }

    fn of_request(params: &Object) -> Option<Self> {
        Self::new(
            params.at(&["_meta", CLIENT_CAPABILITIES, "elicitation"])?,
            params.string_at(&["_meta", CLIENT_INFO, "name"]),
        )
    }

    fn new(capability: &str, name: Option<String>) -> Option<Self> {
        let modes = Object::parse(capability, "a capability").ok()?;
        (modes.is_empty() || modes.has("form")).then(|| Self { name: name.unwrap_or_default() })
    }
}

/// A question that a modern client will answer by retrying its call.
pub struct Question {
    approval: String,
    by: String,
    intent: Intent,
}

impl Relay {
    /// Lets a call wait for its pending approval, or refuses it.
    pub(super) fn seek_approval(
        &mut self,
        from: Side,
        id: &Id,
        attempt: Attempt,
        intent: Intent,
        approval: &Approval,
        refusal: Refusal,
    ) {
        let is_modern = methods::is_modern(&attempt.request.params);
        let will_retry = is_modern && from == Side::Client;
        let asker = if is_modern { Asker::of_request(&attempt.request.params) } else { self.asker.clone() };
        let can_ask = self.settings.elicits && !self.client.is_cut_off && intent.args.len() <= MAX_SHOWN_BYTES;
        let Some(asker) = asker.filter(|_| can_ask && (will_retry || self.may_wait())) else {
            if self.settings.approval_wait.is_zero() || !self.may_wait() {
                return self.send_answer(from, id, attempt.refuse(&refusal));
            }
            let wait = Wait::Approval { id: approval.id.clone(), until: Instant::now() + self.settings.approval_wait };
            return self.park(from, id, attempt, wait);
        };
        let by = format!(
            "the user of the MCP client {} in the session {}",
            quoted(&asker.name),
            quoted(self.gate.session())
        );
        let form = form(&intent, approval);
        if will_retry {
            let token = self.token();
            let input = Object::from([("method", json::quote(ELICIT)), ("params", form.to_string())]);
            let result = Object::from([
                ("resultType", json::quote("input_required")),
                ("inputRequests", Object::from([(INPUT_KEY, input.to_string())]).to_string()),
                ("requestState", json::quote(&token)),
            ]);
            if self.questions.len() >= MAX_REQUESTS_IN_FLIGHT {
                self.questions.pop_first();
            }
            self.questions.insert(token, Question { approval: approval.id.clone(), by, intent });
            self.send_answer(from, id, Answer::result(result));
        } else {
            let (lane, purpose) =
                ((from == Side::Client).then_some(id.lane), Purpose::Approval { id: approval.id.clone(), by });
            let number = self.ask(Side::Client, lane, Invocation::new(ELICIT, form), purpose);
            self.park(from, id, attempt, Wait::Question { id: approval.id.clone(), number });
        }
    }

    /// If a retry answers a question of the relay's, records the answer and makes it a new call again.
    pub(super) fn take_answer(&mut self, kind: Governed, params: &mut Object) -> Result<bool, FormError> {
        let (token, intent) = (params.string("requestState")?.unwrap_or_default(), Intent::read(kind, params)?);
        let is_same = self.questions.get(&token).is_some_and(|question| question.intent.is(&intent));
        let Some(question) = is_same.then(|| self.questions.remove(&token)).flatten() else { return Ok(false) };
        let answer =
            params.at(&["inputResponses", INPUT_KEY]).and_then(|answer| Object::parse(answer, "an answer").ok());
        self.record_answer(&question.approval, &question.by, answer.as_ref());
        params.retain(|key| key != "requestState" && key != "inputResponses");
        Ok(true)
    }

    /// Only a ticked box grants, since some clients accept an empty form unasked. A dismissed form decides nothing.
    pub(super) fn record_answer(&mut self, approval: &str, by: &str, answer: Option<&Object>) {
        self.next_look = Instant::now();
        let Some(answer) = answer else { return };
        let grant = match (answer.string_at(&["action"]).as_deref(), answer.at(&["content", "approve"])) {
            (Some("accept"), Some("true")) => true,
            (Some("accept"), Some("false")) | (Some("decline"), _) => false,
            _ => return,
        };
        if let Err(error) = self.gate.service().store().approvals().answer(approval, grant, by) {
            note(format!("the user's answer to an approval was not recorded: {error}"));
        }
    }
}

/// The agent wrote the arguments, so they come last, on one line.
fn form(intent: &Intent, approval: &Approval) -> Object {
    let reasons = approval.reasons.iter().map(|reason| format!("Rule {}: {}\n", quoted(&reason.rule), reason.message));
    let message = format!(
        "Aura: approve this call to {}?\n{}Arguments: {}",
        quoted(&intent.node),
        reasons.collect::<String>(),
        printable(&mask_json(&intent.args))
    );
    let approve = json!({ "type": "boolean", "title": "Approve this call" });
    let schema = json!({ "type": "object", "properties": { "approve": approve }, "required": ["approve"] });
    Object::from([("message", json::quote(&message)), ("requestedSchema", schema.to_string())])
}
