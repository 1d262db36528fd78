//! Finds the tools that bear on a question, and the layouts in which to try them.

use aura_contract::manifest::USER;
use aura_contract::monitor::Events;
use aura_contract::selector::NodeId;
use aura_ir::expr::Step;
use aura_ir::policy::ClauseKind;
use aura_ir::{Expr, ExprKind};
use indexmap::IndexSet;

use super::layout::{Layout, Pace, Slot};
use super::runs::{self, Run};
use crate::hashing::{HashMap, HashSet};
use crate::model::{Catalog, Side, Tool};

/// How many tools a free slot chooses among.
const OPTIONS: usize = 14;
/// The most steps of a route whose flow steps are settled, and of one that is left to the solver.
const LONGEST_SETTLED: usize = 400;
const LONGEST_OPEN: usize = 64;

/// How hard to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    Slight,
    Moderate,
    Thorough,
}

pub(crate) struct Plan<'a> {
    catalog: &'a Catalog<'a>,
    /// The tools that the question itself reads.
    asked: Vec<Tool>,
    last: Tool,
    /// The tools that bear on the question, nearest first.
    options: Vec<Tool>,
    /// The tools that it may need, each after those that it may need itself, with the outcome that a flow wants of it.
    route: Vec<(Tool, Option<bool>)>,
    has_sessions: bool,
}

/// What an expression or a tool's rules look at.
#[derive(Default)]
struct Needs {
    tools: Vec<Tool>,
    /// The step before it on a shortest way through each of its flows, and whether that has to succeed.
    arrivals: Vec<(Tool, bool)>,
    /// Other tools that can open or reset its flows.
    neighbours: Vec<Tool>,
    has_sessions: bool,
}

impl<'a> Plan<'a> {
    /// For a question about `last` that also reads these expressions of the first policy.
    pub(crate) fn new(catalog: &'a Catalog<'a>, last: Tool, reads: &[&Expr]) -> Self {
        let mut asked = Needs::default();
        reads.iter().for_each(|expr| asked.add_expression(&catalog.sides[0], expr));
        let mut near: IndexSet<_> = asked.tools.iter().copied().chain([last]).collect();
        let (mut has_sessions, mut next) = (asked.has_sessions, 0);
        while let Some(&tool) = near.get_index(next).filter(|_| next <= OPTIONS) {
            let needs = Needs::of(catalog, tool);
            near.extend(needs.tools.into_iter().chain(needs.neighbours));
            (has_sessions, next) = (has_sessions || needs.has_sessions, next + 1);
        }
        let options = near.into_iter().filter(|tool| *tool != Tool::NOTHING).take(OPTIONS).collect();

        let mut router =
            Router { catalog, seen: HashSet::from_iter([last]), order: Vec::new(), outcomes: HashMap::default() };
        asked.tools.iter().for_each(|tool| router.visit(*tool));
        router.visit_needs(last);
        let route = router.order.iter().map(|tool| (*tool, router.outcomes.get(tool).copied())).collect();
        Self { catalog, asked: asked.tools, last, options, route, has_sessions }
    }

    /// A layout in which two versions' workflows part at the last call.
    pub(crate) fn parting(&self, lenient: usize) -> Option<Layout> {
        self.along(&runs::parting(self.catalog, lenient, self.last)?)
    }

    /// A run of the workflow, after whatever else the route has.
    fn along(&self, run: &Run) -> Option<Layout> {
        let is_outside = |tool: &Tool| self.catalog.sides.iter().all(|side| side.step(*tool).is_none());
        let others = self.route.iter().map(|(tool, _)| *tool).filter(is_outside).take(OPTIONS);
        let others = others.map(|tool| Slot { options: vec![Tool::NOTHING, tool], pace: Pace::Prompt });
        let steps = run.iter().map(|&(tool, succeeds)| Slot { options: vec![tool], pace: Pace::Settled { succeeds } });
        self.layout(others.chain(steps).collect(), 0, 0)
    }

    /// Short ones first, so that the first trace that is found is about as short as any.
    pub(crate) fn layouts(&self, effort: Effort) -> Vec<Layout> {
        let free = |count| self.layout(vec![Slot { options: self.options.clone(), pace: Pace::Free }; count], 0, 0);
        let (settled, open) = (self.route_slots(true), self.route_slots(false));
        let routed = |slots: &Option<Vec<Slot>>, period, spare| self.layout(slots.clone()?, period, spare);
        let repeated = |before, period| self.layout(vec![self.spare_slot(); before], period, 1);
        let spare = |count| self.layout(Vec::new(), 0, count);
        let longer = |layout: Option<Layout>, longest_list| Some(Layout { longest_list, ..layout? });
        let mut layouts = match effort {
            Effort::Slight => vec![free(0), free(1), free(2), free(3), free(4), routed(&settled, 0, 0), repeated(0, 1)],
            Effort::Moderate => {
                let runs = runs::towards(self.catalog, self.last, &self.asked);
                let others = [routed(&open, 0, 0), longer(free(0), 32), spare(7), repeated(2, 1), repeated(0, 2)];
                runs.iter().map(|run| self.along(run)).chain(others).collect()
            }
            Effort::Thorough => {
                let along_route = [routed(&settled, 0, 3), routed(&open, 0, 2), routed(&settled, 1, 1)];
                along_route
                    .into_iter()
                    .chain([longer(free(1), 16), longer(free(0), 128), repeated(2, 2), repeated(1, 3), spare(12)])
                    .collect()
            }
        };
        layouts.dedup();
        layouts.into_iter().flatten().collect()
    }

