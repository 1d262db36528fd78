//! Splits a text into statements as PostgreSQL would, and spells each again without comments or the contents of strings.

use super::{MAX_CHAIN, MAX_DEPTH};
use crate::builtin::EvalError;
use crate::parsed::refuse_if;

/// PostgreSQL cuts a longer name short, so that it could name something else.
const MAX_NAME_BYTES: usize = 63;

/// What stands for every string.
const STRING: &str = "'0'";

/// Words after which `TABLE x` is a query.
const BEFORE_QUERY: &[&str] =
    &["(", ")", "union", "intersect", "except", "all", "distinct", "as", "explain", "analyze"];

#[derive(Default)]
pub struct Statement {
    pub text: String,
    /// Words in lower case, quoted names with their quotes, literals, and single marks.
    pub tokens: Vec<String>,
}

pub fn statements(text: &str) -> Result<Vec<Statement>, EvalError> {
    refuse_if(text.contains('\0'))?;
    let mut statements = Vec::new();
    let mut current = Statement::default();
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    while let Some(first) = rest.chars().next() {
        let length = if let Some(length) = blank(rest)? {
            current.text.push(' ');
            length
        } else if let Some(length) = string(rest)? {
            // A string that follows another continues it, with the escapes of the first.
            refuse_if(current.tokens.last().is_some_and(|last| last == STRING))?;
            current.text.push(' ');
            current.push(STRING);
            length
        } else if first == ';' {
            statements.push(std::mem::take(&mut current));
            1
        } else {
            let token = &rest[..token(rest, first)?];
            let starts_query = current.tokens.last().is_none_or(|last| BEFORE_QUERY.contains(&last.as_str()));
            if starts_query && token.eq_ignore_ascii_case("table") {
                // The parser does not see this short form everywhere.
                ["select", "*", "from"].into_iter().for_each(|word| {
                    current.push(word);
                    current.text.push(' ');
                });
            } else if !weakens_lock(&current, token, &rest[token.len()..]) {
                current.push(&if first == '"' { token.to_owned() } else { token.to_ascii_lowercase() });
            }
            token.len()
        };
        rest = &rest[length..];
    }
    statements.push(current);
    statements.retain(|statement| !statement.tokens.is_empty());
    statements.iter().try_for_each(|statement| check_size(&statement.tokens))?;
    Ok(statements)
}

impl Statement {
    fn push(&mut self, token: &str) {
        self.text.push_str(token);
        self.tokens.push(token.to_owned());
    }
}

/// The parser lacks `FOR NO KEY UPDATE` and `FOR KEY SHARE`, which lock rows as the forms without these words do.
fn weakens_lock(before: &Statement, token: &str, after: &str) -> bool {
    before.tokens.last().is_some_and(|last| last == "for")
        && ["no", "key"].iter().any(|word| token.eq_ignore_ascii_case(word))
        && after.trim_start().starts_with(|c: char| c.is_ascii_alphabetic())
}

/// The length of the white space or comment at the start.
fn blank(text: &str) -> Result<Option<usize>, EvalError> {
    if text.starts_with("--") {
        return Ok(Some(text.find(['\n', '\r']).unwrap_or(text.len())));
    }
    if !text.starts_with("/*") {
        return Ok(text.starts_with(|c: char| c.is_ascii_whitespace()).then_some(1));
    }
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.as_bytes().get(at..at + 2).ok_or(EvalError)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Ok(Some(at))
}

