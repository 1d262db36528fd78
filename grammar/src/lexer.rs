//! Turns text into tokens.
//!
//! A habit from another language, such as `&&` or `'text'`, is reported and then read as what it was meant to be, so
//! that the rest of its clause is still checked.

use std::collections::HashMap;

use logos::Logos;

use crate::error::quote;
use crate::keyword::Keyword;
use crate::token::{Kind, Token};
use crate::{MAX_ERRORS, MAX_NAME_BYTES, Span, SyntaxError, limits, literal};

#[derive(Default)]
pub(crate) struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    /// Documentation, by the start of the token that follows it.
    pub docs: HashMap<u32, String>,
    pub errors: Vec<SyntaxError>,
    /// The comments, strings and quoted names that hold more than printable ASCII.
    pub unusual: Vec<Span>,
}

/// Lexes `text`, which is no longer than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES). Stops after too many errors.
pub(crate) fn lex(text: &str) -> Lexed<'_> {
    let mut lexed = Lexed::default();
    let mut lexer = Lexeme::lexer(text);
    let mut first_on_line = true;
    let mut doc = Vec::new();
    while lexed.errors.len() <= MAX_ERRORS
        && let Some(lexeme) = lexer.next()
    {
        let lexeme = lexeme.unwrap_or(Lexeme::Unknown);
        let (text, span) = (lexer.slice(), Span::new(lexer.span().start as u32, lexer.span().end as u32));
        let (kind, error) = read(lexeme, text, span);
        let flawed = error.is_some();
        lexed.errors.extend(error);
        let is_text = matches!(lexeme, Lexeme::Comment | Lexeme::String(_) | Lexeme::Backticked(_));
        if is_text && !flawed && !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            lexed.unusual.push(span);
        }
        if let Some(kind) = kind {
            if !doc.is_empty() {
                lexed.docs.insert(span.start, std::mem::take(&mut doc).join("\n"));
            }
            let word = if kind == Kind::Name { Keyword::from_text(text) } else { None };
            lexed.tokens.push(Token { kind, text, span, word, first_on_line, flawed });
            first_on_line = false;
        } else if lexeme == Lexeme::Space {
            first_on_line |= text.contains(is_line_end);
        } else if let Some(line) = text.strip_prefix("///").filter(|line| !line.starts_with('/')) {
            doc.push(line.strip_prefix(' ').unwrap_or(line).trim_end());
        } else if let (Lexeme::Semicolon, Some(previous)) = (lexeme, lexed.tokens.last_mut()) {
            previous.flawed = true;
        }
    }
    lexed
}

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
enum Lexeme {
    // Joining files leaves byte order marks in the middle too.
    #[regex(r"[ \t\r\n]+")]
    #[token("\u{feff}")]
    Space,
    #[token("//", rest_of_line)]
    Comment,

