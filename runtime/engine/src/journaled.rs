//! An engine on a store with a ledger: each event is one transaction that catches up, decides and appends.

mod attach;
pub(crate) mod checkpoint;
mod prune;
pub(crate) mod rehearsal;
mod together;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use aura_contract::{Decimal, EventKind, Text};

use crate::desk::Desk;
use crate::error::Stored;
use crate::intake::{self, Locked};
use crate::ledger::{self, Consent, Entry, Fate, Input, Outcome};
use crate::state::Scope;
use crate::store::journal::{Journal, Layout, Transaction};
use crate::transition::{Consequence, Request};
use crate::{ApprovalState, Contract, Decision, EngineError, Options, StoreError};

/// A longer catch-up is split into transactions of this many entries. Its progress then survives the process, and the
/// version that is still serving gets its turns.
const CATCH_UP_ENTRIES: usize = 1000;
const CATCH_UP_PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Journaled {
    pub journal: Arc<dyn Journal>,
    contract: Contract,
    is_shadow: bool,
    /// The layout's id. It changes if the layout is dropped while this engine is idle.
    layout: AtomicI64,
}

impl Journaled {
    pub fn attach(journal: Arc<dyn Journal>, contract: Contract, options: Options) -> Result<Self, EngineError> {
        let layout = journal.run(|transaction| attach::attach(transaction, &contract, options))?;
        let journaled = Self { journal, contract, is_shadow: options.shadow, layout: AtomicI64::new(layout.id) };
        journaled.caught_up(|_, _| Ok(()))?;
        Ok(journaled)
    }

    /// Decides the request. `after` runs in the same transaction if it leaves a trace.
    pub fn apply(
        &self,
        request: &Request<'_>,
        now: Decimal,
        after: impl Fn(&mut dyn Desk) -> Stored<()>,
    ) -> Result<Consequence, EngineError> {
        self.caught_up(|transaction, layout| {
            let now = transaction.clock()?.map_or(now, |clock| clock.max(now));
            let consequence = self.record(transaction, layout, request, now)?;
            if consequence.is_recorded {
                after(transaction)?;
            }
            Ok(consequence)
        })
    }

    /// Decides the request, and appends its entry if it leaves a trace.
    fn record(
        &self,
        transaction: &mut dyn Transaction,
        layout: &Layout,
        request: &Request<'_>,
        now: Decimal,
    ) -> Result<Consequence, EngineError> {
        let contract = &self.contract;
        let consequence =
            lock(transaction, layout, contract, request, now, |transaction, locked| locked.take(transaction, request))?;
        if !consequence.is_recorded {
            return Ok(consequence);
        }
        if let (Some(EventKind::Call { tool, .. }), Fate::Started) = (request.event, consequence.fate) {
            transaction.set_used(&layout.policy, &(Text::new(tool), contract.plan().declares(tool)), true)?;
        }
        let head = transaction.head(&layout.policy, request.session)?;
        let json = serde_json::to_string(&entry(contract, request, head.length + 1, &consequence));
        let json = json.map_err(StoreError::damaged)?;
        transaction.append(layout, request.session, consequence.at, head.extend(json.as_bytes()), json)?;
        Ok(consequence)
    }

    /// Reads a session's state or, for `None`, what sessions share.
    pub fn inspect<R>(&self, session: Option<&str>, read: impl Fn(&Scope) -> Stored<R>) -> Result<R, EngineError> {
        self.caught_up(|transaction, layout| Ok(inspect(transaction, layout, session, &read)?))
    }

