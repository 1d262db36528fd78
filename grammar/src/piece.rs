//! One declaration, clause or edge, gathered token by token.
//!
//! Most words are keywords only in some places. The main test is whether an operand has just ended: in
//! `x from from`, the first `from` follows one and is the operator, while the second stands where one is needed and is
//! a name. The same test tells the selector `*` from multiplication.

use lalrpop_util::ParseError;

use crate::SyntaxError;
use crate::ast::{ClauseKind, DeclarationKind, Edge};
use crate::grammar::ItemParser;
use crate::keyword::{Keyword, Role};
use crate::token::{Kind, Token};

/// What a piece parses to. The body of a declaration is still empty.
pub(crate) enum Item {
    Declaration(DeclarationKind),
    Clause(ClauseKind),
    Edge(Edge),
}

pub(crate) fn parse<'a>(tokens: &[Token<'a>]) -> Result<Item, ParseError<u32, Token<'a>, SyntaxError>> {
    ItemParser::new().parse(tokens.iter().map(|token| (token.span.start, *token, token.span.end)))
}

/// What a stretch of the file is a sequence of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Declarations,
    Clauses,
    Edges,
}

impl Place {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Declarations => "declaration",
            Self::Clauses => "clause",
            Self::Edges => "edge",
        }
    }

    /// The keywords that begin a piece here.
    pub(crate) fn keywords(self) -> impl Iterator<Item = Keyword> {
        let role = match self {
            Self::Declarations => Some(Role::Declaration),
            Self::Clauses => Some(Role::Clause),
            Self::Edges => None,
        };
        role.into_iter().flat_map(Keyword::with_role)
    }
}

pub(crate) struct Piece<'a> {
    pub place: Place,
    /// Its place is the edges of a workflow, which have more keywords than those of a flow.
    pub in_workflow: bool,
    pub tokens: Vec<Token<'a>>,
    /// The brackets that are open, outermost first.
    pub open: Vec<Token<'a>>,
    pub after_operand: bool,
    /// It is nothing but effects so far, so `node` must follow.
    pub only_effects: bool,
    /// It has a name where none can be, so it is sure to fail.
    pub has_stray_name: bool,
    after_assign: bool,
}

impl<'a> Piece<'a> {
    pub(crate) fn new(place: Place) -> Self {
        Self {
            place,
            in_workflow: false,
            tokens: Vec::new(),
            open: Vec::new(),
            after_operand: false,
            only_effects: false,
            has_stray_name: false,
            after_assign: false,
        }
    }

    /// The keyword that says what kind of declaration or clause it is.
    pub(crate) fn head(&self) -> Option<Keyword> {
        match self.tokens.first()?.kind {
            Kind::Effect if self.place == Place::Declarations => Some(Keyword::Node),
            Kind::Keyword(keyword) if matches!(keyword.role(), Role::Declaration | Role::Clause) => Some(keyword),
            _ => None,
        }
    }

    /// Whether it starts with something that nothing in its place can start with.
    pub(crate) fn is_junk(&self) -> bool {
        self.tokens.first().is_some_and(|first| match self.place {
            Place::Edges => first.kind != Kind::Name && first.word.is_none(),
            Place::Declarations | Place::Clauses => self.head().is_none(),
        })
    }

