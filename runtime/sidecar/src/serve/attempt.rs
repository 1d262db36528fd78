//! From a request that has been read to its answer: alone, or in a batch that shares one commit.

use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use aura_contract::trace::Step;
use aura_contract::{Event, EventKind};
use aura_engine::{Circumstances, Decision, Recording, Submission};
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::Response;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::admission::Ticket;
use super::events::RequestError;
use super::{Api, answer};
use crate::defaults;
use crate::limits::MAX_NAME_BYTES;
use crate::service::{Service, Version, is_held};
use crate::telemetry::kind_and_id;

/// On a memory store an event this small is decided on the spot, which is quicker than handing it to a thread.
const INLINE_BYTES: usize = 4096;
/// A larger event is decided alone, since a whole batch would wait while it is read and written.
const BATCHED_BYTES: usize = 64 << 10;

/// A request that has been read whole.
pub struct Received {
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Until when it may be held.
    pub deadline: Instant,
    pub may_hold: AtomicBool,
    pub _ticket: Ticket,
}

/// A large answer, which keeps its request's ticket until the client has read it.
struct Unsent {
    json: String,
    _received: Arc<Received>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

pub enum Attempt {
    Answered(Response),
    Held { session: String, awaited: Vec<String> },
}

type Attempted = Result<Attempt, RequestError>;

/// A request in a lane. It gets `None` if nothing has happened, and it must be decided alone.
pub struct Job {
    received: Arc<Received>,
    reply: oneshot::Sender<Option<Attempted>>,
}

struct Parsed<'a> {
    received: &'a Arc<Received>,
    event: Event<'a>,
    submission: Submission<'a>,
    traceparent: Option<&'a str>,
}

pub async fn attempt(api: &Arc<Api>, received: &Arc<Received>) -> Attempted {
    let (version, bytes) = (api.service.version(), received.body.len());
    if bytes <= INLINE_BYTES && api.service.store().is_in_memory() && !version.probes() {
        return alone(api, &version, received);
    }
    if bytes <= BATCHED_BYTES && version.batches() {
        let (reply, replied) = oneshot::channel();
        if api.lanes.join(Job { received: received.clone(), reply }) {
            let api = api.clone();
            spawn_blocking(move || run_lane(&api));
        }
        if let Some(attempted) = replied.await.map_err(|_| RequestError::Fault)? {
            return attempted;
        }
    }
    let (api, received) = (api.clone(), received.clone());
    spawn_blocking(move || alone(&api, &api.service.version(), &received)).await.map_err(|_| RequestError::Fault)?
}

fn alone(api: &Api, version: &Version, received: &Arc<Received>) -> Attempted {
    let parsed = match parse(api, version, received)? {
        Continue(parsed) => parsed,
        Break(attempt) => return Ok(attempt),
    };
    Ok(match api.service.decide_with(version, &parsed.event, &parsed.submission, parsed.traceparent) {
        Ok(decision) => parsed.conclude(decision),
        Err(error) => Attempt::Answered(answer::failed(&parsed.event, &error)),
    })
}

fn run_lane(api: &Api) {
    while let Some(jobs) = api.lanes.next_batch() {
        // A panic costs its batch their answers, but must not leave the lane open with nobody in it.
        if !catch_unwind(AssertUnwindSafe(|| together(api, jobs))).unwrap_or(false) {
            // The store may have stalled. Alone they wait for it side by side, and not one batch after another.
            api.lanes.evacuate().into_iter().for_each(|job| _ = job.reply.send(None));
        }
    }
}

/// Replies to each job, and says whether the store took the batch.
fn together(api: &Api, jobs: Vec<Job>) -> bool {
    let (requests, replies): (Vec<_>, Vec<_>) = jobs.into_iter().map(|job| (job.received, job.reply)).unzip();
    let (version, mut batch) = (api.service.version(), Vec::with_capacity(requests.len()));
    for (received, reply) in requests.iter().zip(replies) {
        match parse(api, &version, received) {
            Ok(Continue(parsed)) => batch.push((parsed, reply)),
            Ok(Break(attempt)) => _ = reply.send(Some(Ok(attempt))),
            Err(error) => _ = reply.send(Some(Err(error))),
        }
    }
    let events: Vec<_> = batch.iter().map(|(each, _)| (&each.event, &each.submission, each.traceparent)).collect();
    if events.is_empty() {
        return true;
    }
    let outcome = api.service.decide_together(&version, &events);
    let is_taken = matches!(outcome, Ok(Some(_)));
    let mut decisions = outcome.map(|decisions| decisions.unwrap_or_default().into_iter());
    for (parsed, reply) in batch {
        let attempt = match &mut decisions {
            Ok(decisions) => decisions.next().map(|decision| parsed.conclude(decision)),
            Err(error) => Some(Attempt::Answered(answer::failed(&parsed.event, error))),
        };
        _ = reply.send(attempt.map(Ok));
    }
    is_taken
}

/// It breaks off with the answer where the engine has nothing to decide.
fn parse<'a>(
    api: &Api,
    version: &Version,
    received: &'a Arc<Received>,
) -> Result<ControlFlow<Attempt, Parsed<'a>>, RequestError> {
    let malformed = |cause: &dyn std::fmt::Display| RequestError::Malformed(format!("the body is no event: {cause}"));
    let text = std::str::from_utf8(&received.body).map_err(|error| malformed(&error))?;
    // The step's `at`, `approved` and `probes` are the caller's claims, so they go no further.
    let step = Step::parse(text.trim_start_matches('\u{feff}')).map_err(|error| malformed(&error))?;
    let Some(event) = step.event else { return Ok(Break(Attempt::Answered(answer::undecided()))) };
    let idempotency_key = idempotency_key(&received.headers)?;
    check_names(&event, idempotency_key)?;
    let may_hold = received.may_hold.load(Ordering::Relaxed);
    let submission = Submission {
        circumstances: Circumstances { local_files: api.local_files, ..Circumstances::default() },
        idempotency_key,
        denies_repeats: true,
        recording: if may_hold { Service::recording_until(received.deadline) } else { Recording::Always },
        ..api.service.submission()
    };
    let traceparent = received.headers.get("traceparent").and_then(|value| value.to_str().ok());
    let parsed = Parsed { received, event, submission, traceparent };
    Ok(match defaults::denial(version.contract(), &parsed.event) {
        None => Continue(parsed),
        denial => Break(parsed.conclude(denial)),
    })
}

impl Parsed<'_> {
    fn conclude(self, decision: Option<Decision>) -> Attempt {
        match decision {
            Some(decision) if is_held(&self.submission, Some(&decision)) => {
                Attempt::Held { session: self.event.session.into_owned(), awaited: decision.awaited }
            }
            decision => {
                let json = answer::json(&self.event, decision.as_ref());
                Attempt::Answered(answer::response(match json.len() {
                    ..=BATCHED_BYTES => json.into(),
                    _ => Bytes::from_owner(Unsent { json, _received: self.received.clone() }),
                }))
            }
        }
    }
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
