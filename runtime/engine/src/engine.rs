//! The engine: one contract on one store.

mod together;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aura_contract::event::Mode;
use aura_contract::manifest::ProofVerdict;
use aura_contract::{Decimal, Event, EventKind, time};

use crate::desk::Desk;
use crate::error::Stored;
use crate::journaled::Journaled;
use crate::ledger::Fate;
use crate::state::Scope;
use crate::store::Backend;
use crate::store::memory::Sessions;
use crate::transition::{Consequence, Request};
use crate::views::{self, InheritedHistory, RunningCall, SessionStatus, SessionSummary, Snapshot};
use crate::{Contract, Decision, EngineError, Probing, Recording, Store, StoreError, Submission, probing, versions};

/// Decides the events of any number of sessions, from any number of threads.
pub struct Engine {
    contract: Contract,
    store: Store,
    state: State,
    is_shadow: bool,
    /// Whether the store knows that this contract has enforced an event, and that it has observed one.
    is_noted: [AtomicBool; 2],
}

enum State {
    Memory(Arc<Sessions>),
    Journaled(Journaled),
}

/// What an operator may permit when an engine starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Starts even if the store has history of tools that this contract has no node for. The store remembers that.
    pub accept_dropped_nodes: bool,
    /// Starts even if this contract would need entries that have been pruned, lost or altered. The store remembers that.
    pub accept_pruned_history: bool,
    /// Only looks on: the engine takes dry runs ([`Recording::Never`]) and gives views. So it starts whatever history
    /// it would miss, and accepts nothing on behalf of an engine that enforces.
    pub shadow: bool,
}

/// The inputs of a decision besides its event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The time, in seconds since 1970; by default the present. A store's clock never runs back, so an earlier time
    /// than the last counts as the last.
    pub now: Option<Decimal>,
    /// Whether a person has approved the call, should it ask.
    pub approved: bool,
    /// Whether the verdict will be obeyed.
    pub mode: Mode,
    /// Whether the tool runs on this machine, so that `path` follows its links and knows `~`.
    pub local_files: bool,
}

impl Engine {
    /// An engine that carries on from whatever the store holds under the policy's name.
    ///
    /// If this version of the policy keeps other state than the last did, that state is first rebuilt from the ledger,
    /// so no budget is refilled and no label lost. A version that drops or renames a node with history is refused, and
    /// so is one that would need entries that have been pruned.
    pub fn new(contract: Contract, store: Store) -> Result<Self, EngineError> {
        Self::with_options(contract, store, Options::default())
    }

    /// As [`Engine::new`], with what the operator permits.
    pub fn with_options(contract: Contract, store: Store, options: Options) -> Result<Self, EngineError> {
        let state = match &store.0 {
            Backend::Memory(memory) => State::Memory(memory.attach(&contract)?),
            Backend::Journal(journal) => {
                State::Journaled(Journaled::attach(Arc::clone(journal), contract.clone(), options)?)
            }
        };
        Ok(Self { contract, store, state, is_shadow: options.shadow, is_noted: Default::default() })
    }

    /// As [`Engine::with_options`], but the policy's state is first thrown away and built again from the ledger. Events
    /// that a wrong clock put after the present count as of the present, so be sure that the clock is right now.
    pub fn rebuilt(contract: Contract, store: Store, options: Options) -> Result<Self, EngineError> {
        let Backend::Journal(journal) = &store.0 else { return Err(StoreError::NoLedger.into()) };
        if options.shadow {
            return Err(EngineError::Shadow);
        }
        let state = State::Journaled(Journaled::rebuild(Arc::clone(journal), contract.clone(), options)?);
        Ok(Self { contract, store, state, is_shadow: false, is_noted: Default::default() })
    }

