//! `POST /v1/events`.

use std::sync::Arc;

use aura_contract::limits::MAX_EVENT_BYTES;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::Api;
use super::admission::{OverloadError, Ticket};
use super::attempt::{Attempt, Received, attempt};
use crate::http::refusal;
use crate::limits::BODY_TIMEOUT;

/// A request that never reaches the engine.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("send the harness's token as `Authorization: Bearer …`")]
    Unauthorized,
    #[error(transparent)]
    Overload(#[from] OverloadError),
    #[error("the event is larger than {} MB", MAX_EVENT_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} seconds", BODY_TIMEOUT.as_secs())]
    TooSlow,
    #[error("{0}")]
    Malformed(String),
    #[error("Aura stopped on a fault of its own, so there is no verdict")]
    Fault,
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Overload(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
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
    let body = tokio::time::timeout(BODY_TIMEOUT, read(&api, body, &mut ticket))
        .await
        .map_err(|_| RequestError::TooSlow)??;
    let deadline = api.service.hold_deadline();
    let received = Arc::new(Received { headers: head.headers, body, deadline, _ticket: ticket });
    loop {
        match attempt(&api, &received).await? {
            Attempt::Answered(response) => return Ok(response),
            Attempt::Held { session, awaited } => api.service.wait_for(&session, awaited, deadline).await,
        }
    }
}

async fn read(api: &Api, body: Body, ticket: &mut Ticket) -> Result<Vec<u8>, RequestError> {
    if body.size_hint().lower() > MAX_EVENT_BYTES as u64 {
        return Err(RequestError::TooLarge);
    }
    let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| RequestError::Malformed(format!("the body broke off: {error}")))?;
        if bytes.len() + chunk.len() > MAX_EVENT_BYTES {
            return Err(RequestError::TooLarge);
        }
        api.admission.grow(ticket, chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
