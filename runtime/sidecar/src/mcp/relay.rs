//! Takes the messages of a client and a server, consults the contract, and says what to send to whom.
//!
//! The relay does no I/O but the engine's, which blocks, and handles one message at a time. So calls are decided in
//! the order of their arrival, while any number of them run.

mod answers;
mod asking;
mod calls;
mod catalog;
mod endings;
mod notifications;
mod parking;
mod rounds;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aura_contract::secrets::mask_text;

use super::cursors::{Cursor, Cursors};
use super::message::{
    Answer, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Id, Invocation, METHOD_NOT_FOUND, Message, MessageError,
};
use super::methods::{self, Treatment};
use super::refusal::Refusal;
use super::rejection::Rejection;
use super::requests::Requests;
use super::routes::Routes;
use super::{Incoming, Lane, Side};
use crate::gate::Gate;
use crate::limits::{MAX_NAME_BYTES, MAX_REQUESTS_IN_FLIGHT};
use crate::text::{printable, quoted};
use asking::{Asker, Question};
use calls::Call;
use catalog::{Catalog, Listing};
use parking::Parked;
use rounds::Paused;

/// The lane of the requests that the relay makes by itself.
const OWN_LANE: Lane = Lane(u64::MAX);

/// A message for the transport to send.
pub struct Output {
    pub to: Side,
    /// The lane of the request that it answers or is about, if that is known.
    pub lane: Option<Lane>,
    pub message: Message,
}

/// What the operator chose.
pub struct Settings {
    /// How long a request may wait for its answer.
    pub deadline: Duration,
    /// How long a call waits for an approval that is given elsewhere.
    pub approval_wait: Duration,
    /// Whether the client's user may approve calls.
    pub elicits: bool,
    /// Whether a connection's client may be several conversations, each on lanes of its own.
    pub is_multiplexed: bool,
    pub routes: Routes,
}

/// One connection between a client and a server.
pub struct Relay {
    gate: Arc<Gate>,
    settings: Arc<Settings>,
    client: Peer,
    server: Peer,
    /// The numbers of each side's calls that wait to be decided, in the order of their arrival.
    parked: [BTreeSet<u64>; 2],
    /// How many of those wait for a result or a person.
    waiting: usize,
    next_look: Instant,
    /// Calls that wait for the client to retry them with more input, oldest first.
    paused: BTreeMap<String, Paused>,
    /// Likewise, calls that wait for the answer of the client's user.
    questions: BTreeMap<String, Question>,
    /// How many tokens and ids the relay has made up.
    count: u64,
    /// What the client's `initialize` said.
    asker: Option<Asker>,
    catalog: Catalog,
    /// By listing method.
    cursors: HashMap<String, Cursors>,
    output: Vec<Output>,
}

struct Peer {
    /// What this peer has asked of the other.
    requests: Requests<Purpose>,
    is_cut_off: bool,
}

/// What to do with a request's answer.
enum Purpose {
    Pass,
    Greeting,
    Page {
        method: String,
        cursor: Option<Cursor>,
    },
    Subscription,
    Call(Call),
    /// It has not gone out yet.
    Parked(Box<Parked>),
    /// The relay's own request for the server's tools.
    Listing(Listing),
    /// The relay's own request for this approval, of the user whom this names.
    Approval {
        id: String,
        by: String,
    },
}

impl Relay {
    pub fn new(gate: Arc<Gate>, settings: Arc<Settings>) -> Self {
        let peer = || Peer { requests: Requests::new(), is_cut_off: false };
        Self {
            gate,
            settings,
            client: peer(),
            server: peer(),
            parked: Default::default(),
            waiting: 0,
            next_look: Instant::now(),
            paused: BTreeMap::new(),
            questions: BTreeMap::new(),
            count: 0,
            asker: None,
            catalog: Catalog::default(),
            cursors: HashMap::new(),
            output: Vec::new(),
        }
    }

    /// Handles one message, however malformed.
    pub fn receive(&mut self, from: Side, Incoming { content, lane, about }: Incoming) {
        let first = self.output.len();
        let related = about.and_then(|number| self.client.requests.get(number)).map(|(id, _)| id.lane);
        match content {
            Ok(Message::Request(id, request)) => self.request(from, &id.on(lane), request),
            Ok(Message::Notification(notification)) => self.notification(from, lane, notification),
            Ok(Message::Answer(id, answer)) => self.answer(from, id.as_ref(), answer),
            Err(rejection) => self.reject(from, lane, &rejection),
        }
        for output in self.output.iter_mut().skip(first).filter(|output| output.to == Side::Client) {
            output.lane = output.lane.or(related);
        }
    }

