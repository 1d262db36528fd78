//! Reads a number's text in linear time, however many digits or however large an exponent it has.

use std::cmp::Ordering;

use super::{DIGITS, Decimal, DecimalError, PLACES, half_to_even};

/// The units that a number's last digit stands for, by its count of decimal places.
const LAST_DIGIT: [u64; PLACES as usize + 1] = {
    let (mut units, mut places) = ([1; _], 0);
    while places < PLACES {
        units[places as usize] = 10_u64.pow(PLACES - places);
        places += 1;
    }
    units
};

/// The parts of `-12.5e3`.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    /// Saturated, far beyond the length of any text.
    exponent: i64,
}

impl<'a> Spelling<'a> {
    pub(crate) fn of(text: &'a str) -> Option<Self> {
        Self::leading(text.as_bytes()).and_then(|(spelling, rest)| rest.is_empty().then_some(spelling))
    }

    /// The number that the text starts with, and what follows it.
    #[inline(always)]
    pub(crate) fn leading(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let unsigned = text.strip_prefix(b"-");
        let (whole, rest) = split_digits(unsigned.unwrap_or(text))?;
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => split_digits(rest)?,
            _ => (&[][..], rest),
        };
        let (exponent, rest) = match rest {
            [b'e' | b'E', rest @ ..] => exponent(rest)?,
            _ => (0, rest),
        };
        Some((Self { negative: unsigned.is_some(), whole, fraction, exponent }, rest))
    }

    /// Whether it has a leading zero, which JSON forbids.
    #[inline]
    pub(crate) fn is_padded(&self) -> bool {
        matches!(self.whole, [b'0', _, ..])
    }

    #[inline]
    pub(crate) fn is_integer(&self) -> bool {
        if self.fraction.is_empty() && self.exponent >= 0 {
            return true;
        }
        let before_point = usize::try_from(self.digits_before(0).max(0)).unwrap_or(usize::MAX);
        self.digits().skip(before_point).all(|digit| digit == 0)
    }

    #[inline(always)]
    pub(crate) fn value(&self) -> Result<Decimal, DecimalError> {
        let magnitude = self.short_magnitude().or_else(|| self.magnitude());
        magnitude.and_then(|magnitude| Decimal::signed(self.negative, magnitude)).ok_or(DecimalError::OutOfRange)
    }

    /// The common case, in which the digits fit a machine word and nothing is rounded.
    #[inline(always)]
    fn short_magnitude(&self) -> Option<u128> {
        if self.exponent != 0 || self.whole.len() + self.fraction.len() > 19 {
            return None;
        }
        let append = |number: u64, digit: &u8| number * 10 + u64::from(digit - b'0');
        let digits = self.fraction.iter().fold(self.whole.iter().fold(0, append), append);
        Some(u128::from(digits) * u128::from(LAST_DIGIT[self.fraction.len()]))
    }

    #[cold]
    fn magnitude(self) -> Option<u128> {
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
#[inline(always)]
fn split_digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| text.split_at(count))
}

fn exponent(text: &[u8]) -> Option<(i64, &[u8])> {
    let (sign, unsigned) = match text {
        [b'-', unsigned @ ..] => (-1, unsigned),
        [b'+', unsigned @ ..] | unsigned => (1, unsigned),
    };
    let (digits, rest) = split_digits(unsigned)?;
    let append = |number: i64, digit: &u8| number.saturating_mul(10).saturating_add(i64::from(digit - b'0'));
    Some((sign * digits.iter().fold(0, append), rest))
}
