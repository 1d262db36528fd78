//! Cuts a file into declarations, clauses and edges, parses each alone, and puts the tree together.
//!
//! Since no piece is parsed together with another, an error in one cannot cause errors in the next.

use std::collections::HashMap;

use crate::ast::{Clause, Declaration, DeclarationKind, File, Flow, Node, Workflow};
use crate::boundary::{self, Boundary};
use crate::keyword::Keyword;
use crate::lexer::Lexed;
use crate::piece::{self, Item, Piece, Place};
use crate::token::{Kind, Token};
use crate::{MAX_DEPTH, MAX_ERRORS, Parsed, Span, SyntaxError, explain, limits, salvage};

/// Adds each piece to `kept`, if there is one.
pub(crate) fn parse<'a>(Lexed { tokens, docs, errors, .. }: Lexed<'a>, kept: Option<&mut Vec<Piece<'a>>>) -> Parsed {
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    let mut outline = Outline {
        piece: Piece::new(Place::Declarations),
        body: None,
        lacks_closing_brace: count(Kind::OpenBrace) > count(Kind::CloseBrace),
        last_piece_failed: false,
        body_cut_short: false,
        declarations: Vec::new(),
        docs,
        errors,
        kept,
    };
    let mut rest = tokens.as_slice();
    while let Some((token, ahead)) = rest.split_first() {
        outline.take(*token, ahead);
        if outline.piece.open.len() > MAX_DEPTH {
            outline.errors.push(limits::brackets_too_deep(token.span));
            return Parsed::refused(outline.errors);
        }
        if outline.errors.len() > MAX_ERRORS {
            return Parsed::refused(outline.errors);
        }
        rest = ahead;
    }
    outline.finish_piece(None);
    outline.abandon_body(None);
    Parsed { file: File { declarations: outline.declarations }, errors: outline.errors }
}

struct Outline<'a, 'k> {
    piece: Piece<'a>,
    /// The `{` of the body that is being read.
    body: Option<Span>,
    lacks_closing_brace: bool,
    /// A broken piece may have swallowed a brace, so the braces next to it get no errors of their own.
    last_piece_failed: bool,
    /// A body was ended by a declaration inside it, so more clauses and a `}` may follow.
    body_cut_short: bool,
    declarations: Vec<Declaration>,
    docs: HashMap<u32, String>,
    errors: Vec<SyntaxError>,
    kept: Option<&'k mut Vec<Piece<'a>>>,
}

