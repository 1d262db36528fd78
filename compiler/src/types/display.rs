//! Spells types, for messages and for an editor.

use aura_grammar::statement::is_identifier;
use aura_ir::Type;

use crate::report::{plain, quote};

/// How many fields of a record, or members of an enum, are shown at the depth where fields have no types.
const SHOWN_BRIEFLY: usize = 5;
/// How many are shown above it.
const SHOWN: usize = 24;

/// A type in backticks, for a message.
pub(crate) fn describe(ty: &Type) -> String {
    format!("`{}`", spell(ty, 0))
}

/// A type as it would be written. Records are spelt out `depth` deep, and below that show only their fields' names.
pub fn spell(ty: &Type, depth: usize) -> String {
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
        Type::Enum(members) => first_few(members.iter().map(|member| format!("\"{}\"", plain(member))), " | ", depth),
        Type::List(element) => format!("[{}]", spell(element, depth)),
        Type::Map(value) if **value == Type::Never => "{}".into(),
        Type::Map(value) => format!("map[{}]", spell(value, depth)),
        Type::Record(fields) if fields.is_empty() => "{}".into(),
        Type::Record(_) => format!("{{ {} }}", spell_fields(ty, depth)),
        Type::Optional(inner) if **inner == Type::Never => "null".into(),
        Type::Optional(inner) => format!("{}?", spell(inner, depth)),
    }
}

/// The fields of a record without its brackets, or `..` for any other type.
pub fn spell_fields(record: &Type, depth: usize) -> String {
    let Type::Record(fields) = record else { return "..".into() };
    let fields = fields.iter().map(|(name, ty)| match depth.checked_sub(1) {
        None => plain(name),
        Some(depth) => format!("{}: {}", if is_identifier(name) { plain(name) } else { quote(name) }, spell(ty, depth)),
    });
    first_few(fields, ", ", depth)
}

fn first_few(parts: impl ExactSizeIterator<Item = String>, separator: &str, depth: usize) -> String {
    let shown = if depth == 0 { SHOWN_BRIEFLY } else { SHOWN };
    let more = (parts.len() > shown).then(|| "…".to_owned());
    parts.take(shown).chain(more).collect::<Vec<_>>().join(separator)
}
