//! Runs other programs beside `aura`.

use std::path::Path;
use std::process::Command;

use crate::support::{Run, Scratch, repository};

/// A policy that caps a payment.
pub fn capped(name: &str, cap: u32) -> String {
    format!("policy {name}\nnode pay(amount: number) {{ require capped: args.amount <= {cap} }}\n")
}

/// A program that starts in the folder, with `aura` on its `PATH` and no settings of the user's for git.
pub fn program(scratch: &Scratch, name: impl AsRef<Path>) -> Command {
    let (aura, mut command) = (scratch.command(), Command::new(name.as_ref()));
    let path = std::env::var_os("PATH").unwrap();
    let folder = Path::new(aura.get_program()).parent().unwrap().to_owned();
    command.current_dir(scratch.path("")).env_remove("AURA_STORE");
    command.envs(aura.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("PATH", std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path))).unwrap());
    command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command
}

/// Runs a command to its end.
pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// Runs a line of the shell, which has to succeed.
#[track_caller]
pub fn sh(scratch: &Scratch, line: &str) -> String {
    finish(program(scratch, "sh").args(["-ec", line])).exits(0).stdout.trim().to_owned()
}

/// Makes the folder a repository if it is none, and commits all that it holds. Gives the commit's hash.
pub fn commit(scratch: &Scratch) -> String {
    sh(scratch, "git init -qb main; git add -A; git commit -q --allow-empty -m change; git rev-parse HEAD")
}

/// Runs a script of the repository with Node.
pub fn node(scratch: &Scratch, script: &str, argument: &str) -> Run {
    let script = repository(script);
    assert!(script.with_file_name("node_modules").exists(), "`make test` installs the packages that this needs");
    finish(program(scratch, "node").arg(script).arg(argument))
}

/// A program of the Python packages that these tests use.
pub fn python_tool(scratch: &Scratch, name: &str) -> Command {
    let tool = repository("tests/authoring/.venv/bin").join(name);
    assert!(tool.exists(), "`make test` installs the packages that this needs");
    program(scratch, tool)
}

/// A file's text.
pub fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

/// Asserts that a text has each of these parts.
#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}
