//! What may stand in the body of a `node` or an `each`.

use super::{Expr, Name, Span, StepClause, Str};

/// One clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// The `///` lines before it, each without the slashes and one space, joined by `\n`.
    pub doc: Option<String>,
    /// Which clause.
    pub kind: ClauseKind,
    /// From the first token to the last; the documentation is not included.
    pub span: Span,
}

/// The forms of clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    /// `require NAME: EXPR [else "message"]`
    Require(Rule),
    /// `ask NAME: EXPR [else "message"]`
    Ask(Rule),
    /// `ensure NAME: EXPR [else "message"]`
    Ensure(Rule),
    /// `once per EXPR [across sessions] [retryable]`
    Once {
        /// The value that a call spends.
        key: Expr,
        /// The words `across sessions`.
        across_sessions: Option<Span>,
        /// The word `retryable`.
        retryable: Option<Span>,
    },
    /// `let NAME = EXPR [else "message"]`
    Let {
        /// The new name.
        name: Name,
        /// What it stands for.
        value: Expr,
        /// What to report when the value fails.
        message: Option<Str>,
    },
    /// `is @effect if EXPR`
    Is {
        /// The effect.
        effect: Name,
        /// When the call has it.
        condition: Expr,
    },
    /// `taints LABEL [if EXPR]`
    Taints {
        /// The label that the session gains.
        label: Name,
        /// When it does.
        condition: Option<Expr>,
    },
    /// `vouches EXPR as ORIGIN [if EXPR]`
    Vouches {
        /// The value that joins the origin.
        value: Expr,
        /// The origin.
        origin: Name,
        /// When it does.
        condition: Option<Expr>,
    },
    /// `clears LABEL [if EXPR]`
    Clears {
        /// The label that the session loses.
        label: Name,
        /// When it does.
        condition: Option<Expr>,
    },
    /// `waive CHECK "reason"`
    Waive {
        /// The built-in check.
        check: Name,
        /// Why its finding is accepted.
        reason: Str,
    },
    /// `drops result.a.b, result.c [if EXPR]`
    Drops {
        /// The names of each path, `result` among them.
        paths: Vec<Vec<Name>>,
        /// When it does.
        condition: Option<Expr>,
    },
    /// `masks secrets [if EXPR]`
    Masks {
        /// When it does.
        condition: Option<Expr>,
    },
    /// `reads`, `writes`, `retries` or `attests`.
    Step(StepClause),
    /// Text that failed to parse before any name was known. It may have been meant as a `let`.
    Error,
}

/// What follows `require`, `ask` or `ensure`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The name that decisions report.
    pub name: Name,
    /// What is tested.
    pub condition: Expr,
    /// The string after `else`.
    pub message: Option<Str>,
}
