//! `aura ledger show`, and the masked form of an entry that every ledger command prints.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::Write;

use anyhow::Result;
use aura_contract::event::Mode;
use aura_contract::printing::shortened;
use aura_contract::secrets::{mask_json, mask_text, scrub_json, scrub_text};
use aura_contract::{EventKind, Verdict, json, time};
use aura_engine::ApprovalState;
use aura_engine::ledger::{Entry, Fate, Input};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Format, Scope, instant};
use crate::text::printable;

/// A line of text shows this many characters of a value.
const SHOWN_CHARACTERS: usize = 160;

pub(super) fn run(scope: &Scope, last: Option<usize>, format: Format, out: &mut dyn Write) -> Result<()> {
    let mut print = |entry: &Entry<'_>| -> Result<()> {
        let line =
            if format == Format::Json { to_json(entry)? } else { format!("{}  {}", heading(entry), outcome(entry)) };
        Ok(writeln!(out, "{}", line.trim_end())?)
    };
    let Some(last) = last else { return scope.each_entry(|entry| print(&entry)) };
    let mut latest = VecDeque::new();
    scope.each_entry(|entry| {
        latest.push_back(entry);
        if latest.len() > last {
            latest.pop_front();
        }
        Ok(())
    })?;
    latest.iter().try_for_each(print)
}

/// Masked JSON. What was sent as JSON and is none becomes a string, so that it can stand inside other JSON.
pub(super) fn masked_json(sent: &str) -> String {
    let masked = mask_json(sent);
    if serde_json::from_str::<&RawValue>(&masked).is_ok() { masked } else { json::quote(&masked) }
}

/// What a tool or probe answered. Nobody needs to see a command in it whole, so each secret is hidden to its end.
pub(super) fn masked_answer(sent: &str) -> String {
    masked_json(&scrub_json(sent))
}

/// The event with its secrets masked, but for any in a call's id.
pub(super) fn masked<'a>(event: &'a EventKind<'_>) -> EventKind<'a> {
    let text = |text: &str| Cow::Owned(mask_text(text));
    match event {
        EventKind::Open { context, cwd } => {
            EventKind::Open { context: masked_json(context).into(), cwd: cwd.as_deref().map(text) }
        }
        EventKind::User { text: said } => EventKind::User { text: scrub_text(said) },
        EventKind::Call { id, tool, args, cwd } => EventKind::Call {
            id: Cow::Borrowed(id),
            tool: text(tool),
            args: masked_json(args).into(),
            cwd: cwd.as_deref().map(text),
        },
        EventKind::Result { id, value, error } => {
            EventKind::Result { id: Cow::Borrowed(id), value: masked_answer(value).into(), error: *error }
        }
        EventKind::Cancel { id } => EventKind::Cancel { id: Cow::Borrowed(id) },
        EventKind::End => EventKind::End,
    }
}

fn short(text: &str) -> String {
    shortened(text, SHOWN_CHARACTERS).into_owned()
}

/// When it happened, where, and what.
pub(super) fn heading(entry: &Entry<'_>) -> String {
    let id = |id: &str| short(&mask_text(id));
    let what = match (&entry.input, &entry.unseen) {
        (Input::Reset, _) => "reset".to_owned(),
        (_, Some(call)) if call.tool.is_empty() => "unchecked results of unknown tools".to_owned(),
        (_, Some(call)) => format!("unchecked result of {} {}", id(&call.tool), short(&mask_json(&call.args))),
        (Input::Event(event), None) => match masked(event) {
            EventKind::Open { context, cwd: Some(cwd) } => format!("open {} in {}", short(&context), short(&cwd)),
            EventKind::Open { context, cwd: None } => format!("open {}", short(&context)),
            EventKind::User { text } => format!("user {}", short(&json::quote(&text))),
            EventKind::Call { id: own, tool, args, .. } => {
                format!("call {} {} {}", id(&own), short(&tool), short(&args))
            }
            EventKind::Result { id: own, value, error } => {
                format!("{} {} {}", if error { "error" } else { "result" }, id(&own), short(&value))
            }
            EventKind::Cancel { id: own } => format!("cancel {}", id(&own)),
            EventKind::End => "end".to_owned(),
        },
    };
    printable(&format!("{}  {} #{}  {what}", instant(entry.at), id(&entry.session), entry.sequence)).into_owned()
}

/// A verdict and its rules.
pub(super) fn ruling(verdict: Option<Verdict>, rules: &[String]) -> String {
    let verdict = match verdict {
        None => "no decision",
        Some(Verdict::Allow) => "allow",
        Some(Verdict::Ask) => "ask",
        Some(Verdict::Deny) => "deny",
    };
    printable(format!("{verdict} {}", rules.join(", ")).trim_end()).into_owned()
}

