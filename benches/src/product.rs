//! The `aura` binary, with a scratch folder to work in.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Result, ensure};
use aura_engine::Contract;
use tempfile::TempDir;

pub struct Product {
    binary: PathBuf,
    scratch: TempDir,
}

impl Product {
    pub fn new(binary: PathBuf) -> Result<Self> {
        Ok(Self { binary, scratch: TempDir::new()? })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        std::fs::write(&path, text)?;
        Ok(path)
    }

    pub fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<Output> {
        let mut command = Command::new(&self.binary);
        command.env("XDG_STATE_HOME", self.scratch.path()).env("XDG_CACHE_HOME", self.scratch.path());
        Ok(command.args(arguments).output()?)
    }

    /// Builds the policy as a user would, and gives the contract's path.
    pub fn build(&self, policy: &str) -> Result<PathBuf> {
        let source = self.write("policy.aura", policy)?;
        let contract = source.with_extension("wasm");
        let output = self.run(&[&"build", &source, &"-o", &contract])?;
        ensure!(output.status.success(), "the build failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(contract)
    }

    pub fn load(&self, policy: &str) -> Result<Contract> {
        Ok(Contract::load(&std::fs::read(self.build(policy)?)?)?)
    }
}
