//! What is known of an argument once its word is expanded: braces, `~`, globs and quote removal.

use super::syntax::{Effect, Expansion, ExpansionKind, Piece, is_digits};
use super::variables::Values;
use crate::builtin::EvalError;

/// Words that one word's braces are expanded to. With more, it is computed.
const MAX_BRACE_WORDS: usize = 64;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kind {
    Literal,
    Glob,
    /// One argument, whose text is unknown.
    Computed,
    /// Any number of unknown arguments.
    Split,
}

#[derive(Clone)]
pub struct Argument {
    /// Without quotes, and with expansions as written.
    pub text: String,
    pub kind: Kind,
    /// How many bytes at the start of the text are certain.
    known: usize,
    /// Whether its leading `~` is the home folder.
    pub is_home: bool,
    /// Whether it is digits, or an expansion that gives only those.
    pub is_number: bool,
    /// The variable whose value it is, if it is nothing else.
    pub variable: Option<String>,
}

/// What may be taken at face value where a word is expanded.
pub struct Reading {
    pub values: Values,
    pub trusts_programs: bool,
    pub trusts_home: bool,
}

impl Argument {
    pub fn new(text: &str, kind: Kind) -> Self {
        let is_literal = kind == Kind::Literal;
        let known = if is_literal { text.len() } else { 0 };
        Self {
            text: text.to_owned(),
            kind,
            known,
            is_home: false,
            is_number: is_literal && is_digits(text),
            variable: None,
        }
    }

    /// Expands everything but braces.
    pub fn of<'a>(pieces: impl IntoIterator<Item = &'a Piece>, reading: &Reading) -> Self {
        let pieces: Vec<_> = pieces.into_iter().collect();
        let mut argument = Self { is_number: true, ..Self::new("", Kind::Literal) };
        let last_bracket = pieces.iter().rposition(|piece| piece.bare() == Some(']'));
        let mut previous = None;
        let mut has_equals = false;
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Quoted(text) => argument.push(text, Kind::Literal),
                Piece::Expansion(expansion) => argument.push_expansion(expansion, reading),
                Piece::Bare(letter) => {
                    let kind = match letter {
                        '*' | '?' => Kind::Glob,
                        '[' if last_bracket > Some(index) => Kind::Glob,
                        '~' if index == 0 => {
                            let is_own = pieces.get(1).is_none_or(|next| next.bare() == Some('/'));
                            argument.is_home = is_own && reading.trusts_home;
                            if argument.is_home { Kind::Literal } else { Kind::Computed }
                        }
                        '~' if has_equals && matches!(previous, Some('=' | ':')) => Kind::Computed,
                        _ => Kind::Literal,
                    };
                    has_equals |= *letter == '=' && !argument.text.starts_with('-');
                    argument.push(letter.encode_utf8(&mut [0; 4]), kind);
                }
            }
            previous = piece.bare();
        }
        // In `${HOME}x` the name goes on.
        if argument.is_home && argument.text != "~" && !argument.text.starts_with("~/") {
            return Self::new(&argument.text, Kind::Split);
        }
        let mut filled = pieces.iter().filter(|piece| !matches!(piece, Piece::Quoted(text) if text.is_empty()));
        if let (Some(Piece::Expansion(only)), None) = (filled.next(), filled.next())
            && let ExpansionKind::Variable(name) = &only.kind
        {
            argument.variable = Some(name.clone());
        }
        argument
    }

    fn push_expansion(&mut self, expansion: &Expansion, reading: &Reading) {
        if let Some(value) = reading.values.of(expansion).filter(|value| !value.is_home || self.text.is_empty()) {
            self.is_home |= value.is_home;
            return self.push(&value.text, value.kind);
        }
        let script = match (&expansion.kind, expansion.effects.as_slice()) {
            (ExpansionKind::Output, [Effect::Runs(script)]) if reading.trusts_programs => Some(script),
            _ => None,
        };
        if let Some(message) = message(expansion, reading) {
            return self.push(&message, Kind::Literal);
        }
        let gives_number =
            matches!(expansion.kind, ExpansionKind::Number) || script.is_some_and(|script| script.prints_number());
        let is_number = self.is_number && gives_number;
        let is_list = script.is_none() && expansion.source.contains('@');
        self.push(&expansion.source, if expansion.is_quoted && !is_list { Kind::Computed } else { Kind::Split });
        self.is_number = is_number;
    }

    fn push(&mut self, text: &str, kind: Kind) {
        self.text.push_str(text);
        self.is_number &= text.is_empty() || is_digits(text);
        self.kind = match (self.kind, kind) {
            (Kind::Glob, Kind::Computed) | (Kind::Computed, Kind::Glob) => Kind::Split,
            (old, new) if new > old => new,
            (old, _) => old,
        };
        if self.kind == Kind::Literal {
            self.known = self.text.len();
        }
    }

    pub fn literal(&self) -> Result<&str, EvalError> {
        if self.kind == Kind::Literal { Ok(&self.text) } else { Err(EvalError) }
    }

    pub fn is(&self, text: &str) -> bool {
        self.kind == Kind::Literal && self.text == text
    }

    /// Whether it is certainly exactly one argument.
    pub fn is_single(&self) -> bool {
        matches!(self.kind, Kind::Literal | Kind::Computed)
    }

    /// The text that it certainly starts with.
    pub fn prefix(&self) -> &str {
        self.text.get(..self.known).unwrap_or_default()
    }

    /// The argument without this many bytes of its prefix.
    pub fn after(&self, bytes: usize) -> Self {
        let rest = Self::new(self.text.get(bytes..).unwrap_or_default(), self.kind);
        Self { known: self.known.saturating_sub(bytes), ..rest }
    }

    /// The argument after a wrapper has put unknown text in place of a marker.
    pub fn replacing(&self, marker: &str, kind: Kind) -> Self {
        let mut replaced = self.clone();
        if let Some(start) = self.text.find(marker) {
            replaced.push("", kind);
            replaced.known = self.known.min(start);
            replaced.is_number = false;
        }
        replaced
    }
}

