//! `aura ledger replay`: what a contract makes of the events that a store has recorded.

use std::io::Write;

use anyhow::Result;
use aura_contract::secrets::mask_text;
use aura_engine::Decision;
use aura_engine::ledger::Entry;
use serde_json::json;

use super::show::{heading, ruling};
use super::{Format, chains, count};
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::store::StoreAddress;

/// The options of `aura ledger replay`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    store: StoreAddress,
    /// Only the session of this name
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// How to print.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Says whether every decision is the same.
pub(super) fn run(args: Args, builder: Option<Builder>, out: &mut dyn Write) -> Result<bool> {
    let contract = ContractSource::new(args.contract, builder).load()?;
    let (store, session) = (args.store.existing()?, args.session.as_deref());
    let ledger = store.ledger()?;
    chains(ledger, Some(&contract.manifest().policy), session)?;
    let (mut decisions, mut differences, mut written) = (0, 0, Ok(()));
    ledger.replay(&contract, session, |entry, decision| {
        let (verdict, rules) =
            (decision.as_ref().map(|decision| decision.verdict), decision.as_ref().map(Decision::rules));
        decisions += u64::from(verdict.or(entry.outcome.verdict).is_some());
        if verdict != entry.outcome.verdict || rules.unwrap_or_default() != entry.outcome.rules {
            differences += 1;
            if written.is_ok() {
                written = writeln!(out, "{}", difference(entry, decision.as_ref(), args.format));
            }
        }
    })?;
    written?;
    if args.format == Format::Text {
        writeln!(out, "{} replayed, {differences} different.", count(decisions, "decision"))?;
    }
    Ok(differences == 0)
}

fn difference(entry: &Entry<'_>, decision: Option<&Decision>, format: Format) -> String {
    let (verdict, rules) =
        (decision.map(|decision| decision.verdict), decision.map(Decision::rules).unwrap_or_default());
    let recorded = &entry.outcome;
    match format {
        Format::Text => {
            format!(
                "{}\n    was {}; now {}",
                heading(entry),
                ruling(recorded.verdict, &recorded.rules),
                ruling(verdict, &rules)
            )
        }
        Format::Json => json!({
            "session": mask_text(&entry.session),
            "sequence": entry.sequence,
            "recorded": {"verdict": recorded.verdict, "rules": recorded.rules},
            "replayed": {"verdict": verdict, "rules": rules},
        })
        .to_string(),
    }
}
