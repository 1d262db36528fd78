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

/// Puts the user's text in backticks, shortened, and with whatever a terminal would not show as text escaped.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from("`");
    let mut characters = text.trim_matches('`').chars();
    for character in characters.by_ref().take(QUOTED_LENGTH) {
        match character {
            '"' | '\'' | '\\' => quoted.push(character),
            _ => quoted.extend(character.escape_debug()),
        }
    }
    quoted.push_str(if characters.next().is_some() { "…`" } else { "`" });
    quoted
}