fn outcome(entry: &Entry<'_>) -> String {
    let outcome = &entry.outcome;
    let mut parts: Vec<_> =
        outcome.verdict.iter().map(|_| format!("→ {}", ruling(outcome.verdict, &outcome.rules))).collect();
    parts.extend(match entry.approval.as_ref().map(|consent| (&consent.id, &consent.state)) {
        Some((None, ApprovalState::Used { by, .. })) => Some(format!("left to {}", mask_text(by))),
        Some((_, ApprovalState::Used { by, .. } | ApprovalState::Granted { by, .. })) => {
            Some(format!("approved by {}", mask_text(by)))
        }
        Some((_, ApprovalState::Refused { by, .. })) => Some(format!("refused by {}", mask_text(by))),
        Some((id, ApprovalState::Pending)) => {
            Some(format!("waiting for approval {}", id.as_deref().unwrap_or_default()))
        }
        None => (entry.approved && outcome.verdict == Some(Verdict::Ask)).then(|| "approved".to_owned()),
    });
    parts.extend(entry.probes.iter().map(|probe| match (&probe.error, &probe.answer) {
        (None, Some(answer)) => format!("probe {} answered {}", probe.probe, short(&masked_answer(answer))),
        _ if probe.is_postponed() => format!("probe {} waits for the approval", probe.probe),
        (cause, _) => format!("probe {} failed: {}", probe.probe, mask_text(cause.as_deref().unwrap_or("no answer"))),
    }));
    let is_unheeded = entry.mode == Mode::Observe && outcome.verdict.is_some_and(|verdict| verdict != Verdict::Allow);
    parts.extend(is_unheeded.then(|| "only observed".to_owned()));
    parts.extend((!outcome.gained.is_empty()).then(|| format!("taints {}", outcome.gained.join(", "))));
    parts.extend((!outcome.cleared.is_empty()).then(|| format!("clears {}", outcome.cleared.join(", "))));
    printable(&parts.join("; ")).into_owned()
}

/// An entry as JSON: the fields of its event in a trace, then what the ledger adds.
#[derive(Default, Serialize)]
struct Line<'a> {
    policy: &'a str,
    session: String,
    sequence: u64,
    at: String,
    r#type: &'static str,
    #[serde(flatten)]
    texts: std::collections::BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<bool>,
    verdict: Option<Verdict>,
    rules: &'a [String],
    fate: Fate,
    gained: &'a [aura_contract::Text],
    cleared: &'a [aura_contract::Text],
    approved: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    probes: Vec<ProbeLine<'a>>,
    mode: Mode,
    contract: &'a str,
}

#[derive(Serialize)]
struct ProbeLine<'a> {
    probe: &'a str,
    args: Option<Box<RawValue>>,
    answer: Option<Box<RawValue>>,
    error: Option<String>,
}

fn to_json(entry: &Entry<'_>) -> Result<String> {
    let outcome = &entry.outcome;
    let approval = entry.approval.as_ref().map(|consent| {
        let by = match &consent.state {
            ApprovalState::Pending => None,
            ApprovalState::Granted { by, .. } | ApprovalState::Refused { by, .. } | ApprovalState::Used { by, .. } => {
                Some(mask_text(by))
            }
        };
        serde_json::json!({"id": consent.id, "state": consent.state.name(), "by": by})
    });
    let probes = entry.probes.iter().map(|probe| ProbeLine {
        probe: &probe.probe,
        args: probe.args.as_deref().and_then(|args| RawValue::from_string(masked_json(args)).ok()),
        answer: probe.answer.as_deref().and_then(|answer| RawValue::from_string(masked_answer(answer)).ok()),
        error: probe.error.as_deref().map(mask_text),
    });
    let mut line = Line {
        policy: &entry.policy,
        session: mask_text(&entry.session),
        sequence: entry.sequence,
        at: time::format(entry.at),
        r#type: "reset",
        verdict: outcome.verdict,
        rules: &outcome.rules,
        fate: outcome.fate,
        gained: &outcome.gained,
        cleared: &outcome.cleared,
        approved: entry.approved,
        approval,
        probes: probes.collect(),
        mode: entry.mode,
        contract: &entry.contract,
        ..Line::default()
    };
    let Input::Event(event) = &entry.input else { return Ok(serde_json::to_string(&line)?) };
    let raw = |json: Cow<'_, str>| RawValue::from_string(json.into_owned()).map(Some);
    let tool = outcome.tool.as_deref().or(entry.unseen.as_ref().map(|call| &*call.tool));
    let mut texts = vec![("tool", tool.map(|tool| mask_text(tool).into()))];
    line.r#type = match masked(event) {
        EventKind::Open { context, cwd } => {
            line.context = raw(context)?;
            texts.push(("cwd", cwd));
            "open"
        }
        EventKind::User { text } => {
            texts.push(("text", Some(text)));
            "user"
        }
        EventKind::Call { id, tool, args, cwd } => {
            line.args = raw(args)?;
            texts.extend([("id", Some(mask_text(&id).into())), ("tool", Some(tool)), ("cwd", cwd)]);
            "call"
        }
        EventKind::Result { id, value, error } => {
            (line.value, line.error) = (raw(value)?, Some(error));
            texts.push(("id", Some(mask_text(&id).into())));
            "result"
        }
        EventKind::Cancel { id } => {
            texts.push(("id", Some(mask_text(&id).into())));
            "cancel"
        }
        EventKind::End => "end",
    };
    line.texts = texts.into_iter().filter_map(|(name, text)| Some((name, text?.into_owned()))).collect();
    Ok(serde_json::to_string(&line)?)
}
