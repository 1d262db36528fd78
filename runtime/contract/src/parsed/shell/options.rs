//! Reads a command's leading options, as `getopt_long` does when it stops at the first operand.

use super::argument::{Argument, Kind};
use super::refuse_if;
use crate::builtin::EvalError;

/// The options of a command, with dashes, separated by spaces. One that ends in `=` takes a value, and one that ends
/// in `?` may have one attached.
#[derive(Clone, Copy)]
pub struct Grammar(pub &'static str);

pub struct Options<'a> {
    given: Vec<(&'static str, Option<Argument>)>,
    pub operands: &'a [Argument],
}

impl Grammar {
    /// Fails on an unknown option, and on an argument that may or may not be one.
    pub fn read(self, arguments: &[Argument]) -> Result<Options<'_>, EvalError> {
        let mut options = Options { given: Vec::new(), operands: arguments };
        while let Some((argument, rest)) = options.operands.split_first() {
            let prefix = argument.prefix();
            refuse_if(prefix.is_empty() && argument.kind != Kind::Literal)?;
            if !prefix.starts_with('-') || argument.is("-") {
                break;
            }
            refuse_if(!argument.is_single())?;
            options.operands = rest;
            if argument.is("--") {
                break;
            } else if !prefix.starts_with("--") {
                self.cluster(argument, &mut options)?;
            } else if let Some((name, _)) = prefix.split_once('=') {
                options.given.push((self.find(name)?.0, Some(argument.after(name.len() + 1))));
            } else {
                let (name, value) = self.find(argument.literal()?)?;
                options.add(name, value == "=")?;
            }
        }
        Ok(options)
    }

    fn cluster(self, argument: &Argument, options: &mut Options) -> Result<(), EvalError> {
        for (index, letter) in argument.prefix().char_indices().skip(1) {
            let (name, value) = self.find(&format!("-{letter}"))?;
            if !value.is_empty() && index + 1 < argument.prefix().len() {
                options.given.push((name, Some(argument.after(index + 1))));
                return Ok(());
            }
            options.add(name, value == "=")?;
        }
        argument.literal().map(drop)
    }

    fn find(self, name: &str) -> Result<(&'static str, &'static str), EvalError> {
        let mut entries =
            self.0.split_whitespace().map(|entry| entry.split_at(entry.trim_end_matches(['=', '?']).len()));
        entries.find(|(known, _)| *known == name).ok_or(EvalError)
    }
}

impl Options<'_> {
    fn add(&mut self, name: &'static str, takes_value: bool) -> Result<(), EvalError> {
        let value = if takes_value { Some(self.take_operand()?) } else { None };
        self.given.push((name, value));
        Ok(())
    }

    pub fn take_operand(&mut self) -> Result<Argument, EvalError> {
        let (operand, rest) = self.operands.split_first().filter(|(first, _)| first.is_single()).ok_or(EvalError)?;
        self.operands = rest;
        Ok(operand.clone())
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.given.iter().any(|(name, _)| names.contains(name))
    }

    pub fn values(&self, names: &'static [&str]) -> impl Iterator<Item = &Argument> {
        self.given.iter().filter(|(name, _)| names.contains(name)).filter_map(|(_, value)| value.as_ref())
    }
}
