//! Clients that speak Streamable HTTP, in either era, at `/mcp`.
//!
//! The policy's session is the authenticated caller's. An `Mcp-Session-Id` only names a connection to the servers, so a
//! new one sheds no history. Events have no ids, so nothing is ever replayed to a client.

mod callers;
mod streams;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use self::callers::Channel;
pub use self::callers::{Caller, Site};
use super::connection::Input;
use super::{EVENT_STREAM, JSON, has_media_type};
use crate::http::body::{self, BodyError};
use crate::http::refusal;
use crate::mcp::message::{INTERNAL_ERROR, INVALID_REQUEST, Id, Invocation, Message, MessageError};
use crate::mcp::rejection::Rejection;
use crate::mcp::{Side, headers, methods};

pub fn router(site: Arc<Site>) -> Router {
    Router::new().route("/mcp", post(submit).get(listen).delete(close)).with_state(site)
}

/// A request that is turned away before it reaches a connection.
struct Refused(StatusCode, Option<Id>, MessageError);

impl Refused {
    fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self(status, None, MessageError::new(INVALID_REQUEST, cause))
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let Self(status, id, error) = self;
        if status == StatusCode::UNAUTHORIZED {
            return refusal(status, error);
        }
        (status, [(header::CONTENT_TYPE, JSON)], Message::Answer(id, error.answer()).encode()).into_response()
    }
}

async fn submit(State(site): State<Arc<Site>>, headers: HeaderMap, body: Body) -> Result<Response, Refused> {
    let caller = authenticate(&site, &headers)?;
    if !has_media_type(&headers, JSON) {
        return Err(Refused::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the `Content-Type` must be `{JSON}`")));
    }
    let mut share = site.bodies.empty_share();
    let content = match body::read(body, &mut share).await {
        Ok(bytes) => Message::parse(&bytes),
        Err(BodyError::TooLarge(start)) => Err(Rejection::oversize(&start)),
        Err(error) => return Err(Refused::new(error.status(), error.to_string())),
    };
    match content {
        Ok(Message::Request(id, request)) => {
            let exchange = exchange(&site, caller, &headers, id.clone(), request).await;
            exchange.map_err(|Refused(status, _, error)| Refused(status, Some(id), error))
        }
        Ok(Message::Notification(notification)) if !methods::is_notification(Side::Client, &notification.method) => {
            Err(Refused::new(StatusCode::BAD_REQUEST, "this proxy does not relay that notification"))
        }
        // Without a session, nothing tells whose request a notification is about.
        Ok(Message::Notification(_)) if !headers.contains_key(headers::SESSION) => {
            Ok(StatusCode::ACCEPTED.into_response())
        }
        Ok(message) => {
            session(caller, &headers)?.report(Input::FromClient(Ok(message).into())).await;
            Ok(StatusCode::ACCEPTED.into_response())
        }
        Err(rejection) => {
            let status = if rejection.is_oversize { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
            let id = rejection.single().filter(|one| !one.is_answer()).and_then(|one| one.id().cloned());
            let refused = Refused(status, id, MessageError::new(rejection.error.code, &rejection.error.cause));
            if let Ok(channel) = session(caller, &headers)
                && rejection.remains.iter().any(|one| one.is_answer())
            {
                channel.report(Input::FromClient(Err(rejection).into())).await;
            }
            Err(refused)
        }
    }
}

async fn exchange(
    site: &Arc<Site>,
    caller: &Caller,
    headers: &HeaderMap,
    id: Id,
    request: Invocation,
) -> Result<Response, Refused> {
    let unavailable = |error: anyhow::Error| {
        tracing::warn!("{error:#}");
        Refused(StatusCode::SERVICE_UNAVAILABLE, None, MessageError::new(INTERNAL_ERROR, error.to_string()))
    };
    let takes_events = accepts_events(headers);
    if methods::is_modern(&request.params) {
        check_headers(headers, &request)?;
        Ok(site.shared_channel(caller).map_err(unavailable)?.exchange(id, request, takes_events).await)
    } else if request.method == methods::INITIALIZE {
        let (name, channel) = site.new_session(caller).map_err(unavailable)?;
        let mut response = channel.exchange(id, request, takes_events).await;
        response.headers_mut().extend(
            HeaderValue::try_from(name).ok().map(|name| (header::HeaderName::from_static(headers::SESSION), name)),
        );
        Ok(response)
    } else {
        Ok(session(caller, headers)?.exchange(id, request, takes_events).await)
    }
}

async fn listen(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<Response, Refused> {
    Ok(existing_session(&site, &headers)?.listen())
}

async fn close(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<StatusCode, Refused> {
    existing_session(&site, &headers)?.stop.cancel();
    Ok(StatusCode::OK)
}

fn authenticate<'a>(site: &'a Site, headers: &HeaderMap) -> Result<&'a Caller, Refused> {
    site.caller(headers).ok_or_else(|| Refused::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong"))
}

/// For the methods that only a legacy session has.
fn existing_session(site: &Site, headers: &HeaderMap) -> Result<Channel, Refused> {
    let caller = authenticate(site, headers)?;
    if !headers.contains_key(headers::SESSION) {
        return Err(Refused::new(StatusCode::METHOD_NOT_ALLOWED, "without an `Mcp-Session-Id`, only POST is served"));
    }
    session(caller, headers)
}

fn session(caller: &Caller, headers: &HeaderMap) -> Result<Channel, Refused> {
    let name = headers.get(headers::SESSION);
    let name = name.ok_or_else(|| {
        Refused::new(StatusCode::BAD_REQUEST, "the `Mcp-Session-Id` is missing: send `initialize` first")
    })?;
    let channel = name.to_str().ok().and_then(|name| caller.session(name));
    channel.ok_or_else(|| Refused::new(StatusCode::NOT_FOUND, "there is no such session: send `initialize` again"))
}

/// Only the body is decided. This check keeps whatever routes by headers in front of Aura from being misled.
fn check_headers(headers: &HeaderMap, request: &Invocation) -> Result<(), Refused> {
    for (name, text) in headers::standard(request) {
        if !headers.get_all(&name).iter().map(|value| headers::decode(value.as_bytes())).eq([Some(text)]) {
            let error =
                MessageError::new(headers::MISMATCH, format!("the header `{name}` must say what the body says"));
            return Err(Refused(StatusCode::BAD_REQUEST, None, error));
        }
    }
    Ok(())
}

fn accepts_events(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(header::ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    accepted.any(|types| types.to_ascii_lowercase().contains(EVENT_STREAM))
}
