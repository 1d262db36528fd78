//! Events as rows: from the ledger, so that hooks and other replicas show too, or else as this process decides them.

use std::collections::VecDeque;
use std::sync::Arc;

use aura_contract::printing::shortened;
use aura_contract::secrets::{mask_json, mask_text, scrub_json};
use aura_contract::{EventKind, Text, Verdict};
use aura_engine::ApprovalState;
use aura_engine::ledger::{Entry, Input};
use axum::Json;
use axum::extract::{Query, State};
use axum::response::Response;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;

use super::sessions::SessionName;
use super::{Console, blocking};
use crate::ledger::instant;
use crate::service::{Notice, Service};
use crate::telemetry::kind_and_id;

pub const PAGE: usize = 100;
const DETAIL_CHARACTERS: usize = 2_000;

/// One event, masked.
#[derive(Clone, Default, Serialize)]
pub struct Row {
    /// Grows with each event of the list that it is in.
    position: u64,
    at: String,
    session: SessionName,
    r#type: &'static str,
    tool: Option<String>,
    /// The start of the arguments, the result or the message.
    detail: String,
    is_error: bool,
    verdict: Option<Verdict>,
    rules: Vec<String>,
    approved_by: Option<String>,
    gained: Vec<Text>,
    cleared: Vec<Text>,
}

impl Row {
    pub fn of_entry(position: u64, entry: Entry<'_>) -> Self {
        let (tool, detail) = match &entry.input {
            Input::Event(EventKind::Open { context, .. }) => (None, mask_json(context)),
            Input::Event(EventKind::User { text }) => (None, mask_text(text)),
            Input::Event(EventKind::Call { tool, args, .. }) => (Some(&**tool), mask_json(args)),
            Input::Event(EventKind::Result { value, .. }) => {
                (entry.outcome.tool.as_deref(), scrub_json(value).into_owned())
            }
            _ => (entry.outcome.tool.as_deref(), String::new()),
        };
        let approved_by = entry.approval.and_then(|consent| match consent.state {
            ApprovalState::Used { by, .. } => Some(mask_text(&by)),
            _ => None,
        });
        Self {
            position,
            at: instant(entry.at),
            session: SessionName::new(&entry.session),
            r#type: if let Input::Event(event) = &entry.input { kind_and_id(event).0 } else { "reset" },
            tool: tool.map(|tool| start_of(mask_text(tool))),
            detail: start_of(detail),
            is_error: matches!(entry.input, Input::Event(EventKind::Result { error: true, .. })),
            verdict: entry.outcome.verdict,
            rules: entry.outcome.rules,
            approved_by,
            gained: entry.outcome.gained,
            cleared: entry.outcome.cleared,
        }
    }

    fn of_notice(position: u64, notice: Notice) -> Self {
        Self {
            position,
            at: instant(notice.at),
            session: SessionName::new(&notice.session),
            r#type: notice.kind,
            tool: Some(start_of(mask_text(&notice.tool))),
            verdict: Some(notice.verdict),
            rules: notice.rules,
            ..Self::default()
        }
    }
}

fn start_of(text: String) -> String {
    shortened(&text, DETAIL_CHARACTERS).into_owned()
}

/// On a store without a ledger, the latest decisions since somebody first looked.
#[derive(Default)]
pub struct Unrecorded(Mutex<Option<(Receiver<Notice>, VecDeque<Row>)>>);

impl Unrecorded {
    fn after(&self, service: &Service, after: u64) -> Vec<Row> {
        let mut state = self.0.lock();
        let (notices, rows) = state.get_or_insert_with(|| (service.subscribe(), VecDeque::new()));
        for _ in 0..=notices.len() {
            match notices.try_recv() {
                Ok(notice) => rows.push_back(Row::of_notice(rows.back().map_or(1, |row| row.position + 1), notice)),
                Err(TryRecvError::Lagged(_)) => {}
                Err(_) => break,
            }
            rows.drain(..rows.len().saturating_sub(PAGE));
        }
        rows.iter().filter(|row| row.position > after).cloned().collect()
    }
}

#[derive(Deserialize)]
pub struct Since {
    #[serde(default)]
    after: u64,
}

pub async fn recent(State(console): State<Arc<Console>>, Query(Since { after }): Query<Since>) -> Response {
    blocking(move || {
        let engine = console.service.engine();
        let Ok(ledger) = engine.store().ledger() else {
            return Ok(Json(console.unrecorded.after(&console.service, after)));
        };
        let entries = ledger.recent(&engine.contract().manifest().policy, after, PAGE)?;
        Ok(Json(entries.into_iter().map(|(position, entry)| Row::of_entry(position, entry)).collect()))
    })
    .await
}
