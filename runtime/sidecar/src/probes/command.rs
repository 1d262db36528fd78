//! A probe that runs a program. Its facts are `exit_code`, `stdout` and `stderr`.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::io::ioctl_fionbio;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::Deserialize;

use super::binding::shareable;
use super::template::{Arguments, Template};
use super::{Limits, Reply};
use crate::text::{quoted, quoted_path};

/// All that a command inherits unasked. It may run the agent's code, and the sidecar's environment holds tokens.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
];

/// Programs that take code as an argument.
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "pwsh", "python", "node", "perl", "ruby", "php", "lua", "awk",
    "sed",
];

/// How programs mark an option, or a file of options.
const OPTION_MARKS: [char; 3] = ['-', '+', '@'];

/// A quiet command is looked at again after a tenth of the time that it has run, and at least this often.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    command: Vec<String>,
    #[serde(default)]
    cwd: PathBuf,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    inherit: Vec<String>,
}

pub struct Command {
    program: PathBuf,
    pub arguments: Vec<Template>,
    cwd: PathBuf,
    env: BTreeMap<String, String>,
    inherit: Vec<String>,
}

/// A child that leads a process group. Nothing of the group outlives this.
struct Group(Child);

/// A member of a group that kills it once this process is gone, since a process that is killed drops nothing.
struct Watchdog(Child);

impl Command {
    pub fn new(Settings { command, cwd, env, inherit }: Settings, home: &Path) -> Result<Self> {
        let mut words: Vec<_> = command.iter().map(|word| Template::parse(word)).collect();
        ensure!(words.first().is_some_and(Template::is_fixed), "`command` must start with a program, which is fixed");
        for (index, word) in words.iter().enumerate().filter(|(_, word)| !word.is_fixed()) {
            let name = quoted(&command[index]);
            ensure!(
                !word.start.starts_with(OPTION_MARKS) || word.start.contains('='),
                "in {name} a value could choose an option: write `--option={{value}}`, or two arguments"
            );
            ensure!(
                !is_code(&command[..index], &word.start),
                r#"in {name} a value would be run as code: pass it to the script, as in `["sh", "-c", "wc \"$1\"", "sh", "{{value}}"]`"#
            );
        }
        inherit.iter().try_for_each(|name| shareable(name).map(drop))?;
        let program = words.remove(0).start;
        let program = if program.contains('/') { home.join(program) } else { program.into() };
        Ok(Self { program, arguments: words, cwd: home.join(cwd), env, inherit })
    }

    /// The arguments also go to its standard input, as JSON.
    pub fn run(&self, arguments: &Arguments<'_>, limits: Limits) -> Result<Reply> {
        let mut group = self.start(arguments)?;
        let _watchdog = Watchdog::join(&group);
        let streams = group.converse(format!("{}\n", arguments.json).as_bytes(), limits)?;
        let (status, [stdout, stderr]) =
            (group.finish()?, streams.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        let Some(code) = status.code() else { bail!("it was ended by {status}") };
        let last_words =
            stderr.trim().lines().last().map(|line| format!(", after {}", quoted(line))).unwrap_or_default();
        let document = if code == 0 { Ok(stdout.clone()) } else { Err(anyhow!("it exited with {code}{last_words}")) };
        Ok(Reply {
            facts: vec![("exit_code", code.into()), ("stdout", stdout.into()), ("stderr", stderr.into())],
            document,
        })
    }

    fn start(&self, arguments: &Arguments<'_>) -> Result<Group> {
        let mut command = std::process::Command::new(&self.program);
        for template in &self.arguments {
            let word = template.fill(arguments, str::to_owned)?;
            let is_option = template.start.is_empty() && word.starts_with(OPTION_MARKS);
            ensure!(!is_option, "the value {} could be taken for an option", quoted(&word));
            command.arg(word);
        }
        let names = INHERITED.iter().copied().chain(self.inherit.iter().map(String::as_str));
        command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?)))).envs(&self.env);
        command.current_dir(&self.cwd).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        child
            .map(Group)
            .with_context(|| format!("cannot start {} in {}", quoted_path(&self.program), quoted_path(&self.cwd)))
    }
}

/// Whether an interpreter among the words `before` would take a word with this `start` for its script.
fn is_code(before: &[String], start: &str) -> bool {
    let is_interpreter = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        INTERPRETERS.contains(&name.trim_end_matches(|char: char| char.is_ascii_digit() || char == '.'))
    };
    let gives_code = |word: &str| match word.strip_prefix("--") {
        Some(long) => ["eval", "print", "command", "expression"].contains(&long.split('=').next().unwrap_or_default()),
        None => word == "-Command" || word.starts_with('-') && word.ends_with(['c', 'e']),
    };
    let Some(interpreter) = before.iter().position(is_interpreter) else { return false };
    let since = &before[interpreter + 1..];
    since.iter().all(|word| word.starts_with('-'))
        || since.last().is_some_and(|word| gives_code(word))
        || gives_code(start)
}

impl Group {
    /// Feeds it, and gathers both streams until it exits. A daemon that has left the group can hold them open for
    /// ever, so nothing waits for their ends.
    fn converse(&mut self, mut input: &[u8], limits: Limits) -> Result<[Vec<u8>; 2]> {
        let (mut stdin, pid, began) = (self.0.stdin.take(), Pid::from_child(&self.0), Instant::now());
        let (mut stdout, mut stderr) = self.0.stdout.take().zip(self.0.stderr.take()).context("it has no pipes")?;
        stdin.iter().try_for_each(|stdin| ioctl_fionbio(stdin, true))?;
        ioctl_fionbio(&stdout, true).and(ioctl_fionbio(&stderr, true))?;
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        loop {
            // It is not reaped yet, so no other process can get the group's id before the group is killed.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
            let (has_exited, before) =
                (waitid(WaitId::Pid(pid), options)?.is_some(), (input.len(), output.len(), errors.len()));
            if has_exited {
                self.kill();
            }
            // It need not read its input.
            input = &input[stdin.as_mut().and_then(|stdin| stdin.write(input).ok()).unwrap_or(0)..];
            stdin.take_if(|_| input.is_empty());
            limits.read(&mut stdout, &mut output)?;
            limits.read(&mut stderr, &mut errors)?;
            if has_exited {
                return Ok([output, errors]);
            }
            let left = limits.time_left()?;
            if before == (input.len(), output.len(), errors.len()) {
                std::thread::sleep(left.min(LONGEST_PAUSE).min(began.elapsed() / 10));
            }
        }
    }

    fn kill(&mut self) {
        // It fails only when nobody is left to signal.
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.kill();
    }

    fn finish(self) -> std::io::Result<std::process::ExitStatus> {
        std::mem::ManuallyDrop::new(self).0.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        _ = self.0.wait();
    }
}

impl Watchdog {
    /// It waits for the end of a pipe that only this process holds. A system without a shell has none.
    fn join(group: &Group) -> Option<Self> {
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]).env_clear();
        shell.process_group(Pid::from_child(&group.0).as_raw_nonzero().get());
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
