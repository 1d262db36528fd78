//! The origin `user`: the strings and numbers that stand by themselves in a message.

use crate::Decimal;

/// Whether `text` occurs in `message` with only opening marks between it and the white space or start before it, and
/// only closing marks between it and the white space or end after it. It takes linear time.
pub fn user_typed(message: &str, text: &str) -> bool {
    let Some((before, after)) = message.split_once(text).filter(|_| !text.is_empty()) else { return false };
    let opens = before.trim_end_matches(is_opening).chars().next_back().is_none_or(char::is_whitespace);
    let closes = after.trim_start_matches(is_closing).chars().next().is_none_or(char::is_whitespace);
    (opens && closes) || any_occurrence_stands(message, text)
}

/// Tries every occurrence, overlapping ones too, without looking at any part of the message twice.
fn any_occurrence_stands(message: &str, text: &str) -> bool {
    let mut may_start = vec![false; message.len()];
    let mut clear = true;
    for (start, c) in message.char_indices() {
        may_start[start] = clear;
        clear = c.is_whitespace() || (clear && is_opening(c));
    }
    let mut may_end = vec![false; message.len() + 1];
    clear = true;
    for (start, c) in message.char_indices().rev() {
        may_end[start + c.len_utf8()] = clear;
        clear = c.is_whitespace() || (clear && is_closing(c));
    }
    ends_of_occurrences(message.as_bytes(), text.as_bytes()).any(|end| may_end[end] && may_start[end - text.len()])
}

/// Knuth, Morris and Pratt's search, since the library's finds no overlapping occurrences. `text` is not empty.
pub(crate) fn ends_of_occurrences(message: &[u8], text: &[u8]) -> impl Iterator<Item = usize> {
    let extend = |borders: &[usize], mut matched: usize, byte: u8| {
        while matched > 0 && text.get(matched) != Some(&byte) {
            matched = borders[matched - 1];
        }
        matched + usize::from(text.get(matched) == Some(&byte))
    };
    let mut borders = vec![0; text.len()];
    for index in 1..text.len() {
        borders[index] = extend(&borders, borders[index - 1], text[index]);
    }
    let mut matched = 0;
    (1..).zip(message).filter_map(move |(end, &byte)| {
        matched = extend(&borders, matched, byte);
        (matched == text.len()).then_some(end)
    })
}

/// The values of the message's words, less their marks, a leading currency sign and commas between digits.
pub fn user_numbers(message: &str) -> impl Iterator<Item = Decimal> {
    message.split_whitespace().filter_map(|word| {
        let word = word.trim_start_matches(is_opening).trim_end_matches(is_closing);
        let word = word.strip_prefix(is_currency).unwrap_or(word);
        if !word.contains(',') {
            return Decimal::parse_padded(word).ok();
        }
        let between_digits = word.as_bytes().windows(3).filter(|w| matches!(w, [b'0'..=b'9', b',', b'0'..=b'9']));
        (between_digits.count() == word.matches(',').count())
            .then(|| Decimal::parse_padded(&word.replace(',', "")).ok())?
    })
}

/// The words under which to file a message. If the user typed a text in it, every word of that text is among them.
pub fn index_words(message: &str) -> impl Iterator<Item = &str> {
    let bare = message.split_whitespace().map(|word| word.trim_matches(|c| is_opening(c) || is_closing(c)));
    bare.filter(|word| !word.is_empty())
}

fn is_opening(c: char) -> bool {
    matches!(c, '(' | '[' | '{' | '<' | '"' | '\'' | '`' | '“' | '‘')
}

fn is_closing(c: char) -> bool {
    matches!(c, ')' | ']' | '}' | '>' | '"' | '\'' | '`' | '”' | '’' | '.' | ',' | ';' | ':' | '!' | '?')
}

/// Unicode's block of currency symbols, and the signs that are in use outside it.
fn is_currency(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20cf}' | '֏' | '؋' | '৳' | '฿' | '៛' | '﷼' | '＄' | '￠' | '￡' | '￥' | '￦')
}
