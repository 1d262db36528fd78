//! Properties: what `prove` claims.

use super::{Expr, Name, Selector, Span};

/// `prove NAME …`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    /// The name that reports use.
    pub name: Name,
    /// What is claimed.
    pub claim: Claim,
}

/// The forms of property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// `prove N at S: EXPR`
    At {
        /// The calls at whose start it holds.
        selector: Selector,
        /// What holds.
        condition: Expr,
    },
    /// `prove N: always EXPR`
    Always(Expr),
    /// `prove N: A before B`
    Before(Selector, Selector),
    /// `prove N: A excludes B`
    Excludes(Selector, Selector),
    /// `prove N: A leads_to B`
    LeadsTo(Selector, Selector),
    /// `prove N: reachable A`
    Reachable(Selector),
    /// `prove N: terminates`
    Terminates,
    /// `prove N: ctl [FLOW:] F`
    Ctl {
        /// The flow that it speaks of.
        flow: Option<Name>,
        /// What holds at `start`.
        formula: Formula,
    },
    /// Failed to parse.
    Error,
}

/// A CTL formula. Parentheses leave no node of their own, but the span includes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula {
    /// Which formula.
    pub kind: FormulaKind,
    /// Where it is.
    pub span: Span,
}

/// The forms of CTL formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormulaKind {
    /// A node's name, `start` or `end`.
    Atom(Name),
    /// `not p`
    Not(Box<Formula>),
    /// `p and q and …`, with at least two operands.
    And(Vec<Formula>),
    /// `p or q or …`, with at least two operands.
    Or(Vec<Formula>),
    /// `p implies q`
    Implies(Box<Formula>, Box<Formula>),
    /// `AX p` or `EX p`
    Next(Quantifier, Box<Formula>),
    /// `AF p` or `EF p`
    Finally(Quantifier, Box<Formula>),
    /// `AG p` or `EG p`
    Globally(Quantifier, Box<Formula>),
    /// `A[p U q]` or `E[p U q]`
    Until(Quantifier, Box<Formula>, Box<Formula>),
    /// Failed to parse.
    Error,
}

/// Which paths a temporal operator speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// `A`: every path.
    All,
    /// `E`: some path.
    Exists,
}
