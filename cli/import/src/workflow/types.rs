//! Aura's types for Python annotations and JSON Schemas. Whatever is not understood is `json`, which takes anything.

use std::fmt;

use aura_contract::json::quote;
use serde_json::Value;

/// Below this nesting a type is `json`.
const DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Json,
    Bool,
    Int,
    Number,
    String,
    Enum(Vec<String>),
    List(Box<Self>),
    Map(Box<Self>),
    Optional(Box<Self>),
}

impl Type {
    pub(super) fn of_annotation(text: &str) -> Self {
        Self::annotation(text, DEPTH)
    }

    fn annotation(text: &str, depth: usize) -> Self {
        let Some(depth) = depth.checked_sub(1) else { return Self::Json };
        if let members @ [_, _, ..] = &split(text, '|')[..] {
            return Self::union(members, depth);
        }
        let generic = text.trim().strip_suffix(']').and_then(|text| text.split_once('['));
        let (name, arguments) = generic.map_or((text.trim(), Vec::new()), |(name, inside)| (name, split(inside, ',')));
        let argument = |at: usize| arguments.get(at).map_or(Self::Json, |text| Self::annotation(text, depth));
        match name.rsplit('.').next().unwrap_or(name) {
            "bool" => Self::Bool,
            "int" => Self::Int,
            "float" => Self::Number,
            "str" => Self::String,
            "list" | "List" | "Sequence" | "set" | "Set" | "frozenset" => Self::List(argument(0).into()),
            "tuple" | "Tuple" => Self::List(Self::Json.into()),
            "dict" | "Dict" | "Mapping" => Self::Map(argument(1).into()),
            "Optional" | "NotRequired" => argument(0).optional(),
            "Annotated" | "Required" | "ReadOnly" => argument(0),
            "Union" => Self::union(&arguments, depth),
            "Literal" => {
                let strings: Option<indexmap::IndexSet<_>> = arguments.iter().map(|text| plain_string(text)).collect();
                strings.filter(|all| !all.is_empty()).map_or(Self::Json, |all| Self::Enum(Vec::from_iter(all)))
            }
            _ => Self::Json,
        }
    }

    fn union(members: &[&str], depth: usize) -> Self {
        match members.iter().filter(|member| !matches!(**member, "None" | "NoneType")).collect::<Vec<_>>()[..] {
            [only] if members.len() > 1 => Self::annotation(only, depth).optional(),
            _ => Self::Json,
        }
    }

    /// The kind of value that a schema takes, `null` aside.
    pub(super) fn of_schema(schema: &Value) -> Self {
        Self::schema(schema, DEPTH)
    }

    fn schema(schema: &Value, depth: usize) -> Self {
        let Some(depth) = depth.checked_sub(1) else { return Self::Json };
        let only = |list: &Value, null: fn(&Value) -> bool| match list
            .as_array()?
            .iter()
            .filter(|it| !null(it))
            .collect::<Vec<_>>()[..]
        {
            [only] => Some(only.clone()),
            _ => None,
        };
        if let Some(inner) = only(&schema["anyOf"], |member| member["type"] == "null") {
            return Self::schema(&inner, depth);
        }
        match only(&schema["type"], |name| name == "null").as_ref().unwrap_or(&schema["type"]).as_str() {
            Some("boolean") => Self::Bool,
            Some("integer") => Self::Int,
            Some("number") => Self::Number,
            Some("string") => Self::String,
            Some("array") => Self::List(Self::schema(&schema["items"], depth).into()),
            Some("object") => Self::Map(Self::Json.into()),
            _ => Self::Json,
        }
    }

    pub(super) fn optional(self) -> Self {
        if matches!(self, Self::Json | Self::Optional(_)) { self } else { Self::Optional(self.into()) }
    }

    pub(super) fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    /// Whether nothing says that a value of this type cannot be passed as `wanted`.
    pub(super) fn may_pass_as(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Json, _) | (_, Self::Json) | (Self::Int, Self::Number) | (Self::Enum(_), Self::String) => true,
            (Self::Optional(inner), _) => inner.may_pass_as(wanted),
            (Self::List(ours), Self::List(theirs)) | (Self::Map(ours), Self::Map(theirs)) => ours.may_pass_as(theirs),
            _ => self == wanted,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json => f.write_str("json"),
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::Enum(values) => f.write_str(&Vec::from_iter(values.iter().map(|value| quote(value))).join(" | ")),
            Self::List(item) => write!(f, "[{item}]"),
            Self::Map(item) => write!(f, "map[{item}]"),
            Self::Optional(inner) => write!(f, "{inner}?"),
        }
    }
}

/// The parts between the separators that stand outside brackets and quotes, trimmed.
pub(super) fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quote, mut previous) = (0_usize, None, ' ');
    let separates = |char: char| {
        // An apostrophe inside a word opens nothing.
        let follows_word = std::mem::replace(&mut previous, char).is_alphanumeric();
        match (quote, char) {
            (None, '\'' | '"') if !follows_word => quote = Some(char),
            (Some(open), _) if open == char => quote = None,
            (None, '[' | '(' | '{') => depth += 1,
            (None, ']' | ')' | '}') => depth = depth.saturating_sub(1),
            _ => return quote.is_none() && depth == 0 && char == separator,
        }
        false
    };
    text.split(separates).map(str::trim).collect()
}

/// The value of a Python string without escapes.
pub(super) fn plain_string(text: &str) -> Option<String> {
    let inside = ['\'', '"'].into_iter().find_map(|quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains([quote, '\\']))
    });
    inside.filter(|inside| crate::is_plain(inside)).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::Type;

    #[test]
    fn annotations_become_types_that_take_every_honest_value() {
        for (annotation, expected) in [
            ("list", "[json]"),
            ("typing.Dict[str, list[int]]", "map[[int]]"),
            ("Optional[float]", "number?"),
            ("None | list[str | None]", "[string?]?"),
            ("Annotated[Sequence[Message], add]", "[json]"),
            ("Literal['a, b', \"c|d\"]", r#""a, b" | "c|d""#),
            ("Literal['a', 1]", "json"),
            ("Literal['café']", r#""café""#),
            ("Literal['p\u{430}y']", "json"),
            ("int | str", "json"),
            ("UserProfile | None", "json"),
            ("list[", "json"),
        ] {
            assert_eq!(Type::of_annotation(annotation).to_string(), expected, "{annotation}");
        }
    }
}
