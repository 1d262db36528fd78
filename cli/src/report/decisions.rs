//! A replayed trace: as a story for a person, or one decision to a line for a program.

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::anyhow;
use ariadne::Color;
use aura_contract::event::{Mode, rule};
use aura_contract::json::quote;
use aura_contract::trace::{Expectation, Step};
use aura_contract::{Event, EventKind, Text, Verdict};
use aura_driver::status::Status;
use aura_engine::Decision;
use aura_sidecar::serve::answer::rewritten;
use aura_sidecar::telemetry::kind_and_id;
use serde::Serialize;
use serde_json::value::RawValue;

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
    mode: Mode,
    /// By session and id, the tools of the calls that await a result. An id can be used again after a cancel.
    awaited: HashMap<(Text, Text), Vec<Text>>,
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
    session: &'a str,
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    verdict: Verdict,
    rules: Vec<String>,
    message: String,
    /// What the model gets of a result that `drops` or `masks` has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    /// Why it gets nothing of an allowed result.
    #[serde(skip_serializing_if = "Option::is_none")]
    withheld: Option<String>,
}

impl<'a, W: Write> Narrator<'a, W> {
    /// Starts on the trace of this name.
    pub fn new(mut out: W, name: &'a str, style: Style, mode: Mode) -> io::Result<Self> {
        if let Style::Text(_) = style {
            writeln!(out, "{}", printable(name))?;
        }
        Ok(Self { out, name, style, mode, awaited: HashMap::new(), session: "default".into(), tally: Tally::default() })
    }

    /// Tells one step.
    pub fn tell(&mut self, line: usize, step: &Step<'_>, decision: Option<Decision>) -> io::Result<()> {
        if let Some(event) = &step.event {
            let tool = decision.as_ref().and_then(|decision| self.record(event, step.approved, decision));
            match (self.style, &decision) {
                (Style::Text(palette), _) => self.story(line, step, tool.as_deref(), decision.as_ref(), palette)?,
                (Style::Json { names_file }, Some(decision)) => {
                    let (kind, id) = kind_and_id(&event.kind);
                    let (file, session, tool) = (names_file.then_some(self.name), &*event.session, tool.as_deref());
                    let (verdict, rules, message) = (decision.verdict, decision.rules(), decision.message());
                    let shown = rewritten(event, decision);
                    let (withheld, value) = (shown.as_ref().err().map(ToString::to_string), shown.ok().flatten());
                    write_json(
                        &mut self.out,
                        &Line { file, line, session, r#type: kind, id, tool, verdict, rules, message, value, withheld },
                    )?;
                }
                (Style::Json { .. }, None) => {}
            }
        }
        step.expect.iter().try_for_each(|expectation| self.check(line, expectation, decision.as_ref()))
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

    /// Counts a decision, and gives the tool that it is about.
    fn record(&mut self, event: &Event<'_>, approved: bool, decision: &Decision) -> Option<Text> {
        let is_denied = usize::from(decision.verdict == Verdict::Deny);
        match &event.kind {
            EventKind::Call { id, tool, .. } => {
                self.tally.allowed += usize::from(decision.verdict == Verdict::Allow);
                self.tally.asked += usize::from(decision.verdict == Verdict::Ask);
                self.tally.denied += is_denied;
                if self.starts(approved, decision) {
                    self.awaited.entry((Text::new(&event.session), Text::new(id))).or_default().push(Text::new(tool));
                }
                Some(Text::new(tool))
            }
            EventKind::Result { id, .. } => {
                self.tally.denied_results += is_denied;
                let (key, mut tools) = self.awaited.remove_entry(&(Text::new(&event.session), Text::new(id)))?;
                let tool = tools.pop();
                self.awaited.extend((!tools.is_empty()).then_some((key, tools)));
                tool
            }
            _ => {
                self.tally.denied_ends += is_denied;
                None
            }
        }
    }

    fn starts(&self, approved: bool, decision: &Decision) -> bool {
        let unrecorded = [rule::DUPLICATE_ID, rule::UNKNOWN_NODE, rule::CONTEXT];
        match (self.mode, decision.verdict) {
            (_, Verdict::Allow) => true,
            (Mode::Enforce, verdict) => verdict == Verdict::Ask && approved,
            (Mode::Observe, _) => decision.reasons.iter().all(|reason| !unrecorded.contains(&&*reason.rule)),
        }
    }

    fn story(
        &mut self,
        line: usize,
        step: &Step<'_>,
        tool: Option<&str>,
        decision: Option<&Decision>,
        palette: Palette,
    ) -> io::Result<()> {
        let Some(event @ Event { session, kind }) = &step.event else { return Ok(()) };
        let (tool, data) = (shortened(tool.unwrap_or_default(), NAME_LENGTH), |json| shortened(json, DATA_LENGTH));
        let words = match kind {
            EventKind::Result { .. } if decision.is_none() => return Ok(()),
            EventKind::Open { context, .. } => format!("the session opens with {}", data(context)),
            EventKind::User { text } => format!("the user says {}", shortened(&quote(text), DATA_LENGTH)),
            EventKind::Call { args, .. } => format!("{tool} {}", data(args)),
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
        let (verdict, color) = verdict_style(decision.verdict);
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
        match rewritten(event, decision) {
            Ok(None) => {}
            Ok(Some(value)) => writeln!(self.out, "{INDENT} the model sees {}", shortened(value.get(), DATA_LENGTH))?,
            Err(error) => writeln!(self.out, "{INDENT} the model sees nothing: {error}")?,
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

    fn check(&mut self, line: usize, expectation: &Expectation, decision: Option<&Decision>) -> io::Result<()> {
        self.tally.expectations += 1;
        let ruling = decision.map(Decision::ruling);
        if ruling.as_ref().is_some_and(|ruling| expectation.is_met_by(ruling)) {
            return Ok(());
        }
        self.tally.unmet += 1;
        let expected = described(expectation.verdict, expectation.rules.as_deref().unwrap_or_default());
        let actual = ruling.map_or("no decision".to_owned(), |ruling| described(ruling.verdict, &ruling.rules));
        // Flushed first, so that on a terminal the complaint follows the event.
        self.out.flush()?;
        terminal::complain(&anyhow!("in `{}`: line {line}: expected {expected}, but got {actual}", self.name));
        Ok(())
    }
}

fn verdict_style(verdict: Verdict) -> (&'static str, Color) {
    match verdict {
        Verdict::Allow => ("allow", Color::Green),
        Verdict::Ask => ("ask", Color::Yellow),
        Verdict::Deny => ("deny", Color::Red),
    }
}

fn described(verdict: Verdict, rules: &[String]) -> String {
    let (verdict, _) = verdict_style(verdict);
    if rules.is_empty() { verdict.to_owned() } else { format!("{verdict} by `{}`", rules.join("`, `")) }
}
