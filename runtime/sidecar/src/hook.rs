//! `aura hook`: decides one event of a coding agent, which starts a process for each.
//!
//! Most agents go ahead when a hook crashes or is slow. So the work runs on a thread of its own, and whatever becomes
//! of it, the main thread answers in time.

mod agent;
mod backlog;
mod call;
mod failure;
mod input;
mod install;
mod outcome;
mod reply;
mod session;
mod turn;

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::Manifest;
use aura_contract::manifest::RuleKind;
use aura_contract::selector::NameSet;
use tracing::level_filters::LevelFilter;

use self::agent::{Agent, Moment};
use self::backlog::{Backlog, Note, Unrecorded};
use self::failure::Failure;
use self::input::Input;
use self::reply::Reply;
use self::session::Session;
use crate::service::{Service, ServiceArgs};
use crate::source::{ContractArgs, ContractSource};
use crate::text::with_causes;

/// Seconds for one event, unless the operator says otherwise. No agent documents a timeout below 30.
const DEFAULT_TIMEOUT_SECONDS: u32 = 25;
const MAX_TIMEOUT_SECONDS: u32 = 3600;
/// The longest that the main thread waits to read the contract after a failure, or else to close the store and send
/// spans and posts. The agent's own timeout must leave room for it.
const GRACE: Duration = Duration::from_secs(3);
/// Probes end this long before the timeout, so that a late one is a denial like any other.
const RECORDING_TIME: Duration = Duration::from_secs(3);
/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 64 << 20;

/// Whose event to decide, or to set that up.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide an event of Claude Code.
    ClaudeCode(Args),
    /// Decide an event of Codex.
    Codex(Args),
    /// Decide an event of Gemini CLI.
    Gemini(Args),
    /// Decide an event of Cursor.
    Cursor(Args),
    /// Decide an event of Copilot CLI.
    Copilot(Args),
    /// Add Aura to an agent's settings.
    Install(install::Args),
}

/// The options of `aura hook AGENT`.
#[derive(clap::Parser)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    service: ServiceArgs,
    /// The facts that the policy's `context` declares, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}")]
    context: String,
    /// Block the call if there is no decision after this long. Keep it below the agent's own timeout
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_SECONDS, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TIMEOUT_SECONDS)))]
    timeout: u32,
    /// Take approvals through Aura only, never through the agent's own prompt
    #[arg(long)]
    queue_approvals: bool,
}

/// Runs the command.
pub fn run(command: Command) -> Result<ExitCode> {
    let (agent, mut args) = match command {
        Command::ClaudeCode(args) => (Agent::ClaudeCode, args),
        Command::Codex(args) => (Agent::Codex, args),
        Command::Gemini(args) => (Agent::Gemini, args),
        Command::Cursor(args) => (Agent::Cursor, args),
        Command::Copilot(args) => (Agent::Copilot, args),
        Command::Install(args) => return install::run(&args),
    };
    // Standard error is what the agent shows as the reason.
    args.service.log.start(LevelFilter::OFF);
    let timeout = Duration::from_secs(args.timeout.into());
    args.service.probes.until = Some(Instant::now() + timeout - RECORDING_TIME.min(timeout / 2));
    let source = ContractSource::new(args.contract.clone(), None);
    supervise(agent, timeout, &source, move |progress| answer(agent, &args, progress))
}

/// What the work has come to, for whoever has to answer in its place.
#[derive(Default)]
struct Progress {
    event: OnceLock<(Moment, Input)>,
    /// The event in the backlog, where it stays unless the agent gets a decision on it.
    note: OnceLock<Note>,
    /// Held here so that closing it does not delay the answer.
    service: OnceLock<Arc<Service>>,
}

