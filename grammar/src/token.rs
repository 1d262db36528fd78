//! Tokens, and the leaves of the syntax tree that single tokens stand for.

use crate::ast::{DurationUnit, ExprKind, Name, Str};
use crate::keyword::{Keyword, Role};
use crate::{Span, literal};

/// What a token is to the grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Every word starts as a name, until its place shows it to be a keyword.
    Name,
    Keyword(Keyword),
    Effect,
    Number,
    Duration(DurationUnit),
    String,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    /// The `{` before clauses or edges.
    Body,
    /// The `across` that belongs to `once per`, not to a source.
    OnceAcross,
    Comma,
    Colon,
    Dot,
    DotDot,
    Arrow,
    Assign,
    Pipe,
    Question,
    Coalesce,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    /// Text that the lexer has reported and could make nothing of.
    Invalid,
}

impl Kind {
    /// The bracket that closes this one, and how it is written.
    pub(crate) fn closer(self) -> Option<(Self, &'static str)> {
        match self {
            Self::OpenParen => Some((Self::CloseParen, ")")),
            Self::OpenBracket => Some((Self::CloseBracket, "]")),
            Self::OpenBrace => Some((Self::CloseBrace, "}")),
            _ => None,
        }
    }

    pub(crate) fn is_closer(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// The keyword that it spells, whether or not it is one here.
    pub word: Option<Keyword>,
    /// Line breaks never change what a valid file means. They only guide recovery from errors.
    pub first_on_line: bool,
    /// An error has been reported at or next to it, which explains any trouble that follows.
    pub flawed: bool,
}

impl Token<'_> {
    pub(crate) fn role(&self) -> Option<Role> {
        self.word.map(Keyword::role)
    }

    pub(crate) fn keyword(&self) -> Option<Keyword> {
        match self.kind {
            Kind::Keyword(keyword) => Some(keyword),
            _ => None,
        }
    }

    /// Whether it is a word that is never a keyword after an operand.
    pub(crate) fn is_plain_word(&self) -> bool {
        self.kind == Kind::Name && matches!(self.role(), None | Some(Role::Placed | Role::Temporal))
    }

    pub(crate) fn name(&self) -> Name {
        Name { text: self.text.trim_start_matches('@').trim_matches('`').to_owned(), span: self.span }
    }

    pub(crate) fn string(&self) -> Str {
        Str { value: literal::unquote(self.text).0, span: self.span }
    }

    /// The value of a number or a duration.
    pub(crate) fn quantity(&self) -> ExprKind {
        let amount = self.text.trim_end_matches(char::is_alphabetic).replace('_', "");
        match self.kind {
            Kind::Duration(unit) => ExprKind::Duration { amount, unit },
            _ => ExprKind::Number(amount),
        }
    }
}
