//! A server that speaks Streamable HTTP, in either era.
//!
//! Every header comes from the configuration or from the message that was decided. None comes from the client.

mod exchange;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::limits::{BODY_TIMEOUT, MAX_OPEN_REQUEST_BYTES, SHUTDOWN_GRACE};
use crate::mcp::headers::{self, MirroredArguments};
use crate::mcp::message::Message;
use crate::mcp::methods::{self, CANCELLED, INITIALIZE};
use crate::proxy::backlog::{Backlog, Queued};
use crate::proxy::connection::Input;
use crate::room::Room;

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
    /// For the bytes of the messages that are being read, side by side.
    reading: Room,
}

impl Endpoint {
    pub fn connect(&self, server: usize, inputs: mpsc::Sender<Input>) -> Queue {
        let (session, mirrored) = Default::default();
        let reading = Room::new(MAX_OPEN_REQUEST_BYTES);
        let remote = Arc::new(Remote { endpoint: self.clone(), server, inputs, session, mirrored, reading });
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
                    let all = headers::standard(request).into_iter().chain(self.remote.mirrored.lock().of(request));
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
        self.backlog.admit(message, |body| self.posts.send(Post { body, headers, method, number }).is_ok())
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
        if self.session.lock().contains_key(headers::SESSION) {
            _ = self.in_session(Method::DELETE).timeout(SHUTDOWN_GRACE).send().await;
        }
        self.report(Input::ServerGone(None)).await;
    }

    /// Requests run side by side. Whatever later messages depend on, such as the handshake, is waited for.
    async fn post_all(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Post>) {
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<u64, (AbortHandle, bool)>::new());
        let (mut cancellations, mut is_listening) = (JoinSet::new(), false);
        while let Some(post) = queue.recv().await {
            while cancellations.try_join_next().is_some() {}
            while let Some(finished) = tasks.try_join_next() {
                finished.ok().flatten().and_then(|number| running.remove(&number));
            }
            match (post.method.as_str(), post.number) {
                (CANCELLED, number) => {
                    let Some((task, is_modern)) = number.and_then(|number| running.remove(&number)) else { continue };
                    let remote = self.clone();
                    // A server that has stalled on the request may stall on this too.
                    cancellations.spawn(async move {
                        // Closing the stream is how a modern request is cancelled.
                        if !is_modern {
                            remote.notify(post).await;
                        }
                        task.abort();
                    });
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
                ("notifications/initialized", None) if !is_listening => {
                    is_listening = true;
                    self.notify(post).await;
                    tasks.spawn(self.clone().listen());
                }
                (_, None) => self.notify(post).await,
            }
        }
        cancellations.join_all().await;
    }
}
