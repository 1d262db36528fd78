//! How far one run of a workflow has come.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::Machine;
use crate::selector::NodeId;

/// The state of a run. The default is a run that has not begun.
///
/// A call's *depth* is the length of the chain of calls that led to it. It is always 0 if the workflow has no limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marking {
    has_begun: bool,
    /// The choices out of `start` that have been made.
    entered: BTreeSet<u32>,
    /// By choice, oldest first: a depth, and how many offers have it.
    offers: BTreeMap<u32, VecDeque<(u32, u32)>>,
    /// How often each bounded edge has been taken.
    uses: BTreeMap<u32, u32>,
    /// The edges that are fanning out, with the depth of their calls.
    spreading: BTreeMap<u32, u32>,
    active: BTreeMap<NodeId, Activity>,
}

/// A step that has a call running, or a failure that nothing has followed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Activity {
    running: u32,
    failed: u32,
    retries: u32,
    depth: u32,
}

/// How a workflow takes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// By the edge at this position.
    Edge(u32),
    /// By none: it is a retry, or an `end` that needs no edge.
    Excused,
    /// It does not. Only an audited call starts all the same.
    Closed,
}

/// Why an edge cannot be taken, whatever its guard says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// It has been taken as often as it may be.
    Bound,
    /// The run has had as many steps as it may.
    Limit,
    /// A call of this step has to finish first.
    Running(NodeId),
    /// This source has made no offer, or it has been taken. `None` is `start`.
    NoOffer(Option<NodeId>),
}

impl Machine {
    /// What keeps a call from taking the edge at that position, if anything does.
    pub fn obstacle(&self, marking: &Marking, position: u32) -> Option<Obstacle> {
        let Some(edge) = self.workflow.edges.get(position as usize) else { return Some(Obstacle::NoOffer(None)) };
        let depth = match (self.offered(marking, position), marking.spreading.get(&position)) {
            (Ok(depth), _) | (Err(_), Some(&depth)) => depth,
            (Err(obstacle), None) => return Some(obstacle),
        };
        if edge.at_most.is_some_and(|bound| marking.uses(position) >= bound) {
            Some(Obstacle::Bound)
        } else if edge.to == NodeId::END {
            marking.running().map(Obstacle::Running)
        } else {
            self.workflow.max_steps.filter(|limit| depth > *limit).map(|_| Obstacle::Limit)
        }
    }

    /// The depth of a call that takes the offers behind the edge.
    fn offered(&self, marking: &Marking, edge: u32) -> Result<u32, Obstacle> {
        let mut deepest = 0;
        for choice in &self.needs[edge as usize] {
            let source = self.choices[*choice as usize].source;
            let running = source.filter(|source| marking.active.get(source).is_some_and(|step| step.running > 0));
            let depth = match source {
                None => (!marking.entered.contains(choice)).then_some(0),
                // What follows a fan-out waits for all of it.
                Some(source) if running.is_some() && self.is_fanned_out(source) => None,
                Some(_) => marking.offers.get(choice).and_then(VecDeque::front).map(|(depth, _)| *depth),
            };
            deepest = deepest.max(depth.ok_or(running.map_or(Obstacle::NoOffer(source), Obstacle::Running))?);
        }
        Ok(if self.workflow.max_steps.is_some() { deepest.saturating_add(1) } else { 0 })
    }

    /// Whether a call needs no edge: it retries a failure, or ends a run that has not begun or cannot go on.
    pub fn excuses(&self, marking: &Marking, node: NodeId) -> bool {
        if node != NodeId::END {
            return marking.active.get(&node).is_some_and(|step| step.failed > 0 && step.retries > 0);
        }
        let is_stuck =
            |(node, step): (&NodeId, &Activity)| step.failed > 0 && self.choices_of(*node, true).count() == 0;
        marking.running().is_none() && (!marking.has_begun || marking.active.iter().any(is_stuck))
    }

