//! Characters that would make a policy read otherwise than it acts.
//!
//! A comment that holds U+2028 looks like two lines, of which the second may seem to be a rule. A string with a
//! zero-width space, or a name with one Cyrillic letter, looks like a value that it never equals. Text in other scripts
//! needs many of the same characters, so they are refused only where they pass for something else.

use std::collections::HashSet;

use crate::ast::{ClauseKind, DeclarationKind, File, Str};
use crate::error::quote;
use crate::{Span, SyntaxError};

/// The Cyrillic and Greek letters that most fonts draw as they do a Latin one.
const LOOK_ALIKES: &str = "\u{430}\u{435}\u{43e}\u{440}\u{441}\u{443}\u{445}\u{455}\u{456}\u{458}\u{4bb}\u{4cf}\u{501}\
    \u{51b}\u{51d}\u{405}\u{406}\u{408}\u{410}\u{412}\u{415}\u{41a}\u{41c}\u{41d}\u{41e}\u{420}\u{421}\u{422}\u{425}\
    \u{391}\u{392}\u{395}\u{396}\u{397}\u{399}\u{39a}\u{39c}\u{39d}\u{39f}\u{3a1}\u{3a4}\u{3a5}\u{3a7}\u{3bd}\u{3bf}";

/// A character and its place in a token, and what is wrong with it.
type Found = ((usize, char), &'static str);

/// The errors in these comments, strings and quoted names of a file.
pub(crate) fn errors<'a>(
    source: &'a str,
    tokens: &'a [Span],
    file: &File,
) -> impl Iterator<Item = SyntaxError> + use<'a> {
    let messages: HashSet<_> = messages(file).map(|message| message.span.start).collect();
    tokens.iter().filter_map(move |&span| match &source[span.range()] {
        text if text.starts_with("//") || messages.contains(&span.start) => in_prose(text, span),
        text if text.ends_with('`') => in_name(text, span),
        text => in_string(text, span),
    })
}

/// The strings that are only ever shown, so that a character that is hidden in one changes no verdict.
fn messages(file: &File) -> impl Iterator<Item = &Str> {
    let clauses = file.declarations.iter().flat_map(|declaration| match &declaration.kind {
        DeclarationKind::Node(node) => &node.clauses[..],
        DeclarationKind::Each { clauses, .. } => clauses,
        _ => &[],
    });
    clauses.filter_map(|clause| match &clause.kind {
        ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => rule.message.as_ref(),
        ClauseKind::Let { message, .. } => message.as_ref(),
        ClauseKind::Waive { reason, .. } => Some(reason),
        _ => None,
    })
}

/// The error for a comment or a message that changes how the text around it is shown. A comment may end in a page break.
fn in_prose(text: &str, span: Span) -> Option<SyntaxError> {
    Some(unexpected(moving(text.trim_end(), true)?, span).help("remove it"))
}

/// The error for a string that is not what it seems. It may have look-alike letters, as a list of fakes does.
fn in_string(text: &str, span: Span) -> Option<SyntaxError> {
    let found @ ((_, character), _) = moving(text, is_foreign(text)).or_else(|| hidden(text))?;
    let escape = match u16::try_from(character) {
        Err(_) if text.starts_with('r') => character.escape_unicode().to_string(),
        _ => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    let place = if text.starts_with('r') { ", which a regex reads, but no other raw string" } else { "" };
    Some(
        unexpected(found, span)
            .help(format!("type the text again or, if the character is meant, write `{escape}`{place}")),
    )
}

/// The error for a quoted name that is not what it seems.
fn in_name(text: &str, span: Span) -> Option<SyntaxError> {
    let found = moving(text, is_foreign(text)).or_else(|| hidden(text)).or_else(|| look_alike(text))?;
    Some(
        unexpected(found, span).help("type the name again; a glob with a `\\u` escape takes a tool that really has it"),
    )
}

fn unexpected(((at, character), label): Found, token: Span) -> SyntaxError {
    let start = token.start + at as u32;
    let message = format!("unexpected character {} (U+{:04X})", quote(&character.to_string()), u32::from(character));
    SyntaxError::new("unexpected_character", message, Span::new(start, start + character.len_utf8() as u32), label)
}

fn is_foreign(text: &str) -> bool {
    text.contains(|letter: char| !letter.is_ascii() && letter.is_alphabetic())
}

/// A control, a line break or an override of direction. Text that `may_embed` or isolate a direction has to end that again.
fn moving(text: &str, may_embed: bool) -> Option<Found> {
    const LABEL: &str = "it changes how the text around it is shown";
    let mut open = Vec::new();
    for found @ (_, character) in text.char_indices() {
        match character {
            '\u{202a}' | '\u{202b}' if may_embed => open.push((found, '\u{202c}')),
            '\u{2066}'..='\u{2068}' if may_embed => open.push((found, '\u{2069}')),
            _ if open.pop_if(|(_, closer)| *closer == character).is_some() => {}
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => return Some((found, LABEL)),
            _ if character.is_control() && character != '\t' => return Some((found, LABEL)),
            _ => {}
        }
    }
    open.first().map(|(found, _)| (*found, LABEL))
}

/// What cannot be seen in a text that seems to be all ASCII. A space in a number, or before a sign as in French, is
/// typography.
fn hidden(text: &str) -> Option<Found> {
    let is_space = |character| matches!(character, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}');
    if !text.chars().all(|character| character.is_ascii() || is_space(character) || is_invisible(character)) {
        return None;
    }
    text.char_indices().filter(|(_, character)| !character.is_ascii()).find_map(|found @ (at, character)| {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_typography = before.ends_with(char::is_numeric) || after.starts_with([':', ';', '!', '?']);
        match is_space(character) {
            true => (!is_typography).then_some((found, "not an ordinary space")),
            false => Some((found, "it cannot be seen")),
        }
    })
}

/// The first letter of another script in a word that seems to be all Latin.
fn look_alike(text: &str) -> Option<Found> {
    let is_disguised = |word: &&str| {
        !word.is_ascii()
            && word.contains(|letter: char| letter.is_ascii())
            && word.chars().all(|letter| letter.is_ascii() || LOOK_ALIKES.contains(letter))
    };
    let word = text.split(|character: char| !character.is_alphabetic()).find(is_disguised)?;
    let (at, letter) = word.char_indices().find(|(_, letter)| !letter.is_ascii())?;
    Some(((word.as_ptr().addr() - text.as_ptr().addr() + at, letter), "it only looks like a Latin letter"))
}

fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{ffa0}'
    ) || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
        || matches!(character, '\u{e0000}'..='\u{e01ef}')
}
