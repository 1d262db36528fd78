//! The engine as a Python extension module. It is the service behind `aura serve` without the listener, and speaks the
//! same JSON, so the package treats the two alike.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use aura_contract::trace::Step;
use aura_engine::{ApprovalError, Circumstances, Submission};
use aura_sidecar::defaults;
use aura_sidecar::serve::{answer, steps};
use aura_sidecar::service::{self, ServiceArgs};
use aura_sidecar::source::{ContractArgs, ContractSource};
use aura_sidecar::text::with_causes;
use clap::Parser;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;
use tokio::runtime::{Builder, Runtime};

/// The options of `aura serve` that do not concern its listener.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    service: ServiceArgs,
    #[arg(long)]
    local_files: bool,
}

/// One policy on one store.
#[pyclass(frozen, module = "aura._native")]
struct Service {
    /// Cancels overdue calls and prunes the ledger. It stops before the service does.
    upkeep: Option<Runtime>,
    inner: Arc<service::Service>,
    local_files: bool,
    process: u32,
}

impl Drop for Service {
    /// After a fork, the threads to wait for and the connections to close are the parent's.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget((self.upkeep.take(), self.inner.clone()));
        }
    }
}

#[pymethods]
impl Service {
    #[new]
    fn new(python: Python<'_>, options: Vec<OsString>) -> PyResult<Self> {
        detached(python, || {
            let options = Options::try_parse_from(options)
                .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))?;
            // Machine code is compiled on these threads. The global pool's would be missing in a forked child.
            let compilers = ThreadPoolBuilder::new().build()?;
            let source = ContractSource::new(options.contract, None);
            let inner = compilers.install(|| service::Service::open(source, &options.service))?;
            let upkeep = Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
            {
                let _context = upkeep.enter();
                inner.cancel_calls_when_overdue();
                inner.prune_as_time_passes();
            }
            Ok(Self { upkeep: Some(upkeep), inner, local_files: options.local_files, process: std::process::id() })
        })
    }

    /// As `POST /v1/events`.
    fn submit(&self, python: Python<'_>, event: &str, idempotency_key: Option<&str>) -> PyResult<String> {
        detached(python, || {
            let event = Step::parse(event)?.event.ok_or_else(|| anyhow!("that type of event is only for traces"))?;
            if let Some(denial) = defaults::denial(self.inner.version().contract(), &event) {
                return Ok(answer::json(&event, Some(&denial)));
            }
            let circumstances = Circumstances { local_files: self.local_files, ..Circumstances::default() };
            let submission = Submission { circumstances, idempotency_key, ..self.inner.submission() };
            Ok(answer::json(&event, self.inner.decide_holding(&event, &submission, None)?.as_ref()))
        })
    }

    /// As `GET /v1/nodes`.
    fn nodes(&self) -> String {
        steps::signatures(self.inner.engine().contract().manifest()).to_string()
    }

    /// As `GET /v1/steps`.
    fn steps(&self, python: Python<'_>, session: &str) -> PyResult<String> {
        detached(python, || Ok(steps::standing(&self.inner.engine(), session)?.to_string()))
    }

    /// Grants or refuses one of this policy's approvals.
    fn answer(&self, python: Python<'_>, id: &str, grant: bool, by: &str) -> PyResult<()> {
        detached(python, || {
            let engine = self.inner.engine();
            let (approvals, policy) = (engine.store().approvals(), &engine.contract().manifest().policy);
            approvals.get(id)?.filter(|approval| approval.policy == *policy).ok_or(ApprovalError::Unknown)?;
            approvals.answer(id, grant, by)?;
            Ok(())
        })
    }
}

/// Runs `work` without the GIL: a held call waits for a result that another thread has to report.
fn detached<T: Send>(python: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    python.detach(work).map_err(|error| PyRuntimeError::new_err(with_causes(&error)))
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Service>()
}
