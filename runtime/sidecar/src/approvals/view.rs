//! An approval as the person who answers it sees it: masked, and otherwise whole.

use aura_contract::secrets::{mask_json, mask_text};
use aura_contract::{json, time};
use aura_engine::{Approval, ApprovalState};
use serde::Serialize;

use crate::ledger::instant;
use crate::text::printable;

/// What the terminal, the console and the webhook show.
#[derive(Serialize)]
pub struct ApprovalView {
    /// Names it in the store.
    pub id: String,
    /// As [`ApprovalState::name`], or `expired` if nothing came of it in time.
    pub state: &'static str,
    /// Who answered.
    pub by: Option<String>,
    /// The policy's name.
    pub policy: String,
    /// The session's name.
    pub session: String,
    /// The tool's name, or `end`.
    pub tool: String,
    /// Each argument's name, and its value as JSON text, so that no reader rounds a number.
    pub arguments: Vec<(String, String)>,
    /// The call's folder.
    pub cwd: Option<String>,
    /// Each rule that asks, and its message.
    pub reasons: Vec<(String, String)>,
    /// RFC 3339.
    pub requested_at: String,
    /// RFC 3339.
    pub expires_at: String,
}

impl ApprovalView {
    /// How it stands now.
    pub fn new(approval: &Approval) -> Self {
        let (by, is_open) = match &approval.state {
            ApprovalState::Pending => (None, true),
            ApprovalState::Granted { by, .. } => (Some(by), true),
            ApprovalState::Refused { by, .. } | ApprovalState::Used { by, .. } => (Some(by), false),
        };
        let args = mask_json(&approval.args);
        let arguments = match json::members(&args) {
            Ok(members) => members.into_iter().map(|(name, value)| (name.into_owned(), value.to_owned())).collect(),
            Err(_) => vec![("args".to_owned(), args.clone())],
        };
        Self {
            id: approval.id.clone(),
            state: if is_open && approval.is_expired(time::now()) { "expired" } else { approval.state.name() },
            by: by.map(|by| mask_text(by)),
            policy: approval.policy.clone(),
            session: mask_text(&approval.session),
            tool: mask_text(&approval.tool),
            arguments,
            cwd: approval.cwd.as_deref().map(mask_text),
            reasons: approval.reasons.iter().map(|reason| (reason.rule.to_string(), reason.message.clone())).collect(),
            requested_at: instant(approval.requested_at),
            expires_at: instant(approval.expires_at),
        }
    }

    /// Lines for a person. No argument can start a line of its own.
    pub fn lines(&self) -> Vec<String> {
        let by = self.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
        let mut lines = vec![format!("{}  {}  {}{by}", self.id, self.tool, self.state)];
        lines.extend(self.reasons.iter().map(|(rule, message)| format!("  rule     {rule}: {message}")));
        lines.extend(self.arguments.iter().map(|(name, value)| format!("  argument {name} = {value}")));
        lines.extend(self.cwd.iter().map(|cwd| format!("  folder   {cwd}")));
        lines.push(format!("  session  {} of {}", self.session, self.policy));
        lines.push(format!("  expires  {}", self.expires_at));
        lines.iter().map(|line| printable(line).into_owned()).collect()
    }
}
