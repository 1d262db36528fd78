//! A candidate contract beside the live one. It decides each event on the history that really happened, and changes
//! nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use aura_contract::probe::Probe;
use aura_contract::{Event, EventKind};
use aura_engine::{Asking, Decision, Engine, Options, Prober, Probing, Recording, Store, Submission};

use super::tool_of;
use crate::source::ContractSource;
use crate::telemetry::{kind_and_id, shown};
use crate::text::quoted;

pub struct Shadow(Engine);

impl Shadow {
    pub fn open(source: &ContractSource, live: &Engine, store: &Store) -> Result<Self> {
        let contract = source.load()?;
        let (candidate, live) = (&contract.manifest().policy, &live.contract().manifest().policy);
        ensure!(candidate == live, "the shadow {} is no version of the policy {}", quoted(candidate), quoted(live));
        Ok(Self(Engine::with_options(contract, store.clone(), Options { shadow: true, ..Options::default() })?))
    }

    /// What the candidate would decide. Its troubles never touch the live decision.
    pub fn preview(&self, event: &Event<'_>, submission: &Submission<'_>) -> Option<Decision> {
        if !matches!(event.kind, EventKind::Call { .. } | EventKind::Result { .. } | EventKind::End) {
            return None;
        }
        let unrun = Unrun::default();
        let dry = Submission {
            recording: Recording::Never,
            asking: Asking::Refuse,
            idempotency_key: None,
            probes: Probing::Live(&unrun),
            ..*submission
        };
        let decision =
            self.0.decide(event, &dry).inspect_err(|error| tracing::warn!("the shadow got no decision: {error}"));
        decision.ok()?.filter(|_| !unrun.is_wanted.into_inner())
    }
}

/// Stands in for the probes, which a shadow must not run. A decision that wanted one says nothing.
#[derive(Debug, Default)]
struct Unrun {
    is_wanted: AtomicBool,
}

impl Prober for Unrun {
    fn answer(&self, _: &Probe, _: &str) -> Result<String, String> {
        self.is_wanted.store(true, Ordering::Relaxed);
        Err("a shadow runs no probe".to_owned())
    }
}

/// Logs the event if the two verdicts differ, and says whether they do.
pub fn report(event: &Event<'_>, live: &Decision, candidate: &Decision) -> bool {
    let differs = !live.is_repeat && live.verdict != candidate.verdict;
    if differs {
        let (kind, id) = kind_and_id(&event.kind);
        tracing::warn!(
            session = %shown(&event.session), r#type = kind, id = id.map(shown), tool = %shown(tool_of(event, live)),
            verdict = live.verdict.name(), rules = live.rules().join(","),
            shadow_verdict = candidate.verdict.name(), shadow_rules = candidate.rules().join(","), "the shadow differs"
        );
    }
    differs
}