/// The text of `"$(cat <<'EOF' … EOF)"`, where that is a literal word.
pub fn message(expansion: &Expansion, reading: &Reading) -> Option<String> {
    match (&expansion.kind, expansion.effects.as_slice()) {
        (ExpansionKind::Output, [Effect::Runs(script)]) if expansion.is_quoted && reading.trusts_programs => {
            script.message()
        }
        _ => None,
    }
}

/// Whether bash might expand braces in the word.
pub fn has_braces(pieces: &[Piece]) -> bool {
    let mut letters = pieces.iter().map(Piece::bare);
    let mut previous = None;
    letters.any(|letter| letter == Some('{'))
        && letters.any(|letter| {
            let is_range = std::mem::replace(&mut previous, letter) == Some('.') && letter == Some('.');
            is_range || letter == Some(',')
        })
        && letters.any(|letter| letter == Some('}'))
}

/// The arguments that a word's braces give, if all are plain lists such as `{a,b}` and the word is otherwise text.
pub fn expand_braces(pieces: &[Piece], reading: &Reading) -> Option<Vec<Argument>> {
    let is = |letter| move |piece: &Piece| piece.bare() == Some(letter);
    if pieces.iter().any(|piece| matches!(piece, Piece::Expansion(_) | Piece::Bare('$' | '~'))) {
        return None;
    }
    let mut groups = pieces.split(is('{'));
    let head = groups.next().filter(|head| !head.iter().any(is('}')))?;
    let mut words = vec![vec![head]];
    for group in groups {
        let mut parts = group.split(is('}'));
        let (Some(list), Some(tail), None) = (parts.next(), parts.next(), parts.next()) else { return None };
        let choices: Vec<_> = list.split(is(',')).collect();
        if choices.len() < 2 || words.len() * choices.len() > MAX_BRACE_WORDS {
            return None;
        }
        words = words
            .iter()
            .flat_map(|word| choices.iter().map(move |choice| [word.as_slice(), &[*choice, tail]].concat()))
            .collect();
    }
    words.retain(|word| word.iter().any(|part| !part.is_empty()));
    Some(words.into_iter().map(|word| Argument::of(word.into_iter().flatten(), reading)).collect())
}
