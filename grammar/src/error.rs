//! What the parser reports, as plain data for a caller to render.

use crate::Span;

/// One fault in the text of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// A stable name for the kind of fault, in snake case.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub span: Span,
    /// A few words to show at `span`.
    pub label: String,
    /// Other places that explain the fault, each with its label.
    pub secondary: Vec<(Span, String)>,
    /// How to put it right.
    pub help: Option<String>,
}

impl SyntaxError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>, span: Span, label: impl Into<String>) -> Self {
        Self { code, message: message.into(), span, label: label.into(), secondary: Vec::new(), help: None }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn also(mut self, span: Span, label: impl Into<String>) -> Self {
        self.secondary.push((span, label.into()));
        self
    }
}

/// How much of a token a message repeats, in characters.
const QUOTED_LENGTH: usize = 40;

/// A token in backticks.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", excerpt(text.trim_matches('`'), QUOTED_LENGTH))
}

/// The first `length` characters of the user's text, with whatever a terminal would not show as text escaped.
pub fn excerpt(text: &str, length: usize) -> String {
    let mut shown = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(length) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown.extend(characters.next().map(|_| '…'));
    shown
}
