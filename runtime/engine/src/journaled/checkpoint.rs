//! What stands in for pruned entries: the state that they left behind, in a layout that goes no further than they do.
//!
//! A new layout starts as a copy of whatever it has in common with the checkpoint, and takes in the rest of the ledger.

use aura_contract::{Manifest, Text, time};
use serde::{Deserialize, Serialize};

use crate::contract::bequest::{Bequest, Pruned};
use crate::contract::plan::Plan;
use crate::desk::{self, Shelf};
use crate::error::Stored;
use crate::state::Scope;
use crate::store::journal::{Layout, Transaction};
use crate::{Contract, StoreError};

pub(crate) struct Checkpoint {
    pub layout: Layout,
    pub pruned: Pruned,
    /// What it lacks from having moved to a layout that needed more than it had, until an operator accepts that.
    pub gaps: Vec<String>,
    /// That of the contract whose layout it has.
    plan: Plan,
}

#[derive(Serialize, Deserialize)]
struct Note {
    layout: i64,
    pruned: Pruned,
    gaps: Vec<String>,
    /// As text, since a manifest may be nested as deeply as JSON is read.
    manifest: String,
}

fn key(policy: &str) -> String {
    desk::key(&[policy.as_bytes()])
}

fn digest(contract: &Contract) -> blake3::Hash {
    blake3::keyed_hash(contract.layout().as_bytes(), b"checkpoint")
}

impl Checkpoint {
    /// The policy's checkpoint, if anything has been pruned.
    pub fn read(transaction: &mut dyn Transaction, policy: &Text) -> Stored<Option<Self>> {
        let Some(note) = desk::read::<Note>(transaction, Shelf::Checkpoints, &key(policy))? else { return Ok(None) };
        let manifest: Manifest = desk::parse(&note.manifest)?;
        let plan = Plan::new(manifest).map_err(StoreError::damaged)?;
        Ok(Some(Self {
            layout: Layout { policy: policy.clone(), id: note.layout },
            pruned: note.pruned,
            gaps: note.gaps,
            plan,
        }))
    }

    /// The policy's checkpoint in the contract's layout. It is created or moved there if need be.
    pub fn of(transaction: &mut dyn Transaction, contract: &Contract) -> Stored<Self> {
        let policy = &contract.manifest().policy;
        let Some(mut checkpoint) = Self::read(transaction, policy)? else {
            let layout = transaction.create_layout(policy, &digest(contract), None)?;
            return Ok(Self { layout, pruned: Pruned::default(), gaps: Vec::new(), plan: plan_of(contract)? });
        };
        checkpoint.rebase(transaction, contract)?;
        Ok(checkpoint)
    }

    pub fn save(&self, transaction: &mut dyn Transaction) -> Stored<()> {
        let manifest = serde_json::to_string(&self.plan.manifest).map_err(StoreError::damaged)?;
        let note = Note { layout: self.layout.id, pruned: self.pruned.clone(), gaps: self.gaps.clone(), manifest };
        desk::write(transaction, Shelf::Checkpoints, &key(&self.layout.policy), &note, desk::NEVER)
    }

    /// What a contract with this plan can take over, and what it would miss.
    pub fn bequest<'a>(&'a self, heir: &'a Plan) -> Bequest<'a> {
        let mut bequest = Bequest::new(&self.plan, heir, &self.pruned, time::now());
        bequest.gaps.extend(self.gaps.iter().cloned());
        bequest.gaps.sort();
        bequest.gaps.dedup();
        bequest
    }

    /// Moves the checkpoint to the contract's layout. It must then be saved.
    pub fn rebase(&mut self, transaction: &mut dyn Transaction, contract: &Contract) -> Stored<()> {
        if transaction.find_layout(&self.layout.policy, &digest(contract))?.is_some() {
            return Ok(());
        }
        let layout = self.spawn(transaction, contract.plan(), &digest(contract))?;
        transaction.drop_layout(&std::mem::replace(&mut self.layout, layout))?;
        self.gaps = self.bequest(contract.plan()).gaps;
        self.plan = plan_of(contract)?;
        Ok(())
    }

    /// A new layout that has taken in the pruned entries.
    pub fn spawn(&self, transaction: &mut dyn Transaction, heir: &Plan, digest: &blake3::Hash) -> Stored<Layout> {
        let (policy, bequest) = (&self.layout.policy, self.bequest(heir));
        let layout = transaction.create_layout(policy, digest, Some(&self.layout))?;
        let sessions = transaction.sessions(Some(policy), 0, usize::MAX)?;
        let mut shared = self.inherit(transaction, &bequest, &layout, None, None)?;
        let mut events = 0;
        for session in &sessions {
            let scope = self.inherit(transaction, &bequest, &layout, Some(&session.name), Some(&mut shared))?;
            events += scope.head.events;
            scope.save()?;
        }
        if events != self.pruned.entries {
            return Err(StoreError::damaged("the checkpoint of the pruned events has lost some of them"));
        }
        shared.save()?;
        Ok(layout)
    }

    fn inherit(
        &self,
        transaction: &mut dyn Transaction,
        bequest: &Bequest<'_>,
        layout: &Layout,
        session: Option<&str>,
        shared: Option<&mut Scope>,
    ) -> Stored<Box<Scope>> {
        let mut scope = transaction.take_scope(layout, session)?;
        scope.inherit(&*transaction.take_scope(&self.layout, session)?, bequest, shared)?;
        Ok(scope)
    }
}

fn plan_of(contract: &Contract) -> Stored<Plan> {
    Plan::new(contract.manifest().clone()).map_err(StoreError::damaged)
}
