//! Which steps can be under way together.
//!
//! Each running step and each open choice is a *place*, and each finish and edge a *move* between places. Places that
//! one move fills are together, and whatever is together with all that a move takes is together with all that it fills.
//! The least such relation holds every pair that a run can have (Kovalyov's concurrency relation of a Petri net).
//!
//! A row of steps is first made one place, and so are branches that part and meet together. A workflow of nested forks
//! and joins then has few pairs left.

use aura_contract::selector::NodeId;
use petgraph::unionfind::UnionFind;

use super::Net;
use crate::hashing::{HashMap, HashSet};

/// How many pairs and moves are looked at before giving up.
const WORK: usize = 4_000_000;

pub(crate) struct Concurrency {
    /// Places are the nodes by id, and then the choices.
    first_choice: usize,
    /// By place, the row that it is part of.
    rows: Vec<usize>,
    /// By row, the first of the rows that part and meet with it.
    bundles: Vec<usize>,
    /// By bundle, those that it can be together with.
    pairs: HashMap<usize, HashSet<usize>>,
    /// Whether a step that fans out has retries.
    pub(super) has_stragglers: bool,
    /// Whether a run has only ever one call under way.
    pub(crate) is_sequential: bool,
}

struct Move {
    takes: Vec<usize>,
    fills: Vec<usize>,
}

impl Concurrency {
    pub(super) fn of(net: &Net<'_>) -> Option<Self> {
        let first_choice = net.policy.nodes.len();
        let (places, mut moves) = (first_choice + net.choices.len(), moves(net, first_choice));
        let mut fanned = net.workflow.steps.iter().map(|step| step.node).filter(|node| net.fan_out(*node).is_some());
        let crowded: Vec<_> = fanned.clone().flat_map(|node| crowded(net, node, first_choice)).collect();
        let is_sequential = fanned.clone().next().is_none() && moves.iter().all(|it| it.fills.len() == 1);

        let ends = Ends::of(&moves, &crowded, places);
        let mut rows = UnionFind::new(places);
        moves.retain(|it| match (&it.takes[..], &it.fills[..]) {
            (&[from], &[to]) if ends.takers[from].len() == 1 && ends.only_filler(to).is_some() => !rows.union(from, to),
            _ => true,
        });
        let rows = rows.into_labeling();
        let crowded: Vec<_> = crowded.into_iter().map(|(a, b)| (rows[a], rows[b])).collect();
        rename(&mut moves, &rows);

        let (ends, mut firsts) = (Ends::of(&moves, &crowded, places), HashMap::default());
        let bundle = |row: usize| match (ends.only_filler(row), &ends.takers[row][..]) {
            (Some(filler), [] | [_]) => *firsts.entry((filler, ends.takers[row].first())).or_insert(row),
            _ => row,
        };
        let bundles: Vec<_> = (0..places).map(bundle).collect();
        rename(&mut moves, &bundles);

        let pairs = close(&moves, &crowded, places)?;
        let has_stragglers = fanned.any(|node| net.retries(node) > 0);
        Some(Self { first_choice, rows, bundles, pairs, has_stragglers, is_sequential })
    }

    /// Whether calls of the two can run at once. For one node, whether a run can come to it by two ways at once: the
    /// calls of one fan-out do not count.
    pub(crate) fn run_together(&self, a: NodeId, b: NodeId) -> bool {
        self.are_together(a.index(), b.index())
    }

    /// Whether both choices can have an offer at once.
    pub(crate) fn open_together(&self, a: usize, b: usize) -> bool {
        self.are_together(self.first_choice + a, self.first_choice + b)
    }

    /// Whether a call of the node can run while the choice has an offer.
    pub(crate) fn runs_while_open(&self, node: NodeId, choice: usize) -> bool {
        self.are_together(node.index(), self.first_choice + choice)
    }

    fn are_together(&self, a: usize, b: usize) -> bool {
        let ([a, b], bundle) = ([a, b].map(|place| self.rows[place]), |row: usize| self.bundles[row]);
        (a != b && bundle(a) == bundle(b)) || self.pairs.get(&bundle(a)).is_some_and(|all| all.contains(&bundle(b)))
    }

    /// Two of these different nodes that can run at once.
    pub(crate) fn pair_among(&self, nodes: &[NodeId]) -> Option<(NodeId, NodeId)> {
        let mut earlier = HashMap::<usize, NodeId>::default();
        for &node in nodes {
            let bundle = self.bundles[self.rows[node.index()]];
            let others = self.pairs.get(&bundle);
            let candidates: Vec<_> = match others {
                Some(others) if others.len() > earlier.len() => earlier.values().copied().collect(),
                _ => others.into_iter().flatten().chain([&bundle]).filter_map(|it| earlier.get(it).copied()).collect(),
            };
            if let Some(other) = candidates.into_iter().filter(|other| self.run_together(*other, node)).min() {
                return Some((other, node));
            }
            earlier.entry(bundle).or_insert(node);
        }
        None
    }

