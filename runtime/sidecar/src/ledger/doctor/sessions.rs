//! Calls that were left running, and denials that an agent kept running into.

use std::collections::BTreeMap;

use aura_contract::secrets::mask_text;
use aura_contract::{Decimal, EventKind, Verdict};
use aura_engine::ledger::{Entry, Fate, Input};

use super::Finding;
use crate::ledger::instant;
use crate::text::quoted;

/// A tool, and the rules that denied it.
type Denial = (String, Vec<String>);

#[derive(Default)]
pub struct Session {
    /// By id, each call's tool and start.
    running: BTreeMap<String, (String, Decimal)>,
    /// How often each denial has come since a call last started.
    streaks: BTreeMap<Denial, u64>,
    /// The longest streak of each denial that has looped, and its end.
    loops: BTreeMap<Denial, (u64, Decimal)>,
}

impl Session {
    pub fn note(&mut self, entry: &Entry<'_>, repeats: u64) {
        let (outcome, Input::Event(event)) = (&entry.outcome, &entry.input) else {
            return self.running.clear();
        };
        let tool = match event {
            EventKind::Call { id, tool, .. } => {
                self.running
                    .extend((outcome.fate == Fate::Started).then(|| (id.to_string(), (tool.to_string(), entry.at))));
                tool
            }
            EventKind::End => "end",
            EventKind::Result { id, .. } | EventKind::Cancel { id } => {
                self.running.remove(&**id);
                return;
            }
            EventKind::Open { .. } | EventKind::User { .. } => return,
        };
        if outcome.fate == Fate::Started {
            self.streaks.clear();
        } else if outcome.verdict == Some(Verdict::Deny) {
            let denial = (tool.to_owned(), outcome.rules.clone());
            let streak = self.streaks.entry(denial.clone()).or_default();
            *streak += 1;
            if *streak >= repeats {
                let longest = self.loops.entry(denial).or_default();
                *longest = (*longest).max((*streak, entry.at));
            }
        }
    }

    /// A call is left running if it started by `cutoff`.
    pub fn findings(self, name: &str, cutoff: Decimal) -> Vec<Finding> {
        let shown = |text: &str| quoted(&mask_text(text));
        let calls = self.running.iter().filter(|(_, (_, at))| *at <= cutoff).map(|(id, (tool, at))| {
            let message = format!(
                "The call {} to {} has been running since {}. Rules that wait for it stay closed until it is cancelled.",
                shown(id),
                shown(tool),
                instant(*at)
            );
            Finding::new("left_running", Some(name), id, message)
        });
        let loops = self.loops.iter().map(|((tool, rules), (times, at))| {
            let rules: Vec<_> = rules.iter().map(|rule| quoted(rule)).collect();
            let message = format!(
                "{} was denied by {} {times} times with no call started between, until {}. Does the rule's message say \
                 what to do instead?",
                shown(tool),
                rules.join(", "),
                instant(*at)
            );
            Finding::new("denial_loop", Some(name), tool, message)
        });
        calls.chain(loops).collect()
    }
}
