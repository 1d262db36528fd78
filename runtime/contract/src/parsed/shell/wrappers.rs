//! Programs that run another, and the options of each.

use super::argument::{Argument, Kind};
use super::command::Host;
use super::folders::{Folders, Outcome};
use super::options::{Grammar, Options};
use super::refuse_if;
use super::syntax::{Dialect, is_digits, is_name};
use super::walk::{File, Input, Place, Walk};
use crate::builtin::EvalError;

/// Programs that run a command in a way that is not followed.
const REFUSED: &[&str] = &[
    "bwrap",
    "chroot",
    "chrt",
    "csh",
    "fakeroot",
    "fish",
    "ltrace",
    "nsenter",
    "parallel",
    "pkexec",
    "prlimit",
    "runuser",
    "script",
    "setarch",
    "setpriv",
    "sg",
    "strace",
    "su",
    "systemd-run",
    "tcsh",
    "unshare",
];

/// A wrapper's options, and how many operands come before its command.
fn grammar(name: &str) -> Option<(Grammar, usize)> {
    let (options, operands) = match name {
        "builtin" | "nocorrect" | "noglob" | "unbuffer" => ("", 0),
        "busybox" | "nohup" => ("--help --version", 0),
        "caffeinate" => ("-d -i -m -s -u -t= -w=", 0),
        "command" => ("-p -v -V", 0),
        "doas" => ("-n -s -u=", 0),
        "env" => (
            "-i -0 -v -u= -C= --ignore-environment --null --debug --unset= --chdir= --default-signal? \
             --ignore-signal? --block-signal? --help --version",
            0,
        ),
        "exec" => ("-c -l -a=", 0),
        "flock" => {
            ("-s -x -e -u -n -o -F -w= -E= --shared --exclusive --unlock --nonblock --close --timeout= --wait=", 1)
        }
        "ionice" => ("-t -c= -n= --ignore --class= --classdata=", 0),
        "nice" => ("-n= --adjustment= --help --version", 0),
        "setsid" => ("-c -f -w --ctty --fork --wait", 0),
        "stdbuf" => ("-i= -o= -e= --input= --output= --error=", 0),
        "sudo" => (
            "-A -b -B -E -H -i -k -K -l -n -P -s -S -v -V -C= -D= -g= -p= -T= -u= --askpass --background --set-home \
             --preserve-env? --login --list --non-interactive --preserve-groups --shell --stdin --validate --chdir= \
             --group= --prompt= --user= --help --version",
            0,
        ),
        "taskset" => ("-a -c --all-tasks --cpu-list", 1),
        "time" => ("-a -l -p -q -v -f= -o= --append --portability --quiet --verbose --format= --output= --version", 0),
        "timeout" => {
            ("-f -p -v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal= --help --version", 1)
        }
        "watch" => {
            ("-b -c -e -g -p -t -w -x -d? -n= --color --differences? --errexit --exec --interval= --no-title", 0)
        }
        "xargs" => (
            "-0 -o -p -r -t -x -a= -d= -E= -I= -L= -n= -P= -s= -e? -i? -l? --null --open-tty --interactive --verbose \
             --no-run-if-empty --exit --arg-file= --delimiter= --max-args= --max-procs= --max-chars= --eof? \
             --replace? --max-lines? --help --version",
            0,
        ),
        _ => return None,
    };
    Some((Grammar(options), operands))
}

impl Walk {
    /// Lists what the program runs, if it is a wrapper or a shell.
    pub fn wrapper(
        &mut self,
        name: &str,
        arguments: &[Argument],
        place: &Place,
        host: Host,
    ) -> Result<Outcome, EvalError> {
        refuse_if(REFUSED.contains(&name))?;
        // Homebrew installs GNU's programs under these names.
        let name = name
            .strip_prefix('g')
            .filter(|rest| ["env", "find", "nice", "nohup", "time", "timeout", "xargs"].contains(rest))
            .unwrap_or(name);
        match name {
            "bash" | "rbash" => self.shell(Dialect::Bash, arguments, place)?,
            "sh" | "dash" | "ash" | "ksh" | "mksh" | "zsh" => self.shell(Dialect::Portable, arguments, place)?,
            "find" => self.find(arguments, place)?,
            _ => {
                let Some((grammar, operands)) = grammar(name) else { return Ok(place.unmoved()) };
                let arguments = standard_form(name, arguments)?;
                let mut options = grammar.read(&arguments)?;
                if !options.has(&["--help", "--version"]) {
                    (0..operands).try_for_each(|_| options.take_operand().map(drop))?;
                    return self.wrapped(name, options, place, host);
                }
            }
        }
        Ok(place.unmoved())
    }

