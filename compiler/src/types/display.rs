//! Spells types for messages.

use aura_ir::Type;

use crate::report::plain;

/// How many fields of a record, or members of an enum, are shown.
const SHOWN: usize = 5;

/// A type in backticks, as it would be written. A record shows only the names of its fields.
pub(crate) fn describe(ty: &Type) -> String {
    format!("`{}`", spell(ty))
}

fn spell(ty: &Type) -> String {
    match ty {
        Type::Never => String::new(),
        Type::Bool => "bool".into(),
        Type::Int => "int".into(),
        Type::Number => "number".into(),
        Type::String => "string".into(),
        Type::Time => "time".into(),
        Type::Duration => "duration".into(),
        Type::Json => "json".into(),
        Type::Parsed(parsed) => parsed.name().into(),
        Type::Enum(members) => first_few(members.iter().map(|member| format!("\"{}\"", plain(member))), " | "),
        Type::List(element) => format!("[{}]", spell(element)),
        Type::Map(value) if **value == Type::Never => "{}".into(),
        Type::Map(value) => format!("map[{}]", spell(value)),
        Type::Record(fields) => format!("{{ {} }}", first_few(fields.iter().map(|(name, _)| plain(name)), ", ")),
        Type::Optional(inner) if **inner == Type::Never => "null".into(),
        Type::Optional(inner) => format!("{}?", spell(inner)),
    }
}

fn first_few(parts: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = (parts.len() > SHOWN).then(|| "…".to_owned());
    parts.take(SHOWN).chain(more).collect::<Vec<_>>().join(separator)
}