    /// The nodes whose calls it would take now, guards aside.
    pub fn open_steps(&self, marking: &Marking) -> Vec<NodeId> {
        let is_open = |node: &NodeId| {
            self.excuses(marking, *node) || self.incoming(*node).iter().any(|at| self.obstacle(marking, *at).is_none())
        };
        self.steps.keys().copied().filter(is_open).collect()
    }

    /// A call of a step starts.
    pub fn start(&self, marking: &mut Marking, node: NodeId, passage: Passage) {
        marking.has_begun = true;
        let depth = match passage {
            Passage::Edge(edge) => self.take(marking, edge),
            Passage::Excused => {
                self.choices_of(node, true).for_each(|choice| marking.withdraw(choice));
                0
            }
            Passage::Closed => 0,
        };
        let step = marking.active.entry(node).or_default();
        (step.running, step.depth) = (step.running.saturating_add(1), step.depth.max(depth));
        if passage == Passage::Excused {
            (step.failed, step.retries) = (step.failed.saturating_sub(1), step.retries.saturating_sub(1));
        } else {
            step.retries = step.retries.saturating_add(self.steps.get(&node).map_or(0, |links| links.retries));
        }
    }

    /// Uses the edge, and gives the call's depth.
    fn take(&self, marking: &mut Marking, position: u32) -> u32 {
        let Some(edge) = self.workflow.edges.get(position as usize) else { return 0 };
        if edge.at_most.is_some() {
            marking.uses.insert(position, marking.uses(position).saturating_add(1));
        }
        let Ok(depth) = self.offered(marking, position) else {
            return marking.spreading.get(&position).copied().unwrap_or_default();
        };
        for &choice in &self.needs[position as usize] {
            let Some(source) = self.choices[choice as usize].source else {
                marking.entered.insert(choice);
                continue;
            };
            marking.withdraw(choice);
            if self.is_fanned_out(source) {
                self.incoming(source).iter().for_each(|edge| _ = marking.spreading.remove(edge));
            }
            if edge.on_failure {
                marking.change(source, |step| step.failed = step.failed.saturating_sub(1));
            }
        }
        if edge.fans_out {
            marking.spreading.insert(position, depth);
        }
        depth
    }

    /// A call of a step finishes. One that began in an earlier run changes nothing.
    pub fn finish(&self, marking: &mut Marking, node: NodeId, succeeded: bool) {
        let Some(depth) = marking.active.get(&node).filter(|step| step.running > 0).map(|step| step.depth) else {
            return;
        };
        marking.change(node, |step| {
            (step.running, step.failed) = (step.running - 1, step.failed.saturating_add((!succeeded).into()));
        });
        for choice in self.choices_of(node, !succeeded) {
            // The calls of a fan-out lead on together, unless each can choose a way of its own.
            let is_shared = succeeded && self.is_fanned_out(node) && self.choices[choice as usize].edges.len() == 1;
            let offers = marking.offers.entry(choice).or_default();
            match offers.back_mut() {
                Some((last, _)) if is_shared => *last = depth.max(*last),
                Some((last, count)) if *last == depth => *count = count.saturating_add(1),
                _ => offers.push_back((depth, 1)),
            }
        }
    }
}

impl Marking {
    /// Whether any call has started in this run.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// How often the edge at that position has been taken, if it has a bound.
    pub fn uses(&self, edge: u32) -> u32 {
        self.uses.get(&edge).copied().unwrap_or_default()
    }

    fn running(&self) -> Option<NodeId> {
        self.active.iter().find(|(_, step)| step.running > 0).map(|(node, _)| *node)
    }

    /// Removes the choice's oldest offer.
    fn withdraw(&mut self, choice: u32) {
        let Some(offers) = self.offers.get_mut(&choice) else { return };
        match offers.front_mut() {
            Some((_, count @ 2..)) => *count -= 1,
            _ => _ = offers.pop_front(),
        }
        if offers.is_empty() {
            self.offers.remove(&choice);
        }
    }

    fn change(&mut self, node: NodeId, change: impl FnOnce(&mut Activity)) {
        let Some(step) = self.active.get_mut(&node) else { return };
        change(step);
        if step.running == 0 && step.failed == 0 {
            self.active.remove(&node);
        }
    }
}
