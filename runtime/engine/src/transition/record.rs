//! Feeding monitors: first all of an event's elements are computed, and only then is any of them added.

use aura_contract::selector::NodeId;

use super::Transition;
use crate::contract::plan::{Action, Hook};
use crate::error::Stored;
use crate::host::{Export, StagedElement};
use crate::state::calls::{Details, Orders};
use crate::state::key::{Key, POISON};

/// After one monitor has spent all that an event may, each of the others gets this part of it, and so survives.
const SPARE_PART: u64 = 32;

/// What to do when a monitor's elements cannot be computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnTrap {
    /// The event can still be refused.
    GiveUp,
    /// It has happened, so the monitor must deny for as long as the entry would have been in scope.
    Poison,
}

impl Transition<'_> {
    /// Computes the subject's elements, and says whether it got them all.
    pub(super) fn stage(&mut self, hooks: &[Hook], on_trap: OnTrap) -> Stored<bool> {
        for hook in hooks.iter().filter(|hook| hook.action == Action::Record) {
            if !self.is_taken(hook) {
                continue;
            }
            let before = self.host().staged.elements.len();
            self.host().subject.recording = Some(hook.monitor);
            let is_complete = self.worker.run(Export::Record, hook.monitor)?;
            self.host().subject.recording = None;
            if !is_complete {
                if on_trap == OnTrap::GiveUp {
                    return Ok(false);
                }
                let elements = &mut self.host().staged.elements;
                elements.truncate(before);
                elements.push(StagedElement { monitor: hook.monitor, key: Key::from_slice(POISON), value: None });
                self.worker.refuel(SPARE_PART);
            }
        }
        Ok(true)
    }

    /// Applies the latest event's resets, then its staged elements, whose entry started at `started`. Gives the monitor
    /// and number of those that must leave when the call finishes.
    pub(super) fn record(&mut self, hooks: &[Hook], started: Orders) -> Stored<Vec<(u32, u64)>> {
        let monitors = &self.plan.manifest.monitors;
        for hook in hooks.iter().filter(|hook| hook.action != Action::Record) {
            if !self.is_taken(hook) {
                continue;
            }
            let plan = &monitors[hook.monitor as usize];
            let scope = self.host().scopes.of(plan.source.across_sessions)?;
            let order = scope.head.order();
            scope.monitor(hook.monitor, plan, |mut monitor| match hook.action {
                Action::Block => monitor.block(),
                Action::Unblock => monitor.unblock(order),
                Action::Reset | Action::Record => monitor.reset(order),
            })?;
        }

        let host = self.host();
        let mut running = Vec::new();
        let mut elements = host.staged.elements.drain(..).peekable();
        while let Some(index) = elements.peek().map(|element| element.monitor) {
            let plan = &monitors[index as usize];
            let started = if plan.source.across_sessions { started.shared } else { started.session };
            host.scopes.of(plan.source.across_sessions)?.monitor(index, plan, |mut monitor| -> Stored<()> {
                while let Some(element) = elements.next_if(|element| element.monitor == index) {
                    let number = monitor.add(element.key, element.value, started, host.subject.now)?;
                    running.extend(number.map(|number| (index, number)));
                }
                Ok(())
            })?;
        }
        Ok(running)
    }

    /// Enters the subject's success or failure in the history.
    pub(super) fn record_finish(&mut self, node: NodeId, details: &Details, succeeded: bool) -> Stored<()> {
        let plan = self.plan;
        self.advance();
        self.session().head.stir(details.was_probed.then_some(node));
        for (index, number) in &details.elements {
            let Some(monitor) = plan.manifest.monitors.get(*index as usize) else { continue };
            let scope = self.host().scopes.of(monitor.source.across_sessions)?;
            scope.monitor(*index, monitor, |mut monitor| monitor.remove(*number))?;
        }
        let hooks = if succeeded { &plan.of(node).on_success } else { &plan.of(node).on_failure };
        if !hooks.is_empty() {
            // A finish cannot be refused, so it is recorded on fuel of its own.
            self.worker.refuel(1);
            self.stage(hooks, OnTrap::Poison)?;
            self.record(hooks, details.started)?;
        }
        Ok(())
    }

    fn is_taken(&mut self, hook: &Hook) -> bool {
        let plan = self.plan;
        let subject = &self.host().subject;
        hook.which.takes(subject.tool(plan), subject.effects)
    }
}
