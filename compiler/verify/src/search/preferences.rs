//! Nudges a model towards a trace that is short and easy to read.

use aura_contract::Decimal;

use super::layout::{Layout, Pace};
use crate::model::{Attribute, Kind, Part, Place, Root, Symbol, Tool, World};
use crate::smt::{Answer, Mode, Model, Solver, Term};

/// Nine in the morning on Monday, 5 January 2026, in the units of a decimal.
const MORNING: i128 = 1_767_603_600 * Decimal::SCALE;
const HOUR: i128 = 3600 * Decimal::SCALE;

/// A model that meets as many wishes as it can, the earlier ones first; `None` if `first` cannot be bettered.
pub(super) fn improve(
    solver: &mut Solver<'_>,
    world: &World<'_>,
    layout: &Layout,
    first: &Model,
    assumed: &[Term],
) -> Option<Model> {
    let mut wishing = Wishing { solver, mode: layout.mode(), granted: assumed.to_vec(), first, best: None };
    wishing.grant(&wishes_for_events(world, layout, first));
    // Granting a wish can bring further inputs into play.
    for _ in 0..2 {
        wishing.grant(&wishes_for_inputs(world, wishing.best.as_ref().unwrap_or(first)));
    }
    wishing.best
}

struct Wishing<'a, 'w> {
    solver: &'a mut Solver<'w>,
    mode: Mode,
    granted: Vec<Term>,
    first: &'a Model,
    best: Option<Model>,
}

impl Wishing<'_, '_> {
    fn grant(&mut self, wishes: &[Term]) {
        let all = Term::all(wishes.iter().copied());
        self.granted.push(all);
        if self.best.as_ref().unwrap_or(self.first).holds(all) {
            return;
        }
        if let Answer::Sat(model) = self.solver.solve(self.mode, &self.granted) {
            self.best = Some(model);
            return;
        }
        self.granted.pop();
        if wishes.len() > 1 && !self.solver.is_spent() {
            let (earlier, later) = wishes.split_at(wishes.len() / 2);
            self.grant(earlier);
            self.grant(later);
        }
    }
}

fn wishes_for_events(world: &World<'_>, layout: &Layout, model: &Model) -> Vec<Term> {
    let mut wishes = Vec::new();
    // The last time round checks the rules for all the others, so it should be like them.
    for slot in layout.repeated.clone() {
        let (first, last) = (Layout::moment(slot), Layout::moment(slot + layout.repeated.len()));
        let alike = |attribute| world.get(attribute, first).equals(world.get(attribute, last));
        wishes.push(alike(Attribute::Session));
        let is_timed = |term: &Term| matches!(world.meaning(*term), Some((Symbol::Event(Attribute::Clock), _)));
        wishes.extend(model.applications.iter().any(is_timed).then(|| alike(Attribute::Clock)));
        for &application in &model.applications {
            if let Some((symbol @ Symbol::Part(Root::Args(_), _), path)) =
                world.meaning(application).filter(|(_, path)| path.first() == Some(&first))
            {
                wishes.push(application.equals(world.apply(symbol, &[&[last], &path[1..]].concat())));
            }
        }
    }
    wishes.extend(layout.repeat_bits(world).into_iter().rev().map(|bit| !bit));
    let slots = || layout.slots.iter().enumerate().map(|(position, slot)| (Layout::moment(position), slot));
    wishes.extend(slots().map(|(event, _)| world.is(event, Tool::NOTHING)).filter(|wish| *wish != Term::FALSE));
    for (event, _) in slots().filter(|(_, slot)| slot.pace == Pace::Free) {
        let get = |attribute| world.get(attribute, event);
        let is_orderly =
            world.finish(event).equals(event + Term::integer(1)) | world.horizon().below(world.finish(event));
        wishes.extend([
            get(Attribute::Session).equals(Term::ZERO),
            !get(Attribute::Cancelled),
            get(Attribute::Delivered),
            is_orderly,
        ]);
    }
    let events = slots()
        .map(|(event, slot)| (event, &slot.options[..]))
        .chain([(world.horizon(), std::slice::from_ref(&layout.last))]);
    for (event, options) in events {
        wishes.push(!Term::any(options.iter().map(|tool| world.is(event, *tool) & world.rules(0).asks(*tool, event))));
    }
    wishes
}

fn wishes_for_inputs(world: &World<'_>, model: &Model) -> Vec<Term> {
    let is_multiple = |number: Term, step: i128| number.remainder(Term::integer(step)).equals(Term::ZERO);
    let within = |number: Term, bound: i128| number.between(-bound * Decimal::SCALE, bound * Decimal::SCALE);
    let for_time = |time: Term| {
        let since = time - Term::integer(MORNING);
        let near = [within(since, 40 * 86_400), within(since, 2 * 86_400), within(since, 7200)];
        [since.is_some(), is_multiple(since, Decimal::SCALE)]
            .into_iter()
            .chain(near)
            .chain([since.equals(Term::ZERO), is_multiple(since, HOUR / 60), is_multiple(since, HOUR)])
            .collect()
    };
    let mut lists: Vec<Vec<Term>> = Vec::new();
    for &application in &model.applications {
        lists.push(match world.meaning(application) {
            Some((Symbol::Event(Attribute::Clock), _)) => for_time(application),
            Some((Symbol::Part(root, part), path)) => match part {
                Part::Kind => vec![!application.equals(Kind::Unreadable.term())],
                Part::Size => [16, 4, 2, 1].map(|size| application.at_most(Term::integer(size))).to_vec(),
                Part::Number if model.holds(world.holds_kind(&Place { root, path: path.to_vec() }, Kind::Time)) => {
                    for_time(application)
                }
                Part::Number => {
                    let plain = [
                        within(application, 1_000_000),
                        is_multiple(application, Decimal::SCALE / 100),
                        is_multiple(application, Decimal::SCALE),
                    ];
                    let small = [10_000, 1000, 100, 10].map(|bound| within(application, bound));
                    plain.into_iter().chain([Term::ZERO.below(application)]).chain(small).collect()
                }
                _ => continue,
            },
            _ => continue,
        });
    }
    // Every input gets its first wish before any gets its second.
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(|tier| lists.iter().filter_map(move |list| list.get(tier).copied())).collect()
}
