//! Exact decimals: 18 places, and a magnitude below 10^20.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;

use ethnum::{I256, U256};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

mod spelling;
#[cfg(test)]
mod tests;

pub(crate) use spelling::Spelling;

/// The digits after the point.
const PLACES: u32 = 18;
/// The most digits in a count of units.
const DIGITS: u32 = 38;

/// A number, held as a count of 10^-18.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal(i128);

/// Why a text is no [`Decimal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecimalError {
    /// It does not spell a number.
    #[error("not a number")]
    Malformed,
    /// Its magnitude is 10^20 or more.
    #[error("a number's magnitude must be below 10^20")]
    OutOfRange,
}

impl Decimal {
    /// The units in one.
    pub const SCALE: i128 = 10_i128.pow(PLACES);
    /// The smallest count of units that is out of range.
    pub const LIMIT: i128 = 10_i128.pow(DIGITS);
    /// 0.
    pub const ZERO: Self = Self(0);
    /// 1.
    pub const ONE: Self = Self(Self::SCALE);

    /// The number that has this many units of 10^-18, if it is in range.
    #[inline]
    pub fn from_units(units: i128) -> Option<Self> {
        (-Self::LIMIT < units && units < Self::LIMIT).then_some(Self(units))
    }

    /// The count of 10^-18.
    #[inline]
    pub fn units(self) -> i128 {
        self.0
    }

    /// Reads a number in JSON's syntax, rounding half to even.
    pub fn parse(text: &str) -> Result<Self, DecimalError> {
        Spelling::of(text).filter(|spelling| !spelling.is_padded()).ok_or(DecimalError::Malformed)?.value()
    }

    /// As [`Self::parse`], but it allows leading zeros, as in the month `03`.
    pub fn parse_padded(text: &str) -> Result<Self, DecimalError> {
        Spelling::of(text).ok_or(DecimalError::Malformed)?.value()
    }

    /// Whether it has no fraction.
    pub fn is_integer(self) -> bool {
        self.0 % Self::SCALE == 0
    }

    /// The number as an `i64`, if it has no fraction and fits.
    pub fn to_i64(self) -> Option<i64> {
        self.is_integer().then(|| i64::try_from(self.0 / Self::SCALE).ok())?
    }

    /// Its magnitude.
    #[must_use]
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// The sum, if it is in range.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::from_units(self.0.checked_add(other.0)?)
    }

    /// The difference, if it is in range.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    /// The product, rounded half to even, if it is in range.
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Self::ratio(self.0, other.0, Self::SCALE)
    }

    /// The quotient, rounded half to even, if there is one in range.
    pub fn checked_div(self, other: Self) -> Option<Self> {
        Self::ratio(self.0, Self::SCALE, other.0)
    }

    /// The remainder, which is never negative, unless `other` is zero.
    pub fn checked_rem(self, other: Self) -> Option<Self> {
        self.0.checked_rem_euclid(other.0).map(Self)
    }

    /// The number rounded half away from zero, if that is in range. Negative `places` round to tens and beyond.
    pub fn round(self, places: i64) -> Option<Self> {
        let Ok(dropped) = u64::try_from(i128::from(PLACES) - i128::from(places)) else { return Some(self) };
        if dropped > u64::from(DIGITS) {
            return Some(Self::ZERO);
        }
        let step = 10_u128.pow(dropped as u32);
        Self::signed(self.0 < 0, (self.0.unsigned_abs() + step / 2) / step * step)
    }

    /// `a * b / divisor` units, rounded half to even.
    fn ratio(a: i128, b: i128, divisor: i128) -> Option<Self> {
        let negative = (a < 0) ^ (b < 0) ^ (divisor < 0);
        let product = U256::new(a.unsigned_abs()) * U256::new(b.unsigned_abs());
        let divisor = divisor.unsigned_abs();
        let (quotient, remainder) = product.checked_div_rem(U256::new(divisor))?;
        let rest = (remainder.as_u128() * 2).cmp(&divisor);
        Self::signed(negative, half_to_even(u128::try_from(quotient).ok()?, rest))
    }

    #[inline]
    fn signed(negative: bool, magnitude: u128) -> Option<Self> {
        let units = i128::try_from(magnitude).ok()?;
        Self::from_units(if negative { -units } else { units })
    }
}

/// Rounds a magnitude, given how the part that was cut off compares with one half.
fn half_to_even(magnitude: u128, rest: Ordering) -> u128 {
    let up = rest.is_gt() || (rest.is_eq() && magnitude % 2 == 1);
    magnitude.saturating_add(u128::from(up))
}

/// Whether `text` spells a number that has no fraction before any rounding, in range or not.
pub fn is_integer_text(text: &str) -> bool {
    Spelling::of(text).is_some_and(|spelling| spelling.is_integer())
}

impl From<i64> for Decimal {
    #[inline]
    fn from(integer: i64) -> Self {
        Self(i128::from(integer) * Self::SCALE)
    }
}

impl Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let (whole, mut fraction) = (self.0.abs() / Self::SCALE, (self.0.abs() % Self::SCALE) as u64);
        if fraction == 0 {
            return write!(f, "{sign}{whole}");
        }
        let mut width = PLACES as usize;
        while fraction % 10 == 0 {
            fraction /= 10;
            width -= 1;
        }
        write!(f, "{sign}{whole}.{fraction:0width$}")
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text formats get a string, since their readers may round a number.
impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i128(self.0) }
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::parse(&crate::Text::deserialize(deserializer)?)
        } else {
            Self::from_units(i128::deserialize(deserializer)?).ok_or(DecimalError::OutOfRange)
        }
        .map_err(D::Error::custom)
    }
}

/// An exact running total. It may leave the range of [`Decimal`] and come back, so the order of terms never matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total(i128, i128);

impl Total {
    /// Adds a term.
    pub fn add(&mut self, term: Decimal) {
        (self.0, self.1) = I256::from_words(self.0, self.1).wrapping_add(I256::new(term.0)).into_words();
    }

    /// Takes a term away.
    pub fn subtract(&mut self, term: Decimal) {
        self.add(-term);
    }

    /// The total, if it is in range.
    pub fn get(&self) -> Option<Decimal> {
        Decimal::from_units(i128::try_from(I256::from_words(self.0, self.1)).ok()?)
    }
}
