//! Flows: orders of steps.

use super::{Expr, Name, Span};

/// `flow [NAME] { edges }`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flow {
    /// The word `flow`, for pointing at a flow that has no name.
    pub keyword: Span,
    /// The flow's name.
    pub name: Option<Name>,
    /// The edges in order.
    pub edges: Vec<Edge>,
    /// Some of the body failed to parse, so edges may be missing.
    pub incomplete: bool,
}

/// `a, b -> c, d [on failure] [at most N times] [if EXPR]`. `start` and `end` are plain names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The words before it, which only a workflow has.
    pub kind: EdgeKind,
    /// The names before the arrow; at least one.
    pub from: Vec<Name>,
    /// The names after it; at least one.
    pub to: Vec<Name>,
    /// For each of those, whether it has `each`, as it may in a workflow.
    pub fans_out: Vec<bool>,
    /// The words `on failure`.
    pub on_failure: Option<Span>,
    /// The `N` of `at most N times`: a number literal or the name of a constant.
    pub at_most: Option<Expr>,
    /// The expression after `if`.
    pub guard: Option<Expr>,
    /// Where it is.
    pub span: Span,
}

/// How a line of edges relates to the others out of its sources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// It is an alternative to them.
    Plain,
    /// `fork [NAME:]`: it runs beside them.
    Fork(Option<Name>),
    /// `join`: it waits for all of its sources.
    Join,
}
