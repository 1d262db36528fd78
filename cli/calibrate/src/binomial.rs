//! The lower tail of the binomial distribution, summed term by term.

use statrs::function::factorial::ln_binomial;

/// Covers the rounding of logarithms, up to a hundred million trials, so that the result is never too low.
const ROUNDING: f64 = 1.0 + 1e-6;

/// The chance of at most `wrong` wrong ones among `trials`, if each is wrong with probability `risk`. From the mean
/// on, where the chance is at least one half, it is given as 1.
pub fn lower_tail(wrong: usize, trials: usize, risk: f64) -> f64 {
    let (k, n) = (wrong as f64, trials as f64);
    if k >= n * risk {
        return 1.0;
    }
    let mut term = (ln_binomial(trials as u64, wrong as u64) + k * risk.ln() + (n - k) * (-risk).ln_1p()).exp();
    let mut total = term;
    for count in (1..=wrong).rev().map(|count| count as f64) {
        term *= count / (n - count + 1.0) * (1.0 - risk) / risk;
        total += term;
        if term <= total * f64::EPSILON {
            break;
        }
    }
    total * ROUNDING
}

/// The fewest trials, none of them wrong, whose [`lower_tail`] is at most `level`.
pub fn trials_needed(risk: f64, level: f64) -> u128 {
    ((level / ROUNDING).ln() / (-risk).ln_1p()).ceil() as u128
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_sums_of_exact_fractions() {
        for (wrong, trials, risk, exact) in [
            (0, 59, 0.05, 0.0484945252),
            (3, 200, 0.05, 0.0090483764),
            (85, 1000, 0.1, 0.0606937305),
            (930, 20_000, 0.05, 0.0114395969),
        ] {
            let ratio = lower_tail(wrong, trials, risk) / exact;
            assert!((1.0..1.00001).contains(&ratio), "{wrong} of {trials}: {ratio}");
        }
        assert_eq!(trials_needed(0.05, 0.05), 59);
    }
}
