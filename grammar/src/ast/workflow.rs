//! Workflows: graphs of steps that share a state.

use super::{Edge, Expr, Field, Name, Selector, Span};

/// `workflow [except SELECTOR] [at most N steps] { edges }`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workflow {
    /// The word `workflow`.
    pub keyword: Span,
    /// The nodes that are not its steps.
    pub except: Option<Selector>,
    /// The `N` of `at most N steps`: a number literal or the name of a constant.
    pub max_steps: Option<Expr>,
    /// The edges in order.
    pub edges: Vec<Edge>,
}

/// `[input] name: TYPE [merged by NAME] [taints LABEL]…`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateKey {
    /// The word `input`.
    pub input: Option<Span>,
    /// Its name and type.
    pub field: Field,
    /// The name after `merged by`.
    pub reducer: Option<Name>,
    /// The name after each `taints`.
    pub labels: Vec<Name>,
}

/// The clauses that only a workflow's steps have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepClause {
    /// `[inferred] reads a, b`
    Reads {
        /// Whether it is only a guess.
        is_inferred: bool,
        /// At least one key.
        keys: Vec<Name>,
    },
    /// `[inferred] writes a, b`
    Writes {
        /// Whether it is only a guess.
        is_inferred: bool,
        /// At least one key.
        keys: Vec<Name>,
    },
    /// `retries N`
    Retries(Expr),
    /// `attests …`
    Attests(Attestation),
}

/// What follows `attests`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attestation {
    /// `pure`
    Pure,
    /// `idempotent [by KEY]`
    Idempotent(Option<Name>),
    /// `compensated by NODE`
    CompensatedBy(Name),
    /// `decreasing KEY`
    Decreasing(Name),
    /// `remote`
    Remote,
    /// `deterministic [seed EXPR] [temperature EXPR]`
    Deterministic {
        /// The seed.
        seed: Option<Expr>,
        /// The temperature.
        temperature: Option<Expr>,
    },
}
