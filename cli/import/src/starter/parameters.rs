//! Every parameter of a tool, wherever its schema puts it: in a record, a list, a map, a union or a definition.

use std::collections::HashSet;

use aura_contract::Shape;
use aura_contract::shape::{Check, FieldShape};

use super::words::split;

/// A field at any depth.
pub struct Parameter<'a> {
    /// The words of its name.
    pub named: Vec<String>,
    pub shape: &'a Shape,
    /// What it can be, or be a collection of.
    pub forms: Vec<&'a Shape>,
}

/// A shape, and the definitions that it can refer to.
type Scoped<'a> = (&'a Shape, &'a [Shape]);

/// These fields, those that the conditions on their record name, and all that they hold.
pub fn within<'a>(fields: &'a [FieldShape], conditions: &'a [Shape]) -> Vec<Parameter<'a>> {
    let mut waiting: Vec<(_, &[Shape])> = fields.iter().rev().map(|field| (field, &[][..])).collect();
    let mut holders: Vec<Scoped> = conditions.iter().flat_map(|condition| forms((condition, &[]))).collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    loop {
        if let Some((field, scope)) = waiting.pop() {
            let own = forms((&field.shape, scope));
            let forms = own.iter().map(|(form, _)| *form).collect();
            found.push(Parameter { named: split(&field.name), shape: &field.shape, forms });
            holders.extend(own);
        } else if let Some((holder, scope)) = holders.pop() {
            if let Shape::Record(record) = holder
                && seen.insert(std::sync::Arc::as_ptr(record))
            {
                waiting.extend(record.fields.iter().rev().map(|field| (field, scope)));
                holders.extend(record.conditions.iter().flat_map(|condition| forms((condition, scope))));
            }
        } else {
            return found;
        }
    }
}

/// The scalars and records that are left of a shape without its collections, its unions and its `?`.
fn forms(shape: Scoped<'_>) -> Vec<Scoped<'_>> {
    let (mut waiting, mut found, mut seen) = (vec![shape], Vec::new(), HashSet::new());
    while let Some((shape, mut scope)) = waiting.pop() {
        let inner: Vec<&Shape> = match shape {
            // A definition may contain itself.
            _ if !seen.insert(std::ptr::from_ref(shape)) => continue,
            Shape::Optional(inner) | Shape::Map(inner) => vec![inner],
            Shape::List(list) => vec![&list.item],
            Shape::Checked(check) => match &**check {
                Check::AnyOf(shapes) | Check::ExactlyOne(shapes) | Check::AllOf(shapes) => shapes.iter().collect(),
                Check::Not(_) => Vec::new(),
                Check::Tuple { leading, rest } => leading.iter().chain([rest]).collect(),
                Check::Contains { item, .. } => vec![item],
                Check::Members(members) => members.patterns.iter().map(|(_, it)| it).chain([&members.others]).collect(),
                Check::Scope { definitions, root } => {
                    scope = definitions;
                    vec![root]
                }
                Check::Defined(position) => scope.get(*position).into_iter().collect(),
            },
            _ => {
                found.push((shape, scope));
                continue;
            }
        };
        waiting.extend(inner.into_iter().map(|inner| (inner, scope)));
    }
    found
}
