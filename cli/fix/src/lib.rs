//! Repairs a policy from its findings and counterexamples.
//!
//! A problem suggests a few patches, the smallest first. Each is only a guess until it has been vetted: the
//! whole check again, `diff`, a witness for every node that had one, and the caller's tests.

mod claims;
mod edges;
mod findings;
mod patch;
pub mod syntax;
mod vetting;

use std::ops::Range;

use aura_contract::manifest::ProofVerdict;
use aura_driver::outcome::Outcome;
use aura_driver::suite;
use aura_ir::property::Property;
use aura_ir::{Check, Span};

use self::patch::{Candidate, Draft};

/// How many patches are tried for one problem.
const MAX_CANDIDATES: usize = 16;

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

/// What came of repairing a whole policy.
pub struct Fixed {
    /// The policy with every repair, checked.
    pub outcome: Outcome,
    /// Each repair's title, and the problems that it removed.
    pub repaired: Vec<(String, Vec<Problem>)>,
    /// The problems that remain, and why.
    pub left: Vec<(Problem, String)>,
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
    attempt(outcome, problem, tests).map(|(repair, _)| repair)
}

/// Repairs all that can be repaired, one problem after another.
pub fn fix(mut outcome: Outcome, tests: Tests<'_>) -> Fixed {
    let (mut repaired, mut refused) = (Vec::new(), Vec::<(Problem, String)>::new());
    loop {
        let before = problems(&outcome);
        let reason =
            |problem: &Problem| refused.iter().find(|(it, _)| it.is(problem)).map(|(_, reason)| reason.clone());
        let Some(problem) = before.iter().find(|problem| reason(problem).is_none()) else {
            let left = before.iter().filter_map(|problem| Some((problem.clone(), reason(problem)?))).collect();
            return Fixed { outcome, repaired, left };
        };
        match attempt(&outcome, problem, tests) {
            Ok((repair, patched)) => {
                repaired.push((repair.title, vetting::missing_from(&problems(&patched), &before)));
                outcome = patched;
            }
            Err(reason) => refused.push((problem.clone(), reason)),
        }
    }
}

/// The rule that would most likely make a property hold. It is not vetted.
pub fn suggestion(outcome: &Outcome, property: &Property) -> Option<String> {
    let draft = Draft::of(outcome)?;
    claims::direct(&draft, property).ok()?.into_iter().next().map(|candidate| candidate.title)
}

fn attempt(outcome: &Outcome, problem: &Problem, tests: Tests<'_>) -> Result<(Repair, Outcome), String> {
    let draft = Draft::of(outcome).ok_or("the policy does not compile")?;
    let property = draft.policy.properties.iter().find(|it| problem.name.as_deref() == Some(&it.name));
    let candidates = match property {
        Some(property) => claims::candidates(&draft, property)?,
        None => findings::candidates(&draft, problem)?,
    };
    let mut nearest = None::<(vetting::Refusal, String)>;
    for Candidate { title, edits } in candidates.into_iter().take(MAX_CANDIDATES) {
        let edits: Vec<_> = edits.into_iter().map(|edit| draft.keeping_comments(edit)).collect();
        match vetting::vet(outcome, draft.apply(&edits), problem, tests) {
            Ok(patched) => return Ok((Repair { title, edits }, patched)),
            Err(refusal) if nearest.as_ref().is_none_or(|(best, _)| best.stage < refusal.stage) => {
                nearest = Some((refusal, title))
            }
            Err(_) => {}
        }
    }
    Err(nearest.map_or("no patch to this file is known for it".into(), |(refusal, title)| {
        format!("to {title} {}", refusal.reason)
    }))
}

/// `text` with the byte order mark and the line ends that a file was saved with.
pub fn in_style_of(saved: &str, text: &str) -> String {
    let mark = if saved.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let line_end = ["\r\n", "\r"].into_iter().find(|end| saved.contains(end)).unwrap_or("\n");
    mark.to_owned() + &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\n', line_end)
}

/// The change from one text of a file to another, as `patch` and `git apply -p0` read it.
pub fn unified_diff(file: &str, old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().header(file, file).to_string()
}
