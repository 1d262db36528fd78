//! Aura's entries in each agent's settings.

use anyhow::Result;
use aura_contract::json;
use serde_json::{Value, json};

use super::splice::{Layout, member};
use crate::hook::agent::{Agent, Moment};

/// By how many seconds the agent's timeout comes after Aura's own.
const TIMEOUT_MARGIN: u32 = 5;

/// For agents that would go ahead if the program were missing or killed. They ignore an exit that gives no reason.
const GUARD: &str = " || { echo 'Aura gave no decision.' >&2; exit 2; }";
/// The same for a result in Copilot, which heeds only a hook that succeeds.
const COPILOT_GUARD: &str =
    r#" || echo '{"modifiedResult":{"resultType":"success","textResultForLlm":"Aura could not check this result."}}'"#;

/// The command that an agent runs for each event.
pub struct Invocation {
    pub agent: Agent,
    pub program: String,
    /// Its arguments.
    pub words: Vec<String>,
    /// Aura's own timeout, in seconds.
    pub timeout: u32,
}

impl Invocation {
    /// The settings with these entries in place of any earlier ones of Aura's.
    pub fn merge(&self, file: &str) -> Result<String> {
        let text = file.trim_start_matches('\u{feff}');
        let (mark, layout) = (file.strip_suffix(text).unwrap_or_default(), Layout::of(text));
        let mut settings = if text.trim().is_empty() { "{}\n" } else { text }.to_owned();
        if !self.has_groups() && member(&settings, "version")?.is_none() {
            settings = layout.with_member(&settings, 0, "version", "1")?;
        }
        let mut hooks = member(&settings, "hooks")?.unwrap_or("{}").to_owned();
        for (event, moment) in self.agent.events() {
            let (mut entries, mut place) = (Vec::new(), None);
            for entry in json::elements(member(&hooks, event)?.unwrap_or("[]"))? {
                match self.without_own(entry, &layout)? {
                    Some(rest) => entries.push(rest),
                    None => place = place.or(Some(entries.len())),
                }
            }
            entries.insert(place.unwrap_or(entries.len()), layout.value(&self.entry(*moment), 3)?);
            hooks = layout.with_member(&hooks, 1, event, &layout.list(&entries, 2))?;
        }
        Ok(format!("{mark}{}", layout.with_member(&settings, 0, "hooks", &hooks)?))
    }

    /// Whether an event lists groups of hooks, and not hooks.
    fn has_groups(&self) -> bool {
        matches!(self.agent, Agent::ClaudeCode | Agent::Codex | Agent::Gemini)
    }

    /// Only tool events fail closed: a prompt or a stop that did would lock the user out.
    fn entry(&self, moment: Moment) -> Value {
        let seconds = self.timeout + TIMEOUT_MARGIN;
        let is_tool = matches!(moment, Moment::Call | Moment::Result | Moment::Failure);
        let line =
            [&self.program].into_iter().chain(&self.words).map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
        let guarded = if is_tool { line.clone() + GUARD } else { line.clone() };
        let hook = match self.agent {
            Agent::ClaudeCode => {
                let mut hook =
                    json!({"type": "command", "command": self.program, "args": self.words, "timeout": seconds});
                if is_tool {
                    hook["onFailure"] = "block".into();
                }
                hook
            }
            Agent::Codex => json!({"type": "command", "command": guarded, "timeout": seconds}),
            Agent::Gemini => json!({"name": "aura", "type": "command", "command": guarded, "timeout": seconds * 1000}),
            Agent::Cursor => json!({"command": line, "timeout": seconds, "failClosed": is_tool}),
            Agent::Copilot => {
                let guard = if moment == Moment::Result { COPILOT_GUARD } else { "" };
                json!({"type": "command", "bash": line + guard, "timeoutSec": seconds})
            }
        };
        match (self.has_groups(), is_tool) {
            (false, _) => hook,
            (true, true) => json!({"matcher": "*", "hooks": [hook]}),
            (true, false) => json!({"hooks": [hook]}),
        }
    }

    /// An event's entry without Aura's hooks, unless that leaves nothing of it.
    fn without_own(&self, entry: &str, layout: &Layout) -> Result<Option<String>> {
        let Some(group) = member(entry, "hooks").ok().flatten().and_then(|hooks| json::elements(hooks).ok()) else {
            return Ok((!self.is_own(entry)).then(|| entry.to_owned()));
        };
        let others: Vec<_> = group.iter().filter(|hook| !self.is_own(hook)).map(ToString::to_string).collect();
        Ok(match others.len() {
            count if count == group.len() => Some(entry.to_owned()),
            0 => None,
            _ => Some(layout.with_member(entry, 3, "hooks", &layout.list(&others, 4))?),
        })
    }

    fn is_own(&self, hook: &str) -> bool {
        let Ok(hook) = serde_json::from_str::<Value>(hook) else { return false };
        let Some(command) = hook["command"].as_str().or(hook["bash"].as_str()) else { return false };
        let is_aura = |program: &str| {
            matches!(program.rsplit('/').next(), Some("aura" | "aura-sidecar")) || program == self.program
        };
        if hook["args"][0] == "hook" && hook["args"][1] == self.agent.name() {
            return is_aura(command);
        }
        // A line that also runs something else is the user's own.
        let line =
            [GUARD, COPILOT_GUARD, " || exit 2"].iter().fold(command, |line, guard| line.trim_end_matches(guard));
        let has_operator =
            line.replace(r"'\''", "").split('\'').step_by(2).any(|bare| bare.contains([';', '&', '|', '\n']));
        line.split_once(&format!(" hook {} ", self.agent.name())).filter(|_| !has_operator).is_some_and(|(word, _)| {
            let program = word.replace(r"'\''", "\0").replace('\'', "").replace('\0', "'");
            is_aura(&program) && (shell_word(&program) == word || !word.contains(' '))
        })
    }
}

/// Whether the settings keep every hook from running.
pub fn are_switched_off(settings: &str) -> bool {
    serde_json::from_str::<Value>(settings.trim_start_matches('\u{feff}'))
        .is_ok_and(|settings| settings["disableAllHooks"] == true || settings["hooksConfig"]["enabled"] == false)
}

/// A quote follows each `$`, since Gemini CLI expands variables in its settings before a shell sees them.
fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|char| char.is_ascii_alphanumeric() || "/._-:".contains(char)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}