    /// Two of these different choices that can never have an offer at once.
    pub(crate) fn exclusive_among(&self, choices: &[usize]) -> Option<(usize, usize)> {
        // One choice stands for its bundle, which keeps a wide join cheap.
        let (mut rows, mut bundles) = (HashMap::default(), Vec::new());
        for &choice in choices {
            let row = self.rows[self.first_choice + choice];
            let twin = rows.insert(row, choice);
            if let Some(&other) = bundles.iter().chain(&twin).find(|other| !self.open_together(**other, choice)) {
                return Some((other, choice));
            }
            let bundle = |choice: usize| self.bundles[self.rows[self.first_choice + choice]];
            if !bundles.iter().any(|other| bundle(*other) == bundle(choice)) {
                bundles.push(choice);
            }
        }
        None
    }
}

/// The moves that a run can make, but for those that fill nothing.
fn moves(net: &Net<'_>, first_choice: usize) -> Vec<Move> {
    let is_reached = |source: Option<NodeId>| source.is_none_or(|node| net.arrival(node).is_some());
    let mut moves = Vec::new();
    for source in net.workflow.steps.iter().map(|step| Some(step.node)).chain([None]).filter(|it| is_reached(*it)) {
        for on_failure in [false, true] {
            let choices = net.leaving(source).iter().filter(|choice| net.choices[**choice].on_failure == on_failure);
            let fills = choices.map(|choice| first_choice + choice).collect();
            moves.push(Move { takes: Vec::from_iter(source.map(NodeId::index)), fills });
        }
    }
    for (edge, needs) in net.workflow.edges.iter().zip(&net.needs) {
        if edge.to != NodeId::END && super::sources(edge).all(is_reached) {
            let takes = needs.iter().map(|choice| first_choice + choice).collect();
            moves.push(Move { takes, fills: vec![edge.to.index()] });
        }
    }
    moves.retain(|it| !it.fills.is_empty());
    moves
}

/// The pairs of choices that the calls of one fan-out can leave open. They share a success that has only one way on.
fn crowded(net: &Net<'_>, node: NodeId, first_choice: usize) -> Vec<(usize, usize)> {
    let choices = if net.arrival(node).is_some() { net.leaving(Some(node)) } else { &[] };
    let is_separate = |choice: &&usize| net.choices[**choice].on_failure || net.choices[**choice].edges.len() > 1;
    let pairs = choices.iter().filter(is_separate).flat_map(|a| choices.iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| (first_choice + a, first_choice + b)).collect()
}

/// By place, the moves that take and fill it.
struct Ends {
    takers: Vec<Vec<usize>>,
    fillers: Vec<Vec<usize>>,
    crowded: HashSet<usize>,
}

impl Ends {
    fn of(moves: &[Move], crowded: &[(usize, usize)], places: usize) -> Self {
        let (mut takers, mut fillers) = (vec![Vec::new(); places], vec![Vec::new(); places]);
        for (position, it) in moves.iter().enumerate() {
            it.takes.iter().for_each(|place| takers[*place].push(position));
            it.fills.iter().for_each(|place| fillers[*place].push(position));
        }
        Self { takers, fillers, crowded: crowded.iter().flat_map(|(a, b)| [*a, *b]).collect() }
    }

    /// The move that accounts for all of a place's pairs.
    fn only_filler(&self, place: usize) -> Option<usize> {
        if let [only] = self.fillers[place][..] { Some(only).filter(|_| !self.crowded.contains(&place)) } else { None }
    }
}

fn rename(moves: &mut [Move], names: &[usize]) {
    for places in moves.iter_mut().flat_map(|it| [&mut it.takes, &mut it.fills]) {
        places.iter_mut().for_each(|place| *place = names[*place]);
        places.sort_unstable();
        places.dedup();
    }
}

/// The least relation, or `None` if it takes too much work.
fn close(moves: &[Move], seeds: &[(usize, usize)], places: usize) -> Option<HashMap<usize, HashSet<usize>>> {
    let takers = Ends::of(moves, &[], places).takers;
    let filled_together = moves
        .iter()
        .flat_map(|it| it.fills.iter().enumerate().flat_map(|(at, a)| it.fills[..at].iter().map(move |b| (*a, *b))));
    let mut waiting: Vec<_> = filled_together.chain(seeds.iter().copied()).take(WORK + 1).collect();
    let (mut pairs, mut met) = (HashMap::<usize, HashSet<usize>>::default(), HashMap::<_, usize>::default());
    let mut work = WORK.checked_sub(waiting.len())?;
    while let Some((a, b)) = waiting.pop() {
        for (place, other) in [(a, b), (b, a)] {
            if !pairs.entry(place).or_default().insert(other) {
                continue;
            }
            for &position in &takers[place] {
                let Move { takes, fills } = &moves[position];
                let mut count = || *met.entry((position, other)).and_modify(|count| *count += 1).or_insert(1);
                let is_beside = takes.len() == 1 || count() == takes.len();
                work = work.checked_sub(if is_beside { fills.len() } else { 1 })?;
                waiting.extend(fills.iter().take_while(|_| is_beside).map(|filled| (*filled, other)));
            }
        }
    }
    Some(pairs)
}
