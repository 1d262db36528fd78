//! Types as they are written.

use super::{Name, Span, Str};

/// A type. Parentheses leave no node of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// Which type.
    pub kind: TypeKind,
    /// Where it is.
    pub span: Span,
}

/// The forms of type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// A built-in or declared name, such as `int` or `Order`.
    Named(Name),
    /// `[T]`
    List(Box<Type>),
    /// `map[T]`
    Map(Box<Type>),
    /// `{ a: T, b: T? }`
    Record(Fields),
    /// `"x" | "y"`, with at least one member.
    Enum(Vec<Str>),
    /// `T?`
    Optional(Box<Type>),
    /// Failed to parse.
    Error,
}

/// The inside of a record type, a parameter list or `context { … }`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fields {
    /// The fields in order. Names may repeat.
    pub fields: Vec<Field>,
    /// The `..` at the end, which admits undeclared fields.
    pub open: Option<Span>,
    /// Some of the list failed to parse, so fields may be missing from it.
    pub incomplete: bool,
    /// Covers the brackets too.
    pub span: Span,
}

/// `name: TYPE`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The field's or parameter's name.
    pub name: Name,
    /// Its type.
    pub ty: Type,
}
