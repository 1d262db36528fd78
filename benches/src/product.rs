//! The `aura` binary, with a scratch folder to work in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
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

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// `aura`, or a program that was built beside it. Its state and cache go to the scratch folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binary.with_file_name(program));
        command.env("XDG_STATE_HOME", self.scratch()).env("XDG_CACHE_HOME", self.scratch());
        command
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch().join(name);
        std::fs::write(&path, text)?;
        Ok(path)
    }

    pub fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<Output> {
        Ok(self.command("aura").args(arguments).output()?)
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
