//! Finding or creating the layout that holds a contract's state.

use super::checkpoint::Checkpoint;
use crate::store::journal::{Layout, Transaction};
use crate::{Contract, EngineError, Options};

/// Besides the checkpoint, a policy keeps state in this many layouts: enough for a rolling upgrade with a candidate
/// beside it and a way back. Any other is rebuilt if it is wanted again.
const KEPT_LAYOUTS: usize = 4;

/// The contract's layout, once it is sure that the contract drops no node that has history.
pub(super) fn attach(
    transaction: &mut dyn Transaction,
    contract: &Contract,
    options: Options,
) -> Result<Layout, EngineError> {
    let (plan, policy) = (contract.plan(), &contract.manifest().policy);
    let mut dropped = if options.shadow { Vec::new() } else { transaction.used_tools(policy)? };
    // A name that has fallen to `node *` is dropped too: the rules that counted its calls are gone.
    dropped.retain(|(tool, declared)| if *declared { !plan.declares(tool) } else { plan.route(tool).is_none() });
    if !dropped.is_empty() && !options.accept_dropped_nodes {
        let mut names: Vec<_> = dropped.into_iter().map(|(tool, _)| tool).collect();
        names.dedup();
        return Err(EngineError::DroppedNodes(names));
    }
    let layout = layout(transaction, contract, options)?;
    dropped.iter().try_for_each(|tool| transaction.set_used(policy, tool, false))?;
    Ok(layout)
}

pub(super) fn layout(
    transaction: &mut dyn Transaction,
    contract: &Contract,
    options: Options,
) -> Result<Layout, EngineError> {
    let policy = &contract.manifest().policy;
    let mut digest = contract.layout();
    if let Some(layout) = transaction.find_layout(policy, &digest)? {
        return Ok(layout);
    }
    transaction.lock_policy(policy)?;
    if let Some(layout) = transaction.find_layout(policy, &digest)? {
        return Ok(layout);
    }

    let mut checkpoint = Checkpoint::read(transaction, policy)?;
    let gaps = checkpoint.as_ref().map(|checkpoint| checkpoint.bequest(contract.plan()).gaps).unwrap_or_default();
    match &mut checkpoint {
        Some(_) if gaps.is_empty() => {}
        Some(_) if options.shadow => {
            // State with gaps that nobody has accepted must never be found by an engine that enforces.
            digest = blake3::keyed_hash(digest.as_bytes(), b"shadow");
            if let Some(layout) = transaction.find_layout(policy, &digest)? {
                return Ok(layout);
            }
        }
        // Moving the checkpoint to this layout is what makes the operator's word last.
        Some(checkpoint) if options.accept_pruned_history => {
            checkpoint.rebase(transaction, contract)?;
            checkpoint.gaps.clear();
            checkpoint.save(transaction)?;
        }
        Some(_) => return Err(EngineError::PrunedHistory(gaps)),
        None => {}
    }

    let mut others = transaction.layouts(policy)?;
    others.retain(|layout| checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.layout != *layout));
    others.iter().skip(KEPT_LAYOUTS - 1).try_for_each(|layout| transaction.drop_layout(layout))?;
    Ok(match checkpoint {
        Some(checkpoint) => checkpoint.spawn(transaction, contract.plan(), &digest)?,
        None => transaction.create_layout(policy, &digest, None)?,
    })
}
