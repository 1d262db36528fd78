//! The coding agents, and what each calls its events.

use anyhow::{Result, bail};
use aura_contract::rewrite::Rewrite;

use super::input::{Input, RESULT_FIELDS};
use crate::text::quoted;

/// A coding agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

/// The point of an agent's work at which a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A session begins or is taken up again.
    Start,
    Prompt,
    /// A tool is about to run.
    Call,
    Result,
    /// A tool has failed.
    Failure,
    /// The agent wants to finish its turn.
    Stop,
    /// Nothing that a contract knows of.
    Other,
}

type Events = &'static [(&'static str, Moment)];

const CLAUDE_CODE: Events = &[
    ("SessionStart", Moment::Start),
    ("UserPromptSubmit", Moment::Prompt),
    ("PreToolUse", Moment::Call),
    ("PostToolUse", Moment::Result),
    ("PostToolUseFailure", Moment::Failure),
    ("Stop", Moment::Stop),
];
const CODEX: Events = &[
    ("SessionStart", Moment::Start),
    ("UserPromptSubmit", Moment::Prompt),
    ("PreToolUse", Moment::Call),
    ("PostToolUse", Moment::Result),
    ("Stop", Moment::Stop),
];
const GEMINI: Events = &[
    ("SessionStart", Moment::Start),
    ("BeforeAgent", Moment::Prompt),
    ("BeforeTool", Moment::Call),
    ("AfterTool", Moment::Result),
    ("AfterAgent", Moment::Stop),
];
const CURSOR: Events = &[
    ("sessionStart", Moment::Start),
    ("beforeSubmitPrompt", Moment::Prompt),
    ("preToolUse", Moment::Call),
    ("postToolUse", Moment::Result),
    ("postToolUseFailure", Moment::Failure),
    ("stop", Moment::Stop),
];
const COPILOT: Events = &[
    ("sessionStart", Moment::Start),
    ("userPromptSubmitted", Moment::Prompt),
    ("preToolUse", Moment::Call),
    ("postToolUse", Moment::Result),
    ("postToolUseFailure", Moment::Failure),
    ("agentStop", Moment::Stop),
];

/// Copilot does not name its events. The first of these fields that one has tells which it is.
const COPILOT_FIELDS: Events = &[
    ("toolResult", Moment::Result),
    ("errorContext", Moment::Other),
    ("error", Moment::Failure),
    ("toolName", Moment::Call),
    ("toolArgs", Moment::Call),
    ("agentName", Moment::Other),
    ("transformedPrompt", Moment::Other),
    ("prompt", Moment::Prompt),
    ("stopReason", Moment::Stop),
    ("source", Moment::Start),
    ("trigger", Moment::Other),
    ("reason", Moment::Other),
];

impl Agent {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    /// The events to listen for.
    pub fn events(self) -> Events {
        match self {
            Self::ClaudeCode => CLAUDE_CODE,
            Self::Codex => CODEX,
            Self::Gemini => GEMINI,
            Self::Cursor => CURSOR,
            Self::Copilot => COPILOT,
        }
    }

    pub fn moment(self, input: &Input) -> Result<Moment> {
        let Some(name) = input.string(&["hook_event_name"])? else {
            match COPILOT_FIELDS.iter().find(|(field, _)| self == Self::Copilot && input.has(field)) {
                Some((_, moment)) => return Ok(*moment),
                // The name may follow a result that is too large or malformed.
                None if input.check().is_err() && input.get(RESULT_FIELDS).is_some() => return Ok(Moment::Result),
                None => bail!("the event has no `hook_event_name`"),
            }
        };
        // These two also take Claude Code's names.
        let borrowed = if matches!(self, Self::Codex | Self::Copilot) { CLAUDE_CODE } else { &[] };
        if let Some((_, moment)) = self.events().iter().chain(borrowed).find(|(known, _)| *known == name) {
            let is_of_subagent = matches!(moment, Moment::Prompt | Moment::Stop) && input.has("agent_id");
            return Ok(if is_of_subagent { Moment::Other } else { *moment });
        }
        // To say nothing about an event that guards an action would let that action through.
        let names_action = ["tool_name", "tool_input", "command", "file_path"].iter().any(|field| input.has(field));
        if names_action && !name.starts_with("after") && !name.starts_with("Permission") {
            bail!("{} is no event that `aura hook {}` decides; see `aura hook install`", quoted(&name), self.name());
        }
        Ok(Moment::Other)
    }

    /// The project's folder. The event's own `cwd` may have wandered from it.
    pub fn project(self, input: &Input) -> Result<Option<String>> {
        let named = match self {
            Self::ClaudeCode => std::env::var("CLAUDE_PROJECT_DIR").ok(),
            Self::Gemini => std::env::var("GEMINI_PROJECT_DIR").ok(),
            Self::Cursor => input.first_string_in("workspace_roots"),
            Self::Codex | Self::Copilot => None,
        };
        Ok(named.filter(|folder| !folder.is_empty()).or(input.cwd()?))
    }

    /// Whether a hook can keep from the model what this rewrite takes out of a tool's result.
    pub fn can_apply(self, rewrite: &Rewrite, is_mcp: bool) -> bool {
        match (self, rewrite) {
            (Self::Codex | Self::Gemini, _) | (Self::ClaudeCode, Rewrite::MaskSecrets) => true,
            // Their hooks can neither replace a tool's error nor stop the turn.
            (Self::Cursor | Self::Copilot, Rewrite::MaskSecrets) => false,
            // Claude Code ignores a replacement that lacks a field of its own tool, and Cursor takes none.
            (Self::ClaudeCode | Self::Cursor, Rewrite::Drop(_)) => is_mcp,
            (Self::Copilot, Rewrite::Drop(_)) => true,
        }
    }

    /// Whether a hook's `ask` reaches a person, and overrides nothing. Codex and Cursor would run the tool, and Gemini
    /// CLI would offer a call that its own policy denies.
    pub fn can_ask(self, input: &Input) -> Result<bool> {
        let mode = input.string(&["permission_mode"])?;
        let shows_prompts = matches!(mode.as_deref(), None | Some("default" | "acceptEdits" | "plan"));
        Ok(shows_prompts && matches!(self, Self::ClaudeCode | Self::Copilot))
    }
}
