//! `aura init`.

mod source;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aura_contract::manifest::Sources;
use aura_contract::time;
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use aura_driver::suite;
use aura_driver::trace::Trace;
use aura_import::starter::{self, Starter};

use self::source::Source;
use crate::report;
use crate::terminal::printable;

/// The arguments of `aura init`.
#[derive(clap::Args)]
pub struct Args {
    /// A list of tools, a JSON Schema of one tool's arguments, recorded traces, the URL of an MCP server, or one of
    /// claude-code, codex, gemini, cursor and copilot [default: two tools as an example]
    #[arg(value_name = "SOURCE", conflicts_with = "command")]
    sources: Vec<PathBuf>,
    /// The command of an MCP server, which is started and asked for its tools
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Where to write the policy. Its test, and a list of its tools, go beside it.
    #[arg(short, long, value_name = "FILE.aura", default_value = "policy.aura")]
    output: PathBuf,
    /// The policy's name, under which its history is stored [default: after the output, the source or the folder]
    #[arg(long)]
    name: Option<String>,
    /// How long a server may take to list its tools
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
}

/// Writes a policy and its test, once both have passed. No file is replaced.
pub fn run(args: &Args) -> Result<Status> {
    let policy = &args.output;
    ensure!(
        files::has_extension(policy, "aura"),
        "the name of a policy ends in `.aura`, unlike `{}`",
        policy.display()
    );
    let (test, list) = (policy.with_extension("jsonl"), policy.with_extension("tools.json"));
    [policy, &test].into_iter().try_for_each(|path| ensure_free(path))?;

    let source = Source::read(&args.sources, &args.command, Duration::from_secs(args.timeout.into()))?;
    let name = name(args, &source)?;
    let (mut imported, mut written) = (Vec::new(), Vec::new());
    let starter = match &source {
        Source::Agent(agent) => Starter::for_agent(&name, agent).context("there is no such agent")?,
        Source::Declared(tools) => Starter::for_tools(&name, tools, None),
        Source::Listed { tools, text, file, .. } => {
            let import = file.as_deref().and_then(|file| import_path(file, policy)).unwrap_or_else(|| {
                written.push((list.as_path(), text.as_str()));
                file_name(&list)
            });
            imported.push((import.as_str().into(), text.clone()));
            Starter::for_tools(&name, tools, Some(&import))
        }
    };
    let text = aura_grammar::format(&starter.policy)?;
    written.extend([(test.as_path(), starter.test.as_str()), (policy, &text)]);
    written.iter().try_for_each(|(path, _)| ensure_free(path))?;

    imported.insert(0, (file_name(policy).into(), text.clone()));
    let outcome = Outcome::compiled_from(policy, &Sources { files: imported }).verified();
    confirm(&outcome, &Trace::parse(&test, &starter.test)?)?;

    create_all(&written)?;
    let mut out = BufWriter::new(io::stdout().lock());
    written.iter().try_for_each(|(path, _)| writeln!(out, "wrote {}", printable(&path.display().to_string())))?;
    let proved: Vec<_> = outcome.properties.iter().map(|property| property.name.as_str()).collect();
    writeln!(out, "\n{}\nProved: {}.\n\nRead the policy, then run:", starter.summary, proved.join(", "))?;
    next_steps(policy, &source).iter().try_for_each(|step| writeln!(out, "  aura {}", printable(step)))?;
    out.flush()?;
    Ok(Status::Passed)
}

/// Writes all the files or none, since a part of them would stand in the way of the next try.
fn create_all(written: &[(&Path, &str)]) -> Result<()> {
    for (position, (path, text)) in written.iter().enumerate() {
        std::fs::create_dir_all(Path::new(".").join(path.parent().unwrap_or(path)))
            .and_then(|()| files::create_atomically(path, text.as_bytes()))
            .inspect_err(|_| written[..position].iter().for_each(|(path, _)| _ = std::fs::remove_file(path)))
            .with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    Ok(())
}

fn ensure_free(path: &Path) -> Result<()> {
    ensure!(path.symlink_metadata().is_err(), "`{}` exists already: choose another name with `-o`", path.display());
    Ok(())
}

fn name(args: &Args, source: &Source) -> Result<String> {
    if let Some(name) = &args.name {
        return starter::policy_name(name).context("`--name` needs an ASCII letter or digit");
    }
    let output = std::path::absolute(&args.output)?;
    let own = if let Source::Listed { name, .. } = source { name.clone() } else { None };
    let names = [output.file_stem().map(|stem| stem.to_string_lossy().into_owned()), own];
    let names = names.into_iter().flatten().chain(output.ancestors().skip(1).map(file_name));
    // Policies of one name share their history, so a name that many would have is no good.
    let mut names = names.filter(|name| !["policy", "tools", ".aura"].contains(&name.as_str()));
    Ok(names.find_map(|name| starter::policy_name(&name)).unwrap_or_else(|| "agent".into()))
}

/// The path by which a policy can import this file, if that lies in or under its folder.
fn import_path(file: &Path, policy: &Path) -> Option<String> {
    let folder = Path::new(".").join(policy.parent()?).canonicalize().ok()?;
    let path = file.canonicalize().ok().filter(|file| file.is_file() && files::has_extension(file, "json"))?;
    Some(path.strip_prefix(folder).ok()?.to_str().filter(|path| !path.starts_with("std:"))?.to_owned())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Holds the new policy to `aura check --strict` and to its test.
fn confirm(outcome: &Outcome, test: &Trace) -> Result<()> {
    if outcome.status(true) != Status::Passed {
        report::text::complain(outcome);
        bail!("the starting policy for these tools does not pass its check, so nothing was written");
    }
    if let Some(unmet) = test.unmet(&suite::contract(outcome)?, time::now())?.first() {
        let call = test.steps.iter().find(|(line, _)| *line == unmet.line).map(|(_, step)| step.to_json());
        bail!("the starting policy fails its test, so nothing was written: {}", call.unwrap_or_default());
    }
    Ok(())
}

fn next_steps(policy: &Path, source: &Source) -> [String; 4] {
    let word = |path: &Path| {
        let text = path.display().to_string();
        let is_plain = text.chars().all(|char| char.is_alphanumeric() || "/._-".contains(char));
        if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
    };
    let stem = policy.file_stem().unwrap_or_default().to_string_lossy();
    // `std:coding` keeps the agent away from a contract by its name.
    let is_unguarded = matches!(source, Source::Agent(_)) && !stem.starts_with("policy");
    let contract = word(&policy.with_file_name(format!("{}{stem}.wasm", if is_unguarded { "policy-" } else { "" })));
    let enforce = match source {
        Source::Agent(agent) => format!("hook install {agent} {contract}"),
        Source::Listed { is_remote: true, .. } => format!("proxy {contract} --upstream URL"),
        _ => format!("proxy {contract} -- COMMAND…"),
    };
    let policy = word(policy);
    [format!("check --strict {policy}"), format!("test {policy}"), format!("build {policy} -o {contract}"), enforce]
}
