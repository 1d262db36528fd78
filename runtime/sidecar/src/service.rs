//! The one way from any adapter to the engine. It keeps the contract that is serving, and tells operators of each
//! decision.

mod hold;
mod shadow;
mod together;
mod upkeep;

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use aura_contract::{Decimal, Event, EventKind, Text, Verdict, time};
use aura_engine::{Asking, Contract, Decision, Engine, EngineError, Options, Probing, Recording, Store, Submission};
use tokio::sync::{Notify, broadcast};

use self::shadow::Shadow;
use crate::limits::{DEFAULT_APPROVAL_SECONDS, DEFAULT_DEADLINE_SECONDS, DEFAULT_HOLD_SECONDS, MAX_RUNNING_CALLS};
use crate::probes::{ProbeArgs, Probes};
use crate::source::ContractSource;
use crate::store::{Retention, StoreArgs};
use crate::telemetry::{LogArgs, Metrics, Spans, kind_and_id, shown};
use crate::text::quoted;
use crate::webhook::{Webhook, WebhookArgs};

/// How many notices a subscriber may fall behind before it misses some.
const NOTICE_BACKLOG: usize = 256;

/// The options that every adapter has.
#[derive(Clone, Debug, clap::Args)]
pub struct ServiceArgs {
    /// Where history is kept.
    #[command(flatten)]
    pub store: StoreArgs,
    /// How probes are run.
    #[command(flatten)]
    pub probes: ProbeArgs,
    /// Also decide each event with this candidate, and log where it differs. It enforces nothing
    #[arg(long, value_name = "CONTRACT")]
    pub shadow: Option<PathBuf>,
    /// Cancel a call that has had no result for this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_DEADLINE_SECONDS, value_parser = clap::value_parser!(u32).range(1..))]
    pub deadline: u32,
    /// Hold a call for this long if it is denied only because a result is still on its way
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_HOLD_SECONDS)]
    pub hold: u32,
    /// How long a person has to approve a call, and the agent then to make it
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_APPROVAL_SECONDS, value_parser = clap::value_parser!(u32).range(1..))]
    pub approval_ttl: u32,
    /// Prune ledger entries that are older than this, such as `30d`. Budgets and labels stay [default: keep all]
    #[arg(long, value_name = "AGE")]
    pub retain: Option<Retention>,
    /// Where to announce approvals.
    #[command(flatten)]
    pub webhook: WebhookArgs,
    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

/// A decision, for live views. Nothing in it is masked yet.
#[derive(Clone, Debug)]
pub struct Notice {
    /// Seconds since 1970.
    pub at: Decimal,
    /// The session's name.
    pub session: String,
    /// `call`, `result` or `end`.
    pub kind: &'static str,
    /// The tool's name, or `end`.
    pub tool: String,
    /// The verdict.
    pub verdict: Verdict,
    /// The rules behind it.
    pub rules: Vec<String>,
}

/// One policy on one store.
pub struct Service {
    source: ContractSource,
    args: ServiceArgs,
    store: Store,
    live: RwLock<Arc<Version>>,
    metrics: Metrics,
    spans: Option<Spans>,
    webhook: Option<Webhook>,
    notices: broadcast::Sender<Notice>,
    /// Wakes held calls when a call finishes in this process.
    finished: Notify,
}

/// What a reload replaces.
pub struct Version {
    engine: Arc<Engine>,
    shadow: Option<Shadow>,
    probes: Probes,
}

impl Service {
    /// Loads the contract and joins the store. Call it outside any async runtime.
    pub fn open(source: ContractSource, args: &ServiceArgs) -> Result<Arc<Self>> {
        let contract = source.load()?;
        let store = match args.store.store()? {
            // A shadow learns the live history from the ledger.
            store if store.is_in_memory() && args.shadow.is_some() => Store::temporary()?,
            store => store,
        };
        let metrics = Metrics::default();
        metrics.serving(&contract);
        let engine = args.store.engine(contract, store.clone())?;
        let live = RwLock::new(Arc::new(Version::new(engine, &source, args, &store)?));
        let (notices, _) = broadcast::channel(NOTICE_BACKLOG);
        let spans = Spans::from_environment()?;
        Ok(Arc::new(Self {
            source,
            args: args.clone(),
            store,
            live,
            metrics,
            spans,
            webhook: Webhook::new(&args.webhook)?,
            notices,
            finished: Notify::new(),
        }))
    }

    /// Reads the contract again, and serves it once it has caught up. Until then, and on any error, the old one serves.
    pub fn reload(&self) -> Result<()> {
        let contract = self.source.load()?;
        let (old, new) = (self.engine().contract().manifest().policy.clone(), &contract.manifest().policy);
        ensure!(old == *new, "the policy {} would start without the history of {}", quoted(new), quoted(&old));
        // What the operator accepted at the start was about the contract of that day.
        let engine = Engine::with_options(contract.clone(), self.store.clone(), Options::default())?;
        let version = Arc::new(Version::new(engine, &self.source, &self.args, &self.store)?);
        *self.live.write().unwrap_or_else(PoisonError::into_inner) = version;
        self.metrics.serving(&contract);
        Ok(())
    }

    /// The engine that is serving.
    pub fn engine(&self) -> Arc<Engine> {
        self.version().engine.clone()
    }

    /// The store.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The options that it was opened with.
    pub fn args(&self) -> &ServiceArgs {
        &self.args
    }

