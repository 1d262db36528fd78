//! How far a session's run of the workflow has come.

use std::borrow::Cow;

use aura_contract::workflow::Marking;

use super::Scope;
use super::rows::{Space, Sparse};
use crate::error::Stored;

impl Sparse for Marking {
    fn is_vacant(&self) -> bool {
        !self.has_begun()
    }
}

impl Scope {
    pub fn marking(&self) -> Stored<Cow<'_, Marking>> {
        Ok(self.marking.get(Space::Workflow.at(self.rows.as_deref()), &[])?.unwrap_or_default())
    }

    pub fn change_marking(&mut self, change: impl FnOnce(&mut Marking)) -> Stored<()> {
        self.marking.update(Space::Workflow.at(self.rows.as_deref()), &[], |marking| {
            change(marking);
            Ok(())
        })
    }

    /// A new run begins. Calls of the old one that are still running have no part in it.
    pub fn restart_workflow(&mut self) -> Stored<()> {
        self.head.run_began = self.head.order;
        self.marking.clear(Space::Workflow.at(self.rows.as_deref()))
    }
}
