//! Reads a word: its quotes and escapes.

use super::lexer::Lexer;
use super::refuse_if;
use super::syntax::{Piece, Word};
use crate::builtin::EvalError;

/// What surrounds the text being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    /// A here-document, or `${…}` inside quotes, where shells differ on what a quote means.
    Document,
}

fn ends_word(letter: char) -> bool {
    " \t\n;&|()<>".contains(letter)
}

impl Lexer<'_> {
    pub fn sees_process_substitution(&mut self) -> bool {
        self.sees("<(") || self.sees(">(")
    }

    pub fn word(&mut self) -> Result<Word, EvalError> {
        let mut word = Word::default();
        while let Some(letter) = self.peek() {
            if !ends_word(letter) {
                self.piece(&mut word)?;
            } else if self.sees_process_substitution() {
                word.0.push(self.process_substitution()?);
            } else {
                break;
            }
        }
        // Under `extglob` this is a pattern, and without it `!(…)` is a subshell.
        let may_be_pattern = matches!(word.0.last(), Some(Piece::Bare('!' | '@' | '*' | '?' | '+')));
        refuse_if(word.0.is_empty() || may_be_pattern && self.peek() == Some('('))?;
        Ok(word)
    }

    /// The operand of `=~`, in which bars and whatever is in parentheses are part of the word.
    pub fn regular_expression(&mut self) -> Result<Word, EvalError> {
        let mut word = Word::default();
        let mut open = 0_usize;
        loop {
            refuse_if(self.sees_process_substitution())?;
            match self.peek().ok_or(EvalError)? {
                '(' => open += 1,
                ')' if open > 0 => open -= 1,
                letter if open == 0 && letter != '|' && ends_word(letter) => return Ok(word),
                _ => {}
            }
            self.piece(&mut word)?;
        }
    }

    /// Reads one letter, quotation or expansion outside quotes.
    pub fn piece(&mut self, word: &mut Word) -> Result<(), EvalError> {
        if self.eat("$'") {
            self.needs_bash()?;
            word.0.push(Piece::Quoted(self.ansi_c_quotation()?));
        } else if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or(EvalError)?;
            self.rest = rest;
            word.0.push(Piece::Quoted(text.to_owned()));
        } else if self.eat("\"") {
            self.double_quotation(word, Quoting::Double)?;
        } else if self.eat("\\") {
            word.push_quoted(self.take_raw()?);
        } else {
            // `$"…"` is replaced by a translation, which is then expanded.
            refuse_if(self.sees("$\""))?;
            let piece = match self.expansion(Quoting::None)? {
                Some(piece) => piece,
                None => Piece::Bare(self.take()?),
            };
            word.0.push(piece);
        }
        Ok(())
    }

    /// Reads through the closing quote.
    pub fn double_quotation(&mut self, word: &mut Word, quoting: Quoting) -> Result<(), EvalError> {
        word.0.push(Piece::Quoted(String::new()));
        while !self.eat("\"") {
            self.quoted_piece(word, "$`\\\"", quoting)?;
        }
        Ok(())
    }

    /// Reads one letter or expansion where a backslash escapes only these letters.
    pub fn quoted_piece(&mut self, word: &mut Word, escapable: &str, quoting: Quoting) -> Result<(), EvalError> {
        if self.eat("\\") {
            let letter = self.take_raw()?;
            if !escapable.contains(letter) {
                word.push_quoted('\\');
            }
            word.push_quoted(letter);
        } else if let Some(piece) = self.expansion(quoting)? {
            word.0.push(piece);
        } else {
            word.push_quoted(self.take()?);
        }
        Ok(())
    }

    fn ansi_c_quotation(&mut self) -> Result<String, EvalError> {
        let mut bytes = Vec::new();
        loop {
            match self.take_raw()? {
                '\'' => return String::from_utf8(bytes).map_err(|_| EvalError),
                '\\' => self.ansi_c_escape(&mut bytes)?,
                letter => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
    }

    fn ansi_c_escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), EvalError> {
        let start = self.rest;
        let code = match self.take_raw()? {
            'a' => 7,
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'e' | 'E' => 27,
            letter @ ('\\' | '\'' | '"' | '?') => letter.into(),
            'x' => self.digits(16, 2)?,
            // What a wider character becomes depends on the locale.
            'u' => Some(self.digits(16, 4)?).filter(|code| *code < 128).ok_or(EvalError)?,
            'U' => Some(self.digits(16, 8)?).filter(|code| *code < 128).ok_or(EvalError)?,
            '0'..='7' => {
                self.rest = start;
                self.digits(8, 3)?
            }
            'c' | '\n' => return Err(EvalError),
            _ => {
                self.rest = start;
                '\\'.into()
            }
        };
        refuse_if(matches!(code, 0 | 1 | 0x7f))?;
        bytes.push(u8::try_from(code).map_err(|_| EvalError)?);
        Ok(())
    }

    fn digits(&mut self, radix: u32, most: usize) -> Result<u32, EvalError> {
        let count = self.rest.chars().take(most).take_while(|letter| letter.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at_checked(count).ok_or(EvalError)?;
        self.rest = rest;
        u32::from_str_radix(digits, radix).map_err(|_| EvalError)
    }
}
