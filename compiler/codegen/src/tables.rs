//! The manifest's lists of things that code refers to by position.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;

use aura_contract::probe::Probe;
use aura_contract::selector::{Selector, Which};
use aura_contract::{Pattern, Shape, Value};
use aura_ir::Policy;
use indexmap::IndexMap;

#[derive(Default)]
pub struct Tables {
    pub constants: Table<Value>,
    pub patterns: Table<Pattern>,
    pub casts: Table<Shape>,
    pub probes: Table<Probe>,
    pub guards: Table<Which>,
    pub selectors: Selectors,
    /// Constant lists and maps by address, so that a big table used by many nodes is spelt once.
    shared_constants: HashMap<usize, (Value, u32)>,
}

impl Tables {
    pub fn constant(&mut self, value: &Value) -> u32 {
        let address = match value {
            Value::List(elements) => elements.as_ptr().addr(),
            Value::Map(entries) => entries.as_ptr().addr(),
            _ => return self.constants.position(value),
        };
        // Holding the value keeps its address from being reused.
        self.shared_constants.entry(address).or_insert_with(|| (value.clone(), self.constants.position(value))).1
    }
}

/// A list in which nothing occurs twice.
pub struct Table<T>(IndexMap<String, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T: Clone + Debug> Table<T> {
    pub fn position(&mut self, item: &T) -> u32 {
        let entry = self.0.entry(format!("{item:?}"));
        let position = entry.index();
        entry.or_insert_with(|| item.clone());
        position as u32
    }

    pub fn into_list(self) -> Vec<T> {
        self.0.into_values().collect()
    }
}

/// Selectors, each with a digest that is the same in any policy.
#[derive(Default)]
pub struct Selectors {
    digests: IndexMap<Arc<Selector>, blake3::Hash>,
    /// A selector can be as long as the policy, and every node can use it, so it is hashed only once.
    by_address: HashMap<*const Selector, (Arc<Selector>, u32)>,
}

impl Selectors {
    pub fn position(&mut self, policy: &Policy, selector: &Arc<Selector>) -> u32 {
        let add = || {
            let entry = self.digests.entry(selector.clone());
            let position = entry.index() as u32;
            entry.or_insert_with(|| blake3::hash(policy.canonical_selector(selector).as_bytes()));
            (selector.clone(), position)
        };
        self.by_address.entry(Arc::as_ptr(selector)).or_insert_with(add).1
    }

    pub fn digest(&self, position: u32) -> blake3::Hash {
        self.digests[position as usize]
    }

    pub fn into_list(self) -> Vec<Selector> {
        self.digests.into_keys().map(Arc::unwrap_or_clone).collect()
    }
}
