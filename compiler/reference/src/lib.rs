//! The definition of the Aura language: a plain walk over the typed policy that scans the whole history for every
//! question. It never enforces. Contracts are tested against it, and the prover confirms its counterexamples with it.

mod call;
mod evaluate;
mod flow;
mod history;
mod result;
mod watch;
mod workflow;

use aura_contract::event::{Mode, rule};
use aura_contract::probe::Answer;
use aura_contract::workflow::Machine;
use aura_contract::{Decimal, Event, EventKind, Ruling, Value, Verdict};
use aura_ir::{Expr, Policy};

use evaluate::Evaluator;
pub use evaluate::{Bindings, CONSTANT_BUDGET, Failure, constant};
use history::{History, Message, Session};
use watch::Watch;

/// A policy, and everything that has happened under it.
#[derive(Clone, Debug)]
pub struct Reference<'p> {
    policy: &'p Policy,
    workflow: Option<Machine>,
    mode: Mode,
    history: History,
    watch: Watch,
}

impl<'p> Reference<'p> {
    /// The policy, before any event.
    pub fn new(policy: &'p Policy, mode: Mode) -> Self {
        let workflow = policy.workflow.as_ref().map(|workflow| workflow.machine(|_| String::new()));
        Self { policy, workflow, mode, history: History::default(), watch: Watch::default() }
    }

    /// Decides an event, and records what comes of it. `approved` says that a person agrees, should the event ask.
    pub fn submit(&mut self, event: &Event, now: Decimal, approved: bool) -> Option<Ruling> {
        self.submit_with(event, now, approved, &[])
    }

    /// As [`Self::submit`], with what probes answer.
    pub fn submit_with(&mut self, event: &Event, now: Decimal, approved: bool, answers: &[Answer]) -> Option<Ruling> {
        self.tick(now);
        self.history.answers = answers.to_vec();
        let session = self.open(event);
        match &event.kind {
            EventKind::Open { .. } => None,
            EventKind::User { text } => {
                self.say(session, text);
                None
            }
            EventKind::Call { id, tool, args, cwd } => {
                Some(self.call(session, id, tool, args, cwd.as_deref(), approved))
            }
            EventKind::Result { id, value, error } => self.result(session, id, value, *error),
            EventKind::Cancel { id } => {
                self.cancel(session, id);
                None
            }
            EventKind::End => Some(self.end(session, approved)),
        }
    }

    /// Moves the clock, which never goes back.
    pub fn tick(&mut self, now: Decimal) {
        self.history.clock = self.history.clock.max(Some(now));
    }

    /// The value of an expression in the present state of a session. A session that has had no event is a fresh one.
    pub fn evaluate(&self, expr: &Expr, session: &str, bindings: Bindings) -> Result<Value, Failure> {
        if let Some(session) = self.history.session_named(session) {
            return Evaluator::new(&self.history, session, bindings).value(expr);
        }
        let mut history = self.history.clone();
        history.sessions.push(Session::new(self.policy, session, "{}", None));
        Evaluator::new(&history, self.history.sessions.len(), bindings).value(expr)
    }

    /// The position of the event's session, which any first event opens.
    fn open(&mut self, event: &Event) -> usize {
        self.history.session_named(&event.session).unwrap_or_else(|| {
            let (context, cwd) = match &event.kind {
                EventKind::Open { context, cwd } => (context.as_ref(), cwd.as_deref()),
                _ => ("{}", None),
            };
            self.history.sessions.push(Session::new(self.policy, &event.session, context, cwd));
            self.history.sessions.len() - 1
        })
    }

    fn say(&mut self, session: usize, text: &str) {
        let moment = self.history.next_moment();
        self.history.messages.push(Message { session, text: text.into(), moment });
        if std::mem::take(&mut self.history.sessions[session].end_was_denied) {
            self.restart_flows(session);
        }
    }
}

fn ruling(verdict: Verdict, mut rules: Vec<String>) -> Ruling {
    rules.sort();
    rules.dedup();
    Ruling { verdict, rules }
}

fn allowed() -> Ruling {
    ruling(Verdict::Allow, Vec::new())
}

fn denied_as(rule: &str) -> Ruling {
    ruling(Verdict::Deny, vec![rule.to_owned()])
}

impl Failure {
    /// The name under which a rule that fails in this way is reported.
    fn reported_as(&self, rule: &str) -> String {
        match self {
            Self::Error => rule.to_owned(),
            Self::Named(name) => name.to_string(),
            Self::Exhausted => rule::LIMIT.to_owned(),
        }
    }
}
