//! Converts between the shapes that values are checked against and the types that rules see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aura_contract::shape::{Extra, FieldShape, ListShape, NumberShape, RecordShape, StringShape};
use aura_contract::{Shape, Text, Value};
use aura_ir::Type;

use super::{list_of, map_of, optional, required};
use crate::limits::BYTES_PER_PART;

/// The type of the values that fit a shape.
pub(crate) fn type_of(shape: &Shape) -> Type {
    match shape {
        Shape::Json | Shape::Checked(_) => Type::Json,
        Shape::Bool => Type::Bool,
        Shape::Number(number) if number.integer => Type::Int,
        Shape::Number(_) => Type::Number,
        Shape::String(_) => Type::String,
        Shape::Time => Type::Time,
        Shape::Duration => Type::Duration,
        Shape::OneOf(values) => type_of_choices(values),
        Shape::List(list) => list_of(type_of(&list.item)),
        Shape::Map(value) => map_of(type_of(value)),
        Shape::Optional(inner) => optional(type_of(inner)),
        Shape::Record(record) => {
            let field = |field: &FieldShape| {
                let ty = type_of(&field.shape);
                let has_default = field.default.as_ref().is_some_and(|default| *default != Value::Null);
                (field.name.clone(), if has_default { required(&ty).clone() } else { ty })
            };
            Type::Record(record.fields.iter().map(field).collect())
        }
    }
}

fn type_of_choices(values: &[Value]) -> Type {
    let present = || values.iter().filter(|value| **value != Value::Null);
    let text = |value: &Value| if let Value::String(text) = value { Some(text.clone()) } else { None };
    let ty = match present().map(text).collect::<Option<BTreeSet<_>>>() {
        Some(members) if members.is_empty() => Type::Never,
        Some(members) => Type::Enum(members.into_iter().collect()),
        None if present().all(|value| matches!(value, Value::Bool(_))) => Type::Bool,
        None if present().all(|value| matches!(value, Value::Number(number) if number.is_integer())) => Type::Int,
        None if present().all(|value| matches!(value, Value::Number(_))) => Type::Number,
        None => Type::Json,
    };
    if values.contains(&Value::Null) { optional(ty) } else { ty }
}

/// The shape that reads `json` as a type. A record keeps its other fields, so that `==` and `from` still see them.
pub(crate) fn shape_of(ty: &Type) -> Shape {
    match ty {
        Type::Json | Type::Never | Type::Parsed(_) => Shape::Json,
        Type::Bool => Shape::Bool,
        Type::Int => Shape::Number(NumberShape { integer: true, ..NumberShape::default() }),
        Type::Number => Shape::Number(NumberShape::default()),
        Type::String => Shape::String(StringShape::default()),
        Type::Enum(members) => Shape::OneOf(members.iter().cloned().map(Value::String).collect()),
        Type::Time => Shape::Time,
        Type::Duration => Shape::Duration,
        Type::List(element) => list_shape(shape_of(element)),
        Type::Map(value) => Shape::Map(Arc::new(shape_of(value))),
        Type::Optional(inner) => optional_shape(shape_of(inner)),
        Type::Record(fields) => {
            record_shape(fields.iter().map(|(name, field)| (name.clone(), shape_of(field))).collect(), Extra::Keep)
        }
    }
}

/// How many levels of a written type an imported shape counts as. A manifest is JSON, which is read only 128 deep, and
/// the shape's checks, enums and defaults all nest there.
pub(crate) fn stored_depth(shape: &Shape) -> usize {
    /// What an optional record takes, which is the most.
    const PER_LEVEL: usize = 5;
    /// What is left for the innermost part of the deepest type.
    const SPARE: usize = 12;
    fn nesting(json: &serde_json::Value) -> usize {
        match json {
            serde_json::Value::Array(elements) => 1 + elements.iter().map(nesting).max().unwrap_or(0),
            serde_json::Value::Object(members) => 1 + members.values().map(nesting).max().unwrap_or(0),
            _ => 0,
        }
    }
    serde_json::to_value(shape).map_or(usize::MAX, |json| nesting(&json)).saturating_sub(SPARE).div_ceil(PER_LEVEL)
}

/// How many parts a shape counts as, by the length that it has in a manifest.
pub(crate) fn stored_size(shape: &Shape) -> usize {
    serde_json::to_vec(shape).map_or(0, |json| json.len() / BYTES_PER_PART)
}

/// Stands for a shape that an error has left unknown. Nothing fits it, and its type is `Never`.
pub(crate) fn unknown_shape() -> Shape {
    Shape::OneOf(Arc::new([]))
}

pub(crate) fn record_shape(fields: BTreeMap<Text, Shape>, extra: Extra) -> Shape {
    let fields = fields.into_iter().map(|(name, shape)| FieldShape { name, shape, default: None }).collect();
    Shape::Record(Arc::new(RecordShape { fields, extra, conditions: Vec::new() }))
}

pub(super) fn list_shape(item: Shape) -> Shape {
    Shape::List(Arc::new(ListShape { item, min_items: 0, max_items: None, unique: false }))
}

pub(crate) fn optional_shape(shape: Shape) -> Shape {
    match &shape {
        Shape::Json | Shape::Optional(_) => shape,
        Shape::OneOf(members) if members.is_empty() => shape,
        _ => Shape::Optional(Arc::new(shape)),
    }
}
