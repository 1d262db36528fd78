//! A whole policy: its nodes, their clauses, and its flows.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::calibration::Calibration;
use aura_contract::manifest::{NodeKind, Signature};
use aura_contract::monitor::{CallState, Events};
use aura_contract::rewrite::Rewrite;
use aura_contract::selector::{NameSet, NodeId, Which};
use aura_contract::{Shape, Text};

use crate::property::Property;
use crate::workflow::Workflow;
use crate::{Check, Expr, ExprKind, Span, Type};

/// The labels that every policy has, in their positions.
pub const BUILT_IN_LABELS: [&str; 2] = ["untrusted", "private"];
/// The origins that every policy has, in their positions.
pub const BUILT_IN_ORIGINS: [&str; 1] = ["user"];
/// The effects that every policy has, in their positions.
pub const BUILT_IN_EFFECTS: [&str; 3] = ["outbound", "irreversible", "billable"];
/// The position of `@outbound`.
pub const OUTBOUND: usize = 0;
/// The position of `@irreversible`.
pub const IRREVERSIBLE: usize = 1;
/// The position of `@billable`.
pub const BILLABLE: usize = 2;

/// A policy that has no compile errors.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Its name.
    pub name: Text,
    /// What a session's context must be: a record.
    pub context: Shape,
    /// The labels' names, built-in ones first.
    pub labels: Vec<Text>,
    /// The origins' names, built-in ones first.
    pub origins: Vec<Text>,
    /// The effects' names, built-in ones first.
    pub effects: Vec<Text>,
    /// The nodes, by [`NodeId`]. The first is `end`, declared or not.
    pub nodes: Vec<Node>,
    /// The signatures that `node *` enforces, by imported tool.
    pub other_tools: BTreeMap<Text, Signature>,
    /// The flows.
    pub flows: Vec<Flow>,
    /// The workflow.
    pub workflow: Option<Workflow>,
    /// The calibrations that were imported. Their values are constants in the rules.
    pub calibrations: Vec<Calibration>,
    /// The properties.
    pub properties: Vec<Property>,
    /// The positions of the files that belong to bundled packs.
    pub pack_files: Vec<u32>,
}

/// One node, with its own clauses and those of every `each` that selects it.
#[derive(Clone, Debug)]
pub struct Node {
    /// The tool's name, `end` or `*`.
    pub name: Text,
    /// What it takes.
    pub kind: NodeKind,
    /// Its name in its declaration; for an undeclared `end`, the policy's name.
    pub span: Span,
    /// Its arguments and result.
    pub signature: Signature,
    /// The effects that every call has.
    pub effects: NameSet,
    /// Its clauses.
    pub clauses: Vec<Clause>,
    /// Its `waive` clauses.
    pub waivers: Vec<Waiver>,
}

/// A clause that is evaluated on a call or a result.
#[derive(Clone, Debug)]
pub struct Clause {
    /// What it says.
    pub kind: ClauseKind,
    /// The calls that it applies to. That of an `is` names no effect.
    pub applies: Which,
    /// The whole clause.
    pub span: Span,
    /// Its first expression as written, before any substitution.
    pub condition_span: Span,
}

/// The kinds of clause. A condition that was left out is `true`.
#[derive(Clone, Debug)]
pub enum ClauseKind {
    /// `is @effect if condition`.
    Is {
        /// The effect's position.
        effect: usize,
        /// When the call has it.
        condition: Expr,
    },
    /// `once per value`.
    Once {
        /// What is spent.
        value: Expr,
        /// Whether sessions share what is spent.
        across_sessions: bool,
        /// Whether a tool error gives it back.
        retryable: bool,
    },
    /// `require`.
    Require(Rule),
    /// `ask`.
    Ask(Rule),
    /// `ensure`.
    Ensure(Rule),
    /// `taints label if condition`.
    Taints {
        /// The label's position.
        label: usize,
        /// When it does, or fails. On a tool error, see [`Expr::on_tool_error`].
        condition: Expr,
    },
    /// `vouches value as origin if condition`.
    Vouches {
        /// What joins the origin. See [`Expr::reads_result`].
        value: Expr,
        /// The origin's position. Never `user`.
        origin: usize,
        /// When it does.
        condition: Expr,
    },
    /// `clears label if condition`.
    Clears {
        /// The label's position.
        label: usize,
        /// When it does.
        condition: Expr,
    },
    /// `drops` one path, or `masks secrets`.
    Rewrite {
        /// What it does to the result.
        rewrite: Rewrite,
        /// When it does, or fails. On a tool error, see [`Expr::on_tool_error`].
        condition: Expr,
    },
}

