//! A server that speaks Streamable HTTP, in either era.
//!
//! Every header comes from the configuration or from the message that was decided. None comes from the client.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aura_contract::limits::MAX_EVENT_BYTES;
use futures_util::TryStreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use tokio::io::{AsyncBufRead, AsyncReadExt};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::io::StreamReader;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::events::{Position, next_message};
use crate::gate::lock;
use crate::limits::{BODY_TIMEOUT, SHUTDOWN_GRACE};
use crate::mcp::headers::{self, MirroredArguments};
use crate::mcp::message::Message;
use crate::mcp::methods::{self, CANCELLED, INITIALIZE, TOOLS_LIST};
use crate::mcp::rejection::Rejection;
use crate::mcp::{Incoming, Lane};
use crate::proxy::backlog::{Backlog, Queued};
use crate::proxy::connection::Input;
use crate::proxy::{EVENT_STREAM, JSON, has_media_type};

/// The pause before a stream is taken up again, if the server names none, and the least that it can name.
const RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Endpoint {
    pub client: reqwest::Client,
    pub url: Url,
    /// Its credentials.
    pub headers: HeaderMap,
}

pub struct Queue {
    posts: mpsc::UnboundedSender<Post>,
    backlog: Backlog,
    remote: Arc<Remote>,
    _closer: DropGuard,
}

struct Post {
    body: Queued,
    /// Those of a modern request, which belongs to no session.
    headers: HeaderMap,
    method: String,
    /// The request's number, or that of the request that it cancels.
    number: Option<u64>,
}

struct Remote {
    endpoint: Endpoint,
    server: usize,
    inputs: mpsc::Sender<Input>,
    /// The headers of the legacy session.
    session: Mutex<HeaderMap>,
    mirrored: Mutex<MirroredArguments>,
}

impl Endpoint {
    pub fn connect(&self, server: usize, inputs: mpsc::Sender<Input>) -> Queue {
        let (session, mirrored) = Default::default();
        let remote = Arc::new(Remote { endpoint: self.clone(), server, inputs, session, mirrored });
        let (posts, queue) = mpsc::unbounded_channel();
        let closed = CancellationToken::new();
        tokio::spawn(remote.clone().run(queue, closed.clone()));
        Queue { posts, backlog: Backlog::new(), remote, _closer: closed.drop_guard() }
    }
}

impl Queue {
    pub fn send(&self, message: Message) -> bool {
        let (mut headers, mut method, mut number) = (HeaderMap::new(), String::new(), None);
        match &message {
            Message::Request(id, request) => {
                (method, number) = (request.method.clone(), id.number());
                if methods::is_modern(&request.params) {
                    let all = headers::standard(request).into_iter().chain(lock(&self.remote.mirrored).of(request));
                    headers.extend(all.filter_map(|(name, text)| {
                        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(headers::encode(&text)).ok()?))
                    }));
                }
            }
            Message::Notification(notification) => {
                method.clone_from(&notification.method);
                number =
                    notification.params.get("requestId").filter(|_| method == CANCELLED).and_then(|id| id.parse().ok());
            }
            Message::Answer(..) => {}
        }
        self.backlog
            .admit(message.encode())
            .is_some_and(|body| self.posts.send(Post { body, headers, method, number }).is_ok())
    }
}

impl Remote {
    /// Once the link is closed, what is still queued has a moment to go out. Then the session is ended.
    async fn run(self: Arc<Self>, queue: mpsc::UnboundedReceiver<Post>, closed: CancellationToken) {
        let overdue = async {
            closed.cancelled().await;
            sleep(SHUTDOWN_GRACE).await;
        };
        tokio::select! {
            () = self.clone().post_all(queue) => {}
            () = overdue => {}
        }
        if lock(&self.session).contains_key(headers::SESSION) {
            _ = self.in_session(Method::DELETE).timeout(SHUTDOWN_GRACE).send().await;
        }
        self.report(Input::ServerGone(None)).await;
    }

