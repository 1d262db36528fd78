//! Shells that the line starts, and where each gets its code.

use super::argument::Argument;
use super::facts::is_descriptor;
use super::refuse_if;
use super::syntax::Dialect;
use super::walk::{Input, Place, Walk};
use crate::builtin::EvalError;

const LONG_OPTIONS: &[&str] =
    &["--login", "--noediting", "--noprofile", "--norc", "--posix", "--restricted", "--verbose"];

impl Walk {
    pub fn shell(&mut self, dialect: Dialect, mut arguments: &[Argument], place: &Place) -> Result<(), EvalError> {
        let mut letters = String::new();
        while let Some((argument, rest)) = arguments.split_first() {
            let option = argument.literal()?;
            if !option.starts_with(['-', '+']) {
                break;
            }
            arguments = rest;
            match option {
                "-" | "--" => break,
                "--version" | "--help" => return Ok(()),
                _ if LONG_OPTIONS.contains(&option) => continue,
                _ => self.setting(option)?,
            }
            for letter in option.chars().skip(1) {
                refuse_if(!"abcefhilmnoprstuvxCEOPT".contains(letter))?;
                letters.push(letter);
                if matches!(letter, 'o' | 'O') {
                    let (name, rest) = arguments.split_first().ok_or(EvalError)?;
                    self.setting(name.literal()?)?;
                    arguments = rest;
                }
            }
        }
        let mut place = Place { dialect, ..place.clone() };
        if letters.contains('c') {
            // dash goes on to its input if it has both.
            refuse_if(letters.contains('s'))?;
            place.share_input();
            return self.code(arguments.first().ok_or(EvalError)?.literal()?, &place);
        }
        // An interactive shell expands `!` in what it reads.
        refuse_if(letters.contains('i') && matches!(place.input, Input::Text(_)))?;
        match arguments.first().filter(|_| !letters.contains('s')) {
            Some(file) if !file.is("/dev/stdin") => Self::script_file(Some(file)),
            _ => self.run_input(&place),
        }
    }

    /// A script in a file is a program like any other, unless its name is computed or the line can fill it.
    pub fn script_file(file: Option<&Argument>) -> Result<(), EvalError> {
        file.map_or(Ok(()), |file| refuse_if(is_descriptor(file.literal()?)))
    }

    /// The command just listed is a shell that runs its standard input.
    pub fn run_input(&mut self, place: &Place) -> Result<(), EvalError> {
        let first = self.commands.len();
        match &place.input {
            Input::Text(code) => {
                self.code(code, &place.reading(Input::Unknown))?;
                // These take part of the script away from the shell, which then reads the rest differently.
                let takes_input = |program: &str| matches!(super::command::base_name(program), "read" | "head" | "dd");
                return refuse_if(self.commands.iter().skip(first).any(|it| !it.is_piped && takes_input(&it.program)));
            }
            Input::Unknown | Input::Pipe { is_quoted: true } => return Err(EvalError),
            Input::Inherited | Input::File | Input::Pipe { is_quoted: false } => {}
        }
        self.facts.runs_inherited_input = true;
        self.commands.last_mut().ok_or(EvalError)?.runs_input = true;
        Ok(())
    }
}
