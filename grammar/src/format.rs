//! The formatter: one layout for each sequence of tokens and comments.
//!
//! ```
//! let text = aura_grammar::format("node pay(amount:number){require small:args.amount<=100}").unwrap();
//! assert_eq!(text, "node pay(amount: number) {\n  require small: args.amount <= 100\n}\n");
//! ```
//!
//! The tree has neither comments nor parentheses, so this works on the parser's statements. `tokens` files each comment
//! under the token that it comes before. `file`, `phrase` and `bracket` say where lines may break, and `layout` decides
//! where they do.

mod bracket;
mod file;
mod gap;
mod layout;
mod phrase;
mod tokens;

use std::fmt;

use self::tokens::Tokens;
use crate::{MAX_FILE_BYTES, SyntaxError};

/// Why a text was not formatted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatError {
    /// It has these syntax errors; at least one.
    Syntax(Vec<SyntaxError>),
    /// The result would be too large to parse.
    TooLarge,
    /// The result would not have the same tokens and comments, which is a fault of the formatter.
    Changed,
}

impl std::error::Error for FormatError {}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(errors) => write!(f, "syntax error: {}", errors.first().map_or("", |error| &error.message)),
            Self::TooLarge => write!(f, "formatted, it would be above the limit of {} MiB", MAX_FILE_BYTES >> 20),
            Self::Changed => {
                f.write_str("the formatter would have changed more than its layout, which is a bug in Aura")
            }
        }
    }
}

/// Lays out the text of one `.aura` file. A byte order mark stays, and lines end in CRLF if the first one does.
///
/// It recurses as the text nests: unoptimised, the deepest file needs more than a thread's default stack.
pub fn format(text: &str) -> Result<String, FormatError> {
    let tokens = Tokens::of(text).map_err(FormatError::Syntax)?;
    let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let mut formatted = String::from(if text.starts_with('\u{feff}') { "\u{feff}" } else { "" });
    layout::print(&file::file(&tokens), if is_crlf { "\r\n" } else { "\n" }, &mut formatted);
    if formatted.len() > MAX_FILE_BYTES {
        return Err(FormatError::TooLarge);
    }
    let is_same = Tokens::of(&formatted).is_ok_and(|again| again.says_the_same_as(&tokens));
    if is_same { Ok(formatted) } else { Err(FormatError::Changed) }
}
