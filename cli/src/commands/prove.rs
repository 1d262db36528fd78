//! `aura prove`.

mod report;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aura_driver::outcome::Outcome;
use aura_driver::{discovery, revision};
use aura_goals::resolver::Resolver;
use aura_goals::saved::Project;
use aura_goals::{GoalReport, Judge, Verdict};

use super::Format;
use crate::terminal::{self, Palette, write_json};

const HELP: &str = "Exit status: 0 PROVED, or PARTIAL without --strict; 1 the policy does not compile, or an input cannot be \
    read; 2 UNPROVED, or PARTIAL with --strict; 3 UNRESOLVABLE; 4 --at names nothing.";

/// The arguments of `aura prove`.
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// The goal, such as "no refund over 200 without approval, and never twice for one order".
    #[arg(required_unless_present = "all")]
    goal: Option<String>,
    /// The policy. By default, the only one in this folder.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Show each reading, and the rules that carry its proof or its counterexample.
    #[arg(long)]
    explain: bool,
    /// Fail on PARTIAL too.
    #[arg(long)]
    strict: bool,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Read the policy as it was at a git ref or a snapshot.
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Keep the goal and its properties under [[proofs]] in aura.toml.
    #[arg(long)]
    save: bool,
    /// Decide every saved goal, strictly.
    #[arg(long, conflicts_with_all = ["goal", "save"])]
    all: bool,
    /// An OpenAI-compatible API that proposes properties for the claims that Aura cannot read. It is sent the policy,
    /// and AURA_RESOLVER_KEY as its token.
    #[arg(long, value_name = "URL", env = "AURA_RESOLVER_URL", requires = "model")]
    resolver: Option<String>,
    /// The resolver's model.
    #[arg(long, value_name = "NAME", env = "AURA_RESOLVER_MODEL")]
    model: Option<String>,
}

/// How a run ends. That of several goals is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Proved,
    Unresolvable,
    Unproved,
    NoSuchVersion,
    BadInput,
}

/// Decides the goal, or the saved ones, and reports on standard output.
pub fn run(args: &Args) -> Result<ExitCode> {
    let exit = match &args.goal {
        Some(goal) => one(goal, args),
        None => saved(args),
    };
    // Status 2, which other commands give for unreadable input, would say UNPROVED.
    Ok(ExitCode::from(match or_complain(exit) {
        Exit::Proved => 0,
        Exit::BadInput => 1,
        Exit::Unproved => 2,
        Exit::Unresolvable => 3,
        Exit::NoSuchVersion => 4,
    }))
}

fn or_complain(exit: Result<Exit>) -> Exit {
    exit.inspect_err(terminal::complain).unwrap_or(Exit::BadInput)
}

fn one(goal: &str, args: &Args) -> Result<Exit> {
    let policy = args.policy.clone().map_or_else(discovery::the_policy, Ok)?;
    let project = args.save.then(|| Project::find(&std::env::current_dir()?)).transpose()?;
    with_judge(&policy, args, |judge, outcome| {
        let report = judge.decide(goal)?;
        let exit = tell(&report, outcome, args)?;
        let Some(project) = project else { return Ok(exit) };
        match project.save(&report, &policy) {
            Ok(()) => {
                _ = writeln!(std::io::stderr(), "saved in {}", terminal::printable(&project.path.display().to_string()))
            }
            Err(error) if exit == Exit::Proved => return Err(error),
            Err(error) => terminal::complain(&error),
        }
        Ok(exit)
    })
}

fn saved(args: &Args) -> Result<Exit> {
    let here = std::env::current_dir()?;
    let project = Project::find(&here)?;
    ensure!(
        !project.proofs.is_empty(),
        "no goal is saved in `{}`: add one with `aura prove GOAL --save`",
        project.path.display()
    );
    let folder = if project.folder() == here { Path::new("") } else { project.folder() };
    let mut exit = Exit::Proved;
    for proofs in project.proofs.chunk_by(|a, b| a.policy == b.policy) {
        let policy = proofs[0].policy.as_ref().map(|policy| folder.join(policy)).or_else(|| args.policy.clone());
        let decided = with_judge(&policy.map_or_else(discovery::the_policy, Ok)?, args, |judge, outcome| {
            proofs
                .iter()
                .try_fold(Exit::Proved, |worst, proof| Ok(worst.max(tell(&judge.recheck(proof)?, outcome, args)?)))
        });
        exit = exit.max(or_complain(decided));
    }
    Ok(exit)
}

fn with_judge(policy: &Path, args: &Args, work: impl FnOnce(&Judge<'_>, &Outcome) -> Result<Exit>) -> Result<Exit> {
    let outcome = match &args.at {
        None => Outcome::compiled(policy)?,
        Some(reference) => match revision::compiled_at(policy, reference)? {
            Some(outcome) => outcome,
            None => {
                terminal::complain(&anyhow::anyhow!(
                    "`{reference}` names no commit or snapshot that has `{}`",
                    policy.display()
                ));
                return Ok(Exit::NoSuchVersion);
            }
        },
    };
    let resolver = args.resolver.clone().zip(args.model.clone()).map(|(url, model)| {
        let client = aura_sidecar::http::blocking_client().build().context("cannot set up the resolver's client")?;
        let cache = policy.with_file_name(".aura").join("proposals");
        anyhow::Ok(Resolver { client, url, model, key: std::env::var("AURA_RESOLVER_KEY").ok(), cache })
    });
    let resolver = resolver.transpose()?;
    let Some(mut judge) = Judge::new(&outcome) else {
        crate::report::text::complain(&outcome);
        return Ok(Exit::BadInput);
    };
    (judge.explains, judge.resolver) = (args.explain, resolver.as_ref());
    work(&judge, &outcome)
}

fn tell(goal: &GoalReport, outcome: &Outcome, args: &Args) -> Result<Exit> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match args.format {
        Format::Text => report::write(&mut out, goal, outcome, args.explain, Palette::of(&std::io::stdout()))?,
        Format::Json => write_json(&mut out, &report::json(goal, outcome))?,
    }
    out.flush()?;
    Ok(match goal.verdict() {
        Verdict::Proved => Exit::Proved,
        Verdict::Partial if !args.strict && !args.all => Exit::Proved,
        Verdict::Partial | Verdict::Unproved => Exit::Unproved,
        Verdict::Unresolvable => Exit::Unresolvable,
    })
}
