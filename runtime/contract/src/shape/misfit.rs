//! Why JSON does not fit a shape. The words go to a model, so they never quote a value.

use std::fmt;

use super::Bound;
use crate::json::{JsonError, excerpt};
use crate::limits::MAX_JSON_VALUES;
use crate::{Decimal, Text};

/// JSON that does not fit a [`super::Shape`].
#[derive(Clone, Debug, PartialEq)]
pub struct MisfitError(Box<Misfit>);

#[derive(Clone, Debug, PartialEq)]
struct Misfit {
    /// Innermost first.
    path: Vec<Segment>,
    cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Segment {
    Field(Text),
    Element(usize),
    /// Under a key that nobody declared.
    Member,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Cause {
    #[error("cannot be read: {0}")]
    Json(JsonError),
    #[error("must be {0}")]
    Kind(&'static str),
    #[error("is required")]
    Missing,
    #[error("has the undeclared field `{}`", excerpt(.0))]
    Undeclared(Text),
    #[error("has a field that differs from `{}` only in letter case", .0.escape_debug())]
    CaseVariant(Text),
    #[error("must be {} {}", if .0.exclusive { "above" } else { "at least" }, .0.value)]
    Minimum(Bound),
    #[error("must be {} {}", if .0.exclusive { "below" } else { "at most" }, .0.value)]
    Maximum(Bound),
    #[error("must be a multiple of {0}")]
    Multiple(Decimal),
    #[error("has too few {1}: the minimum is {0}")]
    TooFew(usize, &'static str),
    #[error("has too many {1}: the maximum is {0}")]
    TooMany(usize, &'static str),
    #[error("must match `{0}`")]
    Pattern(String),
    #[error("must be one of {0}")]
    NotListed(String),
    #[error("must not hold the same element twice")]
    RepeatedElement,
    #[error("fits none of the forms that its schema allows")]
    NoAlternative,
    #[error("fits several forms, and its schema allows only one")]
    SeveralAlternatives,
    #[error("has a form that its schema forbids")]
    Forbidden,
    #[error("is too large or too deeply nested to check")]
    Undecidable,
    #[error("is past the limit of {MAX_JSON_VALUES} values")]
    TooManyValues,
}

impl MisfitError {
    #[cold]
    pub(super) fn under(mut self, segment: Segment) -> Self {
        self.0.path.push(segment);
        self
    }

    /// Whether the value is refused whatever else it might fit, so that no negation can turn doubt into a pass.
    pub(super) fn is_final(&self) -> bool {
        matches!(self.0.cause, Cause::Json(_) | Cause::CaseVariant(_) | Cause::Undecidable | Cause::TooManyValues)
    }
}

/// Checks a count of `unit`s against its bounds.
pub(super) fn check_count(count: usize, min: usize, max: Option<usize>, unit: &'static str) -> Result<(), MisfitError> {
    match max {
        _ if count < min => Err(Cause::TooFew(min, unit).into()),
        Some(max) if count > max => Err(Cause::TooMany(max, unit).into()),
        _ => Ok(()),
    }
}

impl From<Cause> for MisfitError {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(Misfit { path: Vec::new(), cause }))
    }
}

impl From<JsonError> for MisfitError {
    #[cold]
    fn from(error: JsonError) -> Self {
        Cause::Json(error).into()
    }
}

impl fmt::Display for MisfitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.path.is_empty() {
            return write!(f, "the value {}", self.0.cause);
        }
        f.write_str("`")?;
        for (position, segment) in self.0.path.iter().rev().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match segment {
                Segment::Field(name) => write!(f, "{dot}{}", name.escape_debug())?,
                Segment::Element(index) => write!(f, "[{index}]")?,
                Segment::Member => write!(f, "{dot}*")?,
            }
        }
        write!(f, "` {}", self.0.cause)
    }
}

impl std::error::Error for MisfitError {}
