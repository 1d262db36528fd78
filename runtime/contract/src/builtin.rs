//! The language's operators and functions on values.

mod apply;
mod cost;
mod prose;
#[cfg(test)]
mod tests;

/// An expression has no value. It says no more than that, since a reason could leak data to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the expression cannot be evaluated")]
pub struct EvalError;

/// A pure function of one or two values. Each fails on an operand of the wrong kind, and when its result, or an
/// element that it has to look at, is [`crate::Value::Unreadable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Builtin {
    /// `a == b`, element by element. Values of different kinds are unequal, times compare as instants, and an entry
    /// that is `null` counts as absent. Fails if either side holds anything unreadable.
    Equal,
    /// `a < b`, of two numbers or two times.
    Less,
    /// `a <= b`, of two numbers or two times.
    LessOrEqual,
    /// `a in b`: `a` equals an element of the list `b`, or is a key of the map `b`. Fails if `a` or the list holds
    /// anything unreadable.
    In,
    /// `a + b`, of two numbers, strings or lists, or of a time and a duration in either order.
    Add,
    /// `a - b`, of two numbers or times, or of a time and a duration.
    Subtract,
    /// `a * b`, rounded half to even.
    Multiply,
    /// `a / b`, rounded half to even.
    Divide,
    /// `a % b`, of two ints. Never negative.
    Remainder,
    /// `-a`.
    Negate,
    /// `a[b]`, of a list or a map. Fails if there is no such element.
    Index,
    /// `a.b`, of a record or a `json` object. `null` if there is no such field, declared or not.
    Field,
    /// As [`Self::Field`], but blind to a record's undeclared fields, which can be of any type.
    DeclaredField,
    /// The length of a list, a map or a string.
    Len,
    /// Whether some bool of a list is true.
    Any,
    /// Whether every bool of a list is true.
    All,
    /// The exact total of a list of numbers. Only the total has to be in range.
    Sum,
    /// The first of the least numbers or times of a list; `null` for an empty one.
    Min,
    /// The first of the greatest numbers or times of a list; `null` for an empty one.
    Max,
    /// The last element of a list. Fails on an empty one.
    Last,
    /// A list without the elements that equal an earlier one.
    Distinct,
    /// The ints from 0 to `a - 1`; none if `a` is not positive.
    Range,
    /// Two lists of equal length, as a list of records `{ left, right }`.
    Zip,
    /// A map's keys, in order.
    Keys,
    /// A map's values, in key order.
    Values,
    /// A number's magnitude.
    Abs,
    /// `a` rounded to `b` places, half away from zero.
    Round,
    /// The number that a string spells.
    ParseNumber,
    /// The time that a string spells.
    ParseTime,
    /// A string in lower case.
    Lower,
    /// A string in upper case.
    Upper,
    /// A string without white space at either end.
    Trim,
    /// The parts of `a` between occurrences of `b`.
    Split,
    /// Whether `a` starts with `b`.
    StartsWith,
    /// Whether `a` ends with `b`.
    EndsWith,
    /// Whether `b` occurs in the string `a`.
    Contains,
    /// The resolved text of the path `a`, from `b`: a folder; `null` if there is none; or `false` if it is unknown, and
    /// so is what `~` means. Alone among these it is not pure: a host that sees the tool's files follows their links.
    Path,
    /// The last component of a resolved path.
    PathName,
    /// Whether the resolved path `a` is `b` or lies in it.
    Under,
    /// What follows the resolved path `b` in `a`; `null` unless `a` is under it.
    Below,
    /// The path at which a glob starts.
    GlobStart,
    /// Whether `a`, which is what lies below the start of the glob `b`, matches the rest of it.
    Glob,
    /// The record of a URL.
    Url,
    /// Whether the host `a` is the domain `b` or lies under it.
    InDomain,
    /// The links in a text.
    Urls,
    /// The record of a mailbox.
    Email,
    /// The record of a command line.
    Shell,
    /// The record of some SQL statements.
    Sql,
    /// Whether `masks secrets` would change a string.
    HasSecret,
    /// Whether a string reads like a prompt injection. It is a guess.
    LooksInjected,
    /// The jackknife+ interval `{ low, high }` of the numbers `a` at the level `b`. Fails if they are too few.
    Jackknife,
    /// Whether the words of `b` stand in a row, and whole, in the text `a`.
    ContainsWords,
    /// The numbers that stand as words in a text.
    Numbers,
}

