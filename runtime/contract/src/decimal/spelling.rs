//! Reads a number's text in linear time, however many digits or however large an exponent it has.

use std::cmp::Ordering;

use super::{DIGITS, Decimal, DecimalError, PLACES, half_to_even};

/// The parts of `-12.5e3`.
pub(super) struct Spelling<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    /// Saturated, far beyond the length of any text.
    exponent: i64,
}

impl<'a> Spelling<'a> {
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let unsigned = text.as_bytes().strip_prefix(b"-");
        let (whole, rest) = split_digits(unsigned.unwrap_or(text.as_bytes()))?;
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => split_digits(rest)?,
            _ => (&[][..], rest),
        };
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', b'-', digits @ ..] => -exponent(digits)?,
            [b'e' | b'E', b'+', digits @ ..] | [b'e' | b'E', digits @ ..] => exponent(digits)?,
            _ => return None,
        };
        Some(Self { negative: unsigned.is_some(), whole, fraction, exponent })
    }

    /// Whether it has a leading zero, which JSON forbids.
    pub(super) fn is_padded(&self) -> bool {
        matches!(self.whole, [b'0', _, ..])
    }

    pub(super) fn is_integer(&self) -> bool {
        let before_point = usize::try_from(self.digits_before(0).max(0)).unwrap_or(usize::MAX);
        self.digits().skip(before_point).all(|digit| digit == 0)
    }

    pub(super) fn value(&self) -> Result<Decimal, DecimalError> {
        let magnitude = self.short_magnitude().or_else(|| self.magnitude());
        magnitude.and_then(|magnitude| Decimal::signed(self.negative, magnitude)).ok_or(DecimalError::OutOfRange)
    }

    /// The common case, in which the digits fit a machine word and nothing is rounded.
    fn short_magnitude(&self) -> Option<u128> {
        (self.exponent == 0 && self.whole.len() + self.fraction.len() <= 19).then(|| {
            let digits = self.digits().fold(0_u64, |number, digit| number * 10 + u64::from(digit));
            u128::from(digits) * u128::from(10_u64.pow(PLACES - self.fraction.len() as u32))
        })
    }

    fn magnitude(&self) -> Option<u128> {
        let zeros = self.digits().take_while(|&digit| digit == 0).count();
        let kept = self.digits_before(PLACES).saturating_sub(zeros as i64);
        if kept < 0 || zeros == self.whole.len() + self.fraction.len() {
            return Some(0);
        }
        if kept > i64::from(DIGITS) {
            return None;
        }
        let mut digits = self.digits().skip(zeros);
        let magnitude = (0..kept).fold(0, |number, _| number * 10 + u128::from(digits.next().unwrap_or(0)));
        let beyond_five = digits.next().unwrap_or(0).cmp(&5);
        let rest =
            beyond_five.then_with(|| digits.find(|&digit| digit != 0).map_or(Ordering::Equal, |_| Ordering::Greater));
        Some(half_to_even(magnitude, rest))
    }

    /// How many of its digits come before the end of that many decimal places.
    fn digits_before(&self, places: u32) -> i64 {
        self.exponent.saturating_add(self.whole.len() as i64 + i64::from(places))
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.iter().chain(self.fraction).map(|digit| digit - b'0')
    }
}

/// One digit or more, and what follows them.
fn split_digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| text.split_at(count))
}

fn exponent(text: &[u8]) -> Option<i64> {
    let (digits, []) = split_digits(text)? else { return None };
    Some(digits.iter().fold(0_i64, |number, digit| number.saturating_mul(10).saturating_add(i64::from(digit - b'0'))))
}
