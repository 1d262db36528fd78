//! Rules read an explicit `null` as the argument's default, but the tool would get the `null`.

use aura_contract::event::rule;
use aura_contract::{Event, EventKind, json};
use aura_engine::{Contract, Decision};

use crate::text::quoted;

/// How many of the arguments a denial names.
const MAX_NAMES: usize = 16;

/// The denial of such a call, for an adapter that cannot rewrite arguments. The engine never sees the call.
pub fn denial(contract: &Contract, event: &Event<'_>) -> Option<Decision> {
    let EventKind::Call { tool, args, .. } = &event.kind else { return None };
    let (_, signature) = args.contains("null").then(|| contract.route(tool))??;
    let filled = signature.args.with_defaults(args)?;
    // Under a strict schema a model cannot leave the argument out, so it must learn which one needs a value.
    let members = json::members(args).unwrap_or_default().into_iter().zip(json::members(&filled).unwrap_or_default());
    let names = members.filter(|(written, filled)| written != filled).take(MAX_NAMES);
    let names: Vec<_> = names.map(|((name, _), _)| quoted(&name)).collect();
    let message = format!(
        "In {}, `null` stands where the tool has a default. Give a value there, or leave it out.",
        names.join(", ")
    );
    Some(Decision::denial(rule::ARGUMENTS, message))
}
