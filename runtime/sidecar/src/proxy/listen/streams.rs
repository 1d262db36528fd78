//! The open HTTP responses of one connection, and which of them each message goes to.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::callers::Channel;
use crate::http::refusal;
use crate::mcp::message::{Id, Invocation, METHOD_NOT_FOUND, Message};
use crate::mcp::{Incoming, Lane, headers};
use crate::proxy::backlog::{Backlog, Queued};
use crate::proxy::connection::{Client, Input};
use crate::proxy::{EVENT_STREAM, JSON};

/// How long a stream stays silent. A write is also how a client's departure is noticed.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Messages that wait for a session to open a stream. Older ones are dropped.
const MAX_UNSENT: usize = 256;
/// The modern errors about headers, capabilities and versions.
const BAD_REQUEST_CODES: std::ops::RangeInclusive<i32> = -32022..=headers::MISMATCH;

#[derive(Clone)]
pub struct Streams(Arc<Mutex<State>>);

struct State {
    /// A session is one client's, so a message about no known request may take any of its streams.
    is_session: bool,
    is_closed: bool,
    lanes: u64,
    open: BTreeMap<u64, Sink>,
    unsent: VecDeque<Event>,
    backlog: Backlog,
    last_use: Instant,
}

struct Sink {
    events: mpsc::UnboundedSender<Event>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A POST whose client takes nothing but the answer.
    Answer,
    Exchange,
    /// A GET.
    Standing,
}

struct Event {
    message: Queued,
    /// For an answer, its status in the modern era.
    status: Option<StatusCode>,
}

/// One response. Dropping it is how the client's departure shows.
struct Stream {
    channel: Channel,
    lane: Lane,
    events: mpsc::UnboundedReceiver<Event>,
    /// The request that its end would cancel.
    cancels: Option<Id>,
}

impl Streams {
    pub fn new(is_session: bool) -> Self {
        let (open, unsent) = Default::default();
        let state = State {
            is_session,
            is_closed: false,
            lanes: 0,
            open,
            unsent,
            backlog: Backlog::new(),
            last_use: Instant::now(),
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// `None` while a stream is open.
    pub fn idle_since(&self) -> Option<Instant> {
        let state = self.0.lock();
        state.open.is_empty().then_some(state.last_use)
    }

    /// Ends every stream, once it has sent what it has.
    pub fn close(&self) {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.open.clear();
    }
}

impl Client for Streams {
    fn send(&mut self, lane: Option<Lane>, message: Message) -> bool {
        let status = match &message {
            Message::Answer(_, answer) => Some(match answer.code() {
                Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
                Some(code) if BAD_REQUEST_CODES.contains(&code) => StatusCode::BAD_REQUEST,
                _ => StatusCode::OK,
            }),
            _ => None,
        };
        let backlog = self.0.lock().backlog.clone();
        backlog.admit(message, |message| {
            self.0.lock().route(lane, Event { message, status });
            true
        })
    }
}

impl State {
    fn route(&mut self, lane: Option<Lane>, event: Event) {
        if event.status.is_some() {
            // An answer goes to its own request's stream or nowhere, and ends it.
            if let Some(sink) = lane.and_then(|lane| self.open.remove(&lane.0)) {
                _ = sink.events.send(event);
            }
            return;
        }
        let own = lane.and_then(|lane| self.open.get(&lane.0)).filter(|sink| sink.kind != Kind::Answer);
        let shared = || self.open.values().rev().filter(|_| self.is_session);
        let of_kind = |kind| shared().filter(move |sink| sink.kind == kind);
        // With one request under way, its stream keeps the message in order with the answer.
        let only_exchange = || of_kind(Kind::Exchange).next().filter(|_| of_kind(Kind::Exchange).nth(1).is_none());
        match own.or_else(only_exchange).or_else(|| of_kind(Kind::Standing).chain(of_kind(Kind::Exchange)).next()) {
            Some(sink) => _ = sink.events.send(event),
            None if self.is_session => {
                self.unsent.drain(..self.unsent.len().saturating_sub(MAX_UNSENT - 1));
                self.unsent.push_back(event);
            }
            None => {}
        }
    }
}

impl Channel {
    /// Hands a request to the connection, and responds with its answer and whatever comes before that.
    pub async fn exchange(&self, id: Id, request: Invocation, takes_events: bool) -> Response {
        let mut stream = self.open(if takes_events { Kind::Exchange } else { Kind::Answer });
        let is_session = self.streams.0.lock().is_session;
        stream.cancels = (!is_session).then(|| id.clone().on(stream.lane));
        let incoming = Incoming { content: Ok(Message::Request(id, request)), lane: stream.lane, about: None };
        self.report(Input::FromClient(incoming)).await;
        // A modern answer has a status of its own, so the head waits a while for it.
        let first = match (takes_events, is_session) {
            (true, true) => return stream.respond(None),
            (true, false) => timeout(KEEP_ALIVE, stream.next()).await,
            (false, _) => Ok(stream.next().await),
        };
        match first {
            Ok(Some(Event { message, status: Some(status) })) => {
                let status = if is_session { StatusCode::OK } else { status };
                (status, [(header::CONTENT_TYPE, JSON)], Bytes::from_owner(message)).into_response()
            }
            Ok(None) => refusal(StatusCode::SERVICE_UNAVAILABLE, "the connection to the server has ended"),
            first => stream.respond(first.ok().flatten()),
        }
    }

    /// A stream for the messages that belong to no request.
    pub fn listen(&self) -> Response {
        self.open(Kind::Standing).respond(None)
    }

    fn open(&self, kind: Kind) -> Stream {
        let (sender, events) = mpsc::unbounded_channel();
        let mut state = self.streams.0.lock();
        state.lanes += 1;
        let lane = Lane(state.lanes);
        if kind != Kind::Answer {
            state.unsent.drain(..).for_each(|event| _ = sender.send(event));
        }
        if !state.is_closed {
            state.open.insert(lane.0, Sink { events: sender, kind });
        }
        Stream { channel: self.clone(), lane, events, cancels: None }
    }
}

impl Stream {
    async fn next(&mut self) -> Option<Event> {
        self.events.recv().await.inspect(|event| _ = self.cancels.take_if(|_| event.status.is_some()))
    }

    /// Each event is a chunk of its own, and so leaves at once. A comment comes first, which sends the head off.
    fn respond(self, first: Option<Event>) -> Response {
        let frame = |event: Option<Event>| {
            let Some(Event { mut message, .. }) = event else { return Bytes::from(":\n\n") };
            message.text = format!("event: message\ndata: {}\n\n", message.text);
            Bytes::from_owner(message)
        };
        let rest = futures_util::stream::unfold(self, move |mut stream| async move {
            let event = match timeout(KEEP_ALIVE, stream.next()).await {
                Ok(event) => Some(event?),
                Err(_) => None,
            };
            Some((frame(event), stream))
        });
        let frames = futures_util::stream::iter([frame(first)]).chain(rest);
        let head = [("content-type", EVENT_STREAM), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
        (head, Body::from_stream(frames.map(Ok::<Bytes, Infallible>))).into_response()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut state = self.channel.streams.0.lock();
        state.open.remove(&self.lane.0);
        state.last_use = Instant::now();
        if let Some(id) = self.cancels.take() {
            let channel = self.channel.clone();
            tokio::spawn(async move { channel.report(Input::Left(id)).await });
        }
    }
}
