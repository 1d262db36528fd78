//! What one event does to the state: the one decision logic that every store uses.
//!
//! Code only stages what it finds. Nothing is applied until there is a verdict, so every clause sees the same state.
//!
//! The steps that every call takes are inlined into one function, and those that few take are kept out of it.

mod awaited;
mod call;
mod explain;
mod inquiry;
mod record;
mod result;
pub(crate) mod standing;
mod workflow;

use aura_contract::event::Mode;
use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::{Decimal, EventKind, Text, Value};

use self::record::OnTrap;
use crate::contract::plan::{Plan, decode_context};
use crate::error::Stored;
use crate::files::{Files, Links, Sight};
use crate::host::{Host, Probes, Worker};
use crate::ledger::{Entry, Fate, Input, Outcome};
use crate::probing::Inquiry;
use crate::state::calls::Orders;
use crate::state::{Facts, Scope};
use crate::{Circumstances, Decision, Probing, Reason, Recording, Submission};

/// Something to apply to a session.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub session: &'a str,
    /// `None` starts the session over.
    pub event: Option<&'a EventKind<'a>>,
    pub submission: Submission<'a>,
    /// The rules whose asking a person has agreed to.
    pub granted: &'a [Reason],
    pub files: Files<'a>,
    /// What came of it under another version of the policy. It is then applied, not decided.
    pub recorded: Option<&'a Outcome>,
    /// The [`Inquiry::stamp`] from before its probes were run. Under another, it leaves no trace.
    pub stamp: Option<u64>,
}

/// What came of a request.
#[derive(Default)]
pub(crate) struct Consequence {
    pub decision: Option<Decision>,
    /// Whether it left a trace.
    pub is_recorded: bool,
    /// The time at which it counts.
    pub at: Decimal,
    pub fate: Fate,
    pub gained: NameSet,
    pub cleared: NameSet,
    pub links: Option<Box<Links>>,
    /// Present if a rule called a probe.
    pub inquiry: Option<Box<Inquiry>>,
}

impl Consequence {
    /// What `work` makes of a fresh one. It is filled in where it lies, because handing it up through each layer would
    /// cost more than the rules do.
    pub fn of<E>(work: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<Self, E> {
        let mut consequence = Self::default();
        work(&mut consequence).map(|()| consequence)
    }
}

impl<'a> Request<'a> {
    #[inline]
    pub fn live(session: &'a str, event: Option<&'a EventKind<'a>>, submission: &Submission<'a>) -> Self {
        let files = Files::live(submission.circumstances.local_files);
        Self { session, event, submission: *submission, granted: &[], files, recorded: None, stamp: None }
    }

    pub fn recorded(entry: &'a Entry<'a>) -> Self {
        let circumstances = Circumstances { approved: entry.approved, mode: entry.mode, ..Circumstances::default() };
        let (owner, max_running, unseen) = (entry.owner.as_deref(), entry.max_running, entry.unseen.as_ref());
        Self {
            session: &entry.session,
            event: if let Input::Event(event) = &entry.input { Some(event) } else { None },
            submission: Submission {
                circumstances,
                owner,
                max_running,
                unseen,
                probes: Probing::Given(&entry.probes),
                ..Submission::default()
            },
            granted: &[],
            files: Files::of(entry),
            recorded: Some(&entry.outcome),
            stamp: None,
        }
    }

    /// Whether it reads or writes the state that sessions share, which must then be locked as well.
    #[inline(always)]
    pub fn shares(&self, plan: &Plan, session: &Scope) -> Stored<bool> {
        let node = match self.event {
            _ if !plan.shares => None,
            None => return Ok(true),
            Some(EventKind::Open { .. }) => None,
            Some(EventKind::User { .. }) => return Ok(plan.said_shares),
            Some(EventKind::Call { tool, .. }) => plan.route(tool),
            Some(EventKind::Result { id, .. } | EventKind::Cancel { id }) => {
                let unseen = || plan.route(&self.submission.unseen?.tool);
                session.answered_by(id)?.map_or_else(unseen, |call| call.node)
            }
            Some(EventKind::End) => Some(NodeId::END),
        };
        Ok(node.is_some_and(|node| plan.of(node).shares))
    }

    #[inline(always)]
    pub fn is_too_large(&self) -> bool {
        let length = |text: &Option<std::borrow::Cow<'_, str>>| text.as_deref().map_or(0, str::len);
        let bytes = match self.event {
            Some(EventKind::Open { context, cwd }) => context.len() + length(cwd),
            Some(EventKind::User { text }) => text.len(),
            Some(EventKind::Call { id, tool, args, cwd }) => id.len() + tool.len() + args.len() + length(cwd),
            Some(EventKind::Result { id, value, .. }) => id.len() + value.len(),
            Some(EventKind::Cancel { .. } | EventKind::End) | None => 0,
        };
        bytes > MAX_EVENT_BYTES
    }
}

/// One request on its way through a worker.
struct Transition<'a> {
    plan: &'a Plan,
    worker: &'a mut Worker,
    request: &'a Request<'a>,
    consequence: &'a mut Consequence,
    /// Whether the call or `end` would have started, had this been no dry run.
    would_start: bool,
}

/// A decision other than a plain allow, if there is one. So the commonest outcome is one word to pass around.
type Objection = Option<Box<Decision>>;

