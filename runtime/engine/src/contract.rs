//! A loaded contract: its manifest, its machine code, and the instances that run it.

pub(crate) mod bequest;
mod cache;
mod layout;
pub(crate) mod plan;
mod validate;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use aura_contract::abi::Import;
use aura_contract::manifest::Signature;
use aura_contract::selector::NodeId;
use aura_contract::{Manifest, sections};
use wasmtime::Module;

pub use self::cache::default_cache_folder;
use self::plan::Plan;
use crate::LoadError;
use crate::host::{self, Pool};

/// A contract that is ready to run. Clones share its code and its instances.
#[derive(Clone)]
pub struct Contract(Arc<Loaded>);

struct Loaded {
    plan: Arc<Plan>,
    pool: Pool,
    digest: String,
    reads_time: bool,
    layout: OnceLock<blake3::Hash>,
}

impl Contract {
    /// Checks the contract and compiles its code.
    pub fn load(wasm: &[u8]) -> Result<Self, LoadError> {
        Self::load_with(wasm, |engine, _| Module::from_binary(engine, wasm))
    }

    /// As [`Contract::load`], but keeps the machine code in `folder` for next time. A folder that anyone but the user
    /// can write is neither read nor written.
    pub fn load_cached(wasm: &[u8], folder: &Path) -> Result<Self, LoadError> {
        Self::load_with(wasm, |engine, digest| cache::compile(engine, wasm, digest, folder))
    }

    fn load_with(
        wasm: &[u8],
        compile: impl FnOnce(&wasmtime::Engine, &blake3::Hash) -> wasmtime::Result<Module>,
    ) -> Result<Self, LoadError> {
        let plan = Arc::new(Plan::new(sections::manifest(wasm)?)?);
        let digest = blake3::hash(wasm);
        let linker = host::linker()?;
        let module = compile(linker.engine(), &digest).map_err(|error| LoadError::code(&error))?;
        let linked = linker.instantiate_pre(&module).map_err(|error| LoadError::code(&error))?;
        let pool = Pool::new(linked, Arc::clone(&plan))?;
        let reads_time = plan.manifest.monitors.iter().any(|monitor| monitor.source.within.is_some())
            || module.imports().any(|import| import.name() == Import::Now.name());
        Ok(Self(Arc::new(Loaded { plan, pool, digest: digest.to_string(), reads_time, layout: OnceLock::new() })))
    }

    /// What the contract says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.0.plan.manifest
    }

    /// The BLAKE3 digest of the contract's bytes, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// The node that takes calls of this tool, and the signature that they must fit.
    pub fn route(&self, tool: &str) -> Option<(NodeId, &Signature)> {
        let node = self.0.plan.route(tool)?;
        Some((node, self.0.plan.signature(node, tool)))
    }

    /// Whether it has a window, or reads `now` or the time of an event.
    pub(crate) fn reads_time(&self) -> bool {
        self.0.reads_time
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.0.plan
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Equal for contracts that can share their state.
    pub(crate) fn layout(&self) -> blake3::Hash {
        *self.0.layout.get_or_init(|| layout::digest(self.manifest()).unwrap_or_else(|_| self.private_layout()))
    }

    /// A layout that no other contract has, which is always safe.
    fn private_layout(&self) -> blake3::Hash {
        blake3::hash(self.digest().as_bytes())
    }
}

impl std::fmt::Debug for Contract {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Contract")
            .field("policy", &self.manifest().policy)
            .field("digest", &self.digest())
            .finish()
    }
}
