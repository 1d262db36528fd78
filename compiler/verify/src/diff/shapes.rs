//! One shape for what either of two shapes accepts, and where that reads JSON differently from each of them.

use std::collections::BTreeSet;

use aura_contract::shape::{Check, Extra, FieldShape, ListShape, NumberShape, RecordShape, StringShape};
use aura_contract::value::REST;
use aura_contract::{Shape, Text, Value};

use crate::model::unwrapped;

/// Field names from an input downwards. A list or a map adds none.
pub(super) type Path = Vec<Text>;

/// How the value that a version reads at some path differs from the one that the joint shape gives.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Distortion {
    /// Where the joint shape gives `null`, the version reads this.
    Default(Value),
    /// Its declared parts are the same, but it differs as a whole: it has other fields, or is a map for a record.
    AsWhole,
    /// Any part of it may differ.
    Throughout,
}

/// The shape without `?`, and without a check that only has a record read as `json`.
pub(super) fn core(shape: &Shape) -> &Shape {
    match shape {
        Shape::Optional(inner) => core(inner),
        _ => unwrapped(shape),
    }
}

pub(super) fn field<'a>(record: &'a RecordShape, name: &str) -> Option<&'a FieldShape> {
    record.fields.binary_search_by(|field| field.name.as_str().cmp(name)).ok().map(|at| &record.fields[at])
}

/// Accepts what either shape does, except that a field which only one declares keeps that one's shape.
pub(super) fn join(one: &Shape, other: &Shape) -> Shape {
    if one == other {
        return one.clone();
    }
    let is_text = |shape: &Shape| match shape {
        Shape::OneOf(values) => values.iter().all(|value| matches!(value, Value::String(_))),
        shape => matches!(shape, Shape::String(_)),
    };
    let joint = match (core(one), core(other)) {
        (one, other) if one == other => one.clone(),
        (one, other) if is_text(one) && is_text(other) => Shape::String(StringShape::default()),
        (Shape::Number(one), Shape::Number(other)) => {
            Shape::Number(NumberShape { integer: one.integer && other.integer, ..NumberShape::default() })
        }
        (Shape::List(one), Shape::List(other)) => {
            let item = join(&one.item, &other.item);
            Shape::List(ListShape { item, min_items: 0, max_items: None, unique: false }.into())
        }
        (Shape::Map(one), Shape::Map(other)) => Shape::Map(join(one, other).into()),
        (Shape::Record(one), Shape::Record(other)) => Shape::Record(join_records(one, other).into()),
        _ => Shape::Json,
    };
    if one.admits_null() || other.admits_null() { optional(joint) } else { joint }
}

fn optional(shape: Shape) -> Shape {
    if matches!(shape, Shape::Json | Shape::Optional(_)) { shape } else { Shape::Optional(shape.into()) }
}

fn join_records(one: &RecordShape, other: &RecordShape) -> RecordShape {
    let names: BTreeSet<_> = one.fields.iter().chain(&other.fields).map(|field| &field.name).collect();
    let joint = |name: &Text| {
        let (shape, default) = match (field(one, name), field(other, name)) {
            (Some(one), Some(other)) if one == other => return Some(one.clone()),
            (Some(one), Some(other)) if one.default == other.default && keeps_default(one) && keeps_default(other) => {
                (join(&one.shape, &other.shape), one.default.clone())
            }
            (Some(one), Some(other)) => (optional(join(&one.shape, &other.shape)), None),
            (one, other) => (optional(one.or(other)?.shape.clone()), None),
        };
        Some(FieldShape { name: name.clone(), shape, default })
    };
    let extra = [Extra::Keep, Extra::Drop].into_iter().find(|extra| [one.extra, other.extra].contains(extra));
    let fields = names.into_iter().filter_map(joint).collect();
    RecordShape { fields, extra: extra.unwrap_or(Extra::Refuse), conditions: Vec::new() }
}

/// Whether its default, if it has one, is a value that could also have been written. A schema's need not be.
fn keeps_default(field: &FieldShape) -> bool {
    field.default.as_ref().is_none_or(|default| field.shape.decode(&default.to_json()).as_ref() == Ok(default))
}

/// Where `own` reads JSON that fits it differently from `joint`.
pub(super) fn distortions(own: &Shape, joint: &Shape) -> Vec<(Path, Distortion)> {
    if own == joint {
        return Vec::new();
    }
    let here = |distortion| vec![(Path::new(), distortion)];
    let is_wrapped = |shape: &Shape| {
        let bare = if let Shape::Optional(inner) = shape { inner } else { shape };
        !std::ptr::eq(bare, core(shape))
    };
    match (core(own), core(joint)) {
        (Shape::Record(record), Shape::Record(joint_record)) => {
            let mut found = in_record(record, joint_record);
            found.extend((is_wrapped(own) != is_wrapped(joint)).then(|| (Path::new(), Distortion::AsWhole)));
            found
        }
        (Shape::Record(record), _) => {
            let fields = record.fields.iter().flat_map(|own| in_field(own, None, &Shape::Json));
            here(Distortion::AsWhole).into_iter().chain(fields).collect()
        }
        (own, joint) if own == joint => Vec::new(),
        (Shape::List(own), Shape::List(joint)) => distortions(&own.item, &joint.item),
        (Shape::Map(own), Shape::Map(joint)) => distortions(own, joint),
        (Shape::List(own), _) => distortions(&own.item, &Shape::Json),
        (Shape::Map(own), _) => distortions(own, &Shape::Json),
        (Shape::Time, _) => here(Distortion::Throughout),
        (Shape::Checked(check), _) => match &**check {
            Check::AnyOf(all) | Check::ExactlyOne(all) | Check::AllOf(all)
                if all.iter().all(|shape| distortions(shape, &Shape::Json).is_empty()) =>
            {
                Vec::new()
            }
            _ => here(Distortion::Throughout),
        },
        _ => Vec::new(),
    }
}

fn in_record(own: &RecordShape, joint: &RecordShape) -> Vec<(Path, Distortion)> {
    let unseen = |name: &str| (vec![name.into()], Distortion::AsWhole);
    let in_joint = |joint: &FieldShape| match field(own, &joint.name) {
        Some(own) => in_field(own, joint.default.as_ref(), &joint.shape),
        None if own.extra == Extra::Refuse => Vec::new(),
        None => vec![unseen(&joint.name)],
    };
    let rest = (own.extra == Extra::Drop && joint.extra == Extra::Keep).then(|| unseen(REST));
    joint.fields.iter().flat_map(in_joint).chain(rest).collect()
}

fn in_field(own: &FieldShape, joint_default: Option<&Value>, joint: &Shape) -> Vec<(Path, Distortion)> {
    let mut found = distortions(&own.shape, joint);
    if let Some(default) = own.default.as_ref().filter(|default| Some(*default) != joint_default) {
        // A default is used as it is, so what holds inside a written value need not hold inside it.
        let is_simple = found.iter().all(|(path, _)| path.is_empty());
        found
            .push((Path::new(), if is_simple { Distortion::Default(default.clone()) } else { Distortion::Throughout }));
    }
    found.iter_mut().for_each(|(path, _)| path.insert(0, own.name.clone()));
    found
}
