//! Reads the text of a here-document.

use super::lexer::Lexer;
use super::refuse_if;
use super::syntax::{Piece, Word};
use super::word::Quoting;
use crate::builtin::EvalError;

/// A here-document whose text starts on the next line.
pub struct Pending {
    pub unit: usize,
    pub is_verbatim: bool,
    delimiter: String,
    strips_tabs: bool,
}

impl Pending {
    pub fn new(unit: usize, word: &Word, strips_tabs: bool) -> Result<Self, EvalError> {
        let delimiter = word.literal().ok_or(EvalError)?;
        refuse_if(delimiter.is_empty() || delimiter.contains(|letter: char| letter.is_control() || letter == '\\'))?;
        Ok(Self { unit, is_verbatim: word.bare().is_none(), delimiter, strips_tabs })
    }
}

impl Lexer<'_> {
    pub fn document(&mut self, pending: &Pending, in_substitution: bool) -> Result<Word, EvalError> {
        let text = self.document_text(pending, in_substitution)?;
        if pending.is_verbatim {
            return Ok(Word(vec![Piece::Quoted(text)]));
        }
        let mut lexer = Lexer { rest: &text, dialect: self.dialect, depth: self.depth };
        let mut word = Word::default();
        while lexer.peek().is_some() {
            lexer.quoted_piece(&mut word, "$`\\", Quoting::Document)?;
        }
        Ok(word)
    }

    fn document_text(&mut self, pending: &Pending, in_substitution: bool) -> Result<String, EvalError> {
        let mut text = String::new();
        loop {
            refuse_if(self.rest.is_empty())?;
            if pending.strips_tabs {
                self.rest = self.rest.trim_start_matches('\t');
            }
            // In a substitution, bash also ends the document at a line that starts with the delimiter and has a `)`.
            if in_substitution
                && let Some(rest) = self.rest.strip_prefix(&pending.delimiter)
                && pending.is_verbatim
                && rest.starts_with(')')
            {
                self.needs_bash()?;
                self.rest = rest;
                return Ok(text);
            }
            let (line, was_continued) = self.document_line(pending.is_verbatim);
            let stripped = if pending.strips_tabs { line.trim_start_matches('\t') } else { &line };
            if let Some(rest) = stripped.strip_prefix(&pending.delimiter) {
                refuse_if(was_continued || in_substitution && rest.contains(')'))?;
                if rest.is_empty() {
                    return Ok(text);
                }
            }
            text.push_str(stripped);
            text.push('\n');
        }
    }

    /// The next line, and whether it was joined from several.
    fn document_line(&mut self, is_verbatim: bool) -> (String, bool) {
        let (mut joined, mut was_continued) = (String::new(), false);
        loop {
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            joined.push_str(line);
            if is_verbatim || (line.len() - line.trim_end_matches('\\').len()).is_multiple_of(2) {
                return (joined, was_continued);
            }
            joined.pop();
            was_continued = true;
        }
    }
}
