//! The syntax of the Aura language: text in, a syntax tree and errors out.
//!
//! ```
//! let parsed = aura_grammar::parse("node pay(amount: number) { requre small: args.amount <= 100 }");
//! assert_eq!(parsed.file.declarations.len(), 1);
//! assert_eq!(parsed.errors[0].help.as_deref(), Some("did you mean `require`?"));
//! ```
//!
//! The lexer makes tokens. `outline` cuts them into pieces (declarations, clauses and edges), while `piece` decides
//! which words are keywords. `grammar.lalrpop` parses each piece. Where that fails, `explain` words the error and
//! `salvage` keeps the piece's name.

pub mod ast;
mod boundary;
mod disguise;
mod error;
mod explain;
mod format;
mod keyword;
mod lexer;
mod limits;
mod literal;
mod nesting;
mod outline;
mod piece;
mod salvage;
mod span;
pub mod statement;
mod token;

lalrpop_util::lalrpop_mod!(
    #[allow(unused_imports, clippy::all, clippy::panic, clippy::unwrap_used, reason = "generated code")]
    grammar
);

pub use error::{SyntaxError, excerpt};
pub use format::{FormatError, format};
pub use limits::{MAX_DEPTH, MAX_ERRORS, MAX_FILE_BYTES, MAX_NAME_BYTES};
pub use span::Span;

/// A syntax tree, and what was wrong with its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    /// As much of the file as could be understood.
    pub file: ast::File,
    /// The faults, in the order of the text. The tree must not be compiled unless this is empty.
    pub errors: Vec<SyntaxError>,
}

/// Parses the text of one `.aura` file, going on after errors to find the others.
pub fn parse(text: &str) -> Parsed {
    parse_keeping(text, None)
}

/// As [`parse`], for an earlier version of a file. Nobody can correct it, so it may read otherwise than it acts.
pub fn parse_earlier(text: &str) -> Parsed {
    parse_as_it_acts(text, None).0.in_order()
}

fn parse_keeping<'a>(text: &'a str, pieces: Option<&mut Vec<piece::Piece<'a>>>) -> Parsed {
    let (mut parsed, unusual) = parse_as_it_acts(text, pieces);
    parsed.errors.extend(disguise::errors(text, &unusual, &parsed.file).take(MAX_ERRORS + 1));
    parsed.in_order()
}

/// Also gives the tokens that may be disguised.
fn parse_as_it_acts<'a>(text: &'a str, pieces: Option<&mut Vec<piece::Piece<'a>>>) -> (Parsed, Vec<Span>) {
    if text.len() > MAX_FILE_BYTES {
        return (Parsed::refused(vec![limits::file_too_large(text.len())]), Vec::new());
    }
    let mut lexed = lexer::lex(text);
    let unusual = std::mem::take(&mut lexed.unusual);
    let parsed =
        if lexed.errors.len() > MAX_ERRORS { Parsed::refused(lexed.errors) } else { outline::parse(lexed, pieces) };
    (parsed, unusual)
}

impl Parsed {
    /// With the first errors only, in the order of the text.
    fn in_order(mut self) -> Self {
        self.errors.sort_by_key(|error| error.span.start);
        if let Some(span) = self.errors.get(MAX_ERRORS).map(|error| error.span) {
            self.errors.truncate(MAX_ERRORS);
            self.errors.push(limits::too_many_errors(span));
        }
        self
    }

    /// A file that was not read to its end, and so may declare anything.
    fn refused(errors: Vec<SyntaxError>) -> Self {
        let unread = ast::Declaration { doc: None, kind: ast::DeclarationKind::Error, span: Span::default() };
        Self { file: ast::File { declarations: vec![unread] }, errors }
    }
}
