//! A turn begins with a prompt, and ends with a stop.

use anyhow::{Context, Result};
use aura_contract::EventKind;
use aura_engine::ledger::{Fate, Input as Recorded};

use super::call::objection;
use super::input::Input;
use super::reply::Reply;
use super::session::Session;

/// Opens the reason for a blocked stop, which several agents then submit as a prompt.
pub const UNFINISHED: &str = "Aura does not let this turn end yet.";
/// How prompts begin that an agent writes itself.
const MACHINE_OPENINGS: &[&str] = &["<task-notification", "<teammate-message", "<system", "<hook_", "<subagent_"];
/// After this, Gemini CLI appends the files that a prompt mentions.
const ATTACHMENTS: &str = "--- Content from referenced files ---";
/// After this many blocked stops with nothing between them, the agent is stuck, and the user gets the turn back.
const MAX_BLOCKED_STOPS: u16 = 8;

pub fn begin(session: &Session<'_>, input: &Input) -> Result<Reply> {
    if let Some(text) = typed(input)? {
        session.submit(EventKind::User { text: text.into() })?;
    }
    Ok(session.agent.accept_prompt())
}

/// What the user typed of a prompt, if anything.
pub fn typed(input: &Input) -> Result<Option<String>> {
    let prompt = input.string(&["prompt"])?.unwrap_or_default();
    let text = prompt.split_once(ATTACHMENTS).map_or(&*prompt, |(typed, _)| typed.trim_end());
    let is_typed = input.string(&["source"])?.is_none_or(|source| source == "user")
        && !text.contains(UNFINISHED)
        && !MACHINE_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening));
    Ok(is_typed.then(|| text.to_owned()))
}

/// Whether the user or an error has stopped the agent, which then claims no end.
pub fn is_broken_off(input: &Input) -> Result<bool> {
    Ok(matches!(input.string(&["status"])?.as_deref(), Some("aborted" | "error")))
}

pub fn end(session: &Session<'_>, input: &Input) -> Result<Reply> {
    // First, since no agent reports a call that its user turned down, and the end would wait for it.
    for call in session.service.engine().running_calls(&session.name)? {
        session.cancel(&call.id)?;
    }
    if is_broken_off(input)? {
        return Ok(Reply::nothing());
    }
    let decision = session.submit(EventKind::End)?.context("the end of the turn got no decision")?;
    if decision.started {
        return Ok(Reply::nothing());
    }
    let latest = session.latest_entries(MAX_BLOCKED_STOPS + 1)?;
    let blocked = latest
        .iter()
        .filter(|entry| entry.input == Recorded::Event(EventKind::End) && entry.outcome.fate != Fate::Started);
    if blocked.count() > MAX_BLOCKED_STOPS.into() {
        return Ok(session.agent.warn(format!("The agent stopped against the policy.\n{}", decision.message())));
    }
    Ok(session.agent.keep_working(&format!("{UNFINISHED}\n{}", objection(session, &decision))))
}
