//! One account of a run: the offers that are left, if each call came by a certain edge.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Machine, Obstacle};
use crate::selector::NodeId;

/// A call's *depth* is the length of the chain of calls that led to it. It is always 0 if the workflow has no limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Course {
    /// The choices out of `start` that have been made.
    entered: BTreeSet<u32>,
    /// By choice, oldest first.
    offers: BTreeMap<u32, VecDeque<Offers>>,
    /// The choices whose latest offer a guarded edge has taken. A guard reads the call behind that offer, and says
    /// nothing of those behind older ones.
    answered: BTreeSet<u32>,
    /// How often each bounded edge has been taken.
    uses: BTreeMap<u32, u32>,
    /// The edges that are fanning out, with the depth of their calls.
    spreading: BTreeMap<u32, u32>,
    active: BTreeMap<NodeId, Activity>,
}

/// Offers that are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Offers {
    depth: u32,
    count: u32,
    /// Their fan-out is over, and its step has been started afresh.
    is_past: bool,
}

/// A step that has a call running, or a failure that nothing has followed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Activity {
    running: u32,
    failed: u32,
    retries: u32,
    depth: u32,
}

/// A way in which a call can come by an edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Way {
    pub edge: u32,
    pub depth: u32,
    /// If not, the call is one more of a fan-out that is under way.
    pub takes_offers: bool,
}

impl Course {
    /// The two ways by the edge, each with what closes it: within its fan-out, and by its offers.
    pub fn ways(&self, machine: &Machine, position: u32) -> [Result<Way, Obstacle>; 2] {
        let Some(edge) = machine.workflow.edges.get(position as usize) else {
            return [Err(Obstacle::NoOffer(None)); 2];
        };
        let way = |depth: u32, takes_offers| {
            let obstacle = if edge.at_most.is_some_and(|bound| self.uses(position) >= bound) {
                Some(Obstacle::Bound)
            } else if edge.to == NodeId::END {
                self.running().map(Obstacle::Running)
            } else {
                machine.workflow.max_steps.filter(|limit| depth > *limit).map(|_| Obstacle::Limit)
            };
            obstacle.map_or(Ok(Way { edge: position, depth, takes_offers }), Err)
        };
        let offered = self.offered(machine, position).and_then(|depth| way(depth, true));
        let spread = self.spreading.get(&position).map(|depth| way(*depth, false));
        [spread.unwrap_or(Err(offered.err().unwrap_or(Obstacle::NoOffer(None)))), offered]
    }

    /// The depth of a call that takes the offers behind the edge.
    fn offered(&self, machine: &Machine, edge: u32) -> Result<u32, Obstacle> {
        let (mut deepest, is_guarded) = (0, machine.workflow.edges[edge as usize].guard.is_some());
        for choice in &machine.needs[edge as usize] {
            let source = machine.choices[*choice as usize].source;
            let running = source.filter(|source| self.is_running(*source));
            let depth = match source {
                None => (!self.entered.contains(choice)).then_some(0),
                Some(_) if is_guarded && self.answered.contains(choice) => None,
                Some(source) => {
                    // What follows a fan-out waits for all of it.
                    let waits = running.is_some() && machine.is_fanned_out(source);
                    self.oldest(*choice).filter(|offers| offers.is_past || !waits).map(|offers| offers.depth)
                }
            };
            deepest = deepest.max(depth.ok_or(running.map_or(Obstacle::NoOffer(source), Obstacle::Running))?);
        }
        Ok(if machine.workflow.max_steps.is_some() { deepest.saturating_add(1) } else { 0 })
    }

    pub fn may_retry(&self, node: NodeId) -> bool {
        self.active.get(&node).is_some_and(|step| step.failed > 0 && step.retries > 0)
    }

    /// Whether a step has failed that has no edge for that.
    pub fn is_stuck(&self, machine: &Machine) -> bool {
        self.active.iter().any(|(node, step)| step.failed > 0 && machine.choices_of(*node, true).count() == 0)
    }

    pub fn running(&self) -> Option<NodeId> {
        self.active.iter().find(|(_, step)| step.running > 0).map(|(node, _)| *node)
    }

    pub fn uses(&self, edge: u32) -> u32 {
        self.uses.get(&edge).copied().unwrap_or_default()
    }

