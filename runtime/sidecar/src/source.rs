//! The `CONTRACT` argument: where a command's contract comes from, at its start and at each reload.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use aura_contract::input;
use aura_engine::Contract;

use crate::keys::TrustArgs;
use crate::text::quoted_path;

/// Checks and builds a `.aura` file. Only a binary that has the compiler can supply one.
pub type Builder = fn(&Path) -> Result<Vec<u8>>;

/// A contract's file, and who must have signed it.
#[derive(Clone, Debug, clap::Args)]
pub struct ContractArgs {
    /// A built contract. `aura` also takes a `.aura` policy, and builds it first
    #[arg(value_name = "CONTRACT")]
    pub contract: PathBuf,
    /// Who must have signed it.
    #[command(flatten)]
    pub trust: TrustArgs,
}

/// A contract that can be read again.
#[derive(Clone, Debug)]
pub struct ContractSource {
    args: ContractArgs,
    builder: Option<Builder>,
}

impl ContractSource {
    /// Without a `builder`, a `.aura` file is refused.
    pub fn new(args: ContractArgs, builder: Option<Builder>) -> Self {
        Self { args, builder }
    }

    /// Another file, under the same trust.
    #[must_use]
    pub fn beside(&self, contract: &Path) -> Self {
        Self::new(ContractArgs { contract: contract.into(), trust: self.args.trust.clone() }, self.builder)
    }

    /// The contract as the file is now. Its machine code is kept for the next start.
    pub fn load(&self) -> Result<Contract> {
        self.open(|wasm| match aura_engine::default_cache_folder() {
            Some(folder) => Ok(Contract::load_cached(wasm, &folder)?),
            None => Ok(Contract::load(wasm)?),
        })
    }

    /// Whatever `read` makes of the contract's bytes, once they have passed the check of their signature.
    pub fn open<T>(&self, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = &self.args.contract;
        let is_policy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aura"));
        let wasm = match self.builder {
            Some(build) if is_policy => build(path)?,
            None if is_policy => bail!(
                "{} is a policy, but this command takes a contract: make one with `aura build`",
                quoted_path(path)
            ),
            _ => input::read(path).with_context(|| format!("cannot read {}", quoted_path(path)))?,
        };
        self.args
            .trust
            .check(&wasm)
            .and_then(|()| read(&wasm))
            .with_context(|| format!("cannot use {}", quoted_path(path)))
    }
}
