//! Numbers and truth values, as spreadsheets spell them.

use aura_contract::Decimal;

const NO_NUMBER: &str = "is no number below 10^20";
const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];
/// Marks between thousands that are never a decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What spreadsheets of several languages call the two values, and what people type.
const TRUE: &[&str] = &[
    "true",
    "t",
    "yes",
    "y",
    "correct",
    "right",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
    "prawda",
    "ja",
    "oui",
];
const FALSE: &[&str] =
    &["false", "f", "no", "n", "incorrect", "wrong", "falsch", "faux", "falso", "onwaar", "fałsz", "nein", "non"];

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// The mark that a column shows by those of its cells that can be read in one way only. If none can, a column without
/// the other mark has the `usual` one.
pub fn shown_mark<'a>(cells: impl Iterator<Item = &'a str>, usual: Option<DecimalMark>) -> Option<DecimalMark> {
    let other = if usual == Some(DecimalMark::Comma) { '.' } else { ',' };
    let (mut point, mut comma, mut has_other) = (false, false, false);
    for cell in cells {
        let readings = [DecimalMark::Point, DecimalMark::Comma].map(|mark| read(cell, mark).is_some());
        point |= readings == [true, false];
        comma |= readings == [false, true];
        has_other |= cell.contains(other);
    }
    match (point, comma) {
        (true, false) => Some(DecimalMark::Point),
        (false, true) => Some(DecimalMark::Comma),
        (false, false) if !has_other => usual,
        _ => None,
    }
}

/// A cell's number. The `mark` settles a cell that can be read in two ways.
pub fn number(cell: &str, mark: Option<DecimalMark>) -> Result<Decimal, &'static str> {
    match (read(cell, DecimalMark::Point), read(cell, DecimalMark::Comma), mark) {
        (Some(point), Some(comma), None) if point != comma => {
            Err("can be read in two ways: pass `--decimal point` or `--decimal comma`")
        }
        (_, Some(comma), Some(DecimalMark::Comma)) => Ok(comma),
        (point, comma, _) => point.or(comma).ok_or(NO_NUMBER),
    }
}

/// A share strictly between 0 and 1, such as `0.05` or `5%`.
pub fn proportion(text: &str) -> Option<Decimal> {
    number(text.trim(), None).ok().filter(|share| Decimal::ZERO < *share && *share < Decimal::ONE)
}

pub fn truth(cell: &str) -> Result<bool, &'static str> {
    let word = cell.to_lowercase();
    match number(cell, None) {
        Ok(Decimal::ONE) => Ok(true),
        Ok(Decimal::ZERO) => Ok(false),
        _ if TRUE.contains(&word.as_str()) => Ok(true),
        _ if FALSE.contains(&word.as_str()) => Ok(false),
        // With three noughts it could be a thousand, were that a truth value.
        _ if matches!(cell, "1.000" | "1,000") => Ok(true),
        _ => Err("is neither `true` nor `false`, nor 1 or 0"),
    }
}

fn read(cell: &str, mark: DecimalMark) -> Option<Decimal> {
    let bare = |text| str::trim_matches(text, |char: char| char.is_whitespace() || CURRENCIES.contains(&char));
    let (text, is_percentage) = cell.strip_suffix('%').map_or((cell, false), |text| (text, true));
    let text = bare(text);
    let in_brackets = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negated = in_brackets.or_else(|| text.strip_prefix(['-', '−']));
    let text = bare(negated.or_else(|| text.strip_prefix('+')).unwrap_or(text));
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));

    let groups: Vec<_> = whole.split(|char| char == grouping || SPACERS.contains(&char)).collect();
    let (first, rest) = groups.split_first()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_grouped = rest.is_empty() || leads && rest.iter().all(|group| group.len() == 3);
    if !is_grouped || whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - if is_percentage { 2 } else { 0 };
    let sign = if negated.is_some() { "-" } else { "" };
    Decimal::parse_padded(&format!("{sign}0{}.{fraction}0e{exponent}", groups.concat())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_in_any_clear_spelling() {
        for (cell, plain) in [
            ("0,875", "0.875"),
            (".5", "0.5"),
            ("87,5 %", "0.875"),
            ("8.75E-01", "0.875"),
            ("1.234,5 €", "1234.5"),
            ("-$1,234.50", "-1234.5"),
            ("(12.5)", "-12.5"),
            ("−1\u{202f}234,5", "-1234.5"),
            ("1,234,567", "1234567"),
            ("9007199254740993", "9007199254740993"),
        ] {
            assert_eq!(number(cell, None).unwrap().to_string(), plain);
        }
        for cell in ["NaN", "#N/A", "-", "%", ".", "1,2,3", "1e", "0.5.1", "1 2", "--1", "1e30", "<0.5"] {
            assert_eq!(number(cell, None), Err(NO_NUMBER), "{cell}");
        }
    }

    #[test]
    fn the_column_settles_a_thousand() {
        let first = |cells: &[&str], usual| number(cells[0], shown_mark(cells.iter().copied(), usual)).ok();
        let (small, large) = (Decimal::parse("1.234").ok(), Decimal::parse("1234").ok());
        assert_eq!(first(&["1,234", "0,5"], None), small);
        assert_eq!(first(&["1,234", "0.5"], None), large);
        assert_eq!(first(&["1.234", "7"], Some(DecimalMark::Point)), small);
        assert_eq!(first(&["1,234", "7"], Some(DecimalMark::Comma)), small);
        assert_eq!(first(&["1.234", "7"], Some(DecimalMark::Comma)), None);
        assert_eq!(first(&["1,234", "7"], Some(DecimalMark::Point)), None);
        assert_eq!(first(&["1,234", "0,5", "0.5"], None), None);
    }
}
