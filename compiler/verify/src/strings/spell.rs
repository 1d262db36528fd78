//! Lists the strings that a product accepts, by length and then by readability.
//!
//! Length is no part of the automaton. The set of states that accept after exactly `n` more code points depends only on
//! the set for `n - 1`, so these sets soon repeat, and a bound of any size is then a look-up.

use std::ops::{ControlFlow, RangeInclusive};

use indexmap::IndexSet;

use super::product::Product;
use super::{Budget, TooComplexError};

/// A code point, with the position of its stretch in the alphabet.
type Letter = (usize, char);

pub(super) struct Speller<'a> {
    product: &'a Product,
    budget: &'a mut Budget,
    /// At `n`, the states that accept after exactly `n` more code points, in ascending order.
    layers: IndexSet<Vec<usize>>,
    /// The layer that follows the last one, once they repeat.
    repeats_from: Option<usize>,
}

impl<'a> Speller<'a> {
    pub(super) fn new(product: &'a Product, budget: &'a mut Budget) -> Self {
        Self { product, budget, layers: IndexSet::from([product.accepting.clone()]), repeats_from: None }
    }

    /// Gives `visit` each accepted string of these lengths, until it breaks.
    pub(super) fn each(
        &mut self,
        lengths: RangeInclusive<usize>,
        mut visit: impl FnMut(String) -> ControlFlow<()>,
    ) -> Result<(), TooComplexError> {
        for length in lengths {
            self.budget.spend(1)?;
            self.reach(length)?;
            if self.layer(length).is_empty() {
                break;
            }
            if self.layer(length).first() == Some(&0) && self.each_of_length(length, &mut visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn reach(&mut self, length: usize) -> Result<(), TooComplexError> {
        while self.repeats_from.is_none() && self.layers.len() <= length {
            let last = self.layers.last().into_iter().flatten();
            let mut layer: Vec<_> = last.flat_map(|&state| &self.product.predecessors[state]).copied().collect();
            self.budget.spend(layer.len())?;
            layer.sort_unstable();
            layer.dedup();
            let (index, is_new) = self.layers.insert_full(layer);
            self.repeats_from = (!is_new).then_some(index);
        }
        Ok(())
    }

    fn layer(&self, length: usize) -> &[usize] {
        match self.repeats_from {
            Some(first) if length >= first => &self.layers[first + (length - first) % (self.layers.len() - first)],
            _ => &self.layers[length],
        }
    }

    /// A depth-first walk, which the layers keep from ever entering a dead end.
    fn each_of_length(
        &mut self,
        length: usize,
        visit: &mut impl FnMut(String) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, TooComplexError> {
        self.budget.afford(length)?;
        let mut taken: Vec<(usize, Letter)> = Vec::new();
        let (mut state, mut after) = (0, None);
        loop {
            if taken.len() == length {
                self.budget.spend(length / 8)?;
                if visit(taken.iter().map(|&(_, (_, char))| char).collect()).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            } else if let Some((letter, next)) = self.next_letter(state, after, length - taken.len() - 1)? {
                taken.push((state, letter));
                (state, after) = (next, None);
                continue;
            }
            let Some((previous, letter)) = taken.pop() else { return Ok(ControlFlow::Continue(())) };
            (state, after) = (previous, Some(letter));
        }
    }

    /// The first letter after `after` that leads from `state` to one that accepts in `left` more.
    fn next_letter(
        &mut self,
        state: usize,
        after: Option<Letter>,
        left: usize,
    ) -> Result<Option<(Letter, usize)>, TooComplexError> {
        let first = after.map_or(0, |(stretch, _)| stretch);
        for (index, stretch) in self.product.alphabet.stretches.iter().enumerate().skip(first) {
            self.budget.spend(1)?;
            let char = match after {
                Some((_, char)) if index == first => (char..=stretch.last).nth(1),
                _ => Some(stretch.first),
            };
            if let Some((char, next)) = char.zip(self.product.successor(state, stretch.class))
                && self.layer(left).binary_search(&next).is_ok()
            {
                return Ok(Some(((index, char), next)));
            }
        }
        Ok(None)
    }
}
