//! Matches runs of words against patterns.
//!
//! In a pattern `|` parts whole alternatives, a space parts words, `/` parts the choices for one word, a final `?` makes
//! a word optional, and a leading `~` takes any inflection of it.

use super::Scanner;
use crate::text::{Kind, Token};
use crate::words::among;

impl Scanner<'_> {
    /// Where the longest match that starts at `at` ends.
    pub(super) fn after(self, at: usize, pattern: &'static str) -> Option<usize> {
        let ends = pattern.split('|').filter_map(|words| self.sequence(at, words));
        ends.max().filter(|&end| end > at)
    }

    /// As [`Self::after`], or else `at`.
    pub(super) fn skip(self, at: usize, pattern: &'static str) -> usize {
        self.after(at, pattern).unwrap_or(at)
    }

    fn sequence(self, at: usize, words: &'static str) -> Option<usize> {
        if words.is_empty() {
            return Some(at);
        }
        let (word, rest) = words.split_once(' ').unwrap_or((words, ""));
        let choices = word.strip_suffix('?');
        let is_taken = self.tokens.get(at).is_some_and(|token| fits(token, choices.unwrap_or(word)));
        let taken = if is_taken { self.sequence(at + 1, rest) } else { None };
        taken.or_else(|| choices.and_then(|_| self.sequence(at, rest)))
    }
}

fn fits(token: &Token, choices: &'static str) -> bool {
    matches!(token.kind, Kind::Word | Kind::Mark)
        && choices.split('/').any(|choice| match (choice.strip_prefix('~'), token.stems.as_slice()) {
            (Some(word), [stem]) => token.kind == Kind::Word && among(stem, word),
            (Some(_), _) => false,
            (None, _) => token.text == choice,
        })
}
