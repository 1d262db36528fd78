//! `aura ledger doctor`: what in a store deserves an operator's look.

mod rules;
mod sessions;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use aura_contract::secrets::mask_text;
use aura_contract::{Decimal, time};
use aura_engine::{Approval, ApprovalFilter, ApprovalState};
use serde::Serialize;

use self::rules::Rules;
use self::sessions::Session;
use super::{Format, Scope, count, instant};
use crate::keys::TrustArgs;
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::store::Retention;
use crate::text::{quoted, write_json};

/// The options of `aura ledger doctor`.
#[derive(clap::Args)]
pub struct Args {
    /// The contract that is serving. It names the rules, so without it those that never fire are not found
    contract: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// A call or an approval is stale after this long, such as `2h`
    #[arg(long, value_name = "AGE", default_value = "10m")]
    stale_after: Retention,
    /// So many denials of one kind with no call started between are a loop, and so many approvals a habit
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u64).range(2..))]
    repeats: u64,
    /// A rule never fires once it has been silent on so many events of its nodes
    #[arg(long, value_name = "N", default_value_t = 100)]
    silent_for: u64,
    /// How to print.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    /// A call's id, an approval's id, or the name of a tool, rule or probe.
    subject: String,
    message: String,
}

#[derive(Serialize)]
struct Line<'a> {
    policy: &'a str,
    #[serde(flatten)]
    finding: &'a Finding,
}

impl Finding {
    fn new(code: &'static str, session: Option<&str>, subject: &str, message: String) -> Self {
        Self { code, session: session.map(mask_text), subject: mask_text(subject), message }
    }
}

/// Says whether it found nothing.
pub(super) fn run(mut args: Args, builder: Option<Builder>, out: &mut dyn Write) -> Result<bool> {
    // The contract is only read, so anyone may have signed it.
    let source = |contract| ContractSource::new(ContractArgs { contract, trust: TrustArgs::default() }, builder);
    let contract = args.contract.take().map(|path| source(path).load());
    let contract = contract.transpose()?;
    if let Some(own) = contract.as_ref().map(|contract| contract.manifest().policy.to_string()) {
        let chosen = args.scope.policy.get_or_insert_with(|| own.clone());
        ensure!(*chosen == own, "the contract is of the policy {}, not of {}", quoted(&own), quoted(chosen));
    }
    let (store, cutoff) = (args.scope.store.existing()?, args.stale_after.cutoff());
    let policies: BTreeSet<_> = args.scope.chains(store.ledger()?)?.into_iter().map(|(policy, _)| policy).collect();
    let (mut events, mut found) = (0, 0);
    for policy in &policies {
        let (mut sessions, mut rules) = (BTreeMap::<String, Session>::new(), Rules::new(contract.as_ref()));
        args.scope.each_entry_of(store.ledger()?, policy, |entry| {
            events += 1;
            sessions.entry(entry.session.to_string()).or_default().note(&entry, args.repeats);
            rules.note(&entry);
            Ok(())
        })?;
        let filter =
            ApprovalFilter { policy: Some(policy), session: args.scope.session.as_deref(), only_pending: false };
        let approvals = store.approvals().list(filter)?;
        approvals.iter().for_each(|approval| rules.note_approval(approval));

        let of_sessions = sessions.into_iter().flat_map(|(name, session)| session.findings(&name, cutoff));
        let of_approvals = approvals.iter().rev().filter_map(|approval| stale(approval, cutoff));
        for finding in of_sessions.chain(of_approvals).chain(rules.findings(args.repeats, args.silent_for)) {
            found += 1;
            match (args.format, &finding.session) {
                (Format::Json, _) => write_json(&mut &mut *out, &Line { policy, finding: &finding })?,
                (Format::Text, session) => {
                    let place = session.as_ref().map(|name| format!(", session {}", quoted(name))).unwrap_or_default();
                    writeln!(out, "{} (policy {}{place})\n    {}", finding.code, quoted(policy), finding.message)?;
                }
            }
        }
    }
    if args.format == Format::Text {
        let hint = if contract.is_some() { "" } else { " Name the contract to look for rules that never fire, too." };
        writeln!(out, "{} in {}.{hint}", count(found, "finding"), count(events, "event"))?;
    }
    Ok(found == 0)
}

fn stale(approval: &Approval, cutoff: Decimal) -> Option<Finding> {
    let (since, state) = match approval.state {
        ApprovalState::Pending => (approval.requested_at, "was requested"),
        ApprovalState::Granted { at, .. } => (at, "was granted"),
        ApprovalState::Refused { .. } | ApprovalState::Used { .. } => return None,
    };
    let sequel = match (approval.is_expired(time::now()), approval.state == ApprovalState::Pending) {
        (false, _) if since > cutoff => return None,
        (false, true) => "still has no answer",
        (false, false) => "has not been used, so the call can still start",
        (true, true) => "expired without an answer",
        (true, false) => "expired unused",
    };
    let (id, tool) = (&approval.id, quoted(&mask_text(&approval.tool)));
    let message = format!("The approval {id} for {tool} {state} at {}, and {sequel}.", instant(since));
    Some(Finding::new("stale_approval", Some(&approval.session), id, message))
}
