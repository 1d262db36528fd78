//! Going through the ledger again in scratch memory, which changes nothing in the store.

use std::ops::ControlFlow;

use aura_contract::EventKind;
use aura_contract::event::rule;
use foldhash::HashMap;

use super::checkpoint::Checkpoint;
use super::reader::Reader;
use crate::intake::Locked;
use crate::ledger::{Entry, Input, Ledger, PAGE};
use crate::state::Scope;
use crate::store::journal::Page;
use crate::transition::{Consequence, Request};
use crate::{Contract, Decision, EngineError, Recording, Snapshot, StoreError, Submission};

struct Rehearsal<'a> {
    ledger: Ledger<'a>,
    contract: &'a Contract,
    /// The only session that matters, if no state spans sessions.
    only: Option<&'a str>,
    sessions: HashMap<String, Box<Scope>>,
    shared: Box<Scope>,
    /// How many entries had been pruned at the start.
    pruned: u64,
}

impl Ledger<'_> {
    /// Decides the entries of the contract's policy again, or one session's, and gives each to `visit` with the
    /// decision that it gets now. Each is decided in the history that was really recorded, so one difference does not
    /// drag others after it. Entries that were too large to keep are left out.
    pub fn replay(
        &self,
        contract: &Contract,
        session: Option<&str>,
        mut visit: impl FnMut(&Entry<'_>, Option<Decision>),
    ) -> Result<(), EngineError> {
        Rehearsal::new(*self, contract, session)?.run(|rehearsal, entry| {
            if session.is_none_or(|session| session == entry.session) && !was_too_large(entry) {
                let request = Request::recorded(entry);
                let submission = Submission { recording: Recording::Never, ..request.submission };
                visit(entry, rehearsal.apply(entry, &Request { submission, recorded: None, ..request })?);
            }
            rehearsal.apply(entry, &Request::recorded(entry))?;
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The state in which the session's event of that number left it, as this contract keeps state.
    pub fn snapshot(&self, contract: &Contract, session: &str, sequence: u64) -> Result<Snapshot, EngineError> {
        let policy = &contract.manifest().policy;
        let (tail, head) = self.0.run(|transaction| -> Result<_, StoreError> {
            Ok((transaction.tail(policy, session)?, transaction.head(policy, session)?))
        })?;
        let missing = || EngineError::NoSuchEvent { first: tail.length + 1, last: head.length };
        if sequence <= tail.length || sequence > head.length {
            return Err(missing());
        }
        let mut snapshot = None;
        Rehearsal::new(*self, contract, Some(session))?.run(|rehearsal, entry| {
            rehearsal.apply(entry, &Request::recorded(entry))?;
            if entry.session != session || entry.sequence != sequence {
                return Ok(ControlFlow::Continue(()));
            }
            let scope = rehearsal.sessions.entry(session.to_owned()).or_default();
            let mut taken = Snapshot::new(contract.plan(), scope, entry.at)?;
            taken.budgets.extend(crate::views::budgets(contract.plan(), &rehearsal.shared, true, entry.at)?);
            snapshot = Some(Snapshot { events: sequence, ..taken });
            Ok(ControlFlow::Break(()))
        })?;
        snapshot.ok_or_else(missing)
    }
}

fn was_too_large(entry: &Entry<'_>) -> bool {
    let Input::Event(EventKind::Call { args: payload, .. } | EventKind::Result { value: payload, .. }) = &entry.input
    else {
        return false;
    };
    payload.is_empty() && entry.outcome.rules == [rule::LIMIT]
}

impl<'a> Rehearsal<'a> {
    /// Starts from the checkpoint, if there is one.
    fn new(ledger: Ledger<'a>, contract: &'a Contract, session: Option<&'a str>) -> Result<Self, EngineError> {
        let (plan, policy) = (contract.plan(), &contract.manifest().policy);
        let only = session.filter(|_| !plan.shares);
        let mut rehearsal =
            Self { ledger, contract, only, sessions: HashMap::default(), shared: Box::default(), pruned: 0 };
        ledger.0.run(|transaction| -> Result<_, StoreError> {
            let Some(checkpoint) = Checkpoint::read(transaction, policy)? else { return Ok(()) };
            let (bequest, shared) = (checkpoint.bequest(plan), &mut rehearsal.shared);
            shared.inherit(&*transaction.take_scope(&checkpoint.layout, None)?, &bequest, None)?;
            let names = match only {
                Some(session) => vec![session.to_owned()],
                None => {
                    transaction.sessions(Some(policy), 0, usize::MAX)?.into_iter().map(|session| session.name).collect()
                }
            };
            for name in names {
                let mut scope = Box::<Scope>::default();
                scope.inherit(&*transaction.take_scope(&checkpoint.layout, Some(&name))?, &bequest, Some(shared))?;
                rehearsal.sessions.insert(name, scope);
            }
            rehearsal.pruned = checkpoint.pruned.entries;
            Ok(())
        })?;
        Ok(rehearsal)
    }

    fn run(
        mut self,
        mut step: impl FnMut(&mut Self, &Entry<'_>) -> Result<ControlFlow<()>, EngineError>,
    ) -> Result<(), EngineError> {
        let policy = &self.contract.manifest().policy;
        let reader = self.ledger.0.run(|transaction| Reader::new(transaction, policy))?;
        let mut page = self.only.map_or(Page::After(0), |session| Page::Session(session, 0));
        loop {
            let records = self.ledger.0.run(|transaction| transaction.entries(policy, page, PAGE))?;
            let mut is_done = records.is_empty();
            for record in records {
                page = self
                    .only
                    .map_or(Page::After(record.position), |session| Page::Session(session, record.link.length));
                is_done = step(&mut self, &reader.entry(&record)?)?.is_break();
                if is_done {
                    break;
                }
            }
            if is_done {
                break;
            }
        }
        let checkpoint = self.ledger.0.run(|transaction| Checkpoint::read(transaction, policy))?;
        if checkpoint.map_or(0, |checkpoint| checkpoint.pruned.entries) != self.pruned {
            return Err(StoreError::Failed("the ledger was pruned while it was being read".to_owned()).into());
        }
        Ok(())
    }

    fn apply(&mut self, entry: &Entry<'_>, request: &Request<'_>) -> Result<Option<Decision>, EngineError> {
        let session = self.sessions.entry(entry.session.to_string()).or_default();
        let shared = request.shares(self.contract.plan(), session)?.then_some(&mut self.shared);
        let mut locked = Locked { contract: self.contract, session, shared, now: entry.at };
        Ok(Consequence::of(|consequence| locked.apply(request, consequence))?.decision)
    }
}
