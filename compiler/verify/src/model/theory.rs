//! The lemmas of a world: what is true of every history, handed to the solver as it comes to need them.

use aura_contract::Shape;

use super::builtins::is_in_range;
use super::catalog::Tool;
use super::inputs::TIME_LIMIT;
use super::value::{Kind, Part, Place, Root};
use super::world::{Attribute, Symbol, World};
use crate::smt::{Domain, Model, Term, Theory};

impl Theory for World<'_> {
    fn about(&self, application: Term, model: &Model) -> Vec<Term> {
        let Some((symbol, operands)) = self.meaning(application) else { return Vec::new() };
        match symbol {
            Symbol::Event(attribute) => vec![self.about_attribute(application, attribute, operands[0], model)],
            Symbol::Derived(side, derived) => {
                let tool = self.tool_in(model, operands[0]);
                let define = || {
                    self.is(operands[0], tool).implies(self.rules(side).define(application, derived, tool, &operands))
                };
                vec![self.remembered((application, tool, false), define)]
            }
            Symbol::Part(root, part) => {
                let place = Place { root, path: operands.to_vec() };
                vec![self.about_part(application, &place, part), self.about_root(application, &place, part, model)]
            }
            _ => Vec::new(),
        }
    }

    fn about_event(&self, event: Term, model: &Model) -> Term {
        let tool = self.tool_in(model, event);
        self.remembered((event, tool, true), || {
            (event.is_some() & event.below(self.horizon()) & self.is(event, tool)).implies(self.happened(tool, event))
        })
    }

    fn among(&self, applications: &[Term], model: &Model) -> Vec<Term> {
        let meanings: Vec<_> = applications.iter().filter_map(|term| Some((*term, self.meaning(*term)?))).collect();
        let clocks = meanings.iter().filter(|(_, (symbol, _))| *symbol == Symbol::Event(Attribute::Clock));
        let clocks: Vec<_> = clocks.map(|(clock, (_, moment))| (moment[0], *clock)).collect();
        let pairs = clocks.iter().flat_map(|earlier| clocks.iter().map(move |later| (earlier, later)));
        let backwards =
            pairs.filter(|(a, b)| model.value(a.0) < model.value(b.0) && model.value(a.1) > model.value(b.1));
        let mut lemmas: Vec<_> = backwards.map(|(a, b)| a.0.at_most(b.0).implies(a.1.at_most(b.1))).collect();

        let places = |wanted: Part| {
            meanings.iter().filter_map(move |(_, (symbol, path))| match symbol {
                Symbol::Part(root, part) if *part == wanted => Some(Place { root: root.clone(), path: path.to_vec() }),
                _ => None,
            })
        };
        for map in places(Part::Size).filter(|map| model.holds(self.holds_kind(map, Kind::Object))) {
            let is_inside = |entry: &Place| {
                entry.root == map.root && entry.path.split_last().is_some_and(|(_, outer)| outer == map.path)
            };
            lemmas.extend(places(Part::Kind).filter(is_inside).map(|entry| self.is_listed(&map, &entry)));
        }
        lemmas.extend(self.about_string_functions(applications));
        lemmas
    }

    fn guesses(&self, model: &Model) -> Vec<Term> {
        self.guess_operands(model)
    }
}