impl Builtin {
    /// Every function.
    pub const ALL: &[Self] = &[
        Self::Equal,
        Self::Less,
        Self::LessOrEqual,
        Self::In,
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::Remainder,
        Self::Negate,
        Self::Index,
        Self::Field,
        Self::DeclaredField,
        Self::Len,
        Self::Any,
        Self::All,
        Self::Sum,
        Self::Min,
        Self::Max,
        Self::Last,
        Self::Distinct,
        Self::Range,
        Self::Zip,
        Self::Keys,
        Self::Values,
        Self::Abs,
        Self::Round,
        Self::ParseNumber,
        Self::ParseTime,
        Self::Lower,
        Self::Upper,
        Self::Trim,
        Self::Split,
        Self::StartsWith,
        Self::EndsWith,
        Self::Contains,
        Self::Path,
        Self::PathName,
        Self::Under,
        Self::Below,
        Self::GlobStart,
        Self::Glob,
        Self::Url,
        Self::InDomain,
        Self::Urls,
        Self::Email,
        Self::Shell,
        Self::Sql,
        Self::HasSecret,
        Self::LooksInjected,
        Self::Jackknife,
        Self::ContainsWords,
        Self::Numbers,
    ];

    /// The name that a contract imports it under.
    pub fn name(self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Less => "less",
            Self::LessOrEqual => "less_or_equal",
            Self::In => "in",
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Remainder => "remainder",
            Self::Negate => "negate",
            Self::Index => "index",
            Self::Field => "field",
            Self::DeclaredField => "declared_field",
            Self::Len => "len",
            Self::Any => "any",
            Self::All => "all",
            Self::Sum => "sum",
            Self::Min => "min",
            Self::Max => "max",
            Self::Last => "last",
            Self::Distinct => "distinct",
            Self::Range => "range",
            Self::Zip => "zip",
            Self::Keys => "keys",
            Self::Values => "values",
            Self::Abs => "abs",
            Self::Round => "round",
            Self::ParseNumber => "parse_number",
            Self::ParseTime => "parse_time",
            Self::Lower => "lower",
            Self::Upper => "upper",
            Self::Trim => "trim",
            Self::Split => "split",
            Self::StartsWith => "starts_with",
            Self::EndsWith => "ends_with",
            Self::Contains => "contains",
            Self::Path => "path",
            Self::PathName => "path_name",
            Self::Under => "under",
            Self::Below => "below",
            Self::GlobStart => "glob_start",
            Self::Glob => "glob",
            Self::Url => "url",
            Self::InDomain => "in_domain",
            Self::Urls => "urls",
            Self::Email => "email",
            Self::Shell => "shell",
            Self::Sql => "sql",
            Self::HasSecret => "has_secret",
            Self::LooksInjected => "looks_injected",
            Self::Jackknife => "jackknife",
            Self::ContainsWords => "contains_words",
            Self::Numbers => "numbers",
        }
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Equal
            | Self::Less
            | Self::LessOrEqual
            | Self::In
            | Self::Add
            | Self::Subtract
            | Self::Multiply
            | Self::Divide
            | Self::Remainder
            | Self::Index
            | Self::Field
            | Self::DeclaredField
            | Self::Zip
            | Self::Round
            | Self::Split
            | Self::StartsWith
            | Self::EndsWith
            | Self::Contains
            | Self::Path
            | Self::Under
            | Self::Below
            | Self::Glob
            | Self::InDomain
            | Self::Jackknife
            | Self::ContainsWords => 2,
            Self::Negate
            | Self::Len
            | Self::Any
            | Self::All
            | Self::Sum
            | Self::Min
            | Self::Max
            | Self::Last
            | Self::Distinct
            | Self::Range
            | Self::Keys
            | Self::Values
            | Self::Abs
            | Self::ParseNumber
            | Self::ParseTime
            | Self::Lower
            | Self::Upper
            | Self::Trim
            | Self::PathName
            | Self::GlobStart
            | Self::Url
            | Self::Urls
            | Self::Email
            | Self::Shell
            | Self::Sql
            | Self::HasSecret
            | Self::LooksInjected
            | Self::Numbers => 1,
        }
    }
}
