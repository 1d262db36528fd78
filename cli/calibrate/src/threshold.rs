//! The lowest score at which an agent may act alone. A gate acts on a score that is at least its threshold.

use std::cmp::Reverse;

use aura_contract::Decimal;

use crate::{Share, binomial};

/// How many thresholds [`Tally::given_act`] tries by default. Each further one makes all harder to pass.
pub const DEFAULT_CANDIDATES: usize = 40;

/// The default candidates are multiples of this many units: a millionth.
const GRID: i128 = Decimal::SCALE / 1_000_000;

/// One labelled answer.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// Higher means surer.
    pub score: Decimal,
    /// Whether the answer was right.
    pub is_correct: bool,
}

/// What a threshold would have done with the cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The threshold.
    pub threshold: Decimal,
    /// The cases that reach it.
    pub acted: usize,
    /// Those of them that were wrong.
    pub wrong: usize,
}

/// The cut at each score that occurs, highest first. Cases with equal scores are never parted.
pub struct Tally {
    cuts: Vec<Cut>,
}

impl Tally {
    /// Counts the cases.
    pub fn of(mut cases: Vec<Case>) -> Self {
        cases.sort_unstable_by_key(|case| Reverse(case.score));
        let cuts = cases.chunk_by(|one, other| one.score == other.score).scan((0, 0), |(acted, wrong), tied| {
            *acted += tied.len();
            *wrong += tied.iter().filter(|case| !case.is_correct).count();
            Some(Cut { threshold: tied.first()?.score, acted: *acted, wrong: *wrong })
        });
        Self { cuts: cuts.collect() }
    }

    /// The cuts.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// How many cases there are.
    pub fn rows(&self) -> usize {
        self.cuts.last().map_or(0, |cut| cut.acted)
    }

    /// Conformal risk control: P(act and wrong) is at most `epsilon`, over the draw of the cases and of the next one.
    pub fn risk_control(&self, epsilon: Share) -> Option<Cut> {
        let allowance = epsilon.get().units() * (self.rows() as i128 + 1);
        self.cuts.iter().copied().take_while(|cut| (cut.wrong as i128 + 1) * Decimal::SCALE <= allowance).last()
    }

    /// Learn then test: with confidence `1 - delta`, P(act and wrong) is at most `epsilon`. The candidates are the
    /// scores that occur, unless some are given.
    ///
    /// They are tested from the highest down, until one fails. This risk only grows on the way, so a bad candidate is
    /// reached only by passing the first bad one, and the order is the whole correction for their number.
    pub fn act_and_wrong(&self, epsilon: Share, delta: Share, candidates: &[Decimal]) -> Option<Cut> {
        let mut cuts = if candidates.is_empty() { self.cuts.clone() } else { self.at_each(candidates) };
        cuts.sort_unstable_by_key(|cut| Reverse(cut.threshold));
        let passes = |cut: &Cut| binomial::lower_tail(cut.wrong, self.rows(), epsilon.float()) <= delta.float();
        cuts[..cuts.partition_point(passes)].last().copied()
    }

    /// Learn then test: with confidence `1 - delta`, P(wrong given act) is at most `epsilon`. This risk may rise and
    /// fall, so each of the m candidates is tested at `delta / m`.
    pub fn given_act(&self, epsilon: Share, delta: Share, candidates: &[Decimal]) -> Option<Cut> {
        let level = level(delta, candidates);
        let cuts = match candidates {
            [] => self.at_each(&self.spread(binomial::trials_needed(epsilon.float(), level))),
            given => self.at_each(given),
        };
        let passed =
            cuts.into_iter().filter(|cut| binomial::lower_tail(cut.wrong, cut.acted, epsilon.float()) <= level);
        passed.min_by_key(|cut| cut.threshold)
    }

    /// 0, and a threshold just above each of some evenly spaced ranks that leave `needed` cases. Each depends only on
    /// the scores below it, so the cases that reach it are a fair sample of all that would, and their test is exact.
    fn spread(&self, needed: u128) -> Vec<Decimal> {
        let spare = self.rows().saturating_sub(usize::try_from(needed).unwrap_or(usize::MAX));
        let above_rank = |step: usize| {
            let rank = 1 + step * spare.saturating_sub(1) / (DEFAULT_CANDIDATES - 2);
            let cut = self.cuts.get(self.cuts.partition_point(|cut| cut.acted + rank <= self.rows()))?;
            Decimal::from_units((cut.threshold.units().div_euclid(GRID) + 1) * GRID)
        };
        (0..DEFAULT_CANDIDATES - 1).filter_map(above_rank).chain([Decimal::ZERO]).collect()
    }

    fn at_each(&self, thresholds: &[Decimal]) -> Vec<Cut> {
        let at = |&threshold: &Decimal| {
            let reached = self.cuts[..self.cuts.partition_point(|cut| cut.threshold >= threshold)].last();
            reached.map_or(Cut { threshold, acted: 0, wrong: 0 }, |cut| Cut { threshold, ..*cut })
        };
        thresholds.iter().map(at).collect()
    }
}

/// The level at which [`Tally::given_act`] tests each candidate.
pub(crate) fn level(delta: Share, candidates: &[Decimal]) -> f64 {
    delta.float() / if candidates.is_empty() { DEFAULT_CANDIDATES } else { candidates.len() } as f64
}
