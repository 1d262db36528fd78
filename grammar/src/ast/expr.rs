//! Expressions.

use super::{Name, Source, Span};

/// An expression. Parentheses leave no node of their own, but the span includes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    /// Which expression.
    pub kind: ExprKind,
    /// Where it is.
    pub span: Span,
}

/// The forms of expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number as written, less any `_`: digits, then perhaps a fraction and an exponent. It has no sign.
    Number(String),
    /// `500ms`, `1.5h`
    Duration {
        /// The number before the unit, as in [`ExprKind::Number`].
        amount: String,
        /// The unit.
        unit: DurationUnit,
    },
    /// A string with its escapes resolved.
    String(String),
    /// A variable or constant. `args`, `context`, `now`, `cwd`, `result` and `approved` are plain names too.
    Name(Name),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `{ "key": value }`, as pairs of key and value. The grammar takes any expression as a key.
    Map(Vec<(Expr, Expr)>),
    /// `[e for x in xs if c]`, or the same without brackets as a call's only argument.
    Comprehension {
        /// What each element is.
        element: Box<Expr>,
        /// The `for` parts, outermost first; at least one.
        generators: Vec<Generator>,
    },
    /// `base.field`
    Field {
        /// What is before the dot.
        base: Box<Expr>,
        /// What is after it.
        field: Name,
    },
    /// `base[index]`
    Index {
        /// The list or map.
        base: Box<Expr>,
        /// The position or key.
        index: Box<Expr>,
    },
    /// `f(x, y)` or `x.f(y)`. `tainted(L)` is a call too.
    Call {
        /// The function's name.
        function: Name,
        /// Every argument, starting with the receiver of a method call.
        args: Vec<Expr>,
        /// It was written `x.f(y)`.
        method: bool,
    },
    /// `-x`
    Negate(Box<Expr>),
    /// `not x`
    Not(Box<Expr>),
    /// `a and b and …`, with at least two operands. An operand in parentheses stays a node of its own.
    And(Vec<Expr>),
    /// `a or b or …`, with at least two operands. An operand in parentheses stays a node of its own.
    Or(Vec<Expr>),
    /// Any other operator between two expressions.
    Binary {
        /// The operator.
        op: BinaryOp,
        /// Where the operator is.
        op_span: Span,
        /// The left operand.
        left: Box<Expr>,
        /// The right operand.
        right: Box<Expr>,
    },
    /// `value from a | b`
    From {
        /// The value whose origin is tested.
        value: Box<Expr>,
        /// At least one origin.
        origins: Vec<Name>,
    },
    /// `if condition then a else b`
    If {
        /// What is tested.
        condition: Box<Expr>,
        /// The value if it holds.
        then: Box<Expr>,
        /// The value if it does not.
        otherwise: Box<Expr>,
    },
    /// `try body else fallback`
    Try {
        /// What may fail.
        body: Box<Expr>,
        /// The value if it does.
        fallback: Box<Expr>,
    },
    /// Earlier calls or messages, such as `started pay within 24h`.
    Source(Box<Source>),
    /// Failed to parse.
    Error,
}

/// `for variable in iterable [if filter]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generator {
    /// The name that each element gets.
    pub variable: Name,
    /// The list or source.
    pub iterable: Expr,
    /// Which elements to keep.
    pub filter: Option<Expr>,
    /// From `for` to the end of the filter.
    pub span: Span,
}

/// The operators of [`ExprKind::Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `implies`
    Implies,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterEqual,
    /// `in`
    In,
    /// `not in`
    NotIn,
    /// `??`, which groups to the right
    Coalesce,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
}

impl BinaryOp {
    /// The operator as it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Implies => "implies",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
            Self::Coalesce => "??",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

/// The unit of a duration literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DurationUnit {
    /// `ms`
    Milliseconds,
    /// `s`
    Seconds,
    /// `m`
    Minutes,
    /// `h`
    Hours,
    /// `d`
    Days,
}

impl DurationUnit {
    /// How many milliseconds one of this unit lasts.
    pub fn milliseconds(self) -> u32 {
        match self {
            Self::Milliseconds => 1,
            Self::Seconds => 1_000,
            Self::Minutes => 60_000,
            Self::Hours => 3_600_000,
            Self::Days => 86_400_000,
        }
    }
}

impl Expr {
    /// The expressions directly inside it.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::List(all) | ExprKind::And(all) | ExprKind::Or(all) | ExprKind::Call { args: all, .. } => {
                all.iter().collect()
            }
            ExprKind::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            ExprKind::Comprehension { element, generators } => {
                let parts = generators.iter().flat_map(|it| [&it.iterable].into_iter().chain(&it.filter));
                [&**element].into_iter().chain(parts).collect()
            }
            ExprKind::Field { base: a, .. }
            | ExprKind::Negate(a)
            | ExprKind::Not(a)
            | ExprKind::From { value: a, .. } => {
                vec![a]
            }
            ExprKind::Index { base: a, index: b }
            | ExprKind::Binary { left: a, right: b, .. }
            | ExprKind::Try { body: a, fallback: b } => vec![a, b],
            ExprKind::If { condition, then, otherwise } => vec![condition, then, otherwise],
            ExprKind::Source(source) => source.within.iter().collect(),
            ExprKind::Name(_)
            | ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Duration { .. }
            | ExprKind::String(_)
            | ExprKind::Error => Vec::new(),
        }
    }
}
