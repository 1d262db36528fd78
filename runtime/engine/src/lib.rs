//! Loads an Aura contract and turns events into decisions.
//!
//! ```
//! use aura_engine::{Contract, Engine, Event, EventKind, Store, Verdict};
//!
//! # let compiled = aura_compiler::compile_text(r#"
//! #     policy payments
//! #     node pay(amount: number) {
//! #       require budget: sum(c.args.amount for c in started pay) + args.amount <= 100 else "The budget is 100."
//! #     }"#);
//! # let wasm = aura_codegen::emit(&compiled.policy.ok_or("no policy")?, &compiled.sources, Default::default());
//! // `wasm` is what `aura build` made of a policy whose `pay` has a budget of 100.
//! let engine = Engine::new(Contract::load(&wasm)?, Store::memory())?;
//! let pay = |id: &'static str| Event {
//!     session: "conversation-7".into(),
//!     kind: EventKind::Call { id: id.into(), tool: "pay".into(), args: r#"{"amount": 60}"#.into(), cwd: None },
//! };
//!
//! let first = engine.submit(&pay("1"))?.ok_or("a call always gets a decision")?;
//! assert_eq!(first.verdict, Verdict::Allow);
//!
//! // The first call counts from the moment it was allowed, although its result has not arrived.
//! let second = engine.submit(&pay("2"))?.ok_or("a call always gets a decision")?;
//! assert_eq!(second.verdict, Verdict::Deny);
//! assert_eq!(second.message(), "Denied by rule `budget`: The budget is 100.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Embedding
//!
//! Submit each call before it runs, and its result before the model sees it. Run a call only if it
//! [started](Decision::started), and pass a result on only if it is allowed. On an error, do neither.
//! [`Engine::decide`] adds approvals, idempotency keys and dry runs.
//!
//! # Stores
//!
//! | Store | Lasts | Ledger | Shared by |
//! |---|---|---|---|
//! | [`Store::memory`] | as long as the process | no | threads |
//! | [`Store::temporary`] | as long as the process | yes | threads |
//! | [`Store::file`] | synced before each answer | yes | threads and processes |
//!
//! State belongs to the policy's name, and so outlives versions of the policy. A version that keeps other state
//! rebuilds it from the [`ledger`] by applying what happened, without deciding again. Several versions can run side by
//! side, each taking in the others' events before it decides.
//!
//! # Limits
//!
//! A contract has no clock or I/O, one page of memory, and a bounded amount of fuel and host work for each event (see
//! [`aura_contract::limits`]). A call or result that needs more is denied as `limit`. If the work runs out while
//! something that has already happened is being recorded, the rules that read that history deny as `limit` for as long
//! as the entry would have been in scope.
//!
//! A session keeps its latest cancelled calls for their late results. Once it has had to forget one, a result for any
//! call that it does not know is denied as `limit`, and brings every label that the forgotten calls could have.

mod approvals;
mod budget;
mod canonical;
mod clock;
mod contract;
mod decision;
mod desk;
mod engine;
mod error;
mod files;
mod host;
mod intake;
mod journaled;
pub mod ledger;
mod probing;
mod repeats;
mod state;
mod store;
mod submission;
mod transition;
mod versions;
mod views;

pub use aura_contract::event::Mode;
pub use aura_contract::{Event, EventKind, Verdict};

pub use self::approvals::{Approval, ApprovalError, ApprovalFilter, ApprovalState, Approvals};
pub use self::canonical::canonical_json;
pub use self::contract::{Contract, default_cache_folder};
pub use self::decision::{Decision, Reason};
pub use self::engine::{Circumstances, Engine, Options};
pub use self::error::{EngineError, LoadError, StoreError};
pub use self::files::Links;
pub use self::probing::{Prober, Probing};
pub use self::store::Store;
pub use self::submission::{Asking, Recording, Submission, UnseenCall};
pub use self::views::{
    BudgetView, FlowStatus, FlowView, InheritedHistory, RunningCall, SessionStatus, SessionSummary, Snapshot,
};