    /// The contract that it enforces.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The store that it works on.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Decides the event now, and records what comes of it. It returns once that is committed.
    ///
    /// A call, an `end`, and the first result of a call that started get a decision. On an error, do not run the call
    /// or pass on the result.
    pub fn submit(&self, event: &Event<'_>) -> Result<Option<Decision>, EngineError> {
        self.decide(event, &Submission::default())
    }

    /// As [`Engine::submit`], at a given time, with an approval, or only observing.
    pub fn submit_with(
        &self,
        event: &Event<'_>,
        circumstances: Circumstances,
    ) -> Result<Option<Decision>, EngineError> {
        self.decide(event, &Submission { circumstances, ..Submission::default() })
    }

    /// As [`Engine::submit`], with everything that an adapter can say about an event.
    pub fn decide(&self, event: &Event<'_>, submission: &Submission<'_>) -> Result<Option<Decision>, EngineError> {
        let request = Request::live(&event.session, Some(&event.kind), submission);
        if matches!(event.kind, EventKind::Open { .. } | EventKind::User { .. }) && request.is_too_large() {
            return Err(EngineError::TooLarge);
        }
        let plan = self.contract.plan();
        let mut consequence = Consequence::default();
        match submission.probes {
            Probing::Live(prober) if plan.may_probe(&event.kind) => {
                consequence = probing::decide(plan, &request, prober, |request| self.apply(request))?;
            }
            _ => self.apply_into(&request, &mut consequence)?,
        }
        Ok(consequence.decision)
    }

    /// Starts the session over, and says whether it had had any event.
    ///
    /// Its running calls are cancelled and its approvals end; its history, labels, origins and flows are forgotten. The
    /// ledger and whatever spans sessions stay. So do its context and folder, until an `open` as its next event.
    pub fn reset_session(&self, session: &str) -> Result<bool, EngineError> {
        let events = match &self.state {
            State::Memory(sessions) => sessions.inspect(Some(session), |scope| Ok(scope.head.events))?,
            State::Journaled(journaled) => journaled.events(session)?,
        };
        if events == 0 {
            return Ok(false);
        }
        Ok(self.apply(&Request::live(session, None, &Submission::default()))?.fate == Fate::StartedOver)
    }

    /// Deletes the policy's ledger entries from before that time, and says how many there were. No state is lost, and
    /// what is left of each chain can still be verified. A later version of the policy that would need them is refused.
    pub fn prune(&self, before: Decimal) -> Result<u64, EngineError> {
        match &self.state {
            _ if self.is_shadow => Err(EngineError::Shadow),
            State::Memory(_) => Ok(0),
            State::Journaled(journaled) => journaled.prune(before),
        }
    }

    /// The session's running calls, oldest first. A [`EventKind::Cancel`] gives one up.
    pub fn running_calls(&self, session: &str) -> Result<Vec<RunningCall>, EngineError> {
        self.inspect(Some(session), |scope| views::running(self.contract.plan(), scope))
    }

    /// The session and id of every call that has been running for more than that many seconds.
    pub fn overdue_calls(&self, seconds: u32) -> Result<Vec<(String, String)>, EngineError> {
        let deadline = time::now().checked_sub(i64::from(seconds).into());
        let sessions = match &self.state {
            State::Memory(sessions) => sessions.list(true, |name, _| Some(name.to_owned()))?,
            State::Journaled(journaled) => journaled.busy_since_before(deadline)?,
        };
        let mut overdue = Vec::new();
        for session in sessions {
            let calls = self.running_calls(&session)?.into_iter().filter(|call| Some(call.started_at) < deadline);
            overdue.extend(calls.map(|call| (session.clone(), call.id)));
        }
        Ok(overdue)
    }

    /// How the session stands. One that has had no event is a fresh one.
    pub fn session(&self, session: &str) -> Result<SessionStatus, EngineError> {
        self.inspect(Some(session), |scope| SessionStatus::new(self.contract.plan(), scope))
    }

