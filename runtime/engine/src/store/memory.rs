//! The memory store without a ledger: typed state behind locks, and nothing else on an event's path.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard};

use aura_contract::{Decimal, Text};
use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::desk::{Desk, MemoryDesk};
use crate::error::Stored;
use crate::intake::Locked;
use crate::state::Scope;
use crate::transition::{Consequence, Request};
use crate::{Contract, EngineError, StoreError};

/// Sessions are spread over this many locks. One lock per session would cost each event two more atomic operations.
const SHARDS: usize = 64;

#[derive(Default)]
pub(crate) struct Memory {
    clock: Arc<Mutex<Option<Decimal>>>,
    pub desk: Arc<Mutex<MemoryDesk>>,
    policies: Mutex<HashMap<Text, Arc<Sessions>>>,
}

/// One policy's state.
pub(crate) struct Sessions {
    layout: blake3::Hash,
    clock: Arc<Mutex<Option<Decimal>>>,
    desk: Arc<Mutex<MemoryDesk>>,
    hasher: RandomState,
    shards: [Shard; SHARDS],
    /// Locked after a shard.
    shared: Mutex<Box<Scope>>,
}

/// Aligned so that threads in neighbouring shards share no cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashMap<Text, Box<Scope>>>);

impl Memory {
    pub fn attach(&self, contract: &Contract) -> Result<Arc<Sessions>, EngineError> {
        let mut policies = self.policies.lock().map_err(StoreError::from)?;
        let sessions = policies.entry(contract.manifest().policy.clone()).or_insert_with(|| {
            Arc::new(Sessions {
                layout: contract.layout(),
                clock: Arc::clone(&self.clock),
                desk: Arc::clone(&self.desk),
                hasher: RandomState::default(),
                shards: std::array::from_fn(|_| Shard::default()),
                shared: Mutex::default(),
            })
        });
        if sessions.layout == contract.layout() { Ok(Arc::clone(sessions)) } else { Err(EngineError::CannotCatchUp) }
    }
}

impl Sessions {
    /// Decides the request. `after` runs if it leaves a trace.
    pub fn apply(
        &self,
        contract: &Contract,
        request: &Request<'_>,
        now: Decimal,
        after: impl Fn(&mut dyn Desk) -> Stored<()>,
    ) -> Result<Consequence, EngineError> {
        let mut shard = self.shard(request.session)?;
        let session = match shard.get_mut(request.session) {
            Some(session) => session,
            None => shard.entry(Text::new(request.session)).or_default(),
        };
        let plan = contract.plan();
        let mut shared =
            request.shares(plan, session)?.then(|| self.shared.lock()).transpose().map_err(StoreError::from)?;
        // The clock is read under the locks, so that whatever they guard sees times in order.
        let now = self.advance_clock(now)?;
        let consequence =
            Locked { contract, session, shared: shared.as_deref_mut(), now }.take(&mut &*self.desk, request);
        if consequence.as_ref().is_ok_and(|consequence| consequence.is_recorded) {
            after(&mut &*self.desk)?;
        }
        consequence
    }

    /// Reads a session's state or, for `None`, what sessions share.
    pub fn inspect<R>(&self, session: Option<&str>, read: impl FnOnce(&Scope) -> Stored<R>) -> Stored<R> {
        let Some(session) = session else { return read(&*self.shared.lock()?) };
        match self.shard(session)?.get(session) {
            Some(session) => read(session),
            None => read(&Scope::default()),
        }
    }

    /// Whatever `pick` makes of each session.
    pub fn list<R>(&self, pick: impl Fn(&str, &Scope) -> Option<R>) -> Stored<Vec<R>> {
        let mut picked = Vec::new();
        for shard in &self.shards {
            picked.extend(shard.0.lock()?.iter().filter_map(|(name, scope)| pick(name, scope)));
        }
        Ok(picked)
    }

    fn shard(&self, session: &str) -> Stored<MutexGuard<'_, HashMap<Text, Box<Scope>>>> {
        Ok(self.shards[self.hasher.hash_one(session) as usize % SHARDS].0.lock()?)
    }

    fn advance_clock(&self, now: Decimal) -> Stored<Decimal> {
        let mut clock = self.clock.lock()?;
        let now = clock.map_or(now, |clock| clock.max(now));
        Ok(*clock.insert(now))
    }
}
