//! Characters that would make a policy read otherwise than it acts.
//!
//! A comment that holds U+2028 looks like two lines, of which the second may seem to be a rule. A string with a
//! zero-width space, or with one Cyrillic letter, looks like a value that it never equals.

use crate::error::quote;
use crate::{Span, SyntaxError};

/// The Cyrillic and Greek letters that most fonts draw as they do a Latin one.
const LOOK_ALIKES: &str = "\u{430}\u{435}\u{43e}\u{440}\u{441}\u{443}\u{445}\u{455}\u{456}\u{458}\u{4bb}\u{4cf}\u{501}\
    \u{51b}\u{51d}\u{405}\u{406}\u{408}\u{410}\u{412}\u{415}\u{41a}\u{41c}\u{41d}\u{41e}\u{420}\u{421}\u{422}\u{425}\
    \u{391}\u{392}\u{395}\u{396}\u{397}\u{399}\u{39a}\u{39c}\u{39d}\u{39f}\u{3a1}\u{3a4}\u{3a5}\u{3a7}\u{3bd}\u{3bf}";

/// The error for the first character of a comment that changes how the text around it is shown.
pub(crate) fn in_comment(text: &str, span: Span) -> Option<SyntaxError> {
    let (at, character) = text.char_indices().find(|(_, character)| moves_text(*character))?;
    Some(unexpected(character, at, span, MOVES_TEXT).help("remove it"))
}

/// The error for the first character of a string or a quoted name that is not what it seems.
pub(crate) fn in_quotes(text: &str, span: Span) -> Option<SyntaxError> {
    let ((at, character), label) =
        hidden(text).or_else(|| Some((look_alike(text)?, "it only looks like a Latin letter")))?;
    let escape: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let help = match text.ends_with('"') {
        true => {
            format!("type the text again or, if the character is meant, write `{escape}` in a string that is not raw")
        }
        false => "type the name again".to_owned(),
    };
    Some(unexpected(character, at, span, label).help(help))
}

const MOVES_TEXT: &str = "it changes how the text around it is shown";

fn unexpected(character: char, at: usize, token: Span, label: &str) -> SyntaxError {
    let start = token.start + at as u32;
    let message = format!("unexpected character {} (U+{:04X})", quote(&character.to_string()), u32::from(character));
    SyntaxError::new("unexpected_character", message, Span::new(start, start + character.len_utf8() as u32), label)
}

/// Other scripts and emoji need joiners and marks, so those count only after an ASCII character.
fn hidden(text: &str) -> Option<((usize, char), &'static str)> {
    text.chars().zip(text.char_indices().skip(1)).find_map(|(before, found @ (_, character))| match character {
        _ if moves_text(character) => Some((found, MOVES_TEXT)),
        _ if !before.is_ascii() => None,
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' => Some((found, "not an ordinary space")),
        _ => is_invisible(character).then_some((found, "it cannot be seen")),
    })
}

/// A word needs two ASCII letters, since one may belong to an escape such as `\n`, or end a range in a regex.
fn look_alike(text: &str) -> Option<(usize, char)> {
    let is_disguised = |word: &&str| {
        !word.is_ascii()
            && word.chars().all(|letter| letter.is_ascii() || LOOK_ALIKES.contains(letter))
            && word.chars().filter(char::is_ascii).count() >= 2
    };
    let word = text.split(|character: char| !character.is_alphabetic()).find(is_disguised)?;
    let (at, letter) = word.char_indices().find(|(_, letter)| !letter.is_ascii())?;
    Some((word.as_ptr().addr() - text.as_ptr().addr() + at, letter))
}

/// Controls, the line and paragraph separators, and what overrides the direction of writing.
fn moves_text(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{ffa0}'
    ) || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
        || matches!(character, '\u{e0000}'..='\u{e01ef}')
}
