//! The memory store without a ledger: typed state behind locks, and nothing else on an event's path.

mod attic;
mod residents;

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard};

use aura_contract::{Decimal, Text};
use foldhash::HashMap;
use foldhash::fast::RandomState;

use self::attic::{Attic, Corner};
use self::residents::Residents;
use crate::desk::{Desk, MemoryDesk};
use crate::error::Stored;
use crate::intake::Locked;
use crate::state::{Head, Scope};
use crate::transition::{Consequence, Request};
use crate::{Contract, EngineError, StoreError, clock};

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
    attic: Attic,
    /// Locked after a shard.
    shared: Mutex<Box<Scope>>,
}

/// Aligned so that threads in neighbouring shards share no cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Residents>);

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
                attic: Attic::default(),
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
        consequence: &mut Consequence,
    ) -> Result<(), EngineError> {
        let (mut shard, attic) = self.shard(request.session)?;
        let session = match shard.sessions.get_mut(request.session) {
            Some(session) => session,
            None => shard.admit(request.session, attic, now)?,
        };
        let plan = contract.plan();
        let mut shared =
            request.shares(plan, session)?.then(|| self.shared.lock()).transpose().map_err(StoreError::from)?;
        // The clock is read under the locks, so that whatever they guard sees times in order.
        let now = self.advance_clock(contract, request, now)?;
        Locked { contract, session, shared: shared.as_deref_mut(), now }.take(
            &mut &*self.desk,
            request,
            consequence,
        )?;
        if consequence.is_recorded {
            after(&mut &*self.desk)?;
        }
        Ok(())
    }

    /// Reads a session's state or, for `None`, what sessions share.
    pub fn inspect<R>(&self, session: Option<&str>, read: impl FnOnce(&Scope) -> Stored<R>) -> Stored<R> {
        let Some(session) = session else { return read(&*self.shared.lock()?) };
        let (shard, attic) = self.shard(session)?;
        match shard.sessions.get(session) {
            Some(session) => read(session),
            None => read(&shard.absent(session, attic)?.unwrap_or_default()),
        }
    }

    /// Whatever `pick` makes of each session, or only of those with running calls.
    pub fn list<R>(&self, only_busy: bool, pick: impl Fn(&str, &Head) -> Option<R>) -> Stored<Vec<R>> {
        let mut picked = Vec::new();
        for (index, shard) in self.shards.iter().enumerate() {
            shard.0.lock()?.visit(self.attic.corner(index), only_busy, |name, head| picked.extend(pick(name, head)))?;
        }
        Ok(picked)
    }

    #[inline(always)]
    fn shard(&self, session: &str) -> Stored<(MutexGuard<'_, Residents>, Corner<'_>)> {
        let index = self.hasher.hash_one(session) as usize % SHARDS;
        Ok((self.shards[index].0.lock()?, self.attic.corner(index)))
    }

    #[inline(always)]
    fn advance_clock(&self, contract: &Contract, request: &Request<'_>, now: Decimal) -> Result<Decimal, EngineError> {
        let mut clock = self.clock.lock().map_err(StoreError::from)?;
        match *clock {
            Some(latest) if latest > now => clock::check(contract, request, latest, now).map(|()| latest),
            _ => Ok(*clock.insert(now)),
        }
    }
}
