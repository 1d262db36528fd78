//! Turns a graph of shapes into the tree that a contract stores. References are written out, so that rules see types,
//! as deep as a budget allows. A shape inside itself, a union, and whatever lies deeper keep their references, inside
//! a [`Check::Scope`]: they are enforced all the same, and read as `json`.

use std::sync::Arc;

use aura_contract::shape::{Check, FieldShape, ListShape, Members, RecordShape};
use aura_contract::{Shape, Value};
use indexmap::IndexSet;

use super::graph::{checked, optional, required};
use crate::limits::MAX_TYPE_DEPTH;
use crate::types::stored_depth;

/// This leaves a few levels of [`MAX_TYPE_DEPTH`] for checks, enums and defaults.
const MAX_TYPED_DEPTH: usize = 16;
/// The size of a tree may be this, plus [`GROWTH`] times that of its graph.
const SPARE_SIZE: usize = 10_000;
const GROWTH: usize = 16;
/// How much of a tree is written out for one unit of the importer's work.
const UNITS_PER_WORK: usize = 2;

/// The tree for the first of `shapes`, unless even the shallowest is too large or too deep. Its longest try takes from
/// `work`. Too little of that gives no tree, never a shallower one, so that no schema changes the types of another.
pub(super) fn link(shapes: &[Shape], work: &mut usize) -> Option<Shape> {
    let most = SPARE_SIZE + GROWTH * shapes.iter().map(size).sum::<usize>();
    let is_leaf: Vec<_> = shapes.iter().map(|shape| !has_references(shape)).collect();
    let (budget, before) = (most.min(work.saturating_mul(UNITS_PER_WORK)), *work);
    for depth in (1..=MAX_TYPED_DEPTH).rev() {
        let mut linker = Linker { shapes, is_leaf: &is_leaf, depth, budget, open: vec![0] };
        let tree = linker.typed(shapes.first()?);
        *work = (before - (budget - linker.budget) / UNITS_PER_WORK).min(*work);
        match tree {
            Some(tree) if stored_depth(&tree) <= MAX_TYPE_DEPTH => return Some(tree),
            None if budget < most => break,
            _ => {}
        }
    }
    None
}

struct Linker<'a> {
    shapes: &'a [Shape],
    /// For each shape, whether it refers to no other.
    is_leaf: &'a [bool],
    depth: usize,
    budget: usize,
    /// The shapes that are being written out.
    open: Vec<usize>,
}

impl Linker<'_> {
    fn typed(&mut self, shape: &Shape) -> Option<Shape> {
        self.budget = self.budget.checked_sub(own_size(shape))?;
        match reference(shape) {
            Some(position) if self.is_leaf[position] => self.typed(&self.shapes[position]),
            Some(position) if self.open.len() < self.depth && !self.open.contains(&position) => {
                self.open.push(position);
                let shape = self.typed(&self.shapes[position]);
                self.open.pop();
                shape
            }
            _ if matches!(shape, Shape::Checked(_)) => self.scoped(shape),
            _ => map_parts(shape, &mut |part| self.typed(part)),
        }
    }

    fn scoped(&mut self, shape: &Shape) -> Option<Shape> {
        let (mut used, mut definitions) = (IndexSet::new(), Vec::new());
        let root = self.renumbered(shape, &mut used)?;
        while let Some(&position) = used.get_index(definitions.len()) {
            definitions.push(self.renumbered(&self.shapes[position], &mut used)?);
        }
        Some(if definitions.is_empty() { root } else { checked(Check::Scope { definitions, root }) })
    }

    fn renumbered(&mut self, shape: &Shape, used: &mut IndexSet<usize>) -> Option<Shape> {
        self.budget = self.budget.checked_sub(own_size(shape))?;
        match reference(shape) {
            Some(position) if self.is_leaf[position] => self.renumbered(&self.shapes[position], used),
            Some(position) => Some(checked(Check::Defined(used.insert_full(position).0))),
            None => map_parts(shape, &mut |part| self.renumbered(part, used)),
        }
    }
}

fn reference(shape: &Shape) -> Option<usize> {
    match shape {
        Shape::Checked(check) if let Check::Defined(position) = **check => Some(position),
        _ => None,
    }
}

