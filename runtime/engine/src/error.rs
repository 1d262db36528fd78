//! What can go wrong, short of a denial.

use aura_contract::limits::MAX_EVENT_BYTES;
use aura_contract::sections::ContractError;
use aura_contract::{Decimal, Text, time};

/// The bytes are no contract that this engine can run.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The manifest is missing, torn, or of another version.
    #[error(transparent)]
    Manifest(#[from] ContractError),
    /// The manifest contradicts itself.
    #[error("the contract's manifest is damaged: {0}")]
    Inconsistent(&'static str),
    /// The code is invalid, or does not fit the host's interface.
    #[error("the contract's code cannot run: {0}")]
    Code(String),
}

impl LoadError {
    pub(crate) fn code(error: &wasmtime::Error) -> Self {
        Self::Code(format!("{error:#}").escape_debug().to_string())
    }
}

/// A store cannot be opened, read or written.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The address names a kind of store that this engine lacks.
    #[error("`{}://` stores are not supported; give a file path, `postgres://…` or `memory`", .0.escape_debug())]
    Unsupported(String),
    /// The address would be taken for a file, but was surely meant otherwise. The text says how to write it.
    #[error("the store's address is neither a URL nor a path: {0}")]
    Misspelt(&'static str),
    /// The user has no home folder.
    #[error("there is no home folder for the default store; name a store")]
    NoHome,
    /// The file cannot serve as a store.
    #[error("cannot use `{}` as a store: {cause}", .path.escape_debug())]
    Unusable {
        /// The file.
        path: String,
        /// Why not.
        cause: String,
    },
    /// The database cannot serve as a store. Its URL may hold a password, so the error has only the cause.
    #[error("cannot use the PostgreSQL database as a store: {0}")]
    Database(String),
    /// A read or a write failed.
    #[error("the store failed: {0}")]
    Failed(String),
    /// Another process holds the store's file, and has not let go in time.
    #[error("the store is locked by another process")]
    Locked,
    /// Something stored cannot be understood.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The ledger was asked for, but the store keeps none.
    #[error("this memory store keeps no ledger")]
    NoLedger,
}

impl StoreError {
    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl<T> From<std::sync::PoisonError<T>> for StoreError {
    fn from(_: std::sync::PoisonError<T>) -> Self {
        Self::Failed("an earlier event was interrupted".to_owned())
    }
}

/// An engine cannot start, or an event got no answer. The caller must then treat the event as denied.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// The store failed. Nothing of the event was applied or, if only the answer to the commit was lost, all of it.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No further instance of the contract could be made.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The store has history of tools for which this version of the policy has no node.
    #[error(
        "the store has history for {}, which this version of the policy drops or renames, so its budgets and \
         prerequisites would no longer count those calls",
        quoted(.0)
    )]
    DroppedNodes(Vec<Text>),
    /// These parts of the policy would need ledger entries that have been pruned.
    #[error("this version of the policy needs events that have been pruned from the ledger, for {}", .0.join(", "))]
    PrunedHistory(Vec<String>),
    /// The ledger is not as it was written.
    #[error(transparent)]
    Ledger(#[from] crate::ledger::LedgerError),
    /// The machine's clock is far behind this time, which the store has reached.
    #[error(
        "this machine's clock is behind the store's, which stands at {}; set the clock right or, if it is right, run \
         `aura ledger rebuild`",
        time::format(*.0)
    )]
    ClockBehind(Decimal),
    /// The session has had another event with the same idempotency key.
    #[error("the idempotency key has been used for another event")]
    KeyReused,
    /// The ledger holds no such event of the session.
    #[error("the ledger holds {} of the session", held(*.first, *.last))]
    NoSuchEvent {
        /// The first that it holds.
        first: u64,
        /// The last that it holds.
        last: u64,
    },
    /// An engine that only looks on was asked to change something.
    #[error("a shadow engine records nothing")]
    Shadow,
    /// Another version of the policy uses the store, and there is no ledger to rebuild its state from.
    #[error("another version of the policy uses this memory store, which keeps no ledger to catch up from")]
    CannotCatchUp,
    /// An event that takes no decision is past the limit of size.
    #[error("the event is larger than {} MB", MAX_EVENT_BYTES >> 20)]
    TooLarge,
}

fn held(first: u64, last: u64) -> String {
    if first > last { "no event".to_owned() } else { format!("only events {first} to {last}") }
}

/// The names in backticks, with commas between.
pub(crate) fn quoted(names: &[Text]) -> String {
    names.iter().map(|name| format!("`{}`", name.escape_debug())).collect::<Vec<_>>().join(", ")
}

/// The outcome of an operation on a store.
pub(crate) type Stored<T> = Result<T, StoreError>;
