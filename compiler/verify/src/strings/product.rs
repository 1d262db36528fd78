//! Runs several machines side by side, building only the states that strings reach, nearest first.

use std::collections::BTreeSet;

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::alphabet::Alphabet;
use super::machine::{Run, State};
use super::{Budget, TooComplexError};

/// Bytes that the states of all machines may take together.
const MEMORY_LIMIT: usize = 64 << 20;

/// The part of the product that has been explored. State 0 is the start.
pub(super) struct Product {
    runs: Vec<Run>,
    states: IndexSet<Box<[State]>, FixedState>,
    /// The length of the shortest string that reaches each state.
    depths: Vec<usize>,
    /// For each expanded state, its successor by class; none where a machine has lost.
    successors: Vec<Vec<Option<usize>>>,
    pub(super) alphabet: Alphabet,
    pub(super) predecessors: Vec<Vec<usize>>,
    /// In ascending order.
    pub(super) accepting: Vec<usize>,
}

impl Product {
    pub(super) fn new(mut runs: Vec<Run>) -> Result<Self, TooComplexError> {
        let sets: BTreeSet<_> = runs.iter().flat_map(|run| &run.machine.char_sets).collect();
        let alphabet = Alphabet::new(&Vec::from_iter(sets));
        let start: Vec<_> = runs.iter_mut().map(Run::start).collect::<Result<_, _>>()?;
        let mut product = Self {
            runs,
            states: IndexSet::default(),
            depths: Vec::new(),
            successors: Vec::new(),
            alphabet,
            predecessors: Vec::new(),
            accepting: Vec::new(),
        };
        product.add(&start, 0)?;
        Ok(product)
    }

    /// The length up to which every string's run is known.
    pub(super) fn horizon(&self) -> usize {
        self.depths.get(self.successors.len()).copied().unwrap_or(usize::MAX)
    }

    pub(super) fn successor(&self, state: usize, class: usize) -> Option<usize> {
        *self.successors.get(state)?.get(class)?
    }

    /// Expands up to three times as many states as it has so far, and none that only strings above `longest` leave.
    pub(super) fn grow(&mut self, longest: usize, budget: &mut Budget) -> Result<(), TooComplexError> {
        let goal = (self.successors.len() * 4).max(32);
        while self.successors.len() < goal && self.horizon() < longest {
            budget.spend(self.alphabet.samples.len() * self.runs.len().max(1))?;
            if self.runs.iter().map(Run::memory).sum::<usize>() > MEMORY_LIMIT {
                return Err(TooComplexError);
            }
            let from = self.successors.len();
            let row =
                (0..self.alphabet.samples.len()).map(|class| self.follow(from, class)).collect::<Result<_, _>>()?;
            self.successors.push(row);
        }
        Ok(())
    }

    fn follow(&mut self, from: usize, class: usize) -> Result<Option<usize>, TooComplexError> {
        let mut next = Vec::with_capacity(self.runs.len());
        for (run, &state) in self.runs.iter_mut().zip(&self.states[from]) {
            match run.step(state, self.alphabet.samples[class])? {
                State::Lost => return Ok(None),
                state => next.push(state),
            }
        }
        let to = match self.states.get_index_of(next.as_slice()) {
            Some(known) => known,
            None => self.add(&next, self.depths[from] + 1)?,
        };
        if self.predecessors[to].last() != Some(&from) {
            self.predecessors[to].push(from);
        }
        Ok(Some(to))
    }

    fn add(&mut self, states: &[State], depth: usize) -> Result<usize, TooComplexError> {
        let mut accepts = true;
        for (run, &state) in self.runs.iter_mut().zip(states) {
            accepts = accepts && run.accepts(state)?;
        }
        let (index, _) = self.states.insert_full(states.into());
        self.depths.push(depth);
        self.predecessors.push(Vec::new());
        self.accepting.extend(accepts.then_some(index));
        Ok(index)
    }
}
