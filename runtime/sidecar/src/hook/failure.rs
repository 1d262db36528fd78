//! The answer when there is no decision. Left alone, an agent would run the call, show the result or stop.

use aura_contract::{Manifest, sections};

use super::agent::{Agent, Moment};
use super::call::is_mcp;
use super::input::{Input, RESULT_FIELDS};
use super::reply::Reply;
use super::turn::{UNFINISHED, is_broken_off};
use super::{GRACE, Progress, in_time};
use crate::source::ContractSource;

/// An event whose work has failed, or is still going on.
pub struct Failure<'a> {
    pub agent: Agent,
    pub progress: &'a Progress,
    pub source: &'a ContractSource,
    pub cause: String,
    /// Whether the work came to no end of its own.
    pub is_unfinished: bool,
}

impl Failure<'_> {
    /// To block a prompt would leave the user no way to go on, and every call is blocked meanwhile.
    pub fn reply(&self) -> Reply {
        let Self { agent, cause, .. } = self;
        match self.progress.event.get() {
            None | Some((Moment::Call, _)) => {
                let message = format!("Aura could not decide this call, so it did not run: {cause}");
                agent.deny(&message).complaining(message).failing()
            }
            Some((moment @ (Moment::Result | Moment::Failure), input)) => self.withhold(*moment, input),
            Some((Moment::Stop, input)) if self.blocks_stop(input) => {
                agent.keep_working(&format!("{UNFINISHED}\nIt could not check the work: {cause}. Tell the user."))
            }
            Some((Moment::Prompt, _)) => {
                let message = format!("Aura could not record this message: {cause}");
                if *agent == Agent::Cursor { agent.accept_prompt().complaining(message) } else { agent.warn(message) }
            }
            Some(_) => agent.warn(format!("Aura could not check this event: {cause}")),
        }
    }

    /// A fault that lasts would block a stop for ever, so the agent is sent back for it only once.
    fn blocks_stop(&self, input: &Input) -> bool {
        let is_repeated = input.get(&["stop_hook_active", "loop_count"]).is_some_and(|it| !matches!(it, "false" | "0"));
        let governs_end = |manifest: &Manifest| manifest.nodes.first().is_some_and(|end| !end.rules.is_empty());
        (self.is_unfinished || !is_repeated)
            && !is_broken_off(input).unwrap_or(false)
            && self.of_manifest(governs_end).unwrap_or(false)
    }

    /// The result is withheld as a denied one is. Where the model may see it all the same, the turn stops if it can.
    fn withhold(&self, moment: Moment, input: &Input) -> Reply {
        let (agent, tool) = (self.agent, input.tool().unwrap_or_default());
        let is_kept = self.progress.note.get().is_some();
        let unchecked = format!("Aura could not check this result: {}.", self.cause);
        let message = match is_kept {
            true => format!("{unchecked} It will count as a tool error before the next call."),
            false => format!("{unchecked} Its labels are lost, so stop, and tell the user to start a new session."),
        };
        let result = input.get(RESULT_FIELDS).unwrap_or_default();
        let replacement = agent.replace(&tool, is_mcp(input, &tool), result, &message);
        let is_replaced = moment == Moment::Result && replacement.is_certain;
        let cleans = |manifest: &Manifest| manifest.nodes.iter().any(|node| !node.rewrites.is_empty());
        match (agent, moment) {
            (Agent::ClaudeCode, _) if !is_replaced && (!is_kept || self.of_manifest(cleans).unwrap_or(true)) => {
                agent.halt(&unchecked)
            }
            (_, Moment::Result) => replacement.reply.complaining(message),
            _ => Reply::nothing().complaining(message).failing(),
        }
    }

    /// `None` if the contract cannot be read. It may be the very thing that stalls.
    fn of_manifest(&self, test: fn(&Manifest) -> bool) -> Option<bool> {
        if let Some(service) = self.progress.service.get() {
            return Some(test(service.engine().contract().manifest()));
        }
        let source = self.source.clone();
        in_time(GRACE, move || source.open(|wasm| Ok(test(&sections::manifest(wasm)?)))).ok()?.ok()
    }
}
