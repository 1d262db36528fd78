//! `POST /v1/events`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use aura_contract::limits::MAX_EVENT_BYTES;
use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::Api;
use super::admission::OverloadError;
use super::attempt::{Attempt, Received, attempt};
use crate::http::body::{self, BodyError};
use crate::http::refusal;

/// A request that never reaches the engine.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("send the harness's token as `Authorization: Bearer …`")]
    Unauthorized,
    #[error(transparent)]
    Overload(#[from] OverloadError),
    #[error(transparent)]
    Body(#[from] BodyError),
    #[error("{0}")]
    Malformed(String),
    #[error("Aura stopped on a fault of its own, so there is no verdict")]
    Fault,
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Overload(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Body(error) => error.status(),
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::Fault => StatusCode::INTERNAL_SERVER_ERROR,
        };
        refusal(status, self)
    }
}

pub async fn submit(State(api): State<Arc<Api>>, request: Request) -> Result<Response, RequestError> {
    let (head, body) = request.into_parts();
    if !api.tokens.harness.authorizes(&head.headers) {
        return Err(RequestError::Unauthorized);
    }
    let mut ticket = api.admission.admit()?;
    if body.size_hint().lower() > MAX_EVENT_BYTES as u64 {
        return Err(BodyError::TooLarge(Vec::new()).into());
    }
    let body = body::read(body, &mut ticket.bytes).await?;
    let deadline = api.service.hold_deadline();
    let received = Arc::new(Received { headers: head.headers, body, deadline, may_hold: true.into(), _ticket: ticket });
    let mut hold = None;
    loop {
        let (session, awaited) = match attempt(&api, &received).await? {
            Attempt::Answered(response) => return Ok(response),
            Attempt::Held { session, awaited } => (session, awaited),
        };
        hold = hold.or_else(|| api.admission.hold(&session));
        match hold {
            Some(_) => api.service.wait_for(&session, awaited, deadline).await,
            None => received.may_hold.store(false, Ordering::Relaxed),
        }
    }
}
