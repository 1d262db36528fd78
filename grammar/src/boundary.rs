//! Finds where one piece ends and the next begins, in a language without separators.
//!
//! In a valid file a piece begins only after a complete operand, outside all brackets. The other tests here are for
//! recovery: they look at line breaks, and fire only on tokens that no valid file has in that order.

use crate::keyword::{Keyword, Role};
use crate::piece::{Piece, Place};
use crate::token::{Kind, Token};

/// What a token does to the outline of the file.
pub(crate) enum Boundary {
    /// It begins a piece of this kind, which may not belong where it is.
    Begins(Place),
    /// It begins something that is no piece at all, perhaps with a misspelt keyword.
    Junk,
    OpensBody,
    ClosesBody,
}

/// Tells whether `token`, which is followed by `ahead`, ends `piece`.
pub(crate) fn find(piece: &Piece, token: &Token, ahead: &[Token]) -> Option<Boundary> {
    if token.kind == Kind::OpenBrace && opens_body(piece, ahead) {
        Some(Boundary::OpensBody)
    } else if token.kind == Kind::CloseBrace && closes_body(piece) {
        Some(Boundary::ClosesBody)
    } else if continues(piece, token, ahead) {
        None
    } else if piece.place == Place::Edges && begins_edge(piece, token, ahead) {
        Some(Boundary::Begins(Place::Edges))
    } else if begins_declaration(piece, token, ahead) {
        Some(Boundary::Begins(Place::Declarations))
    } else if piece.place != Place::Edges && begins_clause(piece, token, ahead) {
        Some(Boundary::Begins(Place::Clauses))
    } else {
        begins_junk(piece, token).then_some(Boundary::Junk)
    }
}

fn kind_at(tokens: &[Token], index: usize) -> Option<Kind> {
    tokens.get(index).map(|token| token.kind)
}

fn needs_no_operand(piece: &Piece) -> bool {
    piece.tokens.is_empty() || piece.after_operand
}

fn may_end(piece: &Piece) -> bool {
    needs_no_operand(piece) && piece.open.is_empty()
}

/// Whether the token belongs to the piece, though on a line of its own it could be taken to begin another.
fn continues(piece: &Piece, token: &Token, ahead: &[Token]) -> bool {
    use Keyword::*;
    match token.word {
        word if piece.only_effects => token.role() != Some(Role::Declaration) || word == Some(Node),
        // Keys need no commas, so any words can follow each other there.
        Some(_) if piece.head() == Some(State) && !piece.open.is_empty() => true,
        Some(word @ (Each | Reads | Writes)) => piece.is_keyword(word, kind_at(ahead, 0)),
        _ => false,
    }
}

fn opens_body(piece: &Piece, ahead: &[Token]) -> bool {
    let holds_clause =
        ahead.first().and_then(Token::role) == Some(Role::Clause) && kind_at(ahead, 1) != Some(Kind::Colon);
    match piece.head() {
        Some(Keyword::Flow | Keyword::Workflow) => true,
        Some(Keyword::Node | Keyword::Each) => may_end(piece) || holds_clause,
        None => piece.place == Place::Declarations && holds_clause,
        Some(_) => false,
    }
}

fn closes_body(piece: &Piece) -> bool {
    match piece.place {
        Place::Declarations => piece.open.is_empty(),
        Place::Clauses | Place::Edges => piece.open.iter().all(|opener| opener.kind != Kind::OpenBrace),
    }
}

fn begins_edge(piece: &Piece, token: &Token, ahead: &[Token]) -> bool {
    let has_arrow = || piece.tokens.iter().any(|token| token.kind == Kind::Arrow);
    token.kind == Kind::Name
        && match kind_at(ahead, 0) {
            Some(Kind::Arrow) => may_end(piece) || token.first_on_line && has_arrow(),
            Some(Kind::Comma) => may_end(piece),
            Some(Kind::Name) => {
                piece.in_workflow && may_end(piece) && matches!(token.word, Some(Keyword::Fork | Keyword::Join))
            }
            _ => false,
        }
}

fn begins_declaration(piece: &Piece, token: &Token, ahead: &[Token]) -> bool {
    let in_place = piece.place == Place::Declarations && may_end(piece);
    if token.kind == Kind::Effect {
        let before_node =
            ahead.first().is_some_and(|next| next.kind == Kind::Effect || next.word == Some(Keyword::Node));
        return in_place || token.first_on_line && needs_no_operand(piece) && before_node;
    }
    let plausible =
        matches!(kind_at(ahead, 0), Some(Kind::Name | Kind::String | Kind::Star | Kind::Effect | Kind::OpenBrace));
    token.role() == Some(Role::Declaration)
        && (in_place
            || token.first_on_line && (needs_no_operand(piece) && plausible || cannot_be_name(piece, token, ahead)))
}

fn begins_clause(piece: &Piece, token: &Token, ahead: &[Token]) -> bool {
    let next = kind_at(ahead, 0);
    if token.role() != Some(Role::Clause) {
        false
    } else if token.first_on_line {
        may_end(piece) || piece.after_operand && next != Some(Kind::Colon) || cannot_be_name(piece, token, ahead)
    } else {
        // `x is null` is one broken clause, not a complete one and a broken one.
        may_end(piece) && (token.word != Some(Keyword::Is) || next == Some(Kind::Effect) || piece.tokens.is_empty())
    }
}

/// Whether the tokens after a word show that it begins a piece, even where an operand is due.
fn cannot_be_name(piece: &Piece, token: &Token, ahead: &[Token]) -> bool {
    use Keyword::*;
    let Some(next) = ahead.first() else { return false };
    match (token.word, next.kind, kind_at(ahead, 1)) {
        (_, Kind::Name, Some(Kind::Arrow | Kind::Comma)) if piece.place == Place::Edges => false,
        _ if piece.in_workflow && matches!(next.word, Some(Fork | Join)) => false,
        (Some(Require | Ask | Ensure), Kind::Name, Some(Kind::Colon))
        | (Some(Let | Const | Override | Type), Kind::Name, Some(Kind::Assign)) => true,
        (Some(Import), Kind::String, _) => piece.head() != Some(Waive),
        (Some(Is), Kind::Effect, _) => piece.place == Place::Clauses,
        (Some(Flow | Context), Kind::OpenBrace, _) => piece.place != Place::Declarations || !piece.open.is_empty(),
        _ => next.is_plain_word(),
    }
}

fn begins_junk(piece: &Piece, token: &Token) -> bool {
    if piece.tokens.is_empty() {
        return true;
    }
    if piece.is_junk() || piece.has_stray_name || !(may_end(piece) && token.first_on_line && token.is_plain_word()) {
        return false;
    }
    let operators = Keyword::with_role(Role::Reserved).chain(Keyword::with_role(Role::Continuation));
    let meant = Keyword::closest(token.text, piece.place.keywords().chain(operators));
    meant.is_none_or(|meant| matches!(meant.role(), Role::Declaration | Role::Clause))
}
