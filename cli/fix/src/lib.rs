//! Repairs a policy from its findings and counterexamples.
//!
//! A problem suggests a few patches, the smallest first. Each is only a guess until it has been vetted: the
//! whole check again, `diff`, a witness for every node that had one, and the caller's tests.

mod claims;
mod edges;
mod findings;
mod patch;
mod repairer;
pub mod syntax;
mod vetting;

use std::ops::Range;

use aura_contract::manifest::ProofVerdict;
use aura_driver::outcome::Outcome;
use aura_driver::suite;
use aura_ir::property::Property;
use aura_ir::{Check, Span};
use similar::{Algorithm, DiffableStr};

use self::patch::Draft;
use self::repairer::Repairer;
pub use self::repairer::{Fixed, fix};

/// The byte order mark.
const MARK: char = '\u{feff}';

/// A finding, or a violated property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The check's name, or `violated`.
    pub code: String,
    /// The property's name, if it is one.
    pub name: Option<String>,
    /// Where it is reported.
    pub span: Span,
    /// What is wrong.
    pub message: String,
}

/// A change to the root file, as [`Outcome::sources`] holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The bytes that go.
    pub range: Range<usize>,
    /// What takes their place.
    pub text: String,
}

/// A patch that has been vetted.
#[derive(Clone, Debug)]
pub struct Repair {
    /// What it does, in a line.
    pub title: String,
    /// They do not overlap.
    pub edits: Vec<Edit>,
}

/// Judges a patched policy that has passed everything else, and says which test it breaks.
pub type Tests<'a> = &'a dyn Fn(&Outcome) -> Result<(), String>;

/// The [`Tests`] of a policy that has none.
pub fn no_tests(_: &Outcome) -> Result<(), String> {
    Ok(())
}

/// The [`Tests`] that the traces beside a policy are: no expectation that it meets may be unmet once it is patched.
pub fn own_tests(outcome: &Outcome) -> anyhow::Result<impl Fn(&Outcome) -> Result<(), String> + use<>> {
    let (traces, now) = (suite::read(&outcome.path)?, aura_contract::time::now());
    let unmet = move |outcome: &Outcome| {
        let mut places = Vec::new();
        if !traces.is_empty() {
            let contract = suite::contract(outcome)?;
            for trace in &traces {
                places.extend(
                    trace.unmet(&contract, now)?.iter().map(|it| format!("{}:{}", trace.path.display(), it.line)),
                );
            }
        }
        anyhow::Ok(places)
    };
    let before = unmet(outcome)?;
    Ok(move |patched: &Outcome| {
        let after = unmet(patched).map_err(|error| format!("the tests: {error:#}"))?;
        after
            .into_iter()
            .find(|place| !before.contains(place))
            .map_or(Ok(()), |place| Err(format!("the test at {place}")))
    })
}

impl Problem {
    /// Whether both are the same problem, in versions whose text has moved.
    fn is(&self, other: &Self) -> bool {
        (&self.code, &self.name, &self.message) == (&other.code, &other.name, &other.message)
    }
}

/// The findings and violated properties of a checked policy.
pub fn problems(outcome: &Outcome) -> Vec<Problem> {
    let findings = outcome.diagnostics.iter().filter(|it| Check::ALL.iter().any(|check| check.name() == it.code));
    let findings = findings.map(|it| Problem {
        code: it.code.into(),
        name: None,
        span: it.primary.span,
        message: it.message.clone(),
    });
    let violated = outcome.properties.iter().filter(|it| it.verdict == ProofVerdict::Violated).map(|it| Problem {
        code: "violated".into(),
        name: Some(it.name.to_string()),
        span: it.span,
        message: format!("`{}` is violated", it.name),
    });
    findings.chain(violated).collect()
}

/// The smallest patch that repairs one problem and does no harm, or why there is none.
pub fn repair(outcome: &Outcome, problem: &Problem, tests: Tests<'_>) -> Result<Repair, String> {
    let draft = Draft::of(outcome).ok_or("the policy does not compile")?;
    Repairer::new(tests).one(&draft, problem).map(|(repair, _)| repair)
}

/// The rule that would most likely make a property hold. It is not vetted.
pub fn suggestion(outcome: &Outcome, property: &Property) -> Option<String> {
    let draft = Draft::of(outcome)?;
    claims::direct(&draft, property).ok()?.into_iter().next().map(|candidate| candidate.title)
}

/// `text` with the byte order mark and the line ends that a file was saved with. Each line ends as the one does that it
/// keeps, replaces or follows.
pub fn in_style_of(saved: &str, text: &str) -> String {
    fn lines(text: &str) -> (Vec<&str>, Vec<&str>) {
        let lines = text.trim_start_matches(MARK).tokenize_lines().into_iter();
        lines.map(|line| line.split_at(line.trim_end_matches(['\r', '\n']).len())).unzip()
    }
    let ((old, old_ends), (new, new_ends)) = (lines(saved), lines(text));
    let mut styled = String::from_iter(saved.starts_with(MARK).then_some(MARK));
    for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        for (offset, line) in change.new_range().enumerate() {
            let models = &old_ends[..(change.old_range().start + offset + 1).min(change.old_range().end)];
            let end = models.iter().rev().chain(&old_ends).find(|end| !end.is_empty());
            styled += new[line];
            styled += end.filter(|_| !new_ends[line].is_empty()).unwrap_or(&new_ends[line]);
        }
    }
    styled
}

/// The change from one text of a file to another, as `patch` and `git apply -p0` read it.
pub fn unified_diff(file: &str, old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().header(file, file).to_string()
}
