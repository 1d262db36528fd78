//! `read_before_write`: a way from `start` on which a step reads a key that none has written.
//!
//! A key is unwritten at a step if it is so along some edge into it, and along a join only if it is so on every branch.
//! Most reads follow their write directly. The others are decided for many keys at a time.

use std::collections::BTreeSet;

use aura_contract::selector::NodeId;
use aura_ir::diagnostic::Witness;
use aura_ir::workflow::{Access, Edge};
use aura_ir::{Check, Diagnostic, Type};

use super::{Review, guessed_if};
use crate::checks::words::{listed, quoted};
use crate::hashing::{HashMap, HashSet};
use crate::net::{Net, sources};

/// A set of keys, by their positions in a batch.
type Keys = u128;

impl<'a> Review<'_, 'a> {
    pub(super) fn unwritten_reads(&mut self) {
        let (net, writers) = (self.net, self.by_key(|step| &step.writes));
        let mut doubtful = Vec::new();
        for (position, (key, mut readers)) in self.workflow.keys.iter().zip(self.by_key(|step| &step.reads)).enumerate()
        {
            let writes = |node: &NodeId| writers[position].binary_search_by_key(node, |(writer, _)| *writer).is_ok();
            let is_fed = |edge: &Edge| !edge.on_failure && edge.from.iter().any(writes);
            readers.retain(|(reader, _)| !net.incoming(*reader).all(|edge| is_fed(net.edge(edge))));
            if !key.is_input && !matches!(key.ty, Type::Optional(_)) && !readers.is_empty() {
                doubtful.push((position, readers));
            }
        }
        let ranks = self.graph.ranks();
        let rank = |edge: usize| {
            let places = net.edge(edge).from.iter().filter_map(|source| self.graph.place_of(*source));
            places.map(|place| ranks[place.index()]).max().unwrap_or_default()
        };
        let ranks: Vec<_> = (0..self.workflow.edges.len()).map(rank).collect();

        for batch in doubtful.chunks(Keys::BITS as usize) {
            let mut spread = Spread { net, written: HashMap::default(), arrivals: HashMap::default() };
            for (bit, (key, _)) in batch.iter().enumerate() {
                writers[*key].iter().for_each(|(writer, _)| *spread.written.entry(*writer).or_default() |= 1 << bit);
            }
            spread.settle(Keys::MAX >> (Keys::BITS as usize - batch.len()), &ranks);
            for (bit, (key, readers)) in batch.iter().enumerate() {
                for (reader, access) in readers.iter().filter(|(reader, _)| spread.at(*reader) & (1 << bit) != 0) {
                    self.unwritten(&spread, 1 << bit, (*reader, access), &writers[*key]);
                }
            }
        }
    }

    fn unwritten(
        &mut self,
        spread: &Spread,
        key: Keys,
        (reader, read): (NodeId, &Access),
        writers: &[(NodeId, &Access)],
    ) {
        // A step whose keys are only inferred may write more than it seems to.
        let is_inferred = |node| {
            self.workflow.step(node).is_some_and(|step| step.reads.iter().chain(&step.writes).any(|it| it.is_inferred))
        };
        let (mut is_guess, mut failed) = (read.is_inferred, HashSet::default());
        let path = self.net.path_back(Some(reader), |node| {
            let edge = spread.first_edge(node, key)?;
            let source = sources(edge).next()?;
            is_guess |= source.is_some_and(is_inferred);
            failed.extend(source.filter(|_| edge.on_failure));
            Some(source)
        });
        let (name, key) = (self.name(reader), quoted(&read.name));
        let message = format!("{name} can read {key} before any step has written it");
        let mut found = Diagnostic::finding(Check::ReadBeforeWrite, message, read.span, "it may have no value here")
            .with_help(format!("write {key} on every way to {name}, or declare it as `input` or optional"));
        for (writer, write) in writers.iter().take(3) {
            let label = match writer {
                _ if *writer == reader => "its own write comes after its read".into(),
                _ if failed.contains(writer) => format!("{} writes nothing when it fails", self.name(*writer)),
                _ => format!("{} writes it, but need not have run", self.name(*writer)),
            };
            found = found.with_label(write.span, label);
        }
        if writers.is_empty() {
            found = found.with_note("no step that a run can reach writes it");
        } else if !failed.is_empty() {
            let failed = BTreeSet::from_iter(failed).into_iter().map(|node| self.name(node));
            found = found.with_note(format!("the path goes by a failure of {}", listed(failed)));
        }
        self.report(Check::ReadBeforeWrite, Some(reader), guessed_if(is_guess), Witness::Path(path), found);
    }
}

/// How far the keys of one batch get without being written.
struct Spread<'a> {
    net: &'a Net<'a>,
    written: HashMap<NodeId, Keys>,
    /// By step, each edge that brought more keys, with all that had come by then.
    arrivals: HashMap<NodeId, Vec<(usize, Keys)>>,
}

impl<'a> Spread<'a> {
    /// Edges are taken in order of rank, so that outside a loop each is looked at once.
    fn settle(&mut self, all: Keys, ranks: &[usize]) {
        let net = self.net;
        let mut waiting: BTreeSet<_> = net.outgoing(None).map(|edge| (ranks[edge], edge)).collect();
        while let Some((_, position)) = waiting.pop_first() {
            let edge = net.edge(position);
            let written = |source| self.written.get(source).copied().filter(|_| !edge.on_failure).unwrap_or_default();
            let brought = edge.from.iter().fold(all, |keys, source| keys & self.at(*source) & !written(source));
            let known = self.at(edge.to);
            if brought & !known != 0 {
                self.arrivals.entry(edge.to).or_default().push((position, known | brought));
                waiting.extend(net.outgoing(Some(edge.to)).map(|next| (ranks[next], next)));
            }
        }
    }

    fn at(&self, node: NodeId) -> Keys {
        self.arrivals.get(&node).and_then(|all| all.last()).map_or(0, |(_, keys)| *keys)
    }

    fn first_edge(&self, node: NodeId, key: Keys) -> Option<&'a Edge> {
        self.arrivals.get(&node)?.iter().find(|(_, keys)| keys & key != 0).map(|(edge, _)| self.net.edge(*edge))
    }
}
