//! What a hook must still hold back when it reaches no decision: a stop that waits for a probe, and a result that the
//! policy cleans. Left alone, an agent would go ahead with either.

use aura_contract::{Manifest, sections};

use super::agent::{Agent, Moment};
use super::reply::Reply;
use super::turn::UNFINISHED;
use crate::source::ContractSource;

/// The answer in place of [`Agent::failure`], if the contract needs a stricter one. It touches no store.
///
/// A fault that lasts would block a stop for ever, so `may_block_stop` is false once the agent has been sent back for it.
pub fn guard(
    agent: Agent,
    moment: Moment,
    source: &ContractSource,
    may_block_stop: bool,
    cause: &str,
) -> Option<Reply> {
    let manifest: Manifest = source.open(|wasm| Ok(sections::manifest(wasm)?)).ok()?;
    let probes_end = manifest.nodes.first()?.rules.iter().any(|rule| !rule.reads.probes.is_empty());
    let cleans = manifest.nodes.iter().any(|node| !node.rewrites.is_empty());
    let unchecked = format!("Aura could not clean this result: {cause}.");
    match (moment, agent) {
        (Moment::Stop, _) if probes_end && may_block_stop => {
            Some(agent.keep_working(&format!("{UNFINISHED}\nIt could not check the work: {cause}. Tell the user.")))
        }
        (Moment::Result | Moment::Failure, Agent::ClaudeCode) if cleans => Some(agent.halt(&unchecked)),
        (Moment::Result, Agent::Cursor) if cleans => Some(agent.replace("", true, "", &unchecked).reply),
        _ => None,
    }
}
