//! The keys of the `state`, and the signatures that they give to the steps which read and write them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use aura_contract::manifest::Signature;
use aura_contract::selector::{NameSet, NodeId, Selector};
use aura_contract::shape::Extra;
use aura_contract::{Shape, Text};
use aura_grammar::ast::{self, DeclarationKind, StepClause};
use aura_ir::workflow::Key;
use aura_ir::{Span, Type};
use indexmap::IndexMap;

use super::step_clauses;
use crate::checker::Checker;
use crate::names::Kind;
use crate::report::duplicate;
use crate::types::{optional_shape, record_shape, type_of};

/// The merged `state` declarations.
#[derive(Default)]
pub(crate) struct State {
    pub keys: IndexMap<Text, (Key, Shape)>,
    /// The first declaration's keyword.
    pub span: Option<Span>,
    ty: Option<Type>,
    /// The selector of each step whose calls a guard reads. Types are remembered by a selector's address.
    pub selectors: HashMap<NodeId, Arc<Selector>>,
}

impl State {
    pub fn shape(&self) -> Shape {
        record_shape(self.keys.iter().map(|(name, (_, shape))| (name.clone(), shape.clone())).collect(), Extra::Refuse)
    }

    /// The type of `state`.
    pub fn ty(&self) -> Type {
        self.ty.clone().unwrap_or(Type::Never)
    }

    /// A written signature, with a parameter for each key that the node reads and a result of those that it writes.
    /// What is only inferred may be wrong, and so is not enforced.
    pub fn signature(&self, written: Signature, node: &ast::Node) -> Signature {
        let Shape::Record(parameters) = &written.args else { return written };
        let mut reads: BTreeMap<_, _> =
            parameters.fields.iter().map(|field| (field.name.clone(), field.shape.clone())).collect();
        let (mut writes, mut extras) = (BTreeMap::new(), [parameters.extra, Extra::Refuse]);
        for (clause, _) in step_clauses(node) {
            let (fields, extra, is_inferred, keys) = match clause {
                StepClause::Reads { is_inferred, keys } => (&mut reads, &mut extras[0], *is_inferred, keys),
                StepClause::Writes { is_inferred, keys } => (&mut writes, &mut extras[1], *is_inferred, keys),
                _ => continue,
            };
            if is_inferred {
                *extra = Extra::Keep;
            }
            for key in keys {
                let declared = self.keys.get(key.text.as_str()).filter(|_| !is_inferred);
                fields
                    .entry(Text::new(&key.text))
                    .or_insert_with(|| declared.map_or(Shape::Json, |(_, shape)| shape.clone()));
            }
        }
        let writes: BTreeMap<_, _> = writes.into_iter().map(|(name, shape)| (name, optional_shape(shape))).collect();
        let result = if writes.is_empty() { written.result.clone() } else { record_shape(writes, extras[1]) };
        Signature { args: record_shape(reads, extras[0]), result, ..written }
    }
}

impl Checker<'_> {
    pub fn declare_state(&mut self) {
        for (file, declaration) in self.declarations() {
            let DeclarationKind::State { keyword, keys } = &declaration.kind else { continue };
            self.file = file;
            self.state.span = self.state.span.or(Some(self.at(*keyword)));
            keys.iter().for_each(|key| self.declare_key(key));
        }
        // Text that could not be read may have declared more.
        self.state.ty = (!self.loaded.incomplete).then(|| type_of(&self.state.shape()));
    }

    fn declare_key(&mut self, ast::StateKey { input, field, reducer, labels }: &ast::StateKey) {
        let (name, span) = (Text::new(&field.name.text), self.at(field.name.span));
        let shape = self.written_type(&field.ty).open;
        let labels = labels.iter().filter_map(|label| self.position_of(Kind::Label, label));
        let labels = labels.map(NameSet::of).fold(NameSet::default(), NameSet::union);
        let reducer = reducer.as_ref().map(|reducer| Text::new(&reducer.text));
        let key = Key { name: name.clone(), ty: type_of(&shape), is_input: input.is_some(), reducer, labels, span };
        if let Some((first, _)) = self.state.keys.insert(name.clone(), (key, shape)) {
            self.fail(duplicate("state key", &name, span, first.span));
        }
    }
}
