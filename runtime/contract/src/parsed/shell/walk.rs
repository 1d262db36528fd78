//! Walks lists, pipelines and compound commands, following the folder that each part runs in.

use std::rc::Rc;

use brush_parser::ast;

use super::argument::Argument;
use super::facts::{Facts, Trust};
use super::folders::{Folders, Outcome};
use super::syntax::{Dialect, Script, Unit, is_name, redirect_token};
use super::variables::Variables;
use super::{Budget, MAX_DEPTH, lexer, refuse_if};
use crate::builtin::EvalError;

pub struct Walk {
    pub trust: Trust,
    pub budget: Budget,
    pub facts: Facts,
    pub variables: Variables,
    pub commands: Vec<Command>,
    pub files: Vec<File>,
    /// How often the current shell, and not a subshell, has changed its folder.
    pub moves: usize,
    /// How many commands so far print, or are given, text from the line itself.
    pub quotations: usize,
}

pub struct Command {
    pub program: String,
    pub arguments: Vec<Argument>,
    pub folders: Folders,
    pub is_piped: bool,
    pub is_wrapper: bool,
    pub runs_input: bool,
}

pub struct File {
    pub name: Argument,
    pub folders: Folders,
    pub is_written: bool,
}

/// A command's standard input.
#[derive(Clone)]
pub enum Input {
    Inherited,
    File,
    /// `is_quoted`: text from the line itself may come through it.
    Pipe {
        is_quoted: bool,
    },
    Text(Rc<str>),
    Unknown,
}

/// The circumstances in which a part of the line runs.
#[derive(Clone)]
pub struct Place {
    pub folders: Folders,
    pub input: Input,
    pub dialect: Dialect,
    pub depth: usize,
    /// Whether a wrapper may have changed `HOME`.
    pub is_foreign: bool,
}

impl Place {
    pub fn at(&self, folders: Folders) -> Self {
        Self { folders, ..self.clone() }
    }

    pub fn reading(&self, input: Input) -> Self {
        Self { input, ..self.clone() }
    }

    pub fn deeper(&self) -> Result<Self, EvalError> {
        refuse_if(self.depth >= MAX_DEPTH)?;
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    pub fn unmoved(&self) -> Outcome {
        Outcome::either(self.folders.clone())
    }
}

impl Walk {
    pub fn new(trust: Trust, budget: Budget, variables: Variables) -> Self {
        let (commands, files) = (Vec::new(), Vec::new());
        Self { trust, budget, facts: Facts::default(), variables, commands, files, moves: 0, quotations: 0 }
    }

    /// Walks a whole line, and says whether it is simple.
    pub fn line(&mut self, line: &str) -> Result<bool, EvalError> {
        let (input, dialect) = (Input::Inherited, Dialect::Bash);
        let script = lexer::parse(line, dialect, 0)?;
        self.subshell(&script, &Place { folders: Folders::start(), input, dialect, depth: 0, is_foreign: false })?;
        let Some([ast::Command::Simple(command)]) = script.sole_pipeline() else { return Ok(false) };
        let has_program = command.word_or_name.as_ref().is_some_and(|name| script.word(&name.value).is_ok());
        Ok(has_program && self.commands.len() == 1)
    }

    /// Walks code that a command is given as text.
    pub fn code(&mut self, text: &str, place: &Place) -> Result<(), EvalError> {
        self.budget.spend(16 * text.len())?;
        // Another shell need not inherit the variables.
        let values = std::mem::take(&mut self.variables.values);
        self.subshell(&lexer::parse(text, place.dialect, place.depth)?, place)?;
        self.variables.values = values;
        Ok(())
    }

    pub fn subshell(&mut self, script: &Script, place: &Place) -> Result<(), EvalError> {
        let (mut place, moves, values) = (place.deeper()?, self.moves, self.variables.values.clone());
        for list in &script.program.complete_commands {
            place.folders = self.chains(script, list, &place)?.any();
        }
        (self.moves, self.variables.values) = (moves, values);
        Ok(())
    }

    /// Walks a list that may be skipped, so that the values it gives do not outlast it.
    fn list(&mut self, script: &Script, list: &ast::CompoundList, place: &Place) -> Result<Outcome, EvalError> {
        let values = self.variables.values.clone();
        let outcome = self.chains(script, list, place)?;
        self.variables.values = values;
        Ok(outcome)
    }

