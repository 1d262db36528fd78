//! The bundled packs, and the names that they keep to themselves.
//!
//! A pack's file is called `std:` and its path under `policies/std`. The pack `NAME` owns `NAME.aura` and `NAME/`.

use indexmap::IndexMap;

/// What the name of a pack, and of each of its files, begins with.
pub(crate) const PREFIX: &str = "std:";

/// The folder whose private names every pack can use.
const COMMON: &str = "common";

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/packs.rs"));

/// The names that `import "std:NAME"` takes, in order.
pub fn pack_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().filter_map(|(path, _)| path.strip_suffix(".aura")).filter(|name| !name.contains('/'))
}

/// The text of a bundled file.
pub(crate) fn text(name: &str) -> Option<&'static str> {
    let path = name.strip_prefix(PREFIX)?;
    FILES.iter().find(|(bundled, _)| *bundled == path).map(|(_, text)| *text)
}

/// The pack that a file belongs to.
pub(crate) fn owner(name: &str) -> Option<&str> {
    name.strip_prefix(PREFIX)?.split(['/', '.']).next()
}

/// The name of a `const`, `fn` or `type`, after the pack that it is private to, if any.
pub(crate) type Key<'a> = (Option<&'a str>, &'a str);

/// What `name` means in a file of `pack`: the pack's own definition, else one that all packs have, else a public one.
pub(crate) fn look_up<'a, T>(pack: Option<&'a str>, name: &'a str, get: impl Fn(Key<'a>) -> Option<T>) -> Option<T> {
    get((pack, name)).or_else(|| get((pack.and(Some(COMMON)), name))).or_else(|| get((None, name)))
}

/// Definitions of one kind.
pub(crate) struct Namespace<'a, T>(IndexMap<Key<'a>, T>);

impl<T> Default for Namespace<'_, T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<'a, T> Namespace<'a, T> {
    pub fn insert(&mut self, key: Key<'a>, definition: T) {
        self.0.insert(key, definition);
    }

    /// What `name` means in a file of `pack`.
    pub fn get<'s>(&'s self, pack: Option<&'s str>, name: &'s str) -> Option<&'s T> {
        let definitions: &'s IndexMap<Key<'s>, T> = &self.0;
        look_up(pack, name, |key| definitions.get(&key))
    }

    /// The names that a file of `pack` can use.
    pub fn names(&self, pack: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        self.0.keys().filter(move |(owner, _)| owner.is_none() || *owner == pack).map(|(_, name)| *name)
    }
}
