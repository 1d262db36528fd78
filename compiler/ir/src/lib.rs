//! The typed form of an Aura policy, which the code generator, the reference evaluator and the prover all read.
//!
//! Nothing of the syntax is left in it but spans: names are resolved, `const`, `fn`, `let` and `each` are expanded,
//! and every expression has a type.

mod canonical;
pub mod diagnostic;
pub mod expr;
pub mod policy;
pub mod property;
pub mod query;
pub mod source;
pub mod types;
pub mod workflow;

pub use diagnostic::{Check, Diagnostic, Severity};
pub use expr::{Expr, ExprKind};
pub use policy::{Node, Policy};
pub use source::{SourceFiles, Span};
pub use types::Type;