    #[regex("[A-Za-z_]", rest_of_word)]
    Word,
    #[regex("@[A-Za-z_]", rest_of_word)]
    Effect,
    #[regex("@?`", |lexer| close(lexer, &['`'], false))]
    Backticked(bool),
    #[token("\"", |lexer| close(lexer, &['"'], true))]
    #[token("r\"", |lexer| close(lexer, &['"'], false))]
    String(bool),
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-]?[0-9][0-9_]*)?", suffix)]
    Quantity(usize),

    #[token("(", |_| Kind::OpenParen)]
    #[token(")", |_| Kind::CloseParen)]
    #[token("[", |_| Kind::OpenBracket)]
    #[token("]", |_| Kind::CloseBracket)]
    #[token("{", |_| Kind::OpenBrace)]
    #[token("}", |_| Kind::CloseBrace)]
    #[token(",", |_| Kind::Comma)]
    #[token(":", |_| Kind::Colon)]
    #[token(".", |_| Kind::Dot)]
    #[token("..", |_| Kind::DotDot)]
    #[token("->", |_| Kind::Arrow)]
    #[token("=", |_| Kind::Assign)]
    #[token("|", |_| Kind::Pipe)]
    #[token("?", |_| Kind::Question)]
    #[token("??", |_| Kind::Coalesce)]
    #[token("==", |_| Kind::Equal)]
    #[token("!=", |_| Kind::NotEqual)]
    #[token("<", |_| Kind::Less)]
    #[token("<=", |_| Kind::LessEqual)]
    #[token(">", |_| Kind::Greater)]
    #[token(">=", |_| Kind::GreaterEqual)]
    #[token("+", |_| Kind::Plus)]
    #[token("-", |_| Kind::Minus)]
    #[token("*", |_| Kind::Star)]
    #[token("/", |_| Kind::Slash)]
    #[token("%", |_| Kind::Percent)]
    Symbol(Kind),

    #[regex("&&?", |_| Meant(Kind::Keyword(Keyword::And), "write `and`"))]
    #[token("||", |_| Meant(Kind::Keyword(Keyword::Or), "write `or`, or a single `|` between nodes or origins"))]
    #[token("!", |_| Meant(Kind::Keyword(Keyword::Not), "write `not`"))]
    #[token("===", |_| Meant(Kind::Equal, "write `==`"))]
    #[regex("!==|<>|≠", |_| Meant(Kind::NotEqual, "write `!=`"))]
    #[regex("=<|≤", |_| Meant(Kind::LessEqual, "write `<=`"))]
    #[token("≥", |_| Meant(Kind::GreaterEqual, "write `>=`"))]
    #[token("=>", |_| Meant(Kind::Arrow, "write `implies` between conditions, `>=` to compare, or `->` for an edge"))]
    #[token("→", |_| Meant(Kind::Arrow, "write `->`"))]
    #[regex("[–—−]", |_| Meant(Kind::Minus, "write `-`"))]
    #[token(":=", |_| Meant(Kind::Assign, "write `=`"))]
    #[regex(r"\.\.\.|…", |_| Meant(Kind::DotDot, "write `..`"))]
    ForeignSymbol(Meant),
    #[token("#", rest_of_line)]
    #[token("/*", rest_of_block_comment)]
    ForeignComment,
    #[regex("r?'|[‘’]", |lexer| close(lexer, &['\'', '‘', '’'], false))]
    #[regex("[“”„]", |lexer| close(lexer, &['"', '“', '”'], false))]
    ForeignString(bool),
    #[regex(r"[\x0b\x0c\u{85}\u{a0}\u{1680}\u{2000}-\u{200d}\u{2028}\u{2029}\u{202f}\u{205f}\u{2060}\u{3000}]")]
    ForeignSpace,
    #[token(";")]
    Semicolon,
    #[regex(r"[^\x00-\x7f]", rest_of_foreign_word, priority = 0)]
    Unknown,
}

/// The token that a symbol of another language stands for, and help on writing it.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Meant(Kind, &'static str);

type Lexer<'a> = logos::Lexer<'a, Lexeme>;

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

fn bump_until(lexer: &mut Lexer, stop: impl Fn(char) -> bool) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(stop).unwrap_or(rest.len()));
}

fn rest_of_line(lexer: &mut Lexer) {
    bump_until(lexer, is_line_end);
}

fn rest_of_word(lexer: &mut Lexer) {
    bump_until(lexer, |character| !character.is_alphanumeric() && character != '_');
}

fn rest_of_foreign_word(lexer: &mut Lexer) {
    if lexer.slice().starts_with(char::is_alphabetic) {
        rest_of_word(lexer);
    }
}

fn rest_of_block_comment(lexer: &mut Lexer) {
    let rest = lexer.remainder();
    lexer.bump(rest.find("*/").map_or(rest.len(), |at| at + 2));
}

/// Takes the letters after a number, and tells where they start.
fn suffix(lexer: &mut Lexer) -> usize {
    let start = lexer.slice().len();
    rest_of_word(lexer);
    start
}

/// Takes text up to one of `quotes`, and tells whether the line had one.
fn close(lexer: &mut Lexer, quotes: &[char], escapes: bool) -> bool {
    let mut escaped = false;
    for (at, character) in lexer.remainder().char_indices().take_while(|(_, character)| !is_line_end(*character)) {
        if !escaped && quotes.contains(&character) {
            lexer.bump(at + character.len_utf8());
            return true;
        }
        escaped = escapes && !escaped && character == '\\';
    }
    rest_of_line(lexer);
    false
}

