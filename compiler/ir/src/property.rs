//! What a policy claims about itself.

use aura_contract::Text;
use aura_contract::selector::{NodeId, Which};

use crate::{Expr, Span};

/// One `prove`.
#[derive(Clone, Debug)]
pub struct Property {
    /// Its name.
    pub name: Text,
    /// What it claims.
    pub claim: Claim,
    /// The whole declaration.
    pub span: Span,
}

/// The forms of claim. `before` and `leads_to` are spelt with `At`, and `excludes` with `Always`.
#[derive(Clone, Debug)]
pub enum Claim {
    /// Each condition holds, without error, whenever one of those calls of its node starts. It sees the state that the
    /// call was decided in, and is typed against that node.
    At(Vec<(NodeId, Which, Expr)>),
    /// The condition holds, without error, at every moment of every session whose context fits.
    Always(Expr),
    /// Some session gets to start one of these calls.
    Reachable(Vec<(NodeId, Which)>),
    /// Every cycle of every flow, and of the workflow, has a bounded edge.
    Terminates,
    /// The formula holds at the start of the flow with that position. The workflow comes after the flows.
    Ctl(usize, Formula),
}

/// A formula of computation tree logic. `a implies b` is spelt `not a or b`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The flow is at this node; `None` is `start`.
    At(Option<NodeId>),
    /// `not f`.
    Not(Box<Formula>),
    /// `f and g and …`.
    And(Vec<Formula>),
    /// `f or g or …`.
    Or(Vec<Formula>),
    /// `AX f` or `EX f`.
    Next(Paths, Box<Formula>),
    /// `AF f` or `EF f`.
    Finally(Paths, Box<Formula>),
    /// `AG f` or `EG f`.
    Globally(Paths, Box<Formula>),
    /// `A[f U g]` or `E[f U g]`.
    Until(Paths, Box<Formula>, Box<Formula>),
}

/// A path quantifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    /// `A`: on every path.
    All,
    /// `E`: on some path.
    Some,
}
