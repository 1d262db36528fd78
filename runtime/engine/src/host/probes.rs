//! The import that gives a probe's answer, or notes that one is wanted.

use aura_contract::Value;
use aura_contract::abi::FAILED;
use aura_contract::probe::Answer;
use foldhash::HashMap;

use super::Host;
use super::heap::position;
use crate::budget::{self, Stop};

/// The probes of one event.
#[derive(Default)]
pub(crate) struct Probes {
    given: Vec<Answer>,
    /// By position and arguments.
    handles: HashMap<(usize, String), i32>,
    /// Those that have not been run.
    pub wanted: Vec<(usize, String)>,
    /// The position of each finding that is due to a missing answer, and that of the probe.
    pub silent: Vec<(usize, usize)>,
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
}

impl Host {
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
                let answer = probe.find(&question.1, &probes.given);
                self.budget.charge(answer.map_or(0, |answer| 2 * length(&answer.answer)))?;
                let handle = self.heap.add(answer.and_then(|answer| probe.read(answer)), &mut self.budget)?;
                probes.wanted.extend(answer.is_none().then(|| question.clone()));
                *probes.handles.entry(question).or_insert(handle)
            }
        };
        // Nothing can catch this failure, so the next finding is its rule's.
        probes.silent.extend((handle == FAILED).then_some((self.staged.findings.len(), index)));
        Ok(handle)
    }
}
