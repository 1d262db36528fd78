//! `write_conflict`: calls that can run at once write a key that has no reducer.

use aura_contract::selector::NodeId;
use aura_ir::diagnostic::{Basis, Witness};
use aura_ir::workflow::{Access, Key};
use aura_ir::{Check, Diagnostic};

use super::{Review, guessed_if};
use crate::checks::words::{quoted, route};

type Writer<'a> = (NodeId, &'a Access);

impl Review<'_, '_> {
    pub(super) fn write_conflicts(&mut self) {
        let keys = self.workflow.keys.iter().zip(self.by_key(|step| &step.writes));
        for (key, mut writers) in keys.filter(|(key, _)| key.reducer.is_none()) {
            writers.retain(|(writer, _)| !self.node(*writer).waives(Check::WriteConflict));
            writers.iter().for_each(|writer| self.fanned_write(key, *writer));
            if writers.len() > 1 {
                self.parallel_writes(key, &writers);
            }
        }
    }

    fn fanned_write(&mut self, key: &Key, (writer, write): Writer) {
        let Some(edge) = self.net.fan_out(writer) else { return };
        let message =
            format!("the calls of {} run side by side, and each writes {}", self.name(writer), quoted(&key.name));
        let found = self.conflict(key, (writer, write), message).with_label(edge.span, "it fans out here");
        self.report_at(Check::WriteConflict, writer, guessed_if(write.is_inferred), found);
    }

    fn parallel_writes(&mut self, key: &Key, writers: &[Writer]) {
        let Some(concurrency) = self.net.concurrency() else {
            let message = format!("several steps write {}, and may run side by side", quoted(&key.name));
            let found = self
                .conflict(key, writers[0], message)
                .with_note("the workflow has too many branches that never join for this to be decided");
            return self.report_at(Check::WriteConflict, writers[0].0, Basis::Heuristic, found);
        };
        let among = |with_guesses: bool| {
            let nodes = writers.iter().filter(|(_, write)| with_guesses || !write.is_inferred).map(|(node, _)| *node);
            concurrency.pair_among(&Vec::from_iter(nodes))
        };
        let Some((a, b)) = among(false).or_else(|| among(true)) else { return };
        let [Some((_, first)), Some((_, second))] = [a, b].map(|node| writers.iter().find(|(it, _)| *it == node))
        else {
            return;
        };
        let message =
            format!("{} and {} can run side by side, and both write {}", self.name(a), self.name(b), quoted(&key.name));
        let found = self
            .conflict(key, (b, second), message)
            .with_label(first.span, format!("{} writes it", self.name(a)))
            .with_note(format!("the other branch is {}", route(&self.net.path_to(Some(a)))));
        let (basis, path) = (guessed_if(first.is_inferred || second.is_inferred), self.net.path_to(Some(b)));
        self.report(Check::WriteConflict, Some(b), basis, Witness::Path(path), found);
    }

    fn conflict(&self, key: &Key, (writer, write): Writer, message: String) -> Diagnostic {
        Diagnostic::finding(Check::WriteConflict, message, write.span, format!("{} writes it", self.name(writer)))
            .with_label(key.span, "it has no reducer")
            .with_help("declare the key `merged by` a reducer, or give each branch a key of its own")
    }
}
