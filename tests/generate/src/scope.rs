//! The types that generated expressions have, and the names that they may use.

use std::fmt;

/// A field's name and type.
pub type Field = (&'static str, Type);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Int,
    Number,
    String,
    /// `"a" | "b"`.
    Enum,
    Time,
    Duration,
    Json,
    /// A record of [`ITEM`].
    Item,
    List(&'static Type),
    Map(&'static Type),
    Optional(&'static Type),
}

/// The fields of [`Type::Item`].
pub const ITEM: &[Field] = &[("key", Type::String), ("n", Type::Int)];

/// The types that expressions are built for. Others occur only as names and fields.
pub const PLAIN: &[Type] = &[
    Type::String,
    Type::String,
    Type::String,
    Type::Int,
    Type::Int,
    Type::Number,
    Type::Bool,
    Type::Time,
    Type::Duration,
    Type::List(&Type::String),
    Type::List(&Type::Int),
];

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::Enum => f.write_str(r#""a" | "b""#),
            Self::Time => f.write_str("time"),
            Self::Duration => f.write_str("duration"),
            Self::Json => f.write_str("json"),
            Self::Item => f.write_str("Item"),
            Self::List(element) => write!(f, "[{element}]"),
            Self::Map(value) => write!(f, "map[{value}]"),
            Self::Optional(inner) => write!(f, "{inner}?"),
        }
    }
}

/// `a: T, b: U`.
pub fn declare(fields: &[Field]) -> String {
    fields.iter().map(|(name, ty)| format!("{name}: {ty}")).collect::<Vec<_>>().join(", ")
}

/// What an expression may read.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Names and paths of fields, with their types.
    pub paths: Vec<(String, Type)>,
    /// Whether it may read history, labels and origins.
    pub has_state: bool,
}

impl Scope {
    #[must_use]
    pub fn with(mut self, path: &str, ty: Type) -> Self {
        self.paths.retain(|(other, _)| other != path);
        self.paths.push((path.to_owned(), ty));
        if ty == Type::Item { self.with_fields(path, ITEM) } else { self }
    }

    #[must_use]
    pub fn with_fields(self, base: &str, fields: &[Field]) -> Self {
        fields.iter().fold(self, |scope, (name, ty)| scope.with(&format!("{base}.{name}"), *ty))
    }

    #[must_use]
    pub fn joined(&self, other: &Self) -> Self {
        Self { paths: [&self.paths[..], &other.paths].concat(), has_state: self.has_state || other.has_state }
    }

    /// The paths that can stand where that type is needed.
    pub fn of_type(&self, wanted: Type) -> impl Iterator<Item = &String> {
        let fits = move |ty: Type| ty == wanted || (ty, wanted) == (Type::Int, Type::Number);
        self.paths.iter().filter(move |(_, ty)| fits(*ty)).map(|(path, _)| path)
    }
}