/// Applies the request at the time `now`, and fills in `consequence`, which must be fresh. `shared` must be given if
/// [`Request::shares`] says so.
pub(crate) fn apply(
    plan: &Plan,
    worker: &mut Worker,
    request: &Request<'_>,
    now: Decimal,
    session: &mut Box<Scope>,
    mut shared: Option<&mut Box<Scope>>,
    consequence: &mut Consequence,
) -> Stored<()> {
    let clock = session.head.clock.max(shared.as_ref().and_then(|shared| shared.head.clock));
    let now = clock.map_or(now, |clock| clock.max(now));
    session.head.clock = Some(now);
    if let Some(shared) = &mut shared {
        shared.head.clock = Some(now);
    }
    let (was_open, end_denied) = (session.head.opened, session.head.end_denied);
    worker.refuel(1);
    worker.host().subject.now = now;
    worker.host().sight = Sight::new(request.files);
    worker.host().probes = Probes::new(request.submission.probes.answers());
    worker.host().scopes.swap(session, shared.as_deref_mut());
    let outcome = Transition { plan, worker, request, consequence, would_start: false }.dispatch();
    worker.host().scopes.swap(session, shared);
    worker.host().clear();
    consequence.links = worker.host().sight.take().map(|sight| Box::new(sight.links));
    outcome?;
    let is_held = consequence.decision.as_ref().is_some_and(|decision| !decision.awaited.is_empty())
        || consequence.inquiry.as_ref().is_some_and(|inquiry| inquiry.is_stale);
    consequence.at = now;
    consequence.is_recorded = request.submission.recording != Recording::Never && !is_held;
    if !consequence.is_recorded {
        (session.head.opened, session.head.end_denied) = (was_open, end_denied);
    }
    Ok(())
}

impl Transition<'_> {
    fn dispatch(&mut self) -> Stored<()> {
        let was_open = std::mem::replace(&mut self.session().head.opened, true);
        match self.request.event {
            Some(EventKind::Call { id, tool, args, cwd }) => {
                self.host().subject.folder = cwd.as_deref().map(Text::new);
                let objection = self.call(id, tool, args)?;
                self.conclude_start(objection);
            }
            Some(EventKind::End) => {
                let objection = self.end()?;
                self.conclude_start(objection);
            }
            Some(EventKind::Result { id, value, error }) => self.result(id, value, *error)?,
            _ if self.is_dry() => {}
            Some(EventKind::Open { .. }) if was_open => {}
            Some(EventKind::Open { context, cwd }) => self.open(context, cwd.as_deref())?,
            Some(EventKind::User { text }) => self.say(text)?,
            Some(EventKind::Cancel { id }) => self.cancel(id)?,
            None => self.start_over(was_open)?,
        }
        Ok(())
    }

    /// Gives the event its decision.
    #[inline]
    fn conclude(&mut self, objection: Objection) -> &mut Decision {
        match objection {
            Some(decision) => self.consequence.decision.insert(*decision),
            None => self.consequence.decision.insert(Decision::ALLOW),
        }
    }

    #[inline]
    fn conclude_start(&mut self, objection: Objection) {
        let has_started = self.consequence.fate == Fate::Started || self.would_start;
        self.conclude(objection).started = has_started;
    }

    #[inline(never)]
    fn open(&mut self, json: &str, cwd: Option<&str>) -> Stored<()> {
        let (context, fits) = decode_context(&self.plan.manifest.context, json);
        self.session().open(Facts { context, json: Text::new(json), cwd: cwd.map(Text::new) }, fits)
    }

    #[inline(never)]
    fn say(&mut self, text: &str) -> Stored<()> {
        let plan = self.plan;
        let started = self.advance();
        if !plan.on_said.is_empty() {
            self.host().subject.payload = Some(Value::from(text));
            self.stage(&plan.on_said, OnTrap::Poison)?;
            self.record(&plan.on_said, started)?;
        }
        if plan.manifest.reads_user_origin {
            self.session().hear(text)?;
        }
        if std::mem::take(&mut self.session().head.end_denied) {
            self.restart()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn start_over(&mut self, was_open: bool) -> Stored<()> {
        for (id, _) in self.session().all_running()? {
            self.cancel(&id)?;
            self.host().clear();
        }
        self.consequence.fate = if was_open { Fate::StartedOver } else { Fate::Nothing };
        self.consequence.cleared = self.session().head.labels;
        let monitors = &self.plan.manifest.monitors;
        self.session().start_over(monitors)
    }

    /// Returns the workflow and the flows that name `end` to `start`.
    fn restart(&mut self) -> Stored<()> {
        let end = self.plan.of(NodeId::END);
        if end.is_step {
            self.session().restart_workflow()?;
        }
        self.session().restart_flows(&end.flows)
    }

    /// Gives the event its place in the order of events.
    #[inline(always)]
    fn advance(&mut self) -> Orders {
        let scopes = &mut self.host().scopes;
        Orders {
            session: scopes.session.head.advance(),
            shared: scopes.shared().map_or(0, |shared| shared.head.advance()),
        }
    }

    /// Whether the event enters the history whatever its verdict.
    fn is_forced(&self) -> bool {
        self.request.submission.circumstances.mode == Mode::Observe || self.request.recorded.is_some()
    }

    /// Whether only the decision is wanted.
    fn is_dry(&self) -> bool {
        self.request.submission.recording == Recording::Never
    }

    #[inline]
    fn host(&mut self) -> &mut Host {
        self.worker.host()
    }

    #[inline]
    fn session(&mut self) -> &mut Scope {
        &mut self.host().scopes.session
    }
}
