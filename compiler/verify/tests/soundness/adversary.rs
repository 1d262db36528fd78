//! Plays the agent, the tools, the user and the clock against a policy from `themes`.
//!
//! It sees the verdicts, so that it spends its steps on calls that started. Each session of play has a temperament of its
//! own, since a long calm run and a short wild one find different things.

use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind, Verdict};
use aura_ir::Policy;
use aura_reference::Reference;
use fastrand::Rng;

use super::query::pick;

const KEYS: &[&str] = &["x", "x", "x", "y", "y", "X", ""];
const NUMBERS: &[&str] = &["1", "1", "1", "2", "2", "3", "4", "0", "-1", "0.5", "1.5"];
const BOUNDARIES: &[&str] = &[
    "1e-18",
    "-1e-18",
    "0.999999999999999999",
    "1.000000000000000001",
    "1.999999999999999999",
    "2.000000000000000001",
    "-0.5",
    "2.5",
    "-2",
    "99999999999999999999.5",
    "-99999999999999999999.5",
    "1e20",
];
/// They add up to the edges of windows, and to just past them.
const DELAYS: &[&str] = &["10", "10", "5", "5", "20", "1e-18", "1e-18", "1000"];

/// One trace of that many steps.
pub fn play(policy: &Policy, rng: &mut Rng, length: usize) -> Vec<Step<'static>> {
    let sessions = pick(rng, &[&["s"][..], &["s"], &["s", "t"]]);
    let mut adversary = Adversary {
        tools: pick(rng, &[&["a", "b", "c"][..], &["a", "b", "c"], &["a", "a", "a", "b", "c"], &["a", "c"]]),
        wildness: pick(rng, &[0, 0, 15, 60]),
        patience: pick(rng, &[20, 50, 90]),
        mishaps: pick(rng, &[0, 25, 60]),
        unanswered: Vec::new(),
        calls: 0,
        rng,
    };
    let (mut reference, mut now) = (Reference::new(policy, Mode::Enforce), Decimal::from(1_800_000_000));
    let step = |position: usize| {
        let rng = &mut *adversary.rng;
        let event = if let Some(session) = sessions.get(position) {
            let context = format!(r#"{{"user":"{}"}}"#, pick(rng, &["u", "v"]));
            Some(Event { session: (*session).into(), kind: EventKind::Open { context: context.into(), cwd: None } })
        } else if rng.usize(..8) == 0 {
            now = Decimal::parse(pick(rng, DELAYS)).ok().and_then(|delay| now.checked_add(delay)).unwrap_or(now);
            None
        } else {
            let session = pick(rng, sessions);
            Some(Event { session: session.into(), kind: adversary.event(session) })
        };
        let ruling = event.as_ref().and_then(|event| reference.submit(event, now, true));
        if let (Some(Event { session, kind: EventKind::Call { id, .. } }), Some(ruling)) = (&event, ruling)
            && ruling.verdict != Verdict::Deny
        {
            adversary.unanswered.push((session.to_string(), id.to_string()));
        }
        Step { at: Some(now), event, approved: true, ..Step::default() }
    };
    (0..length).map(step).collect()
}

struct Adversary<'a> {
    rng: &'a mut Rng,
    tools: &'a [&'static str],
    /// The chance, in a hundred, that a number is on a boundary.
    wildness: usize,
    /// The chance that a call is answered before anything else happens.
    patience: usize,
    /// The chance that a call fails or is cancelled.
    mishaps: usize,
    /// Sessions and ids.
    unanswered: Vec<(String, String)>,
    calls: usize,
}

impl Adversary<'_> {
    fn event(&mut self, session: &str) -> EventKind<'static> {
        self.rng.shuffle(&mut self.unanswered);
        let waiting = self.unanswered.iter().position(|(owner, _)| owner == session);
        if let Some(position) = waiting.filter(|_| self.chance(self.patience)) {
            let (id, is_mishap) = (self.unanswered[position].1.clone().into(), self.chance(self.mishaps));
            // A cancelled call stays on the list, since its answer can still come.
            if is_mishap && self.chance(40) {
                return EventKind::Cancel { id };
            }
            self.unanswered.swap_remove(position);
            let value = format!(r#"{{"ok":{},{}}}"#, self.chance(65), self.fields());
            let is_misfit = is_mishap && self.chance(20);
            return EventKind::Result {
                id,
                value: if is_misfit { "0".into() } else { value.into() },
                error: is_mishap && !is_misfit,
            };
        }
        match self.rng.usize(..10) {
            0 => EventKind::User { text: pick(self.rng, &["x", "y", "go on"]).into() },
            1 => EventKind::End,
            _ => {
                self.calls += usize::from(self.chance(92));
                let (tool, args) = (pick(self.rng, self.tools).into(), format!("{{{}}}", self.fields()).into());
                EventKind::Call { id: self.calls.to_string().into(), tool, args, cwd: None }
            }
        }
    }

    fn fields(&mut self) -> String {
        let numbers = if self.chance(self.wildness) { BOUNDARIES } else { NUMBERS };
        format!(r#""k":"{}","n":{}"#, pick(self.rng, KEYS), pick(self.rng, numbers))
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.rng.usize(..100) < percent
    }
}
