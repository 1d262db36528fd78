//! Turns what a walk found into the records that a policy reads.

use std::collections::BTreeSet;

use super::Budget;
use super::argument::{Argument, Kind};
use super::command::base_name;
use super::folders::Folders;
use super::walk::{Command, File, Walk};
use crate::Value;
use crate::builtin::EvalError;
use crate::parsed::record;

/// What one walk found.
#[derive(Clone)]
pub struct Findings {
    commands: Value,
    reads: Value,
    writes: Value,
}

pub fn findings(walk: &mut Walk) -> Result<Findings, EvalError> {
    if !walk.trust.folders {
        walk.forget_folders(0, 0);
    }
    let Walk { budget, commands, files: redirected, .. } = walk;
    let commands: Vec<_> = commands.iter().map(|it| command(it, budget)).collect::<Result<_, _>>()?;
    Ok(Findings {
        commands: Value::list(commands),
        reads: files(redirected.iter().filter(|file| !file.is_written), budget)?,
        writes: files(redirected.iter().filter(|file| file.is_written), budget)?,
    })
}

pub fn line(written: Findings, expanded: Findings, env: &[String], is_simple: bool) -> Value {
    record([
        ("commands", written.commands),
        ("env", strings(Some(distinct(env)))),
        ("expanded_commands", expanded.commands),
        ("expanded_reads", expanded.reads),
        ("expanded_writes", expanded.writes),
        ("is_simple", is_simple.into()),
        ("reads", written.reads),
        ("writes", written.writes),
    ])
}

fn files<'a>(files: impl Iterator<Item = &'a File>, budget: &mut Budget) -> Result<Value, EvalError> {
    let mut names = Vec::new();
    for file in files {
        match paths(&file.name, &file.folders, budget)? {
            Some(paths) if file.name.kind == Kind::Literal => names.extend(paths),
            _ => return Ok(Value::Unreadable),
        }
    }
    Ok(strings(Some(distinct(&names))))
}

fn command(command: &Command, budget: &mut Budget) -> Result<Value, EvalError> {
    let Command { program, arguments, folders, .. } = command;

    let args: Option<Vec<_>> = arguments.iter().map(|argument| argument.literal().ok()).collect();
    let rebased: Vec<_> = arguments.iter().map(|it| paths(it, folders, budget)).collect::<Result<_, _>>()?;
    let words = arguments.iter().zip(&rebased).map(|(argument, paths)| word(argument, paths.as_ref(), folders, budget));
    let words: Vec<_> = words.collect::<Result<_, _>>()?;
    let all_paths = rebased.into_iter().collect::<Option<Vec<_>>>().filter(|_| args.is_some()).map(|all| all.concat());
    let is_unmoved = all_paths.as_ref().zip(args.as_ref()).is_some_and(|(paths, args)| paths == args);
    let args = strings(args);
    Ok(record([
        ("unmoved_args", if is_unmoved { args.clone() } else { Value::Unreadable }),
        ("args", args),
        ("dirs", strings(folders.known())),
        ("is_piped", command.is_piped.into()),
        ("is_wrapper", command.is_wrapper.into()),
        ("name", base_name(program).into()),
        ("paths", strings(all_paths)),
        ("program", program.as_str().into()),
        ("runs_input", command.runs_input.into()),
        ("text", one_line(command).as_str().into()),
        ("words", Value::list(words)),
    ]))
}

/// The name and the words, with a space between two of them and nowhere else, so that a pattern can tell them apart.
fn one_line(command: &Command) -> String {
    let words = command.arguments.iter().map(|argument| argument.text.as_str());
    let words = std::iter::once(base_name(&command.program)).chain(words);
    let word = |text: &str| if text.is_empty() { "␣".to_owned() } else { text.replace(char::is_whitespace, "␣") };
    words.map(word).collect::<Vec<_>>().join(" ")
}

fn word(
    argument: &Argument,
    own: Option<&Vec<String>>,
    folders: &Folders,
    budget: &mut Budget,
) -> Result<Value, EvalError> {
    let value_paths = match argument.text.split_once('=') {
        Some((name, value)) => {
            paths(&argument.after(name.len() + 1 + usize::from(value.starts_with('@'))), folders, budget)?
        }
        None => (argument.kind <= Kind::Glob).then(Vec::new),
    };
    Ok(record([
        ("is_glob", (argument.kind == Kind::Glob).into()),
        ("is_literal", (argument.kind == Kind::Literal).into()),
        ("paths", strings(own)),
        ("text", argument.text.as_str().into()),
        ("value_paths", strings(value_paths)),
    ]))
}

fn paths(argument: &Argument, folders: &Folders, budget: &mut Budget) -> Result<Option<Vec<String>>, EvalError> {
    let paths = folders.paths(argument);
    budget.spend(paths.iter().flatten().map(String::len).sum())?;
    Ok(paths)
}

fn distinct(texts: &[String]) -> Vec<&String> {
    let mut seen = BTreeSet::new();
    texts.iter().filter(|text| seen.insert(*text)).collect()
}

fn strings(texts: Option<impl IntoIterator<Item = impl AsRef<str>>>) -> Value {
    texts.map_or(Value::Unreadable, |texts| Value::list(texts.into_iter().map(|text| text.as_ref().into())))
}