    /// Requests run side by side. Whatever later messages depend on, such as the handshake, is waited for.
    async fn post_all(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Post>) {
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<u64, (AbortHandle, bool)>::new());
        while let Some(post) = queue.recv().await {
            while let Some(finished) = tasks.try_join_next() {
                finished.ok().flatten().and_then(|number| running.remove(&number));
            }
            match (post.method.as_str(), post.number) {
                (CANCELLED, number) => {
                    let Some((task, is_modern)) = number.and_then(|number| running.remove(&number)) else { continue };
                    // Closing the stream is how a modern request is cancelled.
                    if !is_modern {
                        self.notify(post).await;
                    }
                    task.abort();
                }
                (INITIALIZE, Some(number)) => {
                    if timeout(BODY_TIMEOUT, self.clone().exchange(number, post)).await.is_err() {
                        self.report(Input::Lost(self.server, number, "the server did not answer the handshake".into()))
                            .await;
                    }
                }
                (_, Some(number)) => {
                    let is_modern = !post.headers.is_empty();
                    running.insert(number, (tasks.spawn(self.clone().exchange(number, post)), is_modern));
                }
                ("notifications/initialized", None) => {
                    self.notify(post).await;
                    tasks.spawn(self.clone().listen());
                }
                (_, None) => self.notify(post).await,
            }
        }
    }

    async fn notify(&self, post: Post) {
        if let Err(cause) = self.send(self.post(post).timeout(BODY_TIMEOUT)).await {
            tracing::warn!("{cause}");
        }
    }

    /// Sends a request and reports what comes back. Returns its number.
    async fn exchange(self: Arc<Self>, number: u64, post: Post) -> Option<u64> {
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
            lock(&self.session).insert(headers::SESSION, session.clone());
        }
        let mut position = Position::default();
        loop {
            let status = response.status();
            if self.read(response, Some((number, &method)), &mut position).await {
                return Ok(());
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
    async fn listen(self: Arc<Self>) -> Option<u64> {
        let mut position = Position::default();
        loop {
            // A server without such a stream may answer 404, which here does not end the session.
            if let Ok(response) = self.get(&position).send().await {
                if !response.status().is_success() || !has_media_type(response.headers(), EVENT_STREAM) {
                    return None;
                }
                self.read(response, None, &mut position).await;
            }
            sleep(position.retry.unwrap_or(RETRY).max(SHORTEST_RETRY)).await;
        }
    }

    /// Reports a response's messages up to the answer to `request`, and says whether that came.
    async fn read(&self, response: Response, request: Option<(u64, &str)>, position: &mut Position) -> bool {
        let is_stream = has_media_type(response.headers(), EVENT_STREAM);
        let is_json = has_media_type(response.headers(), JSON);
        let mut body = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
        while is_stream && let Some(content) = next_message(&mut body, position).await {
            if self.pass_on(content, request).await {
                return true;
            }
        }
        is_json
            && match whole_message(body).await {
                Some(content) => self.pass_on(content, request).await,
                None => false,
            }
    }

    /// Says whether it was the answer to `request`, or was meant to be.
    async fn pass_on(&self, content: Result<Message, Rejection>, request: Option<(u64, &str)>) -> bool {
        let about = request.map(|(number, _)| number);
        let is_answer = match (&content, request) {
            (Ok(Message::Answer(Some(id), answer)), Some((number, method))) if id.number() == Some(number) => {
                let version = answer.body.string_at(&["protocolVersion"]).filter(|_| method == INITIALIZE);
                if let Some(version) = version.and_then(|version| HeaderValue::try_from(version).ok()) {
                    lock(&self.session).insert(headers::VERSION, version);
                } else if method == TOOLS_LIST {
                    lock(&self.mirrored).learn(&answer.body);
                }
                true
            }
            // Here an answer that has lost its id can only be this request's.
            (Err(rejection), Some((number, _))) if rejection.answered().is_none() => {
                self.report(Input::Lost(
                    self.server,
                    number,
                    format!("the server sent an answer, but {}", rejection.error),
                ))
                .await;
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

    fn post(&self, mut post: Post) -> RequestBuilder {
        let request = if post.headers.is_empty() {
            self.in_session(Method::POST)
        } else {
            self.request(Method::POST).headers(post.headers)
        };
        request
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, format!("{JSON}, {EVENT_STREAM}"))
            .body(std::mem::take(&mut post.body.text))
    }

    fn get(&self, position: &Position) -> RequestBuilder {
        let request = self.in_session(Method::GET).header(ACCEPT, EVENT_STREAM);
        position.last_id.iter().fold(request, |request, id| request.header("last-event-id", id.as_slice()))
    }

    fn in_session(&self, method: Method) -> RequestBuilder {
        self.request(method).headers(lock(&self.session).clone())
    }

    fn request(&self, method: Method) -> RequestBuilder {
        self.endpoint.client.request(method, self.endpoint.url.clone()).headers(self.endpoint.headers.clone())
    }

    async fn report(&self, input: Input) {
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
