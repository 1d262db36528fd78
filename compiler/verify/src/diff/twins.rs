//! Finds the gates that mean the same in both versions, without the solver.
//!
//! Two gates are twins if they are spelt alike and every label, origin and effect that they read is defined alike.
//! Only the tools that both versions take count, since no other is in a history that both permit.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use aura_contract::manifest::{UNTRUSTED, USER};
use aura_contract::monitor::Events;
use aura_contract::selector::{NodeId, Selector, Which};
use aura_ir::expr::Step;
use aura_ir::policy::{BUILT_IN_LABELS, Clause, ClauseKind, Edge, Flow};
use aura_ir::{Expr, ExprKind};
use indexmap::IndexSet;

use super::common::is_demand;
use super::{NEW, OLD};
use crate::model::{Catalog, Derived, Kind, Tool};

/// Something that clauses define and others read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State<'a> {
    Label(&'a str),
    Origin(&'a str),
    Effect(&'a str),
    /// What the agent wrote while untrusted.
    Suspects,
}

/// A clause or a node's part in a flow.
#[derive(Default)]
pub(super) struct Meaning<'a> {
    pub(super) text: String,
    reads: Vec<State<'a>>,
}

/// The gates of one version for one tool, by their positions, that the other version lacks.
#[derive(Default)]
pub(super) struct Unmatched {
    pub(super) clauses: Vec<usize>,
    pub(super) flows: Vec<usize>,
}

pub(super) struct Twins<'a> {
    catalog: &'a Catalog<'a>,
    changed: HashSet<State<'a>>,
    /// By version and flow, a number that two flows share if they govern the same tools.
    domains: [Vec<usize>; 2],
    /// By version, flow and node, the edges that lead to it.
    arrivals: [Vec<HashMap<NodeId, Vec<&'a Edge>>>; 2],
    selectors: Mutex<Selectors<'a>>,
}

/// Numbers the selectors by the calls that they take, so that one over 1,000 nodes is spelt out once.
#[derive(Default)]
struct Selectors<'a> {
    spellings: IndexSet<Vec<(Tool, String)>>,
    by_address: HashMap<usize, (usize, Vec<State<'a>>)>,
}

impl<'a> Twins<'a> {
    pub(super) fn of(catalog: &'a Catalog<'a>, launders_alike: bool) -> Self {
        let mut twins = Self {
            catalog,
            changed: (!launders_alike).then_some(State::Suspects).into_iter().collect(),
            domains: Default::default(),
            arrivals: Default::default(),
            selectors: Mutex::default(),
        };
        let mut domains = IndexSet::new();
        for side in [OLD, NEW] {
            for flow in &catalog.sides[side].policy.flows {
                let governed: BTreeSet<_> =
                    flow.governed().into_iter().flat_map(|node| twins.tools(side, node)).collect();
                twins.domains[side].push(domains.insert_full(governed).0);
                let mut arrivals = HashMap::<_, Vec<_>>::new();
                flow.edges.iter().for_each(|edge| arrivals.entry(edge.to).or_default().push(edge));
                twins.arrivals[side].push(arrivals);
            }
        }
        twins.find_changed_state();
        twins
    }

    fn is_common(&self, tool: Tool) -> bool {
        self.catalog.sides.iter().all(|side| side.route(tool).is_some())
    }

    /// The tools of a node that both versions take.
    pub(super) fn tools(&self, side: usize, node: NodeId) -> impl Iterator<Item = Tool> {
        self.catalog.sides[side].tools(node).iter().copied().filter(|tool| self.is_common(*tool))
    }

    fn find_changed_state(&mut self) {
        let mut readers = HashMap::<State, HashSet<State>>::new();
        readers.entry(State::Label(BUILT_IN_LABELS[UNTRUSTED])).or_default().insert(State::Suspects);
        let mut changed: Vec<_> = self.changed.drain().collect();
        for tool in self.catalog.tools().filter(|tool| self.is_common(*tool)) {
            let [old, new] = [OLD, NEW].map(|side| {
                let mut definitions = HashSet::new();
                for (state, meaning) in self.definitions(side, tool) {
                    meaning.reads.iter().for_each(|read| _ = readers.entry(*read).or_default().insert(state));
                    definitions.insert((state, meaning.text));
                }
                definitions
            });
            changed.extend(old.symmetric_difference(&new).map(|(state, _)| *state));
        }
        while let Some(state) = changed.pop() {
            if self.changed.insert(state) {
                changed.extend(readers.remove(&state).into_iter().flatten());
            }
        }
    }

    fn definitions(&self, side: usize, tool: Tool) -> Vec<(State<'a>, Meaning<'a>)> {
        let policy = self.catalog.sides[side].policy;
        let Some(node) = self.catalog.sides[side].route(tool).map(|(node, _)| policy.node(node)) else {
            return Vec::new();
        };
        let defined = node.clauses.iter().filter_map(|clause| {
            let state = match clause.kind {
                ClauseKind::Is { effect, .. } => State::Effect(&policy.effects[effect]),
                ClauseKind::Taints { label, .. } | ClauseKind::Clears { label, .. } => {
                    State::Label(&policy.labels[label])
                }
                ClauseKind::Vouches { origin, .. } => State::Origin(&policy.origins[origin]),
                _ => return None,
            };
            Some((state, self.clause(side, tool, clause)?))
        });
        let fixed = node.effects.iter().map(|effect| (State::Effect(&policy.effects[effect]), Meaning::default()));
        defined.chain(fixed).collect()
    }

    /// What of the new version's state the prover may take from the old one's, each with its counterpart.
    pub(super) fn shared_state(&self) -> crate::hashing::HashMap<Derived, Derived> {
        let [old, new] = [OLD, NEW].map(|side| self.catalog.sides[side].policy);
        let mut shared = crate::hashing::HashMap::default();
        let kept = |names: &'a [aura_contract::Text],
                    earlier: &'a [aura_contract::Text],
                    state: fn(&'a str) -> State<'a>| {
            let unchanged = names.iter().enumerate().filter(move |(_, name)| !self.changed.contains(&state(name)));
            unchanged.filter_map(|(position, name)| Some((position, earlier.iter().position(|other| other == name)?)))
        };
        for (ours, theirs) in kept(&new.labels, &old.labels, State::Label) {
            shared.extend([Derived::Gains, Derived::Clears].map(|derived| (derived(ours), derived(theirs))));
        }
        for kind in [Kind::String, Kind::Number] {
            let origins = kept(&new.origins, &old.origins, State::Origin);
            shared.extend(origins.map(|(ours, theirs)| (Derived::Vouches(ours, kind), Derived::Vouches(theirs, kind))));
            if !self.changed.contains(&State::Suspects) {
                shared.insert(Derived::Launders(kind), Derived::Launders(kind));
            }
        }
        shared
    }

    /// The new version's edges that the same calls take as one of the old version's, each with that one.
    ///
    /// Flows over the same tools are always at the same node. So where each has just one edge for a step, a call that both
    /// permit takes that edge in both, whatever their bounds and guards.
    pub(super) fn shared_edges(&self) -> crate::hashing::HashMap<(usize, usize), (usize, usize)> {
        let [old, new] = [OLD, NEW].map(|side| {
            let mut steps = HashMap::<_, Vec<_>>::new();
            for (position, flow) in self.catalog.sides[side].policy.flows.iter().enumerate() {
                for (index, edge) in flow.edges.iter().enumerate() {
                    let ends = self.tool_at(side, edge.from).zip(self.tool_at(side, Some(edge.to)));
                    let step = ends.map(|ends| (self.domains[side][position], ends, edge.on_failure));
                    step.into_iter().for_each(|step| steps.entry(step).or_default().push((position, index)));
                }
            }
            steps
        });
        let pair = |(step, ours): (_, &Vec<_>)| match (&ours[..], &old.get(step)?[..]) {
            (&[ours], &[theirs]) => Some((ours, theirs)),
            _ => None,
        };
        new.iter().filter_map(pair).collect()
    }

    /// The tool of a flow's position, if both versions take it. [`Tool::NOTHING`] stands for `start`.
    fn tool_at(&self, side: usize, position: Option<NodeId>) -> Option<Tool> {
        position.map_or(Some(Tool::NOTHING), |node| self.tools(side, node).next())
    }

    /// The gates that `strict` has for the tool, on its calls or on its results, and that have no twin.
    pub(super) fn unmatched(&self, strict: usize, tool: Tool, on_result: bool) -> Unmatched {
        let gates = |side: usize| {
            let (view, mut clauses, mut flows) = (&self.catalog.sides[side], Vec::new(), Vec::new());
            if let Some((node, _)) = view.route(tool) {
                let is_gate = |clause: &Clause| {
                    matches!(clause.kind, ClauseKind::Ensure(_)) == on_result
                        && clause.kind.is_on_result() == on_result
                        && !is_demand(clause)
                };
                let own = view.policy.node(node).clauses.iter().enumerate().filter(|(_, clause)| is_gate(clause));
                clauses.extend(own.filter_map(|(position, clause)| Some((position, self.clause(side, tool, clause)?))));
                let named = view.flows_of(node).iter().filter(|_| !on_result);
                flows.extend(named.map(|&flow| (flow, self.passage(side, flow, node))));
            }
            [clauses, flows]
        };
        let others: HashSet<_> = gates(1 - strict).into_iter().flatten().map(|(_, meaning)| meaning.text).collect();
        let [clauses, flows] = gates(strict).map(|gates| {
            let has_twin = |gate: &Meaning| {
                others.contains(&gate.text) && !gate.reads.iter().any(|read| self.changed.contains(read))
            };
            gates.into_iter().filter(|(_, gate)| !has_twin(gate)).map(|(position, _)| position).collect()
        });
        Unmatched { clauses, flows }
    }

    /// `None` if it never applies to the tool.
    fn clause(&self, side: usize, tool: Tool, clause: &'a Clause) -> Option<Meaning<'a>> {
        let mut meaning = self.body(side, clause);
        let applies = self.which(side, tool, &clause.applies, &mut meaning.reads)?;
        meaning.text.push_str(&applies);
        Some(meaning)
    }

    /// What a clause says, whichever calls it applies to.
    pub(super) fn body(&self, side: usize, clause: &'a Clause) -> Meaning<'a> {
        let mut meaning = Meaning::default();
        meaning.text = match &clause.kind {
            ClauseKind::Is { .. } => "is".into(),
            ClauseKind::Once { across_sessions, retryable, .. } => format!("once {across_sessions} {retryable}"),
            ClauseKind::Require(_) => "require".into(),
            ClauseKind::Ask(_) => "ask".into(),
            ClauseKind::Ensure(_) => "ensure".into(),
            ClauseKind::Taints { .. } => "taints".into(),
            ClauseKind::Clears { .. } => "clears".into(),
            ClauseKind::Rewrite { rewrite, .. } => format!("{rewrite:?}"),
            ClauseKind::Vouches { value, .. } => {
                meaning.reads.extend(value.reads_result().then_some(State::Suspects));
                "vouches".into()
            }
        };
        clause.kind.expressions().into_iter().for_each(|expr| self.add(side, expr, &mut meaning));
        meaning
    }

    /// A flow is at the last call that it governed. So in flows over the same tools, only a node's own edges matter.
    fn passage(&self, side: usize, flow: usize, node: NodeId) -> Meaning<'a> {
        let source = |edge: &Edge| self.tool_at(side, edge.from);
        let arrivals = self.arrivals[side][flow].get(&node).into_iter().flatten();
        let mut arrivals: Vec<_> = arrivals.filter_map(|edge| Some((source(edge)?, *edge))).collect();
        arrivals.sort_by_key(|(from, _)| *from);

        let mut meaning = Meaning { text: format!("flow {}", self.domains[side][flow]), reads: Vec::new() };
        for (from, edge) in arrivals {
            meaning.text.push_str(&format!(";{from:?} {} {:?}", edge.on_failure, edge.at_most));
            edge.guard.iter().for_each(|(guard, _)| self.add(side, guard, &mut meaning));
        }
        if node == NodeId::END {
            let Flow { edges, .. } = &self.catalog.sides[side].policy.flows[flow];
            let recovering: BTreeSet<_> = edges.iter().filter(|edge| edge.on_failure).filter_map(source).collect();
            meaning.text.push_str(&format!("{recovering:?}"));
        }
        meaning
    }

    /// Whether an expression of that version and one of the other mean the same.
    pub(super) fn are_twins(&self, side: usize, own: &'a Expr, other: &'a Expr) -> bool {
        let mut meaning = Meaning::default();
        self.add(side, own, &mut meaning);
        meaning.text == self.spelt(1 - side, other) && !meaning.reads.iter().any(|read| self.changed.contains(read))
    }

    pub(super) fn spelt(&self, side: usize, expr: &'a Expr) -> String {
        let mut meaning = Meaning::default();
        self.add(side, expr, &mut meaning);
        meaning.text
    }

    fn add(&self, side: usize, expr: &'a Expr, meaning: &mut Meaning<'a>) {
        let policy = self.catalog.sides[side].policy;
        meaning
            .text
            .push_str(&policy.canonical_with(expr, &[], &|selector| self.selector(side, selector).0.to_string()));
        expr.walk(&mut |expr| match &expr.kind {
            ExprKind::Tainted(label) => meaning.reads.push(State::Label(&policy.labels[*label])),
            ExprKind::From(_, origins) => {
                let vouched = origins.iter().filter(|origin| *origin != USER);
                meaning.reads.extend(vouched.map(|origin| State::Origin(&policy.origins[origin])));
            }
            ExprKind::Comprehension(list) => {
                let loops =
                    list.steps.iter().filter_map(|step| if let Step::History(it) = step { Some(it) } else { None });
                for events in loops.flat_map(|history| history.source.since.iter().chain([&history.source.events])) {
                    if let Events::Calls(_, selector) = events {
                        meaning.reads.extend(self.selector(side, selector).1);
                    }
                }
            }
            _ => {}
        });
    }

    fn selector(&self, side: usize, selector: &Arc<Selector>) -> (usize, Vec<State<'a>>) {
        let selectors = &mut *self.selectors.lock().unwrap_or_else(PoisonError::into_inner);
        // Both versions may be one policy, and then share addresses, but then they also share spellings.
        let known = selectors.by_address.entry(Arc::as_ptr(selector).addr()).or_insert_with(|| {
            let (mut spelling, mut reads) = (Vec::new(), Vec::new());
            for (node, which) in &selector.members {
                let tools = self.tools(side, *node);
                spelling.extend(tools.filter_map(|tool| Some((tool, self.which(side, tool, which, &mut reads)?))));
            }
            spelling.sort();
            (selectors.spellings.insert_full(spelling).0, HashSet::<_>::from_iter(reads).into_iter().collect())
        });
        known.clone()
    }

    /// Spells which calls of the tool are taken. `None` if none is.
    fn which(&self, side: usize, tool: Tool, which: &Which, reads: &mut Vec<State<'a>>) -> Option<String> {
        let Which::Some { effects, globs } = which else { return Some(String::new()) };
        let name = self.catalog.name(tool);
        if name.is_some_and(|name| which.takes(name, Default::default())) {
            return Some(String::new());
        }
        let policy = self.catalog.sides[side].policy;
        let effects: BTreeSet<_> = effects.iter().map(|effect| policy.effects[effect].as_str()).collect();
        let globs: BTreeSet<_> = globs.iter().filter(|_| name.is_none()).collect();
        reads.extend(effects.iter().copied().map(State::Effect));
        (!effects.is_empty() || !globs.is_empty()).then(|| format!("{effects:?}{globs:?}"))
    }
}
