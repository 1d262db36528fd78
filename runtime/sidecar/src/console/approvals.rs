//! Lists and answers the approvals of the policy that is serving. Those of other policies in the store are not its own.

use std::sync::Arc;

use aura_engine::{ApprovalError, ApprovalFilter};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::{Console, blocking};
use crate::approvals::view::ApprovalView;
use crate::http::refusal;
use crate::limits::MAX_NAME_BYTES;

const MAX_LISTED: usize = 200;

#[derive(Deserialize)]
pub struct Listing {
    /// Also those that have been answered or have expired.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize)]
pub struct Answer {
    by: String,
}

pub async fn list(State(console): State<Arc<Console>>, Query(listing): Query<Listing>) -> Response {
    blocking(move || {
        let engine = console.service.engine();
        let policy = Some(engine.contract().manifest().policy.as_str());
        let mut approvals =
            engine.store().approvals().list(ApprovalFilter { policy, session: None, only_pending: !listing.all })?;
        if !listing.all {
            // The most urgent come first, and a new one never moves the button that a person is about to press.
            approvals.reverse();
        }
        Ok(Json(approvals.iter().take(MAX_LISTED).map(ApprovalView::new).collect::<Vec<_>>()))
    })
    .await
}

pub async fn approve(
    State(console): State<Arc<Console>>,
    Path(id): Path<String>,
    Json(answer): Json<Answer>,
) -> Response {
    blocking(move || give(&console, &id, true, answer.by.trim())).await
}

pub async fn refuse(
    State(console): State<Arc<Console>>,
    Path(id): Path<String>,
    Json(answer): Json<Answer>,
) -> Response {
    blocking(move || give(&console, &id, false, answer.by.trim())).await
}

fn give(console: &Console, id: &str, grant: bool, by: &str) -> anyhow::Result<Response> {
    if by.is_empty() || by.len() > MAX_NAME_BYTES {
        return Ok(refusal(StatusCode::BAD_REQUEST, "`by` must name the person who answers"));
    }
    let engine = console.service.engine();
    let approvals = engine.store().approvals();
    let is_own = approvals.get(id)?.is_some_and(|approval| approval.policy == engine.contract().manifest().policy);
    Ok(match if is_own { approvals.answer(id, grant, by) } else { Err(ApprovalError::Unknown) } {
        Ok(approval) => Json(ApprovalView::new(&approval)).into_response(),
        Err(ApprovalError::Store(error)) => return Err(error.into()),
        Err(error @ ApprovalError::Unknown) => refusal(StatusCode::NOT_FOUND, error),
        Err(error) => refusal(StatusCode::CONFLICT, error),
    })
}
