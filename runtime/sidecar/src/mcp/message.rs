//! JSON-RPC messages, read so strictly that no peer can understand one differently.

use aura_contract::json;
use serde::de::IgnoredAny;

use super::Lane;
use super::object::{FormError, Object};
use super::rejection::Rejection;

const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
/// The policy said no. Codes of one's own belong outside JSON-RPC's range.
pub const DENIED: i32 = 403;

const ENVELOPE_KEYS: &[&str] = &["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMS_KEYS: &[&str] =
    &["name", "arguments", "uri", "cursor", "requestId", "task", "inputResponses", "requestState", "_meta"];

/// A request's id as JSON. A number keeps its spelling, so `1`, `1.0` and `"1"` are three ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    json: String,
    pub lane: Lane,
}

impl Id {
    /// `None` for anything but a string or a number.
    pub fn parse(raw: &str) -> Option<Self> {
        let is_number = raw.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let json = if is_number { raw.to_owned() } else { json::quote(&json::string(raw)?) };
        Some(Self { json, lane: Lane::default() })
    }

    #[must_use]
    pub fn on(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// The number, if this could be an id that the relay gave out.
    pub fn number(&self) -> Option<u64> {
        self.json.parse().ok()
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self { json: number.to_string(), lane: Lane::default() }
    }
}

#[derive(Clone)]
pub enum Message {
    Request(Id, Invocation),
    Notification(Invocation),
    /// An error about an unreadable request has no id.
    Answer(Option<Id>, Answer),
}

/// A request or notification, less its id.
#[derive(Clone)]
pub struct Invocation {
    pub method: String,
    pub params: Object,
    envelope: Object,
}

impl Invocation {
    pub fn new(method: &str, params: Object) -> Self {
        let mut envelope = envelope();
        envelope.set("method", json::quote(method));
        Self { method: method.to_owned(), params, envelope }
    }

    /// About how many bytes it takes in memory.
    pub fn size(&self) -> usize {
        self.params.size() + self.envelope.size()
    }

    fn into_envelope(mut self, id: Option<&Id>) -> Object {
        if let Some(id) = id {
            self.envelope.set("id", id.as_json());
        }
        if !self.params.is_empty() {
            self.envelope.set("params", self.params.to_string());
        }
        self.envelope
    }
}

/// An answer, less its id.
#[derive(Clone)]
pub struct Answer {
    /// The `result`, or the `error`.
    pub body: Object,
    pub is_error: bool,
    envelope: Object,
}

impl Answer {
    pub fn result(body: Object) -> Self {
        Self { body, is_error: false, envelope: envelope() }
    }

    pub fn error(code: i32, message: &str) -> Self {
        let body = Object::from([("code", code.to_string()), ("message", json::quote(message))]);
        Self { is_error: true, ..Self::result(body) }
    }

    /// An error's code.
    pub fn code(&self) -> Option<i32> {
        self.body.get("code").filter(|_| self.is_error)?.parse().ok()
    }
}

fn envelope() -> Object {
    Object::from([("jsonrpc", json::quote("2.0"))])
}

/// Why a message goes no further.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct MessageError {
    pub code: i32,
    pub cause: String,
}

impl MessageError {
    pub fn new(code: i32, cause: impl Into<String>) -> Self {
        Self { code, cause: cause.into() }
    }

    pub fn answer(&self) -> Answer {
        Answer::error(self.code, &self.cause)
    }

    pub fn invalid_params(error: FormError) -> Self {
        Self::new(INVALID_PARAMS, error.0)
    }
}

impl From<FormError> for MessageError {
    fn from(error: FormError) -> Self {
        Self::new(INVALID_REQUEST, error.0)
    }
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Result<Self, Rejection> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Self::read(bytes).map_err(|error| Rejection::new(bytes, error))
    }

    /// The message as JSON in which no reader will find a line break.
    pub fn encode(self) -> String {
        let envelope = match self {
            Self::Request(id, request) => request.into_envelope(Some(&id)),
            Self::Notification(notification) => notification.into_envelope(None),
            Self::Answer(id, Answer { body, is_error, mut envelope }) => {
                envelope.set("id", id.as_ref().map_or("null", Id::as_json));
                envelope.set(if is_error { "error" } else { "result" }, body.to_string());
                envelope
            }
        };
        // The first two can only be white space, and the others only within a string.
        let breaks =
            [("\n", " "), ("\r", " "), ("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")];
        breaks.into_iter().fold(envelope.to_string(), |text, (line_break, stand_in)| {
            if text.contains(line_break) { text.replace(line_break, stand_in) } else { text }
        })
    }

    fn read(bytes: &[u8]) -> Result<Self, MessageError> {
        let text = str::from_utf8(bytes).map_err(|_| MessageError::new(PARSE_ERROR, "the message is not UTF-8"))?;
        if let Err(error) = json::check(text) {
            let code = if serde_json::from_str::<IgnoredAny>(text).is_ok() { INVALID_REQUEST } else { PARSE_ERROR };
            return Err(MessageError::new(code, format!("the message is not strict JSON: {error}")));
        }
        if text.trim_start().starts_with('[') {
            return Err(MessageError::new(INVALID_REQUEST, "batches are not accepted: send one message at a time"));
        }
        let mut envelope = Object::parse(text, "a message")?;
        envelope.refuse_lookalikes(ENVELOPE_KEYS)?;
        if envelope.string("jsonrpc")?.as_deref() != Some("2.0") {
            return Err(MessageError::new(INVALID_REQUEST, "`jsonrpc` must be \"2.0\""));
        }
        let id = envelope.get("id").and_then(Id::parse);
        match (envelope.has("method"), envelope.has("result"), envelope.has("error")) {
            (true, false, false) => Self::invocation(id, envelope),
            (false, has_result, is_error) if has_result != is_error => {
                let key = if is_error { "error" } else { "result" };
                let body = envelope.object(key)?.ok_or_else(|| FormError(format!("`{key}` must be an object")))?;
                envelope.remove(&[key]);
                Ok(Self::Answer(id, Answer { body, is_error, envelope }))
            }
            _ => Err(MessageError::new(INVALID_REQUEST, "a message has exactly one of `method`, `result` and `error`")),
        }
    }

    fn invocation(id: Option<Id>, mut envelope: Object) -> Result<Self, MessageError> {
        let method = envelope.string("method")?.ok_or_else(|| FormError("`method` must be a string".into()))?;
        let params = envelope.object("params").map_err(MessageError::invalid_params)?.unwrap_or_default();
        params.refuse_lookalikes(PARAMS_KEYS).map_err(MessageError::invalid_params)?;
        // The peer gets the method as it was understood here, whatever escapes it came with.
        envelope.set("method", json::quote(&method));
        if envelope.has("params") {
            envelope.set("params", "{}");
        }
        match (id, envelope.has("id")) {
            (Some(id), _) => Ok(Self::Request(id, Invocation { method, params, envelope })),
            (None, false) => Ok(Self::Notification(Invocation { method, params, envelope })),
            (None, true) => Err(MessageError::new(INVALID_REQUEST, "`id` must be a string or a number")),
        }
    }
}