/// What a shape takes in a manifest without its parts, in units of a plain one.
fn own_size(shape: &Shape) -> usize {
    const UNIT_BYTES: usize = 128;
    let field = |field: &FieldShape| field.name.len() + field.default.as_ref().map_or(0, Value::weight);
    let bytes = match shape {
        Shape::OneOf(values) => values.iter().map(Value::weight).sum(),
        Shape::String(string) => string.pattern.as_ref().map_or(0, |pattern| pattern.source().len()),
        Shape::Record(record) => record.fields.iter().map(field).sum(),
        _ => 0,
    };
    1 + bytes / UNIT_BYTES
}

fn size(shape: &Shape) -> usize {
    own_size(shape) + parts(shape).into_iter().map(size).sum::<usize>()
}

/// Whether `shape` needs definitions from outside itself.
fn has_references(shape: &Shape) -> bool {
    reference(shape).is_some() || parts(shape).into_iter().any(has_references)
}

fn parts(shape: &Shape) -> Vec<&Shape> {
    match shape {
        Shape::List(list) => vec![&list.item],
        Shape::Map(inner) | Shape::Optional(inner) => vec![inner],
        Shape::Record(record) => record.fields.iter().map(|field| &field.shape).chain(&record.conditions).collect(),
        Shape::Checked(check) => match &**check {
            Check::AnyOf(shapes) | Check::ExactlyOne(shapes) | Check::AllOf(shapes) => shapes.iter().collect(),
            Check::Not(item) | Check::Contains { item, .. } => vec![item],
            Check::Tuple { leading, rest } => leading.iter().chain([rest]).collect(),
            Check::Members(Members { keys, patterns, others, .. }) => {
                patterns.iter().map(|(_, shape)| shape).chain([keys, others]).collect()
            }
            Check::Scope { .. } | Check::Defined(_) => Vec::new(),
        },
        _ => Vec::new(),
    }
}

type Rewrite<'f> = dyn FnMut(&Shape) -> Option<Shape> + 'f;

/// `shape` with each of its [`parts`] rewritten.
fn map_parts(shape: &Shape, rewrite: &mut Rewrite<'_>) -> Option<Shape> {
    Some(match shape {
        Shape::List(list) => Shape::List(ListShape { item: rewrite(&list.item)?, ..**list }.into()),
        Shape::Map(item) => Shape::Map(rewrite(item)?.into()),
        Shape::Optional(inner) => optional(rewrite(inner)?),
        Shape::Record(record) => {
            let fields = record.fields.iter().map(|field| Some(with_shape(field, rewrite(&field.shape)?)));
            let fields = fields.collect::<Option<_>>()?;
            let conditions = map_all(&record.conditions, rewrite)?;
            Shape::Record(Arc::new(RecordShape { fields, extra: record.extra, conditions }))
        }
        Shape::Checked(check) => checked(match &**check {
            Check::AnyOf(shapes) => Check::AnyOf(map_all(shapes, rewrite)?),
            Check::ExactlyOne(shapes) => Check::ExactlyOne(map_all(shapes, rewrite)?),
            Check::AllOf(shapes) => Check::AllOf(map_all(shapes, rewrite)?),
            Check::Not(shape) => Check::Not(rewrite(shape)?),
            Check::Tuple { leading, rest } => {
                Check::Tuple { leading: map_all(leading, rewrite)?, rest: rewrite(rest)? }
            }
            &Check::Contains { ref item, at_least, at_most } => {
                Check::Contains { item: rewrite(item)?, at_least, at_most }
            }
            Check::Members(members) => {
                let patterns = members.patterns.iter().map(|(pattern, shape)| Some((pattern.clone(), rewrite(shape)?)));
                let patterns = patterns.collect::<Option<_>>()?;
                let (keys, others) = (rewrite(&members.keys)?, rewrite(&members.others)?);
                Check::Members(Members { keys, patterns, others, declared: members.declared.clone(), ..*members })
            }
            closed @ (Check::Scope { .. } | Check::Defined(_)) => closed.clone(),
        }),
        _ => shape.clone(),
    })
}

fn map_all(shapes: &[Shape], rewrite: &mut Rewrite<'_>) -> Option<Vec<Shape>> {
    shapes.iter().map(rewrite).collect()
}

/// A field with its final shape. A default that does not fit is dropped, since proofs assume that every value fits:
/// rules then have to deal with `null`.
fn with_shape(field: &FieldShape, shape: Shape) -> FieldShape {
    let default = field.default.as_ref().and_then(|default| {
        if has_references(&shape) { Some(default.clone()) } else { shape.decode(&default.to_json()).ok() }
    });
    FieldShape { name: field.name.clone(), shape: if default.is_some() { required(shape) } else { shape }, default }
}
