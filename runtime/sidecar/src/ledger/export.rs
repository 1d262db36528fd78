//! `aura ledger export`: the ledger as a trace, in which each event expects the decision that it got.
//!
//! A trace cannot start a session over, so after a reset the session goes on under a new name.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::Result;
use aura_contract::probe::Answer;
use aura_contract::secrets::{MASK, mask_text};
use aura_contract::trace::{Expectation, Step};
use aura_contract::{Event, EventKind};
use aura_engine::ledger::{Entry, Fate, Input};

use super::Scope;
use super::show::{masked, masked_answer, masked_json};

/// What the trace so far says of one session.
#[derive(Default)]
struct Progress {
    resets: u64,
    /// The `open` that counts, which outlasts a reset.
    opening: Option<Event<'static>>,
    has_events: bool,
    running: BTreeSet<String>,
}

/// Stand-ins for names that hold secrets. Different names must stay different.
#[derive(Default)]
struct Aliases(HashMap<String, usize>);

impl Aliases {
    fn of(&mut self, name: &str) -> String {
        let masked = mask_text(name);
        if masked == name {
            return masked;
        }
        let next = self.0.len() + 1;
        format!("{masked}-{}", self.0.entry(name.to_owned()).or_insert(next))
    }
}

pub(super) fn run(scope: &Scope, out: &mut dyn Write) -> Result<()> {
    let (mut sessions, mut aliases) = (HashMap::<String, Progress>::new(), Aliases::default());
    scope.each_entry(|entry| {
        let name = aliases.of(&entry.session);
        let mut note = |text| writeln!(out, "{}", serde_json::json!({"session": name, "type": "note", "text": text}));
        if entry.sequence > 1 && !sessions.contains_key(&name) {
            note(format!("Events 1 to {} of this session have been pruned.", entry.sequence - 1))?;
        }
        if entry.unseen.is_some() && !entry.outcome.gained.is_empty() {
            let labels = entry.outcome.gained.join(", ");
            note(format!("An unchecked result brought these labels, which a trace cannot give: {labels}."))?;
        }
        let steps = sessions.entry(name.clone()).or_default().steps(&name, &entry, &mut aliases);
        steps.iter().try_for_each(|step| Ok(writeln!(out, "{}", step.to_json())?))
    })
}

impl Progress {
    fn steps(&mut self, name: &str, entry: &Entry<'_>, aliases: &mut Aliases) -> Vec<Step<'static>> {
        let session = if self.resets == 0 { name.to_owned() } else { format!("{name} (after reset {})", self.resets) };
        let event = |kind| Event { session: session.clone().into(), kind }.into_owned();
        let step = |event| Step { at: Some(entry.at), event: Some(event), ..Step::default() };
        let Input::Event(sent) = &entry.input else {
            (self.resets, self.has_events) = (self.resets + 1, false);
            let running = std::mem::take(&mut self.running).into_iter();
            return running.map(|id| step(event(EventKind::Cancel { id: id.into() }))).collect();
        };

        let mut kind = masked(sent);
        if let EventKind::Call { id, .. } | EventKind::Result { id, .. } | EventKind::Cancel { id } = &mut kind {
            *id = aliases.of(id).into();
        }
        // A result gets a decision only if the trace has its call, which may have been pruned or come before a reset.
        let is_decided = match &kind {
            EventKind::Call { id, .. } if entry.outcome.fate == Fate::Started => self.running.insert(id.to_string()),
            EventKind::Result { id, .. } | EventKind::Cancel { id } => self.running.remove(&**id),
            _ => true,
        };
        let mut steps = Vec::new();
        match (std::mem::replace(&mut self.has_events, true), &kind) {
            (false, EventKind::Open { .. }) => self.opening = Some(event(kind.clone())),
            (false, _) => steps.extend(self.opening.iter().map(|opening| step(event(opening.kind.clone())))),
            (true, _) => {}
        }
        let verdict = entry.outcome.verdict.filter(|_| is_decided);
        let expect = verdict.map(|verdict| Expectation { verdict, rules: Some(entry.outcome.rules.clone()) });
        steps.push(Step { approved: entry.approved, probes: masked_answers(entry), expect, ..step(event(kind)) });
        steps
    }
}

/// The rules may not come to the same masked arguments, so a probe's only answer is left open to any.
fn masked_answers(entry: &Entry<'_>) -> Vec<Answer> {
    let masked = |answer: &Answer| {
        let is_alone = entry.probes.iter().filter(|other| other.probe == answer.probe).count() == 1;
        let args = answer.args.as_deref().map(masked_json).filter(|args| !(is_alone && args.contains(MASK)));
        Answer {
            probe: answer.probe.clone(),
            args,
            answer: answer.answer.as_deref().map(masked_answer),
            error: answer.error.clone().filter(|_| answer.is_postponed()),
        }
    };
    entry.probes.iter().map(masked).collect()
}
