//! One caller's way into its session: it names calls, has them decided, and leaves none running behind it.

mod joining;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use aura_contract::{Event, EventKind};
use aura_engine::{ApprovalState, Contract, Decision, EngineError, Recording, Submission};
use parking_lot::Mutex;

pub use self::joining::{Session, SessionArgs};
use crate::coverage::needs_of_conversation;
use crate::limits::MAX_OPEN_REQUEST_BYTES;
use crate::owner::Owner;
use crate::room::Room;
use crate::service::{Service, Version};

/// A call to be decided.
pub struct Call<'a> {
    pub tool: &'a str,
    pub args: &'a str,
    /// Whether the tool runs on this machine.
    pub local_files: bool,
    /// Whether a denial that a coming result could turn round is to leave no trace.
    pub may_hold: bool,
    pub traceparent: Option<String>,
}

/// A call in the session, whose id no other process will use.
#[derive(Clone, Debug)]
pub struct CallId {
    id: String,
    local_files: bool,
    traceparent: Option<String>,
}

/// Decides the calls of one caller. After any error, the adapter must deny.
pub struct Gate {
    service: Arc<Service>,
    session: Session,
    owner: Owner,
    allows_missing_events: bool,
    /// The digest of the last contract that was found to need no events that the adapter lacks.
    covered: Mutex<String>,
    calls: AtomicU64,
    /// Cancellations that the store has not taken yet.
    owed: Mutex<Vec<CallId>>,
    /// For the bytes of the caller's calls, on all of its connections, until they are answered.
    pub(crate) room: Room,
}

impl Gate {
    /// Joins the session, and cancels the calls of adapters that died. `file` is the store's.
    pub fn open(
        service: Arc<Service>,
        session: Session,
        file: Option<&Path>,
        allows_missing_events: bool,
    ) -> Result<Self> {
        let owner = Owner::register(file, &service.engine().contract().manifest().policy, &session.name)?;
        let (covered, calls, owed) = Default::default();
        let room = Room::new(MAX_OPEN_REQUEST_BYTES);
        let gate = Self { service, session, owner, allows_missing_events, covered, calls, owed, room };
        gate.catch_up()?;
        Ok(gate)
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    pub fn session(&self) -> &str {
        &self.session.name
    }

    /// The contract that is serving.
    pub fn contract(&self) -> Contract {
        self.service.engine().contract().clone()
    }

    /// Decides a call. If it starts, it runs until its result or its cancellation.
    pub fn call(
        &self,
        version: &Version,
        Call { tool, args, local_files, may_hold, traceparent }: Call<'_>,
    ) -> Result<(CallId, Decision)> {
        self.catch_up()?;
        let id = format!("{}{}", self.owner.prefix(), self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        let call = CallId { id, local_files, traceparent };
        let kind = EventKind::Call { id: call.id.as_str().into(), tool: tool.into(), args: args.into(), cwd: None };
        let decision =
            self.decide(version, &call, kind, if may_hold { Recording::UnlessAwaiting } else { Recording::Always })?;
        Ok((call, decision))
    }

    /// Decides a call's result, or its tool's error.
    pub fn result(&self, version: &Version, call: &CallId, value: &str, error: bool) -> Result<Decision> {
        self.decide(
            version,
            call,
            EventKind::Result { id: call.id.as_str().into(), value: value.into(), error },
            Recording::Always,
        )
    }

    /// Gives up on a call. If the store is down, no other call is decided until it has taken this.
    pub fn cancel(&self, call: &CallId) {
        let mut owed = self.owed.lock();
        if !owed.is_empty() || self.submit_cancel(self.session(), call).is_err() {
            owed.push(call.clone());
        }
    }

    /// The ids of the session's running calls.
    pub fn running(&self) -> Result<HashSet<String>, EngineError> {
        Ok(self.service.engine().running_calls(self.session())?.into_iter().map(|call| call.id).collect())
    }

    /// Whether the store knows the approval to be unanswered.
    pub fn is_pending(&self, approval: &str) -> bool {
        self.service
            .store()
            .approvals()
            .get(approval)
            .ok()
            .flatten()
            .is_some_and(|found| found.state == ApprovalState::Pending)
    }

    fn decide(&self, version: &Version, call: &CallId, kind: EventKind<'_>, recording: Recording) -> Result<Decision> {
        // Nobody will finish this call after an error, whether or not the store has it as running.
        let decision = self
            .submit(version, self.session(), call, kind, recording)
            .inspect_err(|_| self.owed.lock().push(call.clone()));
        decision?.context("the session has no such call")
    }

    /// Since the last call, the contract may have been reloaded, and another process may have died or reset the session.
    fn catch_up(&self) -> Result<()> {
        let engine = self.service.engine();
        self.check_coverage(engine.contract())?;
        self.settle()?;
        for departed in self.owner.departed()? {
            for call in engine
                .running_calls(&departed.session)?
                .into_iter()
                .filter(|call| call.id.starts_with(&departed.prefix))
            {
                self.submit_cancel(&departed.session, &CallId { id: call.id, local_files: true, traceparent: None })?;
            }
            departed.forget();
        }
        self.session.join(&self.service)
    }

    fn check_coverage(&self, contract: &Contract) -> Result<()> {
        let mut covered = self.covered.lock();
        if !self.allows_missing_events && *covered != contract.digest() {
            let needs = needs_of_conversation(contract.manifest());
            ensure!(
                needs.is_empty(),
                "MCP reports no end of turn and no user messages, but {}; pass `--allow-missing-events` to go on anyway",
                needs.join(", and ")
            );
            contract.digest().clone_into(&mut covered);
        }
        Ok(())
    }

    fn settle(&self) -> Result<(), EngineError> {
        let mut owed = self.owed.lock();
        while let Some(call) = owed.last() {
            self.submit_cancel(self.session(), call)?;
            owed.pop();
        }
        Ok(())
    }

    fn submit_cancel(&self, session: &str, call: &CallId) -> Result<(), EngineError> {
        self.submit(
            &self.service.version(),
            session,
            call,
            EventKind::Cancel { id: call.id.as_str().into() },
            Recording::Always,
        )
        .map(drop)
    }

    fn submit(
        &self,
        version: &Version,
        session: &str,
        call: &CallId,
        kind: EventKind<'_>,
        recording: Recording,
    ) -> Result<Option<Decision>, EngineError> {
        let mut submission = Submission { recording, ..self.service.submission() };
        submission.circumstances.local_files = call.local_files;
        self.service.decide_with(
            version,
            &Event { session: session.into(), kind },
            &submission,
            call.traceparent.as_deref(),
        )
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        // Otherwise the owner's file stays, and the next adapter cancels what is left.
        let running = self.settle().and_then(|()| self.running());
        if running.is_ok_and(|ids| ids.iter().all(|id| !id.starts_with(self.owner.prefix()))) {
            self.owner.retire();
        }
    }
}
