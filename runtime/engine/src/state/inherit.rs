//! Copying a scope from one layout to another.

use std::ops::ControlFlow;

use aura_contract::Text;
use aura_contract::manifest::NodeKind;
use aura_contract::selector::NameSet;

use super::calls::{Call, Details, Orders};
use super::rows::{Backing, Row, Space};
use super::table::Table;
use super::{Facts, Head, Scope};
use crate::contract::bequest::{Bequest, node_of, rename};
use crate::contract::plan::{Action, decode_context};
use crate::error::Stored;

impl Scope {
    /// Fills this empty scope with what the bequest carries over from `old`. A session is given the new shared scope,
    /// which its running calls bear on; the shared scope itself, which comes first, is given none.
    pub fn inherit(&mut self, old: &Scope, bequest: &Bequest<'_>, shared: Option<&mut Scope>) -> Stored<()> {
        let (before, after) = (&bequest.old.manifest, &bequest.new.manifest);
        let Head { order, clock, events, opened, end_denied, messages, .. } = old.head;
        self.head = Head { order, clock, events, opened, end_denied, messages, ..Head::default() };
        for ((index, plan), source) in (0..).zip(&after.monitors).zip(&bequest.monitors) {
            match source {
                _ if plan.source.across_sessions != shared.is_none() => {}
                Some(source) => self.copy_monitor(index, plan, old, *source)?,
                // The latest event of its `since` is not known, so no call that started earlier can be counted.
                None if bequest.may_be_reset[index as usize] => {
                    self.monitor(index, plan, |mut monitor| monitor.reset(order))?
                }
                None => {}
            }
        }
        let (from, to) = (old.rows.as_deref(), self.rows.as_deref());
        copy(&old.spent, &mut self.spent, Space::Spent, (from, to), u64::clone)?;
        let Some(shared) = shared else { return Ok(()) };

        copy(&old.origins, &mut self.origins, Space::Origins, (from, to), |set| {
            rename(NameSet(*set), &before.origins, &after.origins).0
        })?;
        copy(&old.written, &mut self.written, Space::Written, (from, to), Clone::clone)?;
        copy(&old.words, &mut self.words, Space::Words, (from, to), Clone::clone)?;
        copy(&old.postings, &mut self.postings, Space::Postings, (from, to), u64::clone)?;
        old.messages.copy(Space::Messages.at(from), &mut self.messages, Space::Messages.at(to))?;
        self.head.labels = rename(old.head.labels, &before.labels, &after.labels);
        let gained = |label| {
            before.labels.iter().zip(&old.head.gained).find(|(name, _)| *name == label).map_or(0, |(_, order)| *order)
        };
        self.head.gained = after.labels.iter().map(gained).collect();
        if let Some(facts) = old.facts()? {
            let (context, fits) = decode_context(&after.context, &facts.json);
            self.open(Facts { context, ..facts }, fits)?;
        }
        self.inherit_flows(old, bequest)?;
        self.head.run_began = if bequest.keeps_workflow { old.head.run_began } else { order };
        if bequest.keeps_workflow {
            let marking = old.marking()?.into_owned();
            self.change_marking(|heir| *heir = marking)?;
        }
        for (id, call) in old.all_cancelled()? {
            self.add_cancelled(&id, convert(call, bequest), bequest.new)?;
        }
        if let Some(labels) = old.forgotten_taints() {
            self.forget_cancelled(rename(labels, &before.labels, &after.labels));
        }
        old.all_running()?
            .into_iter()
            .try_for_each(|(id, call)| self.inherit_running(&id, convert(call, bequest), bequest, shared))
    }

    fn inherit_running(&mut self, id: &str, call: Call, bequest: &Bequest<'_>, shared: &mut Scope) -> Stored<()> {
        let plan = bequest.new;
        if let Some(node) = call.node {
            if !plan.of(node).flows.is_empty() {
                self.enter_flows(node, std::iter::empty())?;
            }
            let effects = call.details.as_ref().map(|details| details.effects).unwrap_or_default();
            let hooks = plan.of(node).on_start.iter().filter(|hook| bequest.monitors[hook.monitor as usize].is_none());
            for hook in hooks.filter(|hook| hook.action == Action::Block && hook.which.takes(call.tool(plan), effects))
            {
                let monitor = &plan.manifest.monitors[hook.monitor as usize];
                let scope = if monitor.source.across_sessions { &mut *shared } else { &mut *self };
                scope.monitor(hook.monitor, monitor, |mut monitor| monitor.block())?;
            }
        }
        self.add_running(id, call)
    }
}

type Backings<'a> = (Backing<'a>, Backing<'a>);

fn copy<V: Row>(
    old: &Table<V>,
    new: &mut Table<V>,
    space: Space,
    (from, to): Backings<'_>,
    convert: impl Fn(&V) -> V,
) -> Stored<()> {
    old.scan(space.at(from), |key, value| new.insert(space.at(to), key, convert(value)).map(ControlFlow::Continue))
}

/// The call as the new version would have kept it.
fn convert(call: Call, bequest: &Bequest<'_>) -> Call {
    let (old, new) = (bequest.old, bequest.new);
    let tool = Text::new(call.tool(old));
    let node = node_of(new, &tool);
    let details = call.details.map(|details| *details).unwrap_or_default();
    let mut arguments = Vec::new();
    if let Some(node) = node.filter(|node| new.of(*node).keeps_arguments) {
        // Arguments that no longer fit are read as far as they can be.
        let _ = new.decode_arguments(node, &tool, details.json.as_deref().unwrap_or_default(), true, &mut arguments);
    }
    let heirs = |(old, number): (u32, u64)| {
        (0..).zip(&bequest.monitors).filter(move |(_, source)| **source == Some(old)).map(move |(new, _)| (new, number))
    };
    let effects = rename(details.effects, &old.manifest.effects, &new.manifest.effects);
    let details = Details {
        tool: node.is_none_or(|node| new.node(node).kind == NodeKind::Other).then_some(tool),
        effects: effects.union(node.map(|node| new.node(node).effects).unwrap_or_default()),
        arguments,
        // A call that shared nothing under the old version has no order there, and precedes whatever comes next.
        started: Orders { shared: details.started.shared.max(1), ..details.started },
        elements: details.elements.iter().copied().flat_map(heirs).collect(),
        ..details
    };
    Call { at: call.at, node, details: Some(Box::new(details)) }
}