impl World<'_> {
    fn remembered(&self, key: (Term, Tool, bool), build: impl FnOnce() -> Term) -> Term {
        let known = self.lemmas.borrow().get(&key).copied();
        let lemma = known.unwrap_or_else(build);
        self.lemmas.borrow_mut().insert(key, lemma);
        lemma
    }

    /// What is true of an event of the history that is of this tool.
    pub(crate) fn happened(&self, tool: Tool, event: Term) -> Term {
        if !tool.is_call() {
            return (!self.is(event, Tool::NOTHING)).implies(self.get(Attribute::Owner, event).equals(event));
        }
        let permitted = self.sides().map(|rules| {
            rules.starts(tool, event).and(|| self.get(Attribute::Delivered, event).implies(rules.delivers(tool, event)))
        });
        let ends_at_once = || self.finish(event).equals(event + Term::integer(1)) & self.succeeds(event);
        Term::all(permitted).and(|| {
            let hypothesis = self.hypothesis.map(|claim| self.rules(0).upholds(claim, tool, event));
            Term::all(
                [
                    Some(self.get(Attribute::Owner, event).equals(event)),
                    (tool == Tool::END).then(ends_at_once),
                    hypothesis,
                ]
                .into_iter()
                .flatten(),
            )
        })
    }

    fn about_attribute(&self, application: Term, attribute: Attribute, event: Term, model: &Model) -> Term {
        let follows = |earlier: Term| {
            self.is_call(event)
                .implies(earlier.below(application) & self.get(Attribute::Owner, application).equals(event))
        };
        match attribute {
            Attribute::Tool => application.between(0, self.catalog.tools().next_back().map_or(0, |last| last.0)),
            Attribute::Clock => application.between(-TIME_LIMIT, TIME_LIMIT),
            Attribute::Finish => follows(event),
            Attribute::Late => follows(self.finish(event)),
            Attribute::Name => {
                let tool = self.tool_in(model, event);
                let is_taken =
                    model.text(application).is_some_and(|name| self.catalog.tool_named(&name) != Tool::UNNAMED);
                self.is(event, tool).implies(match self.catalog.name(tool) {
                    Some(name) => application.equals(Term::text(name)),
                    None if tool == Tool::UNNAMED && is_taken => !model.pinned(application),
                    None => Term::TRUE,
                })
            }
            _ => Term::TRUE,
        }
    }

    fn about_part(&self, application: Term, place: &Place, part: Part) -> Term {
        match (part, place.path.split_last()) {
            (Part::Kind, _) => application.between(Kind::Absent as u8, Kind::Unreadable as u8),
            (Part::Number, _) => is_in_range(application),
            (Part::Size, _) => application.between(0, u32::MAX),
            (Part::Key, Some((&at, outer))) => {
                let map = Place { root: place.root.clone(), path: outer.to_vec() };
                let entry = map.child(application);
                let is_inside =
                    self.holds_kind(&map, Kind::Object) & at.is_some() & at.below(self.read(&map, Part::Size));
                is_inside.implies(!self.holds_kind(&entry, Kind::Absent) & self.read(&entry, Part::Position).equals(at))
            }
            _ => Term::TRUE,
        }
    }

    /// That an entry which a map has is among its keys.
    fn is_listed(&self, map: &Place, entry: &Place) -> Term {
        let (at, key) = (self.read(entry, Part::Position), entry.path[map.path.len()]);
        if matches!(self.meaning(key), Some((Symbol::Part(_, Part::Key), _))) {
            return Term::TRUE;
        }
        let is_there = self.read(&map.child(at.point(Domain::Positions)), Part::Key).equals(key);
        let is_present = self.holds_kind(map, Kind::Object) & !self.holds_kind(entry, Kind::Absent);
        is_present.implies(at.is_some() & at.below(self.read(map, Part::Size)) & is_there)
    }

    /// What the place's signature or function says of it.
    fn about_root(&self, application: Term, place: &Place, part: Part, model: &Model) -> Term {
        let operand = place.path[0];
        let by_side = |reading: usize, shape: &dyn Fn(usize) -> Option<Shape>| {
            let sides = self.sides().filter(|rules| rules.side.reading == reading);
            Term::all(sides.filter_map(|rules| Some(rules.conformance(place, part, &shape(rules.position)?, model))))
        };
        let tool = || self.tool_in(model, operand);
        let signature = |side: usize| self.catalog.sides[side].route(tool()).map(|(_, signature)| signature);
        match place.root {
            _ if matches!(part, Part::Key | Part::Position | Part::Token) => Term::TRUE,
            Root::Args(reading) => {
                self.is(operand, tool()).implies(by_side(reading, &|side| Some(signature(side)?.args.clone())))
            }
            Root::Result(reading) => {
                let is_delivered = self.is(operand, tool()) & self.get(Attribute::Delivered, operand);
                is_delivered.implies(by_side(reading, &|side| Some(signature(side)?.result.clone())))
            }
            Root::Context(reading) => by_side(reading, &|side| Some(self.catalog.sides[side].policy.context.clone())),
            Root::Answer(probe) => self.rules(0).conformance(place, part, &self.probe(probe).result, model),
            Root::Function(builtin) => self.about_function(application, builtin, place, part, model),
            Root::Folder | Root::CallFolder | Root::Message | Root::Opaque(_) => Term::TRUE,
        }
    }
}
