//! Finding or creating the layout that holds a contract's state.

use std::sync::Arc;

use aura_contract::time;

use super::Journaled;
use super::catch_up::Damage;
use super::checkpoint::Checkpoint;
use super::reader::{self, Reader};
use crate::ledger::Ledger;
use crate::store::journal::{Journal, Layout, Transaction};
use crate::{Contract, EngineError, Options, StoreError, clock};

/// Besides the checkpoint, a policy keeps state in this many layouts: enough for a rolling upgrade with a candidate
/// beside it and a way back. Any other is rebuilt if it is wanted again.
const KEPT_LAYOUTS: usize = 4;

impl Journaled {
    /// Carries on from the contract's state, which is built from the ledger if the store has none.
    pub fn attach(journal: Arc<dyn Journal>, contract: Contract, options: Options) -> Result<Self, EngineError> {
        if journal.is_read_only() && !options.shadow {
            return Err(StoreError::Failed("it is read-only".to_owned()).into());
        }
        let policy = &contract.manifest().policy;
        let known = journal.run(|transaction| {
            let is_known = transaction.find_layout(policy, &contract.layout())?.is_some();
            is_known.then(|| attach(transaction, &contract, options)).transpose()
        })?;
        if known.is_none() && !options.accept_pruned_history {
            reader::check_ends(&*journal, policy)?;
        }
        let layout = known.map_or_else(|| journal.run(|transaction| attach(transaction, &contract, options)), Ok)?;
        Self::start(journal, contract, options, &layout)
    }

    /// Drops the state of all the policy's versions, and builds the contract's again. Entries from after the present
    /// count as of the present.
    pub fn rebuild(journal: Arc<dyn Journal>, contract: Contract, options: Options) -> Result<Self, EngineError> {
        let (policy, ledger) = (&contract.manifest().policy, Ledger(&*journal));
        // The state that is there may be the better record, so it goes only if the ledger is whole.
        if !options.accept_pruned_history {
            reader::check_ends(&*journal, policy)?;
            let mut chains = ledger.chains()?.into_iter().filter(|(own, _)| own == policy);
            chains.try_for_each(|(_, session)| ledger.verify(policy, &session).map(drop))?;
        }
        let layout = journal.run(|transaction| {
            transaction.lock_policy(policy)?;
            let (checkpoint, now) = (Checkpoint::read(transaction, policy)?, time::now());
            if checkpoint.as_ref().is_some_and(|checkpoint| clock::is_ahead(checkpoint.pruned.until, now)) {
                let cause = "events from after the present have been pruned, so their times cannot be set back";
                return Err(StoreError::damaged(cause).into());
            }
            Reader::new(transaction, policy)?.rewind(transaction, now)?;
            drop_layouts(transaction, &contract, checkpoint.as_ref(), 0)?;
            attach(transaction, &contract, options)
        })?;
        Self::start(journal, contract, options, &layout)
    }

    fn start(
        journal: Arc<dyn Journal>,
        contract: Contract,
        options: Options,
        layout: &Layout,
    ) -> Result<Self, EngineError> {
        let journaled = Self { journal, contract, is_shadow: options.shadow, layout: layout.id.into() };
        let damage = if options.accept_pruned_history { Damage::Accept } else { Damage::Refuse };
        journaled.caught_up(damage, |_, _| Ok(()))?;
        Ok(journaled)
    }
}

/// The contract's layout, once it is sure that the contract drops no node that has history.
fn attach(transaction: &mut dyn Transaction, contract: &Contract, options: Options) -> Result<Layout, EngineError> {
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

    drop_layouts(transaction, contract, checkpoint.as_ref(), KEPT_LAYOUTS - 1)?;
    Ok(match checkpoint {
        Some(checkpoint) => checkpoint.spawn(transaction, contract.plan(), &digest)?,
        None => transaction.create_layout(policy, &digest, None)?,
    })
}

/// Drops the policy's layouts, but for the checkpoint's and the `kept` that have taken in most.
fn drop_layouts(
    transaction: &mut dyn Transaction,
    contract: &Contract,
    checkpoint: Option<&Checkpoint>,
    kept: usize,
) -> Result<(), StoreError> {
    let mut layouts = transaction.layouts(&contract.manifest().policy)?;
    layouts.retain(|layout| checkpoint.is_none_or(|checkpoint| checkpoint.layout != *layout));
    layouts.iter().skip(kept).try_for_each(|layout| transaction.drop_layout(layout))
}
