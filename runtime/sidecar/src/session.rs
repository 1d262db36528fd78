//! `aura session`: listing, inspecting and resetting the sessions of a store.

pub mod view;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use aura_contract::secrets::mask_text;
use aura_contract::time;
use aura_engine::{Engine, Options};
use serde_json::json;

use crate::ledger::{Format, chains, instant};
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::store::{StoreAddress, StoreArgs};
use crate::text::{printable, quoted};

const DEFAULT: &str = "default";

/// What to do with sessions.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List sessions, those with the latest events first.
    List(ListArgs),
    /// Print a session's labels, running calls, flows and budgets, with secrets masked.
    Show(ShowArgs),
    /// Start a session over. History that is read `across sessions` stays.
    Reset(ResetArgs),
}

/// The options of `aura session list`.
#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    store: StoreAddress,
    /// Only this policy's sessions
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// List only this many
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// How to print.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The options of `aura session show`.
#[derive(clap::Args)]
pub struct ShowArgs {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    store: StoreAddress,
    /// The session's name
    #[arg(long, value_name = "ID", default_value = DEFAULT)]
    session: String,
    /// The state after the session's event of this number, as `aura ledger show` numbers them [default: now]
    #[arg(long, value_name = "N")]
    at: Option<u64>,
    /// How to print.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The options of `aura session reset`.
#[derive(clap::Args)]
pub struct ResetArgs {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    store: StoreArgs,
    /// The session's name
    #[arg(long, value_name = "ID", default_value = DEFAULT)]
    session: String,
}

/// Runs the command. With a `builder`, a `.aura` policy can stand for its contract.
pub fn run(command: Command, builder: Option<Builder>) -> Result<ExitCode> {
    let out = &mut BufWriter::new(std::io::stdout());
    match command {
        Command::List(args) => list(&args, out),
        Command::Show(args) => show(args, builder, out),
        Command::Reset(args) => reset(args, builder, out),
    }?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn list(args: &ListArgs, out: &mut dyn Write) -> Result<()> {
    let sessions =
        args.store.existing()?.ledger()?.sessions(args.policy.as_deref(), 0, args.last.unwrap_or(usize::MAX))?;
    if args.format == Format::Json {
        for session in sessions {
            let (name, latest_at) = (mask_text(&session.name), time::format(session.latest_at));
            writeln!(
                out,
                "{}",
                json!({"policy": session.policy, "session": name, "events": session.events, "latest_at": latest_at})
            )?;
        }
        return Ok(());
    }
    let width =
        sessions.iter().map(|session| printable(&session.policy).chars().count()).fold("POLICY".len(), usize::max);
    writeln!(out, "{:20}  {:>8}  {:width$}  SESSION", "LATEST", "EVENTS", "POLICY")?;
    for session in sessions {
        let (policy, name) = (printable(&session.policy), printable(&mask_text(&session.name)).into_owned());
        writeln!(out, "{:20}  {:>8}  {policy:width$}  {name}", instant(session.latest_at), session.events)?;
    }
    Ok(())
}

fn show(args: ShowArgs, builder: Option<Builder>, out: &mut dyn Write) -> Result<()> {
    let (contract, store) = (ContractSource::new(args.contract, builder).load()?, args.store.existing()?);
    chains(store.ledger()?, Some(&contract.manifest().policy), Some(&args.session))?;
    let snapshot = match args.at {
        Some(sequence) => store.ledger()?.snapshot(&contract, &args.session, sequence)?,
        None => {
            let looking_on = Options { shadow: true, ..Options::default() };
            Engine::with_options(contract.clone(), store, looking_on)?.snapshot(&args.session, None)?
        }
    };
    let print = if args.format == Format::Json { view::json } else { view::text };
    Ok(writeln!(out, "{}", print(contract.manifest(), &args.session, &snapshot))?)
}

fn reset(args: ResetArgs, builder: Option<Builder>, out: &mut dyn Write) -> Result<()> {
    let contract = ContractSource::new(args.contract, builder).load()?;
    let (session, policy) = (quoted(&args.session), quoted(&contract.manifest().policy));
    if args.store.engine(contract, args.store.store()?)?.reset_session(&args.session)? {
        Ok(writeln!(out, "Reset the session {session} of the policy {policy}.")?)
    } else {
        Ok(writeln!(out, "The session {session} of the policy {policy} has nothing to reset.")?)
    }
}
