//! The fields of parsed values.

use aura_contract::parsed::shell::{self, FieldType, Record};
use aura_ir::Type;
use aura_ir::types::Parsed;

use super::list_of;

pub(crate) fn parsed_fields(parsed: Parsed) -> Vec<(&'static str, Type)> {
    let strings = |names: &[&'static str]| names.iter().map(|name| (*name, Type::String)).collect::<Vec<_>>();
    match parsed {
        Parsed::Path => strings(&["name", "text"]),
        Parsed::Url => {
            let others = vec![("port", Type::Int), ("is_private", Type::Bool)];
            [strings(&["scheme", "host", "path", "query", "text"]), others].concat()
        }
        Parsed::Email => strings(&["local", "domain"]),
        Parsed::Shell => shell_fields(Record::Line),
        Parsed::Command => shell_fields(Record::Command),
        Parsed::Word => shell_fields(Record::Word),
        Parsed::Sql => {
            vec![("read_only", Type::Bool), ("tables", list_of(Type::String)), ("kinds", list_of(Type::String))]
        }
    }
}

fn shell_fields(record: Record) -> Vec<(&'static str, Type)> {
    let type_of = |field| match field {
        FieldType::Bool => Type::Bool,
        FieldType::String => Type::String,
        FieldType::Strings => list_of(Type::String),
        FieldType::Records(Record::Line) => list_of(Type::Parsed(Parsed::Shell)),
        FieldType::Records(Record::Command) => list_of(Type::Parsed(Parsed::Command)),
        FieldType::Records(Record::Word) => list_of(Type::Parsed(Parsed::Word)),
    };
    // Only the compiler reads `unmoved_args`.
    let named = shell::fields(record).iter().filter(|(name, _)| *name != "unmoved_args");
    named.map(|(name, field)| (*name, type_of(*field))).collect()
}

/// A parsed type that passes the test, anywhere in `ty`.
pub(crate) fn parsed_in(ty: &Type, test: fn(Parsed) -> bool) -> Option<Parsed> {
    match ty {
        Type::Parsed(parsed) => Some(*parsed).filter(|parsed| test(*parsed)),
        Type::List(inner) | Type::Map(inner) | Type::Optional(inner) => parsed_in(inner, test),
        Type::Record(fields) => fields.iter().find_map(|(_, field)| parsed_in(field, test)),
        _ => None,
    }
}
