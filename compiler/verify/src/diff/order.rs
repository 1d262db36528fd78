//! Compares two workflows by their edges.
//!
//! If each edge of the lenient one has a counterpart that the same calls take in the strict one, then after any history
//! that both permit the strict one holds every offer that the lenient one does. What it can still refuse is local to a
//! step: a lower bound, fewer retries, another guard.
//!
//! That takes the strict one to keep a single account of a run. Where it may keep several, an edit anywhere can change
//! which of them survive, so only workflows that are the same throughout are known to agree.

use aura_contract::selector::NodeId;
use aura_ir::workflow::Edge;

use super::twins::Twins;
use crate::hashing::HashMap;
use crate::model::{Catalog, Side, Tool};
use crate::net::Net;

/// Whether the strict workflow can refuse a call that the lenient version takes.
pub(super) enum Objection {
    Never,
    /// Only if one of these edges of the lenient one is open, and the guard of its counterpart does not hold.
    ByGuards(Vec<(usize, usize)>),
    Possibly,
}

pub(super) struct Order<'a> {
    twins: &'a Twins<'a>,
    lenient: usize,
    /// The lenient version, then the strict one.
    sides: [&'a Side<'a>; 2],
    /// `None` if the workflows are too unlike.
    matching: Option<Matching>,
}

struct Matching {
    /// By edge of the lenient workflow, that of the strict one.
    counterparts: HashMap<usize, usize>,
    /// Whether the two have the same choices, and the same limit.
    is_exact: bool,
}

/// An edge, in terms that both versions share.
#[derive(PartialEq, Eq, Hash)]
struct Ends {
    from: Vec<Tool>,
    to: Tool,
    on_failure: bool,
    fans_out: bool,
}

impl<'a> Order<'a> {
    pub(super) fn of(catalog: &'a Catalog<'a>, twins: &'a Twins<'a>, lenient: usize) -> Self {
        let sides = [lenient, 1 - lenient].map(|side| &catalog.sides[side]);
        let mut order = Self { twins, lenient, sides, matching: None };
        let is_alike = |tool| match sides.map(|side| side.step(tool)) {
            [Some(ours), Some(theirs)] => habits(ours) == habits(theirs),
            [ours, theirs] => ours.is_none() && theirs.is_none() || sides.iter().any(|side| side.route(tool).is_none()),
        };
        order.matching = catalog.tools().all(is_alike).then(|| order.match_edges()).flatten();
        let steps = || catalog.tools().filter(|tool| sides.iter().all(|side| side.step(*tool).is_some()));
        let is_comparable = steps().all(|tool| sides[1].step(tool).is_some_and(keeps_one_course))
            || steps().all(|tool| order.is_same(tool) == Some(true));
        order.matching = order.matching.take().filter(|_| is_comparable);
        order
    }

    /// Whether the strict workflow has a lower limit on steps.
    pub(super) fn has_lower_limit(&self) -> bool {
        let [ours, theirs] = self.sides.map(|side| Some(side.policy.workflow.as_ref()?.max_steps?.0));
        theirs.is_some_and(|theirs| ours.is_none_or(|ours| theirs < ours))
    }

    /// `None` if one of its nodes is not in both versions, so that no history of both takes it.
    fn ends(&self, side: usize, edge: &Edge) -> Option<Ends> {
        let tool =
            |node: &NodeId| self.twins.tools(if side == 0 { self.lenient } else { 1 - self.lenient }, *node).next();
        let mut from: Vec<_> = edge.from.iter().map(tool).collect::<Option<_>>()?;
        from.sort();
        Some(Ends { from, to: tool(&edge.to)?, on_failure: edge.on_failure, fans_out: edge.fans_out })
    }

    fn match_edges(&self) -> Option<Matching> {
        let (ours, theirs) = (self.sides[0].net.as_ref()?, self.sides[1].net.as_ref()?);
        let mut unmatched = HashMap::<_, Vec<_>>::default();
        for (position, edge) in theirs.workflow.edges.iter().enumerate().rev() {
            self.ends(1, edge).into_iter().for_each(|ends| unmatched.entry(ends).or_default().push(position));
        }
        let (mut counterparts, mut origins, mut images) = (HashMap::default(), HashMap::default(), HashMap::default());
        let mut is_split = false;
        for (position, edge) in ours.workflow.edges.iter().enumerate() {
            let Some(other) = self.ends(0, edge).and_then(|ends| unmatched.get_mut(&ends)?.pop()) else { continue };
            counterparts.insert(position, other);
            // Only a plain edge can share its choice: each of a join's is its own.
            let (own, image) = (ours.needs[position][0], theirs.needs[other][0]);
            let is_fanned = edge.from.iter().any(|source| habits((ours, *source)).0);
            if *origins.entry(image).or_insert(own) != own
                || is_fanned && is_only_way_on(ours, position) != is_only_way_on(theirs, other)
            {
                return None;
            }
            is_split |= *images.entry(own).or_insert(image) != image;
        }
        let [our_limit, their_limit] = [ours, theirs].map(|net| net.workflow.max_steps.map(|(limit, _)| limit));
        // An offer that is left over could make a later call seem deeper.
        let is_within_limit = !self.has_lower_limit() && (their_limit.is_none() || !is_split);
        is_within_limit.then_some(Matching { counterparts, is_exact: !is_split && our_limit == their_limit })
    }