    pub(crate) fn kind_at(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    pub(crate) fn is_ctl(&self) -> bool {
        self.kind_at(3) == Some(Kind::Keyword(Keyword::Ctl))
    }

    /// Whether the tokens that come now are types and signatures, not expressions.
    fn in_types(&self) -> bool {
        match self.head() {
            Some(Keyword::Node | Keyword::Type | Keyword::Context | Keyword::State | Keyword::Probe) => true,
            Some(Keyword::Fn | Keyword::Const) => !self.after_assign,
            _ => false,
        }
    }

    pub(crate) fn push(&mut self, mut token: Token<'a>, next: Option<&Token>) {
        if let Some(word) = token.word
            && self.is_keyword(word, next.map(|next| next.kind))
        {
            let ends_once = word == Keyword::Across && self.head() == Some(Keyword::Once) && self.open.is_empty();
            token.kind = if ends_once { Kind::OnceAcross } else { Kind::Keyword(word) };
        }
        self.has_stray_name |= token.kind == Kind::Name && self.after_operand;
        self.after_operand = match token.kind {
            // A second name in a row is an error, and most likely a misspelt operator.
            Kind::Name if self.after_operand => next.is_none_or(|next| next.first_on_line),
            Kind::Name | Kind::Effect | Kind::Number | Kind::Duration(_) | Kind::String | Kind::Invalid => true,
            Kind::Question | Kind::DotDot => true,
            Kind::Star => !self.after_operand,
            Kind::Keyword(keyword) => keyword.ends_operand(),
            kind => kind.is_closer(),
        };
        self.only_effects = token.kind == Kind::Effect
            && (self.only_effects || self.tokens.is_empty() && self.place == Place::Declarations);
        self.after_assign |= token.kind == Kind::Assign;
        track_brackets(&mut self.open, token);
        self.tokens.push(token);
    }

    /// Whether the word, as its next token, would be a keyword.
    pub(crate) fn is_keyword(&self, word: Keyword, next: Option<Kind>) -> bool {
        use Keyword::*;
        let (head, before_name) = (self.head(), next == Some(Kind::Name));
        match (self.tokens.last().map(|previous| previous.kind), word) {
            (Some(Kind::Dot | Kind::Keyword(Require | Ask | Ensure | Prove)), _) => false,
            _ if next == Some(Kind::Colon) && self.in_types() && !self.open.is_empty() => false,
            (Some(Kind::Keyword(Once)), Per)
            | (Some(Kind::Keyword(Across) | Kind::OnceAcross), Sessions)
            | (Some(Kind::Keyword(On)), Failure) => true,
            (Some(Kind::Keyword(Workflow)), Except | At)
            | (Some(Kind::Keyword(Inferred)), Reads | Writes)
            | (Some(Kind::Keyword(Attests)), Pure | Idempotent | Compensated | Decreasing | Remote | Deterministic)
            | (Some(Kind::Keyword(Merged | Compensated)), By)
            | (Some(Kind::Keyword(Masks)), Secrets) => true,
            (Some(Kind::Keyword(At)), Most) => self.place == Place::Edges || head == Some(Workflow),
            (None, Fork | Join) | (Some(Kind::Arrow | Kind::Comma), Each) => {
                self.place == Place::Edges && self.in_workflow && before_name
            }
            (Some(Kind::OpenBrace | Kind::Comma), Input) => head == Some(State) && before_name,
            (_, Input | Taints) => head == Some(State) && self.after_operand && before_name,
            (Some(Kind::Colon), Always | Reachable | Terminates | Ctl) => head == Some(Prove) && self.tokens.len() == 3,
            (_, Node) => self.only_effects,
            (_, Map) => self.in_types() && next == Some(Kind::OpenBracket),
            (_, All | Exists) => self.is_ctl() && next == Some(Kind::OpenBracket),
            _ => match word.role() {
                Role::Reserved => true,
                Role::Continuation => self.after_operand,
                Role::Temporal => self.is_ctl(),
                Role::Declaration | Role::Clause | Role::Placed => false,
            },
        }
    }
}

/// Updates the stack of open brackets. A closer of the wrong kind closes what it matches further out, or else the
/// innermost bracket.
pub(crate) fn track_brackets<'a>(open: &mut Vec<Token<'a>>, token: Token<'a>) {
    if token.kind.closer().is_some() {
        open.push(token);
    } else if token.kind.is_closer() {
        let matching = open.iter().rposition(|opener| opener.kind.closer().is_some_and(|(kind, _)| kind == token.kind));
        open.truncate(matching.unwrap_or(open.len().saturating_sub(1)));
    }
}
