//! Spells a shape for a reviewer: as an Aura type, with the bounds that only a schema can state in brackets.

use aura_contract::Shape;
use aura_contract::shape::{Bound, Check, Extra, FieldShape};

use crate::model::unwrapped;

pub(super) fn field_text(field: &FieldShape) -> String {
    let default = field.default.as_ref().map(|default| format!(" = {}", default.to_json()));
    format!("{}: {}{}", field.name, shape_text(&field.shape), default.unwrap_or_default())
}

pub(super) fn shape_text(shape: &Shape) -> String {
    let bounded = |name: &str, bounds: Vec<Option<String>>| {
        let bounds: Vec<_> = bounds.into_iter().flatten().collect();
        if bounds.is_empty() { name.to_owned() } else { format!("{name} ({})", bounds.join(", ")) }
    };
    let end = |bound: Option<Bound>, sign| {
        bound.map(|end| format!("{sign}{} {}", if end.exclusive { "" } else { "=" }, end.value))
    };
    let lengths = |fewest: usize, most: Option<usize>| {
        vec![(fewest > 0).then(|| format!("length >= {fewest}")), most.map(|most| format!("length <= {most}"))]
    };
    match unwrapped(shape) {
        Shape::Json => "json".into(),
        Shape::Bool => "bool".into(),
        Shape::Time => "time".into(),
        Shape::Duration => "duration".into(),
        Shape::Number(number) => {
            let step = number.multiple_of.map(|step| format!("a multiple of {step}"));
            bounded(
                if number.integer { "int" } else { "number" },
                vec![end(number.minimum, '>'), end(number.maximum, '<'), step],
            )
        }
        Shape::String(string) => {
            let pattern = string.pattern.as_ref().map(|pattern| format!("matching {}", pattern.source()));
            bounded("string", [lengths(string.min_length, string.max_length), vec![pattern]].concat())
        }
        Shape::OneOf(values) => Vec::from_iter(values.iter().map(|value| value.to_json())).join(" | "),
        Shape::List(list) => {
            let bounds = [lengths(list.min_items, list.max_items), vec![list.unique.then(|| "unique".into())]].concat();
            bounded(&format!("[{}]", shape_text(&list.item)), bounds)
        }
        Shape::Map(item) => format!("map[{}]", shape_text(item)),
        Shape::Optional(inner) => format!("{}?", shape_text(inner)),
        Shape::Record(record) => {
            let fields = record.fields.iter().map(field_text).chain((record.extra == Extra::Keep).then(|| "..".into()));
            format!("{{ {} }}", Vec::from_iter(fields).join(", "))
        }
        Shape::Checked(check) if let Check::AnyOf(all) | Check::ExactlyOne(all) = &**check => {
            Vec::from_iter(all.iter().map(shape_text)).join(" | ")
        }
        Shape::Checked(_) => "json (checked by its schema)".into(),
    }
}
