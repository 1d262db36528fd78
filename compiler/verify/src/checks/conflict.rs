//! Finds the few gates to blame when conditions cannot hold together.

use aura_contract::selector::NodeId;

use super::Checker;
use super::calls::Condition;

/// How many smaller sets are tried once a set is found from which nothing can be left out.
const SMALLER_SETS_TRIED: usize = 200;

/// Conditions that are proved impossible together.
pub(super) struct Conflict<'c, 'a> {
    checker: &'c Checker<'a>,
    node: NodeId,
    given: Vec<Condition>,
    suspects: Vec<Condition>,
}

impl<'c, 'a> Conflict<'c, 'a> {
    /// `None` unless it is proved that no call of `node` meets them all.
    pub(super) fn of(
        checker: &'c Checker<'a>,
        node: NodeId,
        given: Vec<Condition>,
        suspects: Vec<Condition>,
    ) -> Option<Self> {
        let conflict = Self { checker, node, given, suspects };
        conflict.arises_among(0..conflict.suspects.len()).then_some(conflict)
    }

    fn arises_among(&self, suspects: impl IntoIterator<Item = usize>) -> bool {
        let suspects = suspects.into_iter().map(|suspect| &self.suspects[suspect]);
        self.checker.is_impossible(self.node, &Vec::from_iter(suspects.chain(&self.given).cloned()))
    }

    /// The positions, in order, of suspects that conflict and of which none can be left out.
    pub(super) fn culprits(&self) -> Vec<usize> {
        let mut culprits = Vec::new();
        // The culprits conflict with the first `enough` suspects, and the last of the shortest such run is one more.
        let mut enough = self.suspects.len();
        while enough > 0 && !self.arises_among(culprits.iter().copied()) {
            let mut too_few = 0;
            while enough - too_few > 1 {
                let middle = too_few.midpoint(enough);
                if self.arises_among((0..middle).chain(culprits.iter().copied())) {
                    enough = middle;
                } else {
                    too_few = middle;
                }
            }
            enough -= 1;
            culprits.insert(0, enough);
        }
        culprits
    }

    /// As [`Self::culprits`], but as few as there can be, unless the node has very many gates.
    pub(super) fn fewest_culprits(&self) -> Vec<usize> {
        let culprits = self.culprits();
        let smaller = (1..culprits.len()).flat_map(|size| subsets(self.suspects.len(), size));
        smaller.take(SMALLER_SETS_TRIED).find(|set| self.arises_among(set.iter().copied())).unwrap_or(culprits)
    }
}

/// The ascending lists of `size` numbers below `count`.
fn subsets(count: usize, size: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors(Some((0..size).collect()), move |set: &Vec<usize>| {
        let raised = (0..size).rfind(|&position| set[position] + size - position < count)?;
        Some(set[..raised].iter().copied().chain(set[raised] + 1..).take(size).collect())
    })
}
