//! Which of one version's state another can take over when the events behind it are gone.
//!
//! Only tools that were called among those events matter: a rule about any other tool would have found nothing there.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::manifest::Edge;
use aura_contract::monitor::{CallState, Events, Monitor, Source};
use aura_contract::selector::{NameSet, NodeId, Which, glob_matches};
use aura_contract::{Decimal, EventKind, Text};
use serde::{Deserialize, Serialize};

use super::layout;
use super::plan::Plan;
use crate::ledger::{Entry, Fate, Input};

const END: &str = "end";

/// What is known of a policy's pruned entries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pruned {
    pub entries: u64,
    /// The latest of their times.
    pub until: Decimal,
    /// The tools that started, `end` among them.
    tools: BTreeSet<Text>,
    /// Whether the user said anything.
    said: bool,
    /// The tool of each call that they leave running, by session and id.
    running: BTreeMap<Text, BTreeMap<Text, Text>>,
}

impl Pruned {
    pub fn add(&mut self, entry: &Entry<'_>) {
        self.until = if self.entries == 0 { entry.at } else { self.until.max(entry.at) };
        self.entries += 1;
        match (&entry.input, entry.outcome.fate) {
            (Input::Event(EventKind::User { .. }), _) => self.said = true,
            (Input::Event(EventKind::Call { id, tool, .. }), Fate::Started) => {
                self.tools.insert(Text::new(tool));
                self.running.entry(Text::new(&entry.session)).or_default().insert(Text::new(id), Text::new(tool));
            }
            (Input::Event(EventKind::Result { id, .. } | EventKind::Cancel { id }), _) => {
                let Some(calls) = self.running.get_mut(&*entry.session) else { return };
                calls.remove(&**id);
                if calls.is_empty() {
                    self.running.remove(&*entry.session);
                }
            }
            (Input::Reset, _) => _ = self.running.remove(&*entry.session),
            (Input::Event(EventKind::End), Fate::Started) => _ = self.tools.insert(Text::new_static(END)),
            _ => {}
        }
    }

    /// Whether a call that started among them can still join the source, by finishing.
    fn may_finish_into(&self, source: &Source<Selection<'_>>) -> bool {
        let Events::Calls(CallState::Succeeded | CallState::Failed, selection) = &source.events else { return false };
        self.running.values().flat_map(BTreeMap::values).any(|tool| selection.contains_key(tool.as_str()))
    }
}

/// How the state of the `old` version maps to that of the `new`.
pub(crate) struct Bequest<'a> {
    pub old: &'a Plan,
    pub new: &'a Plan,
    /// For each new monitor, the old one that holds the same elements.
    pub monitors: Vec<Option<u32>>,
    /// For each new monitor, whether an event of its `since` may be among the pruned entries.
    pub may_be_reset: Vec<bool>,
    /// For each new flow, the old one that stands in the same place.
    pub flows: Vec<Option<FlowBequest>>,
    /// Whether both have the same workflow, so that a run goes on where it is.
    pub keeps_workflow: bool,
    /// In words, whatever the new version would need the pruned entries for.
    pub gaps: Vec<String>,
}

pub(crate) struct FlowBequest {
    pub flow: u32,
    /// The new and the old position of each bounded edge that both have, sorted.
    pub edges: Vec<(u32, u32)>,
}

/// Which calls of the pruned tools a selector takes: all, or those with one of some effects.
type Selection<'a> = BTreeMap<&'a str, Option<BTreeSet<&'a Text>>>;

/// The node that takes a tool that has been called.
pub(crate) fn node_of(plan: &Plan, tool: &str) -> Option<NodeId> {
    if tool == END { Some(NodeId::END) } else { plan.route(tool) }
}

/// A set of the old names, as a set of the new.
pub(crate) fn rename(set: NameSet, old: &[Text], new: &[Text]) -> NameSet {
    let positions = set.iter().filter_map(|index| new.iter().position(|name| old.get(index) == Some(name)));
    positions.map(NameSet::of).fold(NameSet::default(), NameSet::union)
}

impl<'a> Bequest<'a> {
    pub fn new(old: &'a Plan, new: &'a Plan, pruned: &Pruned, now: Decimal) -> Self {
        let mut bequest = Self {
            old,
            new,
            monitors: Vec::new(),
            may_be_reset: Vec::new(),
            flows: Vec::new(),
            keeps_workflow: false,
            gaps: Vec::new(),
        };
        bequest.match_monitors(pruned, now);
        bequest.match_flows(pruned);
        bequest.match_workflow(pruned);
        bequest.check_clauses(pruned);
        bequest
    }

    fn match_monitors(&mut self, pruned: &Pruned, now: Decimal) {
        for (index, monitor) in (0..).zip(&self.new.manifest.monitors) {
            let source = source(self.new, monitor, pruned);
            let is_same =
                |other: &Monitor| other.digest == monitor.digest && self::source(self.old, other, pruned) == source;
            let old = (0..).zip(&self.old.manifest.monitors).find(|(_, other)| is_same(other)).map(|(old, _)| old);
            self.monitors.push(old);
            self.may_be_reset.push(source.since.is_some());
            let saw_nothing = match &source.events {
                Events::Said => !pruned.said,
                Events::Calls(_, selection) => selection.is_empty(),
            };
            let is_covered =
                source.within.is_some_and(|window| now.units().saturating_sub(pruned.until.units()) > window.units());
            // Whether such a call counts depends on the order of its start and of an event that is gone.
            let is_undecidable = source.since.is_some() && pruned.may_finish_into(&source);
            if old.is_none() && (is_undecidable || !(saw_nothing || is_covered)) {
                self.gaps.push(describe(self.new, index, monitor));
            }
        }
    }