    /// The process's metrics.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// This process's decisions from now on.
    pub fn subscribe(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// How an adapter submits an event unless it knows better: an `ask` waits for an approval in the store.
    pub fn submission<'a>(&self) -> Submission<'a> {
        let asking = Asking::Queue { ttl_seconds: self.args.approval_ttl };
        Submission { asking, max_running: Some(MAX_RUNNING_CALLS), ..Submission::default() }
    }

    /// Decides an event and commits it. It blocks. On an error, deny. `traceparent` is the caller's W3C trace context.
    pub fn decide(
        &self,
        event: &Event<'_>,
        submission: &Submission<'_>,
        traceparent: Option<&str>,
    ) -> Result<Option<Decision>, EngineError> {
        self.decide_with(&self.version(), event, submission, traceparent)
    }

    /// As [`Service::decide`], by the version under which the adapter read the event, even if a reload has come since.
    pub fn decide_with(
        &self,
        version: &Version,
        event: &Event<'_>,
        submission: &Submission<'_>,
        traceparent: Option<&str>,
    ) -> Result<Option<Decision>, EngineError> {
        let candidate = version.shadow.as_ref().and_then(|shadow| shadow.preview(event, submission));
        let (began, submission) =
            (Instant::now(), &Submission { probes: Probing::Live(&version.probes), ..*submission });
        let decision = version.engine.decide(event, submission).inspect_err(|error| self.lament(event, error))?;
        self.announce(version, event, submission, decision.as_ref(), began.elapsed(), traceparent);
        if let (Some(decision), Some(candidate)) = (&decision, candidate)
            && !is_held(submission, Some(decision))
            && shadow::report(event, decision, &candidate)
        {
            self.metrics.shadow_differences.inc();
        }
        Ok(decision)
    }

    fn lament(&self, event: &Event<'_>, error: &EngineError) {
        self.metrics.failures.inc();
        tracing::error!(session = %shown(&event.session), "an event got no decision: {error}");
    }

    /// Tells held calls and operators of an event that has been committed.
    fn announce(
        &self,
        version: &Version,
        event: &Event<'_>,
        submission: &Submission<'_>,
        decision: Option<&Decision>,
        elapsed: Duration,
        traceparent: Option<&str>,
    ) {
        self.metrics.time(elapsed);
        if matches!(event.kind, EventKind::Result { .. } | EventKind::Cancel { .. }) {
            self.finished.notify_waiters();
        }
        if is_held(submission, decision) || decision.is_some_and(|decision| decision.is_repeat) {
            return;
        }
        if let Some(spans) = &self.spans {
            spans.record(event, decision, SystemTime::now() - elapsed, traceparent);
        }
        if let Some(decision) = decision {
            self.report(&version.engine, event, decision);
        }
    }

    fn report(&self, engine: &Engine, event: &Event<'_>, decision: &Decision) {
        let ((kind, id), tool, contract) = (kind_and_id(&event.kind), tool_of(event, decision), engine.contract());
        let node = contract.route(tool).and_then(|(node, _)| contract.manifest().nodes.get(node.index()));
        let unrouted = || Text::new_static(if id.is_none() { "end" } else { "" });
        self.metrics.count(kind, node.map_or_else(unrouted, |node| node.name.clone()), decision);
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    session = %shown(&event.session), r#type = kind, id = id.map(shown), tool = %shown(tool),
                    verdict = decision.verdict.name(), rules = decision.rules().join(","), "decided"
                )
            };
        }
        if decision.verdict == Verdict::Allow {
            log!(debug)
        } else {
            log!(info)
        }
        if let (Some(webhook), Some(approval), true) = (&self.webhook, &decision.approval, decision.is_new_approval) {
            webhook.announce(approval);
        }
        if self.notices.receiver_count() > 0 {
            let (session, tool, verdict) = (event.session.to_string(), tool.to_owned(), decision.verdict);
            _ = self.notices.send(Notice { at: time::now(), session, kind, tool, verdict, rules: decision.rules() });
        }
    }

    /// The version that is serving.
    pub fn version(&self) -> Arc<Version> {
        self.live.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn hold_time(&self) -> Duration {
        Duration::from_secs(self.args.hold.into())
    }
}

impl Version {
    /// Its contract.
    pub fn contract(&self) -> &Contract {
        self.engine.contract()
    }

    fn new(engine: Engine, source: &ContractSource, args: &ServiceArgs, store: &Store) -> Result<Self> {
        let shadow = args.shadow.as_ref().map(|path| Shadow::open(&source.beside(path), &engine, store)).transpose()?;
        let probes = args.probes.open(engine.contract())?;
        Ok(Self { engine: Arc::new(engine), probes, shadow })
    }
}

/// Whether the decision left no trace, so that the event can wait and be submitted again.
pub fn is_held(submission: &Submission<'_>, decision: Option<&Decision>) -> bool {
    submission.recording == Recording::UnlessAwaiting && decision.is_some_and(|decision| !decision.awaited.is_empty())
}

/// The name of the tool that a decision is about, or `end`.
pub fn tool_of<'a>(event: &'a Event<'_>, decision: &'a Decision) -> &'a str {
    match &event.kind {
        EventKind::Call { tool, .. } => tool,
        EventKind::End => "end",
        _ => decision.tool.as_deref().unwrap_or_default(),
    }
}
