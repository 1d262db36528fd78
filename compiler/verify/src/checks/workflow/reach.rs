//! Which steps can read a value of a key before another write replaces it.

use std::collections::VecDeque;

use aura_contract::selector::NodeId;
use aura_ir::workflow::Access;
use indexmap::IndexMap;

use super::Review;
use crate::hashing::{HashMap, HashSet};
use crate::net::Net;

/// How far the values that have been followed get. Each reader of a key is given once, so the work is shared.
pub(super) struct Reach<'a> {
    net: &'a Net<'a>,
    /// By key, the readers that no value has come to.
    unread: Vec<IndexMap<NodeId, &'a Access>>,
    /// By key, the steps that write it, in order of id.
    writers: Vec<Vec<(NodeId, &'a Access)>>,
    /// The keys and choices whose offers a value can outlast.
    passed: HashSet<(usize, usize)>,
    /// By key and join, the choices that it still waits for.
    awaited: HashMap<(usize, usize), HashSet<usize>>,
    /// The keys and steps that a value has come to.
    arrived: HashSet<(usize, NodeId)>,
}

impl<'a> Reach<'a> {
    pub(super) fn new(review: &Review<'_, 'a>) -> Self {
        Self {
            net: review.net,
            unread: review.by_key(|step| &step.reads).into_iter().map(IndexMap::from_iter).collect(),
            writers: review.by_key(|step| &step.writes),
            passed: HashSet::default(),
            awaited: HashMap::default(),
            arrived: HashSet::default(),
        }
    }

    /// The further steps that can see what `writer` wrote: those beside it, and those after it with no other write
    /// between. An input has no writer.
    pub(super) fn readers(&mut self, key: usize, writer: Option<NodeId>) -> Vec<(NodeId, &'a Access)> {
        let (net, mut found) = (self.net, Vec::new());
        let on_failure = |choice: &usize| net.choices[*choice].on_failure;
        // One call of a fan-out can write the value, and another fail or read it.
        let fanned = writer.filter(|writer| net.fan_out(*writer).is_some());
        found.extend(fanned.and_then(|writer| self.unread[key].swap_remove_entry(&writer)));
        let mut waiting: VecDeque<_> =
            net.leaving(writer).iter().copied().filter(|it| fanned.is_some() || !on_failure(it)).collect();
        while let Some(choice) = waiting.pop_front().filter(|_| !self.unread[key].is_empty()) {
            if !self.passed.insert((key, choice)) {
                continue;
            }
            for &edge in &net.choices[choice].edges {
                let node = net.edge(edge).to;
                if self.crosses(key, choice, edge) && self.arrived.insert((key, node)) {
                    found.extend(self.unread[key].swap_remove_entry(&node));
                    let is_replaced = self.is_replaceable(key)
                        && self.writers[key].binary_search_by_key(&node, |(it, _)| *it).is_ok();
                    waiting.extend(net.leaving(Some(node)).iter().filter(|next| !is_replaced || on_failure(next)));
                }
            }
        }
        let unread = &mut self.unread[key];
        if let Some(writer) =
            writer.filter(|_| !unread.is_empty() && net.concurrency().is_none_or(|it| !it.is_sequential))
        {
            let is_beside = |reader: NodeId| net.concurrency().is_none_or(|it| it.run_together(writer, reader));
            found.extend(unread.extract_if(.., |reader, _| is_beside(*reader)));
        }
        found
    }

    fn is_replaceable(&self, key: usize) -> bool {
        self.net.workflow.keys[key].reducer.is_none()
    }

    /// Whether a value that has passed this choice gets along the edge. It is gone at a join if one branch has replaced
    /// it, unless that branch can be over while some step still writes the key.
    fn crosses(&mut self, key: usize, choice: usize, edge: usize) -> bool {
        let (net, needs) = (self.net, &self.net.needs[edge]);
        let is_doubtful = needs.len() > 1 && self.is_replaceable(key);
        let Some(concurrency) = is_doubtful.then(|| net.all_concurrency()).flatten() else { return true };
        let can_be_early =
            |need: &usize| self.writers[key].iter().any(|(writer, _)| concurrency.runs_while_open(*writer, *need));
        let late = || needs.iter().copied().filter(|need| !can_be_early(need)).collect();
        let awaited = self.awaited.entry((key, edge)).or_insert_with(late);
        awaited.remove(&choice);
        awaited.is_empty()
    }
}
