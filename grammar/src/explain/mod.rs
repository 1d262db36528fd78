//! Turns a failure to parse into an error that says what is wrong and how to put it right.

mod expected;
mod hints;
mod mistakes;
mod structure;

use lalrpop_util::ParseError;

use self::expected::Expected;
pub(crate) use self::structure::*;
use crate::SyntaxError;
use crate::error::quote;
use crate::keyword::Keyword;
use crate::piece::{self, Piece};
use crate::token::{Kind, Token};

/// The point at which the parser could not go on.
struct Stuck<'a> {
    piece: &'a Piece<'a>,
    /// The tokens that were accepted.
    before: &'a [Token<'a>],
    /// The rest of the piece, which is empty if it ended too early.
    rest: &'a [Token<'a>],
    /// The token after the piece.
    follower: Option<&'a Token<'a>>,
    expected: Expected,
    /// The piece could have ended here.
    complete: bool,
}

/// Explains `error`, unless one that was reported earlier in the piece accounts for it.
pub(crate) fn parse_error(
    piece: &Piece,
    error: ParseError<u32, Token, SyntaxError>,
    follower: Option<&Token>,
) -> Option<SyntaxError> {
    let offset = match error {
        ParseError::User { error } => return Some(error),
        ParseError::UnrecognizedToken { token: (offset, ..), .. }
        | ParseError::ExtraToken { token: (offset, ..) }
        | ParseError::UnrecognizedEof { location: offset, .. }
        | ParseError::InvalidToken { location: offset } => offset,
    };
    let (before, rest) = piece.tokens.split_at(piece.tokens.partition_point(|token| token.span.start < offset));
    if before.iter().chain(rest.first()).any(|token| token.flawed) {
        return None;
    }
    let complete = piece::parse(before).is_ok();
    let stuck = Stuck { piece, before, rest, follower, expected: Expected::after(before), complete };
    Some(mistakes::recognise(&stuck).unwrap_or_else(|| stuck.unexpected()))
}

impl<'a> Stuck<'a> {
    fn found(&self) -> Option<&'a Token<'a>> {
        self.rest.first()
    }

    fn previous(&self) -> Option<&'a Token<'a>> {
        self.before.last()
    }

    fn passed(&self, keyword: Keyword) -> bool {
        self.before.iter().any(|token| token.kind == Kind::Keyword(keyword))
    }

    fn unexpected(&self) -> SyntaxError {
        let mut choices = self.expected.describe();
        if self.complete {
            choices.push(format!("the next {}", self.piece.place.noun()));
        }
        let expected = format!("expected {}", expected::one_of(&choices));
        let next = self.found().or(self.follower);
        let message = match next {
            Some(next) => format!("{expected}, found {}", quote(next.text)),
            None => format!("{expected}, found the end of the file"),
        };
        // What is missing belongs on the line of the piece, however far away the next token is.
        let (span, label) = match (self.found(), self.previous()) {
            (Some(found), _) => (found.span, expected),
            (None, previous) => {
                (previous.map(|token| token.span).unwrap_or_default(), format!("{expected} after this"))
            }
        };
        SyntaxError { help: hints::help(self), ..SyntaxError::new("unexpected_token", message, span, label) }
    }
}
