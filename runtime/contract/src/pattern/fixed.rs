//! The patterns that are written in this crate.

use regex_automata::meta::Regex;

/// The most that an automaton grows to. With less, ordinary text makes it start over again and again.
const CACHE_BYTES: usize = 16 << 20;

/// One automaton for all of them, in which an earlier one wins. Word boundaries are ASCII's,
/// since an automaton cannot follow Unicode's.
#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests use each")]
pub fn compile(patterns: &[String]) -> Regex {
    let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.replace(r"\b", r"(?-u:\b)")).collect();
    Regex::builder()
        .configure(Regex::config().hybrid_cache_capacity(CACHE_BYTES))
        .build_many(&patterns)
        .expect("the patterns are valid")
}
