//! Typed expressions.

use std::ops::Deref;
use std::sync::Arc;

use aura_contract::probe::Probe;
use aura_contract::selector::{NameSet, Selector};
use aura_contract::{Builtin, Pattern, Shape, Text, Value};

use crate::{Span, Type};

/// A list of earlier events, with its selectors resolved.
pub type Source = aura_contract::monitor::Source<Arc<Selector>>;

/// An expression. Evaluation gives a value or fails. It fails wherever its value would be unreadable, or would not be
/// the bool or number that its type promises, as the missing argument of an audited call is not.
///
/// Substitution shares subtrees, and the compiler bounds [`ExprNode::size`] and [`ExprNode::depth`], so a plain
/// recursive walk is safe.
#[derive(Clone, Debug)]
pub struct Expr(Arc<ExprNode>);

/// The contents of an [`Expr`].
#[derive(Debug)]
pub struct ExprNode {
    /// What it computes.
    pub kind: ExprKind,
    /// Its type.
    pub ty: Type,
    /// Where it was written.
    pub span: Span,
    /// How many nodes it has as a tree.
    pub size: u32,
    /// How deeply they nest.
    pub depth: u32,
}

/// The variable of a `for`. No two generators that are in scope together bind the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub u32);

/// The forms of expression. Operands are evaluated left to right, and a failure spreads outwards to the nearest `Try`.
///
/// Other forms are spelt with these: `a implies b` is `not a or b`, `a != b` is `not (a == b)`, `a > b` is
/// `not (a <= b)`, a bare source is `[c for c in SOURCE]`, and one that stands for a bool is `not (len(…) <= 0)`.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A constant.
    Literal(Value),
    /// Always fails.
    Fail,
    /// The call's arguments.
    Args,
    /// The call's result.
    Result,
    /// The session's context.
    Context,
    /// The event's time.
    Now,
    /// The session's folder. Fails without one.
    Cwd,
    /// The call's folder, which is the session's unless it names another; `null` without one.
    Folder,
    /// Whether the call asked and a person agreed. Only in properties.
    Approved,
    /// The element that a generator is at.
    Variable(Variable),
    /// A field of a record or `json` object; `null` if it is missing. Fails on any other value, `null` too.
    Field(Expr, Text),
    /// A built-in function.
    Call(Builtin, Vec<Expr>),
    /// `x == null`.
    IsNull(Expr),
    /// An optional value that a test has shown to be present. Fails on `null`.
    Present(Expr),
    /// `a ?? b`.
    OrElse(Expr, Expr),
    /// A `json` value read as a shape. Fails if it does not fit. No other form takes `json` where it needs a type.
    Cast(Expr, Shape),
    /// `s.matches(pattern)`.
    Matches(Expr, Pattern),
    /// `not a`.
    Not(Expr),
    /// `a and b and …`, stopping at the first false.
    And(Vec<Expr>),
    /// `a or b or …`, stopping at the first true.
    Or(Vec<Expr>),
    /// `if a then b else c`.
    If(Expr, Expr, Expr),
    /// `try a else b`.
    Try(Expr, Expr),
    /// The value of a `let … else`. A failure that no inner one has named takes this one's name.
    Named(Arc<NamedLet>, Expr),
    /// `[a, b]`.
    List(Vec<Expr>),
    /// `{ "a": b }`, with no key twice.
    Map(Vec<(Text, Expr)>),
    /// `[e for x in xs if c …]`.
    Comprehension(Comprehension),
    /// `tainted(L)`, by the label's position.
    Tainted(usize),
    /// `x from O1 | O2`.
    From(Expr, NameSet),
    /// What a probe answers to these arguments for this event. Fails without an answer that fits.
    Probe(Arc<Probe>, Vec<Expr>),
}

/// What a `let … else` reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedLet {
    /// Its name.
    pub name: Text,
    /// Its message.
    pub message: String,
    /// The whole clause.
    pub span: Span,
}

/// A list that is built by loops. It fails if any filter or element does.
#[derive(Clone, Debug)]
pub struct Comprehension {
    /// The loops and filters, outermost first. The first is a loop.
    pub steps: Vec<Step>,
    /// The element.
    pub head: Expr,
}

/// One `for` or `if` of a comprehension.
#[derive(Clone, Debug)]
pub enum Step {
    /// A loop over a list.
    For(Variable, Expr),
    /// A loop over history, with the filter straight after it.
    History(HistoryLoop),
    /// Any other filter.
    If(Expr),
}

/// `for c in SOURCE if a and b`.
#[derive(Clone, Debug)]
pub struct HistoryLoop {
    /// The entry.
    pub variable: Variable,
    /// The entries.
    pub source: Source,
    /// The parts of the filter's top-level `and`. An entry is skipped if any is false, even if another fails.
    pub filter: Vec<Expr>,
    /// Where the source was written.
    pub span: Span,
}

impl Deref for Expr {
    type Target = ExprNode;

    fn deref(&self) -> &ExprNode {
        &self.0
    }
}

