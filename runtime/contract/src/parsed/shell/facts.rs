//! What is true of a line as a whole, whatever order its parts run in.

use std::collections::{BTreeMap, BTreeSet};

use super::argument::Argument;
use super::refuse_if;
use crate::builtin::EvalError;

/// The programs whose output is taken to be known.
const TRUSTED_PROGRAMS: &[&str] = &["cat", "date", "nproc", "wc"];

/// Variables that bash fills with text that the line can choose.
const FILLED: &[&str] = &["_", "DIRSTACK", "FUNCNAME", "MAPFILE", "OLDPWD", "OPTARG", "PWD", "REPLY", "SUDO_COMMAND"];

/// Variables whose every assignment is evaluated as arithmetic.
const INTEGERS: &[&str] = &["BASHPID", "HISTCMD", "MAILCHECK", "OPTIND", "RANDOM", "SECONDS", "SRANDOM"];

/// Further variables that bash sets by itself, or does not let a line set.
const MANAGED: &[&str] =
    &["COLUMNS", "EPOCHREALTIME", "EPOCHSECONDS", "EUID", "GROUPS", "LINENO", "LINES", "PIPESTATUS", "PPID", "UID"];

/// Variables whose value a shell expands again.
const EXPANDED: &[&str] = &["BASH_ENV", "ENV", "MAILPATH", "PS0", "PS1", "PS2", "PS3", "PS4"];

/// What a reading relies on.
#[derive(Clone, Copy, PartialEq)]
pub struct Trust {
    /// `cat` is the usual program.
    pub programs: bool,
    /// `~` is the user's home.
    pub home: bool,
    /// Commands run where they stand, and `cd` goes where it says.
    pub folders: bool,
}

impl Trust {
    pub const FULL: Self = Self { programs: true, home: true, folders: true };
}

#[derive(Default)]
pub struct Facts {
    /// The variables assigned, in order.
    pub env: Vec<String>,

    /// How often each variable is assigned or unset.
    changed: BTreeMap<String, usize>,
    /// The variables that may be given something other than a number.
    texts: BTreeSet<String>,
    /// The variables whose value bash reads as an expression or a name, and so may run.
    pub evaluated: BTreeSet<String>,
    pub arrays: BTreeSet<String>,
    /// The variables declared with a computed value, which is parsed again if they are arrays.
    pub declared_computed: BTreeSet<String>,
    pub functions: BTreeSet<String>,
    pub aliases: BTreeSet<String>,
    pub programs: BTreeSet<String>,
    pub changes_folder: bool,
    /// Whether it has code that runs later, or changes how `cd` works.
    pub obscures_folder: bool,
    pub replaces_own_input: bool,
    pub runs_inherited_input: bool,
}

impl Facts {
    /// Records an assignment. `None` is a value that could be anything.
    pub fn assign(&mut self, name: &str, value: Option<&Argument>) -> Result<(), EvalError> {
        let holds_code =
            matches!(name, "BASH_ALIASES" | "BASH_CMDS" | "PROMPT_COMMAND") || name.starts_with("BASH_FUNC_");
        let is_plain = value
            .and_then(|value| value.literal().ok())
            .is_some_and(|text| !text.contains(['$', '`', '\\']) && !is_descriptor(text));
        refuse_if(holds_code || name == "SHELLOPTS" || EXPANDED.contains(&name) && !is_plain)?;
        if !value.is_some_and(|value| value.is_number) {
            self.texts.insert(name.to_owned());
        }
        *self.changed.entry(name.to_owned()).or_default() += 1;
        self.env.push(name.to_owned());
        Ok(())
    }

    pub fn unset(&mut self, name: &str) {
        *self.changed.entry(name.to_owned()).or_default() += 1;
    }

    /// Records the values of a loop's variable, as one change.
    pub fn assign_each(&mut self, name: &str, values: &[Argument]) -> Result<(), EvalError> {
        let before = self.changed.get(name).copied().unwrap_or_default();
        values.iter().try_for_each(|value| self.assign(name, Some(value)))?;
        self.changed.insert(name.to_owned(), before + 1);
        Ok(())
    }

    /// The variables that keep what their one assignment gives them. `None` if the line may change any, or how they split.
    pub fn steady(&self) -> Option<BTreeSet<String>> {
        let is_own = |name: &str| {
            !name.starts_with("BASH") && [FILLED, INTEGERS, MANAGED].iter().all(|names| !names.contains(&name))
        };
        let steady = self.changed.iter().filter(|(name, changes)| **changes == 1 && is_own(name));
        let is_followed =
            !self.changed.contains_key("IFS") && !self.programs.contains("source") && !self.programs.contains(".");
        is_followed.then(|| steady.map(|(name, _)| name.clone()).collect())
    }

    /// What is left of `trust`, given what the line does.
    pub fn remaining(&self, trust: Trust) -> Trust {
        let changes = |name: &str| self.changed.contains_key(name);
        let defines = |name: &&str| self.functions.contains(*name) || self.aliases.contains(*name);
        let obscures_folder = self.obscures_folder || ["BASHOPTS", "CDPATH", "PWD"].into_iter().any(changes);
        Trust {
            programs: trust.programs && !changes("PATH") && !TRUSTED_PROGRAMS.iter().any(defines),
            home: trust.home && !changes("HOME"),
            folders: trust.folders && !(self.changes_folder && obscures_folder),
        }
    }

    /// Fails if the parts of the line together make bash run text that was read as data.
    pub fn check(&self) -> Result<(), EvalError> {
        let may_hold_code =
            |name: &String| self.texts.contains(name) || name.starts_with("BASH_") || FILLED.contains(&name.as_str());
        refuse_if(self.evaluated.iter().any(may_hold_code) || INTEGERS.iter().any(|name| self.texts.contains(*name)))?;
        let is_array = |name: &String| {
            self.arrays.contains(name)
                || FILLED.contains(&name.as_str())
                || name.starts_with("BASH_")
                || name == "PIPESTATUS"
        };
        refuse_if(self.declared_computed.iter().any(is_array))?;
        refuse_if(!self.aliases.is_disjoint(&self.programs) || self.replaces_own_input && self.runs_inherited_input)
    }
}

/// Whether the file may be one of the process's own descriptors, which the line can fill.
pub fn is_descriptor(path: &str) -> bool {
    let mut parts = path.rsplit('/').filter(|part| !matches!(*part, "" | "."));
    let name = parts.next().unwrap_or_default();
    matches!(name, "stdin" | "stdout" | "stderr" | "environ" | "cmdline") || super::syntax::is_digits(name)
}
