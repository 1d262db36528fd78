//! A replayed trace: as a story for a person, or one decision to a line for a program.

use std::io::{self, Write};

use anyhow::anyhow;
use ariadne::Color;
use aura_contract::json::quote;
use aura_contract::trace::Step;
use aura_contract::{Event, EventKind, Text, Verdict};
use aura_driver::player::as_delivered;
use aura_driver::status::Status;
use aura_driver::suite::Unmet;
use aura_engine::Decision;
use aura_sidecar::serve::answer::{Answer, rewritten};
use serde::Serialize;

use crate::terminal::{self, Palette, counted, printable, shortened, write_json};

/// The characters of a name, and of arguments or a message, that a story shows.
const NAME_LENGTH: usize = 80;
const DATA_LENGTH: usize = 160;
/// Puts a reason under the event that it explains.
const INDENT: &str = "                ";

/// How decisions are told.
#[derive(Clone, Copy)]
pub enum Style {
    /// As a story.
    Text(Palette),
    /// As JSON Lines.
    Json {
        /// Whether each line says which trace it is from.
        names_file: bool,
    },
}

/// Tells the steps of one trace, and checks their expectations.
pub struct Narrator<'a, W> {
    /// Where the telling goes.
    pub out: W,
    name: &'a str,
    style: Style,
    session: Text,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    allowed: usize,
    asked: usize,
    denied: usize,
    denied_results: usize,
    denied_ends: usize,
    expectations: usize,
    unmet: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    line: usize,
    #[serde(flatten)]
    answer: Answer<'a>,
}

impl<'a, W: Write> Narrator<'a, W> {
    /// Starts on the trace of this name.
    pub fn new(mut out: W, name: &'a str, style: Style) -> io::Result<Self> {
        if let Style::Text(_) = style {
            writeln!(out, "{}", printable(name))?;
        }
        Ok(Self { out, name, style, session: "default".into(), tally: Tally::default() })
    }

    /// Tells one step.
    pub fn tell(&mut self, line: usize, step: &Step<'_>, decision: Option<Decision>) -> io::Result<()> {
        let decision = decision.map(|decision| as_delivered(step, decision));
        if let Some(event) = &step.event {
            decision.iter().for_each(|decision| self.tally.count(event, decision.verdict));
            match (self.style, &decision) {
                (Style::Text(palette), _) => self.story(line, step, decision.as_ref(), palette)?,
                (Style::Json { names_file }, Some(decision)) => {
                    let mut answer = Answer::new(event, decision);
                    // In an audit, a call goes ahead whether or not anybody agreed.
                    answer.approved = answer.approved.and(Some(step.approved));
                    write_json(&mut self.out, &Line { file: names_file.then_some(self.name), line, answer })?;
                }
                (Style::Json { .. }, None) => {}
            }
        }
        self.tally.expectations += usize::from(step.expect.is_some());
        if let Some(unmet) = Unmet::of(line, step, decision.as_ref()) {
            self.tally.unmet += 1;
            // Flushed first, so that on a terminal the complaint follows the event.
            self.out.flush()?;
            terminal::complain(&anyhow!("in `{}`: line {line}: {unmet}", self.name));
        }
        Ok(())
    }

    /// Ends with a summary, and tells whether every expectation was met.
    pub fn finish(mut self) -> io::Result<Status> {
        let Tally { allowed, asked, denied, denied_results, denied_ends, expectations, unmet } = self.tally;
        if let Style::Text(_) = self.style {
            let calls = counted(allowed + asked + denied, "call");
            let mut parts = vec![format!("{calls}: {allowed} allowed, {asked} asked, {denied} denied")];
            parts.extend((denied_results > 0).then(|| format!("{} denied", counted(denied_results, "result"))));
            parts.extend((denied_ends > 0).then(|| format!("{} of a turn denied", counted(denied_ends, "end"))));
            let met = || format!("{} of {} met", expectations - unmet, counted(expectations, "expectation"));
            parts.extend((expectations > 0).then(met));
            writeln!(self.out, "{}", parts.join("; "))?;
        }
        self.out.flush()?;
        Ok(if unmet == 0 { Status::Passed } else { Status::Failed })
    }

