//! Cuts a goal into words, numbers, quotations and marks. No character is dropped but white space and brackets.

use std::ops::Range;

use crate::words;

/// One word or mark.
#[derive(Clone, Debug)]
pub struct Token {
    /// In lower case if it is a word, without its quotation marks if it is quoted.
    pub text: String,
    /// A name such as `get_order` has several.
    pub stems: Vec<String>,
    pub kind: Kind,
    /// The bytes of the goal that it came from.
    pub place: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Digits, perhaps with a sign and a fraction.
    Number,
    Quoted,
    /// A path, an address, a domain or a file's name.
    Locator,
    Mark,
}

const QUOTES: [(char, char); 5] = [('"', '"'), ('“', '”'), ('`', '`'), ('\'', '\''), ('‘', '’')];
const OPERATORS: [&str; 13] = ["<=", ">=", "==", "!=", "≤", "≥", "≠", "<", ">", "=", "+", "—", "–"];
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

/// The tokens of a goal.
pub fn tokens(goal: &str) -> Vec<Token> {
    let mut cutter = Cutter { tokens: Vec::new(), place: 0..0 };
    let mut at = 0;
    while let Some(first) = goal[at..].chars().next() {
        let rest = &goal[at..];
        let operator = |text: &str| OPERATORS.into_iter().find(|operator| text.starts_with(operator));
        let length = if first.is_whitespace() || "()\u{feff}".contains(first) {
            first.len_utf8()
        } else if let Some((inside, length)) = quotation(rest) {
            cutter.place = at..at + length;
            cutter.push(inside, Kind::Quoted);
            length
        } else if let Some(mark) = operator(rest).or_else(|| ",;:!?".contains(first).then(|| &rest[..1])) {
            cutter.place = at..at + mark.len();
            cutter.push(mark, Kind::Mark);
            mark.len()
        } else {
            let ends = |&(at, char): &(usize, char)| {
                char.is_whitespace() || "();".contains(char) || operator(&rest[at..]).is_some()
            };
            let chunk = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
            let bare = chunk.trim_end_matches([',', '.', ':', '!', '?']);
            let length = bare.len().max(first.len_utf8());
            cutter.place = at..at + length;
            if bare.is_empty() {
                cutter.push(&rest[..length], Kind::Mark)
            } else {
                cutter.chunk(bare)
            }
            length
        };
        at += length;
    }
    cutter.tokens
}

/// What stands between quotation marks at the start of `text`, and the length of the whole.
fn quotation(text: &str) -> Option<(&str, usize)> {
    let (rest, close) = QUOTES.iter().find_map(|(open, close)| Some((text.strip_prefix(*open)?, *close)))?;
    let (inside, after) = rest.split_once(close)?;
    Some((inside, text.len() - after.len()))
}

struct Cutter {
    tokens: Vec<Token>,
    place: Range<usize>,
}

impl Cutter {
    fn push(&mut self, text: &str, kind: Kind) {
        let stems = if matches!(kind, Kind::Number | Kind::Mark) { Vec::new() } else { words::stems(text) };
        let text = if kind == Kind::Word { text.to_lowercase() } else { text.to_owned() };
        self.tokens.push(Token { text, stems, kind, place: self.place.clone() });
    }

    fn chunk(&mut self, chunk: &str) {
        let chunk = chunk.strip_prefix("args.").unwrap_or(chunk);
        if self.number(chunk) {
            return;
        }
        if let Some((amount, unit)) = chunk.split_once('/')
            && !unit.is_empty()
            && unit.chars().all(char::is_alphabetic)
            && self.number(amount)
        {
            self.push("per", Kind::Word);
            return self.push(unit, Kind::Word);
        }
        let is_effect = chunk.starts_with('@') && !chunk.contains('.');
        if chunk.contains(['/', '.', '@']) && !is_effect {
            return self.push(chunk, Kind::Locator);
        }
        if chunk.starts_with('-') || chunk.ends_with('-') {
            return self.push(chunk, Kind::Mark);
        }
        for part in chunk.trim_start_matches('@').split('-') {
            if !self.number(part) {
                self.word(&part.replace('’', "'"));
            }
        }
    }

    fn word(&mut self, word: &str) {
        let lower = word.to_lowercase();
        let pair = match lower.as_str() {
            "cannot" | "can't" | "cant" => Some(("can", "not")),
            "won't" => Some(("will", "not")),
            "shan't" => Some(("shall", "not")),
            "it's" => Some(("it", "is")),
            "there's" => Some(("there", "is")),
            "that's" => Some(("that", "is")),
            other => other.strip_suffix("n't").map(|verb| (verb, "not")),
        };
        if let Some((first, second)) = pair {
            self.push(first, Kind::Word);
            return self.push(second, Kind::Word);
        }
        let word = word.strip_suffix("'s").or_else(|| word.strip_suffix('\'')).unwrap_or(word);
        // A sign such as `¬` or `!` may turn the word round, so such a word is none that the grammar knows.
        let is_plain = !word.is_empty() && word.chars().all(|char| char.is_alphanumeric() || char == '_');
        self.push(word, if is_plain { Kind::Word } else { Kind::Mark });
    }

    /// Takes `$1,000`, `1.5k`, `30%` or `24h` as a number and the words that go with it.
    fn number(&mut self, chunk: &str) -> bool {
        let unsigned = chunk.trim_start_matches(CURRENCIES);
        let body = unsigned.strip_prefix('-').unwrap_or(unsigned);
        let suffix = body.trim_start_matches(|char: char| char.is_ascii_digit() || ",._".contains(char));
        let Some(digits) = digits(&body[..body.len() - suffix.len()]) else { return false };
        let is_money = unsigned.len() < chunk.len() || suffix.starts_with(CURRENCIES);
        let suffix = match suffix.trim_start_matches(CURRENCIES) {
            "k" | "K" => "thousand",
            "M" => "million",
            "m" if is_money => "million",
            "%" => "percent",
            other if other.chars().all(char::is_alphabetic) => other,
            _ => return false,
        };
        self.push(&format!("{}{digits}", &unsigned[..unsigned.len() - body.len()]), Kind::Number);
        for word in [suffix, if is_money { "$" } else { "" }].into_iter().filter(|word| !word.is_empty()) {
            self.push(word, Kind::Word);
        }
        true
    }
}

/// A number without its separators. `1,00` and `1.000` mean different things in different countries, and are none.
fn digits(written: &str) -> Option<String> {
    let (whole, fraction) = written.split_once('.').map_or((written, None), |(whole, rest)| (whole, Some(rest)));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split([',', '_']);
    let is_whole = groups.next().is_some_and(is_digits) && groups.all(|group| group.len() == 3 && is_digits(group));
    let is_fraction = fraction.is_none_or(|fraction| is_digits(fraction) && (fraction.len() != 3 || whole == "0"));
    (is_whole && is_fraction).then(|| written.replace([',', '_'], ""))
}