    fn wrapped(&mut self, name: &str, mut options: Options, place: &Place, host: Host) -> Result<Outcome, EvalError> {
        let mut inner = place.deeper()?;
        match name {
            "command" if options.has(&["-v", "-V"]) => {}
            "builtin" | "command" => return self.run(options.operands, &inner, host),
            "time" | "nocorrect" | "noglob" => {
                for file in options.values(&["-o", "--output"]) {
                    self.files.push(File { name: file.clone(), folders: place.folders.clone(), is_written: true });
                }
                // As a keyword it is followed by a whole command, which runs in the shell itself.
                self.assignments(&mut options, |name| is_name(name.trim_end_matches('+')))?;
                self.facts.replaces_own_input |= options.operands.iter().any(|operand| operand.is("exec"));
                return self.run(options.operands, &inner, if host == Host::Program { host } else { Host::Either });
            }
            "env" | "sudo" | "doas" => self.with_environment(name, options, &mut inner)?,
            "xargs" => self.xargs(&options, &inner)?,
            "watch" if !options.has(&["-x", "--exec"]) => {
                let words: Vec<_> = options.operands.iter().map(Argument::literal).collect::<Result<_, _>>()?;
                self.code(&words.join(" "), &Place { dialect: Dialect::Portable, ..inner.reading(Input::Unknown) })?;
            }
            "flock" if options.operands.first().is_some_and(|first| first.is("-c") || first.is("--command")) => {
                let code = options.operands.get(1).ok_or(EvalError)?.literal()?;
                self.code(code, &Place { dialect: Dialect::Portable, ..inner.reading(Input::Unknown) })?;
            }
            _ => {
                // A program that is several in one goes by the name that it is given.
                refuse_if(
                    options.has(&["-a"])
                        && name == "exec"
                        && options.operands.iter().any(|it| it.text.ends_with("busybox")),
                )?;
                inner.is_foreign |= name == "exec" && options.has(&["-c"]);
                self.run(options.operands, &inner, Host::Program)?;
            }
        }
        Ok(place.unmoved())
    }

    fn assignments(&mut self, options: &mut Options, is_variable: impl Fn(&str) -> bool) -> Result<(), EvalError> {
        while let Some((name, _)) = options.operands.first().and_then(|first| first.prefix().split_once('='))
            && is_variable(name)
        {
            let value = options.take_operand()?.after(name.len() + 1);
            self.facts.assign(name.trim_end_matches('+'), Some(&value))?;
        }
        Ok(())
    }

    fn with_environment(&mut self, name: &str, mut options: Options, place: &mut Place) -> Result<(), EvalError> {
        let is_env = name == "env";
        if is_env && options.operands.first().is_some_and(|first| first.is("-")) {
            options.take_operand()?;
            place.is_foreign = true;
        }
        self.assignments(&mut options, |name| is_env || !name.starts_with('/'))?;
        // sudo reads options after assignments too.
        refuse_if(options.operands.first().is_some_and(|first| first.text.starts_with('-')))?;
        place.is_foreign |= !is_env || options.has(&["-i", "-u", "--ignore-environment", "--unset"]);
        if let Some(folder) = options.values(if is_env { &["-C", "--chdir"] } else { &["-D", "--chdir"] }).last() {
            self.facts.changes_folder = true;
            place.folders = place.folders.enter_physically(folder);
        }
        if is_env || !options.has(&["-i", "-s", "--login", "--shell"]) {
            return self.run(options.operands, place, Host::Program).map(drop);
        }
        if options.has(&["-i", "--login"]) {
            self.facts.changes_folder = true;
            place.folders = Folders::UNKNOWN;
        }
        place.dialect = Dialect::Portable;
        if options.operands.is_empty() {
            return self.run_input(place);
        }
        // The shell gets the command with everything escaped but dollars.
        refuse_if(options.operands.iter().any(|word| word.literal().map_or(true, |text| text.contains(['$', '\n']))))?;
        self.run(options.operands, place, Host::Program).map(drop)
    }

    fn xargs(&mut self, options: &Options, place: &Place) -> Result<(), EvalError> {
        const REPLACE: &[&str] = &["-I", "-i", "--replace"];
        let mut command = options.operands.to_vec();
        if command.is_empty() {
            command.push(Argument::new("echo", Kind::Literal));
        }
        let mut markers: Vec<_> = options.values(REPLACE).map(Argument::literal).collect::<Result<_, _>>()?;
        refuse_if(markers.len() > 1)?;
        if options.has(&["-i", "--replace"]) {
            markers.push("{}");
        }
        for marker in &markers {
            command = command.iter().map(|argument| argument.replacing(marker, Kind::Computed)).collect();
        }
        // One of these options, given later, cancels the replacement.
        if markers.is_empty() || options.has(&["-L", "-l", "-n", "--max-lines", "--max-args"]) {
            command.push(Argument::new("", Kind::Split));
        }
        self.run(&command, &place.reading(Input::Unknown), Host::Program).map(drop)
    }
}

/// Rewrites the spellings that are not ordinary options: `nice -5`, and `env -S` with plain words.
fn standard_form(name: &str, arguments: &[Argument]) -> Result<Vec<Argument>, EvalError> {
    let Some((first, rest)) = arguments.split_first() else { return Ok(Vec::new()) };
    let (text, rest) = match (name, first.literal().unwrap_or_default()) {
        ("nice", text) if text.starts_with('-') && is_digits(text.trim_start_matches('-')) => return Ok(rest.to_vec()),
        ("env", "-S" | "--split-string") => {
            let (text, rest) = rest.split_first().ok_or(EvalError)?;
            (text.literal()?, rest)
        }
        ("env", text) => match text.strip_prefix("-S").or_else(|| text.strip_prefix("--split-string=")) {
            Some(text) => (text, rest),
            None => return Ok(arguments.to_vec()),
        },
        _ => return Ok(arguments.to_vec()),
    };
    // `env` has quotes, escapes and variables of its own.
    refuse_if(text.contains(['\'', '"', '\\', '$', '#', '\x0b']))?;
    Ok(text
        .split_ascii_whitespace()
        .map(|word| Argument::new(word, Kind::Literal))
        .chain(rest.iter().cloned())
        .collect())
}
