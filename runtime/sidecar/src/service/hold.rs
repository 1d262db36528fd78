//! A call that is denied only for want of a result that is on its way waits for that result, and is decided again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aura_contract::Event;
use aura_engine::{Decision, EngineError, Recording, Submission};

use super::{Service, is_held};

/// How often a held call looks for a result that went to another process.
const POLL: Duration = Duration::from_millis(40);

impl Service {
    /// As [`Service::decide`], but holds the event, and so the thread, for as long as `--hold` allows.
    pub fn decide_holding(
        &self,
        event: &Event<'_>,
        submission: &Submission<'_>,
        traceparent: Option<&str>,
    ) -> Result<Option<Decision>, EngineError> {
        let deadline = self.hold_deadline();
        loop {
            let attempt = Submission { recording: Self::recording_until(deadline), ..*submission };
            let awaited = match self.decide(event, &attempt, traceparent)? {
                Some(decision) if is_held(&attempt, Some(&decision)) => decision.awaited,
                answer => return Ok(answer),
            };
            while Instant::now() < deadline && self.all_run(&event.session, &awaited) {
                std::thread::sleep(POLL);
            }
        }
    }

    /// When the holding of an event that arrives now ends.
    pub fn hold_deadline(&self) -> Instant {
        Instant::now() + self.hold_time()
    }

    /// How to submit an event that may be held until `deadline`.
    pub fn recording_until(deadline: Instant) -> Recording {
        if Instant::now() < deadline { Recording::UnlessAwaiting } else { Recording::Always }
    }

    /// Waits until one of the session's `awaited` calls has finished, or until `deadline`.
    pub async fn wait_for(self: &Arc<Self>, session: &str, awaited: Vec<String>, deadline: Instant) {
        let held = Arc::new((session.to_owned(), awaited));
        while Instant::now() < deadline {
            let finished = self.finished.notified();
            let (service, held) = (self.clone(), held.clone());
            if !tokio::task::spawn_blocking(move || service.all_run(&held.0, &held.1)).await.unwrap_or(false) {
                return;
            }
            // On a busy service some call is always finishing, so each look waits at least a moment.
            tokio::time::sleep(POLL / 20).await;
            _ = tokio::time::timeout(POLL, finished).await;
        }
    }

    /// If the store cannot say, the next decision will report that.
    fn all_run(&self, session: &str, ids: &[String]) -> bool {
        self.engine().running_calls(session).is_ok_and(|calls| {
            let running: std::collections::HashSet<_> = calls.iter().map(|call| &call.id).collect();
            ids.iter().all(|id| running.contains(id))
        })
    }
}
