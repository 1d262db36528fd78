//! Signatures as the engine checks them: what JSON may arrive, and the value that it becomes.

mod cast;
mod checked;
mod decode;
mod misfit;
mod reader;
mod record;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::misfit::MisfitError;
use crate::{Decimal, Pattern, Text, Value};

/// A set of JSON values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Anything, `null` included.
    Json,
    /// `true` or `false`.
    Bool,
    /// A number within bounds.
    Number(NumberShape),
    /// A string within bounds.
    String(StringShape),
    /// An ISO 8601 date or date-time.
    Time,
    /// A number of seconds.
    Duration,
    /// One of these values.
    OneOf(Arc<[Value]>),
    /// An array.
    List(Arc<ListShape>),
    /// An object with any keys.
    Map(Arc<Shape>),
    /// An object with declared keys.
    Record(Arc<RecordShape>),
    /// The shape, or `null`.
    Optional(Arc<Shape>),
    /// Something that is checked and then read as `json`: a mixed union, say.
    Checked(Arc<Check>),
}

/// What a [`Shape::Checked`] value must satisfy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// It fits at least one of these. The first that it fits supplies defaults.
    AnyOf(Vec<Shape>),
    /// It fits exactly one of these, which supplies defaults.
    ExactlyOne(Vec<Shape>),
    /// It fits all of these. The first supplies defaults.
    AllOf(Vec<Shape>),
    /// It does not fit this.
    Not(Shape),
    /// It is an array whose elements fit by position.
    Tuple {
        /// What the first elements must be, where they are present.
        leading: Vec<Shape>,
        /// What the others must be.
        rest: Shape,
    },
    /// It is an array with a bounded number of elements that fit.
    Contains {
        /// What is counted.
        item: Shape,
        /// The fewest.
        at_least: usize,
        /// The most.
        at_most: Option<usize>,
    },
    /// It is an object whose members obey these rules.
    Members(Members),
    /// It fits `root`, inside which [`Check::Defined`] refers to `definitions`. This is how a shape contains itself.
    Scope {
        /// The shapes that can be referred to.
        definitions: Vec<Shape>,
        /// The shape to fit.
        root: Shape,
    },
    /// It fits the definition at this position in the nearest [`Check::Scope`].
    Defined(usize),
}

/// Rules on an object's members that do not depend on a list of fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Members {
    /// What every key must be.
    pub keys: Shape,
    /// What a member must be if its key matches.
    pub patterns: Vec<(Pattern, Shape)>,
    /// The keys to which `others` does not apply, sorted.
    pub declared: Vec<Text>,
    /// What a member must be if it is not declared and no pattern matches.
    pub others: Shape,
    /// The fewest members.
    pub at_least: usize,
    /// The most members.
    pub at_most: Option<usize>,
}

/// The bounds of a number. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NumberShape {
    /// Whether it must have no fraction.
    pub integer: bool,
    /// The lower bound.
    pub minimum: Option<Bound>,
    /// The upper bound.
    pub maximum: Option<Bound>,
    /// What it must be a multiple of.
    pub multiple_of: Option<Decimal>,
}

/// One end of a range of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    /// Where the range ends.
    pub value: Decimal,
    /// Whether that number is itself outside.
    pub exclusive: bool,
}

/// The bounds of a string. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StringShape {
    /// The fewest code points.
    pub min_length: usize,
    /// The most code points.
    pub max_length: Option<usize>,
    /// What it must match.
    pub pattern: Option<Pattern>,
    /// The schema's `format`. Not enforced: checks use it to recognise destinations.
    pub format: Option<Text>,
}

/// The elements and bounds of an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListShape {
    /// What each element must be.
    pub item: Shape,
    /// The fewest elements.
    pub min_items: usize,
    /// The most elements.
    pub max_items: Option<usize>,
    /// Whether no two elements may be equal.
    pub unique: bool,
}

/// The fields of an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordShape {
    /// Sorted by name. In a node's arguments, a field's position is its slot.
    pub fields: Vec<FieldShape>,
    /// What becomes of other fields.
    pub extra: Extra,
    /// What else the object as a whole must fit, such as "one of these two fields is present".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Shape>,
}

/// One declared field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldShape {
    /// Its key.
    pub name: Text,
    /// It may be left out if this admits `null`, or if there is a default.
    pub shape: Shape,
    /// What it reads as when it is absent or `null`.
    pub default: Option<Value>,
}

/// What a record does with an undeclared field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extra {
    /// The value does not fit. This is how arguments are closed.
    Refuse,
    /// It passes, and is kept under [`crate::value::REST`]. This is `..`.
    Keep,
    /// It passes, and rules never see it, so `vouches` cannot cover a field that nobody declared.
    Drop,
}
