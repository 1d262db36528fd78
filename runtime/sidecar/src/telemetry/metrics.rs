//! Prometheus metrics. Every label comes from the contract, so no caller can make the series grow.

use std::time::Duration;

use aura_contract::Text;
use aura_engine::{Contract, Decision};
use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, LabelText); N];

/// A quoted name can hold any character, and the encoder escapes none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct LabelText(Text);

impl EncodeLabelValue for LabelText {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> std::fmt::Result {
        self.0.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").encode(encoder)
    }
}

/// The counters of one process.
pub struct Metrics {
    registry: Registry,
    decisions: Family<Labels<3>, Counter>,
    rules: Family<Labels<2>, Counter>,
    seconds: Histogram,
    contract: Family<Labels<2>, Gauge>,
    /// Events that got no decision.
    pub failures: Counter,
    /// Decisions on which the shadow contract differed.
    pub shadow_differences: Counter,
    /// Reloads that left the old contract serving.
    pub failed_reloads: Counter,
    /// Calls that were cancelled at their deadline.
    pub overdue_calls: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("aura");
        fn add<M: Clone + prometheus_client::registry::Metric>(
            to: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        let to = &mut registry;
        let buckets = Histogram::new(exponential_buckets(1e-6, 4.0, 12));
        Self {
            decisions: add(to, "decisions", "Decisions, by type of event, node and verdict", Family::default()),
            rules: add(to, "rule_decisions", "Decisions that named a rule", Family::default()),
            seconds: add(to, "event_duration_seconds", "Time to decide and commit an event", buckets),
            contract: add(to, "contract", "The contract that is serving", Family::default()),
            failures: add(to, "failures", "Events that got no decision, as when the store is down", Counter::default()),
            shadow_differences: add(
                to,
                "shadow_differences",
                "Verdicts on which the shadow differed",
                Counter::default(),
            ),
            failed_reloads: add(to, "failed_reloads", "Reloads that left the old contract serving", Counter::default()),
            overdue_calls: add(to, "overdue_calls", "Calls cancelled at their deadline", Counter::default()),
            registry,
        }
    }
}

impl Metrics {
    /// The media type of [`Self::encode`].
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// Notes how long an event took.
    pub fn time(&self, elapsed: Duration) {
        self.seconds.observe(elapsed.as_secs_f64());
    }

    /// Counts a decision on an event of this type and node.
    pub fn count(&self, kind: &'static str, node: Text, decision: &Decision) {
        let verdict = LabelText(Text::new_static(decision.verdict.name()));
        for rule in decision.rules() {
            self.rules.get_or_create(&[("rule", LabelText(rule.into())), ("verdict", verdict.clone())]).inc();
        }
        let labels = [("type", LabelText(Text::new_static(kind))), ("node", LabelText(node)), ("verdict", verdict)];
        self.decisions.get_or_create(&labels).inc();
    }

    /// Notes which contract serves from now on.
    pub fn serving(&self, contract: &Contract) {
        let (policy, digest) = (contract.manifest().policy.clone(), contract.digest().into());
        self.contract.clear();
        self.contract.get_or_create(&[("policy", LabelText(policy)), ("digest", LabelText(digest))]).set(1);
    }

    /// Everything, as Prometheus scrapes it.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        // A string takes every write.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
