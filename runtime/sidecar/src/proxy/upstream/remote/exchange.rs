//! One HTTP request to a server, and the messages in its response.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use aura_contract::limits::MAX_EVENT_BYTES;
use axum::body::Bytes;
use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use tokio::io::{AsyncBufRead, AsyncReadExt};
use tokio::time::sleep;
use tokio_util::io::StreamReader;

use super::{Post, Remote};
use crate::limits::{BODY_TIMEOUT, MAX_OPEN_REQUEST_BYTES};
use crate::mcp::message::Message;
use crate::mcp::methods::{INITIALIZE, TOOLS_LIST};
use crate::mcp::rejection::Rejection;
use crate::mcp::{Incoming, Lane, Side, headers};
use crate::proxy::connection::Input;
use crate::proxy::upstream::events::{Position, next_message};
use crate::proxy::{EVENT_STREAM, JSON, has_media_type};

/// The pause before a stream is taken up again, if the server names none, and the least that it can name.
const RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);

impl Remote {
    pub(super) async fn notify(&self, post: Post) {
        if let Err(cause) = self.send(self.post(post).timeout(BODY_TIMEOUT)).await {
            tracing::warn!("{cause}");
        }
    }

    /// Sends a request and reports what comes back. Returns its number.
    pub(super) async fn exchange(self: Arc<Self>, number: u64, post: Post) -> Option<u64> {
        if let Err(cause) = self.answer(number, post).await {
            self.report(Input::Lost(self.server, number, cause)).await;
        }
        Some(number)
    }

    /// A stream that breaks is taken up where it stopped. The request is never sent twice: it may have had its effect.
    async fn answer(&self, number: u64, post: Post) -> Result<(), String> {
        let (method, is_modern) = (post.method.clone(), !post.headers.is_empty());
        let mut response = self.send(self.post(post)).await?;
        if let Some(session) = response.headers().get(headers::SESSION).filter(|_| method == INITIALIZE) {
            self.session.lock().insert(headers::SESSION, session.clone());
        }
        let mut position = Position::default();
        loop {
            let status = response.status();
            if self.read(response, Some((number, &method)), &mut position).await? {
                return Ok(());
            } else if status.is_redirection() {
                return Err(format!(
                    "the server answered {status}, and Aura follows no redirect: give it the final URL"
                ));
            } else if !status.is_success() {
                return Err(format!("the server answered with the HTTP status {status}"));
            } else if is_modern || position.last_id.is_none() {
                return Err("the server's response ended without an answer".into());
            }
            sleep(position.retry.unwrap_or(RETRY).max(SHORTEST_RETRY)).await;
            response = self.send(self.get(&position)).await?;
        }
    }

    /// Keeps the stream open on which a legacy server says what belongs to no request, if it has one.
    pub(super) async fn listen(self: Arc<Self>) -> Option<u64> {
        let mut position = Position::default();
        loop {
            // A server without such a stream may answer 404, which here does not end the session.
            if let Ok(response) = self.get(&position).send().await {
                if !response.status().is_success() || !has_media_type(response.headers(), EVENT_STREAM) {
                    return None;
                }
                _ = self.read(response, None, &mut position).await;
            }
            sleep(position.retry.unwrap_or(RETRY).max(SHORTEST_RETRY)).await;
        }
    }

