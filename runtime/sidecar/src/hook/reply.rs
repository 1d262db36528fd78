//! How each agent is told to go on, to block, to ask, or to show something else in a result's place.

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::agent::Agent;
use crate::commands::NO_VERDICT;

/// What the process leaves behind.
pub struct Reply {
    output: Value,
    complaint: Option<String>,
    status: u8,
}

/// Text in a result's place.
pub struct Replacement {
    pub reply: Reply,
    /// Whether the model is sure not to see the result itself.
    pub is_certain: bool,
}

impl From<Value> for Reply {
    fn from(output: Value) -> Self {
        Self { output, complaint: None, status: 0 }
    }
}

impl Reply {
    pub fn nothing() -> Self {
        json!({}).into()
    }

    /// With this on standard error.
    pub fn complaining(self, complaint: String) -> Self {
        Self { complaint: Some(complaint), ..self }
    }

    /// With the exit status on which an agent blocks a call, and heeds the complaint instead of the output.
    pub fn failing(self) -> Self {
        Self { status: NO_VERDICT, ..self }
    }

    pub fn send(self) -> std::io::Result<ExitCode> {
        if let Some(complaint) = self.complaint {
            _ = writeln!(std::io::stderr(), "{complaint}");
        }
        writeln!(std::io::stdout(), "{}", self.output)?;
        Ok(self.status.into())
    }
}

impl Agent {
    /// Aura has no objection to the call. An `allow` would skip the user's own permissions, but Cursor needs one.
    pub fn permit(self) -> Reply {
        if self == Self::Cursor { json!({"permission": "allow"}).into() } else { Reply::nothing() }
    }

    pub fn deny(self, reason: &str) -> Reply {
        self.permission("deny", reason)
    }

    pub fn ask(self, reason: &str) -> Reply {
        self.permission("ask", reason)
    }

    fn permission(self, decision: &str, reason: &str) -> Reply {
        Reply::from(match self {
            Self::ClaudeCode | Self::Codex => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
            }}),
            Self::Gemini => json!({"decision": decision, "reason": reason}),
            Self::Cursor => json!({"permission": decision, "user_message": reason, "agent_message": reason}),
            Self::Copilot => json!({"permissionDecision": decision, "permissionDecisionReason": reason}),
        })
    }

    pub fn accept_prompt(self) -> Reply {
        if self == Self::Cursor { json!({"continue": true}).into() } else { Reply::nothing() }
    }

    pub fn keep_working(self, reason: &str) -> Reply {
        Reply::from(match self {
            Self::ClaudeCode | Self::Codex | Self::Copilot => json!({"decision": "block", "reason": reason}),
            Self::Gemini => json!({"decision": "deny", "reason": reason}),
            Self::Cursor => json!({"followup_message": reason}),
        })
    }

    /// Tells the user something, and blocks nothing.
    pub fn warn(self, message: String) -> Reply {
        let output = match self {
            Self::ClaudeCode | Self::Codex | Self::Gemini => json!({"systemMessage": message}),
            Self::Cursor | Self::Copilot => json!({}),
        };
        Reply::from(output).complaining(message)
    }

    /// Shows `text` in place of the JSON `result` of a tool that succeeded.
    pub fn replace(self, tool: &str, is_mcp: bool, result: &str, text: &str) -> Replacement {
        let blocks = json!([{"type": "text", "text": text}]);
        let (output, is_certain) = match self {
            Self::ClaudeCode => {
                let output = match tool {
                    _ if is_mcp => blocks,
                    "Bash" => json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false}),
                    // It ignores a replacement that has another form than the tool's own.
                    _ => serde_json::from_str(result).map_or_else(|_| text.into(), |result| blanked(result, text)),
                };
                let specific = json!({"hookEventName": "PostToolUse", "updatedToolOutput": output});
                (json!({"decision": "block", "reason": text, "hookSpecificOutput": specific}), is_mcp || tool == "Bash")
            }
            Self::Codex => (json!({"decision": "block", "reason": text}), true),
            Self::Gemini => (json!({"decision": "deny", "reason": text}), true),
            Self::Cursor if is_mcp => (json!({"updated_mcp_tool_output": {"content": blocks}}), true),
            Self::Cursor => (json!({"additional_context": text}), false),
            Self::Copilot => (json!({"modifiedResult": {"resultType": "success", "textResultForLlm": text}}), true),
        };
        Replacement { reply: output.into(), is_certain }
    }

    /// Shows a cleaned result: as `json` in the form of the tool's own, and as `text`.
    pub fn rewrite(self, is_mcp: bool, json: &str, text: &str) -> Reply {
        if self != Self::ClaudeCode {
            return self.replace("", is_mcp, "", text).reply;
        }
        let output = match is_mcp {
            true => json!([{"type": "text", "text": text}]),
            false => serde_json::from_str(json).unwrap_or_else(|_| text.into()),
        };
        json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}).into()
    }

    /// The answer when something that the policy hides is on its way to the model, and cannot be replaced.
    pub fn halt(self, why: &str) -> Reply {
        let message = format!("{why} The model would see it on the next turn, so start a new conversation.");
        match self {
            Self::ClaudeCode => Reply::from(json!({"continue": false, "stopReason": message})).complaining(message),
            _ => self.warn(message),
        }
    }
}

/// A value of the same form that says nothing but `text`.
fn blanked(value: Value, text: &str) -> Value {
    let is_tag = |key: &str, value: &Value| {
        matches!(key, "type" | "mode") && value.as_str().is_some_and(|tag| tag.len() <= "files_with_matches".len())
    };
    match value {
        Value::String(_) => text.into(),
        Value::Number(_) => 0.into(),
        Value::Array(_) => json!([]),
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| if is_tag(&key, &value) { (key, value) } else { (key, blanked(value, text)) })
            .collect(),
        Value::Null | Value::Bool(_) => value,
    }
}
