//! The syntax tree: a policy file as it was written, with nothing resolved or checked.
//!
//! Text that failed to parse leaves an `Error` node behind. A [`SyntaxError`](crate::SyntaxError) has been reported
//! for each, so later passes should say nothing more about them. No tree is deeper than
//! [`MAX_DEPTH`](crate::MAX_DEPTH), so passes may recurse over it.

mod clause;
mod declaration;
mod expr;
mod flow;
mod history;
mod property;
mod types;
mod workflow;

pub use clause::*;
pub use declaration::*;
pub use expr::*;
pub use flow::*;
pub use history::*;
pub use property::*;
pub use types::*;
pub use workflow::*;

pub use crate::span::Span;

/// One `.aura` file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    /// The declarations, in the order of the text.
    pub declarations: Vec<Declaration>,
}

/// A name, bare or in backticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// The name without backticks or `@`.
    pub text: String,
    /// Covers the backticks too, and the `@` of an effect.
    pub span: Span,
}

/// A string literal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Str {
    /// The text with its escapes resolved.
    pub value: String,
    /// Covers the quotes too.
    pub span: Span,
}
