//! Cuts text into the parts that policies, JSON and English have in common.

use std::ops::Range;

/// What a part is. One can mostly stand in for another of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    Operator,
    /// From a bracket to its match.
    Group,
    /// What stands between two commas or brackets.
    Item,
    Line,
}

/// The parts of a text, which may lie inside each other.
pub fn of(text: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut pieces, mut open, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let run = |belongs: fn(char) -> bool| rest.find(|char| !belongs(char)).unwrap_or(rest.len());
        let is_operator = |char| "+-*/%<>=!?|&;".contains(char);
        let (kind, length) = match first {
            '"' => string_end(rest).map_or((None, 1), |end| (Some(Kind::String), end)),
            '0'..='9' => (Some(Kind::Number), run(|char| char.is_ascii_alphanumeric() || char == '.')),
            _ if first.is_alphabetic() => (Some(Kind::Word), run(|char| char.is_alphanumeric() || char == '_')),
            _ if is_operator(first) => (Some(Kind::Operator), run(is_operator)),
            _ => (None, first.len_utf8()),
        };
        pieces.extend(kind.map(|kind| (kind, at..at + length)));
        if matches!(first, '(' | '[' | '{') {
            open.push((at, at + 1));
        } else if matches!(first, ',' | ')' | ']' | '}')
            && let Some((group, item)) = open.pop()
        {
            pieces.push((Kind::Item, item..at));
            if first == ',' { open.push((group, at + 1)) } else { pieces.push((Kind::Group, group..at + 1)) }
        }
        at += length;
    }
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        pieces.push((Kind::Line, start..start + line.len()));
        start += line.len();
    }
    pieces
}

/// The length of the quoted string with which a text starts, if it ends on its line.
pub fn string_end(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    let closes = |&(_, byte): &(usize, u8)| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    text.bytes().enumerate().skip(1).take_while(|(_, byte)| *byte != b'\n').find(closes).map(|(at, _)| at + 1)
}