impl Expr {
    /// A new expression.
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        let children = kind.children();
        let size = children.iter().fold(1, |size: u32, child| size.saturating_add(child.size));
        let loops = if let ExprKind::Comprehension(list) = &kind { list.steps.len() as u32 } else { 0 };
        let depth = 1 + loops + children.iter().map(|child| child.depth).max().unwrap_or(0);
        Self(Arc::new(ExprNode { kind, ty, span, size, depth }))
    }

    /// `true` or `false`.
    pub fn bool(value: bool, span: Span) -> Self {
        Self::new(ExprKind::Literal(Value::Bool(value)), Type::Bool, span)
    }

    /// The opposite of a bool, with `not` pushed through `not` and `or`.
    #[must_use]
    pub fn negated(&self) -> Self {
        match &self.kind {
            ExprKind::Not(inner) => inner.clone(),
            ExprKind::Or(parts) => {
                Self::new(ExprKind::And(parts.iter().map(Self::negated).collect()), Type::Bool, self.span)
            }
            _ => Self::new(ExprKind::Not(self.clone()), Type::Bool, self.span),
        }
    }

    /// The parts of its top-level `and`, or itself.
    pub fn conjuncts(&self) -> Vec<Self> {
        match &self.kind {
            ExprKind::And(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self.clone()],
        }
    }

    /// Whether `test` holds for it or for anything inside it.
    pub fn mentions(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.kind.children().into_iter().any(|child| child.mentions(test))
    }

    /// Whether it loops over a source for which `test` holds.
    pub fn reads_source(&self, test: &impl Fn(&Source) -> bool) -> bool {
        let is_such = |step: &Step| matches!(step, Step::History(history) if test(&history.source));
        self.mentions(&|expr| matches!(&expr.kind, ExprKind::Comprehension(list) if list.steps.iter().any(is_such)))
    }

    /// Visits it and everything inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        for child in self.kind.children() {
            child.walk(visit);
        }
    }

    /// The same form around other expressions, one for each of [`ExprKind::children`].
    #[must_use]
    pub fn with_children(&self, children: Vec<Self>) -> Self {
        if self.kind.children().into_iter().zip(&children).all(|(old, new)| Arc::ptr_eq(&old.0, &new.0)) {
            return self.clone();
        }
        let mut kind = self.kind.clone();
        kind.children_mut().into_iter().zip(children).for_each(|(old, new)| *old = new);
        Self::new(kind, self.ty.clone(), self.span)
    }

    /// Splits `a.b.c` into `a` and the names of the fields.
    pub fn field_path(&self) -> (&Self, Vec<Text>) {
        match &self.kind {
            ExprKind::Field(base, name) => {
                let (root, mut path) = base.field_path();
                path.push(name.clone());
                (root, path)
            }
            ExprKind::Present(inner) => inner.field_path(),
            _ => (self, Vec::new()),
        }
    }
}

/// The children of a form, as shared or as unique references.
macro_rules! children {
    ($kind:expr, $iter:ident, $expressions:ident, $($mut:tt)?) => {
        match $kind {
            Self::Literal(_)
            | Self::Fail
            | Self::Args
            | Self::Result
            | Self::Context
            | Self::Now
            | Self::Cwd
            | Self::Folder
            | Self::Approved
            | Self::Variable(_)
            | Self::Tainted(_) => Vec::new(),
            Self::Field(a, _)
            | Self::IsNull(a)
            | Self::Present(a)
            | Self::Cast(a, _)
            | Self::Matches(a, _)
            | Self::Not(a)
            | Self::Named(_, a)
            | Self::From(a, _) => vec![a],
            Self::OrElse(a, b) | Self::Try(a, b) => vec![a, b],
            Self::If(a, b, c) => vec![a, b, c],
            Self::Call(_, all) | Self::Probe(_, all) | Self::And(all) | Self::Or(all) | Self::List(all) => {
                all.$iter().collect()
            }
            Self::Map(entries) => entries.$iter().map(|(_, value)| value).collect(),
            Self::Comprehension(list) => list.steps.$iter().flat_map(Step::$expressions).chain([&$($mut)? list.head]).collect(),
        }
    };
}

impl ExprKind {
    /// The expressions directly inside it, in order.
    pub fn children(&self) -> Vec<&Expr> {
        children!(self, iter, expressions,)
    }

    fn children_mut(&mut self) -> Vec<&mut Expr> {
        children!(self, iter_mut, expressions_mut, mut)
    }
}

impl Step {
    /// Its list, or its filter's parts.
    pub fn expressions(&self) -> &[Expr] {
        match self {
            Self::For(_, expr) | Self::If(expr) => std::slice::from_ref(expr),
            Self::History(history) => &history.filter,
        }
    }

    fn expressions_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::For(_, expr) | Self::If(expr) => std::slice::from_mut(expr),
            Self::History(history) => &mut history.filter,
        }
    }

    /// The variable that it binds.
    pub fn variable(&self) -> Option<Variable> {
        match self {
            Self::For(variable, _) | Self::History(HistoryLoop { variable, .. }) => Some(*variable),
            Self::If(_) => None,
        }
    }
}
