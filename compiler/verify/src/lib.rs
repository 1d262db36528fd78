//! Checks, proves and compares Aura policies.

mod checks;
mod ctl;
mod decide;
pub mod diff;
mod graph;
mod hashing;
mod model;
mod net;
pub mod prove;
mod report;
mod search;
mod smt;
pub mod strings;

use std::sync::{Mutex, PoisonError};

use aura_contract::Ruling;
use aura_contract::manifest::ProofVerdict;
use aura_contract::trace::Step;
use aura_ir::Policy;
use aura_ir::property::Property;
use rayon::prelude::*;

use crate::checks::Checker;
use crate::graph::FlowGraph;
use crate::prove::Prover;
pub use report::{Ground, Progress, PropertyReport, Report, Story, StoryStep};

/// Bytes of stack for each worker. Z3 and the walks over expressions recurse, and untouched pages cost nothing.
const WORKER_STACK: usize = 128 << 20;

/// The contract that a policy compiles to. No trace is reported until this has reproduced it.
pub trait Enforcer: Sync {
    /// Decides the steps in a fresh store, and gives one entry for each.
    fn replay(&self, trace: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String>;
}

/// Runs the built-in checks and decides every property, in parallel. The report does not depend on the threads.
///
/// `progress` is called after each job, from any thread but never from two at once.
pub fn verify(policy: &Policy, enforcer: &dyn Enforcer, progress: &(dyn Fn(Progress) + Sync)) -> Report {
    on_workers(|| run_jobs(policy, enforcer, progress))
}

/// Decides one property, and runs no built-in check.
pub fn verify_property(policy: &Policy, property: &Property, enforcer: &dyn Enforcer) -> PropertyReport {
    on_workers(|| {
        let prover = Prover::new(policy, enforcer);
        decide::decide(property, &FlowGraph::all(policy, prover.net()), &prover)
    })
}

fn on_workers<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK).build() {
        Ok(workers) => workers.install(run),
        // Where address space is rationed, rayon's ordinary workers still do for all but the deepest policies.
        Err(_) => run(),
    }
}

fn run_jobs(policy: &Policy, enforcer: &dyn Enforcer, progress: &(dyn Fn(Progress) + Sync)) -> Report {
    let prover = Prover::new(policy, enforcer);
    let graphs = FlowGraph::all(policy, prover.net());
    let checker = Checker::new(policy, &prover, &graphs);

    let state = Mutex::new(Progress { done: 0, total: policy.properties.len() + policy.nodes.len() + 1 });
    let advance = || {
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        state.done += 1;
        progress(*state);
    };
    let decide_properties = || -> (Vec<_>, Vec<_>) {
        let decided = policy.properties.par_iter().with_max_len(1).map(|property| {
            let report = decide::decide(property, &graphs, &prover);
            let finding = (report.verdict == ProofVerdict::Proved).then(|| checker.proved(property));
            (report, finding.flatten())
        });
        decided.inspect(|_| advance()).unzip()
    };
    let check_nodes = || {
        let ids: Vec<_> = policy.nodes().map(|(id, _)| id).collect();
        ids.into_par_iter().map(|id| checker.node(id)).inspect(|_| advance()).collect()
    };

    let ((properties, vacuous), nodes) = rayon::join(decide_properties, check_nodes);
    let (findings, grounds) = checker.finish(nodes, vacuous.into_iter().flatten().collect());
    advance();
    Report { findings, properties, grounds }
}
