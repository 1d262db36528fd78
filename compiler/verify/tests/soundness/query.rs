//! Random history queries, and small changes to them.

use std::fmt;

use fastrand::Rng;

const STATES: &[&str] = &["started", "started", "succeeded", "succeeded", "running", "failed"];
const SELECTORS: &[&str] = &["a", "a", "b", "a | b", "*"];
const SCOPES: &[&str] = &["", "", " across sessions"];
const RESETS: &[&str] =
    &["", "", "", " since said", " since succeeded b", " since started b", " since failed b", " since succeeded a"];
const WINDOWS: &[&str] = &["", "", " within 10s", " within 20s"];
const FILTERS: &[&str] = &["", "", " if c.args.n > 1", " if c.args.k == \"x\"", " if c.context.user == context.user"];
/// The filter for queries that can read `args`.
pub const SAME_KEY: &str = " if c.args.k == args.k";

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// A source and its filter, which is written as the end of a comprehension.
#[derive(Clone, Copy, PartialEq)]
pub struct Query {
    pub state: &'static str,
    pub selector: &'static str,
    pub scope: &'static str,
    pub reset: &'static str,
    pub window: &'static str,
    pub filter: &'static str,
}

impl Query {
    pub fn plain(state: &'static str, selector: &'static str) -> Self {
        Self { state, selector, scope: "", reset: "", window: "", filter: "" }
    }

    /// A query with a few random parts.
    pub fn near(rng: &mut Rng, state: &'static str, selector: &'static str) -> Self {
        (0..rng.usize(..4)).fold(Self::plain(state, selector), |query, _| query.changed(rng))
    }

    /// The query with exactly one part changed.
    pub fn changed(self, rng: &mut Rng) -> Self {
        let mut other = self;
        while other == self {
            match rng.usize(..7) {
                0 | 1 => other.state = pick(rng, STATES),
                2 => other.selector = pick(rng, SELECTORS),
                3 => other.scope = pick(rng, SCOPES),
                4 => other.reset = pick(rng, RESETS),
                5 => other.window = pick(rng, WINDOWS),
                _ => other.filter = pick(rng, FILTERS),
            }
        }
        other
    }

    /// The query as it is, or changed.
    pub fn or_changed(self, rng: &mut Rng) -> Self {
        if rng.usize(..4) == 0 { self } else { self.changed(rng) }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { state, selector, scope, reset, window, filter } = self;
        write!(out, "for c in {state} {selector}{scope}{reset}{window}{filter}")
    }
}