    /// A call arrives, by that way or, if it is only audited, by none.
    pub fn arrive(&mut self, machine: &Machine, node: NodeId, way: Option<Way>) {
        way.into_iter().for_each(|way| self.take(machine, way));
        let step = self.active.entry(node).or_default();
        step.running = step.running.saturating_add(1);
        step.depth = step.depth.max(way.map_or(0, |way| way.depth));
        step.retries = step.retries.saturating_add(machine.steps.get(&node).map_or(0, |links| links.retries));
    }

    /// A failed call is made again, so its failure leads nowhere.
    pub fn retry(&mut self, machine: &Machine, node: NodeId) {
        machine.choices_of(node, true).for_each(|choice| self.withdraw(choice));
        let step = self.active.entry(node).or_default();
        step.running = step.running.saturating_add(1);
        (step.failed, step.retries) = (step.failed.saturating_sub(1), step.retries.saturating_sub(1));
    }

    fn take(&mut self, machine: &Machine, way: Way) {
        let edge = &machine.workflow.edges[way.edge as usize];
        if edge.at_most.is_some() {
            self.uses.insert(way.edge, self.uses(way.edge).saturating_add(1));
        }
        if !way.takes_offers {
            return;
        }
        for &choice in &machine.needs[way.edge as usize] {
            let Some(source) = machine.choices[choice as usize].source else {
                self.entered.insert(choice);
                continue;
            };
            if machine.is_fanned_out(source) && self.oldest(choice).is_some_and(|offers| !offers.is_past) {
                self.stop_spreading(machine, source);
            }
            self.withdraw(choice);
            if edge.guard.is_some() && self.offers.contains_key(&choice) {
                self.answered.insert(choice);
            }
            if edge.on_failure {
                self.change(source, |step| step.failed = step.failed.saturating_sub(1));
            }
        }
        if machine.is_fanned_out(edge.to) && !self.is_running(edge.to) {
            self.begin_afresh(machine, edge.to);
        }
        if edge.fans_out {
            self.spreading.insert(way.edge, way.depth);
        }
    }

    fn stop_spreading(&mut self, machine: &Machine, node: NodeId) {
        machine.incoming(node).iter().for_each(|edge| _ = self.spreading.remove(edge));
    }

    /// Ends the step's fan-out, so that what follows it does not wait for the next.
    fn begin_afresh(&mut self, machine: &Machine, node: NodeId) {
        self.stop_spreading(machine, node);
        for choice in machine.choices_of(node, false) {
            for offers in self.offers.remove(&choice).into_iter().flatten() {
                self.offer(choice, Offers { is_past: true, ..offers });
            }
        }
    }

    /// A call of this run finishes.
    pub fn finish(&mut self, machine: &Machine, node: NodeId, succeeded: bool) {
        let Some(depth) = self.active.get(&node).filter(|step| step.running > 0).map(|step| step.depth) else {
            return;
        };
        self.change(node, |step| {
            (step.running, step.failed) = (step.running - 1, step.failed.saturating_add((!succeeded).into()));
        });
        for choice in machine.choices_of(node, !succeeded) {
            self.answered.remove(&choice);
            // The calls of a fan-out lead on together, unless each can choose a way of its own.
            let is_shared =
                succeeded && machine.is_fanned_out(node) && machine.choices[choice as usize].edges.len() == 1;
            match self.offers.get_mut(&choice).and_then(VecDeque::back_mut) {
                Some(last) if is_shared && !last.is_past => last.depth = depth.max(last.depth),
                _ => self.offer(choice, Offers { depth, count: 1, is_past: false }),
            }
        }
    }

    fn is_running(&self, node: NodeId) -> bool {
        self.active.get(&node).is_some_and(|step| step.running > 0)
    }

    fn oldest(&self, choice: u32) -> Option<&Offers> {
        self.offers.get(&choice)?.front()
    }

    fn offer(&mut self, choice: u32, new: Offers) {
        let offers = self.offers.entry(choice).or_default();
        match offers.back_mut() {
            Some(last) if (last.depth, last.is_past) == (new.depth, new.is_past) => {
                last.count = last.count.saturating_add(new.count);
            }
            _ => offers.push_back(new),
        }
    }

    /// Removes the choice's oldest offer.
    fn withdraw(&mut self, choice: u32) {
        let Some(offers) = self.offers.get_mut(&choice) else { return };
        match offers.front_mut() {
            Some(Offers { count: count @ 2.., .. }) => *count -= 1,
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
