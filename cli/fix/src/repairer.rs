//! Decides which patches to try, and in what order.
//!
//! Vetting checks the whole policy. So where there are many problems, their likeliest patches are vetted together, in
//! batches that double for as long as they pass.

use std::collections::VecDeque;

use aura_driver::outcome::Outcome;

use crate::patch::{Candidate, Draft};
use crate::vetting::{self, Refusal};
use crate::{Edit, Problem, Repair, Tests, claims, findings, problems};

/// How many patches are tried for one problem.
const MAX_CANDIDATES: usize = 16;
/// How many patches, or batches of them, one run vets.
const MAX_VETTINGS: usize = 200;
/// Up to this many problems are repaired one at a time, since one patch often removes several.
const FEW_PROBLEMS: usize = 8;

/// What came of repairing a whole policy.
pub struct Fixed {
    /// The policy with every repair, checked.
    pub outcome: Outcome,
    /// Each repair's title, and the problems that it removed.
    pub repaired: Vec<(String, Vec<Problem>)>,
    /// The problems that remain, and why.
    pub left: Vec<(Problem, String)>,
}

/// Repairs all that can be repaired.
pub fn fix(mut outcome: Outcome, tests: Tests<'_>) -> Fixed {
    let (mut repaired, mut refused) = (Vec::new(), Vec::<(Problem, String)>::new());
    let (mut repairer, mut batch) = (Repairer::new(tests), 1);
    'patched: loop {
        let (before, mut left, mut open) = (problems(&outcome), Vec::new(), VecDeque::new());
        for problem in &before {
            match refused.iter().find(|(it, _)| it.is(problem)) {
                Some((_, reason)) => left.push((problem.clone(), reason.clone())),
                None => open.push_back(problem),
            }
        }
        let draft = Draft::of(&outcome);
        while let (Some(draft), Some(&problem)) = (&draft, open.front()) {
            let is_batch = batch > 1 && open.len() > FEW_PROBLEMS;
            let together = is_batch.then(|| repairer.several(draft, open.iter().copied().take(batch))).flatten();
            batch = if together.is_some() { 2 * batch } else { 2 };
            let alone = || repairer.one(draft, problem).map(|(repair, it)| (vec![(repair.title, problem)], it));
            match together.map_or_else(alone, Ok) {
                Ok((made, patched)) => {
                    repaired.extend(credited(made, vetting::missing_from(&problems(&patched), &before)));
                    outcome = patched;
                    continue 'patched;
                }
                Err(reason) => {
                    refused.push((problem.clone(), reason.clone()));
                    left.push((problem.clone(), reason));
                    open.pop_front();
                    batch = 1;
                }
            }
        }
        left.sort_by_key(|(problem, _)| (problem.name.is_some(), problem.span));
        return Fixed { outcome, repaired, left };
    }
}

/// Gives each repair the problem that it was for, and the first one all the others that are gone.
fn credited(made: Vec<(String, &Problem)>, gone: Vec<Problem>) -> Vec<(String, Vec<Problem>)> {
    let mut credits = vec![Vec::new(); made.len()];
    for problem in gone {
        let is_for_it = |at: &usize| credits[*at].is_empty() && made[*at].1.is(&problem);
        let repair = (0..made.len()).find(is_for_it).unwrap_or_default();
        credits[repair].push(problem);
    }
    made.into_iter().map(|(title, _)| title).zip(credits).collect()
}

/// Vets patches, up to a limit.
pub struct Repairer<'t> {
    tests: Tests<'t>,
    vetted: usize,
}

impl<'t> Repairer<'t> {
    pub fn new(tests: Tests<'t>) -> Self {
        Self { tests, vetted: 0 }
    }

    /// The first patch for the problem that passes, or why the one that got furthest did not.
    pub fn one(&mut self, draft: &Draft<'_>, problem: &Problem) -> Result<(Repair, Outcome), String> {
        let mut nearest = None::<(Refusal, String)>;
        for repair in repairs(draft, problem)?.take(MAX_CANDIDATES) {
            let spent = || format!("one run tries at most {MAX_VETTINGS} patches");
            match self.vet(draft, &repair.edits, &[problem]).ok_or_else(spent)? {
                Ok(patched) => return Ok((repair, patched)),
                Err(refusal) if nearest.as_ref().is_none_or(|(best, _)| best.stage < refusal.stage) => {
                    nearest = Some((refusal, repair.title))
                }
                Err(_) => {}
            }
        }
        Err(nearest.map_or("no patch to this file is known for it".into(), |(refusal, title)| {
            format!("to {title} {}", refusal.reason)
        }))
    }

    /// The likeliest patches of those problems that do not share a place, if there are several and they pass together.
    fn several<'p>(
        &mut self,
        draft: &Draft<'_>,
        problems: impl Iterator<Item = &'p Problem>,
    ) -> Option<(Vec<(String, &'p Problem)>, Outcome)> {
        let (mut made, mut edits) = (Vec::new(), Vec::new());
        for problem in problems {
            let Some(repair) = repairs(draft, problem).ok().and_then(|mut all| all.next()) else { continue };
            if repair.edits.iter().all(|edit| edits.iter().all(|other| are_apart(edit, other))) {
                made.push((repair.title, problem));
                edits.extend(repair.edits);
            }
        }
        let meant: Vec<_> = made.iter().map(|(_, problem)| *problem).collect();
        let patched = (made.len() > 1).then(|| self.vet(draft, &edits, &meant))??.ok()?;
        Some((made, patched))
    }

    /// `None` past the limit.
    fn vet(&mut self, draft: &Draft<'_>, edits: &[Edit], meant: &[&Problem]) -> Option<Result<Outcome, Refusal>> {
        self.vetted += 1;
        (self.vetted <= MAX_VETTINGS).then(|| vetting::vet(draft.outcome, draft.apply(edits), meant, self.tests))
    }
}

/// The patches that may repair a problem, the smallest first. None is vetted.
fn repairs(draft: &Draft<'_>, problem: &Problem) -> Result<impl Iterator<Item = Repair>, String> {
    let property = draft.policy.properties.iter().find(|it| problem.name.as_deref() == Some(&it.name));
    let candidates = match property {
        Some(property) => claims::candidates(draft, property)?,
        None => findings::candidates(draft, problem)?,
    };
    Ok(candidates.into_iter().map(move |Candidate { title, edits }| Repair {
        title,
        edits: edits.into_iter().map(|edit| draft.keeping_comments(edit)).collect(),
    }))
}

/// Whether both can be made: they do not touch, or each adds other lines at one place.
fn are_apart(a: &Edit, b: &Edit) -> bool {
    let adds_lines = |edit: &Edit| edit.range.is_empty() && edit.text.starts_with('\n');
    a.range.end < b.range.start || b.range.end < a.range.start || adds_lines(a) && adds_lines(b) && a.text != b.text
}
