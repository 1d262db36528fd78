//! A position in JSON text, and the steps of its grammar.
//!
//! Reading arguments is much of a decision's time, so these steps are made to be inlined into the decoder. Escapes, and
//! the words for what is malformed, are left to jiter.

use std::borrow::Cow;

use jiter::{Jiter, Peek};

use super::decode::Fit;
use super::misfit::MisfitError;
use crate::decimal::Spelling;
use crate::json::{self, JsonError};

/// A method that reads a value of one kind must follow a [`Self::peek`] that showed its first byte.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    text: &'a str,
    pub offset: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    /// The first byte of the next value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn peek(&mut self) -> Fit<Peek> {
        self.next_byte().map(Peek::new).ok_or_else(|| self.malformed())
    }

    #[inline]
    pub fn finish(&mut self) -> Fit<()> {
        if self.next_byte().is_none() { Ok(()) } else { Err(self.malformed()) }
    }

    /// Passes `null`, `true` or `false`.
    #[inline]
    pub fn word(&mut self, word: &str) -> Fit<()> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.malformed());
        }
        self.offset += word.len();
        Ok(())
    }

    #[inline(always)]
    pub fn number(&mut self) -> Fit<Spelling<'a>> {
        let leading = Spelling::leading(self.rest()).filter(|(spelling, _)| !spelling.is_padded());
        let (spelling, rest) = leading.ok_or_else(|| self.malformed())?;
        self.offset = self.text.len() - rest.len();
        Ok(spelling)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Fit<Cow<'a, str>> {
        let (bytes, start) = (self.text.as_bytes(), self.offset + 1);
        let end = start + plain_bytes(&bytes[start..]);
        if bytes.get(end) != Some(&b'"') {
            return self.escaped_string().map(Cow::Owned);
        }
        self.offset = end + 1;
        Ok(Cow::Borrowed(&self.text[start..end]))
    }

    /// Enters an array, and peeks at its first element.
    pub fn first_element(&mut self) -> Fit<Option<Peek>> {
        self.offset += 1;
        if self.take(b']') { Ok(None) } else { self.peek().map(Some) }
    }

    pub fn next_element(&mut self) -> Fit<Option<Peek>> {
        if self.take(b']') {
            Ok(None)
        } else if self.take(b',') && self.next_byte() != Some(b']') {
            self.peek().map(Some)
        } else {
            Err(self.malformed())
        }
    }

    /// Passes an object's next key and its colon, or the object's end. The first key is reached from the opening brace.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn key(&mut self, is_first: bool) -> Fit<Option<Cow<'a, str>>> {
        self.offset += usize::from(is_first);
        if self.take(b'}') {
            return Ok(None);
        }
        if !(is_first || self.take(b',')) || self.next_byte() != Some(b'"') {
            return Err(self.malformed());
        }
        let key = self.string()?;
        if self.take(b':') { Ok(Some(key)) } else { Err(self.malformed()) }
    }

    /// Checks and passes a value inside `depth` arrays and objects.
    pub fn skip(&mut self, peek: Peek, depth: usize) -> Fit<()> {
        let mut jiter = Jiter::new(self.rest());
        json::skip(&mut jiter, peek, depth)
            .map_err(|error| JsonError { offset: self.offset + error.offset, ..error })?;
        self.offset += jiter.current_index();
        Ok(())
    }

    #[inline(never)]
    fn escaped_string(&mut self) -> Fit<String> {
        let mut jiter = Jiter::new(self.rest());
        let text = jiter.known_str().map_err(|_| self.malformed())?.to_owned();
        self.offset += jiter.current_index();
        Ok(text)
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Passes any white space, and shows what follows it.
    #[inline(always)]
    fn next_byte(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.offset)? {
                byte if byte > b' ' => return Some(byte),
                b' ' | b'\t' | b'\n' | b'\r' => self.offset += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Passes the next byte if it is that one.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.next_byte() == Some(byte);
        if is_next {
            self.offset += 1;
        }
        is_next
    }

    #[cold]
    pub fn malformed(self) -> MisfitError {
        let unexplained = || JsonError { message: "malformed JSON".to_owned(), offset: self.offset };
        json::check(self.text).err().unwrap_or_else(unexplained).into()
    }
}

/// How many bytes come before the first quote, backslash or control character. It tests eight at a time.
#[inline(always)]
fn plain_bytes(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // A borrow can set a false flag only above a true one, so the lowest is always right.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut rest = bytes;
    while let Some((word, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        let flags = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if flags != 0 {
            return bytes.len() - rest.len() + flags.trailing_zeros() as usize / 8;
        }
        rest = after;
    }
    bytes.len() - rest.len() + rest.iter().take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')).count()
}

#[cfg(test)]
mod tests {
    use crate::{Shape, Value, json};

    const SOUND: &str = r#" {"a":[1,-0.5e+3,true,false,null,[],{}],"bé":{"c":"x\n\u00e9\ud83d\ude00"} , "long key, é":"0123456789 é 0123"}"#;
    const PIECES: [&str; 28] = [
        "", "{", "}", "[", "]", ",", ":", "\"", "\\", " ", "\t", "\r", "\n", "\0", "\x0c", "\x1f", "\x7f", "0", "1",
        "-", "+", ".", "e", "é", "\u{a0}", "null", "NaN", "\"a\":",
    ];

    fn is_same(value: &Value, other: &serde_json::Value) -> bool {
        use serde_json::Value::{Array, Number, Object};
        match (value, other) {
            (Value::List(items), Array(others)) => {
                items.len() == others.len() && items.iter().zip(others).all(|(item, other)| is_same(item, other))
            }
            (Value::Map(entries), Object(others)) => {
                entries.len() == others.len() && entries.iter().all(|(key, item)| is_same(item, &others[key.as_str()]))
            }
            (Value::Number(number), Number(other)) => {
                let other = other.as_f64().unwrap();
                (number.to_string().parse::<f64>().unwrap() - other).abs() <= other.abs().max(1.0) * 1e-12
            }
            (Value::Unreadable, Number(other)) => other.as_f64().unwrap().abs() >= 1e20,
            _ => value.to_json().eq(&other.to_string()),
        }
    }

    #[test]
    fn it_reads_what_two_other_parsers_read() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sound = 0;
        for _ in 0..20_000 {
            let mut text = SOUND.to_owned();
            for _ in 0..rng.usize(1..=2) {
                let start = text.floor_char_boundary(rng.usize(..=text.len()));
                let end = text.ceil_char_boundary(start + rng.choice([0, 0, 1, 1, 2, 200]).unwrap());
                text.replace_range(start..end, rng.choice(PIECES).unwrap());
            }
            let decoded = Shape::Json.decode(&text);
            assert_eq!(decoded.is_ok(), json::check(&text).is_ok(), "{text:?}");
            // serde_json refuses a number that no float holds.
            if let (Ok(value), Ok(other)) = (decoded, serde_json::from_str(&text)) {
                assert!(is_same(&value, &other), "{text:?}");
                sound += 1;
            }
        }
        assert!(sound > 2000, "{sound}");
    }
}
