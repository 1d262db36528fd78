//! The events of a history, and the vocabulary in which formulas speak of them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use aura_contract::Text;
use aura_contract::probe::Probe;
use aura_contract::selector::NodeId;
use aura_ir::Policy;
use aura_ir::property::Claim;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::catalog::{Catalog, Side, Tool};
use super::flows::Landmark;
use super::spelling::Written;
use super::value::{Kind, Part, Root};
use super::workflow::Waypoint;
use crate::hashing::HashMap;
use crate::smt::{Domain, Function, Model, Order, Term};

/// Something that an event has, whatever the policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Attribute {
    Tool,
    /// The tool's own name.
    Name,
    Session,
    /// Of any moment, in the units of a decimal.
    Clock,
    /// Of any moment: the call that it finishes or answers, else itself. It keeps all moments apart.
    Owner,
    /// The moment at which a call stops running. That may lie beyond the horizon.
    Finish,
    /// The moment at which the answer to a cancelled call arrives, if one does.
    Late,
    Cancelled,
    /// Whether a value comes that the rules let through.
    Delivered,
    /// Whether, failing that, a tool error comes.
    Errored,
    /// Whether a message follows a denied `end`.
    Resets,
}

/// Something about a call that its node's clauses define.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Derived {
    Asks,
    Effect(usize),
    Gains(usize),
    Clears(usize),
    /// The edge that it takes in that flow.
    Edge(usize),
    /// The edge that it takes in the workflow.
    Entrance,
    /// Whether it adds a string or number to that origin.
    Vouches(usize, Kind),
    /// Whether it makes a string or number suspect.
    Launders(Kind),
}

/// What a function of the solver stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Horizon,
    Event(Attribute),
    /// Whether a message holds a string or number.
    Typed(Kind),
    /// By the side with that position.
    Derived(usize, Derived),
    Part(Root, Part),
    /// The token of a scalar that is no string.
    Code(Kind),
    /// An integer of which nothing is known but that it depends on its operands alone.
    Opaque(Text),
    /// One run of the probe with that number: of a moment, and the tokens of its arguments.
    Inquiry(usize),
    /// Whether such a run has an answer that fits.
    Answered(usize),
    /// A choice that a search makes.
    Choice(usize),
}

impl Symbol {
    fn is_bool(&self) -> bool {
        use Attribute::{Cancelled, Delivered, Errored, Resets};
        match self {
            Self::Derived(_, derived) => !matches!(derived, Derived::Edge(_) | Derived::Entrance),
            Self::Event(Cancelled | Delivered | Errored | Resets) | Self::Part(_, Part::Truth) => true,
            symbol => matches!(symbol, Self::Typed(_) | Self::Answered(_) | Self::Choice(_)),
        }
    }
}

/// The events of a closed world.
#[derive(Default)]
pub(crate) struct Row {
    /// In ascending order.
    pub(crate) events: Vec<Term>,
    /// For an event that stands for many like it, the bits of how many more.
    pub(crate) repeats: HashMap<Term, Vec<Term>>,
    /// The applications whose values are settled in advance.
    pub(crate) known: HashMap<Term, Term>,
}

pub(crate) struct World<'a> {
    pub(crate) catalog: &'a Catalog<'a>,
    /// `None` in an open world.
    pub(crate) row: Option<Row>,
    /// A claim about the first policy that is taken to hold throughout the history: the hypothesis of an induction.
    pub(crate) hypothesis: Option<&'a Claim>,
    pub(super) landmarks: Vec<Landmark>,
    pub(super) waypoints: Vec<Waypoint>,
    probes: RefCell<Vec<Arc<Probe>>>,
    symbols: RefCell<IndexSet<Symbol, FixedState>>,
    pub(super) written: RefCell<Written>,
    pub(super) lemmas: RefCell<HashMap<(Term, Tool, bool), Term>>,
    pub(super) guesses: Cell<u32>,
}

/// A world as one of its policies sees it.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) world: &'a World<'a>,
    pub(super) position: usize,
    pub(crate) side: &'a Side<'a>,
    pub(crate) policy: &'a Policy,
}

impl<'a> World<'a> {
    /// Every history that all the catalog's policies permit.
    pub(crate) fn open(catalog: &'a Catalog<'a>) -> Self {
        Self {
            catalog,
            row: None,
            hypothesis: None,
            landmarks: Vec::new(),
            waypoints: Vec::new(),
            probes: RefCell::default(),
            symbols: RefCell::default(),
            written: RefCell::default(),
            lemmas: RefCell::default(),
            guesses: Cell::new(0),
        }
    }

    /// Tells proofs what the flows and workflow of that side imply about these nodes, however far apart their steps are.
    pub(crate) fn focus_on(&mut self, side: usize, nodes: &[NodeId]) {
        self.landmarks.extend(Landmark::all(side, &self.catalog.sides[side], nodes));
        self.waypoints.extend(Waypoint::of(side, &self.catalog.sides[side], nodes));
    }

