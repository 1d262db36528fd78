//! A tool has answered or failed.

use anyhow::{Context, Result};
use aura_contract::manifest::RuleKind;
use aura_contract::rewrite::{self, Rewrite};
use aura_contract::{EventKind, Shape, Verdict, json};
use aura_engine::ledger::Input as Recorded;
use aura_engine::{Contract, Decision, UnseenCall};

use super::agent::{Agent, Moment};
use super::call::{Likeness, is_mcp};
use super::input::{Input, RESULT_FIELDS};
use super::reply::Reply;
use super::session::Session;
use crate::mcp::clean::{self, CleanError};
use crate::mcp::methods::Governed;
use crate::mcp::object::Object;
use crate::mcp::result::{self, Outcome, text_block};
use crate::text::{quoted, same_json};

/// How far back in the ledger a result without an id looks for its call, if that was cancelled.
const LATE_ENTRIES: u16 = 64;

/// What the agent says of a call.
struct Report {
    /// What the tool gave, as JSON.
    output: String,
    is_error: bool,
    /// Whether the agent stopped the call before it ran.
    is_refused: bool,
}

pub fn decide(session: &Session<'_>, input: &Input, moment: Moment) -> Result<Reply> {
    let (agent, tool, cwd) = (session.agent, input.tool()?, input.cwd()?);
    let args = input.arguments().unwrap_or_default();
    let call = &UnseenCall { tool: (&tool).into(), args: (&args).into(), cwd: cwd.as_deref().map(Into::into) };
    let report = Report::read(agent, input, moment)?;
    let (id, likeness) = (input.call_id()?, || Likeness::of(&tool, &args, cwd.as_deref()));
    if report.is_refused {
        id.iter().try_for_each(|id| session.cancel(id))?;
        return Ok(Reply::nothing());
    }
    let (engine, is_mcp) = (session.service.engine(), is_mcp(input, &tool));
    let (outcome, has_unchecked_text) = report.outcome(engine.contract(), &tool, is_mcp)?;
    let decision = match id {
        Some(id) => submit(session, [id], &outcome)?,
        None => submit_to_like_call(session, &likeness(), &outcome)?,
    };
    // No condition has been evaluated for a call that Aura never saw, so each counts as true.
    let rewrites = decision.as_ref().map_or(clean::possible(engine.contract(), &tool), |decision| &decision.rewrites);
    let cleaned = report.cleaned(rewrites, &outcome, is_mcp);
    if decision.is_none() {
        session.taint(call)?;
    }
    let ran = || format!("The call to {} ran, but Aura", quoted(&tool));
    let is_replaceable = moment == Moment::Result && rewrites.iter().all(|rewrite| agent.can_apply(rewrite, is_mcp));
    let text = match (&decision, cleaned) {
        (Some(decision), _) if decision.verdict != Verdict::Allow => {
            format!("{} rejected its result.\n{}", ran(), decision.message())
        }
        (_, Ok(Some((json, text)))) if is_replaceable => return Ok(agent.rewrite(is_mcp, &json, &text)),
        (_, Err(error)) if is_replaceable => format!("{} withheld its result: {error}.", ran()),
        (_, Ok(Some(_)) | Err(_)) => {
            session.taint(&UnseenCall::default())?;
            return Ok(agent.halt(&format!("{} cannot take out of its output what the policy hides.", ran())));
        }
        (Some(_), Ok(None)) if has_unchecked_text => outcome.value,
        (_, Ok(None)) => return Ok(Reply::nothing()),
    };
    let replacement = (moment == Moment::Result).then(|| agent.replace(&tool, is_mcp, &report.output, &text));
    if replacement.as_ref().is_none_or(|replacement| !replacement.is_certain) {
        session.taint(call)?;
    }
    Ok(replacement.map_or_else(Reply::nothing, |replacement| replacement.reply))
}

/// Offers the result to each call in turn, since another process may have finished one meanwhile.
fn submit(session: &Session<'_>, ids: impl IntoIterator<Item = String>, outcome: &Outcome) -> Result<Option<Decision>> {
    let offer = |id: String| {
        session.submit(EventKind::Result { id: id.into(), value: (&outcome.value).into(), error: outcome.is_error })
    };
    ids.into_iter().find_map(|id| offer(id).transpose()).transpose()
}

fn submit_to_like_call(session: &Session<'_>, likeness: &Likeness, outcome: &Outcome) -> Result<Option<Decision>> {
    let running = session.service.engine().running_calls(&session.name)?.into_iter().map(|call| call.id);
    let mut ids: Vec<_> = running.filter(|id| id.starts_with(&likeness.anywhere)).collect();
    // The call itself may have changed the folder.
    ids.sort_by_key(|id| !id.starts_with(&likeness.with_folder));
    if let Some(decision) = submit(session, ids, outcome)? {
        return Ok(Some(decision));
    }
    let cancelled = session.latest_entries(LATE_ENTRIES)?.into_iter().rev().filter_map(|entry| match entry.input {
        Recorded::Event(EventKind::Cancel { id }) if id.starts_with(&likeness.anywhere) => Some(id.into_owned()),
        _ => None,
    });
    submit(session, cancelled, outcome)
}

