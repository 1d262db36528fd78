//! Walks one simple command: its expansions, assignments and redirections, and then what it runs.

use brush_parser::ast;

use super::argument::{self, Argument, Kind, Reading};
use super::facts::is_descriptor;
use super::folders::Outcome;
use super::refuse_if;
use super::syntax::{self, Dialect, Effect, Piece, RESERVED, Redirect, Script, Unit, Word, is_digits};
use super::walk::{Command, File, Input, Place, Walk};
use crate::builtin::EvalError;

/// The builtins whose `name=value` arguments are expanded as assignments are.
pub const DECLARATIONS: &[&str] = &["declare", "export", "local", "readonly", "typeset"];

/// What each argument is charged beyond its text.
const ARGUMENT_BYTES: usize = 160;

/// What each command is charged beyond its arguments and folders.
const COMMAND_BYTES: usize = 400;

/// Whether a command runs in the shell itself, where a builtin can change its folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Shell,
    Either,
    Program,
}

impl Place {
    /// Several commands are to share the input, so one may leave another any part of it.
    pub fn share_input(&mut self) {
        if matches!(self.input, Input::Text(_)) {
            self.input = Input::Unknown;
        }
    }
}

impl Walk {
    pub fn simple(
        &mut self,
        script: &Script,
        command: &ast::SimpleCommand,
        place: &Place,
    ) -> Result<Outcome, EvalError> {
        let (mut arguments, mut redirects) = (Vec::<Argument>::new(), Vec::new());
        let (mut has_program, mut declares) = (false, false);
        for token in syntax::tokens(command)? {
            match script.unit(token)? {
                Unit::Redirect(redirect) => redirects.push(redirect),
                Unit::Test(words) => self.test(words, place)?,
                Unit::Arithmetic(effects) => self.effects(effects, place)?,
                Unit::Array(name, elements) => {
                    refuse_if(has_program && !declares)?;
                    self.array(name, elements, place)?;
                    if declares {
                        arguments.push(Argument::new(name, Kind::Literal));
                    }
                }
                Unit::Word(word) => match word.assignment() {
                    Some((name, value)) if !has_program => {
                        let value = self.expand(value, place)?;
                        self.facts.assign(&name, Some(&value))?;
                    }
                    Some(_) if declares && !argument::has_braces(&word.0) => {
                        let mut assignment = self.expand(&word.0, place)?;
                        if !assignment.is_single() {
                            assignment.kind = Kind::Computed;
                        }
                        arguments.push(assignment);
                    }
                    _ => {
                        if !has_program {
                            declares = word.bare().is_some_and(|name| DECLARATIONS.contains(&name.as_str()));
                        }
                        has_program = true;
                        arguments.extend(self.arguments(word, place)?);
                    }
                },
            }
        }
        let mut inner = place.clone();
        for redirect in &redirects {
            if self.redirect(redirect, &mut inner)? && arguments.iter().any(|argument| argument.is("exec")) {
                self.facts.replaces_own_input = true;
            }
        }
        let outcome = self.run(&arguments, &inner, Host::Shell)?;
        // A redirection that fails skips the command, even `exit`.
        Ok(if redirects.is_empty() {
            outcome
        } else {
            Outcome { failure: place.folders.union(&outcome.failure), ..outcome }
        })
    }

