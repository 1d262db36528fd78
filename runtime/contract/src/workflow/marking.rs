//! How far one run of a workflow has come.
//!
//! A call does not say which edge it came by. After `a -> c, d` and `b -> c, e`, a call of `c` leaves either `d` or `e`
//! open, and only a later call shows which. So a marking keeps each course that the run can have taken, and a call goes
//! ahead if one of them allows it.

use std::collections::BTreeSet;
use std::iter::once;

use serde::{Deserialize, Serialize};

use super::Machine;
use super::course::{Course, Way};
use crate::selector::NodeId;

/// A call costs this many times its own edges at worst. To forget a course can only deny, never allow.
const MAX_COURSES: usize = 64;

/// The state of a run. The default is a run that has not begun.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marking {
    has_begun: bool,
    first: Course,
    /// Those that parted from the first most recently come first.
    others: Vec<Course>,
    /// The choices whose source's latest outcome belongs to an earlier run, so that a guard would read the wrong state.
    outdated: BTreeSet<u32>,
}

/// How a workflow takes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// By the edge at this position, or by any other that is open and has no guard.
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
        let obstacles = marking.courses().flat_map(|course| course.ways(self, position)).map(Result::err);
        obstacles.min().flatten().or_else(|| {
            self.workflow.edges[position as usize].guard.as_ref()?;
            let choice = self.needs[position as usize].iter().find(|choice| marking.outdated.contains(choice))?;
            Some(Obstacle::NoOffer(self.choices[*choice as usize].source))
        })
    }

    /// Whether a call needs no edge: it retries a failure, or ends a run that has not begun or cannot go on.
    pub fn excuses(&self, marking: &Marking, node: NodeId) -> bool {
        if node != NodeId::END {
            return marking.courses().any(|course| course.may_retry(node));
        }
        marking.first.running().is_none() && (!marking.has_begun || marking.courses().any(|it| it.is_stuck(self)))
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
        match passage {
            Passage::Edge(edge) => self.arrive(marking, node, edge),
            Passage::Excused => {
                let able = Vec::from_iter(marking.courses().filter(|course| course.may_retry(node)).cloned());
                marking.replace(able);
                marking.courses_mut().for_each(|course| course.retry(self, node));
            }
            Passage::Closed => marking.courses_mut().for_each(|course| course.arrive(self, node, None)),
        }
    }

    /// A call of a step finishes that began in this run.
    pub fn finish(&self, marking: &mut Marking, node: NodeId, succeeded: bool) {
        self.choices_of(node, !succeeded).for_each(|choice| _ = marking.outdated.remove(&choice));
        marking.courses_mut().for_each(|course| course.finish(self, node, succeeded));
    }

    /// A call finishes that began in an earlier run. It makes no offer, but it is now the latest call, which guards
    /// read. So their edges close until the step has that outcome again.
    pub fn finish_earlier(&self, marking: &mut Marking, node: NodeId, succeeded: bool) {
        if marking.has_begun {
            marking.outdated.extend(self.choices_of(node, !succeeded));
        }
    }

    fn arrive(&self, marking: &mut Marking, node: NodeId, edge: u32) {
        let ways = marking.courses().flat_map(|course| self.ways(course, node, edge).map(move |way| (course, way)));
        let ways: Vec<_> = ways.collect();
        if marking.others.is_empty() && ways.len() <= 1 {
            let way = ways.first().map(|(_, way)| *way);
            return marking.first.arrive(self, node, way);
        }
        let mut next = Vec::new();
        for (course, way) in ways {
            let mut course = course.clone();
            course.arrive(self, node, Some(way));
            if !next.contains(&course) {
                next.push(course);
            }
            if next.len() == MAX_COURSES {
                break;
            }
        }
        marking.replace(next);
    }

    /// The ways of a call that are worth telling apart. Only `checked` is known to have a guard that holds.
    fn ways(&self, course: &Course, node: NodeId, checked: u32) -> impl Iterator<Item = Way> + use<> {
        let is_passable = |at: &&u32| **at == checked || self.workflow.edges[**at as usize].guard.is_none();
        let edges = self.incoming(node).iter().filter(is_passable);
        let mut ways: Vec<_> = edges.flat_map(|at| course.ways(self, *at)).flatten().collect();
        let shallowest = ways.iter().map(|way| way.depth).min();
        let is_best = |way: &&Way| node == NodeId::END || Some(way.depth) == shallowest && self.costs_nothing(way.edge);
        if let Some(&best) = ways.iter().find(is_best) {
            ways = vec![best];
        }
        ways.into_iter()
    }

    /// Whether taking the edge uses up nothing but offers that lead nowhere else.
    fn costs_nothing(&self, position: u32) -> bool {
        let edge = &self.workflow.edges[position as usize];
        edge.at_most.is_none()
            && !edge.on_failure
            && !edge.from.iter().chain([&edge.to]).any(|node| self.is_fanned_out(*node))
            && self.needs[position as usize].iter().all(|choice| self.choices[*choice as usize].edges.len() == 1)
    }
}

impl Marking {
    /// Whether any call has started in this run.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn courses(&self) -> impl Iterator<Item = &Course> {
        once(&self.first).chain(&self.others)
    }

    fn courses_mut(&mut self) -> impl Iterator<Item = &mut Course> {
        once(&mut self.first).chain(&mut self.others)
    }

    /// Keeps these courses instead, if there are any.
    fn replace(&mut self, courses: Vec<Course>) {
        let mut courses = courses.into_iter();
        if let Some(first) = courses.next() {
            (self.first, self.others) = (first, courses.collect());
        }
    }
}
