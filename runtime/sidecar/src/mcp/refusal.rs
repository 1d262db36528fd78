//! What the caller reads when a call does not run, or its result is withheld.

use aura_contract::event::rule;
use aura_contract::{Verdict, json};
use aura_engine::{ApprovalState, Decision};

use super::Side;
use super::clean::CleanError;
use super::message::{Answer, DENIED, INTERNAL_ERROR};
use super::methods::Governed;
use super::object::Object;
use super::result::text_block;
use crate::text::quoted;

/// A reason, written so that a model can correct itself.
pub struct Refusal {
    code: i32,
    text: String,
}

impl Refusal {
    /// The contract did not allow the call.
    pub fn of_call(kind: Governed, node: &str, decision: &Decision) -> Self {
        let mut text =
            format!("Aura blocked this call to {}, so it did not run.\n{}", quoted(node), decision.message());
        match decision.approval.as_ref().filter(|_| decision.verdict == Verdict::Ask) {
            Some(approval) if matches!(approval.state, ApprovalState::Refused { .. }) => {
                text.push_str("\nA person has refused it. Do not try it again.");
            }
            Some(approval) => text.push_str(&format!(
                "\nThe call needs a person's approval. Tell the user, who can give it in Aura's console or with \
                 `aura approvals approve {}`. Then make the same call again.",
                approval.id
            )),
            None => {}
        }
        let is_unknown = decision.reasons.iter().any(|reason| reason.rule == rule::UNKNOWN_NODE);
        if let Some(declaration) = kind.declaration().filter(|_| is_unknown) {
            text.push_str(&format!("\nThis line in the policy would allow it: {declaration}"));
        }
        Self { code: DENIED, text }
    }

    /// The contract did not allow the result.
    pub fn of_result(node: &str, decision: &Decision) -> Self {
        let text = format!("The call to {} ran, but Aura withheld its result.\n{}", quoted(node), decision.message());
        Self { code: DENIED, text }
    }

    /// The result could not be rewritten as the contract wants.
    pub fn of_unclean_result(node: &str, error: &CleanError) -> Self {
        Self { code: DENIED, text: format!("The call to {} ran, but Aura withheld its result: {error}.", quoted(node)) }
    }

    /// There was no decision on the call.
    pub fn of_undecided_call(node: &str, error: impl std::fmt::Display) -> Self {
        let text = format!("Aura could not decide this call to {}, so it did not run: {error}", quoted(node));
        Self { code: INTERNAL_ERROR, text }
    }

    /// The server's tool is not the one that the policy was written for.
    pub fn of_changed_schema(node: &str, schema: &str) -> Self {
        let text = format!(
            "Aura blocked this call to {}, so it did not run.\nThe tool's {schema} schema has changed since the contract \
             was built. Tell the user to import the server's new list of tools, review the policy and build it again.",
            quoted(node)
        );
        Self { code: DENIED, text }
    }

    /// The server's tools could not be compared with the contract's.
    pub fn of_unchecked_schema(cause: &str) -> Self {
        let text = format!("Aura could not check the tool's schema, so the call did not run: {cause}.");
        Self { code: INTERNAL_ERROR, text }
    }

    /// The request went out, but no answer can be passed on.
    pub fn of_lost_answer(cause: impl std::fmt::Display) -> Self {
        let text = format!("Aura has no answer to pass on: {cause}. The request may have had its effect.");
        Self { code: INTERNAL_ERROR, text }
    }

    /// The fault stays unsaid, since it may quote a key, and no rule has seen that text.
    pub fn of_malformed_answer(from: Side) -> Self {
        Self::of_lost_answer(format!("the {from} sent a malformed answer"))
    }

    /// The refusal as a protocol error.
    pub fn error(&self) -> Answer {
        Answer::error(self.code, &self.text)
    }

    /// A tool's refusal is a result with `isError`, since clients show those to the model.
    pub fn answer(&self, kind: Governed, is_modern: bool) -> Answer {
        if kind != Governed::Tool {
            return self.error();
        }
        let mut result = Object::default();
        result.set("content", format!("[{}]", text_block(&self.text)));
        result.set("isError", "true");
        if is_modern {
            result.set("resultType", json::quote("complete"));
        }
        Answer::result(result)
    }
}
