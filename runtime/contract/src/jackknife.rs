//! Conformal ranks, and the jackknife+ interval of repeated extractions. No float takes part: one would make 9 values
//! look too few at 90%.

use crate::Decimal;

/// `ceil((1 - alpha)(count + 1))`, for an `alpha` between 0 and 1. Above `count`, there are too few values.
pub fn rank(count: usize, alpha: Decimal) -> usize {
    let units = (Decimal::SCALE - alpha.units()).unsigned_abs().saturating_mul(count as u128 + 1);
    usize::try_from(units.div_ceil(Decimal::SCALE.unsigned_abs())).unwrap_or(usize::MAX)
}

/// The least count whose [`rank`] is not above it.
pub fn values_needed(alpha: Decimal) -> u128 {
    Decimal::SCALE.unsigned_abs().div_ceil(alpha.units().unsigned_abs().max(1)) - 1
}

/// The interval in which a further value of the same kind falls with probability at least `1 - 2 alpha`. There is none
/// with too few values, or unless `alpha` is above 0 and below one half.
pub fn interval(values: &[Decimal], alpha: Decimal) -> Option<(Decimal, Decimal)> {
    if !(1..Decimal::SCALE / 2).contains(&alpha.units()) {
        return None;
    }
    let (count, rank) = (values.len(), rank(values.len(), alpha));
    let beyond = count.checked_sub(rank)?;
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    let (mut lows, mut highs) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (index, value) in sorted.iter().enumerate() {
        let median = median_without(&sorted, index)?;
        let residual = value.checked_sub(median)?.abs();
        lows.push(median.checked_sub(residual)?);
        highs.push(median.checked_add(residual)?);
    }
    Some((*lows.select_nth_unstable(beyond).1, *highs.select_nth_unstable(rank - 1).1))
}

fn median_without(sorted: &[Decimal], left_out: usize) -> Option<Decimal> {
    let other = |index: usize| sorted.get(index + usize::from(index >= left_out)).map(|value| value.units());
    let others = sorted.len() - 1;
    Decimal::from_units(other(others.checked_sub(1)? / 2)?.midpoint(other(others / 2)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        Decimal::parse(text).unwrap()
    }

    fn of(values: &[i64], alpha: &str) -> Option<String> {
        let values: Vec<Decimal> = values.iter().map(|&value| value.into()).collect();
        interval(&values, number(alpha)).map(|(low, high)| format!("{low} {high}"))
    }

    #[test]
    fn ranks_are_exact() {
        assert_eq!([8, 9, 10, 99].map(|count| rank(count, number("0.1"))), [9, 9, 10, 90]);
        assert_eq!(["0.1", "0.05", "0.03"].map(|alpha| values_needed(number(alpha))), [9, 19, 33]);
    }

    #[test]
    fn each_value_is_measured_against_the_median_of_the_others() {
        // The medians are 4, 4, 2, 2, so the ends are 1, 2, 0, -6 and 7, 6, 4, 10.
        assert_eq!(of(&[10, 2, 4, 1], "0.2").unwrap(), "-6 10");
        assert_eq!(of(&[10, 2, 4, 1], "0.4").unwrap(), "0 7");
        assert_eq!(of(&[1, 2, 4], "0.25").unwrap(), "-1 5");
        assert_eq!(of(&[7; 9], "0.1").unwrap(), "7 7");
    }

    #[test]
    fn too_few_values_give_no_interval() {
        for (values, alpha) in [(&[7; 8][..], "0.1"), (&[], "0.1"), (&[7], "0.49"), (&[7; 9], "0"), (&[7; 9], "0.5")] {
            assert_eq!(of(values, alpha), None, "{values:?} at {alpha}");
        }
    }
}
