//! The import that gives a probe's answer, or notes that one is wanted.

use aura_contract::Value;
use aura_contract::abi::FAILED;
use aura_contract::probe::Answer;
use foldhash::HashMap;

use super::heap::position;
use super::{Finding, Host};
use crate::budget::{self, Stop};

/// The probes of one event.
#[derive(Default)]
pub(crate) struct Probes {
    given: Vec<Answer>,
    /// By position and arguments. `None` for a probe that has not been run.
    handles: HashMap<(usize, String), Option<i32>>,
    /// The first of them that has not been run.
    wanted: Option<(usize, String)>,
    /// The findings that are due to a missing answer.
    silences: Vec<Silence>,
}

/// A rule that failed for want of an answer.
#[derive(Clone, Copy)]
pub(crate) struct Silence {
    finding: usize,
    pub probe: usize,
    pub was_run: bool,
}

impl Probes {
    /// `None` if there are no answers, so that an event without probes pays nothing.
    pub fn new(given: &[Answer]) -> Option<Box<Self>> {
        (!given.is_empty()).then(|| Box::new(Self { given: given.to_vec(), ..Self::default() }))
    }

    /// Whether any rule has called a probe.
    pub fn were_called(&self) -> bool {
        !self.handles.is_empty()
    }

    /// Whether the answers say that a probe waits for a person.
    pub fn are_postponed(&self) -> bool {
        self.given.iter().any(Answer::is_postponed)
    }
}

impl Host {
    /// The probe whose silence is the cause of this finding.
    pub fn silence(&self, finding: usize) -> Option<Silence> {
        self.probes.as_ref()?.silences.iter().find(|silence| silence.finding == finding).copied()
    }

    /// Whether this finding is only due to a probe that has not been run.
    pub fn awaits_probe(&self, finding: usize) -> bool {
        self.silence(finding).is_some_and(|silence| !silence.was_run)
    }

    /// Whether the event is denied whatever the probes that have not been run would answer.
    pub fn is_denied_anyway(&self) -> bool {
        let mut findings = self.staged.findings.iter().enumerate();
        findings.any(|(index, finding)| !matches!(finding, Finding::Asks(_)) && !self.awaits_probe(index))
    }

    /// Takes back the findings that wait for probes, so that the event asks. It must not start on that verdict.
    pub fn keep_only_asks(&mut self) {
        self.staged.findings.retain(|finding| matches!(finding, Finding::Asks(_)));
        self.probes.iter_mut().for_each(|probes| probes.silences.clear());
    }

    /// The position and arguments of the next probe to run.
    pub fn wanted_probe(&mut self) -> Option<(usize, String)> {
        self.probes.as_mut()?.wanted.take()
    }

    pub(super) fn probe(&mut self, arguments: i32, probe: i32) -> Result<i32, Stop> {
        let index = position(&self.plan.manifest.probes, probe)?;
        let (probe, list) = (&self.plan.manifest.probes[index], self.heap.get(arguments)?);
        self.budget.charge(budget::ROW + 4 * list.weight() as u64)?;
        let Value::List(values) = list else { return Err(Stop::Limit) };
        let Some(args) = probe.arguments(values) else { return Ok(FAILED) };
        let (probes, question) = (self.probes.get_or_insert_default(), (index, args));
        let handle = match probes.handles.get(&question) {
            Some(handle) => *handle,
            None => {
                let length = |json: &Option<String>| json.as_ref().map_or(0, |json| json.len() as u64);
                self.budget.charge(probes.given.iter().map(|answer| budget::HANDLE + length(&answer.args)).sum())?;
                let answer = probe.find(&question.1, &probes.given).filter(|answer| !answer.is_postponed());
                self.budget.charge(answer.map_or(0, |answer| 2 * length(&answer.answer)))?;
                let handle = self.heap.add(answer.and_then(|answer| probe.read(answer)), &mut self.budget)?;
                if answer.is_none() {
                    probes.wanted.get_or_insert_with(|| question.clone());
                }
                *probes.handles.entry(question).or_insert(answer.map(|_| handle))
            }
        };
        // Nothing can catch this failure, so the next finding is its rule's.
        let silence = Silence { finding: self.staged.findings.len(), probe: index, was_run: handle.is_some() };
        let handle = handle.unwrap_or(FAILED);
        probes.silences.extend((handle == FAILED).then_some(silence));
        Ok(handle)
    }
}
