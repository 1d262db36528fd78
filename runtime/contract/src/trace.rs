//! Recorded events, one JSON object to a line, and the clock that they imply.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crate::json::{self, JsonError, excerpt, quote};
use crate::probe::Answer;
use crate::{Decimal, Event, EventKind, Ruling, Verdict, time};

const DEFAULT_SESSION: &str = "default";
const PROBES: &str =
    "an array of objects with a `probe`, and with no other fields but `args`, `answer` and `postponed`";

/// One line of a trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step<'a> {
    /// When it happened, if the line says.
    pub at: Option<Decimal>,
    /// `None` for a `tick`, and for the ignored types `assistant` and `note`.
    pub event: Option<Event<'a>>,
    /// Whether a person approved the call.
    pub approved: bool,
    /// What probes answered.
    pub probes: Vec<Answer>,
    /// The decision that the trace's author expects.
    pub expect: Option<Expectation>,
}

/// An expected decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// The verdict.
    pub verdict: Verdict,
    /// The rules, as a set, if they matter.
    pub rules: Option<Vec<String>>,
}

/// A line that is no event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// It does not even start like an object.
    #[error("expected an event: a trace has one JSON object to a line, and nothing else")]
    NotAnObject,
    /// It is not well formed, or repeats a key.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// It lacks this field.
    #[error("the event has no `{0}`")]
    Missing(&'static str),
    /// A field holds the wrong thing.
    #[error("`{field}` must be {expected}")]
    Invalid {
        /// The field.
        field: &'static str,
        /// What it should hold.
        expected: &'static str,
    },
    /// Its type is none of the known ones.
    #[error(
        "unknown event type `{}`: the types are open, user, call, result, cancel, end, tick, assistant and note",
        excerpt(.0)
    )]
    UnknownType(String),
}

impl<'a> Step<'a> {
    /// Reads one line. `args`, `value` and `context` stay as they were written, for a signature to judge.
    pub fn parse(line: &'a str) -> Result<Self, TraceError> {
        if !line.trim_start().starts_with('{') {
            return Err(TraceError::NotAnObject);
        }
        let fields = Fields(json::members(line)?);
        let kind = match &*fields.required("type")? {
            "open" => Some(EventKind::Open { context: fields.json("context", "{}"), cwd: fields.string("cwd")? }),
            "user" => Some(EventKind::User { text: fields.required("text")? }),
            "call" => Some(EventKind::Call {
                id: fields.required("id")?,
                tool: fields.required("tool")?,
                args: fields.json("args", "{}"),
                cwd: fields.string("cwd")?,
            }),
            "result" => Some(EventKind::Result {
                id: fields.required("id")?,
                value: fields.json("value", "null"),
                error: fields.flag("error")?,
            }),
            "cancel" => Some(EventKind::Cancel { id: fields.required("id")? }),
            "end" => Some(EventKind::End),
            "tick" => None,
            "assistant" | "note" => return Ok(Self::default()),
            other => return Err(TraceError::UnknownType(other.to_owned())),
        };
        let session = fields.string("session")?.unwrap_or(DEFAULT_SESSION.into());
        Ok(Self {
            at: fields.at()?,
            event: kind.map(|kind| Event { session, kind }),
            approved: fields.flag("approved")?,
            probes: fields.read("probes", PROBES, Answer::parse_all)?.unwrap_or_default(),
            expect: fields.expectation()?,
        })
    }

    /// The line that [`Self::parse`] reads as this step.
    pub fn to_json(&self) -> String {
        let mut fields = self.event.as_ref().map_or_else(|| vec![("type", quote("tick"))], event_fields);
        fields.extend(self.at.map(|at| ("at", instant_to_json(at))));
        fields.extend(self.approved.then(|| ("approved", true.to_string())));
        let probes: Vec<_> = self.probes.iter().map(Answer::to_json).collect();
        fields.extend((!probes.is_empty()).then(|| ("probes", format!("[{}]", probes.join(",")))));
        if let Some(Expectation { verdict, rules }) = &self.expect {
            fields.push(("expect", serde_json::json!(verdict).to_string()));
            fields.extend(rules.iter().map(|rules| ("rules", serde_json::json!(rules).to_string())));
        }
        let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        format!("{{{}}}", fields.join(","))
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Step<'static> {
        let Self { at, event, approved, probes, expect } = self;
        Step { at, event: event.map(Event::into_owned), approved, probes, expect }
    }
}