    /// A page of the policy's sessions, those with the latest events first.
    pub fn sessions(&self, skip: usize, limit: usize) -> Result<Vec<SessionSummary>, EngineError> {
        let policy = &self.contract.manifest().policy;
        let State::Memory(sessions) = &self.state else {
            return Ok(self.store.ledger()?.sessions(Some(policy), skip, limit)?);
        };
        let mut sessions = sessions.list(false, |name, head| {
            let (events, latest_at) = (head.events, head.clock?);
            (events > 0).then(|| SessionSummary {
                policy: policy.to_string(),
                name: name.to_owned(),
                events,
                latest_at,
            })
        })?;
        sessions.sort_by(|left, right| (right.latest_at, &left.name).cmp(&(left.latest_at, &right.name)));
        Ok(sessions.into_iter().skip(skip).take(limit).collect())
    }

    /// The session's state now or, from the ledger, as its event of that number left it.
    pub fn snapshot(&self, session: &str, at: Option<u64>) -> Result<Snapshot, EngineError> {
        if let Some(sequence) = at {
            return self.store.ledger()?.snapshot(&self.contract, session, sequence);
        }
        let (plan, now) = (self.contract.plan(), time::now());
        let mut snapshot = self.inspect(Some(session), |scope| Snapshot::new(plan, scope, now))?;
        if plan.shares {
            snapshot.budgets.extend(self.inspect(None, |scope| views::budgets(plan, scope, true, snapshot.at))?);
        }
        Ok(snapshot)
    }

    /// Whether the store has events that this contract did not enforce, and which of its proofs that bears on.
    pub fn inherited_history(&self) -> Result<InheritedHistory, EngineError> {
        let manifest = self.contract.manifest();
        let versions = self.store.at_desk(|desk| versions::of(desk, &manifest.policy))?;
        let observed = versions.iter().any(|(_, observed)| *observed);
        let others: BTreeSet<_> =
            versions.iter().map(|(digest, _)| digest).filter(|digest| **digest != manifest.source_digest).collect();
        let proved = manifest.assurance.properties.iter().filter(|claim| claim.verdict == ProofVerdict::Proved);
        let affected = proved.map(|claim| claim.name.clone()).filter(|name| manifest.history_properties.contains(name));
        let properties = if observed || !others.is_empty() { affected.collect() } else { Vec::new() };
        Ok(InheritedHistory { other_versions: others.len(), observed, properties })
    }

    fn apply(&self, request: &Request<'_>) -> Result<Consequence, EngineError> {
        Consequence::of(|consequence| self.apply_into(request, consequence))
    }

    fn apply_into(&self, request: &Request<'_>, consequence: &mut Consequence) -> Result<(), EngineError> {
        let Submission { circumstances, recording, .. } = request.submission;
        if self.is_shadow && recording != Recording::Never {
            return Err(EngineError::Shadow);
        }
        let observes = circumstances.mode == Mode::Observe;
        let is_noted = &self.is_noted[usize::from(observes)];
        let is_first = !is_noted.load(Ordering::Relaxed);
        let note = |desk: &mut dyn Desk| if is_first { versions::note(desk, &self.contract, observes) } else { Ok(()) };
        let now = circumstances.now.unwrap_or_else(time::now);
        match &self.state {
            State::Memory(sessions) => sessions.apply(&self.contract, request, now, note, consequence)?,
            State::Journaled(journaled) => *consequence = journaled.apply(request, now, note)?,
        }
        if is_first && consequence.is_recorded {
            is_noted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Reads a session's state or, for `None`, what sessions share.
    fn inspect<R>(&self, session: Option<&str>, read: impl Fn(&Scope) -> Stored<R>) -> Result<R, EngineError> {
        match &self.state {
            State::Memory(sessions) => Ok(sessions.inspect(session, read)?),
            State::Journaled(journaled) => journaled.inspect(session, read),
        }
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Engine").field("contract", &self.contract).finish_non_exhaustive()
    }
}
