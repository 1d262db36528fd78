//! Instants, as seconds since 1970 in UTC, and their ISO 8601 text.

use std::time::{SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use jiff::fmt::temporal::Pieces;

use crate::Decimal;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const UNITS_PER_NANOSECOND: i128 = Decimal::SCALE / 1_000_000_000;
/// The digits of a second's fraction that jiff reads.
const NANOSECOND_DIGITS: usize = 9;

/// Reads an ISO 8601 date or date-time, with `T` or a space. It is in UTC unless it has an offset.
pub fn parse(text: &str) -> Option<Decimal> {
    // A zone's name, as in `[Europe/Paris]`, is not ISO 8601, and ignoring it would misread the time.
    if text.contains('[') {
        return None;
    }
    if let Some((before, after)) = text.split_once(['.', ',']) {
        let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = after.strip_suffix(rest)?;
        let is_in_offset = before.split_once(['T', 't', ' ']).is_some_and(|(_, time)| time.contains(['+', '-']));
        if digits.len() > NANOSECOND_DIGITS && !is_in_offset {
            let fraction = Decimal::parse(&format!("0.{digits}")).ok()?;
            return parse_to_nanoseconds(&format!("{before}.0{rest}"))?.checked_add(fraction);
        }
    }
    parse_to_nanoseconds(text)
}

fn parse_to_nanoseconds(text: &str) -> Option<Decimal> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    let since_epoch = local.duration_since(EPOCH) - SignedDuration::from_secs(offset.into());
    Decimal::from_units(since_epoch.as_nanos() * UNITS_PER_NANOSECOND)
}

/// The instant in RFC 3339, with every digit of its fraction; past the year 9999, its count of seconds.
pub fn format(seconds: Decimal) -> String {
    let whole = i64::try_from(seconds.units().div_euclid(Decimal::SCALE)).ok();
    let Some(civil) = whole.and_then(|whole| EPOCH.checked_add(SignedDuration::from_secs(whole)).ok()) else {
        return seconds.to_string();
    };
    let fraction = seconds.checked_rem(Decimal::ONE).unwrap_or_default().to_string();
    format!("{civil}{}Z", fraction.trim_start_matches('0'))
}

/// The present, by the system's clock.
#[inline]
pub fn now() -> Decimal {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let units =
        i128::from(elapsed.as_secs()) * Decimal::SCALE + i128::from(elapsed.subsec_nanos()) * UNITS_PER_NANOSECOND;
    Decimal::from_units(units).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_dates_and_date_times() {
        for (text, seconds, canonical) in [
            ("1970-01-02", "86400", "1970-01-02T00:00:00Z"),
            ("2024-02-29 12:30", "1709209800", "2024-02-29T12:30:00Z"),
            ("2024-02-29t12:30:00z", "1709209800", "2024-02-29T12:30:00Z"),
            ("20240229T123000Z", "1709209800", "2024-02-29T12:30:00Z"),
            ("2024-02-29T14:00:00+01:30", "1709209800", "2024-02-29T12:30:00Z"),
            ("2024-02-29T07:30:00,25-0500", "1709209800.25", "2024-02-29T12:30:00.25Z"),
            ("1969-12-31T23:59:59.75Z", "-0.25", "1969-12-31T23:59:59.75Z"),
            ("1970-01-01T01:00:00.000000000000000001+01:00", "1e-18", "1970-01-01T00:00:00.000000000000000001Z"),
            ("9999-12-31T23:59:59Z", "253402300799", "9999-12-31T23:59:59Z"),
        ] {
            let seconds = Decimal::parse(seconds).unwrap();
            assert_eq!(parse(text), Some(seconds), "{text}");
            assert_eq!(format(seconds), canonical);
        }
    }

    #[test]
    fn refuses_what_is_ambiguous_or_impossible() {
        for text in [
            "",
            "01/02/2024",
            "2024-1-2",
            "2023-02-29",
            "2024-01",
            "12:30",
            "1709209800",
            "2024-01-02T25:00",
            "2024-01-02T10:00 EST",
            "2024-01-02T10:00[Europe/Paris]",
            "2024-01-02.0000000001",
            "2024-01-02T10:00:00-01:00:00.0000000001",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_time_past_the_calendar_is_its_seconds() {
        assert_eq!(format(Decimal::parse("1e19").unwrap()), "10000000000000000000");
    }
}
