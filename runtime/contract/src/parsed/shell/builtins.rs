//! The builtins that change the folder, assign variables, or take code.

use super::argument::{Argument, Kind};
use super::command::{DECLARATIONS, Host};
use super::folders::{Folders, Outcome};
use super::options::Grammar;
use super::refuse_if;
use super::syntax::{RESERVED, is_name};
use super::walk::{Input, Place, Walk};
use crate::builtin::EvalError;

/// Builtins and zsh's keywords that run computed code, or change what a name runs.
const REFUSED: &[&str] = &["-", "bind", "compgen", "complete", "emulate", "enable", "eval", "fc", "foreach", "repeat"];

impl Walk {
    /// `None` if the program is none of these builtins.
    pub fn builtin(
        &mut self,
        program: &str,
        arguments: &[Argument],
        place: &Place,
        host: Host,
    ) -> Result<Option<Outcome>, EvalError> {
        refuse_if(REFUSED.contains(&program))?;
        match program {
            "cd" | "chdir" | "pushd" | "popd" if host != Host::Program => {
                return Ok(Some(self.change_folder(program, arguments, place, host)));
            }
            "exit" if host == Host::Shell && matches!(arguments, [] | [Argument { is_number: true, .. }]) => {
                return Ok(Some(Outcome::either(Folders::unreachable())));
            }
            "." | "source" => Self::script_file(Grammar("").read(arguments)?.operands.first())?,
            "trap" => self.trap(arguments, place)?,
            "alias" => self.alias(arguments, place)?,
            "let" => arguments.iter().try_for_each(|text| self.code(&format!("(({}))", expression(text)?), place))?,
            "hash" => drop(Grammar("-r -l -t -d").read(arguments)?),
            "jobs" => drop(Grammar("-l -n -p -r -s").read(arguments)?),
            "set" | "shopt" | "setopt" => self.settings(program, arguments)?,
            "test" | "[" => {
                refuse_subscripts(arguments)?;
                arguments
                    .iter()
                    .filter(|argument| argument.kind == Kind::Split)
                    .try_for_each(|it| self.harmless(it))?;
            }
            "wait" if !arguments.iter().any(|argument| argument.prefix().starts_with('-')) => {
                arguments.iter().filter(|argument| may_be_option(argument)).try_for_each(|it| self.harmless(it))?;
            }
            "unset" => {
                for name in Grammar("-f -v -n").read(arguments)?.operands {
                    self.facts.unset(variable(name)?);
                }
            }
            _ if DECLARATIONS.contains(&program) => self.declare(program, arguments)?,
            _ => return Ok(self.fill(program, arguments)?.then(|| place.unmoved())),
        }
        Ok(Some(place.unmoved()))
    }

    /// Requires that a computed argument cannot become an option with a subscript, as in `-v a[$(…)]`.
    fn harmless(&mut self, argument: &Argument) -> Result<(), EvalError> {
        if !argument.is_number {
            self.facts.evaluated.insert(argument.variable.clone().ok_or(EvalError)?);
        }
        Ok(())
    }

    fn change_folder(&mut self, program: &str, arguments: &[Argument], place: &Place, host: Host) -> Outcome {
        self.moves += 1;
        self.facts.changes_folder = true;
        let target = match (program, arguments) {
            ("cd", []) if self.reading(place).trusts_home => {
                let mut home = Argument::new("~", Kind::Literal);
                home.is_home = true;
                Some(home)
            }
            ("cd" | "pushd", [target]) => Some(target.clone()),
            ("cd", [option, target]) if option.is("--") || option.is("-L") => Some(target.clone()),
            _ => None,
        };
        match target
            .filter(|target| host == Host::Shell && !target.text.is_empty() && !target.text.starts_with(['-', '+']))
        {
            // `pushd` also fails when it has moved and cannot print.
            Some(target) if program == "pushd" => {
                let success = place.folders.enter(&target);
                Outcome { failure: success.union(&place.folders), success }
            }
            Some(target) => Outcome { success: place.folders.enter(&target), failure: place.folders.clone() },
            None => Outcome::either(Folders::UNKNOWN),
        }
    }

    fn trap(&mut self, arguments: &[Argument], place: &Place) -> Result<(), EvalError> {
        match Grammar("-l -p").read(arguments)?.operands {
            [action] => refuse_if(!action.is_single()),
            [action, ..] if !action.is("-") => self.deferred(action.literal()?, place),
            _ => Ok(()),
        }
    }

    fn alias(&mut self, arguments: &[Argument], place: &Place) -> Result<(), EvalError> {
        for definition in Grammar("-p").read(arguments)?.operands {
            if let Some((name, code)) = definition.literal()?.split_once('=') {
                refuse_if(RESERVED.contains(&name))?;
                self.facts.aliases.insert(name.to_owned());
                self.deferred(&format!("{code} \"$@\""), place)?;
            }
        }
        Ok(())
    }

