//! An engine on a store with a ledger: each event is one transaction that catches up, decides and appends.

mod attach;
mod catch_up;
mod checkpoint;
mod prune;
mod reader;
mod rehearsal;

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use aura_contract::{Decimal, EventKind, Text};

use self::catch_up::Damage;
use self::reader::Reader;
use crate::desk::Desk;
use crate::error::Stored;
use crate::intake::{self, Locked};
use crate::ledger::{Consent, Entry, Fate, Input, Outcome};
use crate::state::Scope;
use crate::store::journal::{Journal, Layout, Transaction};
use crate::transition::{Consequence, Request};
use crate::{ApprovalState, Contract, Decision, EngineError, StoreError, clock};

pub(crate) struct Journaled {
    journal: Arc<dyn Journal>,
    contract: Contract,
    is_shadow: bool,
    /// The layout's id. It changes if the layout is dropped while this engine is idle.
    layout: AtomicI64,
}

impl Journaled {
    /// Decides the request. `after` runs in the same transaction if it leaves a trace.
    pub fn apply(
        &self,
        request: &Request<'_>,
        now: Decimal,
        after: impl Fn(&mut dyn Desk) -> Stored<()>,
    ) -> Result<Consequence, EngineError> {
        self.caught_up(Damage::Refuse, |transaction, layout| {
            let mut clock = self.clock(transaction, now)?;
            let consequence = self.record(transaction, layout, request, now, &mut clock)?;
            if consequence.is_recorded {
                after(transaction)?;
            }
            Ok(consequence)
        })
    }

    /// As [`Self::apply`] for each request in turn, but in one transaction, whose round trips and sync they share.
    ///
    /// A failure that may be one request's own gives `None`: nothing has been kept, so each can be tried alone.
    pub fn apply_together(
        &self,
        requests: &[Request<'_>],
        now: Decimal,
        after: impl Fn(&mut dyn Desk) -> Stored<()>,
    ) -> Result<Option<Vec<Consequence>>, EngineError> {
        let sessions: Vec<_> = requests.iter().map(|request| request.session).collect();
        let is_unfinished = Cell::new(false);
        let outcome = self.caught_up(Damage::Refuse, |transaction, layout| {
            is_unfinished.set(true);
            let mut clock = self.clock(transaction, now)?;
            transaction.reserve(layout, &sessions)?;
            let record = |request| self.record(transaction, layout, request, now, &mut clock);
            let consequences = requests.iter().map(record).collect::<Result<Vec<_>, _>>()?;
            if consequences.iter().any(|consequence| consequence.is_recorded) {
                after(transaction)?;
            }
            // What fails after this is the commit, which may have happened all the same.
            transaction.flush()?;
            is_unfinished.set(false);
            Ok(consequences)
        });
        if is_unfinished.get() { Ok(None) } else { outcome.map(Some) }
    }

    /// The time that no event may count before.
    fn clock(&self, transaction: &mut dyn Transaction, now: Decimal) -> Stored<Option<Decimal>> {
        match transaction.clock()? {
            // That entry may be another policy's, or have been set back since.
            Some(clock) if clock::is_ahead(clock, now) => {
                Ok(Reader::new(transaction, self.policy())?.latest(transaction)?.map(|(_, at)| at))
            }
            clock => Ok(clock),
        }
    }

    /// Decides the request. If it leaves a trace, its entry is appended and moves the clock on.
    fn record(
        &self,
        transaction: &mut dyn Transaction,
        layout: &Layout,
        request: &Request<'_>,
        now: Decimal,
        clock: &mut Option<Decimal>,
    ) -> Result<Consequence, EngineError> {
        let (contract, now) = (&self.contract, request.submission.circumstances.now.unwrap_or(now));
        let at = clock.map_or(now, |clock| clock.max(now));
        let (head, consequence) = lock(transaction, layout, contract, request, at, |transaction, locked| {
            let head = transaction.head(&layout.policy, request.session)?;
            if locked.session.head.events != head.length {
                // Only a reset can go on from here, since it forgets the session's state anyway.
                if request.event.is_some() {
                    return Err(state_is_lost());
                }
                (locked.session.head.events, locked.session.head.opened) = (head.length, true);
            }
            Ok((head, Consequence::of(|consequence| locked.take(transaction, request, consequence))?))
        })?;
        clock::check(contract, request, consequence.at, now)?;
        if !consequence.is_recorded {
            return Ok(consequence);
        }
        if let (Some(EventKind::Call { tool, .. }), Fate::Started) = (request.event, consequence.fate) {
            transaction.set_used(&layout.policy, &(Text::new(tool), contract.plan().declares(tool)), true)?;
        }
        let json = serde_json::to_string(&entry(contract, request, head.length + 1, &consequence));
        let json = json.map_err(StoreError::damaged)?;
        transaction.append(layout, request.session, consequence.at, head.extend(json.as_bytes()), json)?;
        *clock = Some(consequence.at);
        Ok(consequence)
    }

    /// How many events the ledger has had of the session.
    pub fn events(&self, session: &str) -> Stored<u64> {
        self.journal.run(|transaction| transaction.head(self.policy(), session)).map(|head| head.length)
    }

    /// Reads a session's state or, for `None`, what sessions share.
    pub fn inspect<R>(&self, session: Option<&str>, read: impl Fn(&Scope) -> Stored<R>) -> Result<R, EngineError> {
        self.caught_up(Damage::Refuse, |transaction, layout| Ok(read(&*transaction.take_scope(layout, session)?)?))
    }

    /// The sessions with a running call that started before that time. It locks none of them.
    pub fn busy_since_before(&self, time: Option<Decimal>) -> Result<Vec<String>, EngineError> {
        let starts = self.caught_up(Damage::Refuse, |transaction, layout| Ok(transaction.running_calls(layout)?))?;
        let sessions = starts.into_iter().filter(|(_, at)| Some(*at) < time).map(|(session, _)| session);
        Ok(sessions.collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn policy(&self) -> &Text {
        &self.contract.manifest().policy
    }
}

fn state_is_lost() -> EngineError {
    StoreError::damaged("a session's state does not match its ledger; `aura ledger rebuild` builds it again").into()
}

/// Lends `work` the state that the request touches, and saves it.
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
    let answer = work(transaction, &mut Locked { contract, session: &mut session, shared: shared.as_mut(), now })?;
    session.save()?;
    shared.map_or(Ok(()), |shared| shared.save())?;
    Ok(answer)
}

fn entry<'a>(contract: &'a Contract, request: &Request<'a>, sequence: u64, consequence: &Consequence) -> Entry<'a> {
    let (manifest, submission) = (contract.manifest(), request.submission);
    let mut event = request.event.cloned();
    if let Some(EventKind::Call { args: payload, .. } | EventKind::Result { value: payload, .. }) = &mut event
        && request.is_too_large()
    {
        *payload = Cow::Borrowed("");
    }
    // The denial of a repeated result comes from a note, which a replay does not have.
    let decision = consequence.decision.as_ref().filter(|decision| !decision.is_repeat);
    let approval = intake::consent(request, consequence);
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