    /// What is to be sent since the last time, in order.
    pub fn take_output(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.output)
    }

    fn request(&mut self, from: Side, id: &Id, request: Invocation) {
        if let Err(error) = self.admit(from, id, request) {
            note(format!("refused a request from the {from}: {error}"));
            self.send_error(from, id.lane, Some(id.clone()), &error);
        }
    }

    fn admit(&mut self, from: Side, id: &Id, mut request: Invocation) -> Result<(), MessageError> {
        if self.peer(from).requests.number(id).is_some() {
            let cause = format!("the id {} belongs to a request that is still running", quoted(id.as_json()));
            return Err(MessageError::new(INVALID_REQUEST, cause));
        }
        let Some(treatment) = methods::request(from, &request.method) else {
            let cause = format!("this proxy does not relay the method {}", quoted(&request.method));
            return Err(MessageError::new(METHOD_NOT_FOUND, cause));
        };
        let token = request.params.at(&["_meta", "progressToken"]).unwrap_or_default();
        if id.as_json().len().max(token.len()) > MAX_NAME_BYTES {
            let cause = format!("an id or a progress token has at most {MAX_NAME_BYTES} bytes");
            return Err(MessageError::new(INVALID_REQUEST, cause));
        }
        if request.params.get("task").is_some() {
            return Err(MessageError::new(INVALID_PARAMS, "this proxy does not relay tasks: leave out `task`"));
        }
        if self.peer(from.other()).is_cut_off {
            return Err(MessageError::new(INTERNAL_ERROR, format!("the {} has gone", from.other())));
        }
        if self.peer(from).requests.count() >= MAX_REQUESTS_IN_FLIGHT {
            let cause = format!("{MAX_REQUESTS_IN_FLIGHT} requests are already waiting for their answers");
            return Err(MessageError::new(INTERNAL_ERROR, cause));
        }
        if from == Side::Client {
            methods::withdraw_tasks(&mut request.params);
        }
        let purpose = match treatment {
            Treatment::Decide(kind) => {
                return self.call(from, id, kind, request).map_err(MessageError::invalid_params);
            }
            Treatment::Pass => Purpose::Pass,
            Treatment::Greeting => {
                if request.method == methods::INITIALIZE {
                    self.asker = Asker::of_handshake(&request.params);
                }
                Purpose::Greeting
            }
            Treatment::Subscription => Purpose::Subscription,
            Treatment::Page => {
                let cursor = request.params.string("cursor").map_err(MessageError::invalid_params)?;
                Purpose::Page { method: request.method.clone(), cursor: cursor.as_deref().map(Cursor::new) }
            }
        };
        self.forward(from, id, request, purpose);
        Ok(())
    }

    fn forward(&mut self, from: Side, id: &Id, mut request: Invocation, purpose: Purpose) {
        let number = self.remember(from, id, purpose);
        let token = request.params.at(&["_meta", "progressToken"]).map(str::to_owned);
        if let Some(token) = token.filter(|_| from == Side::Client && self.settings.is_multiplexed) {
            // Two conversations may have picked the same one.
            self.client.requests.keep_progress_token(number, token);
            request.params.set_within("_meta", "progressToken", number.to_string());
        }
        self.send(from.other(), None, Message::Request(number.into(), request));
    }

    fn remember(&mut self, from: Side, id: &Id, purpose: Purpose) -> u64 {
        let deadline = (!matches!(purpose, Purpose::Subscription)).then(|| Instant::now() + self.settings.deadline);
        self.peer(from).requests.add(id.clone(), purpose, deadline)
    }

    /// Sends a request of the relay's own, and returns its number.
    fn ask(&mut self, to: Side, lane: Option<Lane>, request: Invocation, purpose: Purpose) -> u64 {
        self.count += 1;
        let number = self.remember(to.other(), &Id::from(self.count).on(OWN_LANE), purpose);
        self.send(to, lane, Message::Request(number.into(), request));
        number
    }

    /// A `requestState`. The count orders tokens by age, and the random part keeps one from outliving this process.
    fn token(&mut self) -> String {
        self.count += 1;
        format!("{:020}-{}", self.count, uuid::Uuid::new_v4().simple())
    }

    /// Tells whoever waits on an unreadable message. A server's stray output, such as a log line, gets no reply.
    fn reject(&mut self, from: Side, lane: Lane, rejection: &Rejection) {
        note(format!("refused a message from the {from}: {}", rejection.error));
        let refusal = Refusal::of_lost_answer(rejection.loss(from));
        for number in rejection.answered().unwrap_or_else(|| self.peer(from.other()).requests.awaited()) {
            if !self.is_parked(from.other(), number) {
                self.fail(from.other(), number, &refusal);
            }
        }
        let single = rejection.single();
        let id = single.and_then(|one| one.id()).map(|id| id.clone().on(lane));
        let expects_reply = match from {
            Side::Client => !single.is_some_and(|one| one.is_answer()),
            Side::Server => single.is_some_and(|one| one.is_request()) && id.is_some(),
        };
        if expects_reply {
            self.send_error(from, lane, id, &rejection.error);
        }
    }

    /// An error under the id of a running request would pass for that request's answer, so it goes without.
    fn send_error(&mut self, to: Side, lane: Lane, id: Option<Id>, error: &MessageError) {
        let id = id.filter(|id| self.peer(to).requests.number(id).is_none());
        self.send(to, Some(lane), Message::Answer(id, error.answer()));
    }

    fn send_answer(&mut self, to: Side, id: &Id, answer: Answer) {
        self.send(to, Some(id.lane), Message::Answer(Some(id.clone()), answer));
    }

    fn send(&mut self, to: Side, lane: Option<Lane>, message: Message) {
        self.output.push(Output { to, lane, message });
    }

    fn peer(&mut self, side: Side) -> &mut Peer {
        match side {
            Side::Client => &mut self.client,
            Side::Server => &mut self.server,
        }
    }
}

/// Tells the operator.
fn note(text: impl AsRef<str>) {
    tracing::warn!("{}", printable(&mask_text(&text.as_ref().replace('\n', " "))));
}