    /// The edges into a step that a history of both versions can take, in the order in which they are tried.
    fn incoming(&self, side: usize, tool: Tool) -> Option<Vec<usize>> {
        let (net, node) = self.sides[side].step(tool)?;
        Some(net.incoming(node).filter(|edge| self.ends(side, net.edge(*edge)).is_some()).collect())
    }

    /// The lenient version's edges into a step, each with its counterpart, if all have one.
    fn pairs(&self, tool: Tool) -> Option<Vec<(usize, usize)>> {
        let counterparts = &self.matching.as_ref()?.counterparts;
        self.incoming(0, tool)?.into_iter().map(|edge| Some((edge, *counterparts.get(&edge)?))).collect()
    }

    fn has_same_guard(&self, own: &'a Edge, other: &'a Edge) -> bool {
        match (&own.guard, &other.guard) {
            (Some(own), Some(other)) => self.twins.are_twins(self.lenient, &own.enforced, &other.enforced),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    /// Whether both versions take a call of the step in the same way.
    fn is_same(&self, tool: Tool) -> Option<bool> {
        let ((ours, node), (theirs, their_node)) = (self.sides[0].step(tool)?, self.sides[1].step(tool)?);
        let pairs = self.pairs(tool)?;
        let is_alike = |&(own, other): &(usize, usize)| {
            ours.edge(own).at_most == theirs.edge(other).at_most
                && self.has_same_guard(ours.edge(own), theirs.edge(other))
                && (pairs.len() == 1 || is_only_way_on(ours, own) == is_only_way_on(theirs, other))
        };
        Some(
            self.matching.as_ref()?.is_exact
                && ours.retries(node) == theirs.retries(their_node)
                && pairs.iter().map(|(_, other)| *other).eq(self.incoming(1, tool)?)
                && pairs.iter().all(is_alike),
        )
    }

    pub(super) fn objection(&self, tool: Tool) -> Objection {
        let Some((theirs, their_node)) = self.sides[1].step(tool) else { return Objection::Never };
        let Some((mut pairs, (ours, node))) = self.pairs(tool).zip(self.sides[0].step(tool)) else {
            return Objection::Possibly;
        };
        if self.is_same(tool) == Some(true) {
            return Objection::Never;
        }
        let is_as_loose = |&(own, other): &(usize, usize)| {
            theirs.edge(other).at_most.is_none_or(|bound| ours.edge(own).at_most.is_some_and(|it| it <= bound))
        };
        // Any guard, even one that always holds, closes its edge to all offers but that of the latest call.
        let can_be_outdated = |&(own, other): &(usize, usize)| {
            let (own, other) = (ours.edge(own), theirs.edge(other));
            !other.from.is_empty() && other.guard.is_some() && own.guard.is_none()
        };
        let has_fewer_retries = theirs.retries(their_node) < ours.retries(node);
        let is_stricter = has_fewer_retries || !pairs.iter().all(is_as_loose) || pairs.iter().any(can_be_outdated);
        if !has_one_way(theirs, their_node) || is_stricter {
            return Objection::Possibly;
        }
        pairs.retain(|&(own, other)| {
            theirs.edge(other).guard.is_some() && !self.has_same_guard(ours.edge(own), theirs.edge(other))
        });
        if pairs.is_empty() { Objection::Never } else { Objection::ByGuards(pairs) }
    }
}

/// Whether the edge's offers lead nowhere else.
fn is_only_way_on(net: &Net, edge: usize) -> bool {
    net.choices[net.needs[edge][0]].edges.len() == 1
}

/// Whether a call of the step leaves one account of the run: it has one way in, or none of its ways uses anything up.
fn keeps_one_course((net, node): (&Net, NodeId)) -> bool {
    let costs_nothing = |position: usize| {
        let edge = net.edge(position);
        let is_plain = edge.at_most.is_none() && edge.guard.is_none() && !edge.on_failure;
        is_plain && is_only_way_on(net, position) && !edge.from.iter().chain([&node]).any(|it| habits((net, *it)).0)
    };
    node == NodeId::END || has_one_way(net, node) || net.incoming(node).all(costs_nothing)
}

/// What changes the offers that a step makes, and when `end` is free: whether it fans out, and has an edge for failure.
fn habits((net, node): (&Net, NodeId)) -> (bool, bool) {
    (net.incoming(node).any(|edge| net.edge(edge).fans_out), net.names_end() && net.recovers(node))
}

/// Whether a call of the node never has two ways in, so that it takes the counterpart whatever the order of the edges.
fn has_one_way(net: &Net, node: NodeId) -> bool {
    let edges = || net.incoming(node).map(|edge| net.edge(edge));
    if node == NodeId::END {
        // Any way will do, since the run is over; but a guard that fails closes them all.
        return edges().all(|edge| edge.guard.is_none());
    }
    let (is_single, fans_out) = (edges().count() == 1, edges().any(|edge| edge.fans_out));
    if is_single && !fans_out && net.retries(node) == 0 {
        return true;
    }
    let mut choices: Vec<_> = net.incoming(node).map(|edge| net.needs[edge][0]).collect();
    choices.sort_unstable();
    choices.windows(2).all(|pair| pair[0] != pair[1])
        && (is_single || !fans_out)
        && !edges().any(|edge| net.retries(node) > 0 && edge.on_failure && edge.from == [node])
        && net.all_concurrency().is_some_and(|concurrency| !concurrency.run_together(node, node))
}
