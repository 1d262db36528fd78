//! Compiles regular expressions, each once. A short one can have a large automaton, so their sum has a limit too.

use std::collections::HashMap;

use aura_contract::limits::MAX_PATTERN_AUTOMATON_BYTES;
use aura_contract::pattern::PatternError;
use aura_contract::{Pattern, Text};

use crate::limits::MAX_AUTOMATA_BYTES;

/// The patterns so far, by their text and whether they must match a whole string.
#[derive(Default)]
pub(crate) struct Patterns {
    compiled: HashMap<(Text, bool), Result<Pattern, PatternError>>,
    bytes: usize,
}

/// Why there is no pattern.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error(transparent)]
    Invalid(PatternError),
    #[error("the regular expressions take more than {} MiB together when they are compiled", MAX_AUTOMATA_BYTES >> 20)]
    TooMany,
}

impl Patterns {
    /// As [`Pattern::whole`].
    pub fn whole(&mut self, source: &str) -> Result<Pattern, Refusal> {
        self.compile(source, true)
    }

    /// As [`Pattern::search`].
    pub fn search(&mut self, source: &str) -> Result<Pattern, Refusal> {
        self.compile(source, false)
    }

    fn compile(&mut self, source: &str, is_whole: bool) -> Result<Pattern, Refusal> {
        let key = (Text::new(source), is_whole);
        if let Some(known) = self.compiled.get(&key) {
            return known.clone().map_err(Refusal::Invalid);
        } else if self.bytes > MAX_AUTOMATA_BYTES {
            return Err(Refusal::TooMany);
        }
        let compiled = if is_whole { Pattern::whole(source) } else { Pattern::search(source) };
        self.bytes += match &compiled {
            Ok(pattern) => pattern.automaton_bytes(),
            Err(PatternError::TooLarge) => MAX_PATTERN_AUTOMATON_BYTES,
            Err(_) => 0,
        };
        self.compiled.insert(key, compiled.clone());
        compiled.map_err(Refusal::Invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_only_known_patterns_are_given() {
        let mut patterns = Patterns { bytes: MAX_AUTOMATA_BYTES, ..Patterns::default() };
        assert!(patterns.whole("a+b").is_ok());
        assert!(matches!(patterns.search("a+b"), Err(Refusal::TooMany)));
        assert!(patterns.whole("a+b").is_ok());
    }
}
