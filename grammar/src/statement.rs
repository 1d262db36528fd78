//! A file as the parser cuts it, token by token, for tools that need what the tree drops or that read broken text.

use crate::keyword::Keyword;
use crate::piece::Piece;
use crate::token::Kind;
use crate::{Parsed, Span};

/// A declaration up to the `{` of its body, or one line of a body. The `}` of a body is in none.
#[derive(Clone, Debug)]
pub struct Statement<'a> {
    /// It stands in a body.
    pub is_nested: bool,
    /// Its tokens; at least one.
    pub words: Vec<Word<'a>>,
}

/// One token.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    /// What it is in its place.
    pub class: Class,
    /// How it is written.
    pub text: &'a str,
    /// Where it is.
    pub span: Span,
    /// An operand is complete after it, so a `-`, `*` or `[` that follows is an operator.
    pub ends_operand: bool,
}

/// The kinds of token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A word that is a keyword here.
    Keyword,
    /// Any other word, or a name in backticks.
    Name,
    /// `@name`
    Effect,
    /// A number or a duration.
    Quantity,
    /// A string.
    String,
    /// An opening bracket.
    Open,
    /// A closing bracket.
    Close,
    /// The `{` of a body.
    Body,
    /// Any other sign, or text that is no token.
    Sign,
}

impl Word<'_> {
    /// Whether it is this keyword, bracket or sign, and not a name with the same letters.
    pub fn is(&self, text: &str) -> bool {
        self.class != Class::Name && self.text == text
    }
}

/// Parses as [`crate::parse`] does, and also gives the statements in the order of the text.
pub fn statements(text: &str) -> (Parsed, Vec<Statement<'_>>) {
    let mut pieces = Vec::new();
    let parsed = crate::parse_keeping(text, Some(&mut pieces));
    (parsed, pieces.iter().map(statement).collect())
}

/// A name as it has to be written where a value may stand: bare if it can be, and otherwise in backticks.
pub fn spell_name(name: &str) -> String {
    let is_reserved = Keyword::from_text(name).is_some_and(|word| word.role() == crate::keyword::Role::Reserved);
    if is_identifier(name) && !is_reserved { name.to_owned() } else { format!("`{name}`") }
}

/// Whether a name needs no backticks after a dot.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn statement<'a>(piece: &Piece<'a>) -> Statement<'a> {
    let mut ends_operand = false;
    let words = piece.tokens.iter().map(|token| {
        let class = match token.kind {
            Kind::Name => Class::Name,
            Kind::Effect => Class::Effect,
            Kind::Number | Kind::Duration(_) => Class::Quantity,
            Kind::String => Class::String,
            Kind::Body => Class::Body,
            kind if kind.closer().is_some() => Class::Open,
            kind if kind.is_closer() => Class::Close,
            _ if token.word.is_some() || token.keyword().is_some() => Class::Keyword,
            _ => Class::Sign,
        };
        ends_operand = match (class, token.kind) {
            (_, Kind::Star) => !ends_operand,
            (Class::Keyword, _) => token.keyword().is_some_and(Keyword::ends_operand),
            (Class::Sign, kind) => matches!(kind, Kind::Question | Kind::DotDot),
            _ => !matches!(class, Class::Open | Class::Body),
        };
        Word { class, text: token.text, span: token.span, ends_operand }
    });
    Statement { is_nested: piece.place != crate::piece::Place::Declarations, words: words.collect() }
}
