//! Decides the steps of one trace with the real contract, in a store of their own.

use anyhow::{Context, Result};
use aura_contract::event::Mode;
use aura_contract::trace::{Clock, Step};
use aura_contract::{Decimal, EventKind, Verdict, rewrite};
use aura_engine::{Circumstances, Contract, Decision, Engine, Probing, Reason, Store, Submission};

/// A trace in progress. `tell` gets each step in order, with its line and its decision.
pub struct Player<F> {
    engine: Engine,
    clock: Clock,
    mode: Mode,
    /// The steps that came before the clock started, and their provisional time.
    waiting: Vec<(usize, Step<'static>, Decimal)>,
    tell: F,
}

impl<F: FnMut(usize, &Step<'_>, Option<Decision>) -> Result<()>> Player<F> {
    /// `start` is the time of a call that comes before any `at`.
    pub fn new(contract: Contract, start: Decimal, mode: Mode, tell: F) -> Result<Self> {
        let engine = Engine::new(contract, Store::memory())?;
        Ok(Self { engine, clock: Clock::new(start), mode, waiting: Vec::new(), tell })
    }

    /// Decides a step, as soon as its time is known.
    pub fn play(&mut self, line: usize, step: &Step<'_>) -> Result<()> {
        let now = self.clock.advance(step);
        if !self.clock.has_started() {
            self.waiting.push((line, step.clone().into_owned(), now));
            return Ok(());
        }
        for (line, step, _) in std::mem::take(&mut self.waiting) {
            self.decide(line, &step, now)?;
        }
        self.decide(line, step, now)
    }

    /// Decides what is left of a trace whose clock never started.
    pub fn finish(mut self) -> Result<()> {
        std::mem::take(&mut self.waiting).into_iter().try_for_each(|(line, step, now)| self.decide(line, &step, now))
    }

    fn decide(&mut self, line: usize, step: &Step<'_>, now: Decimal) -> Result<()> {
        let circumstances =
            Circumstances { now: Some(now), approved: step.approved, mode: self.mode, local_files: false };
        let submission = Submission { circumstances, probes: Probing::Given(&step.probes), ..Submission::default() };
        let decision = step.event.as_ref().map(|event| self.engine.decide(event, &submission));
        (self.tell)(line, step, decision.transpose().with_context(|| format!("line {line}"))?.flatten())
    }
}

/// The decision as an adapter gives it, which denies a result that `drops` cannot clean.
pub fn as_delivered(step: &Step<'_>, mut decision: Decision) -> Decision {
    if let Some(EventKind::Result { value, error, .. }) = step.event.as_ref().map(|event| &event.kind)
        && decision.verdict == Verdict::Allow
        && let Err(cause) = rewrite::apply(&decision.rewrites, value, *error)
    {
        decision.verdict = Verdict::Deny;
        decision.reasons = vec![Reason { rule: "rewrite".into(), message: format!("{cause}."), position: None }];
    }
    decision
}
