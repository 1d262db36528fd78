//! The commands that `find` runs.

use super::argument::{Argument, Kind};
use super::command::Host;
use super::folders::Folders;
use super::refuse_if;
use super::walk::{Place, Walk};
use crate::builtin::EvalError;

const ACTIONS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];

const WITHOUT_VALUE: &str = "-- -E -H -L -P -X -a -and -d -daystart -delete -depth -empty -executable -false -follow \
    -ignore_readdir_race -ls -mount -nogroup -noleaf -not -nouser -nowarn -o -or -print -print0 -prune -quit -readable \
    -s -true -warn -writable -x -xdev";

const WITH_VALUE: &str = "-D -amin -anewer -atime -cmin -cnewer -context -ctime -files0-from -fls -fprint -fprint0 \
    -fstype -gid -group -ilname -iname -inum -ipath -iregex -iwholename -links -lname -maxdepth -mindepth -mmin -mtime \
    -name -newer -newerat -newerct -newermt -path -perm -printf -regex -regextype -samefile -size -type -uid -used \
    -user -wholename -xtype";

impl Walk {
    pub fn find(&mut self, arguments: &[Argument], place: &Place) -> Result<(), EvalError> {
        refuse_if(arguments.iter().any(|argument| !argument.is_single() && may_be_syntax(argument)))?;
        // No action runs without an end.
        let may_end = |argument: &Argument| argument.is(";") || argument.is("+") || may_be_syntax(argument);
        let Some(last_end) = arguments.iter().rposition(may_end) else { return Ok(()) };
        let mut rest = arguments.get(..=last_end).unwrap_or_default();
        while let [argument, after @ ..] = rest
            && !after.is_empty()
        {
            refuse_if(may_be_syntax(argument))?;
            let text = argument.text.as_str();
            let lists = |names: &str| names.split_whitespace().any(|name| name == text);
            rest = if ACTIONS.contains(&text) {
                self.action(after, text.ends_with("dir"), place)?
            } else if lists(WITH_VALUE) {
                after.get(1..).unwrap_or_default()
            } else {
                refuse_if(text.starts_with('-') && !lists(WITHOUT_VALUE))?;
                after
            };
        }
        Ok(())
    }

    /// Lists an action's command, and gives the arguments after its end.
    fn action<'a>(
        &mut self,
        arguments: &'a [Argument],
        moves: bool,
        place: &Place,
    ) -> Result<&'a [Argument], EvalError> {
        let ends = |pair: &[Argument]| matches!(pair, [last, end] if end.is(";") || end.is("+") && last.is("{}"));
        let end = arguments.windows(2).position(ends).ok_or(EvalError)? + 1;
        let (command, [terminator, rest @ ..]) = arguments.split_at(end) else { return Err(EvalError) };
        // A computed argument may end this action, and leave what follows to start another.
        let mut after_computed = command.iter().skip_while(|argument| !may_be_syntax(argument)).skip(1);
        refuse_if(after_computed.any(|argument| may_be_syntax(argument) || ACTIONS.contains(&argument.text.as_str())))?;
        let kind = if terminator.is("+") { Kind::Split } else { Kind::Computed };
        let command: Vec<_> = command.iter().map(|argument| argument.replacing("{}", kind)).collect();
        let mut place = place.deeper()?;
        place.share_input();
        if moves {
            self.facts.changes_folder = true;
            place.folders = Folders::UNKNOWN;
        }
        self.run(&command, &place, Host::Program)?;
        Ok(rest)
    }
}

/// Whether an argument that is not literal may turn out to be an action, or the end of one.
fn may_be_syntax(argument: &Argument) -> bool {
    let may_start_so = argument.prefix().chars().next().is_none_or(|first| "-;+{".contains(first));
    match argument.kind {
        Kind::Literal => false,
        Kind::Glob => may_start_so && (argument.text.contains('[') || !argument.text.contains(['/', '.'])),
        Kind::Computed => may_start_so,
        Kind::Split => true,
    }
}