    fn chains(&mut self, script: &Script, list: &ast::CompoundList, place: &Place) -> Result<Outcome, EvalError> {
        let mut outcome = place.unmoved();
        for ast::CompoundListItem(chain, separator) in &list.0 {
            let start = place.at(outcome.any());
            let before = self.variables.values.clone();
            outcome = self.pipeline(script, &chain.first, &start)?;
            self.follow(script, &chain.first, &start)?;
            let certain = self.variables.values.clone();
            for link in &chain.additional {
                outcome = match link {
                    ast::AndOr::And(pipeline) => {
                        let next = self.pipeline(script, pipeline, &place.at(outcome.success))?;
                        self.follow(script, pipeline, place)?;
                        Outcome { failure: next.failure.union(&outcome.failure), ..next }
                    }
                    ast::AndOr::Or(next) => {
                        self.variables.values = certain.clone();
                        let next = self.pipeline(script, next, &place.at(outcome.failure))?;
                        Outcome { success: next.success.union(&outcome.success), ..next }
                    }
                };
            }
            self.variables.values = certain;
            if matches!(separator, ast::SeparatorOperator::Async) {
                (outcome, self.variables.values) = (start.unmoved(), before);
            }
        }
        Ok(outcome)
    }

    fn pipeline(&mut self, script: &Script, pipeline: &ast::Pipeline, place: &Place) -> Result<Outcome, EvalError> {
        if pipeline.timed.is_some() {
            self.list_command("time", &[], place)?.is_wrapper = true;
        }
        let (first, rest) = pipeline.seq.split_first().ok_or(EvalError)?;
        let quotations = self.quotations;
        let mut outcome = self.command(script, first, place)?;
        for command in rest {
            let is_quoted = self.quotations > quotations || !matches!(place.input, Input::Inherited | Input::File);
            let last = self.command(script, command, &place.reading(Input::Pipe { is_quoted }))?;
            // Under `lastpipe`, and in zsh, the last command runs in the shell itself.
            outcome = Outcome::either(last.any().union(&place.folders));
        }
        Ok(if pipeline.bang { Outcome { success: outcome.failure, failure: outcome.success } } else { outcome })
    }

    fn command(&mut self, script: &Script, command: &ast::Command, place: &Place) -> Result<Outcome, EvalError> {
        match command {
            ast::Command::Simple(simple) => self.simple(script, simple, place),
            ast::Command::Compound(compound, redirects) => self.redirected(script, compound, redirects.as_ref(), place),
            ast::Command::Function(ast::FunctionDefinition { fname, body }) => {
                self.facts.functions.insert(script.word(&fname.value)?.bare().ok_or(EvalError)?);
                self.facts.obscures_folder = true;
                self.redirected(script, &body.0, body.1.as_ref(), &place.reading(Input::Unknown))?;
                Ok(place.unmoved())
            }
            ast::Command::ExtendedTest(..) => Err(EvalError),
        }
    }

    fn redirected(
        &mut self,
        script: &Script,
        compound: &ast::CompoundCommand,
        redirects: Option<&ast::RedirectList>,
        place: &Place,
    ) -> Result<Outcome, EvalError> {
        let mut inner = place.deeper()?;
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            let Unit::Redirect(redirect) = script.unit(redirect_token(redirect)?)? else { return Err(EvalError) };
            self.redirect(redirect, &mut inner)?;
        }
        inner.share_input();
        let outcome = self.compound(script, compound, &inner)?;
        // A redirection that fails skips the command.
        Ok(if redirects.is_some() {
            Outcome { failure: outcome.failure.union(&place.folders), ..outcome }
        } else {
            outcome
        })
    }

