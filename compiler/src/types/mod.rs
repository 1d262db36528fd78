//! Types: as they are written, as shapes, and how they relate.

mod display;
mod parsed;
mod relation;
mod shapes;
mod written;

use std::sync::Arc;

use aura_ir::Type;

pub(crate) use display::describe;
pub use display::{spell, spell_fields};
pub(crate) use parsed::{parsed_fields, parsed_in};
pub(crate) use relation::{Incomparable, can_cast, compared_as, fits, join, join_or_json, loosen, takes_empty_map};
pub(crate) use shapes::{optional_shape, record_shape, shape_of, stored_depth, stored_size, type_of, unknown_shape};
pub(crate) use written::Aliases;

/// An enum's members are shared wherever it is used, so they count for less than fields do.
const MEMBERS_PER_PART: usize = 16;

/// `T?`. It adds nothing to a type that admits `null` already.
pub(crate) fn optional(ty: Type) -> Type {
    if admits_null(&ty) { ty } else { Type::Optional(Arc::new(ty)) }
}

/// The `T` of `T?`, or else the type itself.
pub(crate) fn required(ty: &Type) -> &Type {
    if let Type::Optional(inner) = ty { inner } else { ty }
}

pub(crate) fn admits_null(ty: &Type) -> bool {
    matches!(ty, Type::Optional(_) | Type::Json)
}

pub(crate) fn list_of(element: Type) -> Type {
    Type::List(Arc::new(element))
}

pub(crate) fn map_of(value: Type) -> Type {
    Type::Map(Arc::new(value))
}

/// The type of one of a record's fields.
pub(crate) fn field_of<'t>(fields: &'t [(aura_contract::Text, Type)], name: &str) -> Option<&'t Type> {
    fields.binary_search_by(|(field, _)| field.as_str().cmp(name)).ok().map(|position| &fields[position].1)
}

/// How many parts a type has, and how many lists, maps and records nest in it.
pub(crate) fn measure(ty: &Type) -> (usize, usize) {
    let around = |(size, depth): (usize, usize)| (size + 1, depth + 1);
    match ty {
        Type::Optional(inner) => measure(inner),
        Type::List(inner) | Type::Map(inner) => around(measure(inner)),
        Type::Record(fields) => {
            let measures = fields.iter().map(|(_, field)| measure(field));
            around(measures.fold((0, 0), |(size, depth), field| (size + field.0, depth.max(field.1))))
        }
        Type::Enum(members) => (1 + members.len() / MEMBERS_PER_PART, 0),
        _ => (1, 0),
    }
}
