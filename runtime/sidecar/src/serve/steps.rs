//! What a harness that runs a graph needs beside decisions: the keys of each step, and which steps are open.

use std::sync::Arc;

use aura_contract::shape::Extra;
use aura_contract::{Manifest, Shape};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Api;
use super::events::RequestError;
use crate::http::refusal;

/// By node, the fields of its arguments and result. A side that is no record is `null`.
pub fn signatures(manifest: &Manifest) -> Value {
    let nodes = manifest.nodes.iter().map(|node| {
        (node.name.to_string(), json!({"args": fields(&node.signature.args), "result": fields(&node.signature.result)}))
    });
    json!({"policy": manifest.policy, "nodes": Value::Object(nodes.collect())})
}

fn fields(shape: &Shape) -> Value {
    match shape {
        Shape::Optional(shape) => fields(shape),
        Shape::Record(record) => {
            let names: Vec<_> = record.fields.iter().map(|field| &field.name).collect();
            json!({"fields": names, "closed": record.extra == Extra::Refuse})
        }
        _ => Value::Null,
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
    match tokio::task::spawn_blocking(move || api.service.engine().snapshot(&query.session, None)).await {
        Ok(Ok(snapshot)) => Json(json!({"open_steps": snapshot.open_steps})).into_response(),
        _ => refusal(StatusCode::SERVICE_UNAVAILABLE, "Aura cannot reach its store. Try again later."),
    }
}
