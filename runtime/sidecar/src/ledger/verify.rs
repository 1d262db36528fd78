//! `aura ledger verify`.

use std::io::Write;

use anyhow::Result;
use aura_contract::secrets::mask_text;
use aura_engine::ledger::LedgerError;
use serde_json::json;

use super::{Format, Scope, count};
use crate::text::quoted;

/// Says whether every chain is whole.
pub(super) fn run(scope: &Scope, format: Format, out: &mut dyn Write) -> Result<bool> {
    let store = scope.store.existing()?;
    let ledger = store.ledger()?;
    let (mut sessions, mut entries, mut pruned, mut broken) = (0, 0, 0, 0);
    for (policy, session) in scope.chains(ledger)? {
        sessions += 1;
        let name = mask_text(&session);
        match ledger.verify(&policy, &session) {
            Ok(chain) => {
                entries += chain.entries;
                pruned += chain.pruned;
                if format == Format::Json {
                    let line = json!({"policy": policy, "session": name, "whole": true, "entries": chain.entries, "pruned": chain.pruned, "head": chain.head});
                    writeln!(out, "{line}")?;
                }
            }
            Err(LedgerError::Broken { sequence, .. }) => {
                broken += 1;
                match format {
                    Format::Json => writeln!(
                        out,
                        "{}",
                        json!({"policy": policy, "session": name, "whole": false, "broken_at": sequence})
                    )?,
                    Format::Text => {
                        let (policy, name) = (quoted(&policy), quoted(&name));
                        writeln!(
                            out,
                            "Event {sequence} of the session {name} of the policy {policy} is missing or has been altered."
                        )?;
                    }
                }
            }
            Err(error) => return Err(error.into()),
        }
    }
    match format {
        Format::Json => {}
        Format::Text if broken > 0 => writeln!(out, "Broken: {broken} of {}.", count(sessions, "session"))?,
        Format::Text => {
            let earlier = if pruned > 0 { format!(", after {pruned} pruned") } else { String::new() };
            writeln!(out, "Whole: {} in {}{earlier}.", count(entries, "event"), count(sessions, "session"))?;
        }
    }
    Ok(broken == 0)
}