    /// Reports a response's messages up to the answer to `request`, and says whether that came.
    async fn read(
        &self,
        response: Response,
        request: Option<(u64, &str)>,
        position: &mut Position,
    ) -> Result<bool, String> {
        let is_stream = has_media_type(response.headers(), EVENT_STREAM);
        let is_json = has_media_type(response.headers(), JSON);
        let (share, is_crowded) = (Mutex::new(self.reading.empty_share()), AtomicBool::new(false));
        let mut body = StreamReader::new(response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            let fits = share.lock().grow(chunk.len());
            is_crowded.store(!fits, Ordering::Relaxed);
            if fits { Ok(chunk) } else { Err(io::Error::from(ErrorKind::OutOfMemory)) }
        }));
        while is_stream && let Some(content) = next_message(&mut body, position).await {
            if self.pass_on(content, request).await {
                return Ok(true);
            }
            *share.lock() = self.reading.empty_share();
        }
        if is_json && let Some(content) = whole_message(body).await {
            return Ok(self.pass_on(content, request).await);
        }
        match is_crowded.load(Ordering::Relaxed) {
            true => Err(format!("the server is sending more than {} MB at once", MAX_OPEN_REQUEST_BYTES >> 20)),
            false => Ok(false),
        }
    }

    /// Says whether it was the answer to `request`, or was meant to be.
    async fn pass_on(&self, content: Result<Message, Rejection>, request: Option<(u64, &str)>) -> bool {
        let about = request.map(|(number, _)| number);
        let is_answer = match (&content, request) {
            (Ok(Message::Answer(Some(id), answer)), Some((number, method))) if id.number() == Some(number) => {
                let version = answer.body.string_at(&["protocolVersion"]).filter(|_| method == INITIALIZE);
                if let Some(version) = version.and_then(|version| HeaderValue::try_from(version).ok()) {
                    self.session.lock().insert(headers::VERSION, version);
                } else if method == TOOLS_LIST {
                    self.mirrored.lock().learn(&answer.body);
                }
                true
            }
            // Here an answer that has lost its id can only be this request's.
            (Err(rejection), Some((number, _))) if rejection.answered().is_none() => {
                self.report(Input::Lost(self.server, number, rejection.loss(Side::Server))).await;
                return true;
            }
            (Err(rejection), Some((number, _))) => {
                rejection.answered().is_some_and(|numbers| numbers.contains(&number))
            }
            _ => false,
        };
        self.report(Input::FromServer(self.server, Incoming { content, lane: Lane::default(), about })).await;
        is_answer
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, String> {
        let (client, request) = request.build_split();
        let request = request.map_err(cause)?;
        let is_in_session = request.headers().contains_key(headers::SESSION);
        let response = client.execute(request).await.map_err(cause)?;
        if is_in_session && response.status() == StatusCode::NOT_FOUND {
            tracing::warn!("the server has ended the session");
            self.report(Input::ServerEnded).await;
        }
        Ok(response)
    }

    fn post(&self, post: Post) -> RequestBuilder {
        let request = if post.headers.is_empty() {
            self.in_session(Method::POST)
        } else {
            self.request(Method::POST).headers(post.headers)
        };
        request
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, format!("{JSON}, {EVENT_STREAM}"))
            .body(Bytes::from_owner(post.body))
    }

    fn get(&self, position: &Position) -> RequestBuilder {
        let request = self.in_session(Method::GET).header(ACCEPT, EVENT_STREAM);
        position.last_id.iter().fold(request, |request, id| request.header("last-event-id", id.as_slice()))
    }

    pub(super) fn in_session(&self, method: Method) -> RequestBuilder {
        self.request(method).headers(self.session.lock().clone())
    }

    fn request(&self, method: Method) -> RequestBuilder {
        self.endpoint.client.request(method, self.endpoint.url.clone()).headers(self.endpoint.headers.clone())
    }

    pub(super) async fn report(&self, input: Input) {
        // It fails only once the connection is over.
        _ = self.inputs.send(input).await;
    }
}

/// `None` if the body breaks off.
async fn whole_message(body: impl AsyncBufRead + Unpin) -> Option<Result<Message, Rejection>> {
    let mut bytes = Vec::new();
    body.take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes).await.ok()?;
    Some(if bytes.len() > MAX_EVENT_BYTES { Err(Rejection::oversize(&bytes)) } else { Message::parse(&bytes) })
}

/// The URL may hold a secret, and the model reads this.
fn cause(error: reqwest::Error) -> String {
    format!("the server cannot be reached: {}", crate::text::with_causes(&error.without_url().into()))
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::super::Endpoint;
    use super::*;
    use crate::room::Room;

    #[tokio::test]
    async fn a_response_is_read_only_while_there_is_room_for_it() {
        const ANSWER: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
        let client = crate::http::client().tls_certs_only([]).build().unwrap();
        let endpoint = Endpoint { client, url: "http://unused.invalid".parse().unwrap(), headers: Default::default() };
        let ((inputs, _reports), (session, mirrored)) = (mpsc::channel(8), Default::default());
        let remote = Remote { endpoint, server: 0, inputs, session, mirrored, reading: Room::new(2 * ANSWER.len()) };
        for (kind, body) in [(JSON, ANSWER.to_owned()), (EVENT_STREAM, format!("data: {ANSWER}\n\n"))] {
            let read = async || {
                let response = axum::http::Response::builder().header(CONTENT_TYPE, kind).body(body.clone()).unwrap();
                remote.read(response.into(), Some((1, "ping")), &mut Position::default()).await
            };
            let other = remote.reading.take(ANSWER.len() + 1).unwrap();
            assert!(read().await.unwrap_err().contains("MB at once"), "{kind}");
            drop(other);
            assert_eq!(read().await, Ok(true), "{kind}");
        }
    }
}
