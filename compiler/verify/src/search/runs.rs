//! Walks the workflow's own automaton to find runs worth trying. The solver then only has to fill in their values.

use std::collections::VecDeque;

use aura_contract::selector::NodeId;
use aura_contract::workflow::{Marking, Passage};
use indexmap::IndexSet;

use crate::hashing::HashSet;
use crate::model::{Catalog, Tool};
use crate::net::Net;

/// Calls that finish at once, each with whether it succeeds.
pub(super) type Run = Vec<(Tool, bool)>;

/// How many states one walk looks at, and how many calls a run may have.
const STATES: usize = 2000;
const LONGEST: usize = 400;
/// How many of the tools that a claim reads get runs of their own.
const PURSUED: usize = 3;
/// After how many calls of one tool a run is tried.
const LAPS: [usize; 12] = [1, 2, 3, 4, 5, 6, 8, 11, 16, 26, 51, 101];

#[derive(Clone)]
struct Walk<'a> {
    catalog: &'a Catalog<'a>,
    /// By side.
    markings: Vec<Marking>,
    run: Run,
}

/// Runs up to a call of `last`: around each of the `asked` tools, through all of them, and through each many times.
pub(super) fn towards(catalog: &Catalog<'_>, last: Tool, asked: &[Tool]) -> Vec<Run> {
    let side = &catalog.sides[0];
    let asked = asked.iter().copied().filter(|tool| *tool != Tool::END && side.step(*tool).is_some());
    let asked: IndexSet<_> = asked.collect();
    let (start, mut runs) = (Walk::new(catalog), IndexSet::new());
    let finish = |walk: &Walk, avoided: &dyn Fn(Tool) -> bool| {
        walk.until(&|tool, succeeds| !succeeds || !avoided(tool), &|walk| walk.is_open(0, last)).map(|walk| walk.run)
    };
    runs.extend(finish(&start, &|tool| asked.contains(&tool)));
    let pursued = || asked.iter().copied().take(PURSUED);
    runs.extend(pursued().filter_map(|avoided| finish(&start, &|tool| tool == avoided)));
    let through_all = pursued().try_fold(start.clone(), |walk, tool| walk.lap(tool));
    runs.extend(through_all.and_then(|walk| finish(&walk, &|_| false)));
    for tool in pursued() {
        let laps: Vec<_> =
            std::iter::successors(start.lap(tool), |walk| walk.lap(tool)).take(LAPS[LAPS.len() - 1]).collect();
        let tried = laps.iter().zip(1..).filter(|(_, count)| LAPS.contains(count) || count + 2 > laps.len());
        runs.extend(tried.filter_map(|(walk, _)| finish(walk, &|_| false)));
    }
    let mut runs: Vec<_> = runs.into_iter().filter(|run| !run.is_empty()).collect();
    runs.sort_by_key(Vec::len);
    runs
}

/// A shortest run of both versions after which only the lenient one's workflow takes a call of `last`.
pub(super) fn parting(catalog: &Catalog<'_>, lenient: usize, last: Tool) -> Option<Run> {
    let parts = |walk: &Walk| walk.is_open(lenient, last) && !walk.is_open(1 - lenient, last);
    Walk::new(catalog).until(&|_, _| true, &parts).map(|walk| walk.run)
}

impl<'a> Walk<'a> {
    fn new(catalog: &'a Catalog<'a>) -> Self {
        Self { catalog, markings: vec![Marking::default(); catalog.sides.len()], run: Vec::new() }
    }

    /// How that side takes a call of a step, if guards allow.
    fn passage(&self, side: usize, (net, node): (&Net, NodeId)) -> Option<Passage> {
        let (machine, marking) = (&net.machine, &self.markings[side]);
        let edge = || machine.incoming(node).iter().find(|edge| machine.obstacle(marking, **edge).is_none());
        if machine.excuses(marking, node) { Some(Passage::Excused) } else { edge().copied().map(Passage::Edge) }
    }

    fn is_open(&self, side: usize, tool: Tool) -> bool {
        self.catalog.sides[side].step(tool).is_none_or(|step| self.passage(side, step).is_some())
    }

    fn then(&self, tool: Tool, succeeds: bool) -> Option<Self> {
        let mut next = self.clone();
        for (position, side) in self.catalog.sides.iter().enumerate() {
            side.route(tool)?;
            let Some((net, node)) = side.step(tool) else { continue };
            let (passage, marking) = (self.passage(position, (net, node))?, &mut next.markings[position]);
            if node == NodeId::END {
                *marking = Marking::default();
            } else {
                net.machine.start(marking, node, passage);
                net.machine.finish(marking, node, succeeds);
            }
        }
        next.run.push((tool, succeeds));
        Some(next).filter(|next| next.run.len() <= LONGEST)
    }

    /// The nearest state that is a goal, by calls and outcomes that are allowed.
    fn until(&self, allows: &dyn Fn(Tool, bool) -> bool, is_goal: &dyn Fn(&Self) -> bool) -> Option<Self> {
        let (mut waiting, mut seen) = (VecDeque::from([self.clone()]), HashSet::default());
        while let Some(walk) = waiting.pop_front() {
            if is_goal(&walk) {
                return Some(walk);
            }
            for (tool, succeeds) in walk.moves().into_iter().filter(|(tool, succeeds)| allows(*tool, *succeeds)) {
                let next = walk.then(tool, succeeds).filter(|_| seen.len() < STATES);
                waiting.extend(next.filter(|next| seen.insert(format!("{:?}", next.markings))));
            }
        }
        None
    }

    /// The calls that some side would take. One fails only where that can lead anywhere.
    fn moves(&self) -> IndexSet<(Tool, bool)> {
        let mut moves = IndexSet::new();
        for (side, marking) in self.catalog.sides.iter().zip(&self.markings) {
            let Some(net) = &side.net else { continue };
            for node in net.machine.open_steps(marking) {
                let may_fail = net.recovers(node) || net.retries(node) > 0;
                let outcomes = [true].into_iter().chain(may_fail.then_some(false));
                moves.extend(outcomes.filter_map(|succeeds| Some((*side.tools(node).first()?, succeeds))));
            }
        }
        moves
    }

    /// On to one more call of the tool, in this run if that can be. It fails if it can then be retried.
    fn lap(&self, tool: Tool) -> Option<Self> {
        let is_there = |walk: &Self| walk.is_open(0, tool);
        let there =
            self.until(&|tool, _| tool != Tool::END, &is_there).or_else(|| self.until(&|_, _| true, &is_there))?;
        let (net, node) = self.catalog.sides[0].step(tool)?;
        there
            .then(tool, false)
            .filter(|walk| net.machine.excuses(&walk.markings[0], node))
            .or_else(|| there.then(tool, true))
    }
}
