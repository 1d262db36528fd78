//! Dogwood's incremental engine, in memory. As in its own benchmarks, the events are not pinned to a principal.

use anyhow::{Result, anyhow};
use dogwood_language::{Authorizer, Event, LoweredPolicySet, PolicySchema, ServiceSchema, Value};
use dogwood_local_engine::LocalTemporalEngine;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments<'a> {
    account: &'a str,
    amount: Option<i64>,
}

pub fn run(policies: &str, actions: &str, events: &str) -> Result<()> {
    let mut authorizer = authorizer(policies, actions, events).map_err(|error| anyhow!("{error:?}"))?;
    crate::serve(|call| {
        let Arguments { account, amount } = serde_json::from_str(&call.args)?;
        let inputs = || {
            let amount = amount.map(|amount| ("amount", Value::Int(amount)));
            [("account", Value::String(account.to_owned()))].into_iter().chain(amount)
        };
        let event = |kind| Event::builder_for(&["Bank", "Action"], &call.tool, kind).timestamp(call.at);
        // Rules read a request's context and a response's fields, so each event carries only those.
        let request = event("request").principal_for("Bank::Agent", "a").resource_for("Bank::Gateway", "g");
        let request = inputs().fold(request, |event, (name, value)| event.request_context("input", name, value));
        let is_allowed = authorizer.is_authorized(&request.build()).is_some_and(|response| response.allowed());
        if is_allowed {
            let response = inputs().fold(event("response"), |event, (name, value)| event.field("input", name, value));
            authorizer.is_authorized(&response.build());
        }
        Ok(is_allowed)
    })
}

fn authorizer(policies: &str, actions: &str, events: &str) -> Result<Authorizer, dogwood_language::Error> {
    let service = ServiceSchema::builder().event_schema_str(events).build()?;
    let policies = LoweredPolicySet::from_str(policies, &service, &PolicySchema::from_cedarschema_str(actions)?)?;
    Authorizer::builder(policies).temporal_engine(LocalTemporalEngine::new()).build()
}