    fn spare_slot(&self) -> Slot {
        Slot { options: [&[Tool::NOTHING], &self.options[..]].concat(), pace: Pace::Free }
    }

    /// The slots, then a stretch of this length that repeats, then some that may stay empty.
    fn layout(&self, mut slots: Vec<Slot>, period: usize, spare: usize) -> Option<Layout> {
        let repeated = slots.len()..slots.len() + period;
        slots.extend(vec![Slot { options: self.options.clone(), pace: Pace::Free }; 2 * period]);
        slots.extend(vec![self.spare_slot(); spare]);
        let is_fillable = slots.is_empty() || !self.options.is_empty();
        is_fillable.then_some(Layout { slots, repeated, has_sessions: self.has_sessions, ..Layout::alone(self.last) })
    }

    fn route_slots(&self, is_settled: bool) -> Option<Vec<Slot>> {
        let slot = |(tool, outcome): &(Tool, Option<bool>)| match outcome.filter(|_| is_settled) {
            Some(succeeds) => Slot { options: vec![*tool], pace: Pace::Settled { succeeds } },
            None => Slot { options: vec![Tool::NOTHING, *tool], pace: Pace::Prompt },
        };
        let slots: Vec<_> = self.route.iter().map(slot).collect();
        let open = slots.iter().filter(|slot| slot.pace == Pace::Prompt).count();
        (!slots.is_empty() && slots.len() <= LONGEST_SETTLED && open <= LONGEST_OPEN).then_some(slots)
    }
}

struct Router<'a> {
    catalog: &'a Catalog<'a>,
    seen: HashSet<Tool>,
    order: Vec<Tool>,
    outcomes: HashMap<Tool, bool>,
}

impl Router<'_> {
    fn visit(&mut self, tool: Tool) {
        if self.seen.len() <= LONGEST_SETTLED + 1 && self.seen.insert(tool) {
            self.visit_needs(tool);
            self.order.push(tool);
        }
    }

    fn visit_needs(&mut self, tool: Tool) {
        let needs = Needs::of(self.catalog, tool);
        for (before, succeeds) in needs.arrivals {
            self.outcomes.entry(before).or_insert(succeeds);
            self.visit(before);
        }
        needs.tools.into_iter().for_each(|needed| self.visit(needed));
    }
}

impl Needs {
    fn of(catalog: &Catalog<'_>, tool: Tool) -> Self {
        let mut needs = Self::default();
        for side in &catalog.sides {
            let Some((node, _)) = side.route(tool) else { continue };
            for clause in &side.policy.node(node).clauses {
                needs.has_sessions |= matches!(clause.kind, ClauseKind::Once { across_sessions: true, .. });
                clause.kind.expressions().into_iter().for_each(|expr| needs.add_expression(side, expr));
            }
            for graph in side.flows_of(node).iter().map(|flow| &side.flows[*flow]) {
                let tool_of = |node: Option<NodeId>| side.tools(node?).first().copied();
                needs
                    .arrivals
                    .extend(graph.arrival(node).and_then(|edge| Some((tool_of(edge.from)?, !edge.on_failure))));
                for edge in graph.incoming(node).iter().map(|edge| &graph.edges[*edge]) {
                    needs.neighbours.extend(tool_of(edge.from));
                    edge.guard.iter().for_each(|(guard, _)| needs.add_expression(side, guard));
                }
                needs.neighbours.extend([Tool::END, Tool::MESSAGE].into_iter().filter(|_| graph.names_end));
            }
            if let Some((net, _)) = side.step(tool) {
                let tool_of = |node: &NodeId| side.tools(*node).first().copied();
                if let Some(edge) = net.arrival(node) {
                    needs.arrivals.extend(edge.from.iter().filter_map(tool_of).map(|tool| (tool, !edge.on_failure)));
                }
                for edge in net.incoming(node).map(|edge| net.edge(edge)) {
                    needs.neighbours.extend(edge.from.iter().filter_map(tool_of));
                    edge.guard.iter().for_each(|guard| needs.add_expression(side, &guard.enforced));
                }
                needs.neighbours.extend([Tool::END, Tool::MESSAGE].into_iter().filter(|_| net.names_end()));
            }
        }
        needs
    }

    fn add_expression(&mut self, side: &Side<'_>, expr: &Expr) {
        let tools_of = |nodes: &[NodeId]| nodes.iter().flat_map(|node| side.tools(*node)).copied().collect::<Vec<_>>();
        expr.walk(&mut |expr| match &expr.kind {
            ExprKind::Tainted(label) => {
                self.tools.extend(tools_of(&[&side.tainting[*label][..], &side.clearing[*label]].concat()))
            }
            ExprKind::From(_, origins) => {
                self.tools.extend(origins.contains(USER).then_some(Tool::MESSAGE));
                self.tools.extend(origins.iter().flat_map(|origin| tools_of(&side.vouching[origin])));
            }
            ExprKind::Comprehension(list) => {
                for step in &list.steps {
                    let Step::History(history) = step else { continue };
                    self.has_sessions |= history.source.across_sessions;
                    for events in history.source.since.iter().chain([&history.source.events]) {
                        match events {
                            Events::Said => self.tools.push(Tool::MESSAGE),
                            Events::Calls(_, selector) => {
                                self.tools.extend(selector.members.iter().flat_map(|(node, _)| side.tools(*node)))
                            }
                        }
                    }
                }
            }
            _ => {}
        });
    }
}
