//! The shape of the traces that one search looks among, and the closed world that has exactly those.

use std::ops::Range;

use crate::model::{Attribute, Catalog, Row, Symbol, Tool, World};
use crate::smt::{Mode, Term};

/// The distance between the moments of two slots. Calls finish in between.
const GAP: i128 = 1000;
/// A stretch can be repeated up to two to this power times.
const REPEAT_BITS: usize = 12;
/// Enough elements for most witnesses.
const SHORT_LIST: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(super) slots: Vec<Slot>,
    /// The slots that happen many times over. As many again follow them, and stand for the last time.
    pub(super) repeated: Range<usize>,
    /// What happens at the horizon. [`Tool::NOTHING`] is a tick.
    pub(super) last: Tool,
    /// Whether the call at the horizon gets its answer too, as the trace's last step.
    pub(crate) is_answered: bool,
    pub(super) has_sessions: bool,
    /// The most elements in an input list that a rule or claim loops over.
    pub(super) longest_list: u32,
}

/// Room for one call or message.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    pub(super) options: Vec<Tool>,
    pub(super) pace: Pace,
}

/// How the call in a slot may finish.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pace {
    /// In any way, at any later moment, or never.
    Free,
    /// By an answer, straight away.
    Prompt,
    /// By a success or a tool error, straight away.
    Settled { succeeds: bool },
}

impl Layout {
    /// Just the event at the horizon.
    pub(crate) fn alone(last: Tool) -> Self {
        Self {
            slots: Vec::new(),
            repeated: 0..0,
            last,
            is_answered: false,
            has_sessions: false,
            longest_list: SHORT_LIST,
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        Mode::Search { longest_list: self.longest_list }
    }

    /// The moment of a slot. The one after the last is the horizon.
    pub(super) fn moment(slot: usize) -> Term {
        Term::integer((slot as i128 + 1) * GAP)
    }

    /// The bits of how many more times than once the repeated slots happen, lowest first.
    pub(super) fn repeat_bits(&self, world: &World<'_>) -> Vec<Term> {
        let bits = if self.repeated.is_empty() { 0 } else { REPEAT_BITS };
        (0..bits).map(|bit| world.apply(Symbol::Choice(bit), &[])).collect()
    }

    pub(crate) fn world<'a>(&self, catalog: &'a Catalog<'a>) -> World<'a> {
        let (mut world, mut row) = (World::open(catalog), Row::default());
        let horizon = Self::moment(self.slots.len());
        row.known.insert(world.horizon(), horizon);
        let mut settle = |attribute, event, value| _ = row.known.insert(world.get(attribute, event), value);
        settle(Attribute::Tool, horizon, self.last.term());
        settle(Attribute::Session, horizon, Term::ZERO);
        for (position, slot) in self.slots.iter().enumerate() {
            let event = Self::moment(position);
            let original = position.checked_sub(self.repeated.len()).filter(|earlier| self.repeated.contains(earlier));
            let chooser = [Self::moment(original.unwrap_or(position))];
            let options = slot.options.iter().map(|tool| tool.term()).enumerate();
            let chosen = options
                .reduce(|(_, other), (at, tool)| (at, world.apply(Symbol::Choice(at), &chooser).choose(tool, other)));
            settle(Attribute::Tool, event, chosen.map_or(Tool::NOTHING.term(), |(_, tool)| tool));
            if !self.has_sessions || slot.pace != Pace::Free {
                settle(Attribute::Session, event, Term::ZERO);
            }
            if slot.pace != Pace::Free {
                settle(Attribute::Finish, event, event + Term::integer(1));
                settle(Attribute::Cancelled, event, Term::FALSE);
                settle(Attribute::Errored, event, Term::TRUE);
            }
            if let Pace::Settled { succeeds } = slot.pace {
                settle(Attribute::Delivered, event, Term::bool(succeeds));
            }
        }
        row.events = (0..self.slots.len()).map(Self::moment).collect();
        row.repeats = self.repeated.clone().map(|slot| (Self::moment(slot), self.repeat_bits(&world))).collect();
        world.row = Some(row);
        world
    }

    /// That the slots hold a history that the policies permit, and that a trace can spell.
    pub(super) fn constraints(&self, world: &World<'_>) -> Term {
        let each = self.slots.iter().enumerate().map(|(position, slot)| {
            let event = Self::moment(position);
            let get = |attribute| world.get(attribute, event);
            let happened = slot.options.iter().map(|tool| world.is(event, *tool).implies(world.happened(*tool, event)));
            let is_denied = || Term::all(world.sides().map(|rules| !rules.admits(Tool::END, event)));
            let resets = world.is(event, Tool::MESSAGE).and(|| get(Attribute::Resets) & !is_denied());
            let is_spelt = get(Attribute::Cancelled) | get(Attribute::Delivered) | get(Attribute::Errored);
            let is_ordered =
                event.below(world.finish(event)) & world.get(Attribute::Owner, world.finish(event)).equals(event);
            let is_late = get(Attribute::Cancelled).and(|| !world.finish(event).below(get(Attribute::Late)));
            let is_seated = get(Attribute::Session).between(0, self.slots.len() as u64);
            Term::all(happened) & !resets & is_spelt & is_ordered & !is_late & is_seated
        });
        Term::all(each).and(|| world.next_is(self.last))
    }
}
