//! Instances of a contract. The code keeps nothing between events, so any instance serves any session.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};

use aura_contract::abi;
use aura_contract::limits::{MAX_FUEL, MAX_HOST_WORK};
use wasmtime::{InstancePre, Memory, Store, StoreLimitsBuilder, TypedFunc};

use super::Host;
use crate::budget::{self, Budget, Stop};
use crate::contract::plan::Plan;
use crate::error::Stored;
use crate::{EngineError, LoadError};

/// One page, for the slots.
pub(super) const MEMORY_BYTES: usize = 1 << 16;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
/// Instances are made only as threads need them. Further threads wait for one.
const MAX_WORKERS: usize = 128;

/// A function that a contract exports.
#[derive(Clone, Copy)]
pub(crate) enum Export {
    DecideCall,
    DecideResult,
    PassError,
    Record,
}

/// One instance.
pub(crate) struct Worker {
    store: Store<Host>,
    memory: Memory,
    exports: [TypedFunc<u32, ()>; 4],
}

impl Worker {
    fn new(linked: &InstancePre<Host>, plan: Arc<Plan>) -> wasmtime::Result<Box<Self>> {
        let limits = StoreLimitsBuilder::new().memory_size(MEMORY_BYTES).memories(1);
        let limits = limits.table_elements(MAX_TABLE_ELEMENTS).tables(1).build();
        let mut store = Store::new(linked.module().engine(), Host::new(plan, limits));
        store.limiter(|host| &mut host.limits);
        store.set_fuel(MAX_FUEL)?;
        let instance = linked.instantiate(&mut store)?;
        store.data_mut().clear();
        let memory = instance.get_memory(&mut store, abi::MEMORY);
        let memory = memory.ok_or_else(|| wasmtime::format_err!("it exports no slots"))?;
        let mut export = |name| instance.get_typed_func(&mut store, name);
        let exports =
            [export(abi::DECIDE_CALL)?, export(abi::DECIDE_RESULT)?, export(abi::PASS_ERROR)?, export(abi::RECORD)?];
        Ok(Box::new(Self { store, memory, exports }))
    }

    #[inline]
    pub fn host(&mut self) -> &mut Host {
        self.store.data_mut()
    }

    /// Grants one part in `parts` of what an event may spend.
    pub fn refuel(&mut self, parts: u64) {
        self.host().budget = Budget::new(MAX_HOST_WORK / parts);
        // This fails only where fuel is switched off, and no instance is made there.
        let _ = self.store.set_fuel(MAX_FUEL / parts);
    }

    /// Runs an export on a node or monitor, and says whether it ran to its end.
    pub fn run(&mut self, export: Export, position: u32) -> Stored<bool> {
        let (memory, host) = self.memory.data_and_store_mut(&mut self.store);
        let filled = host.fill_slots(memory);
        let outcome = filled.and_then(|()| {
            let outcome = self.exports[export as usize].call(&mut self.store, position);
            outcome.map_err(|error| error.downcast().unwrap_or(Stop::Limit))
        });
        self.host().heap.stack.clear();
        budget::completed(outcome)
    }
}

/// A contract's instances.
pub(crate) struct Pool {
    linked: InstancePre<Host>,
    plan: Arc<Plan>,
    seats: Box<[Seat]>,
}

/// Aligned so that threads in neighbouring seats share no cache line.
#[derive(Default)]
#[repr(align(64))]
struct Seat(Mutex<Option<Box<Worker>>>);

thread_local! {
    /// The seat that this thread last found free.
    static USUAL_SEAT: Cell<usize> = const { Cell::new(0) };
}

impl Pool {
    /// Makes the first instance at once, so that code which cannot run is refused when it is loaded.
    pub fn new(linked: InstancePre<Host>, plan: Arc<Plan>) -> Result<Self, LoadError> {
        let mut first = Some(Worker::new(&linked, Arc::clone(&plan)).map_err(|error| LoadError::code(&error))?);
        let seats = (0..MAX_WORKERS).map(|_| Seat(Mutex::new(first.take()))).collect();
        Ok(Self { linked, plan, seats })
    }

    #[inline]
    pub fn lend<R>(&self, work: impl FnOnce(&mut Worker) -> Stored<R>) -> Result<R, EngineError> {
        let mut seat = match self.seats[USUAL_SEAT.get()].0.try_lock() {
            Ok(seat) => seat,
            Err(_) => self.find_seat()?,
        };
        let worker = match &mut *seat {
            Some(worker) => worker,
            empty => empty.insert(self.new_worker()?),
        };
        Ok(work(worker)?)
    }

    #[inline(never)]
    fn find_seat(&self) -> Stored<MutexGuard<'_, Option<Box<Worker>>>> {
        for (index, seat) in self.seats.iter().enumerate() {
            if let Ok(seat) = seat.0.try_lock() {
                USUAL_SEAT.set(index);
                return Ok(seat);
            }
        }
        Ok(self.seats[USUAL_SEAT.get()].0.lock()?)
    }

    #[cold]
    fn new_worker(&self) -> Result<Box<Worker>, LoadError> {
        Worker::new(&self.linked, Arc::clone(&self.plan)).map_err(|error| LoadError::code(&error))
    }
}
