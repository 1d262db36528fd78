//! `aura ledger`: checking, reading, replaying, pruning and repairing what a store has recorded.

mod doctor;
mod export;
mod replay;
mod show;
mod verify;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use aura_contract::{Decimal, time};
use aura_engine::ledger::{Entry, Ledger};
use aura_engine::{Contract, Store};

use crate::source::{Builder, ContractArgs, ContractSource};
use crate::store::{Retention, StoreAddress, StoreArgs};
use crate::text::quoted;

/// How many entries are read at a time.
const PAGE: usize = 256;

/// What to do with the ledger.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Check every session's hash chain. Exits 1 if one is broken.
    Verify {
        /// Which sessions.
        #[command(flatten)]
        scope: Scope,
        /// How to print.
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Print events and their decisions, with secrets masked.
    Show {
        /// Which sessions.
        #[command(flatten)]
        scope: Scope,
        /// Print only this many of the latest
        #[arg(long, value_name = "N")]
        last: Option<usize>,
        /// How to print.
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Write events as a trace for `aura replay`, with secrets masked.
    Export(Scope),
    /// Decide the recorded events again with a contract, and report where it differs. Exits 1 if it does.
    Replay(replay::Args),
    /// Find calls left running, stale approvals, loops of denials, and rules that are always approved or never fire.
    /// Exits 1 if there are any.
    Doctor(doctor::Args),
    /// Delete old events. Budgets, labels and all other state stay.
    Prune(PruneArgs),
    /// Build the policy's state again from its events. Those from after the present then count as of the present.
    Rebuild(Upkeep),
}

/// How a view is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a person
    #[default]
    Text,
    /// One object per line
    Json,
}

/// Which of a store's sessions to work on.
#[derive(clap::Args)]
pub struct Scope {
    #[command(flatten)]
    store: StoreAddress,
    /// Only this policy's sessions
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Only the session of this name
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

/// A policy whose part of a store is to be changed.
#[derive(clap::Args)]
pub struct Upkeep {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    store: StoreArgs,
}

/// The options of `aura ledger prune`.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("cutoff").required(true))]
pub struct PruneArgs {
    #[command(flatten)]
    upkeep: Upkeep,
    /// Delete the events that are older than this, such as `30d`
    #[arg(long, value_name = "DURATION", group = "cutoff")]
    older_than: Option<Retention>,
    /// Delete the events from before this ISO 8601 date or time
    #[arg(long, value_name = "TIME", group = "cutoff", value_parser = |text: &str| time::parse(text).ok_or("expected an ISO 8601 date or time"))]
    before: Option<Decimal>,
}

/// Runs the command. With a `builder`, a `.aura` policy can stand for its contract.
pub fn run(command: Command, builder: Option<Builder>) -> Result<ExitCode> {
    let out = &mut BufWriter::new(std::io::stdout());
    let passed = match command {
        Command::Verify { scope, format } => verify::run(&scope, format, out)?,
        Command::Show { scope, last, format } => show::run(&scope, last, format, out).map(|()| true)?,
        Command::Export(scope) => export::run(&scope, out).map(|()| true)?,
        Command::Replay(args) => replay::run(args, builder, out)?,
        Command::Doctor(args) => doctor::run(args, builder, out)?,
        Command::Prune(args) => prune(args, builder, out).map(|()| true)?,
        Command::Rebuild(upkeep) => rebuild(&upkeep, builder, out).map(|()| true)?,
    };
    out.flush()?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn prune(args: PruneArgs, builder: Option<Builder>, out: &mut dyn Write) -> Result<()> {
    let Some(before) = args.before.or(args.older_than.map(Retention::cutoff)) else {
        bail!("give `--older-than` or `--before`")
    };
    let (contract, store) = args.upkeep.open(builder)?;
    let policy = quoted(&contract.manifest().policy);
    let pruned = count(args.upkeep.store.engine(contract, store)?.prune(before)?, "event");
    Ok(writeln!(out, "Pruned {pruned} of the policy {policy} from before {}.", instant(before))?)
}

fn rebuild(upkeep: &Upkeep, builder: Option<Builder>, out: &mut dyn Write) -> Result<()> {
    let (contract, store) = upkeep.open(builder)?;
    let policy = quoted(&contract.manifest().policy);
    upkeep.store.rebuilt_engine(contract, store)?;
    Ok(writeln!(out, "Rebuilt the state of the policy {policy} as of {}.", instant(time::now()))?)
}

impl Upkeep {
    /// The contract, and the store that has its events.
    fn open(&self, builder: Option<Builder>) -> Result<(Contract, Store)> {
        let contract = ContractSource::new(self.contract.clone(), builder).load()?;
        let store = self.store.address.existing()?;
        chains(store.ledger()?, Some(&contract.manifest().policy), None)?;
        Ok((contract, store))
    }
}

/// The policy and name of each session that fits. A name that fits nothing is an error, lest a typo pass for a clean
/// result.
pub(crate) fn chains(ledger: Ledger<'_>, policy: Option<&str>, session: Option<&str>) -> Result<Vec<(String, String)>> {
    let mut chains = ledger.chains()?;
    if let Some(policy) = policy {
        chains.retain(|(own, _)| own == policy);
        if chains.is_empty() {
            bail!("the store has no events of the policy {}", quoted(policy));
        }
    }
    if let Some(session) = session {
        chains.retain(|(_, own)| own == session);
        if chains.is_empty() {
            bail!("the store has no session {}; `aura session list` names them", quoted(session));
        }
    }
    Ok(chains)
}

impl Scope {
    fn chains(&self, ledger: Ledger<'_>) -> Result<Vec<(String, String)>> {
        chains(ledger, self.policy.as_deref(), self.session.as_deref())
    }

    /// The one policy that is meant, unless the store is empty.
    fn policy(&self, ledger: Ledger<'_>) -> Result<Option<String>> {
        let mut policies: Vec<_> = self.chains(ledger)?.into_iter().map(|(policy, _)| policy).collect();
        policies.dedup();
        if policies.len() > 1 {
            let names: Vec<_> = policies.iter().map(|policy| quoted(policy)).collect();
            bail!("the store has several policies; choose one with `--policy`: {}", names.join(", "));
        }
        Ok(policies.pop())
    }

    /// Gives `visit` the entries, oldest first.
    fn each_entry(&self, visit: impl FnMut(Entry<'static>) -> Result<()>) -> Result<()> {
        let store = self.store.existing()?;
        let ledger = store.ledger()?;
        self.policy(ledger)?.map_or(Ok(()), |policy| self.each_entry_of(ledger, &policy, visit))
    }

    fn each_entry_of(
        &self,
        ledger: Ledger<'_>,
        policy: &str,
        mut visit: impl FnMut(Entry<'static>) -> Result<()>,
    ) -> Result<()> {
        let mut after = 0;
        loop {
            let page = match &self.session {
                Some(session) => ledger
                    .entries(policy, session, after, PAGE)?
                    .into_iter()
                    .map(|entry| (entry.sequence, entry))
                    .collect(),
                None => ledger.following(policy, after, PAGE)?,
            };
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = *last;
            page.into_iter().try_for_each(|(_, entry)| visit(entry))?;
        }
    }
}

/// A number and its noun.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A time to the second, for a person.
pub(crate) fn instant(at: Decimal) -> String {
    time::format(Decimal::from_units(at.units() - at.units().rem_euclid(Decimal::SCALE)).unwrap_or(at))
}
