//! The engine's answer to a call, a result or the end of a turn.

use aura_contract::manifest::Position;
use aura_contract::rewrite::Rewrite;
use aura_contract::{Ruling, Text, Verdict};
use serde::{Deserialize, Serialize};

use crate::Approval;
use crate::error::quoted;

/// A verdict, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// The verdict. It is [`Verdict::Ask`] also for a call that was approved, and so runs.
    pub verdict: Verdict,
    /// The rules that denied or asked, in the order in which they ran. Empty for an allow.
    pub reasons: Vec<Reason>,
    /// When a flow denied the call, the steps that the flows would take now.
    pub open_steps: Vec<Text>,
    /// Whether the call or `end` goes ahead: it was allowed or approved, or verdicts are only observed.
    pub started: bool,
    /// Under [`crate::Asking::Queue`], the approval that an `ask` used, is waiting for, or was refused. There is none
    /// if the session has too many pending, or the arguments are too long for a person to read.
    pub approval: Option<Box<Approval>>,
    /// Whether this event filed that approval, so that someone should be told.
    pub is_new_approval: bool,
    /// Under [`crate::Recording::UnlessAwaiting`], the ids of the running calls that could turn this denial round by
    /// finishing. Empty unless that goes for every rule that failed.
    pub awaited: Vec<String>,
    /// For a result, the tool that it comes from.
    pub tool: Option<Text>,
    /// For a result, what must be done to it before the model sees it. An adapter that cannot do that withholds it.
    pub rewrites: Vec<Rewrite>,
    /// Whether this is the remembered answer to an idempotency key.
    pub is_repeat: bool,
}

/// One rule's part in a decision. It never quotes a value from the event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    /// The rule's name.
    pub rule: Text,
    /// The author's message, or else one that gives the rule's condition.
    pub message: String,
    /// Where the rule stands, unless it is built in.
    pub position: Option<Position>,
}

impl Decision {
    pub(crate) const ALLOW: Self = Self {
        verdict: Verdict::Allow,
        reasons: Vec::new(),
        open_steps: Vec::new(),
        started: false,
        approval: None,
        is_new_approval: false,
        awaited: Vec::new(),
        tool: None,
        rewrites: Vec::new(),
        is_repeat: false,
    };

    /// A denial by one of the [built-in rules](aura_contract::event::rule).
    pub fn denial(rule: &'static str, message: String) -> Self {
        let reasons = vec![Reason { rule: Text::new_static(rule), message, position: None }];
        Self { verdict: Verdict::Deny, reasons, ..Self::ALLOW }
    }

    /// The rules' names, sorted, with none twice.
    pub fn rules(&self) -> Vec<String> {
        let mut rules: Vec<_> = self.reasons.iter().map(|reason| reason.rule.to_string()).collect();
        rules.sort();
        rules.dedup();
        rules
    }

    /// The verdict and the rules' names.
    pub fn ruling(&self) -> Ruling {
        Ruling { verdict: self.verdict, rules: self.rules() }
    }

    /// A line for each reason and one for the open steps, from which a model can correct itself. Empty for an allow.
    pub fn message(&self) -> String {
        let lead = if self.verdict == Verdict::Ask { "Approval is required by rule" } else { "Denied by rule" };
        let reasons = self.reasons.iter().map(|reason| format!("{lead} `{}`: {}", reason.rule, reason.message));
        let steps = (!self.open_steps.is_empty()).then(|| format!("Steps open now: {}.", quoted(&self.open_steps)));
        reasons.chain(steps).collect::<Vec<_>>().join("\n")
    }
}
