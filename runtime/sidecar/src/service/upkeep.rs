//! What a long-lived adapter does between events: it reloads on `SIGHUP`, cancels calls at their deadline, and
//! prunes the ledger.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use aura_contract::{Event, EventKind};
use aura_engine::EngineError;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;

use super::Service;

/// A call is cancelled at most this long, or a tenth of its deadline, after that has passed.
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(10);
const PRUNE_INTERVAL: Duration = Duration::from_secs(600);

impl Service {
    /// From now on, `SIGHUP` reloads. It must be called within an async runtime.
    pub fn reload_on_hangup(self: &Arc<Self>) -> Result<()> {
        let (mut hangups, service) = (signal(SignalKind::hangup())?, self.clone());
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                let service = service.clone();
                _ = spawn_blocking(move || service.reload_and_report()).await;
            }
        });
        Ok(())
    }

    /// From now on, overdue calls of every session are cancelled. It must be called within an async runtime.
    pub fn cancel_calls_when_overdue(self: &Arc<Self>) {
        let interval = (Duration::from_secs(self.args.deadline.into()) / 10).min(LONGEST_SWEEP_INTERVAL);
        let service = self.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(interval).await;
                let service = service.clone();
                if let Ok(Err(error)) = spawn_blocking(move || service.cancel_overdue()).await {
                    tracing::warn!("overdue calls cannot be cancelled yet: {error}");
                }
            }
        });
    }

    /// From now on, the ledger keeps only what `--retain` says. It must be called within an async runtime.
    pub fn prune_as_time_passes(self: &Arc<Self>) {
        let (Some(retention), service) = (self.args.retain, self.clone()) else { return };
        let (first, began) = (retention.cutoff(), Instant::now());
        tokio::spawn(async move {
            loop {
                // Only time that has really passed counts, so a clock that jumps ahead deletes nothing early.
                let earned = first.checked_add(began.elapsed().as_secs().cast_signed().into()).unwrap_or(first);
                let (engine, cutoff) = (service.engine(), retention.cutoff().min(earned));
                if let Ok(Err(error)) = spawn_blocking(move || engine.prune(cutoff)).await {
                    tracing::warn!("the ledger cannot be pruned yet: {error}");
                }
                tokio::time::sleep(PRUNE_INTERVAL).await;
            }
        });
    }

    /// Warns of the properties whose proofs do not cover what other contracts let into the history.
    pub fn report_inherited_history(&self) {
        match self.engine().inherited_history() {
            Ok(inherited) => inherited.warning().iter().for_each(|warning| tracing::warn!("{warning}")),
            Err(error) => tracing::warn!("cannot tell whether the history is inherited: {error}"),
        }
    }

    fn reload_and_report(&self) {
        match self.reload() {
            Ok(()) => {
                tracing::info!(contract = self.engine().contract().digest(), "reloaded");
                self.report_inherited_history();
            }
            Err(error) => {
                self.metrics.failed_reloads.inc();
                tracing::error!("the old contract goes on serving: {error:#}");
            }
        }
    }

    fn cancel_overdue(&self) -> Result<(), EngineError> {
        for (session, id) in self.engine().overdue_calls(self.args.deadline)? {
            let cancel = Event { session: session.into(), kind: EventKind::Cancel { id: id.into() } };
            self.decide(&cancel, &self.submission(), None)?;
            self.metrics.overdue_calls.inc();
        }
        Ok(())
    }
}
