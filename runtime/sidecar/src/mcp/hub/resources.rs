//! Which server has a resource. URIs stay as they are, and one is never sent to a server that has not claimed it.

use std::collections::{BTreeSet, HashMap};

use aura_contract::limits::MAX_EVENT_BYTES;

#[derive(Default)]
pub struct Resources {
    /// Each URI and template, with the first server in the configuration that listed it.
    listed: HashMap<String, usize>,
    /// The text of each template up to its first variable.
    stems: BTreeSet<(usize, String)>,
    /// Of the URIs and templates together.
    bytes: usize,
    /// The servers whose greeting says that they have resources.
    providers: BTreeSet<usize>,
}

impl Resources {
    pub fn add_provider(&mut self, server: usize) {
        self.providers.insert(server);
    }

    /// Takes a URI or a template, and says whether it is that server's.
    pub fn claim(&mut self, server: usize, uri: String) -> bool {
        // Some servers never list the same URI twice. A client that still wants an old one must list again.
        if self.bytes > MAX_EVENT_BYTES {
            (self.listed, self.stems, self.bytes) = Default::default();
        }
        self.bytes += if self.listed.contains_key(&uri) { 0 } else { size_of_val(&uri) + uri.len() };
        if let Some((stem, _)) = uri.split_once('{') {
            self.stems.insert((server, stem.to_owned()));
        }
        let owner = self.listed.entry(uri).or_insert(server);
        *owner = server.min(*owner);
        *owner == server
    }

    pub fn owner(&self, uri: &str) -> Option<usize> {
        let fitting = self.stems.iter().filter(|(_, stem)| uri.starts_with(stem));
        let by_template = || fitting.min_by_key(|(_, stem)| std::cmp::Reverse(stem.len())).map(|(server, _)| *server);
        let only_provider = || self.providers.first().copied().filter(|_| self.providers.len() == 1);
        self.listed.get(uri).copied().or_else(by_template).or_else(only_provider)
    }
}