    /// The sessions with a running call that started before that time. It locks none of them.
    pub fn busy_since_before(&self, time: Option<Decimal>) -> Result<Vec<String>, EngineError> {
        let starts = self.caught_up(|transaction, layout| Ok(transaction.running_calls(layout)?))?;
        let sessions = starts.into_iter().filter(|(_, at)| Some(*at) < time).map(|(session, _)| session);
        Ok(sessions.collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Runs `work` in a transaction in which this layout has taken in the whole ledger.
    fn caught_up<R>(
        &self,
        work: impl Fn(&mut dyn Transaction, &Layout) -> Result<R, EngineError>,
    ) -> Result<R, EngineError> {
        loop {
            let layout =
                Layout { policy: self.contract.manifest().policy.clone(), id: self.layout.load(Ordering::Relaxed) };
            let mut successor = None;
            let answer = self.journal.run(|transaction| {
                let mut taken = 0;
                while taken < CATCH_UP_ENTRIES {
                    let Some(missed) = transaction.missed(&layout, CATCH_UP_ENTRIES)? else {
                        let options = Options { shadow: self.is_shadow, ..Options::default() };
                        successor = Some(attach::layout(transaction, &self.contract, options)?);
                        break;
                    };
                    let Some(last) = missed.last() else { return work(transaction, &layout).map(Some) };
                    let entries =
                        missed.iter().map(|record| ledger::parse(&record.json)).collect::<Stored<Vec<_>>>()?;
                    entries.iter().try_for_each(|entry| take_in(transaction, &layout, &self.contract, entry))?;
                    transaction.advance(&layout, last.position)?;
                    taken += missed.len();
                }
                Ok(None)
            })?;
            match (answer, successor) {
                (Some(answer), _) => return Ok(answer),
                (None, Some(successor)) => self.layout.store(successor.id, Ordering::Relaxed),
                (None, None) => std::thread::sleep(CATCH_UP_PAUSE),
            }
        }
    }
}

fn inspect<R>(
    transaction: &mut dyn Transaction,
    layout: &Layout,
    session: Option<&str>,
    read: impl FnOnce(&Scope) -> Stored<R>,
) -> Stored<R> {
    let scope = transaction.take_scope(layout, session)?;
    let answer = read(&scope);
    transaction.return_scope(layout, session, scope, false)?;
    answer
}

/// Applies what came of the entry to the layout's state.
fn take_in(
    transaction: &mut dyn Transaction,
    layout: &Layout,
    contract: &Contract,
    entry: &Entry<'_>,
) -> Result<(), EngineError> {
    let request = Request::recorded(entry);
    lock(transaction, layout, contract, &request, entry.at, |_, locked| {
        locked.session.head.events = entry.sequence;
        locked.apply(&request).map(drop)
    })
}

/// Lends `work` the state that the request touches.
fn lock<R>(
    transaction: &mut dyn Transaction,
    layout: &Layout,
    contract: &Contract,
    request: &Request<'_>,
    now: Decimal,
    work: impl FnOnce(&mut dyn Transaction, &mut Locked<'_>) -> Result<R, EngineError>,
) -> Result<R, EngineError> {
    let mut session = transaction.take_scope(layout, Some(request.session))?;
    let mut shared =
        request.shares(contract.plan(), &session)?.then(|| transaction.take_scope(layout, None)).transpose()?;
    let outcome = work(transaction, &mut Locked { contract, session: &mut session, shared: shared.as_mut(), now });
    transaction.return_scope(layout, Some(request.session), session, outcome.is_ok())?;
    if let Some(shared) = shared {
        transaction.return_scope(layout, None, shared, outcome.is_ok())?;
    }
    outcome
}

fn entry<'a>(contract: &'a Contract, request: &Request<'a>, sequence: u64, consequence: &Consequence) -> Entry<'a> {
    let (manifest, submission) = (contract.manifest(), request.submission);
    let mut event = request.event.cloned();
    if let Some(EventKind::Call { args: payload, .. } | EventKind::Result { value: payload, .. }) = &mut event
        && request.is_too_large()
    {
        *payload = Cow::Borrowed("");
    }
    let (decision, approval) = (consequence.decision.as_ref(), intake::consent(request, consequence));
    let is_agreed = matches!(approval, Some(Consent { state: ApprovalState::Used { .. }, .. }));
    Entry {
        policy: manifest.policy.as_str().into(),
        session: request.session.into(),
        sequence,
        at: consequence.at,
        input: event.map_or(Input::Reset, Input::Event),
        unseen: submission.unseen.cloned(),
        owner: submission.owner.map(Cow::Borrowed),
        approved: submission.circumstances.approved || is_agreed,
        approval,
        mode: submission.circumstances.mode,
        max_running: submission.max_running,
        links: consequence.links.as_deref().cloned(),
        probes: submission.probes.answers().to_vec(),
        contract: contract.digest().into(),
        semantics: manifest.semantics,
        outcome: Outcome {
            verdict: decision.map(|decision| decision.verdict),
            rules: decision.map(Decision::rules).unwrap_or_default(),
            tool: decision.and_then(|decision| decision.tool.clone()),
            fate: consequence.fate,
            gained: contract.plan().label_names(consequence.gained),
            cleared: contract.plan().label_names(consequence.cleared),
        },
    }
}
