//! Everything that has happened, and what the sources of the language select from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aura_contract::manifest::USER;
use aura_contract::monitor::{CallState, Events};
use aura_contract::origin::{Atom, user_numbers, user_typed};
use aura_contract::parsed::{CALL_FOLDER, SESSION_FOLDER};
use aura_contract::probe::Answer;
use aura_contract::selector::{NameSet, NodeId, Selector};
use aura_contract::workflow::Marking;
use aura_contract::{Decimal, Text, Value};
use aura_ir::Policy;
use aura_ir::expr::Source;

use crate::flow::Progress;

/// The record of all sessions. Nothing ever leaves it.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub sessions: Vec<Session>,
    /// Every call that started, in that order.
    pub calls: Vec<Call>,
    pub messages: Vec<Message>,
    /// `None` before the first event.
    pub clock: Option<Decimal>,
    /// What probes answer for the event that is being decided.
    pub answers: Vec<Answer>,
    moments: u64,
}

/// When something happened. No two moments have the same `order`, even if the clock stood still.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub order: u64,
    pub at: Decimal,
}

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub name: Text,
    /// `None` if it does not fit its declaration.
    pub context: Option<Value>,
    pub cwd: Option<Text>,
    /// The labels that it holds, each with the order of the moment at which it last gained it.
    pub labels: BTreeMap<usize, u64>,
    /// What has been vouched for, with its origin.
    pub vouched: BTreeSet<(usize, Atom)>,
    /// What the agent wrote while untrusted, folded.
    pub suspect: BTreeSet<String>,
    /// How far each flow has come.
    pub flows: Vec<Progress>,
    /// How far the workflow has come.
    pub marking: Marking,
    /// The order of the moment at which its present run began.
    pub run_began: u64,
    /// Whether an `end` was denied, and no call has come since.
    pub end_was_denied: bool,
}

/// A call that started.
#[derive(Clone, Debug)]
pub struct Call {
    pub session: usize,
    /// `None` for an `end`.
    pub id: Option<Text>,
    pub node: NodeId,
    pub tool: Text,
    pub effects: NameSet,
    pub args: Value,
    /// Its own folder, if it named one.
    pub folder: Option<Text>,
    /// What it has spent, by the position of the `once per` among its node's clauses.
    pub spent: Vec<(usize, Value)>,
    pub start: Moment,
    pub finish: Option<(Moment, Outcome)>,
    /// Whether a result has come for it. After a cancellation, one still can.
    pub answered: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Succeeded(Value),
    Failed,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub session: usize,
    pub text: Text,
    pub moment: Moment,
}

/// A call or a message, as a source lists it.
struct Entry<'h> {
    subject: Subject<'h>,
    start: Moment,
    /// The event that put it in the source.
    event: Moment,
}

