//! `aura hook install`: adds Aura to an agent's settings.

mod entries;
mod splice;

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::input;
use clap::Parser;

use self::entries::Invocation;
use super::agent::Agent;
use crate::text::quoted_path;

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// The options of `aura hook install`.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The coding agent
    agent: Agent,
    /// A built contract
    contract: PathBuf,
    /// Install for every project of this user
    #[arg(long, group = "scope")]
    user: bool,
    /// Install for one project [default: the current folder]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".", group = "scope")]
    project: Option<PathBuf>,
    /// Install into this file, such as `.claude/settings.local.json`
    #[arg(long, value_name = "FILE", group = "scope")]
    settings: Option<PathBuf>,
    /// Print Aura's entries, and change no file
    #[arg(long, group = "scope")]
    print: bool,
    /// A SQLite file or `postgres://…` [default: a file in the user's state folder]
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// Run only contracts that this public key signed
    #[arg(long, value_name = "KEY.pub", env = "AURA_TRUSTED_KEYS", value_delimiter = ':')]
    trust: Vec<PathBuf>,
    /// Bind the policy's probes as this file says. The hook's timeout then leaves room for them
    #[arg(long, value_name = "FILE")]
    probes: Option<PathBuf>,
    /// Further options of `aura hook AGENT`, passed on as they are
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (invocation, mut out) = (args.invocation()?, std::io::stdout());
    if args.print {
        write!(out, "{}", invocation.merge("")?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = args.settings_file()?;
    ensure!(path.is_file() || !path.exists(), "{} is not a regular file", quoted_path(&path));
    let old = match input::read(&path).and_then(input::text) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("cannot read {}", quoted_path(&path)))?,
    };
    let new = invocation.merge(&old).map_err(|error| {
        anyhow!(
            "{} is left as it was, since it is not plain JSON settings (comments cannot be kept): {error}; mend it, or \
             add what `--print` shows by hand",
            quoted_path(&path)
        )
    })?;
    if new == old {
        writeln!(out, "{} is up to date.", quoted_path(&path))?;
    } else {
        replace(&path, &new).with_context(|| format!("cannot write {}", quoted_path(&path)))?;
        writeln!(out, "Added Aura to {}, in place of any earlier hooks of Aura's.", quoted_path(&path))?;
    }
    if entries::are_switched_off(&new) {
        writeln!(out, "That file switches hooks off. Nothing is enforced until you switch them on.")?;
    }
    writeln!(out, "{}", steps_left(args.agent))?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// The command that the agent is to run, once it has shown that it can start.
    fn invocation(&self) -> Result<Invocation> {
        let mut words = vec![self.agent.name().to_owned(), absolute(&self.contract)?];
        if let Some(store) = &self.store {
            let is_file = store != "memory" && !store.contains("://");
            words.extend(["--store".to_owned(), if is_file { absolute(Path::new(store))? } else { store.clone() }]);
        }
        for key in &self.trust {
            words.extend(["--trust".to_owned(), absolute(key)?]);
        }
        if let Some(bindings) = &self.probes {
            words.extend(["--probes".to_owned(), absolute(bindings)?]);
        }
        words.extend(self.options.iter().cloned());
        ensure!(
            !words.iter().any(|word| holds_secret(word)),
            "a password or a webhook's URL must not stand in settings or on a command line; give the agent PGPASSWORD, \
             AURA_STORE or AURA_WEBHOOK"
        );
        let mut hook = super::Args::try_parse_from(&words).map_err(|error| {
            anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        ensure!(
            hook.service.store.address.file()?.is_none_or(|file| file.is_absolute()),
            "give `--store` before `--`, or the hook would keep another history in each folder"
        );
        let engine = super::open(&hook)?.engine();
        super::session::check_context(engine.contract(), &hook.context)?;
        let probes = hook.service.probes.open(engine.contract())?;
        probes.check(&engine.contract().manifest().probes)?;
        if let Some(bindings) = &hook.service.probes.bindings {
            check_place(bindings)?;
            if !words.iter().any(|word| word.starts_with("--timeout")) {
                let seconds = u32::try_from(probes.total_timeout().as_secs()).unwrap_or(u32::MAX);
                hook.timeout = hook.timeout.saturating_add(seconds).min(super::MAX_TIMEOUT_SECONDS);
                words.extend(["--timeout".to_owned(), hook.timeout.to_string()]);
            }
        }
        words.insert(0, "hook".to_owned());
        Ok(Invocation {
            agent: self.agent,
            program: absolute(&std::env::current_exe()?)?,
            words,
            timeout: hook.timeout,
        })
    }

    fn settings_file(&self) -> Result<PathBuf> {
        let (folder, variable, file) = match self.agent {
            Agent::ClaudeCode => (".claude", Some("CLAUDE_CONFIG_DIR"), "settings.json"),
            Agent::Codex => (".codex", Some("CODEX_HOME"), "hooks.json"),
            Agent::Gemini => (".gemini", None, "settings.json"),
            Agent::Cursor => (".cursor", None, "hooks.json"),
            Agent::Copilot => (if self.user { ".copilot" } else { ".github" }, Some("COPILOT_HOME"), "hooks/aura.json"),
        };
        if let Some(settings) = &self.settings {
            return Ok(std::path::absolute(settings)?);
        }
        if self.user {
            let chosen = variable.and_then(std::env::var_os).filter(|folder| !folder.is_empty()).map(PathBuf::from);
            let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(folder)));
            return Ok(folder.context("there is no home folder")?.join(file));
        }
        let project = std::path::absolute(self.project.as_deref().unwrap_or(Path::new(".")))?;
        ensure!(project.is_dir(), "there is no folder {}", quoted_path(&project));
        Ok(project.join(folder).join(file))
    }
}

