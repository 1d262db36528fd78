//! Decides combinations of tests on one string, exactly, on automata.
//!
//! Z3's string theory gives up on simple regex inclusions, so the solver only sees one bool per test and asks here
//! whether some string gives the tests those outcomes.

mod alphabet;
mod machine;
mod memo;
mod product;
mod spell;

use std::collections::HashSet;
use std::ops::{ControlFlow, RangeInclusive};

use aura_contract::{Pattern, Text};

use self::machine::{Language, Run};
use self::memo::Memo;
use self::product::Product;
use self::spell::Speller;

/// The steps that exploring may take, and again those that spelling may. Steps, unlike seconds, give the same answer on
/// every run.
const STEP_BUDGET: usize = 2_000_000;

/// A question about a string.
#[derive(Clone, Debug, PartialEq)]
pub enum StringTest {
    /// It is this text.
    Equals(Text),
    /// It starts with this text.
    StartsWith(Text),
    /// It ends with this text.
    EndsWith(Text),
    /// This text occurs in it.
    Contains(Text),
    /// The pattern matches it.
    Matches(Pattern),
    /// It has at least this many code points.
    LengthAtLeast(usize),
}

/// The tests need more states, or their witnesses more code points, than the budget allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tests on a string are too complex to decide together")]
pub struct TooComplexError;

impl StringTest {
    /// Whether `text` passes.
    pub fn holds(&self, text: &str) -> bool {
        self.outcome(text) == Ok(true)
    }

    fn outcome(&self, text: &str) -> Result<bool, TooComplexError> {
        Ok(match self {
            Self::Equals(other) => text == other,
            Self::StartsWith(prefix) => text.starts_with(prefix.as_str()),
            Self::EndsWith(suffix) => text.ends_with(suffix.as_str()),
            Self::Contains(part) => text.contains(part.as_str()),
            Self::Matches(pattern) => pattern.is_match(text).map_err(|_| TooComplexError)?,
            Self::LengthAtLeast(length) => text.chars().count() >= *length,
        })
    }
}

/// Up to `count` distinct strings that give each test its outcome; fewer exactly when no more exist.
///
/// Shorter strings come first, and among those of one length letters and digits before other characters. The empty
/// string comes last.
pub fn witnesses(tests: &[(StringTest, bool)], count: usize) -> Result<Vec<String>, TooComplexError> {
    metered_witnesses(tests, count).0
}

/// Witnesses, and the steps that it takes to find them. A remembered answer counts as many, so that verdicts repeat.
type Metered = (Result<Vec<String>, TooComplexError>, usize);

/// As [`witnesses`], with its steps.
pub(crate) fn metered_witnesses(tests: &[(StringTest, bool)], count: usize) -> Metered {
    static FOUND: Memo<Metered> = Memo::new();
    FOUND.answer(&(tests, count), || {
        let mut budgets = [Budget(STEP_BUDGET), Budget(STEP_BUDGET)];
        let found = find(tests, count, &mut budgets);
        (found, budgets.iter().map(|left| STEP_BUDGET - left.0).sum())
    })
}

fn find(tests: &[(StringTest, bool)], count: usize, budgets: &mut [Budget; 2]) -> Result<Vec<String>, TooComplexError> {
    let only =
        tests.iter().find_map(|test| if let (StringTest::Equals(text), true) = test { Some(text) } else { None });
    let mut found = Vec::new();
    let complete = if only.is_none() && count > 0 { Search::of(tests).run(count, &mut found, budgets) } else { Ok(()) };
    let last = only.map_or("", Text::as_str);
    if found.len() < count && is_witness(tests, last)? {
        found.push(last.to_owned());
    }
    if found.len() < count {
        complete?;
    }
    Ok(found)
}

fn is_witness(tests: &[(StringTest, bool)], text: &str) -> Result<bool, TooComplexError> {
    for (test, wanted) in tests {
        if test.outcome(text)? != *wanted {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A search for non-empty witnesses, with the tests sorted by how each is decided.
struct Search<'a> {
    lengths: RangeInclusive<usize>,
    /// Skipped as they come up, which keeps a list of thousands out of the automaton.
    excluded: HashSet<&'a str>,
    languages: Vec<(Language<'a>, bool)>,
}

impl<'a> Search<'a> {
    fn of(tests: &'a [(StringTest, bool)]) -> Self {
        let (mut shortest, mut longest) = (1, usize::MAX);
        let (mut excluded, mut languages) = (HashSet::new(), Vec::new());
        let (mut prefixes, mut suffixes, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for (test, wanted) in tests {
            match (test, *wanted) {
                (StringTest::Equals(text), _) => _ = excluded.insert(text.as_str()),
                (StringTest::LengthAtLeast(length), true) => shortest = shortest.max(*length),
                (StringTest::LengthAtLeast(length), false) => longest = longest.min(length.saturating_sub(1)),
                (StringTest::Matches(pattern), wanted) => languages.push((Language::Pattern(pattern), wanted)),
                (StringTest::StartsWith(text), true) => languages.push((Language::Prefixes(vec![text]), true)),
                (StringTest::EndsWith(text), true) => languages.push((Language::Suffixes(vec![text]), true)),
                (StringTest::Contains(text), true) => languages.push((Language::Parts(vec![text]), true)),
                (StringTest::StartsWith(text), false) => prefixes.push(text),
                (StringTest::EndsWith(text), false) => suffixes.push(text),
                (StringTest::Contains(text), false) => parts.push(text),
            }
        }
        languages.extend((!prefixes.is_empty()).then_some((Language::Prefixes(prefixes), false)));
        languages.extend((!suffixes.is_empty()).then_some((Language::Suffixes(suffixes), false)));
        languages.extend((!parts.is_empty()).then_some((Language::Parts(parts), false)));
        Self { lengths: shortest..=longest, excluded, languages }
    }

    /// Explores in rounds of growing size, so that a short witness is found without building the whole product.
    fn run(
        &self,
        count: usize,
        found: &mut Vec<String>,
        [exploring, spelling]: &mut [Budget; 2],
    ) -> Result<(), TooComplexError> {
        if self.lengths.is_empty() {
            return Ok(());
        }
        let (mut shortest, longest) = self.lengths.clone().into_inner();
        let runs = self.languages.iter().map(|(language, wanted)| Run::new(language, *wanted));
        let mut product = Product::new(runs.collect::<Result<_, _>>()?)?;

        loop {
            let grown = product.grow(longest, exploring);
            let horizon = product.horizon().min(longest);
            Speller::new(&product, spelling).each(shortest..=horizon, |text| {
                if !self.excluded.contains(text.as_str()) {
                    found.push(text);
                }
                if found.len() < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            if found.len() == count || horizon == longest {
                return Ok(());
            }
            grown?;
            shortest = shortest.max(horizon + 1);
        }
    }
}

/// The steps that are left.
struct Budget(usize);

impl Budget {
    fn afford(&self, steps: usize) -> Result<usize, TooComplexError> {
        self.0.checked_sub(steps).ok_or(TooComplexError)
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooComplexError> {
        self.0 = self.afford(steps)?;
        Ok(())
    }
}