    /// Lists a command, given with its program, and whatever it runs in turn.
    pub fn run(&mut self, command: &[Argument], place: &Place, host: Host) -> Result<Outcome, EvalError> {
        let Some((program, arguments)) = command.split_first() else { return Ok(place.unmoved()) };
        let program = program.literal()?;
        // Bash reads `name[…]` on to its bracket, and zsh replaces `=name` with a program's path.
        let is_ambiguous = program != "[" && program.contains('[') || program.starts_with('=');
        refuse_if(is_ambiguous || RESERVED.contains(&program))?;
        let index = self.commands.len();
        self.list_command(program, arguments, place)?;
        // Some file systems find a program under any letter case.
        let name = base_name(program).to_ascii_lowercase();
        if matches!(name.as_str(), "echo" | "printf" | "yes") {
            self.quotations += 1;
        }
        let outcome = match self.builtin(program, arguments, place, host)? {
            Some(outcome) => outcome,
            None => self.wrapper(&name, arguments, place, if program == name { host } else { Host::Program })?,
        };
        let is_wrapper = self.commands.len() > index + 1;
        self.commands.get_mut(index).ok_or(EvalError)?.is_wrapper = is_wrapper;
        Ok(outcome)
    }

    pub fn list_command(
        &mut self,
        program: &str,
        arguments: &[Argument],
        place: &Place,
    ) -> Result<&mut Command, EvalError> {
        self.charge(arguments)?;
        self.budget.spend(COMMAND_BYTES + place.folders.bytes())?;
        self.facts.programs.insert(program.to_owned());
        self.commands.push(Command {
            program: program.to_owned(),
            arguments: arguments.to_vec(),
            folders: place.folders.clone(),
            is_piped: matches!(place.input, Input::Pipe { .. }),
            is_wrapper: false,
            runs_input: false,
        });
        self.commands.last_mut().ok_or(EvalError)
    }

    fn charge(&mut self, arguments: &[Argument]) -> Result<(), EvalError> {
        self.budget.spend(arguments.iter().map(|argument| ARGUMENT_BYTES + argument.text.len()).sum())
    }

    pub fn reading(&self, place: &Place) -> Reading {
        Reading {
            values: self.variables.values.clone(),
            trusts_programs: self.trust.programs,
            trusts_home: self.trust.home && !place.is_foreign,
        }
    }

    /// Walks a word's expansions, and gives what is known of its text. Braces stay as they are.
    pub fn expand(&mut self, pieces: &[Piece], place: &Place) -> Result<Argument, EvalError> {
        let reading = self.reading(place);
        for piece in pieces {
            if let Piece::Expansion(expansion) = piece
                && argument::message(expansion, &reading).is_none()
            {
                self.effects(&expansion.effects, place)?;
            }
        }
        Ok(Argument::of(pieces, &reading))
    }

    /// Walks a word's expansions, and gives the arguments that it becomes.
    pub fn arguments(&mut self, word: &Word, place: &Place) -> Result<Vec<Argument>, EvalError> {
        let whole = self.expand(&word.0, place)?;
        if !argument::has_braces(&word.0) {
            return Ok(vec![whole]);
        }
        // Braces can join a dollar to what follows it, and a range of letters can pass through the backquote.
        let letters: String = word.0.iter().map(|piece| piece.bare().unwrap_or(' ')).collect();
        refuse_if(letters.contains('$') || letters.contains("..") && spans_letter_cases(&letters))?;
        let expanded =
            argument::expand_braces(&word.0, &self.reading(place)).filter(|_| place.dialect == Dialect::Bash);
        let arguments = expanded.unwrap_or_else(|| {
            let mut unknown = Argument::new(&whole.text, Kind::Split);
            unknown.is_number = letters.chars().all(|letter| letter.is_ascii_digit() || "{.}".contains(letter))
                && letters.split("..").all(|end| is_digits(end.trim_matches(['{', '}'])));
            vec![unknown]
        });
        self.charge(&arguments)?;
        Ok(arguments)
    }

    pub fn effects(&mut self, effects: &[Effect], place: &Place) -> Result<(), EvalError> {
        let mut place = place.clone();
        place.share_input();
        for effect in effects {
            match effect {
                Effect::Runs(script) => self.subshell(script, &place)?,
                Effect::Feeds(script) => self.subshell(script, &place.reading(Input::Pipe { is_quoted: true }))?,
                Effect::EvaluatesOutput(script) => {
                    refuse_if(!self.trust.programs || !script.prints_number())?;
                    self.subshell(script, &place)?;
                }
                Effect::Evaluates(name) => drop(self.facts.evaluated.insert(name.clone())),
                Effect::AssignsNumber(name) => self.facts.assign(name, Some(&Argument::new("0", Kind::Literal)))?,
                Effect::AssignsText(name) => self.facts.assign(name, None)?,
            }
        }
        Ok(())
    }