impl<'a> Outline<'a, '_> {
    fn take(&mut self, mut token: Token<'a>, ahead: &[Token]) {
        match boundary::find(&self.piece, &token, ahead) {
            None => {}
            Some(Boundary::Begins(place)) => {
                self.finish_piece(Some(&token));
                self.move_to(place, &token);
                if let Some(keyword) = token.word.filter(|_| place != Place::Edges) {
                    token.kind = Kind::Keyword(keyword);
                }
            }
            Some(Boundary::Junk) => {
                self.finish_piece(Some(&token));
                self.correct_spelling(&mut token);
            }
            Some(Boundary::OpensBody) => return self.open_body(token),
            Some(Boundary::ClosesBody) => return self.close_body(&token),
        }
        self.piece.push(token, ahead.first());
    }

    fn move_to(&mut self, place: Place, first: &Token) {
        match (self.piece.place, place) {
            (Place::Clauses | Place::Edges, Place::Declarations) => self.abandon_body(Some(first)),
            (Place::Declarations, Place::Clauses) => {
                if !self.last_piece_failed && !self.body_cut_short {
                    self.errors.push(explain::misplaced_clause(first));
                }
                if self.clauses().is_none() {
                    self.declarations.push(Declaration { doc: None, kind: DeclarationKind::Error, span: first.span });
                }
            }
            _ => {}
        }
        self.piece.place = place;
    }

    fn correct_spelling(&mut self, token: &mut Token) {
        let place = self.piece.place;
        if token.kind == Kind::Name
            && !token.flawed
            && let Some(meant) = Keyword::closest(token.text, place.keywords())
        {
            self.errors.push(explain::misspelt_start(place, token, meant));
            *token = Token { kind: Kind::Keyword(meant), word: None, flawed: true, ..*token };
        }
    }

    fn open_body(&mut self, brace: Token<'a>) {
        let head = self.piece.head();
        let place = if matches!(head, Some(Keyword::Flow | Keyword::Workflow)) { Place::Edges } else { Place::Clauses };
        self.piece.push(Token { kind: Kind::Body, ..brace }, None);
        self.finish_piece(None);
        (self.piece.place, self.piece.in_workflow) = (place, head == Some(Keyword::Workflow));
        self.body = Some(brace.span);
        self.last_piece_failed = false;
    }

    fn close_body(&mut self, brace: &Token) {
        // With a bracket still open, this may be a slip for that bracket's closer.
        let in_doubt = !self.piece.open.is_empty();
        self.finish_piece(Some(brace));
        if self.piece.place != Place::Declarations {
            self.extend_declaration(brace.span);
        } else if !self.last_piece_failed && !self.body_cut_short {
            self.errors.push(explain::unmatched_bracket(brace));
        }
        self.body_cut_short &= self.body.take().is_some();
        self.last_piece_failed = in_doubt;
        self.piece.place = Place::Declarations;
    }

    /// Ends a body that has no `}`, at a declaration or at the end of the file.
    fn abandon_body(&mut self, declaration: Option<&Token>) {
        let Some(brace) = self.body.take() else { return };
        if !self.last_piece_failed {
            self.errors.push(match declaration {
                Some(declaration) if !self.lacks_closing_brace => explain::misplaced_declaration(declaration, brace),
                _ => explain::unclosed_body(brace, declaration),
            });
        }
        self.body_cut_short = true;
        self.mark_flow_incomplete();
    }

    fn finish_piece(&mut self, follower: Option<&Token>) {
        let mut fresh = Piece::new(self.piece.place);
        fresh.in_workflow = self.piece.in_workflow;
        let piece = std::mem::replace(&mut self.piece, fresh);
        let Some((first, last)) = piece.tokens.first().zip(piece.tokens.last()) else { return };
        let span = first.span.to(last.span);
        let doc = self.docs.remove(&span.start);

        let parsed = parse_piece(&piece, follower);
        self.last_piece_failed = parsed.is_err();
        let item = parsed.map(Some).unwrap_or_else(|error| {
            self.errors.extend(error.map(|error| *error));
            salvage::item(&piece, span)
        });
        match item {
            Some(Item::Declaration(kind)) => self.declarations.push(Declaration { doc, kind, span }),
            Some(Item::Clause(kind)) => {
                if let Some(clauses) = self.clauses() {
                    clauses.push(Clause { doc, kind, span });
                }
            }
            Some(Item::Edge(edge)) => {
                if let Some(
                    DeclarationKind::Flow(Flow { edges, .. }) | DeclarationKind::Workflow(Workflow { edges, .. }),
                ) = self.last_declaration()
                {
                    edges.push(edge);
                }
            }
            None => self.mark_flow_incomplete(),
        }
        self.extend_declaration(span);
        if let Some(kept) = &mut self.kept {
            kept.push(piece);
        }
    }

    fn last_declaration(&mut self) -> Option<&mut DeclarationKind> {
        self.declarations.last_mut().map(|declaration| &mut declaration.kind)
    }

    fn clauses(&mut self) -> Option<&mut Vec<Clause>> {
        match self.last_declaration()? {
            DeclarationKind::Node(Node { clauses, .. }) | DeclarationKind::Each { clauses, .. } => Some(clauses),
            _ => None,
        }
    }

    fn mark_flow_incomplete(&mut self) {
        if let Some(DeclarationKind::Flow(flow)) = self.last_declaration() {
            flow.incomplete = true;
        }
    }

    fn extend_declaration(&mut self, span: Span) {
        if let Some(declaration) = self.declarations.last_mut() {
            declaration.span = declaration.span.to(span);
        }
    }
}

/// Fails without an error only where one has been reported for a token of the piece.
fn parse_piece(piece: &Piece, follower: Option<&Token>) -> Result<Item, Option<Box<SyntaxError>>> {
    if piece.is_junk() {
        return Err(explain::junk(piece).map(Box::new));
    }
    if let Some(source) = bare_source_in_once(piece) {
        return Err(Some(Box::new(explain::bare_source(source))));
    }
    piece::parse(&piece.tokens).map_err(|error| explain::parse_error(piece, error, follower).map(Box::new))
}

/// After `once per started x`, the words `across sessions` could belong to either.
fn bare_source_in_once<'a>(piece: &'a Piece) -> Option<&'a Token<'a>> {
    if piece.head() != Some(Keyword::Once) {
        return None;
    }
    let mut open = Vec::new();
    piece.tokens.iter().find(|token| {
        piece::track_brackets(&mut open, **token);
        open.is_empty() && token.keyword().is_some_and(Keyword::begins_source)
    })
}