    fn story(&mut self, line: usize, step: &Step<'_>, decision: Option<&Decision>, palette: Palette) -> io::Result<()> {
        let Some(event @ Event { session, kind }) = &step.event else { return Ok(()) };
        let answering = decision.and_then(|decision| decision.tool.as_deref()).unwrap_or_default();
        let (tool, data) = (shortened(answering, NAME_LENGTH), |json| shortened(json, DATA_LENGTH));
        let words = match kind {
            EventKind::Result { .. } if decision.is_none() => return Ok(()),
            EventKind::Open { context, .. } => format!("the session opens with {}", data(context)),
            EventKind::User { text } => format!("the user says {}", shortened(&quote(text), DATA_LENGTH)),
            EventKind::Call { tool, args, .. } => format!("{} {}", shortened(tool, NAME_LENGTH), data(args)),
            EventKind::Result { value, error: false, .. } => format!("  {tool} answers {}", data(value)),
            EventKind::Result { value, error: true, .. } => format!("  {tool} fails with {}", data(value)),
            EventKind::Cancel { id } => format!("the call `{}` is cancelled", shortened(id, NAME_LENGTH)),
            EventKind::End => "the turn ends".to_owned(),
        };
        if self.session != **session {
            self.session = Text::new(session);
            writeln!(self.out, "  session {}", shortened(session, NAME_LENGTH))?;
        }
        let Some(decision) = decision else { return writeln!(self.out, "{line:>6}         {words}") };
        let (verdict, color) = (decision.verdict.name(), color_of(decision.verdict));
        let approval = match (decision.verdict, step.approved) {
            (Verdict::Ask, true) => " (approved)",
            (Verdict::Ask, false) => " (not approved)",
            _ => "",
        };
        writeln!(self.out, "{line:>6}  {}  {words}{approval}", palette.paint(format!("{verdict:5}"), color))?;
        for answer in &step.probes {
            let told = answer.answer.as_deref().map_or("nothing".into(), |json| shortened(json, DATA_LENGTH));
            writeln!(self.out, "{INDENT} the probe {} answers {told}", shortened(&answer.probe, NAME_LENGTH))?;
        }
        if let Ok(Some(value)) = rewritten(event, decision) {
            writeln!(self.out, "{INDENT} the model sees {}", shortened(value.get(), DATA_LENGTH))?;
        }
        for reason in &decision.reasons {
            let place = reason.position.as_ref().map(|at| format!(" ({}:{})", at.file, at.line)).unwrap_or_default();
            let rule = palette.paint(printable(&reason.rule), color);
            writeln!(self.out, "{INDENT} {rule}: {}{}", printable(&reason.message), printable(&place))?;
        }
        if !decision.open_steps.is_empty() {
            writeln!(self.out, "{INDENT} open now: {}", printable(&decision.open_steps.join(", ")))?;
        }
        Ok(())
    }
}

impl Tally {
    fn count(&mut self, event: &Event<'_>, verdict: Verdict) {
        match (&event.kind, verdict) {
            (EventKind::Call { .. }, Verdict::Allow) => self.allowed += 1,
            (EventKind::Call { .. }, Verdict::Ask) => self.asked += 1,
            (EventKind::Call { .. }, Verdict::Deny) => self.denied += 1,
            (EventKind::Result { .. }, Verdict::Deny) => self.denied_results += 1,
            (_, Verdict::Deny) => self.denied_ends += 1,
            _ => {}
        }
    }
}

fn color_of(verdict: Verdict) -> Color {
    match verdict {
        Verdict::Allow => Color::Green,
        Verdict::Ask => Color::Yellow,
        Verdict::Deny => Color::Red,
    }
}