/// The length of the string at the start.
fn string(text: &str) -> Result<Option<usize>, EvalError> {
    let bytes = text.as_bytes();
    let (mut at, has_escapes) = match bytes {
        [b'\'', ..] => (1, false),
        [b'b' | b'B' | b'n' | b'N' | b'x' | b'X', b'\'', ..] => (2, false),
        [b'e' | b'E', b'\'', ..] => (2, true),
        [b'u' | b'U', b'&', b'\'' | b'"', ..] => return Err(EvalError),
        [b'$', next, ..] if !next.is_ascii_digit() => {
            let tag = 1 + run(&text[1..], |c| c != '$' && is_in_word(c));
            let delimiter = text.get(..=tag).filter(|delimiter| delimiter.ends_with('$')).ok_or(EvalError)?;
            return Ok(Some(2 * delimiter.len() + text[delimiter.len()..].find(delimiter).ok_or(EvalError)?));
        }
        _ => return Ok(None),
    };
    loop {
        at += match bytes.get(at..).unwrap_or_default() {
            [] => return Err(EvalError),
            // Whether this ends the string depends on `standard_conforming_strings`.
            [b'\\', b'\'', ..] if !has_escapes => return Err(EvalError),
            [b'\\', _, ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return Ok(Some(at + 1)),
            _ => 1,
        };
    }
}

/// The length of the name, number or mark at the start.
fn token(text: &str, first: char) -> Result<usize, EvalError> {
    let length = match first {
        '"' => {
            let length = 1 + run(&text[1..], |c| c != '"');
            // A doubled quote or a backslash is an escape to some readers only.
            refuse_if(length == 1 || length == text.len() || text[..length].contains('\\'))?;
            refuse_if(text[length + 1..].starts_with('"') || length - 1 > MAX_NAME_BYTES)?;
            return Ok(length + 1);
        }
        '0'..='9' | '$' => {
            let digits = |from: usize| from + run(&text[from..], |c| c.is_ascii_digit());
            let mut length = digits(1);
            if text[length..].starts_with('.') {
                length = digits(length + 1);
            }
            length = match &text.as_bytes()[length..] {
                [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(length + 2),
                _ => length,
            };
            // Versions disagree on whether `1into` and `0x1f` are one token or two.
            refuse_if(text[length..].starts_with(is_in_word))?;
            return Ok(length);
        }
        _ if is_in_word(first) => run(text, is_in_word),
        _ if "()[],.:+-*/<>=~!@#%^&|?".contains(first) => 1,
        _ => return Err(EvalError),
    };
    refuse_if(length > MAX_NAME_BYTES)?;
    Ok(length)
}

fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// One pair of brackets or one `CASE`, and how deep a tree its tokens could make.
#[derive(Default)]
struct Level {
    /// `case` and `end` can also be names, so they must not pair with brackets.
    is_case: bool,
    /// Set operators, whose chain runs on across commas.
    sets: usize,
    /// The tokens since the last comma, and the deepest brackets among them.
    chain: usize,
    inner: usize,
    deepest: usize,
}

impl Level {
    fn count(&mut self) -> Result<(), EvalError> {
        self.chain += 1;
        self.deepest = self.deepest.max(self.chain + self.inner);
        refuse_if(self.sets + self.deepest > MAX_CHAIN)
    }

    /// Becomes the level around it.
    fn close(&mut self, outer: &mut Vec<Self>) -> Result<(), EvalError> {
        let closed = std::mem::replace(self, outer.pop().unwrap_or_default());
        self.inner = self.inner.max(closed.sets + closed.deepest);
        self.count()
    }
}

/// The parser builds `a + b + …` in a loop, past its own limit on depth, and dropping that tree recurses.
fn check_size(tokens: &[String]) -> Result<(), EvalError> {
    let (mut outer, mut level) = (Vec::new(), Level::default());
    for token in tokens {
        match token.as_str() {
            "(" | "[" | "case" => {
                outer.push(std::mem::replace(&mut level, Level { is_case: token == "case", ..Level::default() }));
            }
            ")" | "]" => {
                while level.is_case {
                    level.close(&mut outer)?;
                }
                level.close(&mut outer)?;
            }
            "end" if level.is_case => level.close(&mut outer)?,
            "," => (level.chain, level.inner) = (0, 0),
            "union" | "intersect" | "except" | "minus" => (level.sets, level.chain) = (level.sets + 1, 0),
            _ => level.count()?,
        }
        refuse_if(outer.len() > MAX_DEPTH || level.sets + level.deepest > MAX_CHAIN)?;
    }
    while !outer.is_empty() {
        level.close(&mut outer)?;
    }
    Ok(())
}