    /// The number of a probe. Two policies share one if they declare it alike.
    pub(super) fn number_of(&self, probe: &Arc<Probe>) -> usize {
        let probes = &mut *self.probes.borrow_mut();
        probes.iter().position(|known| known == probe).unwrap_or_else(|| {
            probes.push(probe.clone());
            probes.len() - 1
        })
    }

    pub(crate) fn probe(&self, number: usize) -> Arc<Probe> {
        self.probes.borrow()[number].clone()
    }

    pub(crate) fn rules(&self, position: usize) -> Rules<'_> {
        let side = &self.catalog.sides[position];
        Rules { world: self, position, side, policy: side.policy }
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = Rules<'_>> {
        (0..self.catalog.sides.len()).map(|position| self.rules(position))
    }

    pub(crate) fn apply(&self, symbol: Symbol, operands: &[Term]) -> Term {
        let function = if symbol.is_bool() { Function::Bool } else { Function::Integer };
        let function = function(self.symbols.borrow_mut().insert_full(symbol).0);
        let Some(row) = &self.row else { return Term::apply(function, operands) };
        let settled = |operands: &[Term]| {
            let application = Term::apply(function, operands);
            row.known.get(&application).copied().unwrap_or(application)
        };
        // A pick is a choice among the row's events here, so each of them can answer for itself.
        let Some((first, rest)) = operands.split_first() else { return settled(operands) };
        first.map_choices(&|first| settled(&[&[first], rest].concat()))
    }

    /// The symbol and operands of a term that [`Self::apply`] made.
    pub(crate) fn meaning(&self, term: Term) -> Option<(Symbol, Rc<[Term]>)> {
        let (Function::Bool(position) | Function::Integer(position), operands) = term.as_application()? else {
            return None;
        };
        Some((self.symbols.borrow().get_index(position)?.clone(), operands))
    }

    pub(crate) fn horizon(&self) -> Term {
        self.apply(Symbol::Horizon, &[])
    }

    /// That the event at the horizon is of this tool. Every question starts from it.
    pub(crate) fn next_is(&self, tool: Tool) -> Term {
        let horizon = self.horizon();
        horizon.is_some() & self.get(Attribute::Owner, horizon).equals(horizon) & self.is(horizon, tool)
    }

    pub(crate) fn get(&self, attribute: Attribute, event: Term) -> Term {
        self.apply(Symbol::Event(attribute), &[event])
    }

    pub(crate) fn is(&self, event: Term, tool: Tool) -> Term {
        self.get(Attribute::Tool, event).equals(tool.term())
    }

    pub(crate) fn is_call(&self, event: Term) -> Term {
        Tool::END.term().at_most(self.get(Attribute::Tool, event))
    }

    /// What the model makes of the event.
    pub(crate) fn tool_in(&self, model: &Model, event: Term) -> Tool {
        let code = u32::try_from(model.value(self.get(Attribute::Tool, event))).ok();
        code.filter(|_| model.value(event) >= 0).map_or(Tool::NOTHING, Tool)
    }

    pub(crate) fn finish(&self, call: Term) -> Term {
        self.get(Attribute::Finish, call)
    }

    /// Whether the call's finish is a success.
    pub(crate) fn succeeds(&self, call: Term) -> Term {
        self.get(Attribute::Delivered, call) & !self.get(Attribute::Cancelled, call)
    }

    /// Whether its answer is a tool error.
    pub(crate) fn errs(&self, call: Term) -> Term {
        self.get(Attribute::Errored, call) & !self.get(Attribute::Delivered, call)
    }

    /// The moment at which its answer arrives, if one does.
    pub(crate) fn answer(&self, call: Term) -> Term {
        self.get(Attribute::Cancelled, call).choose(self.get(Attribute::Late, call), self.finish(call))
    }

    pub(super) fn pick(&self, test: &dyn Fn(Term) -> Term, order: Order<'_>) -> Term {
        match &self.row {
            Some(row) => Term::pick_among(&row.events, test, order),
            None => Domain::Events.pick(Term::ZERO, test, order),
        }
    }

    pub(super) fn exists(&self, test: &dyn Fn(Term) -> Term) -> Term {
        match &self.row {
            Some(row) => Term::any(row.events.iter().map(|event| test(*event))),
            None => Domain::Events.exists(Term::ZERO, test),
        }
    }

    pub(super) fn sum(&self, weight: &dyn Fn(Term) -> Term) -> Term {
        let Some(row) = &self.row else { return Domain::Events.sum(Term::ZERO, weight) };
        Term::total(row.events.iter().flat_map(|event| {
            let (guard, value) = weight(*event).guarded();
            let bits = (0..).zip(row.repeats.get(event).into_iter().flatten());
            let copies = bits.map(move |(place, bit)| (guard & *bit).choose(value.scaled(1 << place), Term::ZERO));
            copies.chain([guard.choose(value, Term::ZERO)])
        }))
    }
}
