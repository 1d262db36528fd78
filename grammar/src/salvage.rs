//! What is kept of a piece that failed to parse: its name, so that uses of that name raise no further errors.

use crate::Span;
use crate::ast::*;
use crate::keyword::Keyword;
use crate::piece::{Item, Piece, Place};
use crate::token::{Kind, Token};

/// The placeholder for `piece`. A broken edge has none.
pub(crate) fn item(piece: &Piece, span: Span) -> Option<Item> {
    match piece.place {
        Place::Declarations => Some(Item::Declaration(declaration(piece, span).unwrap_or(DeclarationKind::Error))),
        Place::Clauses => Some(Item::Clause(clause(piece, span).unwrap_or(ClauseKind::Error))),
        Place::Edges => None,
    }
}

/// A reserved word counts too: if it is used in backticks elsewhere, it was meant as the name.
fn name(token: Option<&Token>) -> Option<Name> {
    token.filter(|token| token.kind == Kind::Name || token.word.is_some()).map(Token::name)
}

fn declaration(piece: &Piece, span: Span) -> Option<DeclarationKind> {
    let name = name(piece.tokens.get(1));
    let value = Expr { kind: ExprKind::Error, span };
    Some(match piece.head()? {
        Keyword::Policy => DeclarationKind::Policy(name?),
        Keyword::Label => DeclarationKind::Label(name?),
        Keyword::Origin => DeclarationKind::Origin(name?),
        Keyword::Effect => DeclarationKind::Effect(name?),
        Keyword::Const => DeclarationKind::Const { name: name?, ty: None, value },
        Keyword::Override => DeclarationKind::Override { name: name?, value },
        Keyword::Type => DeclarationKind::Type { name: name?, ty: Type { kind: TypeKind::Error, span } },
        Keyword::Fn => DeclarationKind::Function(Function { name: name?, params: None, body: value }),
        Keyword::Context => DeclarationKind::Context(Fields { fields: Vec::new(), open: None, incomplete: true, span }),
        Keyword::Node => DeclarationKind::Node(node(piece, span)?),
        Keyword::Flow => {
            let keyword = piece.tokens.first()?.span;
            DeclarationKind::Flow(Flow { keyword, name, edges: Vec::new(), incomplete: true })
        }
        Keyword::Workflow => {
            let keyword = piece.tokens.first()?.span;
            DeclarationKind::Workflow(Workflow { keyword, except: None, max_steps: None, edges: Vec::new() })
        }
        Keyword::Prove => DeclarationKind::Prove(Property { name: name?, claim: claim(piece, span) }),
        _ => return None,
    })
}

fn node(piece: &Piece, span: Span) -> Option<Node> {
    let effects: Vec<_> = piece.tokens.iter().take_while(|token| token.kind == Kind::Effect).map(Token::name).collect();
    let (_, rest) = piece
        .tokens
        .get(effects.len()..)?
        .split_first()
        .filter(|(first, _)| first.kind == Kind::Keyword(Keyword::Node))?;
    let mut targets = Vec::new();
    for pair in rest.chunks(2) {
        targets.push(match pair.first()? {
            glob if glob.kind == Kind::String => NodeTarget::Glob(glob.string()),
            star if star.kind == Kind::Star && targets.is_empty() => NodeTarget::Rest(star.span),
            other => NodeTarget::Name(name(Some(other))?),
        });
        match (pair.get(1).map(|next| next.kind), targets.as_slice()) {
            (Some(Kind::Comma), [NodeTarget::Rest(_)]) => return None,
            (Some(Kind::Comma), _) => {}
            _ => {
                return Some(Node {
                    effects,
                    targets,
                    signature: Signature::Error(span),
                    result: None,
                    clauses: Vec::new(),
                });
            }
        }
    }
    None
}

fn claim(piece: &Piece, span: Span) -> Claim {
    if !piece.is_ctl() {
        return Claim::Error;
    }
    let flow = name(piece.tokens.get(4)).filter(|_| piece.kind_at(5) == Some(Kind::Colon));
    Claim::Ctl { flow, formula: Formula { kind: FormulaKind::Error, span } }
}

fn clause(piece: &Piece, span: Span) -> Option<ClauseKind> {
    let name = name(piece.tokens.get(1))?;
    let value = Expr { kind: ExprKind::Error, span };
    let kind = match piece.head()? {
        Keyword::Let => return Some(ClauseKind::Let { name, value, message: None }),
        Keyword::Require => ClauseKind::Require,
        Keyword::Ask => ClauseKind::Ask,
        Keyword::Ensure => ClauseKind::Ensure,
        _ => return None,
    };
    (piece.kind_at(2) == Some(Kind::Colon)).then(|| kind(Rule { name, condition: value, message: None }))
}
