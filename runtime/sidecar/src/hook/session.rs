//! The agent's session in the store, which its subagents share.

use anyhow::{Result, anyhow};
use aura_contract::{Event, EventKind, time};
use aura_engine::ledger::Entry;
use aura_engine::{Contract, Decision, Submission, UnseenCall};

use super::agent::Agent;
use super::backlog::Unrecorded;
use super::input::Input;
use crate::service::Service;

/// The id of a result that answers no call. No call has it, since an empty id counts as none.
const NO_CALL: &str = "";

pub struct Session<'a> {
    pub agent: Agent,
    pub name: String,
    pub service: &'a Service,
}

impl Session<'_> {
    /// Opens the session unless it is open. Nothing that an agent reports starts a session over.
    ///
    /// `is_resumed` is asked only if the store has never seen the session, and while that is still so.
    pub fn join(&self, input: &Input, context: &str, is_resumed: impl FnOnce() -> Result<bool>) -> Result<()> {
        let engine = self.service.engine();
        if engine.session(&self.name)?.opened {
            return Ok(());
        }
        check_context(engine.contract(), context)?;
        let has_unseen_past = engine.snapshot(&self.name, None)?.events == 0 && is_resumed()?;
        self.submit(EventKind::Open { context: context.into(), cwd: self.agent.project(input)?.map(Into::into) })?;
        // The conversation began under another id, or before the hook, so it may hold anything.
        if has_unseen_past { self.taint(&UnseenCall::default()) } else { Ok(()) }
    }

    pub fn submission(&self) -> Submission<'static> {
        let mut submission = self.service.submission();
        submission.circumstances.local_files = true;
        submission
    }

    pub fn event<'a>(&'a self, kind: EventKind<'a>) -> Event<'a> {
        Event { session: self.name.as_str().into(), kind }
    }

    pub fn submit(&self, kind: EventKind<'_>) -> Result<Option<Decision>> {
        Ok(self.service.decide(&self.event(kind), &self.submission(), None)?)
    }

    /// The model has seen something of this call that no rule has passed. It taints as the call's error would.
    pub fn taint(&self, call: &UnseenCall<'_>) -> Result<()> {
        let result = EventKind::Result { id: NO_CALL.into(), value: "null".into(), error: true };
        self.service.decide(&self.event(result), &Submission { unseen: Some(call), ..self.submission() }, None)?;
        Ok(())
    }

    pub fn cancel(&self, id: &str) -> Result<()> {
        self.submit(EventKind::Cancel { id: id.into() }).map(drop)
    }

    pub fn cancel_calls_older_than(&self, seconds: u32) -> Result<()> {
        let cutoff = time::now().checked_sub(i64::from(seconds).into());
        let calls = self.service.engine().running_calls(&self.name)?;
        calls.iter().filter(|call| Some(call.started_at) < cutoff).try_for_each(|call| self.cancel(&call.id))
    }

    pub fn catch_up(&self, event: &Unrecorded) -> Result<()> {
        match event {
            // It was not confirmed, so the store knew the session.
            Unrecorded::Resumption => Ok(()),
            Unrecorded::Message(text) => self.submit(EventKind::User { text: text.into() }).map(drop),
            Unrecorded::Result { id, call } => {
                self.taint(call)?;
                id.iter().try_for_each(|id| self.cancel(id))
            }
        }
    }

    /// The last entries of the session's ledger, oldest first.
    pub fn latest_entries(&self, count: u16) -> Result<Vec<Entry<'static>>> {
        let (engine, store) = (self.service.engine(), self.service.store());
        if store.is_in_memory() {
            return Ok(Vec::new());
        }
        let after = engine.snapshot(&self.name, None)?.events.saturating_sub(count.into());
        Ok(store.ledger()?.entries(&engine.contract().manifest().policy, &self.name, after, count.into())?)
    }
}

/// A session whose context does not fit would deny every call until it is reset.
pub fn check_context(contract: &Contract, context: &str) -> Result<()> {
    let fit = contract.manifest().context.decode(context);
    fit.map(drop).map_err(|misfit| anyhow!("`--context` does not fit the policy's `context`: {misfit}"))
}
