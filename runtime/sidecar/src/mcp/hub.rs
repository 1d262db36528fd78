//! Makes several servers look like one to the relay.
//!
//! A request goes only to the servers that it concerns, under the relay's number, and only they can answer it or
//! report on it. Each server has a lane for its own requests.

mod merge;
mod resources;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use aura_contract::json;

use self::resources::Resources;
use super::message::{Answer, INVALID_PARAMS, Invocation, Message, MessageError};
use super::methods::{self, CANCELLED, DISCOVER, INITIALIZE, PROGRESS, SUBSCRIPTION_ID, Treatment};
use super::object::Object;
use super::routes::Routes;
use super::{Incoming, Lane, Side};
use crate::limits::MAX_REQUESTS_IN_FLIGHT;
use crate::text::quoted;

const LISTEN: &str = "subscriptions/listen";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

/// Something for the transport to do.
pub enum Step {
    ToServer(usize, Message),
    ToRelay(Incoming),
    /// Tell the relay that this request will get no answer, and why.
    Lose(u64, String),
    /// Start this server afresh.
    Restart(usize),
}

pub struct Hub {
    routes: Routes,
    resources: Resources,
    requests: HashMap<u64, Request>,
    /// Requests that are kept only for their late results, oldest first.
    cancelled: VecDeque<u64>,
    /// The processes that were sent `server/discover` and have not turned it down. If the client still falls back to
    /// `initialize`, these would refuse that: on stdio the first request settles the era.
    discovered: BTreeSet<usize>,
    steps: Vec<Step>,
}

struct Request {
    method: String,
    /// Whether it went to one server by its name or URI, so that the answer passes as it is.
    is_routed: bool,
    progress_token: Option<String>,
    unanswered: Vec<usize>,
    answers: Vec<(usize, Answer)>,
    /// Of a subscription, until every server has taken it up or turned it down.
    acknowledgements: Option<Vec<(usize, Invocation)>>,
}

impl Hub {
    pub fn new(routes: Routes) -> Self {
        Self {
            routes,
            resources: Resources::default(),
            requests: HashMap::new(),
            cancelled: VecDeque::new(),
            discovered: BTreeSet::new(),
            steps: Vec::new(),
        }
    }