    fn array(&mut self, name: &str, elements: &[Word], place: &Place) -> Result<(), EvalError> {
        self.facts.arrays.insert(name.to_owned());
        self.facts.assign(name, Some(&Argument::new("0", Kind::Literal)))?;
        for element in elements {
            for value in self.arguments(element, place)? {
                self.facts.assign(name, Some(&value))?;
            }
        }
        Ok(())
    }

    /// Walks `[[ … ]]`, which evaluates the operands of `-eq` and the like as arithmetic.
    fn test(&mut self, words: &[Word], place: &Place) -> Result<(), EvalError> {
        let operator = |index: Option<usize>| words.get(index?)?.bare();
        let compares =
            |index| operator(index).is_some_and(|text| ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&&*text));
        for (index, word) in words.iter().enumerate() {
            let operand = self.expand(&word.0, place)?;
            if operator(index.checked_sub(1)).is_some_and(|text| text == "-v") {
                refuse_if(!syntax::is_name(operand.literal()?))?;
            }
            if (compares(index.checked_sub(1)) || compares(Some(index + 1))) && !operand.is_number {
                if let Some(name) = &operand.variable {
                    self.facts.evaluated.insert(name.clone());
                } else {
                    refuse_if(!operand.literal()?.strip_prefix('-').is_some_and(is_digits))?;
                }
            }
        }
        Ok(())
    }

    /// Walks a redirection, and says whether it replaces the standard input.
    pub fn redirect(&mut self, redirect: &Redirect, place: &mut Place) -> Result<bool, EvalError> {
        let Redirect { descriptor, operator, target, .. } = redirect;
        let input = if operator.starts_with("<<") {
            self.quotations += 1;
            let text = self.expand(&target.0, place)?;
            text.literal().map_or(Input::Unknown, |text| Input::Text(text.into()))
        } else {
            let name = match self.arguments(target, place)?.as_slice() {
                [name] => name.clone(),
                _ => Argument::new("", Kind::Split),
            };
            self.redirect_file(operator, name, place)?
        };
        let replaces_input = descriptor.map_or(operator.starts_with('<'), |descriptor| descriptor == 0);
        if replaces_input {
            place.input = input;
        }
        Ok(replaces_input)
    }

    fn redirect_file(&mut self, operator: &str, name: Argument, place: &Place) -> Result<Input, EvalError> {
        if operator.ends_with('&') {
            let text = name.literal()?;
            if text == "-" || is_digits(text.strip_suffix('-').unwrap_or(text)) {
                return Ok(Input::Unknown);
            }
            // Bash expands the file of `>&` a second time.
            let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-+".contains(letter));
            refuse_if(operator == "<&" || !is_plain || text.ends_with('-'))?;
        }
        let is_file = name.literal().is_ok_and(|text| !is_descriptor(text) && !text.starts_with("/dev/tcp"));
        for (sign, is_written) in [('<', false), ('>', true)] {
            if operator.contains(sign) {
                self.budget.spend(place.folders.bytes())?;
                self.files.push(File { name: name.clone(), folders: place.folders.clone(), is_written });
            }
        }
        Ok(if is_file { Input::File } else { Input::Unknown })
    }
}

pub fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn spans_letter_cases(letters: &str) -> bool {
    letters.as_bytes().windows(4).any(|range| {
        matches!(range, [from, b'.', b'.', to] if from.is_ascii_alphabetic() && to.is_ascii_alphabetic()
            && from.is_ascii_lowercase() != to.is_ascii_lowercase())
    })
}