    /// A flow stands at the latest call that it governs, so two that govern the same calls stand in the same place.
    fn match_flows(&mut self, pruned: &Pruned) {
        let governed = |plan: &Plan, flow: u32| -> BTreeSet<&str> {
            let tools = pruned.tools.iter().map(Text::as_str).chain([END]);
            tools.filter(|tool| node_of(plan, tool).is_some_and(|node| plan.of(node).flows.contains(&flow))).collect()
        };
        for (index, flow) in (0..).zip(&self.new.manifest.flows) {
            let tools = governed(self.new, index);
            let was_called = |node: NodeId| node != NodeId::END && tools.contains(self.new.node(node).name.as_str());
            let may_be_used =
                |edge: &Edge| edge.at_most.is_some() && was_called(edge.to) && edge.from.is_none_or(was_called);
            let wanted = flow.edges.iter().filter(|edge| may_be_used(edge)).count();
            let candidates = (0..).zip(&self.old.manifest.flows).filter(|(old, _)| governed(self.old, *old) == tools);
            let bequests = candidates.map(|(old, other)| {
                let mut unmatched: Vec<_> =
                    (0..).zip(&other.edges).filter(|(_, edge)| edge.at_most.is_some()).collect();
                let edges = (0..).zip(&flow.edges).filter(|(_, edge)| may_be_used(edge)).filter_map(|(new, edge)| {
                    let found =
                        unmatched.iter().position(|(_, other)| ends(self.old, other) == ends(self.new, edge))?;
                    Some((new, unmatched.remove(found).0))
                });
                FlowBequest { flow: old, edges: edges.collect() }
            });
            let bequest = bequests.max_by_key(|bequest| bequest.edges.len());
            let has_moved = tools.iter().any(|tool| *tool != END);
            if has_moved && bequest.as_ref().is_none_or(|bequest| bequest.edges.len() < wanted) {
                self.gaps.push(flow.name.as_ref().map_or("the flow".to_owned(), |name| format!("the flow `{name}`")));
            }
            self.flows.push(bequest);
        }
    }

    fn match_workflow(&mut self, pruned: &Pruned) {
        let (old, new) = (self.old, self.new);
        let Some(workflow) = layout::workflow(&new.manifest) else { return };
        self.keeps_workflow = layout::workflow(&old.manifest).as_ref() == Some(&workflow)
            && workflow.steps.iter().all(|(node, _)| old.node(*node).name == new.node(*node).name);
        let is_step = |tool: &Text| new.route(tool).is_some_and(|node| new.of(node).is_step);
        if !self.keeps_workflow && pruned.tools.iter().any(is_step) {
            self.gaps.push("the workflow".to_owned());
        }
    }

    fn check_clauses(&mut self, pruned: &Pruned) {
        let (old, new) = (&self.old.manifest, &self.new.manifest);
        for tool in &pruned.tools {
            let Some(node) = node_of(self.new, tool).map(|node| self.new.node(node)) else { continue };
            let before = node_of(self.old, tool).map(|node| self.old.node(node));
            let name = node.name.escape_debug();
            if before.is_none_or(|before| before.state_digest != node.state_digest) {
                self.gaps.push(format!("the `is`, `taints`, `vouches` or `clears` of `{name}`"));
            }
            let spent = before.map(|before| before.once.as_slice()).unwrap_or_default();
            if node.once.iter().any(|once| !spent.contains(once)) {
                self.gaps.push(format!("the `once per` of `{name}`"));
            }
        }
        if pruned.said && new.reads_user_origin && !old.reads_user_origin {
            self.gaps.push("`from user`".to_owned());
        }
        if !pruned.tools.is_empty() && new.guards_laundering && !old.guards_laundering {
            self.gaps.push("a `vouches` that reads a result".to_owned());
        }
    }
}

/// The monitor's source, as far as it concerns the pruned entries.
fn source<'a>(plan: &'a Plan, monitor: &Monitor, pruned: &'a Pruned) -> Source<Selection<'a>> {
    let mut source = monitor.source.map(|selector| {
        let selector = &plan.manifest.selectors[*selector as usize];
        let taken = pruned.tools.iter().filter_map(|tool| match selector.member(node_of(plan, tool)?)? {
            Which::Some { effects, globs } if !globs.iter().any(|glob| glob_matches(glob, tool)) => {
                let names: BTreeSet<_> =
                    effects.iter().filter_map(|effect| plan.manifest.effects.get(effect)).collect();
                (!names.is_empty()).then_some((tool.as_str(), Some(names)))
            }
            _ => Some((tool.as_str(), None)),
        });
        taken.collect::<Selection<'a>>()
    });
    // A `since` whose event never came has kept everything.
    source.since.take_if(|since| match since {
        Events::Said => !pruned.said,
        Events::Calls(_, selection) => selection.is_empty(),
    });
    source
}

fn ends<'a>(plan: &'a Plan, edge: &Edge) -> (Option<&'a Text>, &'a Text, bool) {
    (edge.from.map(|from| &plan.node(from).name), &plan.node(edge.to).name, edge.on_failure)
}

fn describe(plan: &Plan, index: u32, monitor: &Monitor) -> String {
    let mut rules = plan.manifest.nodes.iter().flat_map(|node| &node.rules);
    match (rules.find(|rule| rule.reads.monitors.contains(&index)), &monitor.query) {
        (Some(rule), _) => format!("the rule `{}`", rule.name.escape_debug()),
        (None, Some(query)) => format!("`{}`", query.escape_debug()),
        (None, None) => "a history query".to_owned(),
    }
}