/// Whoever can change the bindings chooses the answers, and `std:coding` knows the file by its name.
fn check_place(bindings: &Path) -> Result<()> {
    ensure!(bindings.is_absolute(), "give `--probes` before `--`, so that the hook finds the file from any folder");
    let real = bindings.canonicalize()?;
    let is_guarded = |path: &Path| {
        path.to_string_lossy().ends_with("probes.toml") || path.components().any(|part| part.as_os_str() == ".aura")
    };
    ensure!(
        is_guarded(bindings) && is_guarded(&real),
        "the agent could change {}: name it `probes.toml`, or keep it in `.aura/`",
        quoted_path(&real)
    );
    Ok(())
}

fn holds_secret(word: &str) -> bool {
    let has_password = |rest: &str| {
        rest.split_once('@').is_some_and(|(credentials, _)| credentials.contains(':')) || rest.contains("password=")
    };
    let is_context = word.trim_start_matches("--context=").starts_with('{');
    word.starts_with("--webhook") || (!is_context && word.split_once("://").is_some_and(|(_, rest)| has_password(rest)))
}

fn steps_left(agent: Agent) -> &'static str {
    match agent {
        Agent::ClaudeCode => "Restart Claude Code. Before version 2.1.295, it runs a call if Aura itself is killed.",
        Agent::Codex => "Codex skips new or changed hooks until you trust them: start it, and do so in `/hooks`.",
        Agent::Gemini => "Restart Gemini CLI. It runs a project's hooks only in a folder that you trust.",
        Agent::Cursor => "Restart Cursor. It runs a project's hooks only in a workspace that you trust.",
        Agent::Copilot => "Restart Copilot CLI. Its cloud agent does not have this machine's paths.",
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", quoted_path(&path)))
}

/// Replaces the file that `path` leads to in one step, with the mode that it had.
fn replace(path: &Path, text: &str) -> Result<()> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let target = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default();
    let folder = target.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mode = fs::metadata(&target).map(|metadata| metadata.permissions()).ok();
    ensure!(mode.as_ref().is_none_or(|mode| !mode.readonly()), "it is read-only");
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    mode.map_or(Ok(()), |mode| file.as_file().set_permissions(mode))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