    fn deferred(&mut self, code: &str, place: &Place) -> Result<(), EvalError> {
        self.facts.obscures_folder = true;
        self.code(code, &place.reading(Input::Unknown))
    }

    fn settings(&mut self, program: &str, arguments: &[Argument]) -> Result<(), EvalError> {
        self.facts.obscures_folder |= program != "set";
        for argument in arguments.iter().take_while(|argument| program != "set" || !argument.is("--")) {
            self.setting(argument.literal()?)?;
        }
        Ok(())
    }

    /// Notes a shell option, given by name or as letters. Those that change how later text is read are refused.
    pub fn setting(&mut self, option: &str) -> Result<(), EvalError> {
        let letters = if option.starts_with(['-', '+']) && !option.starts_with("--") { option } else { "" };
        let rereads = ["keyword", "histexpand", "history", "autocd", "interactive_comments", "interactive-comments"];
        refuse_if(rereads.contains(&option) || option == "braceexpand" || letters.contains(['k', 'H', 'B']))?;
        self.facts.obscures_folder |= letters.contains('P') || matches!(option, "physical" | "cdable_vars" | "cdspell");
        Ok(())
    }

    fn declare(&mut self, program: &str, arguments: &[Argument]) -> Result<(), EvalError> {
        let is_option = |argument: &&Argument| argument.prefix().starts_with(['-', '+']);
        let flags: String = arguments.iter().filter(is_option).map(Argument::literal).collect::<Result<_, _>>()?;
        let (are_arrays, are_integers) = (flags.contains(['a', 'A']), flags.contains('i'));
        let only_exports = program == "export" && !are_arrays;
        // Through a name reference, any assignment may be to any variable or subscript.
        refuse_if(!only_exports && flags.contains('n'))?;
        for argument in arguments.iter().filter(|argument| !is_option(argument)) {
            let (name, value) = match argument.prefix().split_once('=') {
                Some((name, _)) if argument.is_single() => (name, Some(argument.after(name.len() + 1))),

                _ => (argument.literal()?, None),
            };
            let name = name.trim_end_matches('+');
            refuse_if(!is_name(name))?;
            if are_arrays {
                self.facts.arrays.insert(name.to_owned());
            }
            if are_integers {
                self.facts.evaluated.insert(name.to_owned());
            }
            match value {
                Some(value) => {
                    if !only_exports && value.literal().map_or(true, |text| text.starts_with('(')) {
                        self.facts.declared_computed.insert(name.to_owned());
                    }
                    self.facts.assign(name, Some(&value))?;
                }
                None => self.facts.unset(name),
            }
        }
        Ok(())
    }

    /// Records the variables that a builtin stores its result in, and says whether it is such a builtin.
    fn fill(&mut self, program: &str, arguments: &[Argument]) -> Result<bool, EvalError> {
        let names: Vec<Argument> = match program {
            "read" => {
                let options = Grammar("-e -r -s -a= -d= -i= -n= -N= -p= -t= -u=").read(arguments)?;
                self.facts.arrays.extend(options.values(&["-a"]).map(|name| name.text.clone()));
                options.values(&["-a"]).chain(options.operands).cloned().collect()
            }
            "mapfile" | "readarray" => {
                let names = Grammar("-t -d= -n= -O= -s= -u=").read(arguments)?.operands;
                self.facts.arrays.extend(names.iter().map(|name| name.text.clone()));
                names.to_vec()
            }
            "printf" if arguments.first().is_some_and(may_be_option) => {
                Grammar("-v=").read(arguments)?.values(&["-v"]).cloned().collect()
            }
            "wait" => Grammar("-f -n -p=").read(arguments)?.values(&["-p"]).cloned().collect(),
            "getopts" => Grammar("").read(arguments)?.operands.iter().skip(1).take(1).cloned().collect(),
            _ => return Ok(false),
        };
        names.iter().try_for_each(|name| self.facts.assign(variable(name)?, None))?;
        Ok(true)
    }
}

fn may_be_option(argument: &Argument) -> bool {
    let prefix = argument.prefix();
    prefix.starts_with("-v") || argument.kind != Kind::Literal && matches!(prefix, "" | "-")
}

/// A plain name. A subscript in its place would be expanded.
fn variable(argument: &Argument) -> Result<&str, EvalError> {
    argument.literal().ok().filter(|name| is_name(name)).ok_or(EvalError)
}

fn expression(argument: &Argument) -> Result<&str, EvalError> {
    argument.literal().ok().filter(|text| !text.contains("))")).ok_or(EvalError)
}

/// `test -v` expands a subscript in its operand.
fn refuse_subscripts(arguments: &[Argument]) -> Result<(), EvalError> {
    for pair in arguments.windows(2) {
        if let [operator, operand] = pair
            && (operator.is("-v") || operator.kind != Kind::Literal && may_be_option(operator))
        {
            refuse_if(operand.literal().map_or(true, |text| text.contains('[')))?;
        }
    }
    Ok(())
}
