//! The comments between two tokens.
//!
//! Whatever joins the two tokens also prints their comments. So a comment breaks the construct that it stands in, and
//! not the operand next to it.

use super::layout::Doc;

/// What stands before a token, less the white space that means nothing.
#[derive(Default)]
pub(super) struct Gap<'a> {
    /// The comment on the line of the token before.
    pub trailing: Option<&'a str>,
    /// The comments on lines of their own.
    pub lines: Vec<Comment<'a>>,
    /// A blank line follows the last of `lines`.
    pub is_detached: bool,
}

pub(super) struct Comment<'a> {
    pub text: &'a str,
    pub follows_blank: bool,
}

/// Whether a blank line stands where a gap's own lines begin.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blank {
    No,
    /// If there was one before a comment.
    AsWritten,
    Yes,
}

impl<'a> Gap<'a> {
    pub fn is_empty(&self) -> bool {
        self.trailing.is_none() && self.lines.is_empty()
    }

    pub fn comments(&self) -> impl Iterator<Item = &'a str> {
        self.trailing.into_iter().chain(self.lines.iter().map(|comment| comment.text))
    }

    /// Takes in the gap after the next token.
    pub fn absorb(&mut self, later: Self) {
        if self.is_empty() {
            *self = later;
        } else if !later.is_empty() {
            self.lines.extend(later.trailing.map(|text| Comment { text, follows_blank: false }));
            self.lines.extend(later.lines);
            self.is_detached = later.is_detached;
        }
    }

    /// The comments, without the line end after the last.
    pub fn without_end(&self, blank: Blank) -> Doc<'a> {
        let mut docs = Vec::from_iter(self.trailing.map(Doc::comment));
        for (position, comment) in self.lines.iter().enumerate() {
            let is_apart =
                if position > 0 || blank == Blank::AsWritten { comment.follows_blank } else { blank == Blank::Yes };
            docs.extend(is_apart.then(Doc::newline));
            docs.extend([Doc::newline(), Doc::comment(comment.text)]);
        }
        Doc::sequence(docs)
    }

    /// The comments, and a new line for the token.
    pub fn on_new_line(&self, blank: Blank) -> Doc<'a> {
        let is_apart = if self.lines.is_empty() { blank == Blank::Yes } else { self.is_detached };
        let mut docs = vec![self.without_end(blank), Doc::newline()];
        docs.extend(is_apart.then(Doc::newline));
        Doc::sequence(docs)
    }

    /// `place`, where a line may break, unless comments break it.
    pub fn or_break(&self, place: Doc<'a>) -> Doc<'a> {
        if self.is_empty() { place } else { self.on_new_line(Blank::AsWritten) }
    }

    /// As [`Self::or_break`], straight after an opening bracket.
    pub fn or_first_break(&self, place: Doc<'a>) -> Doc<'a> {
        if self.is_empty() { place } else { self.on_new_line(Blank::No) }
    }

    /// `glue`, where no line should break, unless comments break it.
    pub fn or_glue(&self, glue: &'static str) -> Doc<'a> {
        if self.is_empty() { Doc::text(glue) } else { self.on_new_line(Blank::No).indented() }
    }

    /// `value` on this line or the next.
    pub fn hang(&self, value: Doc<'a>) -> Doc<'a> {
        if self.is_empty() { value.hanging() } else { Doc::sequence([self.on_new_line(Blank::No), value]).indented() }
    }
}