    fn compound(
        &mut self,
        script: &Script,
        compound: &ast::CompoundCommand,
        place: &Place,
    ) -> Result<Outcome, EvalError> {
        use ast::CompoundCommand as Compound;
        match compound {
            Compound::BraceGroup(group) => self.list(script, &group.list, place),
            Compound::Subshell(subshell) => {
                let moves = self.moves;
                self.list(script, &subshell.list, place)?;
                self.moves = moves;
                Ok(place.unmoved())
            }
            Compound::IfClause(clause) => self.branches(script, clause, place),
            Compound::CaseClause(clause) => self.cases(script, clause, place),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => self.repeated(place, |walk| {
                let tested = walk.list(script, &clause.0, place)?;
                walk.list(script, &clause.1.list, &place.at(tested.any()))
            }),
            Compound::ForClause(clause) => self.for_loop(script, clause, place),
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) | Compound::Coprocess(_) => Err(EvalError),
        }
    }

    fn branches(
        &mut self,
        script: &Script,
        clause: &ast::IfClauseCommand,
        place: &Place,
    ) -> Result<Outcome, EvalError> {
        let others = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        let (mut untaken, mut after) = (place.folders.clone(), Folders::unreachable());
        for (condition, body) in std::iter::once((Some(&clause.condition), &clause.then)).chain(others) {
            let tested = match condition {
                Some(condition) => self.list(script, condition, &place.at(untaken))?,
                None => Outcome { success: untaken, failure: Folders::unreachable() },
            };
            after = after.union(&self.list(script, body, &place.at(tested.success))?.any());
            untaken = tested.failure;
        }
        Ok(Outcome::either(after.union(&untaken)))
    }

    fn cases(&mut self, script: &Script, clause: &ast::CaseClauseCommand, place: &Place) -> Result<Outcome, EvalError> {
        self.expand(&script.word(&clause.value.value)?.0, place)?;
        let (mut place, mut after) = (place.clone(), place.folders.clone());
        for case in &clause.cases {
            for pattern in &case.patterns {
                self.expand(&script.word(&pattern.value)?.0, &place)?;
            }
            if let Some(body) = &case.cmd {
                after = after.union(&self.list(script, body, &place)?.any());
            }
            if !matches!(case.post_action, ast::CaseItemPostAction::ExitCase) {
                place.folders = after.clone();
            }
        }
        Ok(Outcome::either(after))
    }

    fn for_loop(
        &mut self,
        script: &Script,
        clause: &ast::ForClauseCommand,
        place: &Place,
    ) -> Result<Outcome, EvalError> {
        if let Unit::Arithmetic(effects) = script.unit(&clause.variable_name)? {
            refuse_if(clause.values.is_some())?;
            return self.repeated(place, |walk| {
                walk.effects(effects, place)?;
                walk.list(script, &clause.body.list, place)
            });
        }
        let name = script.word(&clause.variable_name)?.bare().filter(|name| is_name(name)).ok_or(EvalError)?;
        let mut values = Vec::new();
        for value in clause.values.iter().flatten() {
            values.extend(self.arguments(script.word(&value.value)?, place)?);
        }
        self.facts.assign_each(&name, &values)?;
        if clause.values.is_none() {
            self.facts.assign(&name, None)?;
        }
        if !self.variables.unrolls(&name, &values) {
            return self.repeated(place, |walk| walk.list(script, &clause.body.list, place));
        }
        self.repeated(place, |walk| {
            for value in values {
                let before = walk.variables.values.clone();
                walk.variables.set(&name, value);
                walk.list(script, &clause.body.list, place)?;
                walk.variables.values = before;
            }
            Ok(place.unmoved())
        })
    }

    /// Walks a loop. If it changes the folder, a later round may start anywhere.
    fn repeated(
        &mut self,
        place: &Place,
        round: impl FnOnce(&mut Self) -> Result<Outcome, EvalError>,
    ) -> Result<Outcome, EvalError> {
        let (moves, commands, files) = (self.moves, self.commands.len(), self.files.len());
        round(self)?;
        if self.moves == moves {
            return Ok(place.unmoved());
        }
        self.forget_folders(commands, files);
        Ok(Outcome::either(Folders::UNKNOWN))
    }

    /// Makes the folder of the commands and files from these on unknown.
    pub fn forget_folders(&mut self, commands: usize, files: usize) {
        self.commands.iter_mut().skip(commands).for_each(|command| command.folders = Folders::UNKNOWN);
        self.files.iter_mut().skip(files).for_each(|file| file.folders = Folders::UNKNOWN);
    }
}