/// A named condition.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its name.
    pub name: Text,
    /// A bool.
    pub condition: Expr,
    /// The text after `else`.
    pub message: Option<String>,
}

/// `waive check "reason"`.
#[derive(Clone, Debug)]
pub struct Waiver {
    /// The check.
    pub check: Check,
    /// The author's reason.
    pub reason: String,
    /// The whole clause.
    pub span: Span,
}

/// An order of steps.
#[derive(Clone, Debug)]
pub struct Flow {
    /// Its name, if it has one.
    pub name: Option<Text>,
    /// Its keyword and name.
    pub span: Span,
    /// One edge per pair, in the order written.
    pub edges: Vec<Edge>,
}

/// One edge of a flow.
#[derive(Clone, Debug)]
pub struct Edge {
    /// `None` is `start`. Never `end`.
    pub from: Option<NodeId>,
    /// Where it leads.
    pub to: NodeId,
    /// Whether it opens on failure instead of success.
    pub on_failure: bool,
    /// Its bound.
    pub at_most: Option<u32>,
    /// Its guard, which sees the arguments of `to`, and where that was written.
    pub guard: Option<(Expr, Span)>,
    /// The line of edges that it came from.
    pub span: Span,
}

impl Policy {
    /// The node with that id.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// Every node, with its id.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(&self.nodes)
    }
}

impl Node {
    /// Whether it accepts the findings of that check.
    pub fn waives(&self, check: Check) -> bool {
        self.waivers.iter().any(|waiver| waiver.check == check)
    }
}

impl ClauseKind {
    /// Its expressions.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Is { condition, .. }
            | Self::Taints { condition, .. }
            | Self::Clears { condition, .. }
            | Self::Rewrite { condition, .. } => {
                vec![condition]
            }
            Self::Once { value, .. } => vec![value],
            Self::Require(rule) | Self::Ask(rule) | Self::Ensure(rule) => vec![&rule.condition],
            Self::Vouches { value, condition, .. } => vec![value, condition],
        }
    }

    /// Whether it is evaluated on a result, not on a call.
    pub fn is_on_result(&self) -> bool {
        !matches!(self, Self::Is { .. } | Self::Once { .. } | Self::Require(_) | Self::Ask(_))
    }
}

impl Flow {
    /// The nodes that it names, and so governs, in order of id.
    pub fn governed(&self) -> BTreeSet<NodeId> {
        self.edges.iter().flat_map(|edge| edge.from.into_iter().chain([edge.to])).collect()
    }
}

impl Expr {
    /// A `taints` condition as it is evaluated on a tool error: each operand of its connectives that mentions `result`
    /// fails when it is reached, so that no `try` can excuse reading a result that does not exist.
    #[must_use]
    pub fn on_tool_error(&self) -> Self {
        let each = |parts: &[Self]| parts.iter().map(Self::on_tool_error).collect();
        let kind = match &self.kind {
            ExprKind::Not(inner) => ExprKind::Not(inner.on_tool_error()),
            ExprKind::And(parts) => ExprKind::And(each(parts)),
            ExprKind::Or(parts) => ExprKind::Or(each(parts)),
            ExprKind::If(a, b, c) => ExprKind::If(a.on_tool_error(), b.on_tool_error(), c.on_tool_error()),
            _ if self.mentions(&|expr| matches!(expr.kind, ExprKind::Result)) => ExprKind::Fail,
            _ => return self.clone(),
        };
        Self::new(kind, Type::Bool, self.span)
    }

    /// Whether a vouched value may come from a tool's answer, this call's or an earlier one's, and so may be laundered.
    pub fn reads_result(&self) -> bool {
        self.mentions(&|expr| matches!(expr.kind, ExprKind::Result))
            || self.reads_source(&|source| matches!(source.events, Events::Calls(CallState::Succeeded, _)))
    }
}