/// The token that a lexeme gives, if any, and what is wrong with it.
fn read(lexeme: Lexeme, text: &str, span: Span) -> (Option<Kind>, Option<SyntaxError>) {
    let error =
        |code, message: &str, label: &str, help: &str| Some(SyntaxError::new(code, message, span, label).help(help));
    let (kind, error) = match lexeme {
        Lexeme::Space | Lexeme::Comment => return (None, None),
        Lexeme::ForeignComment => {
            return (
                None,
                error("foreign_comment", "comments start with `//`", "not a comment", "put `//` before each line"),
            );
        }
        Lexeme::ForeignSpace => {
            let message = format!("unusual white space {}", code_point(text));
            let help = "replace it with an ordinary space; such characters often come with pasted text";
            return (None, error("unusual_space", &message, "not an ordinary space", help));
        }
        Lexeme::Semicolon => {
            let help = "remove it: a clause, edge or declaration ends where the next begins";
            return (None, error("semicolon", "there are no semicolons in Aura", "not needed", help));
        }
        Lexeme::Symbol(kind) => (kind, None),
        Lexeme::Word | Lexeme::Effect | Lexeme::Backticked(true) if name_bytes(text) > MAX_NAME_BYTES => {
            (Kind::Invalid, Some(limits::name_too_long(span)))
        }
        Lexeme::Word if text.is_ascii() => (Kind::Name, None),
        Lexeme::Effect if text.is_ascii() => (Kind::Effect, None),
        Lexeme::Word | Lexeme::Effect | Lexeme::Unknown => unknown(text, span),
        Lexeme::Backticked(closed) => backticked(text, span, closed),
        Lexeme::Quantity(suffix) => quantity(text, span, suffix),
        Lexeme::String(true) => (Kind::String, bad_escape(text, span)),
        Lexeme::String(false) => {
            let help = r#"end it with `"` on the same line; write a line break as `\n`"#;
            (Kind::Invalid, error("unterminated_string", "this string never ends", "no closing quote", help))
        }
        Lexeme::ForeignString(closed) => {
            let error =
                error("wrong_quotes", "strings take straight double quotes", "wrong quotes", r#"write `"text"`"#);
            (if closed { Kind::String } else { Kind::Invalid }, error)
        }
        Lexeme::ForeignSymbol(Meant(kind, help)) => {
            (kind, error("foreign_operator", &format!("{} is not an operator", quote(text)), "not part of Aura", help))
        }
    };
    (Some(kind), error)
}

fn name_bytes(token: &str) -> usize {
    token.strip_prefix('@').unwrap_or(token).trim_matches('`').len()
}

fn code_point(text: &str) -> String {
    format!("U+{:04X}", text.chars().next().map_or(0, u32::from))
}

fn unknown(text: &str, span: Span) -> (Kind, Option<SyntaxError>) {
    if text.contains(char::is_alphabetic) {
        let error =
            SyntaxError::new("invalid_name", format!("{} is not an identifier", quote(text)), span, "not ASCII")
                .help("put a name in backticks unless it has only ASCII letters, digits and `_`");
        return (if text.starts_with('@') { Kind::Effect } else { Kind::Name }, Some(error));
    }
    let message = format!("unexpected character {} ({})", quote(text), code_point(text));
    let error = SyntaxError::new("unexpected_character", message, span, "not part of Aura");
    let error = match text {
        "@" => error.help("an effect's name follows the `@` with no space, as in `@outbound`"),
        "$" | "€" | "£" | "¥" => error.help("amounts are plain numbers, and variables plain names"),
        "\\" => error.help("remove it: a clause may run over several lines as it is"),
        _ => error,
    };
    (Kind::Invalid, Some(error))
}

fn backticked(text: &str, span: Span, closed: bool) -> (Kind, Option<SyntaxError>) {
    let (message, label) = if !closed {
        ("this quoted name never ends", "no closing backtick on this line")
    } else if text.ends_with("``") {
        ("a name cannot be empty", "nothing between the backticks")
    } else if text.contains(char::is_control) {
        ("a name cannot hold a control character", "in this name")
    } else {
        return (if text.starts_with('@') { Kind::Effect } else { Kind::Name }, None);
    };
    (Kind::Invalid, Some(SyntaxError::new("invalid_name", message, span, label)))
}

fn quantity(text: &str, span: Span, suffix: usize) -> (Kind, Option<SyntaxError>) {
    let (amount, suffix) = text.split_at(suffix);
    if suffix.is_empty() {
        return (Kind::Number, None);
    }
    if let Some(unit) = literal::duration_unit(suffix) {
        return (Kind::Duration(unit), None);
    }
    let help = match literal::abbreviate_unit(suffix) {
        Some(unit) => format!("write {}", quote(&format!("{amount}{unit}"))),
        None => "a duration has one of the units `ms`, `s`, `m`, `h` and `d`; \
                 a name that starts with a digit needs backticks"
            .to_owned(),
    };
    let error =
        SyntaxError::new("unknown_unit", format!("unknown unit {}", quote(suffix)), span, "not a number or a duration");
    (Kind::Invalid, Some(error.help(help)))
}

fn bad_escape(text: &str, span: Span) -> Option<SyntaxError> {
    let range = literal::unquote(text).1?;
    let escape = text.get(range.clone())?;
    let span = Span::new(span.start + range.start as u32, span.start + range.end as u32);
    let help = match escape {
        r"\u" => r"write four hex digits, as in `\u00e9`, or a surrogate pair for a character above U+FFFF",
        _ => r#"write `\\` for a backslash, or use a raw string such as `r"\d+"`, which has no escapes"#,
    };
    let message = format!("invalid escape {}", quote(escape));
    Some(SyntaxError::new("invalid_escape", message, span, "not one of JSON's escapes").help(help))
}
