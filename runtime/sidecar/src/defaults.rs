//! Rules read an explicit `null` as the argument's default, but the tool would get the `null`.

use aura_contract::event::rule;
use aura_contract::{Event, EventKind, Text, Verdict};
use aura_engine::{Contract, Decision, Reason};

/// The denial of such a call, for an adapter that cannot rewrite arguments. The engine never sees the call.
pub fn denial(contract: &Contract, event: &Event<'_>) -> Option<Decision> {
    let EventKind::Call { tool, args, .. } = &event.kind else { return None };
    let (_, signature) = args.contains("null").then(|| contract.route(tool))??;
    signature.args.with_defaults(args)?;
    let message = "An argument that has a default is `null`. Leave it out, or give it a value.".to_owned();
    Some(Decision {
        verdict: Verdict::Deny,
        reasons: vec![Reason { rule: Text::new_static(rule::ARGUMENTS), message, position: None }],
        open_steps: Vec::new(),
        started: false,
        approval: None,
        is_new_approval: false,
        awaited: Vec::new(),
        tool: None,
        rewrites: Vec::new(),
        is_repeat: false,
    })
}
