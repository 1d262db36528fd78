//! The static types of expressions.

use std::sync::Arc;

use aura_contract::{Builtin, Text};

/// What an expression's value can be, if it does not fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value: the elements of `[]`. `null` is `Never?`.
    Never,
    /// `bool`.
    Bool,
    /// `int`.
    Int,
    /// `number`.
    Number,
    /// `string`.
    String,
    /// One of these strings.
    Enum(Arc<[Text]>),
    /// `time`.
    Time,
    /// `duration`.
    Duration,
    /// Any value, `null` included.
    Json,
    /// `[T]`.
    List(Arc<Type>),
    /// `map[T]`.
    Map(Arc<Type>),
    /// Fields, sorted by name. History entries are records too.
    Record(Arc<[(Text, Type)]>),
    /// `T?`, where `T` is neither optional nor `json`.
    Optional(Arc<Type>),
    /// What a parser made of a string. No input has such a type.
    Parsed(Parsed),
}

/// The types of parsed values. A path is held as its resolved text, and the others as records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parsed {
    /// Of `path`.
    Path,
    /// Of `url`.
    Url,
    /// Of `email`.
    Email,
    /// Of `shell`.
    Shell,
    /// One of a line's commands.
    Command,
    /// One of a command's words.
    Word,
    /// Of `sql`.
    Sql,
}

impl Parsed {
    /// Every one.
    pub const ALL: [Self; 7] = [Self::Path, Self::Url, Self::Email, Self::Shell, Self::Command, Self::Word, Self::Sql];

    /// Its name in a policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "Path",
            Self::Url => "Url",
            Self::Email => "Email",
            Self::Shell => "Shell",
            Self::Command => "Command",
            Self::Word => "Word",
            Self::Sql => "Sql",
        }
    }
}

impl Type {
    /// The function that reads a field of this type. Only `json` can be one that its record does not declare.
    pub fn field_reader(&self) -> Builtin {
        if *self == Self::Json { Builtin::Field } else { Builtin::DeclaredField }
    }

    /// Whether its values are all numbers: it is `int`, `number` or `duration`.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Int | Self::Number | Self::Duration)
    }
}
