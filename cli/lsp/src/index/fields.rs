//! Fields. Types are structural, so a use is tied to a declaration by the names of its record's fields, and by the
//! node whose `args` or `result` it is part of.

use std::rc::Rc;

use aura_contract::Text;
use aura_ir::{Span, Type};

use super::Index;
use crate::project::Project;

/// Where a field is declared.
pub struct Field {
    pub name: String,
    pub span: Span,
    /// Its type, if that is written in the policy.
    pub written: Option<Span>,
    pub doc: Option<String>,
    /// The fields of its record.
    pub siblings: Rc<[String]>,
    /// The signature that it stands in, if any.
    pub owner: Option<Owner>,
}

/// The arguments or the results of some nodes.
#[derive(Clone)]
pub struct Owner {
    pub nodes: Rc<[Text]>,
    pub is_result: bool,
}

/// `base.name`
pub struct Access {
    pub name: String,
    pub span: Span,
    pub base: Span,
    pub whole: Span,
    pub root: Option<Root>,
}

/// The `args` or `result` that a path of fields goes through.
#[derive(Clone, Copy)]
pub struct Root {
    /// That name, or the entry of history before it.
    pub span: Span,
    pub is_result: bool,
}

impl Owner {
    /// That of the `args` or `result` of an entry of history.
    pub fn in_entry(entry: &Type, field: &str) -> Option<Self> {
        let Type::Record(fields) = entry else { return None };
        let (_, Type::Enum(nodes)) = fields.iter().find(|(name, _)| name == "node")? else { return None };
        let is_entry = fields.iter().any(|(name, _)| name == "at") && matches!(field, "args" | "result");
        is_entry.then(|| Self { nodes: nodes.iter().cloned().collect(), is_result: field == "result" })
    }

    fn meets(&self, other: &Self) -> bool {
        self.is_result == other.is_result && self.nodes.iter().any(|node| other.nodes.contains(node))
    }
}

impl Index {
    /// The declarations that fit the field `name` of `record` best.
    pub fn declared(&self, name: &str, record: &Type, owner: Option<&Owner>) -> Vec<&Field> {
        let record = if let Type::Optional(inner) = record { inner } else { record };
        let Type::Record(present) = record else { return Vec::new() };
        let has = |sibling: &String| present.binary_search_by(|(name, _)| name.as_str().cmp(sibling)).is_ok();
        let fit = |field: &Field| {
            let is_owned = owner.zip(field.owner.as_ref()).map(|(wanted, own)| wanted.meets(own));
            // A record that merges several has more fields than any one of them.
            let fits = field.name == name && is_owned != Some(false) && field.siblings.iter().all(has);
            fits.then_some((is_owned.is_some(), is_owned.is_some() || field.siblings.len() == present.len()))
        };
        let fitting: Vec<_> = self.fields.iter().filter_map(|field| Some((fit(field)?, field))).collect();
        let best = fitting.iter().map(|(fit, _)| *fit).max();
        fitting.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, field)| field).collect()
    }
}

impl Access {
    /// The declarations of the field: several under an `each`, or for a source that has several nodes.
    pub fn declarations<'p>(&self, project: &'p Project) -> Vec<&'p Field> {
        let mut found = Vec::new();
        for base in project.typed(self.base) {
            let owner = self.root.and_then(|Root { span, is_result }| {
                let root = project.typed(span).find(|root| root.node == base.node)?;
                Owner::in_entry(&root.ty, if is_result { "result" } else { "args" }).or_else(|| {
                    let node = project.insight.notes.nodes.get(base.node?)?;
                    let is_own = root.ty == *if is_result { &node.result } else { &node.args };
                    is_own.then(|| Owner { nodes: [node.name.clone()].into(), is_result })
                })
            });
            found.extend(project.index.declared(&self.name, &base.ty, owner.as_ref()));
        }
        found.sort_by_key(|field| field.span);
        found.dedup_by_key(|field| field.span);
        found
    }
}
