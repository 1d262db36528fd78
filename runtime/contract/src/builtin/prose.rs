//! Finding a quote or a number in a source. Part of a word or of a number is never a find.

use crate::Decimal;
use crate::origin::ends_of_occurrences;

/// Whether `text` has the words of `quote` in a row. White space, and the shape of quotation marks, may differ.
pub fn contains_words(text: &str, quote: &str) -> bool {
    let (text, quote) = (normalised(text), normalised(quote));
    let is_boundary = |at: usize| !is_joined(text[..at].chars().rev(), text[at..].chars());
    !quote.is_empty()
        && ends_of_occurrences(text.as_bytes(), quote.as_bytes())
            .any(|end| is_boundary(end - quote.len()) && is_boundary(end))
}

fn normalised(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace(['‘', '’'], "'").replace(['“', '”'], "\"")
}

/// Whether a cut between these would fall inside a word, such as `can't` or `non-toxic`, or a number, such as `-1.5`.
fn is_joined(mut before: impl Iterator<Item = char>, mut after: impl Iterator<Item = char>) -> bool {
    // Thai, Chinese, Japanese and their like are written without spaces, so their words have no boundary to test.
    let is_spaceless =
        |char| matches!(char, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}');
    let is_letter =
        |char: char| char.is_alphanumeric() && !is_spaceless(char) || ('\u{300}'..='\u{36f}').contains(&char);
    let links = |left: Option<char>, mark, right: Option<char>| match mark {
        '\'' | '-' => left.is_some_and(is_letter) && right.is_some_and(is_letter),
        '.' | ',' => left.is_some_and(char::is_numeric) && right.is_some_and(char::is_numeric),
        _ => false,
    };
    let (Some(left), Some(right)) = (before.next(), after.next()) else { return false };
    is_letter(left) && is_letter(right)
        || matches!(left, '-' | '−') && right.is_numeric()
        || links(before.next(), left, Some(right))
        || links(Some(left), right, after.next())
}

/// The numbers that stand as words of their own, with a decimal point and perhaps commas between thousands.
pub fn numbers(text: &str) -> Vec<Decimal> {
    let text = text.replace(['$', '€', '£', '¥', '₹'], "").replace('−', "-");
    let words = text.split(|char: char| !char.is_alphanumeric() && !matches!(char, '.' | ',' | '-' | '\'' | '’'));
    words
        .filter_map(|word| number(word.trim_start_matches(['\'', ',']).trim_end_matches(['.', ',', '\'', '’'])))
        .collect()
}

fn number(word: &str) -> Option<Decimal> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    let mut groups = whole.trim_start_matches('-').split(',');
    let leads = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
    let is_grouped = !whole.contains(',') || leads && groups.all(|group| group.len() == 3);
    let is_plain = is_grouped && !fraction.contains(',') && !word.contains(char::is_alphabetic);
    is_plain.then(|| Decimal::parse_padded(&word.replace(',', "")).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_whole_words() {
        for (text, quote, is_found) in [
            ("<p>It’s “safe\r\n\tnow.”</p>", "It's \"safe  now", true),
            ("unsafe, safer, safe", "safe", true),
            ("海面では水は百度で沸騰する。", "水は百度で", true),
            ("unsafe now", "safe now", false),
            ("it is non-toxic", "toxic", false),
            ("we can't", "we can", false),
            ("it grew by 1.5%", "5%", false),
            ("it costs 1,500", "it costs 1", false),
            ("at -5 degrees", "5 degrees", false),
            ("a b", " ", false),
        ] {
            assert_eq!(contains_words(text, quote), is_found, "{quote} in {text}");
        }
    }

    #[test]
    fn a_number_is_read_whole_or_not_at_all() {
        let found = numbers("Total: $1,250.50. (-£3, 7%) A12 12,50 1.2.3 2026-01-02 1e3 1'250 0,125");
        assert_eq!(found.iter().map(Decimal::to_string).collect::<Vec<_>>(), ["1250.5", "-3", "7"]);
    }
}
