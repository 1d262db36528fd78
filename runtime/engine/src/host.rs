//! The host side of the ABI: what a contract's code can see of an event, and what it reports.

mod heap;
mod history;
mod imports;
mod parsed;
mod probes;
mod slots;
mod values;
mod worker;
mod workflow;

use std::ops::Range;
use std::sync::Arc;

use aura_contract::selector::{NameSet, NodeId};
use aura_contract::workflow::Passage;
use aura_contract::{Decimal, Text, Value};
use foldhash::HashMap;
use wasmtime::StoreLimits;

use self::heap::Heap;
pub(crate) use self::imports::linker;
pub(crate) use self::probes::Probes;
pub(crate) use self::worker::{Export, Pool, Worker};
use crate::budget::Budget;
use crate::contract::plan::Plan;
use crate::error::{StoreError, Stored};
use crate::files::Sight;
use crate::state::Scope;
use crate::state::key::Key;

/// The data of one instance. Nothing in it outlives an event but its allocations.
pub(crate) struct Host {
    plan: Arc<Plan>,
    limits: StoreLimits,
    pub heap: Heap,
    pub budget: Budget,
    pub subject: Subject,
    pub staged: Staged,
    pub scopes: Scopes,
    /// The answers to costly lookups, by monitor and key.
    answers: HashMap<(u32, Key), i32>,
    /// What the event has seen of this machine's files, if its paths lead there.
    pub sight: Option<Box<Sight>>,
    parses: Option<Box<parsed::Parses>>,
    /// What probes have answered and been asked, if there is any of either.
    pub probes: Option<Box<Probes>>,
    /// Where the parts of keys are spelled.
    scratch: Vec<u8>,
}

/// The state that is lent to the host for one event.
#[derive(Default)]
pub(crate) struct Scopes {
    pub session: Box<Scope>,
    shared: Box<Scope>,
    has_shared: bool,
}

/// The event that code is running for.
#[derive(Default)]
pub(crate) struct Subject {
    pub now: Decimal,
    /// `None` for a user message.
    pub node: Option<NodeId>,
    /// The tool's name, unless it is the node's.
    pub tool: Option<Text>,
    /// The call's own folder, if it names one.
    pub folder: Option<Text>,
    pub effects: NameSet,
    /// Where on the heap the arguments are: a node's slots, or else one value.
    pub arguments: Range<usize>,
    /// A successful call's result, or a user message's text.
    pub payload: Option<Value>,
    /// The monitor whose elements are being computed.
    pub recording: Option<u32>,
    /// The handles of values that are built when code first asks for them.
    args: Option<i32>,
    context: Option<i32>,
    entry: Option<i32>,
}

/// What code has reported so far.
#[derive(Default)]
pub(crate) struct Staged {
    pub findings: Vec<Finding>,
    pub moves: Vec<Move>,
    /// How the workflow takes the call, if it does.
    pub step: Option<Passage>,
    /// Positions among the node's rewrites.
    pub rewrites: Vec<usize>,
    /// Each `once per` of the node, and its value's key.
    pub spendings: Vec<(usize, Key)>,
    pub taints: NameSet,
    pub clears: NameSet,
    pub vouched: Vec<(Key, NameSet)>,
    pub elements: Vec<StagedElement>,
}

/// A rule that did not simply pass. Rules are positions in the node's list, and have been checked.
#[derive(Clone, Copy)]
pub(crate) enum Finding {
    False(usize),
    /// The rule could not be evaluated, perhaps because that `let` failed.
    Failed(usize, Option<usize>),
    Asks(usize),
}

/// How a flow takes the call.
pub(crate) struct Move {
    pub flow: u32,
    /// The edge, if it takes one that has a bound.
    pub bounded_edge: Option<u32>,
    /// How many findings came before. A flow reports its denial just ahead of its move.
    pub findings: usize,
}

pub(crate) struct StagedElement {
    pub monitor: u32,
    pub key: Key,
    /// `None` if it failed.
    pub value: Option<Value>,
}

/// More staged items or scratch bytes than this are freed after the event, so that one large event leaves no mark.
const RETAINED: usize = 1 << 12;

fn recycle<T>(items: &mut Vec<T>) {
    if items.capacity() > RETAINED { *items = Vec::new() } else { items.clear() }
}

impl Host {
    fn new(plan: Arc<Plan>, limits: StoreLimits) -> Self {
        Self {
            heap: Heap::new(&plan.manifest.constants),
            plan,
            limits,
            budget: Budget::FULL,
            subject: Subject::default(),
            staged: Staged::default(),
            scopes: Scopes::default(),
            answers: HashMap::default(),
            sight: None,
            parses: None,
            probes: None,
            scratch: Vec::new(),
        }
    }

    /// Forgets the event, apart from its time.
    pub fn clear(&mut self) {
        self.heap.clear();
        self.parses = None;
        self.probes = None;
        self.subject = Subject { now: self.subject.now, ..Subject::default() };
        let staged = &mut self.staged;
        staged.findings.clear();
        staged.moves.clear();
        staged.step = None;
        staged.rewrites.clear();
        staged.spendings.clear();
        (staged.taints, staged.clears) = Default::default();
        recycle(&mut staged.vouched);
        recycle(&mut staged.elements);
        recycle(&mut self.scratch);
        if !self.answers.is_empty() {
            self.answers = HashMap::default();
        }
    }
}

impl Staged {
    /// The flow that reported the finding at this position, if the finding is a flow's.
    pub fn flow_of(&self, finding: usize) -> Option<u32> {
        self.moves.iter().find(|taken| taken.findings > finding).map(|taken| taken.flow)
    }
}

impl Subject {
    /// The tool's own name.
    pub fn tool<'a>(&'a self, plan: &'a Plan) -> &'a str {
        self.tool.as_deref().or_else(|| Some(plan.node(self.node?).name.as_str())).unwrap_or_default()
    }

    /// The call has succeeded with this result, which its history entry shows from now on.
    pub fn succeed(&mut self, result: Value) {
        self.payload = Some(result);
        self.entry = None;
    }
}

impl Scopes {
    /// The session's state, or the state that sessions share.
    pub fn of(&mut self, across_sessions: bool) -> Stored<&mut Scope> {
        match (across_sessions, self.has_shared) {
            (false, _) => Ok(&mut self.session),
            (true, true) => Ok(&mut self.shared),
            (true, false) => Err(StoreError::Failed("the event did not lock the state that sessions share".to_owned())),
        }
    }

    /// The shared state, if this event touches it.
    pub fn shared(&mut self) -> Option<&mut Scope> {
        self.has_shared.then_some(&mut self.shared)
    }

    /// Trades the host's scopes for these. Doing it again gives them back.
    pub fn swap(&mut self, session: &mut Box<Scope>, shared: Option<&mut Box<Scope>>) {
        std::mem::swap(&mut self.session, session);
        self.has_shared = shared.is_some();
        if let Some(shared) = shared {
            std::mem::swap(&mut self.shared, shared);
        }
    }
}
