//! Cedar, with its policies sliced by action, no schema to validate against, and the context built from typed fields.

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail};
use cedar_policy::{
    ActionConstraint, Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request, RestrictedExpression,
};

use crate::round::Payment;

pub fn run(policies: &str) -> Result<()> {
    let mut slices = HashMap::new();
    for policy in policies.parse::<PolicySet>()?.policies() {
        let ActionConstraint::Eq(action) = policy.action_constraint() else { bail!("a policy names no action") };
        let (_, slice) = slices.entry(action.id().unescaped().to_owned()).or_insert((action, PolicySet::new()));
        slice.add(policy.clone())?;
    }
    let (agent, gateway): (EntityUid, EntityUid) = (r#"Agent::"a""#.parse()?, r#"Gateway::"g""#.parse()?);
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    crate::serve(|call| {
        let (action, slice) = slices.get(&call.tool).context("no policy names the tool")?;
        let Ok(Payment { amount, recipient, currency }) = serde_json::from_str(&call.args) else { return Ok(false) };
        let context = Context::from_pairs([
            // Whole cents are quicker than Cedar's extension for decimals.
            ("cents".to_owned(), RestrictedExpression::new_long((amount * 100.0).round() as i64)),
            ("recipient".to_owned(), RestrictedExpression::new_string(recipient.to_owned())),
            ("currency".to_owned(), RestrictedExpression::new_string(currency.to_owned())),
        ])?;
        let request = Request::new(agent.clone(), action.clone(), gateway.clone(), context, None)?;
        Ok(authorizer.is_authorized(&request, slice, &entities).decision() == Decision::Allow)
    })
}
