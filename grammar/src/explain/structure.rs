//! Errors in the outline of a file: things that stand where they do not belong, and braces that do not pair up.

use super::expected::one_of;
use crate::error::quote;
use crate::keyword::Keyword;
use crate::piece::{Piece, Place};
use crate::token::{Kind, Token};
use crate::{Span, SyntaxError};

fn wrong_start(code: &'static str, place: Place, first: &Token) -> SyntaxError {
    let expected = format!("expected {} {}", if place == Place::Edges { "an" } else { "a" }, place.noun());
    SyntaxError::new(code, format!("{expected}, found {}", quote(first.text)), first.span, expected)
}

/// Explains a piece that nothing can start like, unless the lexer has.
pub(crate) fn junk(piece: &Piece) -> Option<SyntaxError> {
    let first = piece.tokens.first().filter(|first| !first.flawed)?;
    if first.kind.is_closer() {
        return Some(unmatched_bracket(first));
    }
    let help = match (piece.place, first.kind, piece.kind_at(1)) {
        (Place::Edges, ..) => "an edge looks like `search -> book`".to_owned(),
        (Place::Declarations, _, Some(Kind::Arrow)) => "edges go inside `flow { … }`".to_owned(),
        (Place::Declarations, Kind::Comma, _) => "nothing separates declarations: remove the comma".to_owned(),
        (Place::Clauses, Kind::Effect, _) => {
            "put the effect before `node`, or write `is @effect if CONDITION`".to_owned()
        }
        (place, ..) => {
            let keywords: Vec<_> = place.keywords().map(|keyword| quote(keyword.text())).collect();
            format!("a {} starts with {}", place.noun(), one_of(&keywords))
        }
    };
    Some(wrong_start("unexpected_token", piece.place, first).help(help))
}

pub(crate) fn misspelt_start(place: Place, word: &Token, meant: Keyword) -> SyntaxError {
    wrong_start("misspelt_keyword", place, word).help(format!("did you mean `{}`?", meant.text()))
}

pub(crate) fn misplaced_clause(keyword: &Token) -> SyntaxError {
    let help = match keyword.word {
        Some(Keyword::Let) => "name a value for the whole policy with `const`",
        _ => "put it between the braces of a `node`, or of `each *` to cover every node",
    };
    let message = format!("{} stands outside any node", quote(keyword.text));
    SyntaxError::new("misplaced_clause", message, keyword.span, "a clause, where a declaration should be").help(help)
}

pub(crate) fn misplaced_declaration(first: &Token, brace: Span) -> SyntaxError {
    let help = match first.word {
        Some(Keyword::Const) => "move it out of the braces, or name a value inside a node with `let`",
        _ => "move it out of the braces",
    };
    SyntaxError::new("misplaced_declaration", "declarations cannot be nested", first.span, "this begins a declaration")
        .also(brace, "inside this body")
        .help(help)
}

pub(crate) fn unclosed_body(brace: Span, declaration: Option<&Token>) -> SyntaxError {
    let error = SyntaxError::new("unclosed_bracket", "this `{` is never closed", brace, "opened here");
    match declaration {
        Some(next) => error.also(next.span, "expected `}` before this declaration"),
        None => error.help("add `}` at the end of the file"),
    }
}

pub(crate) fn unmatched_bracket(closer: &Token) -> SyntaxError {
    let message = format!("this {} closes nothing", quote(closer.text));
    SyntaxError::new("unmatched_bracket", message, closer.span, "no bracket is open here")
}

pub(crate) fn bare_source(source: &Token) -> SyntaxError {
    SyntaxError::new("needs_parentheses", "a source in `once per` needs brackets", source.span, "this source")
        .help("put it in parentheses, so that `across sessions` can belong to only one of the two")
}
