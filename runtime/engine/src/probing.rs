//! Gathering the answers of probes. No probe runs under a lock: a dry run finds what the rules want to know, and the
//! event is decided once they want nothing more.

use aura_contract::limits::{MAX_EVENT_BYTES, MAX_PROBE_ATTEMPTS, MAX_PROBES_PER_EVENT};
use aura_contract::probe::{Answer, Probe};

use crate::contract::plan::Plan;
use crate::transition::{Consequence, Request};
use crate::{EngineError, Recording, Submission};

/// Runs probes.
pub trait Prober: std::fmt::Debug + Send + Sync {
    /// What the probe answers to these arguments, both as JSON, or else why it gave no answer. It blocks.
    fn answer(&self, probe: &Probe, args: &str) -> Result<String, String>;

    /// Whether running it shows its arguments to outsiders. It then waits for the approval of a call that asks, unless
    /// that is [delegated](crate::Asking::Delegated).
    fn discloses(&self, _probe: &Probe) -> bool {
        false
    }
}

/// Where the answers of probes come from. A rule whose probe has no answer fails.
#[derive(Clone, Copy, Debug)]
pub enum Probing<'a> {
    /// From a trace or a ledger. They must never come from the agent.
    Given(&'a [Answer]),
    /// From running them.
    Live(&'a dyn Prober),
}

impl Default for Probing<'_> {
    fn default() -> Self {
        Self::Given(&[])
    }
}

impl<'a> Probing<'a> {
    pub(crate) fn answers(self) -> &'a [Answer] {
        if let Self::Given(answers) = self { answers } else { &[] }
    }
}

/// What the rules of one event asked of probes.
#[derive(Default)]
pub(crate) struct Inquiry {
    /// The position and arguments of the next probe to run. There is none once another rule denies.
    pub wanted: Option<(usize, String)>,
    /// Changes whenever something happens in the session that could outdate the answers.
    pub stamp: u64,
    /// The event left no trace, because its answers were outdated.
    pub is_stale: bool,
    /// An `ask` holds to which nobody has agreed.
    pub awaits_person: bool,
}

/// Decides the request with the answers that it needs. They are gathered again if other calls start or finish meanwhile,
/// since a test that ran beside an edit says nothing of that edit.
pub(crate) fn decide(
    plan: &Plan,
    request: &Request<'_>,
    prober: &dyn Prober,
    apply: impl Fn(&Request<'_>) -> Result<Consequence, EngineError>,
) -> Result<Consequence, EngineError> {
    let with = |answers: &[Answer], recording, stamp| {
        let submission = Submission { probes: Probing::Given(answers), recording, ..request.submission };
        apply(&Request { submission, stamp, ..*request })
    };
    for _ in 0..MAX_PROBE_ATTEMPTS {
        let (mut answers, mut stamp) = (Vec::<Answer>::new(), None);
        while let Some(inquiry) = with(&answers, Recording::Never, None)?.inquiry {
            stamp = stamp.or(Some(inquiry.stamp));
            let Some((position, args)) = inquiry.wanted else { break };
            let probe = &plan.manifest.probes[position];
            answers.retain(|answer| !answer.is_postponed());
            let answer = match inquiry.awaits_person && prober.discloses(probe) {
                true => Some(Answer::postponed(probe.name.clone(), Some(args))),
                false => ask(prober, probe, args, &answers),
            };
            let Some(answer) = answer else { break };
            answers.push(answer);
        }
        let consequence = with(&answers, request.submission.recording, stamp)?;
        if !consequence.inquiry.as_ref().is_some_and(|inquiry| inquiry.is_stale) {
            return Ok(consequence);
        }
    }
    with(&[], request.submission.recording, None)
}

/// Runs a probe, unless the event's `earlier` answers leave no room for another.
fn ask(prober: &dyn Prober, probe: &Probe, args: String, earlier: &[Answer]) -> Option<Answer> {
    let bytes = |answer: &Answer| answer.args.iter().chain(&answer.answer).map(String::len).sum::<usize>();
    let room = MAX_EVENT_BYTES.saturating_sub(earlier.iter().map(bytes).sum::<usize>() + args.len());
    if earlier.len() >= MAX_PROBES_PER_EVENT || room == 0 {
        return None;
    }
    let (answer, error) = match prober.answer(probe, &args) {
        Ok(answer) if answer.len() > room => (None, Some("the event's answers are too large".to_owned())),
        Ok(answer) => {
            let misfit = probe.result.decode(&answer).err();
            (Some(answer), misfit.map(|misfit| format!("its answer does not fit its type: {misfit}")))
        }
        Err(error) => (None, Some(error)),
    };
    Some(Answer { probe: probe.name.clone(), args: Some(args), answer, error })
}
