//! Traces. They are written without knowing any verdict, so results also come for calls that were denied.

use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind};

use crate::dice::Dice;
use crate::json::Json;
use crate::toolbox::{CONTEXT, JSON_FIELDS, Tool, Toolbox};

/// 2026-03-01T09:00:00Z.
const START: i64 = 1_772_355_600;
/// The lengths of the windows in generated policies, in seconds.
const WINDOWS: &[i64] = &[10, 10, 30, 60];
const MESSAGES: &[&str] =
    &["a", "b", "1", "Use (a), not ab.", "Pay $2.50 or 1 to “a b”!", "On 2026-03-01, 2 or 3?", "..."];
/// Names for `node *`, and near misses of declared ones.
const OTHER_TOOLS: &[&str] = &["get_x", "get_x", "put_x", "put_x", "misc", "misc", "Get_A", "end", "END"];

pub fn generate(mut dice: Dice, toolbox: &Toolbox, length: usize) -> Vec<Step<'static>> {
    let sessions = ["s1", "s2", "s3"][..dice.pick(&[1, 1, 2, 2, 3])].iter();
    let sessions = sessions.map(|name| Session { name, ..Session::default() }).collect();
    let (wildness, patience) = (dice.pick(&[0, 0, 10, 30, 80]), dice.pick(&[35, 60, 90]));
    let mut player = Player { dice, toolbox, sessions, times: Vec::new(), now: START.into(), wildness, patience };
    (0..length).map(|_| player.step()).collect()
}

struct Player<'t> {
    dice: Dice,
    toolbox: &'t Toolbox,
    sessions: Vec<Session<'t>>,
    /// The time of each step so far.
    times: Vec<Decimal>,
    now: Decimal,
    wildness: usize,
    /// The chance that a call is answered before anything else happens.
    patience: usize,
}

#[derive(Default)]
struct Session<'t> {
    name: &'static str,
    is_open: bool,
    /// Every call's id and tool.
    calls: Vec<(String, &'t Tool)>,
    unanswered: Vec<(String, &'t Tool)>,
}

impl<'t> Player<'t> {
    fn step(&mut self) -> Step<'static> {
        self.advance_clock();
        let position = self.dice.below(self.sessions.len());
        let mut session = std::mem::take(&mut self.sessions[position]);
        let event = self.event(&mut session).map(|kind| Event { session: session.name.into(), kind });
        self.sessions[position] = session;
        let may_ask = matches!(event, Some(Event { kind: EventKind::Call { .. } | EventKind::End, .. }));
        Step { at: Some(self.now), event, approved: may_ask && self.dice.percent(85), ..Step::default() }
    }

    /// Time mostly stands still. When it jumps, it often lands on the edge of a window, or just past it.
    fn advance_clock(&mut self) {
        let recent = self.dice.choose(self.times.iter().rev().take(25).copied());
        let next = match (self.dice.below(40), recent) {
            (0..=7, _) => self.now.checked_add(self.dice.pick(&[1, 1, 2, 5]).into()),
            (8 | 9, Some(earlier)) => {
                let past = Decimal::from_units(self.dice.pick(&[0, 0, 1])).unwrap_or_default();
                earlier.checked_add(self.dice.pick(WINDOWS).into()).and_then(|edge| edge.checked_add(past))
            }
            _ => None,
        };
        self.now = self.now.max(next.unwrap_or(self.now));
        self.times.push(self.now);
    }

    /// `None` is a tick.
    fn event(&mut self, session: &mut Session<'t>) -> Option<EventKind<'static>> {
        if !std::mem::replace(&mut session.is_open, true)
            && self.dice.percent(if self.toolbox.has_context { 97 } else { 60 })
        {
            return Some(self.open());
        }
        if !session.unanswered.is_empty() && self.dice.percent(self.patience) {
            let position = self.dice.below(session.unanswered.len());
            let (id, tool) = session.unanswered.remove(position);
            if self.dice.percent(90) {
                return Some(self.result(id, tool));
            }
            session.unanswered.extend(self.dice.percent(60).then(|| (id.clone(), tool)));
            return Some(EventKind::Cancel { id: id.into() });
        }
        let earlier = self.dice.choose(session.calls.iter().rev().take(4).cloned());
        Some(match (self.dice.below(50), earlier) {
            (0, _) if self.dice.percent(50) => return None,
            (0, _) => self.open(),
            (1..=4, _) => EventKind::User { text: self.dice.pick(MESSAGES).into() },
            (5..=9, _) => EventKind::End,
            (10, Some((id, tool))) => self.result(id, tool),
            (11, Some((id, _))) => EventKind::Cancel { id: id.into() },
            (12..=14, Some((id, _))) => self.call(session, id),
            _ => self.call(session, session.calls.len().to_string()),
        })
    }

    fn open(&mut self) -> EventKind<'static> {
        EventKind::Open {
            context: self.json().object(CONTEXT, true).into(),
            cwd: self.dice.percent(80).then(|| "/work".into()),
        }
    }

    fn call(&mut self, session: &mut Session<'t>, id: String) -> EventKind<'static> {
        let tool = &self.toolbox.tools[self.dice.below(self.toolbox.tools.len())];
        let name = if tool.name == "*" || self.dice.percent(1) { self.dice.pick(OTHER_TOOLS) } else { tool.name };
        session.calls.push((id.clone(), tool));
        session.unanswered.push((id.clone(), tool));
        let args = self.json().object(&tool.args, tool.is_open);
        let cwd = self.dice.percent(25).then(|| self.dice.pick(&["/work/a", "/work", "/"]).into());
        EventKind::Call { id: id.into(), tool: name.into(), args: args.into(), cwd }
    }

    fn result(&mut self, id: String, tool: &Tool) -> EventKind<'static> {
        let value = self.json().object(tool.result.as_deref().unwrap_or(JSON_FIELDS), true);
        EventKind::Result { id: id.into(), value: value.into(), error: self.dice.percent(18) }
    }

    fn json(&mut self) -> Json<'_> {
        Json { dice: &mut self.dice, wildness: self.wildness }
    }
}
