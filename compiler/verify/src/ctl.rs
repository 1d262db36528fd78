//! Computation tree logic on a flow's graph, in which a node without edges loops.
//!
//! Each operator labels every place in one linear pass. The labels then guide a walk that shows the verdict.

use std::collections::HashSet;

use aura_ir::property::{Formula, Paths};
use petgraph::visit::EdgeRef;

use crate::graph::{Arrow, FlowGraph, Place};

/// Whether `formula` holds at `start`, and a path from there.
///
/// Where one path settles an operator (an `E` that holds, an `A` that fails), this is such a path. Where all paths
/// agree, it is one of them.
pub(crate) fn check(graph: &FlowGraph, formula: &Formula) -> (bool, Vec<Place>) {
    let checker = Checker { graph };
    let labelled = checker.label(formula);
    let mut path = vec![graph.start()];
    checker.show(&labelled, graph.start(), &mut path);
    (labelled.at(graph.start()), path)
}

/// A formula, with where it and its operands hold.
struct Labelled<'f> {
    formula: &'f Formula,
    holds: Vec<bool>,
    operands: Vec<Labelled<'f>>,
}

impl Labelled<'_> {
    fn at(&self, place: Place) -> bool {
        self.holds[place.index()]
    }
}

struct Checker<'g, 'a> {
    graph: &'g FlowGraph<'a>,
}

impl Checker<'_, '_> {
    fn label<'f>(&self, formula: &'f Formula) -> Labelled<'f> {
        let operands: Vec<_> = match formula {
            Formula::At(_) => Vec::new(),
            Formula::Not(inner)
            | Formula::Next(_, inner)
            | Formula::Finally(_, inner)
            | Formula::Globally(_, inner) => {
                vec![self.label(inner)]
            }
            Formula::And(parts) | Formula::Or(parts) => parts.iter().map(|part| self.label(part)).collect(),
            Formula::Until(_, meanwhile, goal) => vec![self.label(meanwhile), self.label(goal)],
        };
        let first = |place| operands[0].at(place);
        let holds = match formula {
            Formula::At(node) => self.each(|place| self.graph.node(place) == *node),
            Formula::Not(_) => self.each(|place| !first(place)),
            Formula::And(_) => self.each(|place| operands.iter().all(|part| part.at(place))),
            Formula::Or(_) => self.each(|place| operands.iter().any(|part| part.at(place))),
            Formula::Next(Paths::All, _) => self.each(|place| self.successors(place).all(first)),
            Formula::Next(Paths::Some, _) => self.each(|place| self.successors(place).any(first)),
            Formula::Finally(paths, _) => self.until(*paths, |_| true, first),
            Formula::Globally(paths, _) => {
                let dual = if *paths == Paths::All { Paths::Some } else { Paths::All };
                self.until(dual, |_| true, |place| !first(place)).into_iter().map(|escapes| !escapes).collect()
            }
            Formula::Until(paths, ..) => self.until(*paths, first, |place| operands[1].at(place)),
        };
        Labelled { formula, holds, operands }
    }

    fn each(&self, test: impl Fn(Place) -> bool) -> Vec<bool> {
        self.graph.places().map(test).collect()
    }

    fn successors(&self, place: Place) -> impl Iterator<Item = Place> {
        let mut targets = self.graph.arrows_from(place).map(|arrow| arrow.target());
        std::iter::once(targets.next().unwrap_or(place)).chain(targets)
    }

    /// Spreads backwards from the goals. A place joins once one of its edges, or all of them, lead to places that have.
    fn until(&self, paths: Paths, meanwhile: impl Fn(Place) -> bool, goal: impl Fn(Place) -> bool) -> Vec<bool> {
        let needed = |place| if paths == Paths::All { self.successors(place).count() } else { 1 };
        let mut missing: Vec<_> = self.graph.places().map(needed).collect();
        let mut holds = self.each(goal);
        let mut pending: Vec<_> = self.graph.places().filter(|place| holds[place.index()]).collect();
        while let Some(place) = pending.pop() {
            for before in self.graph.predecessors(place) {
                if !holds[before.index()] && meanwhile(before) {
                    missing[before.index()] -= 1;
                    if missing[before.index()] == 0 {
                        holds[before.index()] = true;
                        pending.push(before);
                    }
                }
            }
        }
        holds
    }

    /// Extends `path`, which ends at `here`, to show why the formula has its value there.
    fn show(&self, labelled: &Labelled, here: Place, path: &mut Vec<Place>) {
        let value = labelled.at(here);
        let Some(last) = labelled.operands.last() else { return };
        let agrees = |place| labelled.at(place) == value;
        match (labelled.formula, value) {
            (Formula::At(_) | Formula::Not(_), _) => self.show(last, here, path),
            (Formula::And(_) | Formula::Or(_), _) => {
                let length = path.len();
                for part in labelled.operands.iter().filter(|part| part.at(here) == value) {
                    if path.len() == length {
                        self.show(part, here, path);
                    }
                }
            }
            (Formula::Next(..), _) => {
                if let Some(next) = self.successors(here).find(|&next| last.at(next) == value) {
                    path.push(next);
                    self.show(last, next, path);
                }
            }
            (Formula::Finally(..) | Formula::Until(..), true) | (Formula::Globally(..), false) => {
                if let Some(goal) = self.walk(here, agrees, |place| last.at(place) == value, path) {
                    self.show(last, goal, path);
                }
            }
            (Formula::Finally(..), false) | (Formula::Globally(..), true) => self.circle(here, agrees, path),
            (Formula::Until(..), false) => {
                let meanwhile = &labelled.operands[0];
                match self.walk(here, agrees, |place| !meanwhile.at(place), path) {
                    Some(broken) => self.show(meanwhile, broken, path),
                    None => self.circle(here, agrees, path),
                }
            }
        }
    }

    /// Extends `path` to the nearest goal without leaving `within`, and gives that goal.
    fn walk(
        &self,
        here: Place,
        within: impl Fn(Place) -> bool,
        is_goal: impl Fn(Place) -> bool,
        path: &mut Vec<Place>,
    ) -> Option<Place> {
        if !is_goal(here) {
            let arrows = self.graph.shortest_path(here, |arrow: Arrow| within(arrow.target()), is_goal, usize::MAX)?;
            path.extend(arrows.iter().map(EdgeRef::target));
        }
        path.last().copied()
    }

    /// Extends `path` without leaving `within`, until it comes back to a place.
    fn circle(&self, mut here: Place, within: impl Fn(Place) -> bool, path: &mut Vec<Place>) {
        let mut seen = HashSet::new();
        while seen.insert(here) {
            let choices = self.successors(here).filter(|&next| within(next));
            let Some(next) = choices.min_by_key(|next| !seen.contains(next)) else { return };
            path.push(next);
            here = next;
        }
    }
}