enum Subject<'h> {
    Call(&'h Call, CallState),
    Message(&'h Message),
}

impl Session {
    pub fn new(policy: &Policy, name: &str, context: &str, cwd: Option<&str>) -> Self {
        Self {
            name: name.into(),
            context: policy.context.decode(context).ok(),
            cwd: cwd.map(Text::from),
            flows: vec![Progress::default(); policy.flows.len()],
            ..Self::default()
        }
    }
}

impl Call {
    /// The moment at which it entered that state, if it is in it.
    pub fn entered(&self, state: CallState) -> Option<Moment> {
        match (state, &self.finish) {
            (CallState::Started, _) | (CallState::Running, None) => Some(self.start),
            (CallState::Succeeded, Some((finish, Outcome::Succeeded(_))))
            | (CallState::Failed, Some((finish, Outcome::Failed))) => Some(*finish),
            _ => None,
        }
    }
}

impl History {
    pub fn now(&self) -> Decimal {
        self.clock.unwrap_or_default()
    }

    pub fn next_moment(&mut self) -> Moment {
        self.moments += 1;
        Moment { order: self.moments, at: self.now() }
    }

    /// The order of the latest moment.
    pub fn order(&self) -> u64 {
        self.moments
    }

    pub fn session_named(&self, name: &str) -> Option<usize> {
        self.sessions.iter().position(|session| session.name == name)
    }

    /// The position of the call that an id names: the latest one that started with it.
    pub fn call_with_id(&self, session: usize, id: &str) -> Option<usize> {
        self.calls.iter().rposition(|call| call.session == session && call.id.as_deref() == Some(id))
    }

    pub fn finish(&mut self, call: usize, outcome: Outcome) {
        self.calls[call].finish = Some((self.next_moment(), outcome));
    }

    /// Whether the atom belongs to one of these origins.
    pub fn is_from(&self, session: usize, atom: &Atom, origins: NameSet) -> bool {
        let typed_in = |message: &Message| match atom {
            Atom::String(text) => user_typed(&message.text, text),
            Atom::Number(number) => user_numbers(&message.text).any(|typed| typed == *number),
        };
        origins.iter().any(|origin| match origin {
            USER => self.messages.iter().filter(|message| message.session == session).any(typed_in),
            _ => self.sessions[session].vouched.contains(&(origin, atom.clone())),
        })
    }

    /// The list that a source stands for, as a session sees it now.
    pub fn select(&self, source: &Source, session: usize) -> Vec<Value> {
        let session = (!source.across_sessions).then_some(session);
        let mut entries = self.entries(&source.events, session);
        if let Some(since) = &source.since {
            let cut = self.cut(since, session);
            entries.retain(|entry| entry.start.order > cut);
        }
        if let Some(window) = source.within {
            entries.retain(|entry| self.now().checked_sub(entry.event.at).is_some_and(|age| age <= window));
        }
        entries.sort_by_key(|entry| entry.event.order);
        entries.iter().map(|entry| self.record(entry)).collect()
    }

    /// The order after which an entry must have started to pass a `since`.
    fn cut(&self, since: &Events<Arc<Selector>>, session: Option<usize>) -> u64 {
        let cuts = self.entries(since, session).into_iter().map(|entry| match entry.subject {
            Subject::Call(call, CallState::Started) => {
                call.finish.as_ref().map_or(u64::MAX, |(finish, _)| finish.order)
            }
            _ => entry.event.order,
        });
        cuts.max().unwrap_or(0)
    }

    /// The entries of one session, or of all.
    fn entries(&self, events: &Events<Arc<Selector>>, session: Option<usize>) -> Vec<Entry<'_>> {
        let visible = |other: usize| session.is_none_or(|session| session == other);
        match events {
            Events::Said => (self.messages.iter())
                .filter(|message| visible(message.session))
                .map(|message| Entry {
                    subject: Subject::Message(message),
                    start: message.moment,
                    event: message.moment,
                })
                .collect(),
            Events::Calls(state, selector) => (self.calls.iter())
                .filter(|call| visible(call.session) && selector.takes(call.node, &call.tool, call.effects))
                .filter_map(|call| {
                    Some(Entry {
                        subject: Subject::Call(call, *state),
                        start: call.start,
                        event: call.entered(*state)?,
                    })
                })
                .collect(),
        }
    }

    fn record(&self, entry: &Entry) -> Value {
        let mut fields = vec![("at", Value::time(entry.event.at))];
        match entry.subject {
            Subject::Message(message) => fields.push(("text", Value::String(message.text.clone()))),
            Subject::Call(call, state) => {
                fields.push(("node", Value::String(call.tool.clone())));
                fields.push(("args", call.args.clone()));
                fields.push(("context", self.sessions[call.session].context.clone().unwrap_or_default()));
                let of_session = &self.sessions[call.session].cwd;
                for (name, folder) in
                    [(CALL_FOLDER, call.folder.as_ref().or(of_session.as_ref())), (SESSION_FOLDER, of_session.as_ref())]
                {
                    fields.extend(folder.map(|folder| (name, Value::String(folder.clone()))));
                }
                if let (CallState::Succeeded, Some((_, Outcome::Succeeded(result)))) = (state, &call.finish) {
                    fields.push(("result", result.clone()));
                }
            }
        }
        Value::record(fields.into_iter().map(|(name, value)| (name.into(), value)))
    }
}