impl Report {
    fn read(agent: Agent, input: &Input, moment: Moment) -> Result<Self> {
        if moment == Moment::Failure {
            let is_refused = input.string(&["failure_type"])?.as_deref() == Some("permission_denied");
            let output = input.get(&["error", "error_message"]).unwrap_or("null").to_owned();
            return Ok(Self { output, is_error: true, is_refused });
        }
        let raw = input.get(RESULT_FIELDS).unwrap_or("null");
        let plain = |output: &str| Self { output: output.to_owned(), is_error: false, is_refused: false };
        Ok(match agent {
            Agent::ClaudeCode | Agent::Codex => plain(raw),
            Agent::Cursor => {
                plain(json::string(raw).filter(|inner| json::check(inner).is_ok()).as_deref().map_or(raw, str::trim))
            }
            Agent::Gemini => {
                let response = Object::parse(raw, "`tool_response`")?;
                let mut text = text_of_parts(response.get("llmContent").unwrap_or("[]"))?;
                // The model may get an error's own message instead.
                if let Some(message) =
                    response.string_at(&["error", "message"]).filter(|message| !text.contains(message))
                {
                    text = format!("{text}\n{message}");
                }
                Self { is_error: response.get("error").is_some(), ..plain(&json::quote(&text)) }
            }
            Agent::Copilot => {
                let result = Object::parse(raw, "`toolResult`")?;
                let kind = result.string("resultType")?.or(result.string("result_type")?);
                Self {
                    is_error: kind.as_deref().is_some_and(|kind| kind != "success"),
                    is_refused: matches!(kind.as_deref(), Some("denied" | "rejected")),
                    ..plain(result.get("textResultForLlm").or(result.get("text_result_for_llm")).unwrap_or("null"))
                }
            }
        })
    }

    /// The value that rules see, and whether the result also has text that its `ensure` clauses would miss.
    fn outcome(&self, contract: &Contract, tool: &str, is_mcp: bool) -> Result<(Outcome, bool)> {
        let Some(mut result) = self.as_mcp_result(is_mcp).filter(|_| !self.is_error) else {
            return Ok((Outcome { value: self.output.clone(), is_error: self.is_error }, false));
        };
        let route = contract.route(tool);
        let node = route.and_then(|(node, _)| contract.manifest().nodes.get(node.index()));
        let is_ensured = node.is_some_and(|node| node.rules.iter().any(|rule| rule.kind == RuleKind::Ensure));
        let shape = route.map_or(&Shape::Json, |(_, signature)| &signature.result);
        let content = result.get("content").map(str::to_owned);
        let outcome = Outcome::read(Governed::Tool, &mut result, shape, is_ensured)?;
        Ok((outcome, result.get("content") != content.as_deref()))
    }

    /// The output as JSON and as text, if the rewrites change it.
    fn cleaned(
        &self,
        rewrites: &[Rewrite],
        outcome: &Outcome,
        is_mcp: bool,
    ) -> Result<Option<(String, String)>, CleanError> {
        if rewrites.is_empty() {
            return Ok(None);
        }
        let Some(original) = self.as_mcp_result(is_mcp) else {
            let json = rewrite::apply(rewrites, &self.output, self.is_error)?;
            return Ok((json != self.output).then(|| (json.to_string(), json.into_owned())));
        };
        let mut clean = original.clone();
        clean::result(rewrites, &mut clean, outcome)?;
        if same_json(&clean.to_string(), &original.to_string()) {
            return Ok(None);
        }
        let text = result::text(Governed::Tool, &clean)?.unwrap_or_default();
        Ok(Some((json::quote(&text), text)))
    }

    /// Agents pass on a whole MCP result, its blocks, or its text. Any tool's text is read like that text.
    fn as_mcp_result(&self, is_mcp: bool) -> Option<Object> {
        if let Some(text) = json::string(&self.output) {
            return Some([("content", format!("[{}]", text_block(&text)))].into());
        }
        let is_block = |raw: &&str| Object::parse(raw, "a block").is_ok_and(|block| block.has("type"));
        let are_blocks = |raw: &str| json::elements(raw).is_ok_and(|blocks| blocks.iter().all(is_block));
        if !is_mcp {
            return None;
        }
        if are_blocks(&self.output) {
            return Some([("content", self.output.clone())].into());
        }
        let result = Object::parse(&self.output, "the result").ok()?;
        (result.has("structuredContent") || result.get("content").is_some_and(are_blocks)).then_some(result)
    }
}

/// Gemini's content is a string, a part, or a list of either.
fn text_of_parts(content: &str) -> Result<String> {
    let mut texts = Vec::new();
    for part in json::elements(content).unwrap_or_else(|_| vec![content]) {
        texts.extend(match json::string(part) {
            Some(text) => Some(text.into_owned()),
            None => Object::parse(part, "a part").and_then(|part| part.string("text")).context("bad `llmContent`")?,
        });
    }
    Ok(texts.join("\n"))
}