fn supervise(
    agent: Agent,
    timeout: Duration,
    source: &ContractSource,
    work: impl FnOnce(&Progress) -> Result<Reply> + Send + 'static,
) -> Result<ExitCode> {
    let progress = Arc::new(Progress::default());
    let shared = progress.clone();
    let answer = in_time(timeout, move || work(&shared));
    let is_unfinished = answer.is_err();
    let status = match answer.flatten() {
        Ok(reply) => reply.send().inspect(|_| progress.note.get().into_iter().for_each(Note::discard))?,
        Err(error) => {
            Failure { agent, progress: &progress, source, cause: with_causes(&error), is_unfinished }.reply().send()?
        }
    };
    _ = in_time(GRACE, move || drop(progress));
    Ok(status)
}

/// Does the work on another thread, unless that stalls or panics.
fn in_time<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work()).is_ok())?;
    receiver.recv_timeout(timeout).map_err(|error| match error {
        RecvTimeoutError::Timeout => anyhow!("there was no decision within {} s", timeout.as_secs()),
        RecvTimeoutError::Disconnected => anyhow!("it stopped on a fault of its own"),
    })
}

fn answer(agent: Agent, args: &Args, progress: &Progress) -> Result<Reply> {
    let input = Input::read(std::io::stdin().lock()).context("cannot read the event")?;
    let moment = agent.moment(&input).or_else(|error| input.check().and(Err(error)))?;
    let (_, input) = progress.event.get_or_init(|| (moment, input));
    if moment == Moment::Other {
        return input.check().map(|()| Reply::nothing());
    }
    let name = input.session().or_else(|error| input.check().and(Err(error)))?;
    let unrecorded = Unrecorded::of(moment, input);
    let backlog = Backlog::of(agent, &args.contract.contract, &name);
    // Without a place for the note the event can still be recorded, and a failure then says that it is lost.
    if let Some(Ok(note)) = unrecorded.as_ref().map(|event| backlog.keep(event)) {
        _ = progress.note.set(note);
    }
    input.check()?;

    let service = open(args)?;
    let session = Session { agent, name, service: progress.service.get_or_init(|| service) };
    // Its own note may not have been kept.
    let is_resumed = || Ok(backlog.confirm_resumptions()? || matches!(unrecorded, Some(Unrecorded::Resumption)));
    session.join(input, &args.context, is_resumed)?;
    backlog.work_off(|event| session.catch_up(event))?;
    session.cancel_calls_older_than(args.service.deadline)?;
    let reply = match moment {
        Moment::Call => call::decide(&session, input, args.queue_approvals)?,
        Moment::Result | Moment::Failure => outcome::decide(&session, input, moment)?,
        Moment::Prompt => turn::begin(&session, input)?,
        Moment::Stop => turn::end(&session, input)?,
        Moment::Start | Moment::Other => Reply::nothing(),
    };
    if let (Moment::Start, Some(retention)) = (moment, args.service.retain) {
        session.service.engine().prune(retention.cutoff())?;
    }
    Ok(reply)
}

/// There is no builder, since a slow proof would run into the agent's timeout.
fn open(args: &Args) -> Result<Arc<Service>> {
    let options = ServiceArgs { hold: args.service.hold.min(args.timeout / 2), ..args.service.clone() };
    let service = Service::open(ContractSource::new(args.contract.clone(), None), &options)?;
    service.store().close_lightly();
    ensure!(
        !(service.store().is_in_memory() && keeps_state(service.engine().contract().manifest())),
        "a `memory` store would forget each call at once, but the policy reads history; name a file or a database"
    );
    Ok(service)
}

fn keeps_state(manifest: &Manifest) -> bool {
    !manifest.monitors.is_empty()
        || !manifest.flows.is_empty()
        || manifest.workflow.is_some()
        || manifest.nodes.iter().any(|node| {
            !node.once.is_empty()
                || node.taints != NameSet::default()
                || node
                    .rules
                    .iter()
                    .any(|rule| rule.kind == RuleKind::Ensure || rule.reads.origins != NameSet::default())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_blocks_the_call() {
        let work = |_: &Progress| std::panic::resume_unwind(Box::new(()));
        let source = ContractSource::new(<Args as clap::Parser>::parse_from(["codex", "p.wasm"]).contract, None);
        assert_eq!(supervise(Agent::Codex, Duration::from_secs(60), &source, work).ok(), Some(ExitCode::from(2)));
    }
}
