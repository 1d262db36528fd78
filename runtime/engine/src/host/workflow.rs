//! The imports that ask where the workflow stands, and stage the edge that a call takes.

use aura_contract::abi::NONE;
use aura_contract::workflow::{Machine, Passage};

use super::Host;
use super::heap::position;
use crate::budget::{self, Stop};

impl Host {
    fn machine(&self) -> Result<&Machine, Stop> {
        self.plan.workflow.as_ref().ok_or(Stop::Limit)
    }

    pub(super) fn step_is_open(&mut self, edge: i32) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        Ok(self.machine()?.obstacle(&*self.scopes.session.marking()?, edge.cast_unsigned()).is_none().into())
    }

    pub(super) fn step_is_excused(&mut self) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        let node = self.subject.node.ok_or(Stop::Limit)?;
        Ok(self.machine()?.excuses(&*self.scopes.session.marking()?, node).into())
    }

    pub(super) fn step_take(&mut self, edge: i32) -> Result<(), Stop> {
        self.staged.step = Some(match edge {
            NONE => Passage::Excused,
            edge => Passage::Edge(position(&self.machine()?.workflow().edges, edge)? as u32),
        });
        Ok(())
    }
}
