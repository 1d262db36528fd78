//! Collects diagnostics, and words the parts that many of them share.

use std::collections::HashSet;

use aura_ir::{Diagnostic, Span};

use crate::Code;

/// How much of the user's text a message repeats, in characters.
const QUOTED_LENGTH: usize = 60;
/// How many names a message lists.
const LISTED_NAMES: usize = 8;
/// Each search for a similar name reads all names, so only so many errors get one.
const MAX_SUGGESTIONS: usize = 100;

/// The errors of one compilation.
#[derive(Default)]
pub(crate) struct Report {
    diagnostics: Vec<Diagnostic>,
    places: HashSet<(&'static str, Span)>,
    codes: HashSet<&'static str>,
    suggestions: usize,
}

impl Report {
    /// Keeps a diagnostic, unless one of its kind is already there: `each` and `fn` check one text many times.
    pub fn add(&mut self, diagnostic: Diagnostic) {
        if self.places.insert((diagnostic.code, diagnostic.primary.span)) {
            self.codes.insert(diagnostic.code);
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.diagnostics.is_empty()
    }

    /// Whether an error of that kind has been reported.
    pub fn has(&self, code: Code) -> bool {
        self.codes.contains(code.name())
    }

    /// Adds a help line to `diagnostic`: the candidate that `name` was probably meant to be, or else `otherwise`.
    pub fn suggest<'n>(
        &mut self,
        diagnostic: Diagnostic,
        name: &str,
        candidates: impl IntoIterator<Item = &'n str>,
        otherwise: Option<String>,
    ) -> Diagnostic {
        if self.places.contains(&(diagnostic.code, diagnostic.primary.span)) {
            return diagnostic;
        }
        self.suggestions += 1;
        let similar = if self.suggestions <= MAX_SUGGESTIONS { most_similar(name, candidates) } else { None };
        Diagnostic { help: similar.map(|name| format!("did you mean {}?", quote(name))).or(otherwise), ..diagnostic }
    }

    /// The diagnostics, in the order of the text.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_key(|diagnostic| (diagnostic.primary.span.file, diagnostic.primary.span.start));
        self.diagnostics
    }
}

fn most_similar<'n>(name: &str, candidates: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    let fold = |text: &str| text.chars().take(QUOTED_LENGTH).collect::<String>().to_lowercase();
    let wanted = fold(name);
    let length = wanted.chars().count();
    let close = candidates.into_iter().filter(|candidate| *candidate != name).filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&wanted, &folded);
        let abbreviated = length.min(folded.len()) >= 3 && (folded.starts_with(&wanted) || wanted.starts_with(&folded));
        ((distance < length && distance <= (length / 3).max(1)) || abbreviated).then_some((distance, candidate))
    });
    close.min().map(|(_, candidate)| candidate)
}

/// An error at `span`.
pub(crate) fn error(code: Code, message: impl Into<String>, span: Span, label: impl Into<String>) -> Diagnostic {
    Diagnostic::error(code.name(), message, span, label)
}

/// The error for a second declaration of a name.
pub(crate) fn duplicate(kind: &str, name: &str, span: Span, first: Span) -> Diagnostic {
    error(Code::DuplicateName, format!("the {kind} {} is declared twice", quote(name)), span, "declared again here")
        .with_label(first, "first declared here")
        .with_help("rename or remove one of them")
}

/// The error for input past a limit.
pub(crate) fn past_limit(message: String, span: Span, help: &str) -> Diagnostic {
    error(Code::LimitExceeded, message, span, "past the limit").with_help(help)
}

/// The user's text, shortened, and with whatever a terminal would not show as text escaped.
pub(crate) fn plain(text: &str) -> String {
    aura_grammar::excerpt(text, QUOTED_LENGTH)
}

/// The user's text in backticks.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", plain(text))
}

/// The first few names, each in backticks.
pub(crate) fn quote_all<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<_> = names.by_ref().take(LISTED_NAMES).map(quote).collect();
    if names.next().is_some() {
        shown.push("…".to_owned());
    }
    shown.join(", ")
}

/// A span of the grammar's, placed in a file.
pub(crate) fn locate(file: u32, span: aura_grammar::Span) -> Span {
    Span { file, start: span.start, end: span.end }
}
