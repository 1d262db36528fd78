//! A parsed script. The grammar's tree holds only numbers, each of which names one of the lexer's units.

use brush_parser::ast;

use crate::builtin::EvalError;

/// The words that bash reads as syntax at the start of a command.
pub const RESERVED: &[&str] = &[
    "!", "[[", "]]", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if",
    "in", "select", "then", "until", "while",
];

/// Which shell reads a script.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Bash,
    /// Some other shell, which may read bash's extensions as something else.
    Portable,
}

pub struct Script {
    pub program: ast::Program,
    pub units: Vec<Unit>,
}

pub enum Unit {
    Word(Word),
    /// `name=(…)`.
    Array(String, Vec<Word>),
    Redirect(Redirect),
    /// `[[ … ]]`, without its brackets and connectives.
    Test(Vec<Word>),
    /// `(( … ))`.
    Arithmetic(Vec<Effect>),
}

pub struct Redirect {
    pub descriptor: Option<u32>,
    pub operator: &'static str,
    /// The file, the descriptor, or the text of a here-document.
    pub target: Word,
    /// Whether it is a here-document with a quoted delimiter.
    pub is_verbatim: bool,
}

#[derive(Default)]
pub struct Word(pub Vec<Piece>);

pub enum Piece {
    Bare(char),
    Quoted(String),
    Expansion(Box<Expansion>),
}

pub struct Expansion {
    pub source: String,
    pub kind: ExpansionKind,
    pub is_quoted: bool,
    pub effects: Vec<Effect>,
}

pub enum ExpansionKind {
    /// `$name` or `${name}`.
    Variable(String),
    /// Arithmetic, a length or a status.
    Number,
    /// The output of its one effect.
    Output,
    /// The name of a pipe.
    Pipe,
    Other,
}

/// What expanding something does, apart from giving text.
pub enum Effect {
    Runs(Script),
    /// `>(…)`: the script reads what a command writes.
    Feeds(Script),
    /// The script's output is evaluated as arithmetic.
    EvaluatesOutput(Script),
    /// The variable's value is evaluated as arithmetic, which runs any substitution in a subscript.
    Evaluates(String),
    AssignsNumber(String),
    AssignsText(String),
}

impl Script {
    pub fn unit(&self, token: &str) -> Result<&Unit, EvalError> {
        let index: usize = token.trim_start_matches("a=").parse().map_err(|_| EvalError)?;
        self.units.get(index).ok_or(EvalError)
    }

    pub fn word(&self, token: &str) -> Result<&Word, EvalError> {
        match self.unit(token)? {
            Unit::Word(word) => Ok(word),
            _ => Err(EvalError),
        }
    }

    /// Its commands, if it is one foreground pipeline whose status is its last command's.
    pub fn sole_pipeline(&self) -> Option<&[ast::Command]> {
        let [list] = self.program.complete_commands.as_slice() else { return None };
        let [ast::CompoundListItem(chain, ast::SeparatorOperator::Sequence)] = list.0.as_slice() else { return None };
        (chain.additional.is_empty() && !chain.first.bang && chain.first.timed.is_none()).then_some(&chain.first.seq)
    }

    /// What it prints, if it is a bare `cat` of one quoted here-document and nothing else.
    pub fn message(&self) -> Option<String> {
        let ([Unit::Word(cat), Unit::Redirect(document)] | [Unit::Redirect(document), Unit::Word(cat)]) =
            self.units.as_slice()
        else {
            return None;
        };
        let is_message = matches!(self.sole_pipeline()?, [ast::Command::Simple(_)])
            && cat.bare()? == "cat"
            && document.is_verbatim
            && document.descriptor.unwrap_or(0) == 0;
        Some(document.target.literal().filter(|_| is_message)?.trim_end_matches('\n').to_owned())
    }

    /// Whether it can print nothing but numbers.
    pub fn prints_number(&self) -> bool {
        let Some([.., ast::Command::Simple(last)]) = self.sole_pipeline() else { return false };
        let mut words = Vec::new();
        for token in tokens(last).unwrap_or_default() {
            match self.unit(token) {
                Ok(Unit::Word(word)) => words.push(word.literal().unwrap_or_default()),
                Ok(Unit::Redirect(redirect)) if redirect.operator == "<" => {}
                _ => return false,
            }
        }
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        matches!(words.as_slice(), ["wc", "-l" | "-c" | "-w" | "-m"] | ["date", "+%s" | "+%s%N"] | ["nproc"])
    }
}

/// The tokens of a simple command's units, in order.
pub fn tokens(command: &ast::SimpleCommand) -> Result<Vec<&str>, EvalError> {
    fn token(item: &ast::CommandPrefixOrSuffixItem) -> Result<&str, EvalError> {
        use ast::CommandPrefixOrSuffixItem::{AssignmentWord, IoRedirect, ProcessSubstitution, Word};
        match item {
            Word(word) | AssignmentWord(_, word) => Ok(&word.value),
            IoRedirect(redirect) => redirect_token(redirect),
            ProcessSubstitution(..) => Err(EvalError),
        }
    }
    let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0).map(token);
    let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0).map(token);
    prefix.chain(command.word_or_name.iter().map(|word| Ok(word.value.as_str()))).chain(suffix).collect()
}

pub fn redirect_token(redirect: &ast::IoRedirect) -> Result<&str, EvalError> {
    match redirect {
        ast::IoRedirect::File(None, _, ast::IoFileRedirectTarget::Filename(word)) => Ok(&word.value),
        _ => Err(EvalError),
    }
}

impl Word {
    /// Its text, if nothing in it is quoted or expanded.
    pub fn bare(&self) -> Option<String> {
        self.0.iter().map(Piece::bare).collect()
    }

    /// Its text without quotes, if it holds no expansion.
    pub fn literal(&self) -> Option<String> {
        self.0.iter().try_fold(String::new(), |mut text, piece| {
            match piece {
                Piece::Bare(letter) => text.push(*letter),
                Piece::Quoted(quoted) => text.push_str(quoted),
                Piece::Expansion(_) => return None,
            }
            Some(text)
        })
    }

    /// The name and the value, if it has the form `name=value` or `name+=value`.
    pub fn assignment(&self) -> Option<(String, &[Piece])> {
        let equals = self.0.iter().position(|piece| piece.bare() == Some('='))?;
        let target: String = self.0.iter().take(equals).map(Piece::bare).collect::<Option<_>>()?;
        let name = target.strip_suffix('+').unwrap_or(&target);
        is_name(name).then_some((name.to_owned(), self.0.get(equals + 1..)?))
    }

    pub fn push_quoted(&mut self, letter: char) {
        match self.0.last_mut() {
            Some(Piece::Quoted(text)) => text.push(letter),
            _ => self.0.push(Piece::Quoted(letter.into())),
        }
    }

    pub fn into_effects(self) -> impl Iterator<Item = Effect> {
        self.0.into_iter().flat_map(|piece| match piece {
            Piece::Expansion(expansion) => expansion.effects,
            _ => Vec::new(),
        })
    }
}

impl Piece {
    pub fn bare(&self) -> Option<char> {
        if let Self::Bare(letter) = self { Some(*letter) } else { None }
    }
}

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_name_letter)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