fn event_fields(event: &Event<'_>) -> Vec<(&'static str, String)> {
    // In JSON a line break can only be white space between tokens.
    let one_line = |json: &str| json.replace(['\n', '\r'], " ");
    let (kind, mut fields, cwd) = match &event.kind {
        EventKind::Open { context, cwd } => ("open", vec![("context", one_line(context))], cwd),
        EventKind::User { text } => ("user", vec![("text", quote(text))], &None),
        EventKind::Call { id, tool, args, cwd } => {
            ("call", vec![("id", quote(id)), ("tool", quote(tool)), ("args", one_line(args))], cwd)
        }
        EventKind::Result { id, value, error } => {
            let fields = [("id", quote(id)), ("value", one_line(value))].into_iter();
            ("result", fields.chain(error.then(|| ("error", true.to_string()))).collect(), &None)
        }
        EventKind::Cancel { id } => ("cancel", vec![("id", quote(id))], &None),
        EventKind::End => ("end", Vec::new(), &None),
    };
    fields.extend(cwd.iter().map(|cwd| ("cwd", quote(cwd))));
    [("session", quote(&event.session)), ("type", quote(kind))].into_iter().chain(fields).collect()
}

/// A date where that loses nothing, else seconds.
fn instant_to_json(at: Decimal) -> String {
    let text = time::format(at);
    if time::parse(&text) == Some(at) { quote(&text) } else { at.to_string() }
}

impl Event<'_> {
    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Event<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        let kind = match self.kind {
            EventKind::Open { context, cwd } => EventKind::Open { context: own(context), cwd: cwd.map(own) },
            EventKind::User { text } => EventKind::User { text: own(text) },
            EventKind::Call { id, tool, args, cwd } => {
                EventKind::Call { id: own(id), tool: own(tool), args: own(args), cwd: cwd.map(own) }
            }
            EventKind::Result { id, value, error } => EventKind::Result { id: own(id), value: own(value), error },
            EventKind::Cancel { id } => EventKind::Cancel { id: own(id) },
            EventKind::End => EventKind::End,
        };
        Event { session: own(self.session), kind }
    }
}

impl Expectation {
    /// Whether this is the decision that was expected.
    pub fn is_met_by(&self, ruling: &Ruling) -> bool {
        let is_same_set = |rules: &Vec<String>| {
            rules.iter().all(|rule| ruling.rules.contains(rule)) && ruling.rules.iter().all(|rule| rules.contains(rule))
        };
        self.verdict == ruling.verdict && self.rules.as_ref().is_none_or(is_same_set)
    }
}

/// An event's members. One that is `null` counts as absent.
struct Fields<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Fields<'a> {
    fn raw(&self, field: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key == field).map(|(_, raw)| *raw).filter(|raw| *raw != "null")
    }

    fn read<T>(
        &self,
        field: &'static str,
        expected: &'static str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>, TraceError> {
        self.raw(field).map(|raw| read(raw).ok_or(TraceError::Invalid { field, expected })).transpose()
    }

    fn json(&self, field: &str, default: &'static str) -> Cow<'a, str> {
        self.raw(field).unwrap_or(default).into()
    }

    fn string(&self, field: &'static str) -> Result<Option<Cow<'a, str>>, TraceError> {
        self.read(field, "a string", json::string)
    }

    fn required(&self, field: &'static str) -> Result<Cow<'a, str>, TraceError> {
        self.string(field)?.ok_or(TraceError::Missing(field))
    }

    fn flag(&self, field: &'static str) -> Result<bool, TraceError> {
        Ok(self.read(field, "`true` or `false`", |raw| raw.parse().ok())?.unwrap_or(false))
    }

    fn at(&self) -> Result<Option<Decimal>, TraceError> {
        self.read("at", "an ISO 8601 date or date-time, or a number of seconds since 1970", |raw| {
            json::string(raw).map_or_else(|| Decimal::parse(raw).ok(), |text| time::parse(&text))
        })
    }

    fn expectation(&self) -> Result<Option<Expectation>, TraceError> {
        let verdict = self.read("expect", "`allow`, `deny` or `ask`", |raw| serde_json::from_str(raw).ok())?;
        let Some(verdict) = verdict else { return Ok(None) };
        let rules = self.read("rules", "an array of strings", |raw| serde_json::from_str(raw).ok())?;
        Ok(Some(Expectation { verdict, rules }))
    }
}

/// The time in a trace. It starts at the first `at`, or at a fallback if a call comes first, and never goes back.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    fallback: Decimal,
    now: Option<Decimal>,
}

impl Clock {
    /// A clock that has not started.
    pub fn new(fallback: Decimal) -> Self {
        Self { fallback, now: None }
    }

    /// The time of the next step. Until the clock has started, that is the fallback for want of anything better.
    pub fn advance(&mut self, step: &Step<'_>) -> Decimal {
        let is_call = matches!(step.event, Some(Event { kind: EventKind::Call { .. }, .. }));
        self.now = self.now.max(step.at).or(is_call.then_some(self.fallback));
        self.now.unwrap_or(self.fallback)
    }

    /// Whether a step has fixed the time. The steps before that one belong at its time too.
    pub fn has_started(&self) -> bool {
        self.now.is_some()
    }
}
