//! The `--store` option of every command that keeps or reads history.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use aura_contract::{Decimal, time};
use aura_engine::ledger::LedgerError;
use aura_engine::{Contract, Engine, EngineError, Options, Store, StoreError};

use crate::text::quoted_path;

/// Stands in for `--store`, which any user can read in the list of processes.
const STORE_VARIABLE: &str = "AURA_STORE";

/// Where history is kept.
#[derive(Clone, clap::Args)]
pub struct StoreAddress {
    /// A SQLite file, `postgres://…` or `memory` [default: a file in the user's state folder]
    #[arg(long, value_name = "URL", env = STORE_VARIABLE, hide_env_values = true)]
    store: Option<String>,
}

/// A URL may hold a password.
impl std::fmt::Debug for StoreAddress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("StoreAddress").field("file", &self.file()).finish_non_exhaustive()
    }
}

impl StoreAddress {
    /// The variables that lead to the store, which no child process may inherit.
    pub fn variables(&self) -> &'static [&'static str] {
        let is_database = self.store.as_deref().is_some_and(|url| url.contains("://"));
        if is_database { &[STORE_VARIABLE, "PGPASSWORD"] } else { &[STORE_VARIABLE] }
    }

    /// The store, which is created if need be.
    pub fn store(&self) -> Result<Store, StoreError> {
        self.store.as_deref().map_or_else(|| Store::file(&Store::default_path()?), Store::open)
    }

    /// The store's file, if it is one.
    pub fn file(&self) -> Result<Option<PathBuf>, StoreError> {
        match self.store.as_deref() {
            None => Store::default_path().map(Some),
            Some(url) => Ok((url != "memory" && !url.contains("://")).then(|| url.into())),
        }
    }

    /// The store, for a command that works on what is there already. A mistyped path must not pass for an empty store.
    pub fn existing(&self) -> Result<Store> {
        if let Some(file) = self.file()?.filter(|file| !file.exists()) {
            bail!("there is no store at {}", quoted_path(&file));
        }
        let store = self.store()?;
        if store.is_in_memory() {
            bail!("a `memory` store belongs to the process that serves it; name a file or a database with `--store`");
        }
        Ok(store)
    }
}

/// Where history is kept, and what a contract may lose of it.
#[derive(Clone, Debug, clap::Args)]
pub struct StoreArgs {
    /// The store.
    #[command(flatten)]
    pub address: StoreAddress,
    /// Go on although the contract no longer has a node that the stored history uses
    #[arg(long)]
    accept_dropped_nodes: bool,
    /// Go on although the contract would need events that have been pruned, lost or altered
    #[arg(long)]
    accept_pruned_history: bool,
}

impl StoreArgs {
    /// The store, which is created if need be.
    pub fn store(&self) -> Result<Store, StoreError> {
        self.address.store()
    }

    /// The engine on `store`.
    pub fn engine(&self, contract: Contract, store: Store) -> Result<Engine> {
        Engine::with_options(contract, store, self.options()).map_err(with_advice)
    }

    /// As [`Self::engine`], with its state built again from the ledger.
    pub fn rebuilt_engine(&self, contract: Contract, store: Store) -> Result<Engine> {
        Engine::rebuilt(contract, store, self.options()).map_err(with_advice)
    }

    fn options(&self) -> Options {
        let Self { accept_dropped_nodes, accept_pruned_history, .. } = *self;
        Options { accept_dropped_nodes, accept_pruned_history, shadow: false }
    }
}

/// A refusal to start, with the option that overrules it.
fn with_advice(error: EngineError) -> anyhow::Error {
    match error {
        EngineError::DroppedNodes(_) => anyhow!(
            "{error}; pass `--accept-dropped-nodes` to go on or, if this is another policy, give it a name of its own"
        ),
        EngineError::PrunedHistory(_) | EngineError::Ledger(LedgerError::Broken { .. }) => {
            anyhow!("{error}; pass `--accept-pruned-history` to go on")
        }
        error => error.into(),
    }
}

/// How long the ledger keeps an entry.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    seconds: i64,
}

impl std::str::FromStr for Retention {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let units = [('s', 1), ('m', 60), ('h', 60 * 60), ('d', 24 * 60 * 60)];
        let seconds =
            |(unit, seconds): (char, i64)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds);
        let seconds = units
            .into_iter()
            .find_map(seconds)
            .ok_or("expected a whole number and `s`, `m`, `h` or `d`, such as `30d`")?;
        Ok(Self { seconds })
    }
}

impl Retention {
    /// Entries from before this time are past it.
    pub fn cutoff(self) -> Decimal {
        time::now().checked_sub(self.seconds.into()).unwrap_or_default()
    }
}
