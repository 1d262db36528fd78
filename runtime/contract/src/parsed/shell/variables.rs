//! The values that a line itself gives its variables, for the second reading that the `expanded_` fields report.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brush_parser::ast;

use super::argument::{Argument, Kind};
use super::syntax::{self, Expansion, ExpansionKind, Script, Unit};
use super::walk::{Place, Walk};
use crate::builtin::EvalError;

/// Variables that are followed at one time.
const MAX_VARIABLES: usize = 32;

/// Rounds of all the loops of a line that are spelt out.
const MAX_ROUNDS: usize = 64;

/// Bytes of a value that is followed.
const MAX_VALUE_BYTES: usize = 256;

/// The variables whose value is certain at some point of a line.
#[derive(Clone, Default)]
pub struct Values(Rc<BTreeMap<String, Argument>>);

/// What a walk follows. By default, nothing.
#[derive(Default)]
pub struct Variables {
    /// Those that only one place of the line assigns.
    steady: BTreeSet<String>,
    pub values: Values,
    rounds: usize,
}

impl Values {
    /// What the expansion gives, if it is a plain variable and the shell will not split or match its value.
    pub fn of(&self, expansion: &Expansion) -> Option<&Argument> {
        let ExpansionKind::Variable(name) = &expansion.kind else { return None };
        let value = self.0.get(name).filter(|_| expansion.source.trim_matches(['$', '{', '}']) == name)?;
        let is_plain = |letter: char| letter.is_alphanumeric() || "/._-+:=,@%~".contains(letter);
        (expansion.is_quoted || !value.text.is_empty() && value.text.chars().all(is_plain)).then_some(value)
    }
}

impl Variables {
    pub fn following(steady: BTreeSet<String>, trusts_home: bool) -> Self {
        let mut home = Argument::new("~", Kind::Literal);
        home.is_home = true;
        let values = Values(Rc::new(trusts_home.then(|| ("HOME".to_owned(), home)).into_iter().collect()));
        Self { steady, values, rounds: 0 }
    }

    fn can_follow(&self, name: &str, value: &Argument) -> bool {
        self.steady.contains(name)
            && self.values.0.len() < MAX_VARIABLES
            && value.kind <= Kind::Glob
            && value.text.len() <= MAX_VALUE_BYTES
    }

    pub fn set(&mut self, name: &str, value: Argument) {
        Rc::make_mut(&mut self.values.0).insert(name.to_owned(), value);
    }

    /// Whether a loop over these values is spelt out, which uses up its rounds.
    pub fn unrolls(&mut self, name: &str, values: &[Argument]) -> bool {
        let unrolls = !values.is_empty()
            && self.rounds + values.len() <= MAX_ROUNDS
            && values.iter().all(|value| self.can_follow(name, value));
        self.rounds += if unrolls { values.len() } else { 0 };
        unrolls
    }
}

impl Walk {
    /// Notes the value, if the pipeline is one assignment of plain text and nothing else.
    pub fn follow(&mut self, script: &Script, pipeline: &ast::Pipeline, place: &Place) -> Result<(), EvalError> {
        let [ast::Command::Simple(command)] = pipeline.seq.as_slice() else { return Ok(()) };
        let mut tokens = syntax::tokens(command)?.into_iter();
        let (Some(token), None) = (tokens.next(), tokens.next()) else { return Ok(()) };
        let Unit::Word(word) = script.unit(token)? else { return Ok(()) };
        let Some((name, pieces)) = word.assignment() else { return Ok(()) };
        let appends = word.0.len() != name.len() + 1 + pieces.len();
        let value = Argument::of(pieces, &self.reading(place));
        // An assignment expands `~` after a colon too, and matches no pattern.
        let is_plain = value.kind == Kind::Literal && !value.text.contains(":~");
        if !appends && is_plain && self.variables.can_follow(&name, &value) {
            self.variables.set(&name, value);
        }
        Ok(())
    }
}
