//! A decision, as the API spells it.

use aura_contract::{Event, EventKind, Text, Verdict, time};
use aura_engine::{Decision, EngineError};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::http::refusal;
use crate::service::tool_of;
use crate::telemetry::kind_and_id;

#[derive(Serialize)]
struct Answer<'a> {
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
    approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<ApprovalAnswer<'a>>,
}

#[derive(Serialize)]
struct ApprovalAnswer<'a> {
    id: &'a str,
    state: &'static str,
    expires_at: String,
}

pub fn decided(event: &Event<'_>, decision: Option<&Decision>) -> Response {
    let Some(decision) = decision else { return undecided() };
    let (kind, id) = kind_and_id(&event.kind);
    let approval = decision.approval.as_ref().map(|approval| ApprovalAnswer {
        id: &approval.id,
        state: approval.state.name(),
        expires_at: time::format(approval.expires_at),
    });
    Json(Answer {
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
    })
    .into_response()
}

/// The answer to an event that takes no decision.
pub fn undecided() -> Response {
    Json(serde_json::Map::new()).into_response()
}

/// An event that the engine could not take. A client that reads only `verdict` denies too.
pub fn failed(event: &Event<'_>, error: &EngineError) -> Response {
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
