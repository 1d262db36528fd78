//! `POST /v1/events`.

use std::sync::Arc;
use std::time::Instant;

use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::trace::Step;
use aura_contract::{Event, EventKind};
use aura_engine::{Circumstances, Submission};
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::admission::{OverloadError, Ticket};
use super::{Api, answer};
use crate::http::refusal;
use crate::limits::{BODY_TIMEOUT, MAX_NAME_BYTES};
use crate::service::{Service, is_held};
use crate::telemetry::kind_and_id;

/// On a memory store an event this small is decided on the spot, which is quicker than handing it to a thread.
const INLINE_BYTES: usize = 4096;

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

/// A request that has been read whole.
struct Received {
    headers: HeaderMap,
    body: Vec<u8>,
    _ticket: Ticket,
}

enum Attempt {
    Answered(Response),
    Held { session: String, awaited: Vec<String> },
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
    let inline = body.len() <= INLINE_BYTES && api.service.store().is_in_memory();
    let (received, deadline) =
        (Arc::new(Received { headers: head.headers, body, _ticket: ticket }), api.service.hold_deadline());
    loop {
        let outcome = if inline {
            attempt(&api, &received, deadline)
        } else {
            let (api, received) = (api.clone(), received.clone());
            tokio::task::spawn_blocking(move || attempt(&api, &received, deadline))
                .await
                .map_err(|_| RequestError::Fault)?
        };
        match outcome? {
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

fn attempt(api: &Api, received: &Received, deadline: Instant) -> Result<Attempt, RequestError> {
    let malformed = |cause: &dyn std::fmt::Display| RequestError::Malformed(format!("the body is no event: {cause}"));
    let text = std::str::from_utf8(&received.body).map_err(|error| malformed(&error))?;
    // The step's `at` and `approved` are the caller's claims, so they go no further.
    let step = Step::parse(text.trim_start_matches('\u{feff}')).map_err(|error| malformed(&error))?;
    let Some(event) = step.event else { return Ok(Attempt::Answered(answer::undecided())) };
    let idempotency_key = idempotency_key(&received.headers)?;
    check_names(&event, idempotency_key)?;
    let submission = Submission {
        circumstances: Circumstances { local_files: api.local_files, ..Circumstances::default() },
        idempotency_key,
        recording: Service::recording_until(deadline),
        ..api.service.submission()
    };
    let traceparent = received.headers.get("traceparent").and_then(|value| value.to_str().ok());
    Ok(match api.service.decide(&event, &submission, traceparent) {
        Ok(Some(decision)) if is_held(&submission, Some(&decision)) => {
            Attempt::Held { session: event.session.into_owned(), awaited: decision.awaited }
        }
        Ok(decision) => Attempt::Answered(answer::decided(&event, decision.as_ref())),
        Err(error) => Attempt::Answered(answer::failed(&event, &error)),
    })
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, RequestError> {
    let mut values = headers.get_all("idempotency-key").iter();
    match (values.next().map(|value| value.to_str()), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(key)), None) if !key.is_empty() => Ok(Some(key)),
        _ => Err(RequestError::Malformed("`Idempotency-Key` must be one text of visible ASCII".into())),
    }
}

fn check_names(event: &Event<'_>, idempotency_key: Option<&str>) -> Result<(), RequestError> {
    let tool = if let EventKind::Call { tool, .. } = &event.kind { Some(&**tool) } else { None };
    let names = [
        ("session", Some(&*event.session)),
        ("id", kind_and_id(&event.kind).1),
        ("tool", tool),
        ("Idempotency-Key", idempotency_key),
    ];
    match names.into_iter().find(|(_, name)| name.is_some_and(|name| name.len() > MAX_NAME_BYTES)) {
        Some((field, _)) => Err(RequestError::Malformed(format!("`{field}` is longer than {MAX_NAME_BYTES} bytes"))),
        None => Ok(()),
    }
}
