//! Selectors, which pick nodes, and sources, which list their earlier calls.

use super::{Expr, Name, Span, Str};

/// `a | b | "list_*" | @effect | *`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The alternatives; at least one.
    pub items: Vec<SelectorItem>,
    /// Where it is.
    pub span: Span,
}

/// One alternative of a selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectorItem {
    /// A node's name, or `end`.
    Name(Name),
    /// `"list_*"`
    Glob(Str),
    /// `@effect`
    Effect(Name),
    /// `*`
    All(Span),
}

impl SelectorItem {
    /// Where it is.
    pub fn span(&self) -> Span {
        match self {
            Self::Name(name) | Self::Effect(name) => name.span,
            Self::Glob(glob) => glob.span,
            Self::All(span) => *span,
        }
    }
}

/// `started S [across sessions] [since …] [within D]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What is listed.
    pub events: Events,
    /// The words `across sessions`.
    pub across_sessions: Option<Span>,
    /// The events after `since`, which are never [`EventKind::Running`].
    pub since: Option<Events>,
    /// The window after `within`: a literal, a name or anything in parentheses.
    pub within: Option<Expr>,
}

/// `started S`, `running S`, `succeeded S`, `failed S` or `said`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Events {
    /// Which events.
    pub kind: EventKind,
    /// The keyword and the selector.
    pub span: Span,
}

/// The kinds of event that a history holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// `started S`
    Started(Selector),
    /// `running S`
    Running(Selector),
    /// `succeeded S`
    Succeeded(Selector),
    /// `failed S`
    Failed(Selector),
    /// `said`
    Said,
}
