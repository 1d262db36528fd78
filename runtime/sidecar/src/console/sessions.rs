//! Sessions: the list, one's state at any point, and its events.

use std::sync::Arc;

use anyhow::Result;
use aura_contract::secrets::{MASK, mask_text};
use aura_engine::Engine;
use axum::Json;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::decisions::{PAGE, Row};
use super::{Console, blocking};
use crate::ledger::instant;
use crate::session::view;

/// How many of the latest sessions are searched for one whose name is masked.
const MAX_SEARCHED: usize = 10_000;

/// A session's masked name, and the key by which the API finds it: the name or, if that is a secret, its digest.
#[derive(Clone, Default, Serialize)]
pub struct SessionName {
    name: String,
    key: String,
}

impl SessionName {
    pub fn new(session: &str) -> Self {
        let name = mask_text(session);
        let key = if name == session { name.clone() } else { digest(session) };
        Self { name, key }
    }
}

fn digest(session: &str) -> String {
    format!("{}{}", MASK, blake3::hash(session.as_bytes()))
}

fn find(engine: &Engine, key: String) -> Result<String> {
    if !key.starts_with(MASK) {
        return Ok(key);
    }
    let mut names = engine.sessions(0, MAX_SEARCHED)?.into_iter().map(|session| session.name);
    Ok(names.find(|name| digest(name) == key).unwrap_or(key))
}

#[derive(Deserialize)]
pub struct Listing {
    #[serde(default)]
    skip: usize,
}

#[derive(Deserialize)]
pub struct Moment {
    key: String,
    /// After this event; by default, now.
    at: Option<u64>,
}

#[derive(Deserialize)]
pub struct Stretch {
    key: String,
    #[serde(default)]
    after: u64,
}

pub async fn list(State(console): State<Arc<Console>>, Query(Listing { skip }): Query<Listing>) -> Response {
    blocking(move || {
        let rows = console.service.engine().sessions(skip, PAGE)?.into_iter().map(|session| {
            json!({"session": SessionName::new(&session.name), "events": session.events, "latest_at": instant(session.latest_at)})
        });
        Ok(Json(rows.collect::<Vec<_>>()))
    })
    .await
}

pub async fn show(State(console): State<Arc<Console>>, Query(Moment { key, at }): Query<Moment>) -> Response {
    blocking(move || {
        let engine = console.service.engine();
        let session = find(&engine, key)?;
        let state = view::json(engine.contract().manifest(), &session, &engine.snapshot(&session, at)?);
        Ok(([(header::CONTENT_TYPE, "application/json")], state))
    })
    .await
}

pub async fn events(State(console): State<Arc<Console>>, Query(Stretch { key, after }): Query<Stretch>) -> Response {
    blocking(move || {
        let engine = console.service.engine();
        let entries = engine.store().ledger()?.entries(
            &engine.contract().manifest().policy,
            &find(&engine, key)?,
            after,
            PAGE,
        )?;
        Ok(Json(entries.into_iter().map(|entry| Row::of_entry(entry.sequence, entry)).collect::<Vec<_>>()))
    })
    .await
}
