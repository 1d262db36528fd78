//! What a harness that runs a graph needs beside decisions: the keys of each step, and which steps are open.

use std::sync::Arc;

use aura_contract::manifest::{Flow, Signature};
use aura_contract::selector::NodeId;
use aura_contract::shape::Extra;
use aura_contract::{Manifest, Shape};
use aura_engine::{Engine, EngineError, FlowView};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Api;
use super::events::RequestError;
use crate::http::refusal;

/// By node, the fields of its arguments and result. A side that is no record is `null`.
pub fn signatures(manifest: &Manifest) -> Value {
    let nodes = manifest.nodes.iter().map(|node| {
        let Signature { args, result, .. } = &node.signature;
        (
            node.name.to_string(),
            json!({"args": fields(args), "result": fields(result), "returns_text": is_text(result)}),
        )
    });
    json!({
        "policy": manifest.policy,
        "governs_end": manifest.nodes.get(NodeId::END.index()).is_some_and(|end| !end.rules.is_empty()),
        "reads_said": !manifest.said_readers.is_empty(),
        "nodes": Value::Object(nodes.collect()),
    })
}

/// Which steps a session has open, and whether it is partway through a run that an `end` would start afresh.
pub fn standing(engine: &Engine, session: &str) -> Result<Value, EngineError> {
    let snapshot = engine.snapshot(session, None)?;
    let has_left_start = |(flow, view): (&Flow, &FlowView)| {
        view.position != "start" && flow.edges.iter().any(|edge| edge.to == NodeId::END)
    };
    let under_way =
        snapshot.under_way || engine.contract().manifest().flows.iter().zip(&snapshot.flows).any(has_left_start);
    Ok(json!({"open_steps": snapshot.open_steps, "under_way": under_way}))
}

/// Whether a result of this shape is text, which is then not parsed even if it looks like JSON.
pub fn is_text(shape: &Shape) -> bool {
    match shape {
        Shape::String(_) => true,
        Shape::OneOf(values) => values.iter().all(|value| matches!(value, aura_contract::Value::String(_))),
        Shape::Optional(inner) => is_text(inner),
        _ => false,
    }
}

fn fields(shape: &Shape) -> Value {
    match shape {
        Shape::Optional(shape) => fields(shape),
        Shape::Record(record) => {
            let names: Vec<_> = record.fields.iter().map(|field| &field.name).collect();
            let within = record.fields.iter().map(|field| (field.name.to_string(), fields_within(&field.shape)));
            let within = Map::from_iter(within.filter(|(_, inner)| !inner.is_null()));
            let defaults = record.fields.iter().filter_map(|field| {
                Some((field.name.to_string(), serde_json::from_str(&field.default.as_ref()?.to_json()).ok()?))
            });
            let defaults = Map::from_iter(defaults);
            json!({"fields": names, "closed": record.extra == Extra::Refuse, "within": within, "defaults": defaults})
        }
        _ => Value::Null,
    }
}

/// The fields of a record, or of the records in a list or map.
fn fields_within(shape: &Shape) -> Value {
    match shape {
        Shape::Optional(inner) | Shape::Map(inner) => fields_within(inner),
        Shape::List(list) => fields_within(&list.item),
        _ => fields(shape),
    }
}

#[derive(Deserialize)]
pub(super) struct Session {
    session: String,
}

/// `GET /v1/nodes`.
pub(super) async fn nodes(State(api): State<Arc<Api>>, headers: HeaderMap) -> Response {
    if !api.tokens.harness.authorizes(&headers) {
        return RequestError::Unauthorized.into_response();
    }
    Json(signatures(api.service.engine().contract().manifest())).into_response()
}

/// `GET /v1/steps?session=NAME`.
pub(super) async fn open(State(api): State<Arc<Api>>, headers: HeaderMap, Query(query): Query<Session>) -> Response {
    if !api.tokens.harness.authorizes(&headers) {
        return RequestError::Unauthorized.into_response();
    }
    match tokio::task::spawn_blocking(move || standing(&api.service.engine(), &query.session)).await {
        Ok(Ok(standing)) => Json(standing).into_response(),
        _ => refusal(StatusCode::SERVICE_UNAVAILABLE, "Aura cannot reach its store. Try again later."),
    }
}