    pub fn take_steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }

    /// Takes a message of the relay.
    pub fn send(&mut self, lane: Option<Lane>, message: Message) {
        let servers = match &message {
            Message::Request(id, request) => {
                let Some(number) = id.number() else { return };
                if let Err(error) = self.distribute(number, request.clone()) {
                    self.pass_up(Message::Answer(Some(number.into()), error.answer()));
                }
                return;
            }
            Message::Answer(..) => lane.and_then(|lane| usize::try_from(lane.0).ok()).into_iter().collect(),
            Message::Notification(notification) => match notification.method.as_str() {
                CANCELLED => self.cancel(&notification.params),
                // Its token could be any server's.
                PROGRESS => Vec::new(),
                _ => (0..self.routes.0.len()).collect(),
            },
        };
        self.steps.extend(servers.into_iter().map(|server| Step::ToServer(server, message.clone())));
    }

    /// Takes a message of a server.
    pub fn receive(&mut self, server: usize, mut incoming: Incoming) {
        incoming.lane = Lane(server as u64);
        match incoming.content {
            Ok(Message::Answer(id, answer)) => {
                if let Some(number) = id.and_then(|id| id.number()).filter(|number| self.awaits(*number, server)) {
                    self.answer(server, number, answer);
                }
            }
            Ok(Message::Notification(ref notification)) if !self.admit(server, notification) => {}
            Err(rejection) if !rejection.single().is_some_and(|one| one.is_request()) => {
                let awaited = self.requests.iter().filter(|(_, request)| request.method != LISTEN);
                for number in rejection.answered().unwrap_or_else(|| awaited.map(|(number, _)| *number).collect()) {
                    self.lose(server, number, rejection.loss(Side::Server));
                }
            }
            _ => self.steps.push(Step::ToRelay(incoming)),
        }
    }

    /// That server's answer to this request will not come.
    pub fn lose(&mut self, server: usize, number: u64, cause: String) {
        if self.awaits(number, server) {
            self.requests.remove(&number);
            self.steps.push(Step::Lose(number, cause));
        }
    }

    fn distribute(&mut self, number: u64, mut request: Invocation) -> Result<(), MessageError> {
        if request.method == INITIALIZE {
            self.steps.extend(std::mem::take(&mut self.discovered).into_iter().map(Step::Restart));
        } else if request.method == DISCOVER {
            let processes = self.routes.0.iter().enumerate().filter(|(_, route)| route.is_local);
            self.discovered = processes.map(|(server, _)| server).collect();
        }
        let routed = self.route(&mut request)?;
        let treatment = methods::request(Side::Client, &request.method);
        let copies = match (routed, request.params.string_at(&["cursor"])) {
            (Some(server), _) => vec![(server, request.clone())],
            (None, Some(cursor)) if matches!(treatment, Some(Treatment::Page)) => self.next_pages(&request, &cursor)?,
            (None, _) => (0..self.routes.0.len()).map(|server| (server, request.clone())).collect(),
        };
        let entry = Request {
            is_routed: routed.is_some(),
            progress_token: request.params.at(&["_meta", "progressToken"]).map(str::to_owned),
            method: request.method,
            unanswered: copies.iter().map(|(server, _)| *server).collect(),
            answers: Vec::new(),
            acknowledgements: matches!(treatment, Some(Treatment::Subscription)).then(Vec::new),
        };
        self.requests.insert(number, entry);
        let steps =
            copies.into_iter().map(|(server, copy)| Step::ToServer(server, Message::Request(number.into(), copy)));
        self.steps.extend(steps);
        Ok(())
    }

    /// The one server that a request is for, which then gets its own name for the tool or prompt.
    fn route(&self, Invocation { method, params, .. }: &mut Invocation) -> Result<Option<usize>, MessageError> {
        let is_completion = method == "completion/complete";
        let field = |key| if is_completion { params.string_at(&["ref", key]) } else { params.string_at(&[key]) };
        let unknown = |what: &str, name: &str| {
            MessageError::new(INVALID_PARAMS, format!("no server has {what} {}", quoted(name)))
        };
        let (name, uri) = (field("name"), field("uri"));
        if matches!(method.as_str(), "tools/call" | "prompts/get") || is_completion && uri.is_none() {
            let name = name.unwrap_or_default();
            let (server, own) = self.routes.find(&name).ok_or_else(|| unknown("a prefix of", &name))?;
            if is_completion {
                params.set_within("ref", "name", json::quote(own))
            } else {
                params.set("name", json::quote(own))
            }
            Ok(Some(server))
        } else if matches!(method.as_str(), "resources/read" | "resources/subscribe" | "resources/unsubscribe")
            || is_completion
        {
            let uri = uri.unwrap_or_default();
            self.resources.owner(&uri).map(Some).ok_or_else(|| unknown("listed", &uri))
        } else {
            Ok(None)
        }
    }

    /// A merged cursor holds the cursor of each server that has more.
    fn next_pages(&self, request: &Invocation, cursor: &str) -> Result<Vec<(usize, Invocation)>, MessageError> {
        let cursors: BTreeMap<usize, String> = serde_json::from_str(cursor).unwrap_or_default();
        if cursors.keys().last().is_none_or(|server| *server >= self.routes.0.len()) {
            return Err(MessageError::new(INVALID_PARAMS, "the cursor is not one of this proxy's"));
        }
        let page = |(server, cursor): (usize, String)| {
            let mut copy = request.clone();
            copy.params.set("cursor", json::quote(&cursor));
            (server, copy)
        };
        Ok(cursors.into_iter().map(page).collect())
    }

    /// The servers that still work on the request.
    fn cancel(&mut self, params: &Object) -> Vec<usize> {
        let Some(number) = params.get("requestId").and_then(|id| id.parse().ok()) else { return Vec::new() };
        self.cancelled.push_back(number);
        if self.cancelled.len() > MAX_REQUESTS_IN_FLIGHT
            && let Some(oldest) = self.cancelled.pop_front()
        {
            self.requests.remove(&oldest);
        }
        self.requests.get(&number).map(|request| request.unanswered.clone()).unwrap_or_default()
    }

    fn awaits(&self, number: u64, server: usize) -> bool {
        self.requests.get(&number).is_some_and(|request| request.unanswered.contains(&server))
    }

    fn answer(&mut self, server: usize, number: u64, answer: Answer) {
        let Some(request) = self.requests.get_mut(&number) else { return };
        if request.method == DISCOVER && answer.is_error {
            self.discovered.remove(&server);
        }
        request.unanswered.retain(|other| *other != server);
        request.answers.push((server, answer));
        if !request.unanswered.is_empty() {
            return self.acknowledge(number);
        }
        let Some(mut request) = self.requests.remove(&number) else { return };
        request.answers.sort_by_key(|(server, _)| *server);
        let answer = match request.is_routed {
            true => request.answers.pop().map(|(_, answer)| answer),
            false => merge::answers(&request.method, request.answers, &self.routes, &mut self.resources),
        };
        match answer {
            Some(answer) => self.pass_up(Message::Answer(Some(number.into()), answer)),
            None => self.steps.push(Step::Lose(number, "a server sent a malformed answer".into())),
        }
    }

    /// Whether a notification goes on as it is. A server can report only on requests that it has.
    fn admit(&mut self, server: usize, notification: &Invocation) -> bool {
        let params = &notification.params;
        let subscription = params
            .at(&["_meta", SUBSCRIPTION_ID])
            .map(|id| id.parse().ok().filter(|number| self.awaits(*number, server)));
        match (notification.method.as_str(), subscription) {
            (_, Some(None)) => false,
            (PROGRESS, _) => {
                let token = params.get("progressToken");
                let mut own = self.requests.values().filter(|request| request.unanswered.contains(&server));
                own.any(|request| request.progress_token.as_deref() == token)
            }
            (ACKNOWLEDGED, Some(Some(number))) => {
                if let Some(waiting) =
                    self.requests.get_mut(&number).and_then(|request| request.acknowledgements.as_mut())
                {
                    waiting.retain(|(from, _)| *from != server);
                    waiting.push((server, notification.clone()));
                }
                self.acknowledge(number);
                false
            }
            // One server that ends a subscription does not end it for the others.
            (CANCELLED, _) => {
                let number = params.get("requestId").and_then(|id| id.parse().ok());
                let request = number.and_then(|number| self.requests.get(&number));
                request.is_none_or(|request| request.method != LISTEN || request.unanswered == [server])
            }
            _ => true,
        }
    }

    /// Acknowledges a subscription once, with all that any server has agreed to.
    fn acknowledge(&mut self, number: u64) {
        let Some(Request { acknowledgements, unanswered, .. }) = self.requests.get_mut(&number) else { return };
        let is_whole = |all: &mut Vec<(usize, Invocation)>| {
            unanswered.iter().all(|server| all.iter().any(|(from, _)| from == server))
        };
        let all = acknowledgements.take_if(is_whole).into_iter().flatten().map(|(_, notification)| notification);
        let merged = all.reduce(|mut first, other| {
            first.params = merge::union(&first.params, &other.params);
            first
        });
        if let Some(merged) = merged {
            self.pass_up(Message::Notification(merged));
        }
    }

    fn pass_up(&mut self, message: Message) {
        self.steps.push(Step::ToRelay(Ok(message).into()));
    }
}
