//! A decision, as the API spells it.

use std::borrow::Cow;

use aura_contract::rewrite::{self, RewriteError};
use aura_contract::{Event, EventKind, Text, Verdict, time};
use aura_engine::{Decision, EngineError};
use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::http::refusal;
use crate::service::tool_of;
use crate::telemetry::kind_and_id;

/// The rule that denies a result which cannot be rewritten.
const REWRITE: &str = "rewrite";

/// A decision, in the fields of the API and of `aura replay`.
#[derive(Serialize)]
pub struct Answer<'a> {
    session: &'a str,
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    verdict: Verdict,
    rules: Vec<String>,
    message: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    open_steps: &'a [Text],
    /// On an `ask`: whether a person has agreed, so that the call goes ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<ApprovalAnswer<'a>>,
    /// On a result that `drops` or `masks` has changed: what the model gets instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct ApprovalAnswer<'a> {
    id: &'a str,
    state: &'static str,
    expires_at: String,
}

impl<'a> Answer<'a> {
    /// Spells the decision on an event.
    pub fn new(event: &'a Event<'_>, decision: &'a Decision) -> Self {
        let (kind, id) = kind_and_id(&event.kind);
        let approval = decision.approval.as_ref().map(|approval| ApprovalAnswer {
            id: &approval.id,
            state: approval.state.name(),
            expires_at: time::format(approval.expires_at),
        });
        let mut answer = Self {
            session: &event.session,
            r#type: kind,
            id,
            tool: id.map(|_| tool_of(event, decision)),
            verdict: decision.verdict,
            rules: decision.rules(),
            message: decision.message(),
            open_steps: &decision.open_steps,
            approved: (decision.verdict == Verdict::Ask).then_some(decision.started),
            approval,
            value: None,
        };
        match rewritten(event, decision) {
            Ok(value) => answer.value = value,
            Err(error) => {
                (answer.verdict, answer.rules) = (Verdict::Deny, vec![REWRITE.to_owned()]);
                answer.message = format!("Denied by rule `{REWRITE}`: {error}.");
            }
        }
        answer
    }
}

/// The body of the answer to an event.
pub fn json(event: &Event<'_>, decision: Option<&Decision>) -> String {
    let Some(decision) = decision else { return "{}".to_owned() };
    // An empty body counts as a denial.
    serde_json::to_string(&Answer::new(event, decision)).unwrap_or_default()
}

/// What the model is to see in place of a result, if the decision changes that.
pub fn rewritten(event: &Event<'_>, decision: &Decision) -> Result<Option<Box<RawValue>>, RewriteError> {
    let (EventKind::Result { value, error, .. }, Verdict::Allow) = (&event.kind, decision.verdict) else {
        return Ok(None);
    };
    match rewrite::apply(&decision.rewrites, value, *error)? {
        Cow::Borrowed(_) => Ok(None),
        Cow::Owned(clean) => RawValue::from_string(clean).map(Some).map_err(|_| RewriteError::Malformed),
    }
}

/// The answer with this body.
pub(super) fn response(json: Bytes) -> Response {
    ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response()
}

/// The answer to an event that takes no decision.
pub(super) fn undecided() -> Response {
    response("{}".into())
}

/// An event that the engine could not take. A client that reads only `verdict` denies too.
pub(super) fn failed(event: &Event<'_>, error: &EngineError) -> Response {
    const MESSAGE: &str = "Aura cannot reach its store. Try again later.";
    match (error, &event.kind) {
        (EngineError::KeyReused, _) => refusal(StatusCode::UNPROCESSABLE_ENTITY, error),
        (EngineError::TooLarge, _) => refusal(StatusCode::PAYLOAD_TOO_LARGE, error),
        (_, EventKind::Call { .. } | EventKind::Result { .. } | EventKind::End) => {
            let denial =
                serde_json::json!({ "verdict": "deny", "rules": ["store"], "message": MESSAGE, "error": MESSAGE });
            (StatusCode::SERVICE_UNAVAILABLE, Json(denial)).into_response()
        }
        _ => refusal(StatusCode::SERVICE_UNAVAILABLE, MESSAGE),
    }
}
